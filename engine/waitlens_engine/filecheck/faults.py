"""What is wrong with a directive, and what would mend it."""

from __future__ import annotations

from typing import TypeAlias

from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.base.tuples import NamedTuple


class Trouble(Enum):
    DIFFERS = auto()
    """llc prints the fault's line in place of the pattern."""
    GONE = auto()
    UNCHECKED = auto()
    """llc prints the fault's lines before the match, and no directive allows them."""
    TRAILING = auto()
    """The same, after the last match."""
    FORBIDDEN = auto()
    TOO_FEW = auto()
    """A `-COUNT` finds only as many matches as the fault has lines."""
    MISLED = auto()
    """It fails because an earlier directive matched in the wrong place."""
    OUT_OF_ORDER = auto()
    """A label's line comes before that of the label above it."""
    UNDEFINED = auto()
    """It uses the variable that is the fault's line."""
    NONE = auto()
    """It is sound, but must change with its neighbour."""
    UNCERTAIN = auto()
    """The verdict depends on the fault's line, whose printed form is not certain."""
    UNREAD = auto()
    """The pattern is beyond this reader, for the reason that is the fault's line."""
    TOO_SLOW = auto()
    """Its regular expression passed the budget, so no later directive is judged either."""
    UNPREDICTED = auto()
    """The verdict depends on a function that has no prediction."""


DOUBTS = (Trouble.UNCERTAIN, Trouble.UNREAD, Trouble.TOO_SLOW, Trouble.UNPREDICTED)

NewCheck: TypeAlias = tuple[str, str]
"""The kind and the pattern of a directive to write."""


class Amendment(NamedTuple):
    before: tuple[NewCheck, ...] = ()
    instead: tuple[NewCheck, ...] | None = None
    """None keeps the directive."""
    after: tuple[NewCheck, ...] = ()
    risk: str = ""
    """How it inverts or weakens the check, if it does."""

    def joined(self, other: Amendment) -> Amendment:
        instead = self.instead if other.instead is None else other.instead
        before, after = self.before + other.before, self.after + other.after
        return Amendment(before, instead, after, self.risk or other.risk)


class CheckFault(NamedTuple):
    directive: int
    """Its index."""
    trouble: Trouble
    lines: tuple[str, ...] = ()
    amendment: Amendment | None = None
    """None if nothing is known to mend it."""
