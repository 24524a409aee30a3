"""The classes of instructions that the table's rows name. An instruction is in several."""

from __future__ import annotations

from itertools import count

_bit = (1 << place for place in count()).__next__

ANY = _bit()
INLINE_ASM = _bit()
"""A whole statement of inline assembly in MIR, where llc does not look inside."""

# The vector ALU. Like LLVM, this counts a copy to LDS among its instructions.
VALU = _bit()
ARITHMETIC = _bit()
"""Any but such a copy."""
WORKING_VALU = _bit()
"""Any but `v_nop`, which gfx10 and later discard early."""
VALU_WRITING_SCALAR = _bit()
"""Before gfx10. Few do, so most code is spared the rows for SGPRs, vcc and EXEC."""
VALU_WRITING_SGPR = _bit()
"""Through a mask result or an implicit one, which leaves out `v_readlane`."""
DUAL = _bit()
TRANSCENDENTAL = _bit()
DPP = _bit()
SHIFT_WITH_GAPS = _bit()
"""DPP with no mask and no `bound_ctrl`, whose lanes keep their old value if they have no source."""
DOT = _bit()
PARTIAL_WRITE = _bit()
"""It moves its result to some other bits of the register than the lowest."""
LOW_PARTIAL_WRITE = _bit()
"""SDWA that writes only the lowest byte or word."""
PACKED = _bit()
"""A packed instruction whose `op_sel_hi` begins with 1, as it does by default."""
READ_LANE = _bit()
WRITE_LANE = _bit()
PERMUTE_LANES = _bit()
COMPARE_TO_EXEC = _bit()
DIV_FMAS = _bit()
FMA_F64 = _bit()
INTERPOLATION = _bit()
READS_LDS_DIRECT = _bit()
READS_ZERO_FLAG = _bit()
"""It has `vccz` or `execz` for a source."""

# Matrix instructions.
XDL = _bit()
SGEMM = _bit()
DGEMM = _bit()
MFMA = XDL | SGEMM | DGEMM
WMMA = _bit()
DENSE_XDL_WMMA = _bit()
NARROW_FLOAT_WMMA = _bit()
SPARSE_XDL_WMMA = _bit()
SLOW_XDL_WMMA = _bit()
XDL_WMMA = DENSE_XDL_WMMA | NARROW_FLOAT_WMMA | SPARSE_XDL_WMMA | SLOW_XDL_WMMA
ACCVGPR_READ = _bit()
ACCVGPR_WRITE = _bit()

# Memory.
BUFFER = _bit()
IMAGE = _bit()
SEGMENT = _bit()
"""A global or scratch instruction."""
FLAT = _bit()
VMEM = BUFFER | IMAGE | SEGMENT | FLAT
DS = _bit()
SMEM = _bit()
BUFFER_SMEM = _bit()
EXPORT = _bit()
PARAMETER_LOAD = _bit()
COPY_WITH_LDS = _bit()
"""Any between memory and LDS, but for the next."""
BUFFER_LOAD_TO_LDS = _bit()
COPY = COPY_WITH_LDS | BUFFER_LOAD_TO_LDS
ADD_TID = _bit()
GDS = _bit()
ALWAYS_GDS = _bit()
"""Its opcode has no form for LDS."""
STORE = _bit()
"""A store or an atomic, of vector or scalar memory."""
OVERWRITES_OWN_SOURCE = _bit()
"""Of vector or scalar memory. It is worked out only where XNACK is on."""
WIDE_STORE = _bit()
"""It sends more than 64 bits, and has no SGPR for an offset."""
WIDE_STORE_BY_SGPR = _bit()
FLOAT_ATOMIC = _bit()
LONG_IMAGE = _bit()
"""Its list of address registers makes it 16 bytes or longer."""
UNALIGNED_BUFFER = _bit()
"""Its offset has bit 1 or bit 2 set."""

# The scalar ALU.
SALU = _bit()
COMPUTING_SALU = _bit()
"""Any that is not program control or a wait."""
SALU_WRITING_EXEC = _bit()
SALU_READING_SGPR = _bit()
SALU_READING_VCC = _bit()
ALU_WRITING_SCALAR = _bit()
"""A scalar or vector instruction with any scalar result."""
IDLE_SALU = _bit()
"""`s_nop`, or a wait for the ALUs."""
BRANCH = _bit()
SETREG = _bit()
GETREG = _bit()
SETS_BANKS = _bit()
SETS_VSKIP = _bit()
SETVSKIP = _bit()
RETURN_FROM_TRAP = _bit()
MESSAGE = _bit()
MOVE_RELATIVE = _bit()
DENORM_MODE = _bit()
LOWERS_PRIORITY = _bit()
"""`s_setprio 0`."""
RAISES_PRIORITY = _bit()
END = _bit()
READS_SCRATCH_BASE_LOW = _bit()
READS_SCRATCH_BASE_HIGH = _bit()

# Waits. All but the first wait for zero.
COUNTER_WAIT = _bit()
WAITS_FOR_ALL = _bit()
WAITS_LGKMCNT = _bit()
WAITS_VSCNT = _bit()
WAITS_VA_VDST = _bit()
WAITS_VA_SDST = _bit()
WAITS_VA_VCC = _bit()
WAITS_VM_VSRC = _bit()
WAITS_SA_SDST = _bit()
WAITS_FOR_SGPRS = _bit()
"""On both `sa_sdst` and `va_sdst`."""

DEPCTR_FIELDS = {
    "sa_sdst": (0x0001, WAITS_SA_SDST),
    "va_vcc": (0x0002, WAITS_VA_VCC),
    "vm_vsrc": (0x001C, WAITS_VM_VSRC),
    "va_sdst": (0x0E00, WAITS_VA_SDST),
    "va_vdst": (0xF000, WAITS_VA_VDST),
}
"""Each field of `s_waitcnt_depctr` that mends a hazard: its bits, and its class when they are 0."""
