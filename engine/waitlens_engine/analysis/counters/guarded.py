"""A state in which each operation carries the condition under which it is in flight.

An operation is dropped on an edge that contradicts its condition. So a load behind one test does
not reach a use behind the opposite test, however many other branches lie between them.
"""

from __future__ import annotations

from collections.abc import Mapping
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
_UNGUARDED: Mapping[Flight, Condition] = {}


class GuardedState(NamedTuple):
    """Conditions are long numbers and slow to hash, so this goes by their identity where it can."""

    counters: CounterState
    reach: Condition
    """What holds wherever the block is reached."""
    guards: Mapping[Flight, Condition] = _UNGUARDED
    """The flights whose condition is narrower than that."""

    def condition_of(self, flight: Flight) -> Condition:
        return self.guards.get(flight, self.reach)


def after_block(state: GuardedState, run: BlockRun) -> GuardedState:
    if run.state is state.counters and not (run.issued or run.renewed):
        return state
    guards, flights, issued, renewed = {}, run.state.flights, run.issued, run.renewed
    for flight, condition in state.guards.items():
        issue = flight[0]
        aged = (issue, flight[1] + issued[issue.queue]) if issue.queue in issued else flight
        if aged in flights and issue not in renewed:
            guards[aged] = condition
    return GuardedState(run.state, state.reach, guards)


def along(state: GuardedState, edge: Edge, fields: Fields) -> GuardedState | None:
    """None if no path can take the edge."""
    counters, reach = state.counters, fields.along(state.reach, edge)
    if not reach:
        return None
    guards, dropped, moved = {}, [], dict[int, Condition]()
    for flight, condition in state.guards.items():
        after = moved.get(id(condition))
        if after is None:
            after = fields.along(condition, edge)
            after = moved[id(condition)] = reach if after == reach else after
        if not after:
            dropped.append(flight)
        elif after is not reach:
            guards[flight] = after
    if dropped:
        counters = counters._replace(flights=counters.flights.difference(dropped))
    return GuardedState(counters, reach, guards)


def join_guarded(
    left: GuardedState, right: GuardedState, fields: Fields, position: Position
) -> GuardedState:
    """Gives `left` itself if it already covers `right`."""
    reach = fields.either(left.reach, right.reach)
    guards: dict[Flight, Condition] = {}
    flights = left.counters.flights
    if left.guards or right.guards or flights != right.counters.flights:
        conditions = _joined_flights(left, right, fields)
        flights = flights if conditions.keys() == flights else frozenset(conditions)
        distinct = {id(each): each for each in conditions.values()}
        narrower = {key for key, each in distinct.items() if not covers(each, reach)}
        guards = {flight: each for flight, each in conditions.items() if id(each) in narrower}
    counters, standing_in = joined(left.counters, right.counters, flights, position)
    if counters.is_crowded:
        # An operation that stands for others is in flight under their conditions too.
        kept = counters.flights - standing_in
        guards = {flight: condition for flight, condition in guards.items() if flight in kept}
    both = GuardedState(counters, reach, guards)
    return left if both == left else both


def _joined_flights(
    left: GuardedState, right: GuardedState, fields: Fields
) -> dict[Flight, Condition]:
    conditions = dict.fromkeys(left.counters.flights, left.reach)
    conditions.update(left.guards)
    unions: dict[tuple[int, int], Condition] = {}
    guards, reach = right.guards, right.reach
    for flight in right.counters.flights:
        condition = guards.get(flight, reach)
        if known := conditions.get(flight):
            pair = id(known), id(condition)
            condition = unions.get(pair) or unions.setdefault(pair, fields.either(known, condition))
        conditions[flight] = condition
    if len({issue for issue, _ in conditions}) < len(conditions):
        _keep_youngest(conditions, fields)
    return conditions


def _keep_youngest(conditions: dict[Flight, Condition], fields: Fields) -> None:
    variants: dict[Issue, Variants] = {}
    for (issue, age), condition in conditions.items():
        variants.setdefault(issue, {})[age] = condition
    for issue, ages in variants.items():
        if len(ages) > 1:
            # One operation's places in several queues end together, so each has a single age.
            is_linked = issue.holds or issue.releases or issue.stand_in
            kept = lowest_variants(ages, 1 if is_linked else MOST_AGES, fields)
            for age, condition in ages.items():
                if age not in kept:
                    del conditions[issue, age]
                elif kept[age] is not condition:
                    conditions[issue, age] = kept[age]


def lowest_variants(variants: Variants, most: int, fields: Fields) -> Variants:
    """Drops numbers that a lower one covers, and counts the excess as the highest that is kept."""
    kept: Variants = {}
    for number, condition in sorted(variants.items()):
        for other in kept.values():
            if covers(other, condition):
                break
        else:
            if len(kept) == most:
                number = max(kept)
                condition = fields.either(kept[number], condition)
            kept[number] = condition
    return kept
