"""A state in which each operation carries the condition under which it is in flight.

An operation is dropped on an edge that contradicts its condition. So a load behind one test does
not reach a use behind the opposite test, however many other branches lie between them.
"""

from __future__ import annotations

from typing import TypeAlias

from waitlens_engine.analysis.code.instruction import Issue
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.state import CounterState, Flight, Position, joined
from waitlens_engine.analysis.values.conditions import Condition, Edge, Fields, covers
from waitlens_engine.base.tuples import NamedTuple

MOST_AGES = 4
"""Of one operation. Past this, its oldest ages count as the youngest of them."""

Variants: TypeAlias = dict[int, Condition]
"""The conditions under which something has each number, such as an operation each age."""


class GuardedState(NamedTuple):
    counters: CounterState
    reach: Condition
    """What holds wherever the block is reached."""
    guards: frozenset[tuple[Flight, Condition]] = frozenset()
    """The flights whose condition is narrower than that."""

    def condition_of(self, flight: Flight) -> Condition:
        return next((condition for each, condition in self.guards if each == flight), self.reach)


def after_block(state: GuardedState, run: BlockRun) -> GuardedState:
    if not state.guards:
        return state if run.state is state.counters else GuardedState(run.state, state.reach)
    guards, flights = [], run.state.flights
    for (issue, age), condition in state.guards:
        aged = issue, age + run.issued.get(issue.queue, 0)
        if aged in flights and issue not in run.renewed:
            guards.append((aged, condition))
    return GuardedState(run.state, state.reach, frozenset(guards))


def along(state: GuardedState, edge: Edge, fields: Fields) -> GuardedState | tuple[()]:
    """The empty tuple stands for an edge that no path can take."""
    reach = fields.along(state.reach, edge)
    if not reach:
        return ()
    moved = {condition: fields.along(condition, edge) for condition in {c for _, c in state.guards}}
    guards = [(flight, moved[condition]) for flight, condition in state.guards]
    counters = state.counters
    if dropped := [flight for flight, condition in guards if not condition]:
        counters = counters._replace(flights=counters.flights.difference(dropped))
    narrower = frozenset([guard for guard in guards if guard[1] and guard[1] != reach])
    return GuardedState(counters, reach, narrower)


def join_guarded(
    left: GuardedState, right: GuardedState, fields: Fields, position: Position
) -> GuardedState:
    """Gives `left` itself if it already covers `right`."""
    reach = fields.either(left.reach, right.reach)
    guards: dict[Flight, Condition] = {}
    if left.counters.flights == right.counters.flights and not (left.guards or right.guards):
        flights = left.counters.flights
    else:
        conditions = _joined_flights(left, right, fields)
        flights = frozenset(conditions)
        guards = {flight: each for flight, each in conditions.items() if not covers(each, reach)}
    counters, standing_in = joined(left.counters, right.counters, flights, position)
    if counters.is_crowded:
        # An operation that stands for others is in flight under their conditions too.
        kept = counters.flights - standing_in
        guards = {flight: condition for flight, condition in guards.items() if flight in kept}
    both = GuardedState(counters, reach, frozenset(guards.items()))
    return left if both == left else both


def _joined_flights(
    left: GuardedState, right: GuardedState, fields: Fields
) -> dict[Flight, Condition]:
    unions: dict[tuple[Condition, Condition], Condition] = {}
    variants: dict[Issue, Variants] = {}
    for side in (left, right):
        guards = dict(side.guards)
        for flight in side.counters.flights:
            condition = guards.get(flight, side.reach)
            ages = variants.setdefault(flight[0], {})
            if known := ages.get(flight[1]):
                if (known, condition) not in unions:
                    unions[known, condition] = fields.either(known, condition)
                condition = unions[known, condition]
            ages[flight[1]] = condition
    conditions = {}
    for issue, ages in variants.items():
        # One operation's places in several queues end together, so each has a single age.
        is_linked = issue.holds or issue.releases or issue.stand_in
        most = 1 if is_linked else MOST_AGES
        kept = lowest_variants(ages, most, fields) if len(ages) > 1 else ages
        for age, condition in kept.items():
            conditions[issue, age] = condition
    return conditions


def lowest_variants(variants: Variants, most: int, fields: Fields) -> Variants:
    """Drops numbers that a lower one covers, and counts the excess as the highest that is kept."""
    kept: Variants = {}
    for number, condition in sorted(variants.items()):
        if any(covers(other, condition) for other in kept.values()):
            continue
        if len(kept) == most:
            number = max(kept)
            condition = fields.either(kept[number], condition)
        kept[number] = condition
    return kept
