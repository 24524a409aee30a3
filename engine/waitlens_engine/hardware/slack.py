"""Finds waits that could be weaker, each on its own with all the others left as they are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from waitlens_engine import waits
from waitlens_engine.counters import Wait
from waitlens_engine.hardware.instruction import Field, Instruction
from waitlens_engine.hardware.outcome import Cause, Outcome
from waitlens_engine.hardware.solved import Place, Solved
from waitlens_engine.hardware.walks import first_ahead


class Slack(NamedTuple):
    place: Place
    weakest: Wait
    """Covers every use of a register."""
    is_idle: bool
    """The wait can never stall."""
    freed: list[Cause]
    """What the weakest wait would leave in flight."""


class SlackFinder:
    def __init__(self, solved: Solved) -> None:
        self._solved = solved
        self._outcomes = {
            visit.outcome
            for solution in solved.solutions
            for visits in solution.visits
            for visit in visits
        }
        self._later_needs: dict[Field, int] = {}
        for outcome in self._outcomes:
            for field, count in outcome.earlier_needs.items():
                self._later_needs[field] = min(count, self._later_needs.get(field, count))

    def all(self, even_protected: bool = False) -> Iterator[Slack]:
        """A protected wait may be there for other waves, or for code that is out of view."""
        solved = self._solved
        seen: set[Instruction] = set()
        for solution in solved.solutions:
            for visit in (visits[0] for visits in solution.visits if visits):
                for wait in visit.outcome.loose:
                    is_passed = wait in seen or (
                        not even_protected and wait in visit.outcome.ordering
                    )
                    if not is_passed and (slack := self._slack(wait, even_protected)):
                        yield slack
                    seen.add(wait)

    def backups(self) -> set[tuple[Instruction, Instruction]]:
        """Pairs that must not both be loosened at once."""
        pairs = (pair for outcome in self._outcomes for pair in outcome.backups)
        return {(first.instruction, second.instruction) for first, second in pairs}

    def _slack(self, wait: Instruction, even_protected: bool) -> Slack | None:
        if wait.opcode.name in waits.ALU_WAITS or wait.reads:
            return None
        places = self._solved.places(wait.passage, wait.statement)
        # A jump that was not followed may land anywhere, with anything in flight.
        if any(place.instruction is not wait or place.solution.flow.lost for place in places):
            return None
        outcomes = [visit.outcome for place in places for visit in place.visits]
        needs = [self._later_needs, *(outcome.needs for outcome in outcomes)]
        weakest = {
            field.counter: min(counts)
            for field in wait.fields
            if (counts := [known[field] for known in needs if field in known])
        }
        if wait.fields and weakest == wait.wait:
            return None
        if not even_protected and self._is_protected(wait, places, outcomes):
            return None
        freed = {
            issue: age
            for outcome in outcomes
            for field in wait.fields
            for issue, age in outcome.retired.get(field, ())
            if age < weakest.get(field.counter, age + 1)
        }
        is_idle = not any(self._may_stall(field, places, outcomes) for field in wait.fields)
        return Slack(places[0], weakest, is_idle, list(freed.items()))

    def _may_stall(self, field: Field, places: list[Place], outcomes: list[Outcome]) -> bool:
        if any(field in outcome.retired for outcome in outcomes):
            return True
        is_occupied = any(field in outcome.occupied for outcome in outcomes)
        return is_occupied and any(self._exceeds(place, field) for place in places)

    def _is_protected(
        self, wait: Instruction, places: list[Place], outcomes: list[Outcome]
    ) -> bool:
        if any(wait in outcome.ordering for outcome in outcomes):
            return True
        for field in wait.fields:
            # Where paths differ, one that is left in flight on some is covered on others.
            if any(field in outcome.beside_ordering for outcome in outcomes) and any(
                self._exceeds(place, field) and self._is_uneven(place, field) for place in places
            ):
                return True
        return self._has_barriers and any(
            later.is_barrier
            for later in first_ahead(places, lambda later: later.issues or later.is_barrier)
        )

    @cached_property
    def _has_barriers(self) -> bool:
        solutions = self._solved.solutions
        return any(node.code.has_barrier for each in solutions for node in each.flow.nodes)

    def _exceeds(self, place: Place, field: Field) -> bool:
        return self._solved.count_before(place, field.counter, max) > field.count

    def _is_uneven(self, place: Place, field: Field) -> bool:
        count = self._solved.count_before
        return count(place, field.counter, min) != count(place, field.counter, max)
