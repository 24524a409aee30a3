"""LLVM's own view of an opcode, where it is not the hardware's."""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.opcodes import COPIES, Access, Opcode, Transfer, Unit, classify
from waitlens_engine.mir import opcode_flags as flags
from waitlens_engine.mir.masks import instruction_of
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.passes.policy import Difference, Policy


class RunPart(IntEnum):
    PLAIN = 0
    META = 1
    """It makes no code, and waits merge across it."""
    WAIT = 2
    """The pass may merge, rewrite or delete it."""


# Each trait is a bit, and calls for a rule that most instructions skip.
CALLS = 1 << 0
RETURNS = 1 << 1
ENDS_PROGRAM = 1 << 2
TERMINATES = 1 << 3
NEVER_FALLS_THROUGH = 1 << 4
INVALIDATES_OLD_CACHE = 1 << 5
ENDS_GEOMETRY = 1 << 6
WRITES_EXEC = 1 << 7
ALWAYS_GDS = 1 << 8
DRAINING_BARRIER = 1 << 9
AWAITS_BARRIER = 1 << 10
SIGNALS_BARRIER = 1 << 11
READS_VCCZ = 1 << 12
WRITES_VCC = 1 << 13
SPOILS_VCCZ = 1 << 14
INTERPOLATES = 1 << 15
NAMES_STORED_ADDRESS = 1 << 16
READS_CHANGING_MEMORY = 1 << 17
PRECISE = 1 << 18
DRAINS_XCNT = 1 << 19
MARKS_ASYNC = 1 << 20

# Only loads of one kind overwrite each other in order.
PLAIN_LOAD, SAMPLER_LOAD, BVH_LOAD = 1, 2, 4


class OpcodeFacts(NamedTuple):
    """What an opcode means under one policy."""

    opcode: Opcode
    role: RunPart
    traits: int
    wait_instruction: str
    is_soft: bool
    has_immediate: bool
    raises_events: bool
    is_overlooked: bool
    is_alu: bool
    alu_event: Event
    """In expert mode, ALU results of one event are written in order."""
    loads: bool
    stores: bool
    load_kinds: int
    copies_to_lds: bool
    may_reach_lds: bool
    keeps_other_half: bool
    touches_whole_registers: bool
    holds_whole_registers: bool
    narrows_vcc: bool
    only_computes: bool
    """Its registers are all that the passes need to know of it."""


_RETURNS = ("SI_RETURN", "SI_WHOLE_WAVE_FUNC_RETURN", "S_SETPC_B64_return")
_OLD_INVALIDATES = ("BUFFER_WBINVL1", "BUFFER_GL0_INV", "BUFFER_GL1_INV")
_WITH_IMMEDIATE = ("S_SENDMSG", "S_BARRIER_", "EXP", "INLINEASM", "V_INTERP_", "WAIT_ASYNCMARK")
# LLVM 22's tables flag these as neither double-precision nor matrix operations.
_ON_THE_MAIN_ALU = (
    *("V_ADD_F64", "V_MUL_F64_pseudo", "V_FMAC_F64", "V_FMAAK_F64", "V_FMAMK_F64", "V_CVT_F64_"),
    *("V_CMP", "V_WMMA_F32_16X16X4_F32", "V_WMMA_LD_SCALE"),
)
_MERGED_WAITS = ("S_WAITCNT_lds_direct", "WAIT_ASYNCMARK")
_IGNORED_WAITS = ("s_waitcnt_vmcnt", "s_waitcnt_expcnt", "s_waitcnt_lgkmcnt")
_ASYNC_WAITS = ("s_wait_asynccnt", "s_wait_tensorcnt")


@lru_cache(maxsize=8192)
def kind_of(name: str, policy: Policy) -> OpcodeFacts:
    opcode, target, differences = classify(name), policy.target, policy.differences
    is_copy = opcode.access in COPIES
    is_alu = opcode.unit == Unit.VECTOR_ALU
    is_alu |= is_copy and Difference.COPIES_ARE_NOT_ALU not in differences
    counts_on_lds = opcode.unit == Unit.FLAT or (
        opcode.unit in (Unit.GLOBAL, Unit.SCRATCH)
        and is_copy
        and Difference.GLOBAL_COPIES_SKIP_LGKMCNT not in differences
    )
    joins_halves = target.has("d16-write-vgpr32")
    halves_apart = Difference.HALVES_ARE_APART in differences
    description = describe(name)
    has = description.flags if description else 0
    return OpcodeFacts(
        opcode,
        _role(name, has, policy),
        _control_traits(name, has) | _target_traits(name, opcode, policy),
        wait_instruction=instruction_of(name) or "",
        is_soft=name.endswith("_soft"),
        has_immediate=name.startswith(_WITH_IMMEDIATE),
        raises_events=opcode.unit > Unit.VECTOR_ALU
        or (opcode.unit == Unit.SCALAR_ALU and opcode.event is not None),
        is_overlooked=(opcode.is_async or opcode.unit == Unit.TENSOR)
        and Difference.ASYNC_COPIES_COUNT not in differences,
        is_alu=is_alu,
        alu_event=_alu_event(name, opcode),
        loads=bool(has & flags.MAY_LOAD),
        stores=bool(has & flags.MAY_STORE),
        load_kinds=_load_kinds(opcode, policy),
        copies_to_lds=opcode.access == Access.TO_LDS and opcode.unit != Unit.TENSOR,
        may_reach_lds=counts_on_lds and not policy.splits_workgroups,
        keeps_other_half=bool(has & flags.TIED_SOURCE_NOT_READ),
        touches_whole_registers=joins_halves and (is_alu or not halves_apart),
        holds_whole_registers=joins_halves and not halves_apart,
        narrows_vcc=target.has("wavefrontsize32") and not name.startswith("INLINEASM"),
        only_computes=opcode.unit == Unit.VECTOR_ALU
        and not (policy.expert_mode or name.startswith(_WITH_IMMEDIATE)),
    )


def _role(name: str, has: int, policy: Policy) -> RunPart:
    instruction = instruction_of(name)
    if instruction is None:
        if name in _MERGED_WAITS:
            return RunPart.WAIT
        return RunPart.META if has & flags.META and name != "ASYNCMARK" else RunPart.PLAIN
    if instruction in waits.ALU_WAITS:
        is_merged = policy.expert_mode
    elif instruction in _ASYNC_WAITS:
        is_merged = Difference.ASYNC_COPIES_COUNT in policy.differences
    else:
        is_merged = instruction not in _IGNORED_WAITS
    return RunPart.WAIT if is_merged else RunPart.PLAIN


def _alu_event(name: str, opcode: Opcode) -> Event:
    if name.startswith("V_DOT"):
        return Event.MATRIX_RESULT
    if opcode.unit != Unit.VECTOR_ALU or name.startswith(_ON_THE_MAIN_ALU):
        return Event.ALU_RESULT
    return opcode.event or Event.ALU_RESULT


def _load_kinds(opcode: Opcode, policy: Policy) -> int:
    if opcode.unit not in (Unit.BUFFER, Unit.IMAGE, Unit.GLOBAL, Unit.SCRATCH):
        return 0
    if opcode.may_be_point_sample and policy.target.has("point-sample-accel"):
        return SAMPLER_LOAD | PLAIN_LOAD
    return {Event.SAMPLE: SAMPLER_LOAD, Event.BVH: BVH_LOAD}.get(
        opcode.event or Event.LDS, PLAIN_LOAD
    )


def _control_traits(name: str, has: int) -> int:
    conditions = {
        CALLS: has & flags.CALL,
        RETURNS: name.startswith(_RETURNS),
        ENDS_PROGRAM: name in ("S_ENDPGM", "S_ENDPGM_SAVED"),
        TERMINATES: has & flags.TERMINATOR,
        NEVER_FALLS_THROUGH: has & flags.BARRIER,
    }
    return sum(trait for trait, holds in conditions.items() if holds)


def _target_traits(name: str, opcode: Opcode, policy: Policy) -> int:
    target = policy.target
    waits_at_barrier = not target.has("back-off-barrier")
    drains_xcnt = Difference.CONTROL_DRAINS_XCNT in policy.differences and target.has("wait-xcnt")
    is_control = opcode.transfer != Transfer.NEXT or opcode.event == Event.MESSAGE
    conditions = {
        INVALIDATES_OLD_CACHE: name.startswith(_OLD_INVALIDATES),
        ALWAYS_GDS: opcode.event == Event.GDS,
        DRAINING_BARRIER: name == "S_BARRIER"
        and waits_at_barrier
        and not target.has("auto-waitcnt-before-barrier"),
        AWAITS_BARRIER: name == "S_BARRIER_WAIT",
        SIGNALS_BARRIER: opcode.event == Event.SCC_WRITE,
        READS_VCCZ: name in ("S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ") and target.generation < 10,
        SPOILS_VCCZ: opcode.unit == Unit.SCALAR_MEMORY and target.has("read-vccz-bug"),
        INTERPOLATES: name.startswith("V_INTERP_") and "_inreg" in name,
        DRAINS_XCNT: drains_xcnt
        and (is_control or name.startswith(("S_BARRIER_SIGNAL", "S_BARRIER_WAIT"))),
        MARKS_ASYNC: name == "ASYNCMARK",
    }
    return sum(trait for trait, holds in conditions.items() if holds)
