"""What can be said of a value that is not known: who shares it, and which bits it may have."""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce
from operator import or_

from waitlens_engine.analysis.values.lanes_tables import Tables
from waitlens_engine.analysis.values.terms import (
    ONES,
    Leaf,
    Term,
    Value,
    as_sum,
    leaf,
    parts_first,
)
from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.arithmetic import Operator


class Spread(IntEnum):
    """Where a value may differ."""

    NOWHERE = 0
    BY_WAVE = 1
    BY_LANE = 2


ON_ENTRY, AT_JOIN = -1, -2


class Birthplace(NamedTuple):
    """Where a register came to hold something unknown."""

    node: int
    offset: int
    """Of the instruction that wrote it, or else `ON_ENTRY` or `AT_JOIN`."""
    register: int

    def is_among(self, inputs: tuple[int, ...]) -> bool:
        """Whether it is what one of these registers holds on entry."""
        return self.offset == ON_ENTRY and self.register in inputs


class Unknown(NamedTuple):
    name: Hashable
    origin: Birthplace
    spread: Spread
    is_steady: bool = True
    """False in a loop, where one name stands for another value on each trip."""
    counts_trips: bool = False
    """Such a number is taken to be too small for its multiples to wrap."""


def unknown(detail: Unknown) -> Term:
    return leaf(Leaf.UNKNOWN, detail, detail.spread != Spread.BY_LANE)


class Traits(NamedTuple):
    spread: Spread
    bound: Value
    """A known value that has every bit which this one may have."""
    is_steady: bool = True
    unknowns: int = 0
    """A bit for each unknown that it is made from."""
    culprit: Unknown | None = None
    """The one of them that differs most."""


class TraitFinder:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: dict[Term, Traits] = {}
        self._unknowns = 0

    def __call__(self, value: Value) -> Traits:
        if isinstance(value, int):
            return Traits(Spread.NOWHERE, value)
        if value not in self._known:
            for term in parts_first(value, self._known):
                self._known[term] = self._find(term)
        return self._known[value]

    def possible_bits(self, value: Value) -> int:
        """In any lane."""
        bound = self(value).bound
        return bound if isinstance(bound, int) else reduce(or_, set(bound.detail.items))

    def _find(self, term: Term) -> Traits:
        if term.operator is Leaf.TABLE:
            return Traits(Spread.BY_WAVE if term.is_uniform else Spread.BY_LANE, term)
        if term.operator is Leaf.UNKNOWN:
            detail: Unknown = term.detail
            self._unknowns += 1
            return Traits(detail.spread, ONES, detail.is_steady, 1 << self._unknowns, detail)
        parts = [self(argument) for argument in term.arguments]
        spread = max(part.spread for part in parts)
        culprits = [part.culprit for part in parts if part.culprit]
        return Traits(
            min(spread, Spread.BY_WAVE) if term.is_uniform else Spread.BY_LANE,
            self._bound(term, [part.bound for part in parts]),
            all(part.is_steady for part in parts),
            reduce(or_, [part.unknowns for part in parts]),
            max(culprits, key=lambda culprit: culprit.spread, default=None),
        )

    def _bound(self, term: Term, bounds: list[Value]) -> Value:
        fold = self._tables.fold
        match term.operator:
            case Operator.EQUAL | Operator.LESS:
                return 1
            case Operator.AND | Operator.LANE_BIT | Operator.BALLOT:
                return fold(term.operator, bounds)
            case Operator.OR | Operator.XOR | Operator.SELECT | Operator.MASKED:
                return fold(Operator.OR, bounds[-2:])
            case Operator.SHIFT_RIGHT if isinstance(term.arguments[1], int):
                return fold(Operator.SHIFT_RIGHT, bounds)
            case Operator.READ_LANE | Operator.FIRST_LANE:
                return self.possible_bits(term.arguments[0])
            case Operator.ADD:
                return self._bound_of_sum(term)
        return ONES

    def _bound_of_sum(self, term: Term) -> int:
        constant, addends = as_sum(term)
        highest = lowest_bits = constant
        for addend, factor in addends:
            bits = self.possible_bits(addend)
            is_shift = len(addends) == 1 and not constant and factor.bit_count() == 1
            if is_shift:
                return bits * factor & ONES
            highest += bits * factor
            lowest_bits |= (bits & -bits) * factor
        return (1 << highest.bit_length()) - 1 & -(lowest_bits & -lowest_bits) & ONES
