"""The lowest and highest address of each bundle of a sketch, from values known outright."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import TypeAlias
from weakref import WeakValueDictionary

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.lds.addresses import reach_of
from waitlens_engine.analysis.lds.legs import Sample
from waitlens_engine.analysis.values.lanes_tables import Tables
from waitlens_engine.analysis.values.terms import ONES, Leaf, Term, Value, parts_first, signed
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa import registers
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.targets import Target

Known: TypeAlias = tuple[tuple[int, Value], ...]
"""Registers with their values, lowest first. Those that are left out are not known."""
Range: TypeAlias = tuple[int, int] | None


class Formulas:
    """What a block does to addresses. Blocks that do the same share one, and so its results."""

    def __init__(
        self, code: Code, kept: Sequence[Decoded], samples: Sequence[Sample | None], wanted: int
    ) -> None:
        self.addresses: list[tuple[Value, int] | None] = []
        """For each bundle, its address and the width of a lane's access."""
        self.results: list[tuple[int, Value]] = []
        """Each register that the block writes, and that is wanted later."""
        self.spared = registers.whole(wanted)
        """The other registers that are wanted later."""
        if code.may_write_anything:
            self.addresses, self.spared = [None for each in samples if each], 0
        elif kept:
            values = code.values.of(kept)
            for reach in (
                reach_of(values, i, each.event) for i, each in enumerate(samples) if each
            ):
                is_plain = not reach.tile and reach.aperture is None
                self.addresses.append((reach.address, reach.width) if is_plain else None)
            written = self.spared & registers.whole(reduce(or_, [each.writes for each in kept]))
            self.results = [(r, values.before(len(kept), r)) for r in registers.each(written)]
            self.spared &= ~written


_shared: WeakValueDictionary[Hashable, Formulas] = WeakValueDictionary()


def formulas_of(
    code: Code, needed: Sequence[int], samples: Mapping[int, Sample], wanted: int, target: Target
) -> Formulas:
    """`needed` are the offsets of the samples, and of the instructions that give `wanted`."""
    kept = [code.instructions[offset].decoded for offset in needed]
    sampled = list(map(samples.get, needed))
    used = wanted
    for each in kept:
        used |= each.reads
    forms = [
        (each.opcode.name if sample and not each.writes & used else _text_of(each), sample)
        for each, sample in zip(kept, sampled, strict=True)
    ]
    key = target, code.mode.wave_size, code.may_write_anything, wanted, *forms
    formulas = _shared.get(key)
    if formulas is None:
        formulas = _shared[key] = Formulas(code, kept, sampled, wanted)
    return formulas


class RangeFinder:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._found: dict[tuple[Formulas, Known], tuple[list[Range], Known]] = {}
        self._folded: dict[Hashable, Value] = {}
        self._layouts: dict[Known, Known] = {}
        """Equal ones are one object, which makes them quick to compare."""
        self._bounds: dict[Value, tuple[int, int]] = {}

    def find(self, formulas: Formulas, known: Known) -> tuple[list[Range], Known]:
        """The bytes of each bundle without its offsets, and what is known after the block."""
        key = formulas, known
        found = self._found.get(key)
        if found is None:
            found = self._found[key] = self._find(formulas, known)
        return found

    def _find(self, formulas: Formulas, known: Known) -> tuple[list[Range], Known]:
        held = dict(known)
        done: dict[Term, Value | None] = {}
        ranges = [
            each and self._range(self._value(each[0], held, done), each[1])
            for each in formulas.addresses
        ]
        after = [pair for pair in known if pair[0] & formulas.spared]
        for register, formula in formulas.results:
            if (value := self._value(formula, held, done)) is not None:
                after.append((register, value))
        layout = tuple(sorted(after))
        return ranges, self._layouts.setdefault(layout, layout)

    def _range(self, address: Value | None, width: int) -> Range:
        if address is None:
            return None
        if address not in self._bounds:
            items = [address] if isinstance(address, int) else address.detail.items
            if signed(max(items)) < 0:
                items = list(map(signed, items))
            self._bounds[address] = min(items), max(items)
        lowest, highest = self._bounds[address]
        return lowest, highest + width

    def _value(
        self, formula: Value | None, held: Mapping[int, Value], done: dict[Term, Value | None]
    ) -> Value | None:
        if not isinstance(formula, Term):
            return formula
        for term in parts_first(formula, done):
            parts = [part if isinstance(part, int) else done[part] for part in term.arguments]
            done[term] = self._combined(term, parts, held)
        return done[formula]

    def _combined(
        self, term: Term, parts: list[Value | None], held: Mapping[int, Value]
    ) -> Value | None:
        operator = term.operator
        if isinstance(operator, Leaf):
            if operator is Leaf.INPUT:
                return held.get(term.detail)
            return self._tables.lane if operator is Leaf.LANE else None
        if operator is Operator.MASKED:
            # The instructions that gave the old value were left out.
            return parts[1] if parts[0] == 1 else None
        values = [part for part in parts if part is not None]
        if len(values) < len(parts):
            return ONES if operator is Operator.OR and ONES in values else None
        if operator is not Operator.ADD:
            return self._fold(operator, *values)
        total: Value = term.detail[0]
        for value, factor in zip(values, term.detail[1], strict=True):
            scaled = value if factor == 1 else self._fold(Operator.MULTIPLY, value, factor)
            total = self._fold(operator, total, scaled) if total else scaled
        return total

    def _fold(self, operator: Operator, *values: Value) -> Value:
        key = operator, values
        if key not in self._folded:
            self._folded[key] = self._tables.fold(operator, values)
        return self._folded[key]


@lru_cache(maxsize=256)
def _text_of(decoded: Decoded) -> str:
    """An edited block is decoded anew, so its instructions are other objects."""
    second = decoded.dual and _text_of(decoded.dual)
    operands = *decoded.operands, *decoded.modifiers.values()
    words = [f"{each.text} {each.value} {each.registers:x}" for each in operands]
    return f"{decoded.opcode.name} {words} {second} {decoded.flaw}"
