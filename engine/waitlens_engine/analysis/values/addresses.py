"""Where scalar loads and FLAT or global accesses go, as far as their operands prove it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.values.function_values import FunctionValues
from waitlens_engine.analysis.values.terms import Leaf, Term, Value, apply, leaves_of, signed
from waitlens_engine.asm.program import Statement
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.opcodes import Access, Unit
from waitlens_engine.isa.registers import lowest
from waitlens_engine.isa.roles import Role
from waitlens_engine.isa.targets import Target

if TYPE_CHECKING:
    from waitlens_engine.analysis.model import Place

_APERTURE_OFFSET = 0x40
"""Of `group_segment_aperture_base_hi` in ROCm's `amd_queue_t`, which gfx7 and gfx8 code reads."""


class _Pointer(NamedTuple):
    low: Value
    high: Value


def share_a_word(load: Place, store: Place, target: Target) -> bool:
    """Whether a scalar load and a vector store of one function surely meet on a byte."""
    read, written = _pointer(load, target), _pointer(store, target)
    if read is None or written is None or read.high != written.high:
        return False
    distance = apply(Operator.SUBTRACT, written.low, read.low)
    if not isinstance(distance, int):
        return False
    is_one_trip = load.node is store.node and load.offset < store.offset
    if not (is_one_trip or _is_invariant(read, load.function.values, load.function.flow)):
        return False
    stored = store.instruction.decoded.registers(Role.DATA).bit_count() * 2
    return -stored < signed(distance) < load.instruction.writes.bit_count() * 2


def _pointer(place: Place, target: Target) -> _Pointer | None:
    decoded, values = place.instruction.decoded, place.node.code.values

    def word(role: Role, index: int) -> Value | None:
        operand = decoded.operand(role)
        local = values.read(place.offset, operand, index) if operand else None
        if local is None:
            return None
        lifted = partial(place.function.values.lifted, place.node.index)
        value = lifted(local)
        if isinstance(value, Term) and value.operator == Operator.MASKED:
            written_under, written, _ = value.arguments
            return written if written_under == lifted(values.active(place.offset)) else value
        return value

    offset: Value | None = 0
    if decoded.opcode.unit == Unit.SCALAR_MEMORY:
        base, offset = Role.BASE, word(Role.OFFSET, 0) if Role.OFFSET in decoded.roles else 0
        if offset is not None and not decoded.registers(Role.OFFSET):
            offset = apply(Operator.MULTIPLY, offset, _offset_unit(target))
    elif decoded.registers(Role.BASE):
        base, offset = Role.BASE, word(Role.ADDRESS, 0)
    else:
        base = Role.ADDRESS
    low, high = word(base, 0), word(base, 1)
    if low is None or high is None or offset is None or "scale_offset" in decoded.modifiers:
        return None
    offset = apply(Operator.ADD, offset, decoded.number("offset"))
    return _Pointer(apply(Operator.ADD, low, offset), high)


def _offset_unit(target: Target) -> int:
    return 4 if target.generation < 8 else 1


def _is_invariant(pointer: _Pointer, values: FunctionValues, flow: Flow) -> bool:
    """Whether it is the same on every trip of any loop."""
    leaves = (*leaves_of(pointer.low), *leaves_of(pointer.high))
    placed = (term for term in leaves if term.operator in (Leaf.OPAQUE, Leaf.MERGED))
    return not any(flow.shape.loops.depth[values.node_of(term)] for term in placed)


def flat_through_aperture(flow: Flow, target: Target) -> frozenset[Statement]:
    """The FLAT instructions whose upper address word may be the base of the LDS aperture."""
    if not any(_reads_aperture(i.decoded, target) for node in flow.nodes for i in node.code.acting):
        return frozenset()
    values = FunctionValues(flow)
    return frozenset(
        node.code.instructions[offset].statement
        for node in flow.nodes
        for offset, high in _upper_flat_words(node)
        if _may_be_aperture(values.lifted(node.index, high), values, flow, target)
    )


def _reads_aperture(decoded: Decoded, target: Target) -> bool:
    """A pointer argument's upper word is never at this offset, since pointers are aligned."""
    offset = decoded.operand(Role.OFFSET)
    is_load = decoded.opcode.operation.startswith("s_load") and decoded.access == Access.LOAD
    return bool(is_load and offset and offset.value == _APERTURE_OFFSET // _offset_unit(target))


def _upper_flat_words(node: Node) -> Iterator[tuple[int, Value]]:
    for offset, instruction in enumerate(node.code.instructions):
        address = instruction.opcode.unit == Unit.FLAT and instruction.decoded.operand(Role.ADDRESS)
        if address and (high := node.code.values.read(offset, address, 1)) is not None:
            yield offset, high


def _may_be_aperture(high: Value, values: FunctionValues, flow: Flow, target: Target) -> bool:
    seen: set[Value] = set()
    work = [high]
    while work:
        term = work.pop()
        if not isinstance(term, Term) or term in seen:
            continue
        seen.add(term)
        if term.operator == Leaf.MERGED:
            work += [value for _, value in values.merged_from(term)]
        elif term.operator == Leaf.OPAQUE:
            _, offset, register = term.detail
            writer = flow.nodes[values.node_of(term)].code.instructions[offset].decoded
            if _reads_aperture(writer, target) and register == lowest(writer.writes):
                return True
        elif term.operator in (Operator.SELECT, Operator.MASKED, Operator.ADD):
            work += term.arguments[term.operator != Operator.ADD :]
    return False
