"""What a path has learnt from its branches, and one description for the values of several paths."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from math import gcd
from typing import TypeAlias

from waitlens_engine.analysis.values import terms
from waitlens_engine.analysis.values.lanes import Lanes
from waitlens_engine.analysis.values.lanes_traits import Spread
from waitlens_engine.analysis.values.terms import ONES, Leaf, Term, Value, as_sum, signed
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.arithmetic import Operator

Outcomes: TypeAlias = tuple[tuple[Term, bool], ...]
"""Comparisons, each with how it came out. The latest is last."""

_MOST_OUTCOMES = 24
_PATIENCE = 3
"""After this many joins, each register that still changes gets an unknown of its own."""


def decide(test: Term, outcomes: Outcomes) -> bool | None:
    """How a comparison must come out, if the earlier ones tell."""
    for earlier, holds in outcomes:
        if earlier is test:
            return holds
    asked = _with_constant(test)
    given = [(_with_constant(each), holds) for each, holds in outcomes] if asked else []
    same = [
        (each, holds) for each, holds in given if each and asked and each.subject == asked.subject
    ]
    if not (asked and same):
        return None
    # A comparison changes its outcome only where its sides meet, or where one of them wraps.
    edges = {
        edge for each in (asked, *dict(same)) for edge in (each.bound - each.added, -each.added)
    }
    answers: set[bool] = set()
    for value in {edge + step & ONES for edge in edges for step in (-1, 0, 1)}:
        answer = asked.holds_for(value)
        if answer not in answers and all(each.holds_for(value) == holds for each, holds in same):
            if answers:
                return None
            answers.add(answer)
    return answers.pop() if answers else None


class _Threshold(NamedTuple):
    """A comparison of `subject + added` with `bound`."""

    subject: frozenset[tuple[Term, int]]
    added: int
    bound: int
    sign: int
    """That of their difference when it holds."""

    def holds_for(self, subject: int) -> bool:
        value = subject + self.added & ONES
        return (value > self.bound) - (value < self.bound) == self.sign


@lru_cache(maxsize=1024)
def _with_constant(test: Term) -> _Threshold | None:
    left, right = test.arguments
    bound, side, sign = (right, left, -1) if isinstance(right, int) else (left, right, 1)
    if not isinstance(bound, int):
        return None
    added, parts = as_sum(side)
    return _Threshold(frozenset(parts), added, bound, sign * (test.operator is Operator.LESS))


def learnt(outcomes: Outcomes, test: Term, holds: bool) -> Outcomes:
    return (*outcomes[1 - _MOST_OUTCOMES :], (test, holds))


class Knowledge(NamedTuple):
    values: tuple[Value, ...]
    outcomes: Outcomes = ()

    def without_dead_outcomes(self, lanes: Lanes) -> Knowledge:
        if not self.outcomes:
            return self
        alive = 0
        for value in self.values:
            alive |= 0 if isinstance(value, int) else lanes.traits(value).unknowns
        kept = [each for each in self.outcomes if not lanes.traits(each[0]).unknowns & ~alive]
        return Knowledge(self.values, tuple(kept))


class Generaliser:
    """Joins all that arrives at one place, and keeps the values that move in step related.

    Counters that were 0 and 64 and are then 1 and 128 become `n` and `64 + 64 * n`. So two groups
    of waves that count the same trips in different registers are still known to leave together.
    """

    def __init__(self, lanes: Lanes, fresh: Callable[[Hashable, int, Spread, bool], Term]) -> None:
        """`fresh` makes an unknown from a name, a value's index, a spread and whether it counts."""
        self._lanes = lanes
        self._fresh = fresh
        self._own: set[Term] = set()
        self._rounds = 0

    def join(self, old: Knowledge, new: Knowledge) -> Knowledge:
        apply = self._lanes.apply
        pairs = zip(old.values, new.values, strict=True)
        steps = [0 if was == now else apply(Operator.SUBTRACT, now, was) for was, now in pairs]
        moves = self._moves(old.values, steps)
        values = list(old.values)
        made: dict[Hashable, Term] = {}
        for index, (was, step) in enumerate(zip(old.values, steps, strict=True)):
            if not self._explains(moves, was, step):
                values[index] = self._widened(was, step, index, made)
        outcomes = [each for each in old.outcomes if self._still_holds(each, moves, new.outcomes)]
        outcomes += self._counted_outcomes(old.outcomes, new.outcomes, made)
        self._rounds += bool(made)
        self._own.update(made.values())
        return Knowledge(tuple(values), tuple(dict.fromkeys(outcomes)))

    def _moves(self, values: Sequence[Value], steps: Sequence[Value]) -> dict[Term, Value]:
        """By how much each of our unknowns must change to give the new values."""
        moves: dict[Term, Value] = {}
        for value, step in zip(values, steps, strict=True) if self._own else ():
            for part, factor in as_sum(value)[1]:
                if part in self._own and part not in moves:
                    move = _divided(step, signed(factor))
                    if move is not None and self._spread(move) <= part.detail.spread:
                        moves[part] = move
        return moves

    def _explains(self, moves: dict[Term, Value], was: Value, step: Value) -> bool:
        ours = [(part, factor) for part, factor in as_sum(was)[1] if part in self._own]
        if not ours:
            return step == 0
        if any(part not in moves for part, _ in ours):
            return False
        (part, factor), *others = ours
        if factor == 1 and not others:
            return moves[part] == step
        return self._lanes.sum(0, [(moves[part], factor) for part, factor in ours]) == step

    def _spread(self, value: Value) -> Spread:
        return self._lanes.traits(value).spread

    def _widened(self, was: Value, step: Value, index: int, made: dict[Hashable, Term]) -> Value:
        lanes, rounds = self._lanes, self._rounds
        is_ours = not self._own.isdisjoint(dict(as_sum(was)[1]))
        if rounds < _PATIENCE and not is_ours and (stride := _in_trips(step)):
            size, trips = stride
            if trips not in made:
                made[trips] = self._fresh((rounds, index), index, Spread.NOWHERE, True)
            return lanes.sum(0, ((was, 1), (made[trips], size)))
        symbolic, known = lanes.split(was)
        spread = max(self._spread(symbolic), self._spread(step))
        kin = symbolic, step, rounds >= _PATIENCE and index
        fresh = made.setdefault(kin, self._fresh((rounds, index), index, spread, False))
        return fresh if spread == Spread.BY_LANE else lanes.apply(Operator.ADD, fresh, known)

    def _still_holds(
        self, outcome: tuple[Term, bool], moves: dict[Term, Value], new: Outcomes
    ) -> bool:
        test, holds = outcome
        sides = []
        for side in test.arguments:
            ours = [(part, factor) for part, factor in as_sum(side)[1] if part in self._own]
            if any(part not in moves for part, _ in ours):
                return False
            sides.append(self._lanes.sum(0, [(side, 1), *((moves[p], f) for p, f in ours)]))
        moved = terms.apply(Operator(test.operator.value), *sides)
        return bool(moved) == holds if isinstance(moved, int) else decide(moved, new) == holds

    def _counted_outcomes(
        self, old: Outcomes, new: Outcomes, counts: dict[Hashable, Term]
    ) -> Iterator[tuple[Term, bool]]:
        """The latest tests of a counter hold on every trip, for the counter as it is then."""
        for (was, held), (now, holds) in zip(reversed(old), reversed(new), strict=False):
            if was.operator is not now.operator or held != holds or was is now:
                continue
            sides = []
            for before, after in zip(was.arguments, now.arguments, strict=True):
                size, trips = _in_trips(self._lanes.apply(Operator.SUBTRACT, after, before)) or (
                    1,
                    0,
                )
                if size == 0 or trips in counts:
                    sides.append(self._lanes.sum(0, ((before, 1), (counts.get(trips, 0), size))))
            test = terms.apply(Operator(was.operator.value), *sides) if len(sides) == 2 else 0
            if isinstance(test, Term):
                yield test, holds


def _in_trips(step: Value) -> tuple[int, Value] | None:
    """A step as a size times a number of trips, which is 1 or is made of earlier counts."""
    constant, parts = as_sum(step)
    if not parts:
        return constant, 1
    if not all(part.operator is Leaf.UNKNOWN and part.detail.counts_trips for part, _ in parts):
        return None
    numbers = [signed(number) for number in (*dict(parts).values(), constant)]
    size = gcd(*numbers) * (1 if numbers[0] > 0 else -1)
    trips = _divided(step, size)
    return None if trips is None else (size & ONES, trips)


def _divided(value: Value, divisor: int) -> Value | None:
    if divisor == 1:
        return value
    constant, parts = as_sum(value)
    if any(signed(number) % divisor for number in (constant, *dict(parts).values())):
        return None
    addends = [(part, signed(factor) // divisor) for part, factor in parts]
    return terms.linear(signed(constant) // divisor, addends)
