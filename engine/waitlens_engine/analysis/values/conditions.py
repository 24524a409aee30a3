"""What is true on some paths of a function, as bits, and how edges and joins change it.

The numbers that each tested value can take are cut into cells, at the constants that it is
compared with. Each cell has a bit, and the cells of one value make up a field. A case is the set
of cells that are ruled out, so a case that fills a field cannot happen. A condition lists a few
cases, of which one holds.
"""

from __future__ import annotations

from bisect import bisect_right
from functools import reduce
from itertools import accumulate
from operator import and_
from typing import TypeAlias

from waitlens_engine.base.tuples import NamedTuple

Condition: TypeAlias = tuple[int, ...]
"""The empty one never holds."""

ALWAYS: Condition = (0,)
MOST_CASES = 4
"""Past this, a condition keeps only what its cases share. That can add a path, but not lose one."""


class Test(NamedTuple):
    """One way in which an edge can be taken."""

    ruled_out: int
    fields: tuple[int, ...]
    """Those that it bears on."""

    def admits(self, case: int) -> bool:
        both = case | self.ruled_out
        for field in self.fields:  # noqa: SIM110 (A generator would double the time.)
            if both & field == field:
                return False
        return True


Carried: TypeAlias = tuple[int, tuple[Test, ...]]
"""A cell of a value that merges at an edge's target, and the ways in which the edge fills it."""


class Edge(NamedTuple):
    tests: tuple[Test, ...]
    forgotten: int
    """The fields of values that the edge's target computes anew."""
    carried: tuple[Carried, ...]


PLAIN_EDGE = Edge((Test(0, ()),), 0, ())


class Fields:
    """The layout of the bits, which is all that the algebra of conditions needs."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.starts = list(accumulate(sizes, initial=0))

    def mask(self, index: int) -> int:
        return (1 << self.starts[index + 1]) - (1 << self.starts[index])

    def index_of_highest(self, bits: int) -> int:
        return bisect_right(self.starts, bits.bit_length() - 1) - 1

    def along(self, condition: Condition, edge: Edge) -> Condition:
        """What holds after the edge, on the paths that can take it."""
        result: Condition = ()
        for before in condition:
            for test in edge.tests:
                if test.admits(before):
                    case = before | test.ruled_out
                    after = case & ~edge.forgotten if edge.forgotten else case
                    for cell, ways in edge.carried:
                        for way in ways:
                            if way.admits(case):
                                break
                        else:
                            after |= cell
                    result = self.either(result, (after,)) if result else (after,)
        return result

    def either(self, known: Condition, more: Condition) -> Condition:
        """Gives `known` itself if it already covers `more`."""
        cases = known
        for case in more:
            if not covers(cases, (case,)):
                cases = self._with_case(cases, case)
        return cases if len(cases) <= MOST_CASES else (shared_by(cases),)

    def _with_case(self, cases: Condition, case: int) -> Condition:
        rest = [other for other in cases if other & case != case]
        for other in rest:
            # Cases that differ in one value alone are exactly one case.
            difference = other ^ case
            if not difference & ~self.mask(self.index_of_highest(difference)):
                return self._with_case(tuple(rest), case & other)
        return tuple(sorted([*rest, case]))


def covers(wider: Condition, narrower: Condition) -> bool:
    for case in narrower:
        for other in wider:
            if other & case == other:
                break
        else:
            return False
    return True


def shared_by(condition: Condition) -> int:
    """The one case that covers all of these."""
    return reduce(and_, condition)
