"""What may be in flight at the start of a block, over all the paths that reach it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeAlias, TypeVar

from waitlens_engine.analysis.code.instruction import Field, Instruction, Issue
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter

Flight: TypeAlias = tuple[Issue, int]
"""An unfinished operation and its age: the fewest younger operations in its queue, on any path.

The age is also the highest count that proves the operation finished.
"""
Position: TypeAlias = Callable[[Instruction], tuple[int, int]]

CROWD = 128
"""A state with more flights than this keeps only a few of the operations that are alike."""
_MOST_ALIKE = 4


Shadow: TypeAlias = tuple[Issue, Field | None, int]
"""An operation that would still be in flight but for one wait, that wait, and its age there.

If a later instruction touches it, the wait may allow at most that age. Without a field, the wait
is one that was reported missing and then assumed.
"""


class CounterState(NamedTuple):
    flights: frozenset[Flight] = frozenset()
    shadows: frozenset[tuple[Shadow, int]] = frozenset()
    is_crowded: bool = False


def wait_for(flights: Iterable[Flight]) -> dict[Counter, int]:
    """The weakest wait that retires them all."""
    wait: dict[Counter, int] = {}
    for issue, age in flights:
        wait[issue.queue.counter] = min(age, wait.get(issue.queue.counter, age))
    return wait


def join(left: CounterState, right: CounterState, position: Position) -> CounterState:
    """Gives `left` itself if it already covers `right`."""
    return joined(left, right, youngest(left.flights, right.flights), position)[0]


def joined(
    left: CounterState, right: CounterState, flights: frozenset[Flight], position: Position
) -> tuple[CounterState, set[Flight]]:
    """The join of two states whose flights are joined already, and the flights that stand in."""
    is_crowded = left.is_crowded or right.is_crowded or len(flights) > CROWD
    flights, standing_in = _thinned(flights, position) if is_crowded else (flights, set())
    both = CounterState(
        flights,
        youngest(left.shadows, right.shadows),
        is_crowded,
    )
    return left if both == left else both, standing_in


_Key = TypeVar("_Key")


def youngest(
    left: frozenset[tuple[_Key, int]], right: frozenset[tuple[_Key, int]]
) -> frozenset[tuple[_Key, int]]:
    if right <= left:
        return left
    ages = dict(left)
    for key, age in right:
        if age <= ages.get(key, age):
            ages[key] = age
    return frozenset(ages.items())


def _likeness(issue: Issue) -> Hashable:
    """Operations that agree in this need the same waits, so the youngest can stand for all."""
    if issue.holds or issue.releases or issue.stand_in:
        return issue
    instruction = issue.instruction
    return (
        issue.queue,
        issue.event,
        issue.fills,
        issue.orders,
        issue.write_order,
        instruction.access,
    )


def _thinned(
    flights: frozenset[Flight], position: Position
) -> tuple[frozenset[Flight], set[Flight]]:
    """The flights that are kept, and those of them that now stand for others too."""
    alike: dict[Hashable, list[Flight]] = {}
    for flight in flights:
        alike.setdefault(_likeness(flight[0]), []).append(flight)
    dropped, standing_in = [], set()
    for group in alike.values():
        if len(group) > _MOST_ALIKE:
            group.sort(key=lambda flight: (flight[1], position(flight[0].instruction)))
            dropped += group[_MOST_ALIKE:]
            standing_in.add(group[0])
    return flights.difference(dropped), standing_in
