"""All that one line of assembly leaves for the next, kept so that its use can be traced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Generic, Literal, TypeVar

from waitlens_engine.base.tuples import NamedTuple

V = TypeVar("V")

ArmState = Literal["taken", "sought", "over", "unknown"]
"""Of an open `.if`: this arm is read, a later one may be, none will be, or nobody can say."""


class Subsection(NamedTuple):
    """A section's subsections are laid out in the order of their numbers."""

    name: str = ".text"
    number: int = 0


class AssemblerMode(NamedTuple):
    section: Subsection = Subsection()
    previous_section: Subsection = Subsection()
    pushed_sections: tuple[tuple[Subsection, Subsection], ...] = ()
    """Each with the one that was previous to it."""
    is_in_code: bool = True
    conditions: tuple[ArmState, ...] = ()
    altmacro: bool = False
    has_ended: bool = False

    @property
    def is_skipping(self) -> bool:
        return self.has_ended or (bool(self.conditions) and self.conditions[-1] != "taken")


class Header(NamedTuple):
    """One `#include` of a file."""

    path: str
    lines: Sequence[str]
    """What the preprocessor made of each."""
    text: str
    """As it is written."""


class Trace(Generic[V]):
    """What some lines needed of a table, and what they left in it."""

    __slots__ = ("needed", "written")

    def __init__(self, needed: dict[str, V | None], written: dict[str, V | None]) -> None:
        self.needed = needed
        self.written = written


class TracedTable(Generic[V]):
    """Values by name. None stands for no value."""

    __slots__ = ("_overwritten", "consulted", "values")

    def __init__(self, initial: Mapping[str, V]) -> None:
        self.values: dict[str, V | None] = dict(initial)
        self.consulted: set[str] = set()
        self._overwritten: dict[str, V | None] = {}

    def get(self, name: str) -> V | None:
        self.consulted.add(name)
        return self.values.get(name)

    def put(self, name: str, value: V | None) -> None:
        self._overwritten.setdefault(name, self.values.get(name))
        self.values[name] = value

    def take_trace(self) -> Trace[V]:
        """Of all use since the last trace was taken."""
        names, old, now = self.consulted, self._overwritten, self.values
        needed = dict(zip(names, map(now.get, names), strict=True))
        written = {}
        for name, value in old.items():
            written[name] = now[name]
            if name in needed:
                needed[name] = value
        self.consulted, self._overwritten = set(), {}
        return Trace(needed, written)

    def satisfies(self, trace: Trace[V]) -> bool:
        return list(map(self.values.get, trace.needed)) == list(trace.needed.values())
