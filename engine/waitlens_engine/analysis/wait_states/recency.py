"""What a scan for wait states carries along, and what it finds."""

from __future__ import annotations

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.wait_states.pairs import Watched
from waitlens_engine.analysis.wait_states.windows import Window
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.wait_states.terms import Spacing


class Recent(NamedTuple):
    """An instruction whose window is still open."""

    window: Window
    registers: int
    between: Watched
    age: int
    """The distance so far, on the shortest path."""
    origin: Instruction


class Recency(NamedTuple):
    """The state at one point of the code."""

    recent: frozenset[Recent] = frozenset()
    primed: int = 0
    """The registers that the primer of a row has read."""
    stall: int = 0
    """How many states another XDL instruction would wait here, for the last one's passes."""
    follows_xdl: bool = False


SETTLED = Recency()


class Shortage(NamedTuple):
    offset: int
    """Of the second instruction, in the code that was scanned."""
    row: Spacing
    origin: Instruction
    registers: int
    needed: int
    found: int

    @property
    def lacking(self) -> int:
        return self.needed - self.found


class Scanned(NamedTuple):
    after: Recency
    shortages: list[Shortage]
