"""Assembly with its macros expanded and its symbols evaluated: what the reader hands on.

A program is a row of passages. A passage whose text and inputs did not change is the same object
in the next version, wherever it has moved, so later stages can keep their work by its identity.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Protocol

from waitlens_engine.asm.kernels import Kernel
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.operands import Operand

if TYPE_CHECKING:
    from waitlens_engine.asm.landmarks import Arm, Landmark


class Origin:
    """A stretch of one file that lines are counted from. Only a `Program` knows where it starts."""

    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        self.path = path


class Frame(NamedTuple):
    """One level of expansion: the line of a macro, repeat or include that a statement came from."""

    kind: str
    """`macro`, `repeat` or `include`."""
    name: str
    iteration: int
    """Of a repeat, from 1."""
    origin: Origin
    line: int
    """Counted from `origin`: ask `Program.spans`."""


class Statement:
    """One instruction. A dual one, `a :: b`, carries its second half in `dual`."""

    __slots__ = ("dual", "frames", "line", "mnemonic", "operands")

    def __init__(
        self,
        mnemonic: str,
        operands: tuple[Operand, ...],
        line: int,
        frames: tuple[Frame, ...] = (),
        dual: Statement | None = None,
    ) -> None:
        self.mnemonic = mnemonic
        """In lower case, as written otherwise. `GAP` stands for code that could not be read."""
        self.operands = operands
        self.line = line
        """Of the outermost call, counted from its passage's origin."""
        self.frames = frames
        """Outermost first."""
        self.dual = dual


GAP = "<unread>"
"""Code that could not be read. A finding of the reader says why."""
INERT_GAP = "<unread, inert>"
"""The same, where the mnemonic shows that it writes no register."""
DATA = "<data>"
"""Bytes that are not known to be instructions. They matter only if a path reaches them."""
UNREAD = (GAP, INERT_GAP, DATA)


class Passage:
    """Statements that follow each other in one section, with labels only before the first.

    It may have none, and the next passage of its section may have no label.
    """

    __slots__ = ("alignment", "labels", "origin", "section", "statements")

    def __init__(
        self,
        section: str,
        labels: tuple[str, ...],
        statements: list[Statement],
        origin: Origin,
        alignment: int | None = 1,
    ) -> None:
        self.section = section
        self.labels = labels
        """Unique in the program: a numeric local label gets a name for each definition."""
        self.statements = statements
        self.origin = origin
        self.alignment = alignment
        """Of its start, in bytes. None if bytes of unknown number go before it."""


def by_section(passages: Sequence[Passage]) -> list[list[Passage]]:
    sections: dict[str, list[Passage]] = {}
    for section, run in groupby(passages, attrgetter("section")):
        sections.setdefault(section, []).extend(run)
    return list(sections.values())


class Program(Protocol):
    """It never changes once it is read."""

    passages: Sequence[Passage]
    """Those of code sections, in the order of the text, but with subsections in their order."""
    findings: Sequence[Finding]
    """`syntax-error` and `not-analysed`."""
    includes: frozenset[str]
    functions: Mapping[str, bool]
    """Labels declared global or as functions, and whether each is declared as a kernel."""
    kernels: Mapping[str, Kernel]
    """By their labels. A kernel with neither descriptor nor metadata is missing."""
    wave_size: int | None
    """The widest that a directive or the metadata states."""

    @property
    def arms(self) -> Sequence[Arm]:
        """Of every condition that ran. One inside an arm that was not taken did not."""

    @property
    def fixed_places(self) -> Sequence[Landmark]:
        """Each `.org`, `. =`, and padding whose size is worked out from addresses.

        Code added above one in its section may no longer fit, and moves no code below it.
        """

    def code_of(self, arm: Arm) -> Sequence[str]:
        """Its statements as written, without comments, then those of every macro it may call."""

    def span(self, passage: Passage, statement: Statement, operand: int | None = None) -> Span:
        """Where a finding stands: at the outermost macro call, or else the statement's own line."""

    def spans(self, passage: Passage, statement: Statement) -> Sequence[Span]:
        """The statement's line in the root file, then its line in each of its frames."""

    def expansion(self, passage: Passage, statement: Statement) -> str:
        """Such as "in `load_tile` (line 4), iteration 3". Empty outside macros and repeats."""

    def decoded(self, passage: Passage, statement: Statement) -> str:
        """The whole instruction, if it is written as words. Empty if its line spells it out."""

    def label_span(self, label: str) -> Span: ...

    def text(self, path: str, line: int) -> str:
        """A source line as it is written."""

    def statements_at(self, path: str, first: int, stop: int) -> list[tuple[Passage, Statement]]:
        """All that have one of their `spans` on these lines, in the program's order."""

    def statement_after(
        self, passage: Passage, statement: Statement, distance: int
    ) -> tuple[Passage, Statement] | None:
        """The one that starts this many bytes from this one's end; None if that is not known."""
