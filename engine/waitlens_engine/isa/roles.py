"""What each operand of an instruction is for, and which registers it uses without naming them.

These are naming rules. A test holds them against LLVM 22's operand tables, for every opcode.
"""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.opcodes import Access, Opcode, Transfer, Unit
from waitlens_engine.isa.registers import EXEC, M0, SCC, VCC


class Role(IntEnum):
    RESULT = 0
    MASK_RESULT = 1
    """A bit for each lane: a comparison's outcome, or a carry."""
    SOURCE0 = 2
    """Of a matrix instruction, this is A and the next is B."""
    SOURCE1 = 3
    SOURCE2 = 4
    ACCUMULATOR = 5
    """A matrix instruction's C."""
    MASK_SOURCE = 6
    """A carry that comes in, or what `v_cndmask` chooses by."""
    LANE_SELECT = 7
    ADDRESS = 8
    """The part of an address that is in vector registers."""
    LDS_ADDRESS = 9
    """The end of an async copy that is in LDS."""
    BASE = 10
    """A scalar base address."""
    RESOURCE = 11
    """A descriptor of a buffer, an image, a sampler or a tensor."""
    OFFSET = 12
    DATA = 13
    """What a store, an atomic or an export sends."""
    TARGET = 14
    """Of a branch, a jump, a call or an export."""
    OTHER = 15
    """Such as a matrix instruction's scales and indices."""


SOURCES = (Role.SOURCE0, Role.SOURCE1, Role.SOURCE2)
RESULTS = (Role.RESULT, Role.MASK_RESULT)


class OperandRoles(NamedTuple):
    roles: tuple[Role, ...]
    """In the assembler's order. Further operands are `Role.OTHER`."""
    updates: bool = False
    """Whether it reads its results as well."""
    implicit_reads: int = 0
    implicit_writes: int = 0


@lru_cache(maxsize=4096)
def alu_roles(opcode: Opcode) -> OperandRoles:
    """Masks are listed even where the text may leave vcc out."""
    return _vector(opcode) if opcode.unit == Unit.VECTOR_ALU else _scalar(opcode)


def _names(prefix: str, stems: str) -> tuple[str, ...]:
    return tuple(prefix + stem for stem in stems.split())


_WITHOUT_RESULT = _names(
    "s_",
    "cmp bitcmp setreg set_gpr setvskip wait barrier wakeup sleep alloc ttrace nop endpgm trap "
    "clause setprio sethalt setkill delay_alu set_vgpr_msb inst_prefetch set_inst_prefetch "
    "round_mode denorm_mode incperflevel decperflevel version monitor_sleep",
)
_WRITING_SCC = _names(
    "s_",
    "cmp bitcmp abs and or xor nand nor xnor not ashr lsh bcnt bfe quadmask wqm alloc setvskip "
    "add_i32 add_u32 addc_ addk_ sub_i32 sub_u32 subb_ min_i32 min_u32 max_i32 max_u32 "
    "barrier_leave barrier_signal_isfirst",
)
_READING_SCC = _names("s_", "cmov csel addc subb cbranch_scc")
_SCALAR_UPDATES = _names("s_", "addk mulk fmac cmov bitset subvector")
_SENDING = _names("s_", "sendmsg sendmsghalt ttracedata")
_READING_M0 = _names("s_", "movrel set_gpr_idx_on set_gpr_idx_idx set_gpr_idx_mode barrier_init")


def _scalar(opcode: Opcode) -> OperandRoles:
    name = opcode.operation
    reads = SCC if name.startswith(_READING_SCC) else 0
    writes = SCC if name.startswith(_WRITING_SCC) else 0
    if "exec" in name or name.startswith("s_subvector"):
        reads |= EXEC
        writes |= 0 if name.startswith("s_cbranch") else EXEC
    if name.startswith("s_cbranch_vcc"):
        reads |= VCC
    if name.startswith(_READING_M0) or name in _SENDING:
        reads |= M0 | (EXEC if name.startswith("s_sendmsg") else 0)
    if name.startswith("s_set_gpr_idx") and not name.endswith("_off"):
        writes |= M0
    roles: tuple[Role, ...]
    if opcode.transfer == Transfer.CALL or name.startswith("s_subvector"):
        roles = (Role.RESULT, Role.TARGET)
    elif name == "s_cbranch_i_fork":
        roles = (Role.SOURCE0, Role.TARGET)
    elif opcode.transfer not in (Transfer.NEXT, Transfer.END):
        roles = (Role.TARGET,)
    elif name.startswith(_WITHOUT_RESULT) or name in _SENDING:
        roles = SOURCES
    else:
        roles = (Role.RESULT, *SOURCES)
    return OperandRoles(roles, name.startswith(_SCALAR_UPDATES), reads, writes)


_VECTOR_UPDATES = _names(
    "v_",
    "mac_ fmac_ pk_fmac_ dot2c_ dot4c_ dot8c_ dot2acc_ smfmac_ swmmac_ writelane cvt_pkaccum "
    "mad_mixl mad_mixh fma_mixl fma_mixh",
)
_WITH_CARRY_IN = _names("v_", "addc_ subb_ subbrev_")
_WITH_CARRY_OUT = _names(
    "v_", "add_co_ sub_co_ subrev_co_ div_scale_ mad_u64_u32 mad_i64_i32 mad_co_"
)


def _vector(opcode: Opcode) -> OperandRoles:
    name, two = opcode.operation, SOURCES[:2]
    if name.startswith("v_cmp"):
        writes = EXEC if name.startswith(("v_cmpx", "v_cmpsx")) else 0
        return OperandRoles((Role.MASK_RESULT, *two), False, EXEC, writes)
    if "swap" in name:
        return OperandRoles((Role.RESULT, Role.RESULT), True, EXEC | (M0 if "rel" in name else 0))
    if name.startswith(_WITH_CARRY_IN):
        return OperandRoles((*RESULTS, *two, Role.MASK_SOURCE), False, EXEC)
    if name.startswith(_WITH_CARRY_OUT):
        is_binary = name.endswith("_co_u32")
        return OperandRoles((*RESULTS, *(two if is_binary else SOURCES)), False, EXEC)
    if "cndmask" in name:
        return OperandRoles((Role.RESULT, *two, Role.MASK_SOURCE), False, EXEC)
    updates = name.startswith(_VECTOR_UPDATES)
    if name.startswith(("v_readlane", "v_writelane")):
        return OperandRoles((Role.RESULT, Role.SOURCE0, Role.LANE_SELECT), updates)
    if "_ld_scale" in name:
        return OperandRoles(two, False, EXEC)
    if name.startswith(("v_mfma", "v_wmma")):
        return OperandRoles((Role.RESULT, *two, Role.ACCUMULATOR), False, EXEC)
    reads = EXEC | (VCC if name.startswith("v_div_fmas") else 0)
    reads |= M0 if name.startswith(("v_interp", "v_movrel")) else 0
    return OperandRoles((Role.RESULT, *SOURCES), updates, reads)


def memory_roles(opcode: Opcode, access: Access, returns: bool) -> tuple[Role, ...]:
    """An atomic that returns its result in place has one operand for both, its `Role.DATA`."""
    unit, name = opcode.unit, opcode.operation
    result = (Role.RESULT,) * returns
    data = (Role.DATA,) * (access in (Access.STORE, Access.ATOMIC))
    if unit == Unit.EXPORT:
        return (Role.TARGET, *(Role.DATA,) * 4)
    if unit == Unit.TENSOR:
        return (Role.RESOURCE,) * 4
    if unit == Unit.DATA_SHARE:
        has_address = "addtid" not in name and not name.startswith(_DS_WITHOUT_ADDRESS)
        return (*result, *(Role.ADDRESS,) * has_address, Role.DATA, Role.DATA)
    if unit == Unit.SCALAR_MEMORY:
        base = Role.RESOURCE if name.startswith("s_buffer") else Role.BASE
        return (*(data or result), base, Role.OFFSET)
    if unit == Unit.BUFFER:
        address = (Role.ADDRESS,) * (access != Access.FROM_LDS)
        return (*(data or result), *address, Role.RESOURCE, Role.OFFSET)
    if unit == Unit.IMAGE:
        return (*(data or result), Role.ADDRESS, Role.RESOURCE, Role.RESOURCE)
    if opcode.is_async:
        ends = (Role.LDS_ADDRESS, Role.ADDRESS)
        return (*(ends if access == Access.TO_LDS else ends[::-1]), Role.BASE)
    return (*result, *(Role.ADDRESS,) * ("addtid" not in name), *data, Role.BASE)


_DS_WITHOUT_ADDRESS = _names("ds_", "gws swizzle append consume add_gs_reg sub_gs_reg")
