"""Symbolic 32-bit values. Equal ones are one object, so `is` compares them.

`apply` folds constants and brings sums to one form, so that a value does not depend on how the
code computes it. In a vector register, a term stands for a value in each lane.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from threading import Lock
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.isa.arithmetic import Operator

WORD = 1 << 32
ONES = WORD - 1

_MOST_ADDENDS = 16
"""A longer sum is kept in parts, or a chain of additions would cost the square of its length."""


class Leaf(Enum):
    """A value that is not computed from others. Its term's `detail` says which one it is."""

    INPUT = auto()
    """A register at the start of a block, or in `FunctionValues` of the function."""
    OPAQUE = auto()
    """What an instruction writes, with no formula: a `Written`."""
    MERGED = auto()
    """A register where paths with different values join: a number and the register."""
    PROGRAM_COUNTER = auto()
    """The low word of an `s_getpc`'s result: a `Written`."""
    LABEL = auto()
    """An operand that is an expression over labels: its `Address`."""
    NAMED = auto()
    """An operand such as `shared_base`: its name, and 0 or 1 for the word."""
    LANE = auto()
    TABLE = auto()
    """A known value for each wave or each lane of a workgroup: a `lanes.Table`."""
    UNKNOWN = auto()
    """A value that a run of the workgroup cannot know: a `lanes.Unknown`."""


class Term:
    """For `Operator.ADD`, `detail` is a constant and a factor for each argument."""

    __slots__ = ("__weakref__", "arguments", "detail", "is_uniform", "operator")

    def __init__(
        self, operator: Operator | Leaf, arguments: tuple[Value, ...], detail: Any, is_uniform: bool
    ) -> None:
        self.operator = operator
        self.arguments = arguments
        self.detail = detail
        self.is_uniform = is_uniform
        """Whether it is sure to be the same in all the lanes of a wave."""

    def __repr__(self) -> str:
        parts = [*self.arguments, self.detail] if self.detail else self.arguments
        return f"{self.operator.name.lower()}({', '.join(map(repr, parts))})"


Value: TypeAlias = int | Term

_terms: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()
_lock = Lock()


def leaf(kind: Leaf, detail: Hashable, is_uniform: bool = True) -> Term:
    key = kind, detail
    return _terms.get(key) or _remembered(key, Term(kind, (), detail, is_uniform))


def _remembered(key: Hashable, term: Term) -> Term:
    with _lock:
        return _terms.setdefault(key, term)


def signed(word: int) -> int:
    return word - WORD if word >= WORD // 2 else word


def _permuted(high: int, low: int, selectors: int) -> int:
    """Selectors 8 to 11 spread the sign of a half, 12 gives 0, and higher ones give 0xff."""
    given = (high << 32 | low).to_bytes(8, "little")
    choices = [*given, *(0xFF * (byte >> 7) for byte in given[1::2]), 0, 0xFF]
    chosen = [choices[min(selector, 13)] for selector in selectors.to_bytes(4, "little")]
    return int.from_bytes(chosen, "little")


def _by_truth_table(a: int, b: int, c: int, table: int) -> int:
    word = 0
    for row in range(8):
        if table >> row & 1:
            word |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return word & ONES


FOLDING: dict[Operator, Callable[..., int]] = {
    Operator.ADD: lambda a, b: a + b & ONES,
    Operator.SUBTRACT: lambda a, b: a - b & ONES,
    Operator.MULTIPLY: lambda a, b: a * b & ONES,
    Operator.MULTIPLY_HIGH: lambda a, b: a * b >> 32,
    Operator.AND: lambda a, b: a & b,
    Operator.OR: lambda a, b: a | b,
    Operator.XOR: lambda a, b: a ^ b,
    Operator.SHIFT_LEFT: lambda a, b: a << b % 32 & ONES,
    Operator.SHIFT_RIGHT: lambda a, b: a >> b % 32,
    Operator.SHIFT_SIGNED: lambda a, b: signed(a) >> b % 32 & ONES,
    Operator.EQUAL: lambda a, b: int(a == b),
    Operator.LESS: lambda a, b: int(a < b),
    Operator.SELECT: lambda test, a, b: a if test else b,
    Operator.MASKED: lambda test, a, b: a if test else b,
    Operator.REVERSE: lambda a: int(f"{a:032b}"[::-1], 2),
    Operator.PERMUTE: _permuted,
    Operator.BITWISE: _by_truth_table,
    Operator.COUNT_BITS: int.bit_count,
    Operator.ABSOLUTE: lambda a: abs(signed(a)),
}
"""The operators that work on each lane alone."""

_COMMUTING = frozenset(
    {Operator.MULTIPLY, Operator.MULTIPLY_HIGH, Operator.EQUAL}
    | {Operator.AND, Operator.OR, Operator.XOR}
)
_TO_SCALAR = frozenset({Operator.BALLOT, Operator.READ_LANE, Operator.FIRST_LANE})
_TO_VECTOR = frozenset({Operator.LANE_BIT, Operator.WRITE_LANE})


def apply(operator: Operator, *arguments: Value) -> Value:
    if operator in FOLDING and Term not in map(type, arguments):
        return FOLDING[operator](*arguments)
    if operator in _COMMUTING and isinstance(arguments[0], int):
        arguments = arguments[::-1]
    simpler = _simplified(operator, arguments)
    if simpler is not None:
        return simpler
    key = operator, frozenset(arguments) if operator in _COMMUTING else arguments
    if known := _terms.get(key):
        return known
    is_same = operator not in _TO_VECTOR and all(map(is_uniform, arguments))
    return _remembered(key, Term(operator, arguments, None, is_same or operator in _TO_SCALAR))


def is_uniform(value: Value) -> bool:
    return isinstance(value, int) or value.is_uniform


def _simplified(operator: Operator, arguments: tuple[Value, ...]) -> Value | None:
    match operator, arguments:
        case Operator.ADD, (a, b):
            return linear(0, ((a, 1), (b, 1)))
        case Operator.SUBTRACT, (a, b):
            return linear(0, ((a, 1), (b, -1)))
        case Operator.MULTIPLY, (a, int(factor)):
            return linear(0, ((a, factor),))
        case Operator.SHIFT_LEFT, (a, int(count)):
            return linear(0, ((a, 1 << count % 32),))
        case Operator.SHIFT_RIGHT | Operator.SHIFT_SIGNED, (a, int(count)) if count % 32 == 0:
            return a
        case Operator.AND | Operator.MULTIPLY_HIGH | Operator.LESS, (_, 0):
            return 0
        case Operator.OR | Operator.XOR, (a, 0):
            return a
        case Operator.AND, (a, b) if b == ONES or a is b:
            return a
        case Operator.OR, (a, b) if b == ONES or a is b:
            return b
        case Operator.XOR, (a, b) if b == ONES:
            return linear(ONES, ((a, -1),))
        case Operator.XOR | Operator.LESS | Operator.EQUAL, (a, b) if a is b:
            return int(operator == Operator.EQUAL)
        case Operator.SELECT | Operator.MASKED, (test, a, b) if isinstance(test, int) or a == b:
            return a if test else b
        case Operator.LANE_BIT, (int(low), int(high)) if low == high and low in (0, ONES):
            return low & 1
        case Operator.BALLOT, (0, _):
            return 0
        case Operator.READ_LANE | Operator.FIRST_LANE, (vector, *_) if is_uniform(vector):
            return vector
        case Operator.READ_LANE, (Term() as vector, int(lane)):
            return _written_to_lane(vector, lane)
    return None


def _written_to_lane(vector: Value, lane: int) -> Value | None:
    start = vector
    while isinstance(vector, Term) and vector.operator == Operator.WRITE_LANE:
        before, scalar, written = vector.arguments
        if written == lane:
            return scalar
        # Lane numbers wrap at the wave's size, which is 32 or 64.
        if not isinstance(written, int) or max(written, lane) >= 64:
            break
        vector = before
    return None if vector is start else apply(Operator.READ_LANE, vector, lane)


def linear(constant: int, addends: Iterable[tuple[Value, int]]) -> Value:
    """The constant plus each value times its factor."""
    factors: dict[Term, int] = {}
    for value, factor in addends:
        if isinstance(value, int):
            constant += value * factor
            continue
        is_short = len(value.arguments) <= _MOST_ADDENDS
        offset, parts = as_sum(value) if is_short else (0, ((value, 1),))
        constant += offset * factor
        for part, inner in parts:
            factors[part] = factors.get(part, 0) + inner * factor & ONES
    constant &= ONES
    factors = {term: factor for term, factor in factors.items() if factor}
    if not factors:
        return constant
    if not constant and list(factors.values()) == [1]:
        return next(iter(factors))
    key = Operator.ADD, constant, frozenset(factors.items())
    if known := _terms.get(key):
        return known
    detail, is_same = (constant, tuple(factors.values())), all(map(is_uniform, factors))
    return _remembered(key, Term(Operator.ADD, tuple(factors), detail, is_same))


def as_sum(value: Value) -> tuple[int, Sequence[tuple[Term, int]]]:
    """A constant, and terms with their factors."""
    if isinstance(value, int):
        return value, ()
    if value.operator != Operator.ADD:
        return 0, ((value, 1),)
    constant, factors = value.detail
    terms = [part for part in value.arguments if isinstance(part, Term)]
    return constant, tuple(zip(terms, factors, strict=True))


def parts_first(
    value: Value, known: Container[Term] = (), opens: Callable[[Term], bool] | None = None
) -> Iterator[Term]:
    """The value's terms, each once and after its arguments.

    It skips `known` ones, and leaves out the arguments of those that `opens` refuses.
    """
    seen: set[Term] = set()
    work: list[tuple[Value, bool]] = [(value, False)]
    while work:
        term, is_ready = work.pop()
        if isinstance(term, int):
            continue
        if is_ready:
            yield term
        elif term not in seen and term not in known:
            seen.add(term)
            if term.arguments and (opens is None or opens(term)):
                work.append((term, True))
                work += [(argument, False) for argument in term.arguments]
            else:
                yield term


def register_of(value: Value) -> int:
    """The register in which a leaf first stood, or 0."""
    if isinstance(value, int) or value.operator not in (Leaf.INPUT, Leaf.OPAQUE, Leaf.MERGED):
        return 0
    register: int = value.detail if value.operator == Leaf.INPUT else value.detail[-1]
    return register


def leaves_of(value: Value) -> list[Term]:
    return [term for term in parts_first(value) if not term.arguments]


def substituted(value: Value, replace: Callable[[Term], Value], done: dict[Term, Value]) -> Value:
    """With each leaf replaced. `done` keeps the results, for later calls with the same leaves."""
    for term in parts_first(value, done):
        done[term] = replace(term) if isinstance(term.operator, Leaf) else rebuilt(term, done)
    return value if isinstance(value, int) else done[value]


def rebuilt(term: Term, done: Mapping[Term, Value]) -> Value:
    """The same operation on what `done` gives for its arguments."""
    arguments = tuple([each if isinstance(each, int) else done[each] for each in term.arguments])
    if arguments == term.arguments or isinstance(term.operator, Leaf):
        return term
    if term.operator is Operator.ADD:
        constant, factors = term.detail
        return linear(constant, zip(arguments, factors, strict=True))
    return apply(term.operator, *arguments)
