"""The classes of the table that an instruction is in because of its operands and modifiers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from waitlens_engine.analysis.wait_states.opcode_classes import copy_classes
from waitlens_engine.analysis.wait_states.uses import GETTERS
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.ir.register_fields import selected_field
from waitlens_engine.isa import hardware_registers, waits
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Opcode, Unit
from waitlens_engine.isa.registers import EXEC, SCALAR, SCC, VCC
from waitlens_engine.isa.roles import SOURCES, Role
from waitlens_engine.isa.targets import Target
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.table import replays
from waitlens_engine.isa.wait_states.terms import SGPRS, Use

_DPP_CONTROLS = frozenset(
    {"quad_perm", "dpp8", "row_mirror", "row_half_mirror", "row_mask", "bank_mask"}
    | {f"row_{how}" for how in ("shl", "shr", "ror", "bcast", "newbcast", "share", "xmask")}
    | {f"wave_{how}" for how in ("shl", "shr", "rol", "ror")}
)
_DPP_SHIFTS = frozenset({"row_shl", "row_shr", "wave_shl", "wave_shr"})
_DPP_MASKS, _ALL_OF_FOUR = ("row_mask", "bank_mask"), 0xF
_OF_SOURCE = {
    "lds_direct": c.READS_LDS_DIRECT,
    "vccz": c.READS_ZERO_FLAG,
    "execz": c.READS_ZERO_FLAG,
    "flat_scratch_base_lo": c.READS_SCRATCH_BASE_LOW,
    "flat_scratch_base_hi": c.READS_SCRATCH_BASE_HIGH,
}
_OF_SOURCE |= {f"src_{name}": classes for name, classes in _OF_SOURCE.items()}
_OF_HARDWARE_REGISTER = {
    hardware_registers.SCRATCH_BASE_LOW: c.READS_SCRATCH_BASE_LOW,
    hardware_registers.SCRATCH_BASE_HIGH: c.READS_SCRATCH_BASE_HIGH,
}
_PACKED = ("v_pk_", "v_fma_mix", "v_mad_mix", "v_dot2")
_FILLING_A_BYTE = ("_sr_fp8", "_sr_bf8", "_pk_fp4")
_OF_SDWA_PLACE: dict[int | str | None, int] = {
    **dict.fromkeys(("DWORD", 6), 0),
    **dict.fromkeys(("BYTE_0", 0, "WORD_0", 4), c.LOW_PARTIAL_WRITE),
}
_VSKIP_BIT = 28
_BITS_OF_TWO_REGISTERS = 4
_ADDRESSES_IN_TWELVE_BYTES = 5


def finder_for(opcode: Opcode, classes: int, target: Target) -> Callable[[Decoded], int] | None:
    """The function that gives an instruction's further classes, if it can have any."""
    is_rdna = target.generation >= 10
    if opcode.unit == Unit.VECTOR_ALU:
        if classes & c.MFMA:
            return None
        return _rdna_valu if is_rdna else _packed if _is_packed(opcode) else _gcn_valu
    if opcode.operation in waits.ALU_WAITS:
        return _alu_wait
    if classes & c.COUNTER_WAIT:
        return _counter_wait if is_rdna else None
    if opcode.operation == "s_setprio":
        return _priority
    if classes & c.SALU:
        return _rdna_salu if is_rdna else _setreg if classes & c.SETREG else None
    if classes & c.PARAMETER_LOAD:
        return _parameter_load if target.generation >= 12 else None
    if classes & c.SMEM:
        return _replayed if replays(target) else None
    if classes & c.VMEM:
        return partial(_vector_memory, bool(classes & c.STORE), replays(target))
    return _data_share if classes & c.DS and target.has("gds") else None


def _is_packed(opcode: Opcode) -> bool:
    is_vop2 = opcode.operation.startswith(("v_pk_fmac", "v_dot2c"))
    return opcode.operation.startswith(_PACKED) and not is_vop2


def _special_sources(decoded: Decoded) -> int:
    found = 0
    for operand in decoded.operands:
        if operand.text in _OF_SOURCE:
            found |= _OF_SOURCE[operand.text]
    return found


def _gcn_valu(decoded: Decoded) -> int:
    found, modifiers = _special_sources(decoded), decoded.modifiers
    if decoded.writes & SCALAR:
        found |= c.VALU_WRITING_SCALAR
    if not modifiers:
        return found
    if not _DPP_CONTROLS.isdisjoint(modifiers):
        found |= c.DPP | c.SHIFT_WITH_GAPS * _shifts_with_gaps(decoded)
    if field := modifiers.get("dst_sel"):
        place = field.arguments[0] if field.arguments else field.value
        found |= _OF_SDWA_PLACE.get(place, c.PARTIAL_WRITE)
    if halves := modifiers.get("op_sel"):
        # The entries after those of the sources place the result. A byte's place takes two.
        fills_a_byte = any(each in decoded.opcode.operation for each in _FILLING_A_BYTE)
        sources = sum(role in SOURCES for role in decoded.roles)
        if any(halves.arguments[2 if fills_a_byte else sources :]):
            found |= c.PARTIAL_WRITE
    return found


def _shifts_with_gaps(dpp: Decoded) -> bool:
    if _DPP_SHIFTS.isdisjoint(dpp.modifiers) or "bound_ctrl" in dpp.modifiers:
        return False
    return all(dpp.number(mask, _ALL_OF_FOUR) == _ALL_OF_FOUR for mask in _DPP_MASKS)


def _packed(decoded: Decoded) -> int:
    name, highs = decoded.opcode.operation, decoded.modifiers.get("op_sel_hi")
    takes_high = any(highs.arguments[:1]) if highs else "_mix" not in name
    return c.PACKED * takes_high | c.VALU_WRITING_SCALAR * bool(decoded.writes & SCALAR)


def _rdna_valu(decoded: Decoded) -> int:
    found = _special_sources(decoded)
    if decoded.writes & SCALAR or Role.MASK_RESULT in decoded.roles:
        is_lane = decoded.opcode.operation.startswith(("v_readlane", "v_readfirstlane"))
        found |= c.ALU_WRITING_SCALAR | c.VALU_WRITING_SGPR * (not is_lane)
    return found


def _rdna_salu(decoded: Decoded) -> int:
    found, sources = _special_sources(decoded), GETTERS[Use.SOURCES](decoded)
    found |= c.SALU_READING_SGPR * bool(sources & SGPRS)
    found |= c.SALU_READING_VCC * bool(decoded.reads & VCC)
    found |= c.SALU_WRITING_EXEC * bool(decoded.writes & EXEC)
    found |= c.ALU_WRITING_SCALAR * bool(decoded.writes & ~SCC)
    if decoded.opcode.operation.startswith("s_getreg"):
        field = selected_field(decoded)
        found |= _OF_HARDWARE_REGISTER.get(field.register, 0) if field else 0
    return found


def _setreg(decoded: Decoded) -> int:
    field = selected_field(decoded)
    if field is None or field.register != hardware_registers.MODE or _VSKIP_BIT not in field.bits:
        return 0
    # A write of all of MODE nearly always leaves vskip clear, so only a constant proves a change.
    value = decoded.operands[-1].value
    is_set = len(field.bits) == 1 or (value or 0) >> field.bits.index(_VSKIP_BIT) & 1
    return c.SETS_VSKIP if is_set else 0


def _alu_wait(decoded: Decoded) -> int:
    mask = decoded.operands[-1].value if decoded.operands else None
    found = 0
    for name, (bits, classes) in c.DEPCTR_FIELDS.items():
        count = decoded.number(f"depctr_{name}", 1) if mask is None else mask & bits
        found |= 0 if count else classes
    is_both = found & c.WAITS_SA_SDST and found & c.WAITS_VA_SDST
    return found | c.WAITS_FOR_SGPRS if is_both else found


def _counter_wait(decoded: Decoded) -> int:
    drained = {counter for counter, count in (decoded.wait or {}).items() if count == 0}
    found = c.WAITS_LGKMCNT * (Counter.DS in drained) | c.WAITS_VSCNT * (Counter.STORE in drained)
    return found | c.WAITS_FOR_ALL * (drained >= {Counter.LOAD, Counter.DS, Counter.EXP})


def _parameter_load(decoded: Decoded) -> int:
    return 0 if decoded.number("wait_vm_vsrc") else c.WAITS_VM_VSRC


def _data_share(decoded: Decoded) -> int:
    return c.GDS if "gds" in decoded.modifiers else 0


def _priority(decoded: Decoded) -> int:
    level = decoded.operands[0].value if decoded.operands else None
    return 0 if level is None else c.RAISES_PRIORITY if level else c.LOWERS_PRIORITY


def _replayed(decoded: Decoded) -> int:
    return c.OVERWRITES_OWN_SOURCE if decoded.reads & decoded.writes else 0


def _vector_memory(sends_data: bool, is_replayed: bool, decoded: Decoded) -> int:
    unit, found = decoded.opcode.unit, _replayed(decoded) if is_replayed else 0
    if "lds" in decoded.modifiers:
        found |= copy_classes(decoded.opcode)
    if unit == Unit.IMAGE:
        address = decoded.operand(Role.ADDRESS)
        is_long = address is not None and len(address.members) > _ADDRESSES_IN_TWELVE_BYTES
        return found | c.LONG_IMAGE * is_long
    if unit == Unit.BUFFER and decoded.number("offset") & 6:
        found |= c.UNALIGNED_BUFFER
    if sends_data and decoded.registers(Role.DATA).bit_count() > _BITS_OF_TWO_REGISTERS:
        found |= c.WIDE_STORE_BY_SGPR if decoded.registers(Role.OFFSET) else c.WIDE_STORE
    return found
