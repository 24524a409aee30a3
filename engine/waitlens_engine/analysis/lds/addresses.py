"""Each access's address as a formula over the registers at the start of its block."""

from __future__ import annotations

from waitlens_engine.analysis.lds.events import LdsEvent
from waitlens_engine.analysis.values.block_values import BlockValues, Written
from waitlens_engine.analysis.values.terms import Leaf, Value, apply, leaf, linear
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.lds_layout import lane_layout
from waitlens_engine.isa.opcodes import Unit
from waitlens_engine.isa.registers import M0
from waitlens_engine.isa.roles import Role

_LANE = leaf(Leaf.LANE, None, is_uniform=False)
_COUNTERS = ("ds_append", "ds_consume")


class LaneReach(NamedTuple):
    """Each active lane touches `width` bytes at its address plus each offset."""

    address: Value
    active: Value
    width: int = 0
    offsets: tuple[int, ...] = (0,)
    aperture: Value | None = None
    """The upper word of a FLAT address."""
    tile: tuple[Value, ...] = ()
    """Of a tensor copy, the arguments of `tensor_rows`."""

    @property
    def formulas(self) -> tuple[Value, ...]:
        aperture = () if self.aperture is None else (self.aperture,)
        return self.address, self.active, *aperture, *self.tile


def offsets_of(access: Decoded) -> tuple[int, ...]:
    if offset := access.modifiers.get("offset"):
        return (offset.value or 0,)
    if "offset0" in access.modifiers or "offset1" in access.modifiers:
        unit = lane_layout(access.opcode).pair_unit
        return access.number("offset0") * unit, access.number("offset1") * unit
    return (0,)


def reach_of(values: BlockValues, offset: int, event: LdsEvent) -> LaneReach:
    decoded = values.instructions[offset]
    opcode = decoded.opcode

    def word(index: int, number: int) -> Value:
        operands = decoded.operands
        found = values.read(offset, operands[index], number) if index < len(operands) else None
        return unplaced() if found is None else found

    def unplaced() -> Value:
        return leaf(Leaf.OPAQUE, Written(None, offset, 0), is_uniform=False)

    def low_half_of_m0() -> Value:
        return apply(Operator.AND, values.before(offset, M0), 0xFFFF)

    if opcode.unit == Unit.TENSOR:
        # Further groups add dimensions, whose layout is not followed.
        is_plain = not any(operand.registers for operand in decoded.operands[2:])
        tile = word(1, 0), apply(Operator.SHIFT_RIGHT, word(1, 3), 16), word(1, 4)
        is_valid = apply(Operator.AND, word(0, 0), 3)
        return LaneReach(word(0, 1) if is_plain else unplaced(), is_valid, tile=tile)
    active, layout = values.active(offset), lane_layout(opcode)
    if opcode.unit in (Unit.VECTOR_ALU, Unit.PARAMETER):
        return LaneReach(low_half_of_m0(), active, 4)
    offsets = offsets_of(decoded)
    if event.is_copy and not opcode.is_async:
        address = linear(0, ((values.before(offset, M0), 1), (_LANE, layout.slot)))
        return LaneReach(address, active, max(layout.width, 4), offsets)
    if opcode.operation in _COUNTERS:
        return LaneReach(low_half_of_m0(), active, 4, offsets)
    role = Role.LDS_ADDRESS if event.is_copy else Role.ADDRESS
    if role not in decoded.roles:
        is_by_lane = "addtid" in opcode.operation
        address = linear(0, ((low_half_of_m0(), 1), (_LANE, 4))) if is_by_lane else unplaced()
        return LaneReach(address, active, 4, offsets)
    index = decoded.roles.index(role)
    aperture = word(index, 1) if event.is_flat else None
    return LaneReach(word(index, 0), active, layout.width, offsets, aperture)
