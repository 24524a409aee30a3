"""A chunk is a few dozen lines of the root file, with all that reading them needed and gave.

Wherever the same lines meet the same needs, the chunk stands for them and they are not read again.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from zlib import crc32

from waitlens_engine.asm.expand.macros import Macro
from waitlens_engine.asm.expand.output import Output
from waitlens_engine.asm.expand.sites import Mark, Site
from waitlens_engine.asm.expand.state import AssemblerMode, Trace
from waitlens_engine.asm.expand.symbols import Definition
from waitlens_engine.asm.kernels import KernelField
from waitlens_engine.asm.program import Origin
from waitlens_engine.base.tuples import NamedTuple

_NATURAL_START = re.compile(r"\s*(?:[\w.$]+:|\.macro|[.#]include|[0-9a-f]+ <)")
_USUAL_LENGTH = 64
_GREATEST_LENGTH = 192


def is_natural_start(line: str) -> bool:
    return _NATURAL_START.match(line) is not None


def latest_end(lines: Sequence[str], start: int) -> int:
    """It goes by content, so that the cuts further down stay put when a line is inserted."""
    end, last = start + _USUAL_LENGTH, min(start + _GREATEST_LENGTH, len(lines))
    while end < last and crc32(lines[end].encode("ascii", "replace")) % 16:
        end += 1
    continues = end < len(lines) and "(then repeated" in lines[end]
    return min(end + continues, len(lines))


class ReadProblem(NamedTuple):
    site: Site
    code: str
    message: str
    is_reported_once: bool = False
    """Its repetitions in the file have the same cause."""


class Usage(NamedTuple):
    """Totals that nearly every expansion adds to, and few depend on."""

    calls: int = 0
    lines: int = 0


class Needs(NamedTuple):
    text: Sequence[str]
    """The chunk's lines and the next one, which decided where it ends."""
    mode: AssemblerMode
    symbols: Trace[Definition]
    macros: Trace[Macro]

    def any_of(self, names: set[str]) -> bool:
        symbols, macros = self.symbols.needed.keys(), self.macros.needed.keys()
        return not (symbols.isdisjoint(names) and macros.isdisjoint(names))


class Chunk:
    """What its lines gave. It does not change once they are read."""

    needs: Needs
    first_lines: tuple[str, ...]
    """Two, by which it is sought in the next version."""
    length: int
    mode_after: AssemblerMode
    usage: Usage

    def __init__(self, path: str, mode: AssemblerMode) -> None:
        self.origin = Origin(path)
        self.output = Output(self.origin, mode.section, mode.is_in_code)
        self.passages = self.output.passages
        self.problems: list[ReadProblem] = []
        self.labels = self.output.labels
        self.all_assignments: list[tuple[str, Site]] = []
        self.macros: dict[str, Site] = {}
        self.declarations: list[tuple[str, str]] = []
        """A name and `global`, `function`, `kernel` or `object`."""
        self.fields: list[KernelField] = []
        self.conditions: list[Mark] = []
        self.taken_arms: list[Site] = []
        self.fixed_places: list[Mark] = []
        self.inclusions: list[tuple[Site, str]] = []
        """Each include that was found, with its path."""
        self.opened_conditions: dict[int, Site] = {}
        """The latest `.if` of each depth."""
        self.files: dict[str, str | None] = {}
        """The text of each include that was looked for."""
        self.binaries: dict[str, bytes | None] = {}
        """The same for `.incbin`."""
        self.names_sources = False
        """It has a `.loc` or a line marker."""
        self.is_reusable = True
        """Not if it depends on every instruction before it."""
        self.usage_before: Usage | None = None
        """Only if it mattered: `\\@` was used, or the limit on expansion was met."""

    def finish(self) -> None:
        """Sums it up, so that a keystroke need not look into the parts of most chunks."""
        _, _, symbols, macros = self.needs
        reads_files, expands = bool(self.files or self.binaries), bool(self.usage.lines)
        self.changes_state = expands or bool(symbols.written or macros.written)
        self.is_self_contained = self.is_reusable and not (
            reads_files or expands or self.usage_before
        )
        """Its text, its mode and its traces are all that it needs."""
        declares = self.declarations or self.fields or self.output.subsections
        marks = self.conditions or self.taken_arms or self.fixed_places or self.names_sources
        gives_more = declares or marks or self.problems or self.output.has_bytes
        self.is_notable = bool(reads_files or gives_more)
        """It gives a reading more than passages of statements."""

    @property
    def assignments(self) -> dict[str, Site]:
        """The first one of each symbol."""
        return dict(reversed(self.all_assignments))
