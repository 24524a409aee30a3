"""The classes of the table that an instruction is in by its opcode alone."""

from __future__ import annotations

from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.opcodes import COPIES, Access, Opcode, Transfer, Unit
from waitlens_engine.isa.wait_states import classes as c

_OF_UNIT = {
    Unit.SCALAR_ALU: c.SALU,
    Unit.VECTOR_ALU: c.VALU,
    Unit.SCALAR_MEMORY: c.SMEM,
    Unit.DATA_SHARE: c.DS,
    Unit.PARAMETER: c.PARAMETER_LOAD,
    Unit.EXPORT: c.EXPORT,
    Unit.TENSOR: c.VALU | c.WORKING_VALU,
    Unit.BUFFER: c.BUFFER,
    Unit.IMAGE: c.IMAGE,
    Unit.GLOBAL: c.SEGMENT,
    Unit.SCRATCH: c.SEGMENT,
    Unit.FLAT: c.FLAT,
}

_OF_PREFIXES = {
    ("v_dot",): c.DOT,
    ("v_readlane", "v_readfirstlane"): c.READ_LANE,
    ("v_writelane",): c.WRITE_LANE,
    ("v_permlane",): c.PERMUTE_LANES,
    ("v_cmpx", "v_cmpsx"): c.COMPARE_TO_EXEC,
    ("v_div_fmas",): c.DIV_FMAS,
    ("v_fma_f64", "v_fmac_f64"): c.FMA_F64,
    ("v_interp_p1_f32", "v_interp_p2_f32", "v_interp_mov"): c.INTERPOLATION,
    ("v_accvgpr_read",): c.ACCVGPR_READ,
    ("v_accvgpr_write",): c.ACCVGPR_WRITE,
    ("v_cvt_scalef32_pk_fp4", "v_cvt_scalef32_sr_pk_fp4"): c.LOW_PARTIAL_WRITE,
    ("ds_read_addtid", "ds_write_addtid"): c.ADD_TID,
    ("s_buffer_",): c.BUFFER_SMEM,
    ("s_setreg",): c.SETREG,
    ("s_getreg",): c.GETREG,
    ("s_set_vgpr_msb",): c.SETS_BANKS,
    ("s_setvskip",): c.SETVSKIP,
    ("s_rfe_",): c.RETURN_FROM_TRAP,
    ("s_sendmsg", "s_ttracedata"): c.MESSAGE,
    ("s_movrel",): c.MOVE_RELATIVE,
    ("s_denorm_mode",): c.DENORM_MODE,
    ("s_nop", *waits.ALU_WAITS): c.IDLE_SALU,
    ("s_endpgm",): c.END,
}
_FLOAT_ATOMICS = ("_f16", "_bf16", "_f32", "_f64", "_flt", "_fmin", "_fmax", "_fcmpswap")
# The SOPP encoding, and the few others that do not pass through the scalar ALU.
_PROGRAM_CONTROL = (
    *("s_nop", "s_wait", "s_barrier", "s_clause", "s_delay_alu", "s_sleep", "s_wakeup", "s_trap"),
    *("s_sendmsg", "s_sethalt", "s_setkill", "s_setprio", "s_setvskip", "s_version", "s_endpgm"),
    *("s_denorm_mode", "s_round_mode", "s_inst_prefetch", "s_icache_inv", "s_ttracedata"),
    *("s_incperflevel", "s_decperflevel", "s_branch", "s_cbranch", "s_code_end"),
)


def opcode_classes(opcode: Opcode) -> int:
    name, found = opcode.operation, c.ANY | _OF_UNIT.get(opcode.unit, 0)
    for prefixes, classes in _OF_PREFIXES.items():
        if name.startswith(prefixes):
            found |= classes
    if opcode.unit == Unit.VECTOR_ALU:
        found |= c.ARITHMETIC | c.WORKING_VALU * (name != "v_nop")
        found |= c.TRANSCENDENTAL * (opcode.event == Event.TRANSCENDENTAL_RESULT)
        found |= c.DPP * opcode.name.endswith("_dpp")
    elif opcode.unit == Unit.SCALAR_ALU:
        found |= c.COMPUTING_SALU * (not name.startswith(_PROGRAM_CONTROL))
        found |= c.BRANCH * (opcode.transfer in _BRANCHES and not name.startswith("s_rfe"))
        is_wait = name in waits.WAIT_INSTRUCTIONS and name not in waits.ALU_WAITS
        found |= c.COUNTER_WAIT * (is_wait or name == "s_wait_idle")
    elif found & c.VMEM:
        is_float = opcode.access == Access.ATOMIC and any(each in name for each in _FLOAT_ATOMICS)
        found |= c.FLOAT_ATOMIC * is_float | copy_classes(opcode) * (opcode.access in COPIES)
    if found & (c.VMEM | c.SMEM) and opcode.access in (Access.STORE, Access.ATOMIC):
        found |= c.STORE
    return found | (c.GDS | c.ALWAYS_GDS) * (opcode.event == Event.GDS)


def copy_classes(opcode: Opcode) -> int:
    """Of an instruction that copies between memory and LDS."""
    is_buffer_load = opcode.unit == Unit.BUFFER and opcode.access != Access.FROM_LDS
    return c.VALU | c.WORKING_VALU | (c.BUFFER_LOAD_TO_LDS if is_buffer_load else c.COPY_WITH_LDS)


_BRANCHES = (Transfer.BRANCH, Transfer.CONDITIONAL, Transfer.JUMP)
