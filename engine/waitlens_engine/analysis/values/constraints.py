"""What a test of a value says about the values that it was computed from.

Copies, added constants, flags and any spelling of a comparison all come down to the same
constraint on the same term, which is what lets one test decide another.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from waitlens_engine.analysis.values import ranges
from waitlens_engine.analysis.values.ranges import ANY, NONZERO, ZERO, Ranges
from waitlens_engine.analysis.values.terms import (
    ONES,
    WORD,
    Term,
    Value,
    apply,
    as_sum,
    linear,
    register_of,
)
from waitlens_engine.isa.arithmetic import Operator

Constraint: TypeAlias = dict[Term, Ranges]
"""Each of these terms lies in its set."""

_DEEPEST = 12
_MOST_ALTERNATIVES = 4
_MOST_LISTED = 16
_MOST_REMEMBERED = 1 << 14
_BOOLEAN: Ranges = (0, 2)


@lru_cache(_MOST_REMEMBERED)
def constraints_on(value: Value, allowed: Ranges) -> Sequence[Constraint]:
    """If the value lies in `allowed`, one of these holds. With none, it cannot lie there.

    Generated code asks the same few questions in thousands of places, and again in each version.
    """
    return _constraints(value, allowed, 0)


def _constraints(value: Value, allowed: Ranges, depth: int) -> list[Constraint]:
    if isinstance(value, Term) and not value.arguments:
        return [{} if allowed == ANY else {value: allowed}] if allowed else []
    possible = possible_values(value)
    allowed = ranges.intersection(allowed, possible)
    if not allowed:
        return []
    if allowed == possible or isinstance(value, int):
        return [{}]
    found = _through(value, allowed, depth + 1) if depth < _DEEPEST else None
    return [{value: allowed}] if found is None or len(found) > _MOST_ALTERNATIVES else found


def _through(term: Term, allowed: Ranges, depth: int) -> list[Constraint] | None:
    """The same in terms of its arguments, or None if they cannot express it."""

    def of(value: Value, within: Ranges) -> list[Constraint]:
        return _constraints(value, within, depth)

    is_zero, is_nonzero = allowed == ZERO, not ranges.holds(allowed, 0)
    arguments = term.arguments
    if term.operator in (Operator.AND, Operator.OR) and isinstance(arguments[1], Term):
        # They stand in the order in which the term was first met, perhaps in another file.
        arguments = tuple(sorted(arguments, key=_nearest_registers))
    match term.operator, arguments:
        case Operator.ADD, _:
            return _through_sum(term, allowed, depth)
        case Operator.EQUAL, (x, int(number)):
            return of(x, ranges.complement(ranges.only(number)) if is_zero else ranges.only(number))
        case Operator.LESS, (x, int(bound)):
            return of(x, (bound, WORD) if is_zero else (0, bound))
        case Operator.LESS, (int(bound), x):
            return of(x, (0, bound + 1) if is_zero else ranges.complement((0, bound + 1)))
        case Operator.SHIFT_RIGHT, (x, int(count)):
            return of(x, tuple(point << count % 32 for point in allowed))
        case Operator.SELECT, (test, chosen, other):
            taken = both(of(test, NONZERO), of(chosen, allowed))
            return taken + both(of(test, ZERO), of(other, allowed))
        case Operator.XOR, (x, y) if is_zero or allowed == _nonzero_part(term):
            return of(apply(Operator.EQUAL, x, y), NONZERO if is_zero else ZERO)
        case Operator.AND, (x, y) if _are_flags(x, y):
            return of(x, ZERO) + of(y, ZERO) if is_zero else both(of(x, NONZERO), of(y, NONZERO))
        case Operator.OR, (x, y) if _are_flags(x, y):
            return both(of(x, ZERO), of(y, ZERO)) if is_zero else of(x, NONZERO) + of(y, NONZERO)
        case Operator.AND, (x, y) if is_nonzero:
            return both([{term: allowed}], both(of(x, NONZERO), of(y, NONZERO)))
        case Operator.OR, (x, y) if is_zero:
            return both([{term: allowed}], both(of(x, ZERO), of(y, ZERO)))
        case Operator.OR, (x, y) if is_nonzero:
            return both([{term: allowed}], _common_to(of(x, NONZERO) + of(y, NONZERO)))
    return None


def _nearest_registers(value: Value, depth: int = 0) -> list[int]:
    """The registers of its leaves within a few steps, lowest first."""
    if isinstance(value, int) or depth > _DEEPEST // 4:
        return []
    if register := register_of(value):
        return [register]
    return sorted(each for part in value.arguments for each in _nearest_registers(part, depth + 1))


def _through_sum(term: Term, allowed: Ranges, depth: int) -> list[Constraint] | None:
    constant, addends = as_sum(term)
    if constant:
        return _constraints(linear(0, addends), ranges.plus(allowed, -constant), depth)
    match sorted(addends, key=lambda addend: addend[1]):
        case [(x, factor)] if factor == ONES:
            return _constraints(x, ranges.negated(allowed), depth)
        case [(x, 1), (y, factor)] if factor == ONES and allowed in (ZERO, NONZERO):
            return _constraints(apply(Operator.EQUAL, x, y), ranges.complement(allowed), depth)
    return None


def _nonzero_part(term: Term) -> Ranges:
    return ranges.intersection(NONZERO, possible_values(term))


def _are_flags(left: Value, right: Value) -> bool:
    """Whether each is 0 or else the same one number, such as 1 or all ones."""
    either = ranges.union(possible_values(left), possible_values(right))
    return ranges.size(ranges.union(either, ZERO)) == 2


def both(left: list[Constraint], right: list[Constraint]) -> list[Constraint]:
    found = []
    for one in left:
        for other in right:
            met = {t: ranges.intersection(held, one.get(t, ANY)) for t, held in other.items()}
            if all(met.values()):
                found.append(one | met)
    return found


def _common_to(alternatives: list[Constraint]) -> list[Constraint]:
    if not alternatives:
        return []
    common, *others = alternatives
    for other in others:
        common = {t: ranges.union(held, other[t]) for t, held in common.items() if t in other}
    return [common]


def possible_values(value: Value, depth: int = 0) -> Ranges:
    """All that the value's form allows, whatever its leaves are."""
    if isinstance(value, int):
        return ranges.only(value)
    if not value.arguments:
        return ANY
    match value.operator, value.arguments if depth < _DEEPEST // 2 else ():
        case Operator.EQUAL | Operator.LESS, _:
            return _BOOLEAN
        case Operator.SELECT, (_, chosen, other):
            return ranges.union(
                possible_values(chosen, depth + 1), possible_values(other, depth + 1)
            )
        case Operator.AND, (_, int(mask)):
            return ranges.union(ZERO, ranges.only(mask)) if mask.bit_count() == 1 else (0, mask + 1)
        case Operator.AND | Operator.OR | Operator.XOR, (x, y):
            either = ranges.union(possible_values(x, depth + 1), possible_values(y, depth + 1))
            either = ranges.union(either, ZERO)
            return either if ranges.size(either) == 2 else ANY
        case Operator.SHIFT_RIGHT, (_, int(count)):
            return 0, WORD >> count % 32
        case Operator.ADD, (x,) if value.detail[1] in ((1,), (ONES,)):
            constant, (factor,) = value.detail
            inner = possible_values(x, depth + 1)
            return ranges.plus(inner if factor == 1 else ranges.negated(inner), constant)
    return ANY


def masked(allowed: Ranges, mask: int) -> Ranges:
    """What is left of the numbers of a set under `& mask`."""
    if ranges.size(allowed) > _MOST_LISTED:
        return ANY
    numbers = (n for start, stop in ranges.intervals(allowed) for n in range(start, stop))
    return ranges.from_intervals((n & mask, (n & mask) + 1) for n in numbers)
