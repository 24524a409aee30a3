"""Arithmetic for a whole workgroup at once, on values that are known in part.

A value is a known part, which may differ from lane to lane, plus a symbolic part. The rules here
keep the two apart for as long as they can, since two addresses with one symbolic part compare.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from waitlens_engine.analysis.values import terms
from waitlens_engine.analysis.values.lanes_tables import Tables, is_known
from waitlens_engine.analysis.values.lanes_traits import TraitFinder
from waitlens_engine.analysis.values.terms import ONES, WORD, Leaf, Term, Value, as_sum, signed
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.arithmetic import Operator

_TESTS = (Operator.EQUAL, Operator.LESS)
_BITWISE = (Operator.AND, Operator.OR, Operator.XOR)
_LANEWISE = frozenset(terms.FOLDING) - {Operator.MASKED}
_U24 = 0xFFFFFF
_DEEPEST_MASK = 8


class Choice(NamedTuple):
    """One of two known values, by the outcome of a comparison."""

    test: Term
    if_true: Value
    if_false: Value


class Lanes:
    def __init__(self, waves: int, wave_size: int) -> None:
        self.tables = Tables(waves, wave_size)
        self.traits = TraitFinder(self.tables)
        self._results: dict[object, Value] = {}
        self._splits: dict[Value, tuple[Value, Value]] = {}

    def apply(self, operator: Operator, *arguments: Value) -> Value:
        key = operator, arguments
        result = self._results.get(key)
        if result is None:
            is_exact = all(map(is_known, arguments))
            find = self.tables.fold if is_exact else self._symbolic
            result = self._results[key] = find(operator, arguments)
        return result

    def sum(self, constant: int, addends: Iterable[tuple[Value, int]]) -> Value:
        """The constant plus each value times its factor."""
        key = constant, tuple(addends)
        if key not in self._results:
            self._results[key] = self._sum(*key)
        return self._results[key]

    def _sum(self, constant: int, addends: Sequence[tuple[Value, int]]) -> Value:
        if active := self._common_mask([value for value, _ in addends]):
            inside = self.sum(constant, [(self.under(active, v), f) for v, f in addends])
            return terms.apply(Operator.MASKED, active, inside, terms.linear(constant, addends))
        constant, parts = as_sum(terms.linear(constant, addends))
        known: Value = 0
        for part, factor in parts:
            if part.operator is Leaf.TABLE:
                scaled = part if factor == 1 else self.apply(Operator.MULTIPLY, part, factor)
                known = self.apply(Operator.ADD, known, scaled) if known else scaled
        if constant:
            known = self.apply(Operator.ADD, known, constant)
        symbols = [(part, factor) for part, factor in parts if part.operator is not Leaf.TABLE]
        return terms.linear(0, [*symbols, (known, 1)]) if symbols else known

    def split(self, value: Value) -> tuple[Value, Value]:
        """Its symbolic part and its known part."""
        if is_known(value):
            return 0, value
        if value not in self._splits:
            constant, parts = as_sum(value)
            known = next((part for part, _ in parts if part.operator is Leaf.TABLE), constant)
            symbolic = terms.linear(0, [each for each in parts if each[0] is not known])
            self._splits[value] = symbolic, known
        return self._splits[value]

    def choice(self, value: Value) -> Choice | None:
        symbolic, known = self.split(value)
        _, parts = as_sum(symbolic)
        if len(parts) != 1:
            return None
        ((part, factor),) = parts
        if part.operator in _TESTS:
            return Choice(part, self.apply(Operator.ADD, known, factor), known)
        if part is value and part.operator is Operator.SELECT:
            test, if_true, if_false = part.arguments
            is_test = isinstance(test, Term) and test.operator in _TESTS
            if isinstance(test, Term) and is_test and is_known(if_true) and is_known(if_false):
                return Choice(test, if_true, if_false)
        return None

    def test_of(self, condition: Value) -> Choice | Value:
        """A known value, or a choice of two, that is 0 just where the condition is."""
        if not is_known(condition) and (choice := self.choice(condition)):
            return choice
        is_zero = self.apply(Operator.EQUAL, condition, 0)
        if is_known(is_zero):
            return self.apply(Operator.EQUAL, is_zero, 0)
        if isinstance(is_zero, Term) and is_zero.operator not in _TESTS:
            # A comparison of a masked value has been moved inside the mask.
            is_zero = terms.apply(Operator.EQUAL, condition, 0)
        assert isinstance(is_zero, Term)
        return Choice(is_zero, 0, 1)

    def under(self, active: Value, value: Value) -> Value:
        """The value as the active lanes see it, which may be simpler than it is in all."""
        while isinstance(value, Term) and value.operator is Operator.MASKED:
            written, new, old = value.arguments
            if self.is_subset(active, written):
                value = new
            elif self.apply(Operator.AND, active, self.traits(written).bound) == 0:
                value = old
            else:
                break
        return value

    def is_subset(self, one: Value, other: Value, depth: int = _DEEPEST_MASK) -> bool:
        """Whether the second value is sure to have every bit of the first."""
        if one == other:
            return True
        if is_known(other):
            return self.apply(Operator.OR, self.traits(one).bound, other) == other
        if not depth or not isinstance(one, Term) or not isinstance(other, Term):
            return False
        if one.operator is Operator.LANE_BIT is other.operator:
            words = zip(one.arguments, other.arguments, strict=True)
            return all(self.is_subset(ours, theirs, depth - 1) for ours, theirs in words)
        parts = (self.is_subset(part, other, depth - 1) for part in one.arguments)
        return (
            any(parts) if one.operator is Operator.AND else one.operator in _BITWISE and all(parts)
        )

    def _symbolic(self, operator: Operator, arguments: Sequence[Value]) -> Value:
        if operator in _LANEWISE and (active := self._common_mask(arguments)):
            inside = self.apply(operator, *[self.under(active, each) for each in arguments])
            return terms.apply(Operator.MASKED, active, inside, terms.apply(operator, *arguments))
        if operator in (*_BITWISE, Operator.MULTIPLY, Operator.MULTIPLY_HIGH):
            arguments = sorted(arguments, key=is_known)
        for rule in self._RULES:
            if (result := rule(self, operator, arguments)) is not None:
                return result
        return terms.apply(operator, *arguments)

    def _common_mask(self, values: Sequence[Value]) -> Value:
        """The lanes in which all these values were last written, or 0 if that does not help."""
        masks = [
            v.arguments[0] for v in values if isinstance(v, Term) and v.operator is Operator.MASKED
        ]
        return next((m for m in masks if all(self.is_subset(m, other) for other in masks)), 0)

    def _linear(self, operator: Operator, arguments: Sequence[Value]) -> Value | None:
        match operator, arguments:
            case Operator.ADD | Operator.SUBTRACT, (a, b):
                return self.sum(0, ((a, 1), (b, 1 if operator == Operator.ADD else ONES)))
            case Operator.MULTIPLY, (a, int(factor)):
                return self.sum(0, ((a, factor),))
            case Operator.SHIFT_LEFT, (a, int(count)):
                return self.sum(0, ((a, 1 << count % 32),))
            case Operator.AND, (a, 1) if (odd := self._odd_part(a)) != a:
                return self.apply(operator, odd, 1)
            case Operator.AND | Operator.MULTIPLY_HIGH | Operator.SHIFT_RIGHT, (a, int(b)):
                return self._of_trip_count(operator, a, b)
        return None

    def _odd_part(self, value: Value) -> Value:
        """The simplest sum that has the same lowest bit."""
        constant, parts = as_sum(value)
        return self.sum(constant % 2, [(part, factor % 2) for part, factor in parts])

    def _of_trip_count(self, operator: Operator, value: Value, constant: int) -> Value | None:
        """Divides a loop's counter, which lets `i % 3` be known when `i` is `12 * n + 1`."""
        symbolic, known = self.split(value)
        _, parts = as_sum(symbolic)
        if not all(p.operator is Leaf.UNKNOWN and p.detail.counts_trips for p, _ in parts):
            return None
        if operator == Operator.AND:
            return value if constant == _U24 else None
        scale = constant if operator == Operator.MULTIPLY_HIGH else WORD >> constant % 32
        addends: list[tuple[Value, int]] = [(self.apply(operator, known, constant), 1)]
        for part, factor in parts:
            quotient = (signed(factor) * scale + WORD // 2) // WORD
            # A reciprocal is rounded up, by less than 1.
            if abs(signed(factor) * scale - quotient * WORD) >= abs(signed(factor)):
                return None
            addends.append((part, quotient & ONES))
        return self.sum(0, addends)

    def _of_lanes(self, operator: Operator, arguments: Sequence[Value]) -> Value | None:
        match operator, arguments:
            case Operator.MASKED, (active, new, old):
                new = self.under(active, new)
                if is_known(active):  # The arms of an `if` may write all the lanes between them.
                    old = self.under(self.apply(Operator.EQUAL, active, 0), old)
                (symbolic, ours), (other, theirs) = self.split(new), self.split(old)
                if is_known(active) and symbolic == other:
                    known = self.apply(Operator.SELECT, active, ours, theirs)
                    return self.apply(Operator.ADD, symbolic, known)
                return terms.apply(operator, active, new, old)
            case Operator.BALLOT, (Term(is_uniform=True) as test, word):
                return self.apply(Operator.SELECT, test, self.apply(operator, 1, word), 0)
            case Operator.BALLOT, (Term(operator=Operator.MASKED) as test, word):
                active, new, _ = test.arguments
                lanes = self._word_of(active, word)
                inside = self.apply(Operator.AND, self.apply(operator, new, word), lanes)
                outside = terms.apply(operator, test, word)
                outside = self.apply(Operator.AND, outside, self.apply(Operator.XOR, lanes, ONES))
                return self.apply(Operator.OR, inside, outside)
            case Operator.FIRST_LANE | Operator.READ_LANE, (vector, *lane):
                if operator == Operator.FIRST_LANE:
                    vector = self.under(self.apply(Operator.LANE_BIT, *lane), vector)
                symbolic, known = self.split(vector)
                if terms.is_uniform(vector):
                    return vector
                if terms.is_uniform(symbolic) and all(map(is_known, lane)):
                    return self.apply(Operator.ADD, symbolic, self.apply(operator, known, *lane))
        return None

    def _word_of(self, active: Value, word: Value) -> Value:
        if isinstance(active, Term) and active.operator is Operator.LANE_BIT:
            return active.arguments[word == 1]
        return self.apply(Operator.BALLOT, active, word)

    def _on_both_outcomes(self, operator: Operator, arguments: Sequence[Value]) -> Value | None:
        """Compilers pass the outcome of a comparison through masks and flags before they branch."""
        first = arguments[0]
        if operator == Operator.SELECT and not (is_known(first) or self.choice(first)):
            return self.apply(operator, self.apply(Operator.EQUAL, first, 0), *arguments[:0:-1])
        choices = {each: self.choice(each) for each in arguments if not is_known(each)}
        tests = {choice and choice.test for choice in choices.values()}
        test_made = tests.pop()
        if tests or test_made is None or not (test_made.is_uniform or operator in _LANEWISE):
            return None
        rows = [(c[1:] if (c := choices.get(each)) else (each, each)) for each in arguments]
        if_true, if_false = (self.apply(operator, *row) for row in zip(*rows, strict=True))
        step = self.apply(Operator.SUBTRACT, if_true, if_false)
        if isinstance(step, int):
            return self.sum(0, ((test_made, step), (if_false, 1)))
        return terms.apply(Operator.SELECT, test_made, if_true, if_false)

    def _by_inclusion(self, operator: Operator, arguments: Sequence[Value]) -> Value | None:
        """These rules restore EXEC from the masks that an `if` and its `else` have saved."""
        if operator not in (Operator.AND, Operator.OR):
            return None
        for part, whole in (arguments, arguments[::-1]):
            if self.is_subset(part, whole):
                return part if operator == Operator.AND else whole
            is_rest = isinstance(part, Term) and part.operator is Operator.XOR
            if (
                operator == Operator.OR
                and isinstance(part, Term)
                and is_rest
                and whole in part.arguments
            ):
                return self.apply(Operator.OR, *part.arguments)
        return None

    def _by_fields(self, operator: Operator, arguments: Sequence[Value]) -> Value | None:
        """A symbolic part and a known part with no bit in common are treated one by one."""
        if operator not in (*_BITWISE, Operator.SHIFT_RIGHT):
            return None
        (a, b), bits_of = arguments, self.traits.possible_bits
        is_adding = operator in (Operator.OR, Operator.XOR)
        if is_adding and not bits_of(a) & bits_of(b):
            return self.apply(Operator.ADD, a, b)
        if not is_known(b):
            return None
        symbolic, known = self.split(a)
        loose = bits_of(symbolic)
        # No carry reaches the bits below the symbolic part.
        if operator == Operator.AND and bits_of(b) < loose & -loose:
            return self.apply(operator, known, b)
        if loose & bits_of(known) or (is_adding and loose & bits_of(b)):
            return None
        if not is_adding:
            if self.apply(operator, self.traits(symbolic).bound, b) == 0:
                symbolic = 0
            elif known and isinstance(b, int):
                symbolic = self.apply(operator, symbolic, b)
            else:
                return None
        return self.apply(Operator.ADD, symbolic, self.apply(operator, known, b))

    _RULES = (_linear, _of_lanes, _on_both_outcomes, _by_inclusion, _by_fields)
