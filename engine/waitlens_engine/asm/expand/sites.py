"""Where the assembler stood when it emitted something."""

from __future__ import annotations

from waitlens_engine.asm.program import Frame
from waitlens_engine.base.tuples import NamedTuple


class Site(NamedTuple):
    """Where something stands, as a `Statement` says it."""

    line: int
    frames: tuple[Frame, ...]


class Mark(NamedTuple):
    """Where a directive ran, in the text and among its chunk's passages."""

    site: Site
    section: str
    passage: int
    statement: int
    """With `passage`, the index that the next statement gets if it goes on in the last passage."""
