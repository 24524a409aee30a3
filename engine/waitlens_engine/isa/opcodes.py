"""What an instruction is, from its name alone: a mnemonic or a MIR opcode.

These are naming rules, so they also cover opcodes that are newer than LLVM 22. A test holds them
against that release's flags for every opcode that it has.
"""

from __future__ import annotations

import re
from functools import lru_cache

from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.spellings import operation_of


class Unit(IntEnum):
    """The part of the processor that runs it."""

    OTHER = 0
    SCALAR_ALU = 1
    VECTOR_ALU = 2
    SCALAR_MEMORY = 3
    DATA_SHARE = 4
    PARAMETER = 5
    EXPORT = 6
    TENSOR = 7
    BUFFER = 8
    IMAGE = 9
    GLOBAL = 10
    SCRATCH = 11
    FLAT = 12


VECTOR_MEMORY = frozenset({Unit.BUFFER, Unit.IMAGE, Unit.GLOBAL, Unit.SCRATCH, Unit.FLAT})


class Access(IntEnum):
    """What it does to memory."""

    NONE = 0
    LOAD = 1
    STORE = 2
    ATOMIC = 3
    TO_LDS = 4
    FROM_LDS = 5
    INVALIDATE = 6
    WRITE_BACK = 7
    PREFETCH = 8


COPIES = frozenset({Access.TO_LDS, Access.FROM_LDS})
CACHE_OPERATIONS = frozenset({Access.INVALIDATE, Access.WRITE_BACK})


class Transfer(IntEnum):
    """Where control goes next."""

    NEXT = 0
    BRANCH = 1
    CONDITIONAL = 2
    JUMP = 3
    """To an address in registers."""
    CALL = 4
    END = 5


class Opcode(NamedTuple):
    name: str
    """As it is written, in lower case."""
    operation: str
    """One name for all its spellings and encodings, by `spellings.operation_of`."""
    unit: Unit
    access: Access
    transfer: Transfer
    event: Event | None
    """Its main one where the name decides it: not for plain vector memory, LDS or exports."""
    is_async: bool
    """It counts on asynccnt."""
    may_be_point_sample: bool


@lru_cache(maxsize=8192)
def classify(name: str) -> Opcode:
    name = name.lower()
    words = name.split("_")
    unit = _unit(name, words[0])
    access = _access(name, words, unit)
    return Opcode(
        name,
        operation_of(name),
        unit,
        access,
        _transfer(name) if name.startswith("s") else Transfer.NEXT,
        _event(name, unit),
        is_async="async" in words and unit != Unit.SCALAR_ALU,
        may_be_point_sample=unit == Unit.IMAGE and bool(re.match(_POINT_SAMPLES, name)),
    )


_UNITS = {
    "s": Unit.SCALAR_ALU,
    "v": Unit.VECTOR_ALU,
    "ds": Unit.DATA_SHARE,
    "exp": Unit.EXPORT,
    "export": Unit.EXPORT,
    "tensor": Unit.TENSOR,
    "buffer": Unit.BUFFER,
    "tbuffer": Unit.BUFFER,
    "image": Unit.IMAGE,
    "global": Unit.GLOBAL,
    "cluster": Unit.GLOBAL,
    "scratch": Unit.SCRATCH,
    "flat": Unit.FLAT,
}
_PARAMETER_LOADS = ("lds_param_load", "lds_direct_load", "ds_param_load", "ds_direct_load")
_SCALAR_MEMORY = (
    *("s_load_", "s_store_", "s_buffer_", "s_scratch_", "s_atomic_", "s_prefetch_", "s_atc_probe"),
    *("s_dcache_", "s_gl1_inv", "s_memtime", "s_memrealtime", "s_get_waveid_in_workgroup"),
)


def _unit(name: str, prefix: str) -> Unit:
    if name.startswith(_PARAMETER_LOADS):
        return Unit.PARAMETER
    if name.startswith(_SCALAR_MEMORY):
        return Unit.SCALAR_MEMORY
    if name.startswith(("tensor_save", "tensor_stop")):
        return Unit.GLOBAL
    return _UNITS.get(prefix, Unit.OTHER)


_DS_LOADS = ("ds_read", "ds_load")
_DS_STORES = ("ds_write_", "ds_write2", "ds_store_")
_DS_WITHOUT_MEMORY = ("ds_nop", "ds_permute", "ds_bpermute", "ds_swizzle")


def _access(name: str, words: list[str], unit: Unit) -> Access:
    if unit in (Unit.OTHER, Unit.SCALAR_ALU, Unit.VECTOR_ALU, Unit.EXPORT):
        return Access.NONE
    if unit == Unit.DATA_SHARE:
        if name.startswith(_DS_WITHOUT_MEMORY):
            return Access.NONE
        if name.startswith(_DS_LOADS):
            return Access.LOAD
        return Access.STORE if name.startswith(_DS_STORES) else Access.ATOMIC
    if "lds" in words[1:]:
        return Access.TO_LDS if "load" in words else Access.FROM_LDS
    for word in words[1:]:
        if word in _ACCESS_WORDS:
            return _ACCESS_WORDS[word]
        if word.startswith(("wb", "inv")):
            writes_back = word.startswith("wb") and not word.startswith("wbinvl1")
            return Access.WRITE_BACK if writes_back else Access.INVALIDATE
    return Access.LOAD if unit == Unit.IMAGE else Access.NONE


_ACCESS_WORDS = {
    "load": Access.LOAD,
    "store": Access.STORE,
    "atomic": Access.ATOMIC,
    "prefetch": Access.PREFETCH,
    "probe": Access.PREFETCH,
    "discard": Access.INVALIDATE,
}
_TRANSFERS = (
    (("s_branch",), Transfer.BRANCH),
    (("s_cbranch_g_fork", "s_cbranch_join"), Transfer.JUMP),
    (("s_cbranch_", "s_subvector_loop_"), Transfer.CONDITIONAL),
    (("s_setpc_", "s_set_pc_", "s_add_pc_", "s_rfe_", "si_return", "si_tcreturn"), Transfer.JUMP),
    (("s_call_", "s_swappc_", "s_swap_pc_", "si_call"), Transfer.CALL),
    (("s_endpgm", "s_code_end"), Transfer.END),
)


def _transfer(name: str) -> Transfer:
    return next((kind for names, kind in _TRANSFERS if name.startswith(names)), Transfer.NEXT)


# The samples that gfx11.5 may run as plain loads: those that llc-22 waits between.
_POINT_SAMPLES = r"image_sample(_d|_l|_lz|_d_g16)?($|_v\d|_nortn)"
_NAMED_EVENTS = (
    (("image_bvh",), Event.BVH),
    (("image_sample", "image_gather", "image_get_lod", "image_msaa_load"), Event.SAMPLE),
    (("ds_gws_", "ds_ordered_count", "ds_add_gs_reg_rtn", "ds_sub_gs_reg_rtn"), Event.GDS),
    (("s_sendmsg",), Event.MESSAGE),
    (("s_barrier_signal_isfirst", "s_barrier_leave"), Event.SCC_WRITE),
    (("s_get_barrier_state", *_SCALAR_MEMORY), Event.SCALAR_MEMORY),
    (_PARAMETER_LOADS, Event.PARAMETER_LOAD),
    (("tensor_load", "tensor_store"), Event.TENSOR_COPY),
)
_MATRIX = ("v_wmma_", "v_swmmac_", "v_mfma_", "v_smfmac_")
_TRANSCENDENTAL = tuple(
    f"{prefix}{function}_"
    for prefix in ("v_", "v_s_")
    for function in ("exp", "log", "rcp", "rsq", "sqrt", "sin", "cos", "tanh")
)


def _event(name: str, unit: Unit) -> Event | None:
    if unit != Unit.VECTOR_ALU:
        return next((event for names, event in _NAMED_EVENTS if name.startswith(names)), None)
    if name.startswith(_MATRIX):
        return Event.MATRIX_RESULT
    if name.startswith(_TRANSCENDENTAL):
        return Event.TRANSCENDENTAL_RESULT
    return Event.DOUBLE_RESULT if "_f64" in name else Event.ALU_RESULT


_IGNORING_EXEC = (
    *("s_sendmsg", "s_barrier", "s_trap", "s_setreg", "s_round_mode", "s_denorm_mode"),
    *("v_readlane", "v_readfirstlane", "v_writelane", "inlineasm"),
    *("s_sethalt", "s_wait_event", "tensor_"),
)


def misbehaves_without_lanes(opcode: Opcode) -> bool:
    """Whether it acts, or gives nonsense, when EXEC is empty."""
    return (
        opcode.unit == Unit.EXPORT
        or opcode.event == Event.GDS
        or opcode.transfer in (Transfer.JUMP, Transfer.CALL, Transfer.END)
        or (opcode.unit == Unit.SCALAR_MEMORY and opcode.access in (Access.STORE, Access.ATOMIC))
        or opcode.name.startswith(_IGNORING_EXEC)
    )
