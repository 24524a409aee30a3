"""The unfinished operations of one counter. LLVM calls this a score bracket."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeAlias

from waitlens_engine.base.tuples import NamedTuple

DEEP = 64
"""No count reaches this, so greater depths need not be told apart."""
_NEVER = -(1 << 60)


class Queued(NamedTuple):
    """An unfinished operation."""

    line: int
    holds: int
    """The registers and other resources that it keeps busy."""


class Joined(NamedTuple):
    differs: bool
    is_stricter: bool
    """A wait might change. Only then does LLVM visit the block again."""


Ages: TypeAlias = dict[Queued, int]
"""How many operations came after each, oldest first."""


class CounterQueue:
    __slots__ = (
        *("_room", "clock", "depth", "events", "fewest"),
        *("held", "inherited", "retired", "stamps"),
    )

    def __init__(self) -> None:
        self.clock = 0
        self.stamps: dict[Queued, int] = {}
        """The clock when each was issued, oldest first."""
        self.depth = self.fewest = 0
        """The most and the fewest operations that it holds on any path."""
        self.retired = 0
        self.events = 0
        """A bit for each `Event` that is known to have joined since it was last empty."""
        self.held = 0
        self.inherited = False
        """A caller or callee may have left operations in it."""
        self._room = 2 * DEEP

    @property
    def total(self) -> int:
        return self.retired + self.depth

    def copy(self) -> CounterQueue:
        twin = CounterQueue.__new__(CounterQueue)
        twin.clock, twin.stamps, twin.held = self.clock, self.stamps.copy(), self.held
        twin.depth, twin.fewest, twin.retired = self.depth, self.fewest, self.retired
        twin.events, twin.inherited, twin._room = self.events, self.inherited, self._room
        return twin

    def signature(self) -> Hashable:
        bounds = self.depth, self.fewest, self.events, self.inherited, self._room
        return bounds, *self.ages().items()

    def ages(self) -> Ages:
        return {queued: self.clock - stamp for queued, stamp in self.stamps.items()}

    def youngest(self, wanted: int) -> tuple[Queued, int]:
        """The last operation that holds any of `wanted`, and its age. There must be one."""
        for queued in reversed(self.stamps):
            if queued.holds & wanted:
                break
        return queued, self.clock - self.stamps[queued]

    def add(self, queued: Queued | None) -> None:
        """None stands for an operation that holds nothing and has no line."""
        self.clock += 1
        self.depth += 1
        self.fewest += 1
        if queued:
            stamps = self.stamps
            stamps.pop(queued, None)
            stamps[queued] = self.clock
            self.held |= queued.holds
            self._make_room()

    def keep_youngest(self, count: int) -> None:
        if count < self.fewest:
            self.fewest = count
        if count < self.depth:
            self.retired += self.depth - count
            self.depth = count
            oldest, kept, held = self.clock - count, {}, 0
            for queued, stamp in self.stamps.items() if count else ():
                if stamp > oldest:
                    kept[queued] = stamp
                    held |= queued.holds
            self.stamps, self.held = kept, held

    def refill(self, ages: Iterable[tuple[Queued, int]]) -> None:
        self.clock = self.held = 0
        self.stamps = {}
        for queued, age in ages:
            self.stamps[queued] = -age
            self.held |= queued.holds

    def join(self, other: CounterQueue) -> Joined:
        """Takes in another path, on which each operation keeps the lesser of its two ages."""
        stricter = bool(other.events & ~self.events)
        bounds = (
            min(DEEP, max(self.depth, other.depth)),
            min(self.fewest, other.fewest),
            self.inherited or other.inherited,
        )
        differs = bounds != (self.depth, self.fewest, self.inherited)
        self.depth, self.fewest, self.inherited = bounds
        self.events |= other.events
        taken, holds_longer = self._news_in(other)
        if taken:
            self.stamps = dict(sorted((self.stamps | taken).items(), key=_oldest_first))
            self.held |= other.held
            self._make_room()
        return Joined(differs or bool(taken), stricter or holds_longer)

    def _news_in(self, other: CounterQueue) -> tuple[dict[Queued, int], bool]:
        """The operations that are younger there, with stamps by this clock, and whether any of them
        holds a resource longer than here. Those that `_pruned` would drop are left out.
        """
        known, shift = self.stamps.get, self.clock - other.clock
        younger = [
            (queued, stamp + shift)
            for queued, stamp in other.stamps.items()
            if known(queued, _NEVER) < stamp + shift
        ]
        taken, covered, holds_longer = {}, 0, False
        older = list(self.stamps.items()) if younger else []
        for queued, stamp in reversed(younger):
            while older and older[-1][1] >= stamp:
                covered |= older.pop()[0].holds
            is_uncovered = bool(queued.holds & ~covered)
            holds_longer |= is_uncovered
            if is_uncovered or len(self.stamps) - len(older) < DEEP:
                taken[queued] = stamp
        return taken, holds_longer

    def _make_room(self) -> None:
        if len(self.stamps) > self._room:
            self.refill(_pruned(self.ages()).items())
            self._room = len(self.stamps) + DEEP


def _oldest_first(entry: tuple[Queued, int]) -> tuple[int, int]:
    """Of two of one age, the one that is higher in the text is the one that a note names."""
    return entry[1], -entry[0].line


def _pruned(ages: Ages) -> Ages:
    """In order, and without the old operations whose resources younger ones hold too."""
    kept: list[tuple[Queued, int]] = []
    covered = 0
    for age, queued in sorted((age, queued) for queued, age in ages.items()):
        if len(kept) < DEEP or queued.holds & ~covered:
            kept.append((queued, age))
            covered |= queued.holds
    return dict(reversed(kept))
