"""A MIR file as a lit test: all that the lint and the writer of checks read."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.base.options import Options
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.results import Compilation
from waitlens_engine.filecheck.runlines import Script
from waitlens_engine.mir.documents import MirDocument
from waitlens_engine.mir.module import Module


class LitTest(NamedTuple):
    path: str
    lines: Sequence[str]
    documents: Sequence[tuple[int, MirDocument]]
    """Each with its first line."""
    comment_lines: list[int]
    """Those that may be for waitlens."""
    script: Script | None
    """None if the file has no RUN line."""
    module: Module
    compilations: Sequence[Compilation]
    options: Options
