"""What a block does to the code addresses that registers may hold.

The flow graph is not known yet, so this evaluates the block's values over what its predecessors
have left.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from typing import TypeAlias

from waitlens_engine.analysis.calls.pointers import (
    UNKNOWN,
    After,
    Computed,
    Counted,
    Distance,
    Holder,
    Labelled,
    Pointer,
    Pointers,
)
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.values import terms
from waitlens_engine.analysis.values.terms import FOLDING, ONES, Leaf, Term, Value, signed
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.operands import Address
from waitlens_engine.isa import registers
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.opcodes import Unit
from waitlens_engine.isa.registers import lowest
from waitlens_engine.isa.roles import Role

_Known: TypeAlias = dict[Holder, frozenset[Pointer]]

_ADDRESSES = frozenset({Counted, Distance, Labelled, After, Computed})
_MOST_VALUES = 4096
_SCALAR_UNITS = (Unit.SCALAR_ALU, Unit.SCALAR_MEMORY)
_FLAGS = registers.SCC | registers.EXEC
_CARRIERS = registers.SCALAR & ~_FLAGS


class _Changes(NamedTuple):
    """What a block does to the registers, whichever values the known ones have."""

    overwritten: int
    candidates: frozenset[Holder]
    """Those that it may give a known value: from an address, or from known numbers alone."""
    gives_address: bool


def pointers_after(code: Code, pointers: Pointers) -> Pointers:
    """Up to its last instruction if that is a jump or a call, which needs the values before it."""
    held, addresses = _registers_of(pointers)
    changes = code.pointer_changes.get((held, addresses))
    if changes is None:
        changes = code.pointer_changes[held, addresses] = _changes(code, held, addresses)
    overwritten, candidates, gives_address = changes
    if not (overwritten & held or candidates):
        return pointers
    after = [entry for entry in pointers if not entry[0][0] & overwritten]
    # A write to one lane leaves the pointers in the others.
    if spilled := overwritten & held & registers.VECTOR:
        candidates = candidates.union([holder for holder, _ in pointers if holder[0] & spilled])
    # Numbers matter only on their way into a program counter.
    if candidates and (gives_address or spilled or _counts_bytes(after)):
        after += _given(code, pointers, candidates)
    if not _counts_bytes(after):
        after = [entry for entry in after if _has_address(entry[1])]
    result = frozenset(after)
    return pointers if result == pointers else result


@lru_cache(16)
def _registers_of(pointers: Pointers) -> tuple[int, int]:
    """All that are known, and those of them that may hold an address."""
    held = addresses = 0
    for (register, _), values in pointers:
        held |= register
        if _has_address(values):
            addresses |= register
    return held, addresses


def _has_address(values: frozenset[Pointer]) -> bool:
    return not _ADDRESSES.isdisjoint(map(type, values))


def _counts_bytes(entries: list[tuple[Holder, frozenset[Pointer]]]) -> bool:
    return any(Counted in map(type, values) for _, values in entries)


def _end_of(code: Code) -> int:
    return len(code.instructions) - bool(code.transfer)


def _changes(code: Code, held: int, addresses: int) -> _Changes:
    overwritten, lanes = 0, set[Holder]()
    for instruction in code.instructions[: _end_of(code)]:
        writes = instruction.writes
        if code.may_write_anything and instruction.decoded.may_write_anything:
            overwritten = -1
        overwritten |= writes
        if carriers := writes & _CARRIERS:
            opcode, reads = instruction.opcode, instruction.reads
            if opcode.unit not in _SCALAR_UNITS and opcode.operation != "v_readlane_b32":
                held, addresses = held & ~carriers, addresses & ~carriers
            elif code.takes_address or reads & addresses:
                held, addresses = held | carriers, addresses | carriers
            elif reads & ~(held | _FLAGS):
                held, addresses = held & ~carriers, addresses & ~carriers
            else:
                held, addresses = held | carriers, addresses & ~carriers
        elif instruction.reads & held and instruction.opcode.operation == "v_writelane_b32":
            lane = instruction.decoded.operands[-1].value
            if lane is not None:
                lanes.add((writes, lane))
                held, addresses = held | writes, addresses | writes
    scalars = held & overwritten & _CARRIERS
    candidates = frozenset([*lanes, *((register, 0) for register in registers.each(scalars))])
    return _Changes(overwritten, candidates, bool(lanes or scalars & addresses))


def _given(
    code: Code, pointers: Pointers, holders: frozenset[Holder]
) -> Iterator[tuple[Holder, frozenset[Pointer]]]:
    """The known values that the block leaves in these."""
    known = {holder: values for holder, values in pointers if holder[0] & code.touches}
    end, evaluated = _end_of(code), dict[Term, frozenset[Pointer]]()
    for register, lane in holders:
        term = code.values.before(end, register)
        if register & registers.VECTOR:
            term = terms.apply(Operator.READ_LANE, term, lane)
        if (values := _evaluate(term, code, known, evaluated)) != UNKNOWN:
            yield (register, lane), values


def _evaluate(
    value: Value, code: Code, known: _Known, done: dict[Term, frozenset[Pointer]]
) -> frozenset[Pointer]:
    def of(part: Value) -> frozenset[Pointer]:
        return frozenset([part]) if isinstance(part, int) else done[part]

    for term in terms.parts_first(value, done):
        sources = [of(argument) for argument in term.arguments]
        match term.operator, term.arguments:
            case Leaf.INPUT, _:
                is_scalar = term.detail & registers.SCALAR
                found = known.get((term.detail, 0), UNKNOWN) if is_scalar else UNKNOWN
            case Leaf.PROGRAM_COUNTER, _:
                origin = code.instructions[term.detail.offset]
                found = frozenset([Counted(origin.passage, origin.statement, 0)])
            case Leaf.OPAQUE, _ if (table := _table_read_by(term, code)) is not None:
                found = frozenset(map(_loaded_from, _evaluate(table, code, known, done)))
            case Leaf.LABEL, _:
                found = frozenset([_of_address(term.detail)])
            case Operator.READ_LANE, (Term(operator=Leaf.INPUT) as vector, int(lane)):
                found = known.get((vector.detail, lane), UNKNOWN)
            case Operator.SELECT, _:
                found = sources[1] | sources[2]
            case Operator() as operator, _ if prod(map(len, sources)) <= _MOST_VALUES:
                found = frozenset(_combined(operator, term, sources))
            case _:
                found = UNKNOWN
        done[term] = found
    return of(value)


def _table_read_by(loaded: Term, code: Code) -> Value | None:
    """The address that a scalar load of a pointer reads, if this is the pointer's low word."""
    _, offset, register = loaded.detail
    decoded = code.instructions[offset].decoded
    base = decoded.operand(Role.BASE)
    is_pointer = decoded.opcode.operation == "s_load_dwordx2" and register == lowest(decoded.writes)
    if not (is_pointer and base and code.takes_address):
        return None
    writer = code.values.last_writer(offset, base.registers)
    is_loaded = writer >= 0 and code.instructions[writer].issues
    return None if is_loaded else code.values.read(offset, base)


def _loaded_from(address: Pointer) -> Pointer:
    """A label's entry in the global offset table holds the label's address."""
    is_entry = isinstance(address, Labelled) and address.address.relocation.startswith("got")
    return address if is_entry else None


def _of_address(address: Address) -> Pointer:
    if address.relocation.endswith("hi"):
        return None
    return Labelled(address, None) if address.relocation.startswith("abs") else Distance(address)


def _combined(
    operator: Operator, term: Term, sources: list[frozenset[Pointer]]
) -> Iterator[Pointer]:
    for values in product(*sources):
        numbers = [value for value in values if isinstance(value, int)]
        if operator == Operator.ADD:
            yield _sum(term.detail[0], list(zip(values, term.detail[1], strict=True)))
        elif operator in FOLDING and len(numbers) == len(values):
            yield FOLDING[operator](*numbers)
        elif operator == Operator.ABSOLUTE and isinstance(values[0], Distance):
            yield values[0]._replace(is_absolute_value=True)
        else:
            yield None


def _sum(constant: int, addends: Sequence[tuple[Pointer, int]]) -> Pointer:
    constant += sum(value * factor for value, factor in addends if isinstance(value, int))
    offset = signed(constant & ONES)
    rest = [_signed_term(value, factor) for value, factor in addends if not isinstance(value, int)]
    match sorted(rest, key=lambda value: not isinstance(value, Counted)):
        case []:
            return constant & ONES
        case [Counted() as base]:
            return base._replace(distance=base.distance + offset)
        case [Distance(address) as distance]:
            return distance._replace(address=address._replace(addend=address.addend + offset))
        case [Counted() as base, Distance(address)]:
            return Labelled(address._replace(addend=address.addend + offset), base)
    is_in_code = any(isinstance(v, Counted | Labelled | After | Computed) for v, _ in addends)
    return Computed.SOMEWHERE if is_in_code else None


def _signed_term(value: Pointer, factor: int) -> Pointer:
    if factor == 1:
        return value
    if factor != ONES or not isinstance(value, Distance):
        return None
    label, anchor, addend, relocation = value.address
    if value.is_absolute_value:
        return value
    return Distance(Address(anchor, label, -addend, relocation)) if anchor else None
