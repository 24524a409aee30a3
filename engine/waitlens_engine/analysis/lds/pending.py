"""The accesses that are not yet ordered, as coarse sets of bytes, and what a block does to them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from waitlens_engine.analysis.lds.events import Act
from waitlens_engine.analysis.lds.legs import Leg
from waitlens_engine.analysis.lds.ranges import Range
from waitlens_engine.analysis.lds.sketches import Extent
from waitlens_engine.isa.lds_layout import LDS_LIMIT

ROUGH, FINE = 512, 16
"""A set of accesses has a bit for each grain of so many bytes that is read, and one for writes.

The two lowest bits stand for a read and a write at an unknown address. If the accesses are to be
traced to their nodes, a mark for each node goes below all these.
"""
_UNKNOWN = 0b11
_READS = int("01" * (LDS_LIMIT // FINE + 1), 2)
_WRITES = _READS << 1
_WRITE, _SIGNAL, _ARRIVAL = Act.WRITE, Act.SIGNAL, Act.ARRIVAL

_Flight: TypeAlias = tuple[tuple[int, int], int]
Pending: TypeAlias = tuple[int, int, tuple[_Flight, ...], bool, int]
"""The accesses that no signal has followed, those that await the end of a barrier, those in flight
by their queue and age, whether a barrier is half over, and the marks of the writes that no wait has
followed."""
NOTHING: Pending = 0, 0, (), False, 0


def joined(old: Pending, new: Pending) -> Pending:
    flights = old[2]
    if flights != new[2]:
        flying = dict(flights)
        for key, bits in new[2]:
            flying[key] = flying.get(key, 0) | bits
        flights = tuple(flying.items())
    return old[0] | new[0], old[1] | new[1], flights, old[3] | new[3], old[4] | new[4]


class Watch:
    """Runs the legs of blocks, and notes the accesses that might meet."""

    def __init__(self, grain: int, mark_count: int, has_queues: bool) -> None:
        self.grain = grain
        self.mark_count = mark_count
        """That of the nodes, or 0 if accesses are not traced to them."""
        self._has_queues = has_queues
        self.is_clear = True
        self.knows_all = True
        """Whether it has found the range of every access that it has met."""
        self.suspects = 0
        self.hopeful = 0
        """The suspects whose ranges are known."""
        self.bare = 0
        """The writes that reach a barrier with no wait, and those barriers."""

    def mark_of(self, node: int) -> int:
        return self.mark_count and 1 << node

    def add(self, other: Watch) -> None:
        self.is_clear &= other.is_clear
        self.knows_all &= other.knows_all
        self.suspects |= other.suspects
        self.hopeful |= other.hopeful
        self.bare |= other.bare

    def end(self, pending: Pending) -> None:
        """A path must not end between the halves of a barrier."""
        self.is_clear &= not pending[3]

    def leave(self, pending: Pending, node: int, may_read: bool) -> None:
        """A path goes on to a node that is not followed, from which on nothing writes."""
        fresh, signalled, _, is_signalling, _ = pending
        if is_signalling or (may_read and (fresh | signalled) >> self.mark_count & _WRITES):
            self._note(self.mark_of(node), is_placed=False)

    def run(
        self,
        legs: Iterable[Leg],
        ranges: Sequence[Range],
        extents: Sequence[Extent],
        mark: int,
        state: Pending,
    ) -> Pending:
        """`ranges` and `extents` have one for each bundle."""
        fresh, signalled, flights, is_signalling, unwaited = state
        flying: Iterable[_Flight] = flights
        grain, has_queues, bundle = self.grain, self._has_queues, -1
        for bundles, aging, waits, leaves_a_write, halves in legs:
            left = {}
            for (queue, age), bits in flying:
                added, last = aging[queue]
                if age + added < last:
                    left[queue, age + added] = bits
            rivals = [(key[0], bits) for key, bits in flying] if has_queues else None
            for act, queue, final_age in bundles:
                bundle += 1
                if found := ranges[bundle]:
                    lowest, highest = extents[bundle]
                    first, stop = (found[0] + lowest) // grain, -((-found[1] - highest) // grain)
                    bits, opposed = _bits_of(act, first, stop, grain)
                else:
                    self.knows_all = False
                    bits, opposed = _bits_of_unknown(act)
                if mark:
                    bits, opposed = bits << self.mark_count, opposed << self.mark_count
                met = opposed & (fresh | signalled if signalled else fresh)
                if met or (rivals and act is _WRITE and _overtakes(queue, bits, rivals)):
                    is_placed = bool(found) and (not met or met >> self.mark_count > _UNKNOWN)
                    self._note(mark | fresh | signalled, is_placed)
                if mark:
                    bits |= mark
                fresh |= bits
                if rivals is not None and queue >= 0:
                    rivals.append((queue, bits))
                if final_age is not None:
                    key = queue, final_age
                    left[key] = left[key] | bits if key in left else bits
            flying = left.items()
            if mark:
                unwaited = (0 if waits else unwaited) | (mark if leaves_a_write else 0)
            for half in halves:
                if half is _SIGNAL:
                    if is_signalling:
                        self.is_clear = False
                    if unwaited:
                        self.bare |= unwaited | mark
                    signalled = signalled | fresh if signalled else fresh
                    fresh, is_signalling = 0, True
                    for bits in left.values():
                        fresh = fresh | bits if fresh else bits
                elif half is _ARRIVAL:
                    signalled, is_signalling = 0, False
        return fresh, signalled, tuple(flying), is_signalling, unwaited

    def _note(self, accesses: int, is_placed: bool) -> None:
        marks = accesses & (1 << self.mark_count) - 1
        self.is_clear = False
        self.suspects |= marks
        self.hopeful |= marks if is_placed else 0


@lru_cache(maxsize=1024)
def _bits_of(act: Act, first: int, stop: int, grain: int) -> tuple[int, int]:
    """Those of an access to these grains, and those of the accesses that it must not meet."""
    first, stop = max(first, 0), min(stop, LDS_LIMIT // grain)
    reads = _READS & (4 << 2 * stop) - (4 << 2 * first) if first < stop else 0
    return _with_opposed(act, reads, reads | 1)


@lru_cache
def _bits_of_unknown(act: Act) -> tuple[int, int]:
    return _with_opposed(act, 1, _READS)


def _with_opposed(act: Act, reads: int, meets: int) -> tuple[int, int]:
    if act is Act.READ:
        return reads, meets << 1
    return (reads << 1, meets) if act is _WRITE else (reads * 3, meets * 3)


def _overtakes(queue: int, bits: int, rivals: Iterable[tuple[int, int]]) -> bool:
    """Even two writes of one wave can race, if they stand in different queues."""
    return any(bits & theirs for other, theirs in rivals if other != queue)
