"""The cells into which a function's tests cut its values, and what a question rules out of them.

It knows nothing of the graph, so it lasts for as long as the same values meet the same tests.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import TypeAlias

from waitlens_engine.analysis.values import ranges
from waitlens_engine.analysis.values.conditions import Carried, Fields, Test
from waitlens_engine.analysis.values.constraints import Constraint, both, constraints_on, masked
from waitlens_engine.analysis.values.ranges import Ranges
from waitlens_engine.analysis.values.terms import Term, Value
from waitlens_engine.isa.arithmetic import Operator

Cuts: TypeAlias = list[tuple[Term, list[int]]]
"""Each value with the ascending bounds of its cells, the first tested first."""

_MOST_CARRIED_CELLS = 64
_MOST_REMEMBERED = 50_000


class Cells:
    def __init__(self, cuts: Cuts, earlier: Fields | None) -> None:
        """The `earlier` fields are kept if they fit, and with them all that was solved on them."""
        self.cuts = cuts
        fields = Fields(tuple(len(points) - 1 for _, points in cuts))
        self.fields = earlier if earlier and earlier.starts == fields.starts else fields
        self._index = {term: index for index, (term, _) in enumerate(cuts)}
        self._masks_of: dict[Value, list[Term]] = {}
        for term in self._index:
            if term.operator == Operator.AND and isinstance(term.arguments[1], int):
                self._masks_of.setdefault(term.arguments[0], []).append(term)
        self._tests: dict[tuple[Value, Ranges], tuple[Test, ...]] = {}
        self._filled: dict[tuple[Term, Value], tuple[Carried, ...]] = {}

    def mask(self, term: Term) -> int:
        return self.fields.mask(self._index[term])

    def can_carry(self, term: Term) -> bool:
        """Whether it has so few cells that a join can pass on what is known of each."""
        return len(self.cuts[self._index[term]][1]) <= _MOST_CARRIED_CELLS

    @property
    def is_full(self) -> bool:
        return len(self._tests) + len(self._filled) > _MOST_REMEMBERED

    def tests(self, value: Value, within: Ranges) -> tuple[Test, ...]:
        """The ways in which the value can lie in the set."""
        found = self._tests.get((value, within))
        if found is None:
            alternatives = map(self._with_masked, constraints_on(value, within))
            found = tuple([self._test(each) for several in alternatives for each in several])
            self._tests[value, within] = found
        return found

    def filled(self, term: Term, brought: Value) -> tuple[Carried, ...]:
        """The term's cells that an edge may rule out, if it gives the term this value."""
        found = self._filled.get((term, brought))
        if found is None:
            found = self._filled[term, brought] = self._find_filled(term, brought)
        return found

    def constraint_of(self, case: int) -> Constraint:
        """The case in terms of values again, the first tested first."""
        found = {}
        while case:
            index = self.fields.index_of_highest(case)
            start, (term, points) = self.fields.starts[index], self.cuts[index]
            left = (cell for n, cell in enumerate(pairwise(points)) if not case >> start + n & 1)
            found[term] = ranges.from_intervals(left)
            case &= (1 << start) - 1
        return dict(reversed(found.items()))

    def _find_filled(self, term: Term, brought: Value) -> tuple[Carried, ...]:
        if isinstance(brought, Term) and not brought.arguments and brought not in self._index:
            return ()
        index, filled = self._index[term], []
        for cell, numbers in enumerate(pairwise(self.cuts[index][1])):
            ways = self.tests(brought, numbers)
            if all(way.ruled_out for way in ways):
                filled.append((1 << self.fields.starts[index] + cell, ways))
        return tuple(filled)

    def _test(self, constraint: Constraint) -> Test:
        ruled_out, fields = 0, []
        for term, allowed in constraint.items():
            if (index := self._index.get(term)) is not None:
                fields.append(self.fields.mask(index))
                ruled_out |= fields[-1] & ~self._touched(index, allowed)
        return Test(ruled_out, tuple(fields))

    def _with_masked(self, constraint: Constraint) -> list[Constraint]:
        """A value that is known to be one of a few numbers also decides tests of its bits."""
        found = [constraint]
        for term, allowed in constraint.items():
            for bits in self._masks_of.get(term, ()):
                mask = bits.arguments[1]
                assert isinstance(mask, int)
                found = both(found, [{bits: masked(allowed, mask)}])
        return found

    def _touched(self, index: int, allowed: Ranges) -> int:
        """The cells that share a number with the set."""
        points, cells = self.cuts[index][1], 0
        for start, stop in ranges.intervals(allowed):
            cells |= (1 << bisect_left(points, stop)) - (1 << bisect_right(points, start) - 1)
        return cells << self.fields.starts[index]
