"""Whether a loop's bound is odd or even, from the trip on which the loop was left.

A loop that is unrolled twice has an exit for each buffer, and the code after it tests the lowest
bit of the bound to learn which buffer is next.
"""

from __future__ import annotations

from itertools import product

from waitlens_engine.analysis.values import terms
from waitlens_engine.analysis.values.lanes import Lanes
from waitlens_engine.analysis.values.lanes_knowledge import Outcomes, decide
from waitlens_engine.analysis.values.terms import WORD, Leaf, Term, Value, as_sum
from waitlens_engine.isa.arithmetic import Operator

_SIGN = WORD // 2


def parities(lanes: Lanes, test: Term, holds: bool, outcomes: Outcomes) -> Outcomes:
    """What the outcome of a loop's exit test tells of a lowest bit."""
    left, right = test.arguments
    if test.operator is Operator.EQUAL:
        is_met = holds
    elif is_guard(test):
        is_met, right = holds, 0
    else:
        is_met = not holds and _was_below(lanes, left, right, outcomes)
    constant, parts = as_sum(lanes.apply(Operator.SUBTRACT, left, right))
    odd = [(part, 1) for part, factor in parts if factor % 2]
    if not (is_met and odd) or any(part.operator is Leaf.TABLE for part, _ in odd):
        return ()
    found = []
    for added, value in product((0, 1), repeat=2):
        bit = lanes.apply(Operator.AND, lanes.sum(added, odd), 1)
        if isinstance(is_equal := terms.apply(Operator.EQUAL, bit, value), Term):
            found.append((is_equal, value == (constant + added) % 2))
    return tuple(found)


def is_guard(test: Term) -> bool:
    """Whether it asks if a number of trips is below 1."""
    return test.operator is Operator.LESS and test.arguments[1] == 1


def is_parity(test: Term) -> bool:
    bit = test.arguments[0] if test.operator is Operator.EQUAL else None
    return isinstance(bit, Term) and bit.operator is Operator.AND and bit.arguments[1] == 1


def _was_below(lanes: Lanes, counter: Value, bound: Value, outcomes: Outcomes) -> bool:
    """Whether one less than the counter is below the bound. No bound is taken to reach 2**31."""
    previous = lanes.apply(Operator.SUBTRACT, counter, 1)
    plain = [lanes.apply(Operator.ADD, side, _SIGN) for side in (previous, bound)]
    tests = (terms.apply(Operator.LESS, *sides) for sides in ((previous, bound), plain))
    return any(isinstance(each, Term) and decide(each, outcomes) for each in tests)
