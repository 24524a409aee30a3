"""An instruction as the pass sees it: what it must wait for, and what it leaves unfinished."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from waitlens_engine.isa import registers, waits
from waitlens_engine.isa.counters import Counter, Event, Wait
from waitlens_engine.isa.opcodes import Unit
from waitlens_engine.isa.registers import EXEC, VCC
from waitlens_engine.isa.targets import Target
from waitlens_engine.mir.masks import read_mask
from waitlens_engine.mir.statements import MachineInstruction, MachineOperand
from waitlens_engine.passes import resources, traits
from waitlens_engine.passes.events import Raise, raises_of
from waitlens_engine.passes.operands import (
    FLAT_SPACE,
    LDS_SPACE,
)
from waitlens_engine.passes.policy import Policy
from waitlens_engine.passes.traits import OpcodeFacts, RunPart, kind_of

_VCC_HALVES = (registers.SPECIAL["vcc_lo"], registers.SPECIAL["vcc_hi"])
_EXEC_OR_VCC = EXEC | VCC
_SCALAR_MEMORY = Unit.SCALAR_MEMORY
_ASM_MAY_LOAD, _ASM_MAY_STORE = 8, 16


class Effect:
    """Lines with the same text share one effect, so an effect never changes once it is made."""

    __slots__ = (
        *("immediate", "instruction", "kind", "lds", "loads", "overlooked", "raises", "reads"),
        *("role", "stores", "touches", "traits", "wait", "writes"),
    )  # fmt: skip

    def __init__(self, instruction: MachineInstruction, kind: OpcodeFacts) -> None:
        self.instruction = instruction
        self.kind = kind
        self.role = kind.role
        self.traits = kind.traits
        self.loads, self.stores = kind.loads, kind.stores
        self.reads = self.writes = 0
        self.lds = 0
        """The copies to LDS that it must wait for."""
        self.touches = 0
        """If none of these is held, and it has no traits, it needs no wait."""
        self.raises: tuple[Raise, ...] = ()
        self.overlooked: tuple[Raise, ...] = ()
        """What the hardware counts and this LLVM does not."""
        self.wait: Wait | None = None
        """Like LLVM, this keeps the fields that are at their largest value."""
        self.immediate = 0
        """A wait's mask, or the number of a barrier or of marks."""


def effect_of(
    instruction: MachineInstruction, policy: Policy, members: Sequence[Effect] = ()
) -> Effect:
    """`members` are those of the bundle that the instruction heads."""
    kind = kind_of(instruction.opcode, policy)
    effect = Effect(instruction, kind)
    if kind.only_computes and not instruction.memory and not members:
        _read_registers(effect, policy)
        return effect
    if kind.wait_instruction:
        _read_wait(effect, policy)
    for member in members:
        effect.loads |= member.loads
        effect.stores |= member.stores
        effect.traits |= member.traits & traits.TERMINATES
    if kind.has_immediate:
        _read_immediate(effect, policy)
    if effect.role:
        return effect
    _read_registers(effect, policy)
    if effect.traits & traits.READS_VCCZ and "undef $vcc" in instruction.line:
        effect.traits &= ~traits.READS_VCCZ
    if instruction.memory:
        _read_memory(effect)
    if kind.raises_events or policy.expert_mode:
        _read_events(effect, policy)
    if (effect.loads or effect.stores) and policy.target.has("precise-memory"):
        effect.traits |= traits.PRECISE
    return effect


def is_arithmetic(kind: OpcodeFacts) -> bool:
    """Whether `effect_of_arithmetic` may be tried on instructions of this kind."""
    has_more = kind.loads or kind.stores or kind.keeps_other_half or kind.touches_whole_registers
    return kind.only_computes and not has_more


def effect_of_arithmetic(instruction: MachineInstruction, kind: OpcodeFacts) -> Effect | None:
    """A short cut for most lines. None if there is more to it than what it reads and writes."""
    _, _, _, _, results, operands, memory, _ = instruction
    if memory or len(results) != 1:
        return None
    reads, writes = 0, results[0].registers
    for operand in operands:
        if operand.is_written:
            return None
        if bits := operand.registers:
            reads = reads | bits if reads else bits
    if writes & _EXEC_OR_VCC or reads & VCC:
        return None
    effect = Effect(instruction, kind)
    effect.reads, effect.writes, effect.touches = reads, writes, reads | writes
    return effect


@lru_cache(maxsize=4096)
def made(opcode: str, operands: str, policy: Policy, results: str = "") -> Effect:
    """An instruction that a pass builds. Only registers of `results` count as touched."""
    text = f"{results} = " * bool(results) + f"{opcode} {operands}".rstrip()
    written = (MachineOperand(results, registers.SPECIAL.get(results[1:], 0), True),) * bool(
        results
    )
    parts = tuple(
        MachineOperand(part, number=int(part))
        if part.isdecimal()
        else MachineOperand(part, is_implicit=part.startswith("implicit"))
        for part in operands.split(", ")
    )
    return effect_of(
        MachineInstruction(text, 0, len(text), opcode, written, parts, (), False), policy
    )


@lru_cache(maxsize=4096)
def made_wait(instruction: str, immediate: int, policy: Policy, suffix: str = "") -> Effect:
    opcode = "S_WAITCNT_DEPCTR" if instruction in waits.ALU_WAITS else instruction.upper()
    null = "undef $sgpr_null, " if opcode == "S_WAITCNT_VSCNT" else ""
    counter = {"S_WAIT_ASYNCCNT": "$asynccnt", "S_WAIT_TENSORCNT": "$tensorcnt"}.get(opcode)
    implicit = f", implicit-def {counter}, implicit {counter}" if counter else ""
    return made(opcode + suffix, f"{null}{immediate}{implicit}", policy)


def with_number(effect: Effect, position: int, number: int, policy: Policy) -> Effect:
    """The same instruction with one immediate operand changed."""
    old = effect.instruction
    line = old.with_operand(position, str(number))
    operands = list(old.operands)
    operands[position] = MachineOperand(str(number), number=number)
    end = old.end + len(line) - len(old.line)
    return effect_of(old._replace(line=line, end=end, operands=tuple(operands)), policy)


def outside_its_bundle(effect: Effect, policy: Policy) -> Effect:
    """A member of a bundle as it reads once the bundle is gone."""
    old = effect.instruction
    blanks = outdented(old.line[: old.start])
    text = old.text.replace("internal ", "")
    operands = tuple(
        each._replace(text=each.text.replace("internal ", "")) for each in old.operands
    )
    line = blanks + text + old.line[old.end :]
    freed = old._replace(line=line, start=len(blanks), end=len(blanks + text), operands=operands)
    return effect_of(freed, policy)


def outdented(blanks: str) -> str:
    """llc indents a block's instructions by four spaces, and a bundle's by two more."""
    return blanks[2:] if blanks.startswith(" " * 6) else blanks


def counts_of(effect: Effect, target: Target) -> dict[Counter, int]:
    """Those of a wait's counts that can stall."""
    return {c: count for c, count in (effect.wait or {}).items() if count < target.largest[c]}


def _read_wait(effect: Effect, policy: Policy) -> None:
    name, target = effect.kind.wait_instruction, policy.target
    operands = effect.instruction.explicit()
    mask = operands[-1] if operands else MachineOperand("")
    immediate = read_mask(name, mask.text, target) if mask.number is None else mask.number
    if immediate is None:
        effect.role = RunPart.PLAIN
        return
    if len(operands) > 1 and not operands[0].text.endswith("$sgpr_null"):
        effect.role = RunPart.PLAIN
    effect.immediate = immediate
    counters = waits.counters_in(name, target)
    if len(counters) == 1:
        effect.wait = {counters[0]: immediate & 0xFFFFFFFF}
    else:
        counts = waits.decode(name, immediate, target)
        effect.wait = {each: counts.get(each, target.largest[each]) for each in counters}


def _read_immediate(effect: Effect, policy: Policy) -> None:
    numbers = [operand.number for operand in effect.instruction.explicit()]
    numbers = [number for number in numbers if number is not None] or [0]
    effect.immediate = numbers[-1 if effect.traits & traits.INTERPOLATES else 0] or 0
    if effect.kind.opcode.event == Event.MESSAGE:
        if policy.target.generation < 11 and effect.immediate & 15 == 3:
            effect.traits |= traits.ENDS_GEOMETRY
    elif effect.instruction.opcode.startswith("INLINEASM"):
        effect.loads = bool(effect.immediate & _ASM_MAY_LOAD)
        effect.stores = bool(effect.immediate & _ASM_MAY_STORE)


def _read_registers(effect: Effect, policy: Policy) -> None:
    instruction, kind = effect.instruction, effect.kind
    reads = writes = 0
    for operand in instruction.results:
        # Most lines have one result, and sharing its set saves much memory.
        writes = writes | operand.registers if writes else operand.registers
    # Implicit vector registers of a memory instruction are only there for liveness.
    implicit = registers.SCALAR if effect.loads or effect.stores else -1
    operands = _without_kept_half(instruction) if kind.keeps_other_half else instruction.operands
    for operand in operands:
        if bits := operand.registers:
            if operand.is_implicit:
                bits = _VCC_HALVES[0] if bits == VCC and kind.narrows_vcc else bits & implicit
            if operand.is_written:
                writes |= bits
            else:
                reads |= bits
    if writes & _EXEC_OR_VCC:
        effect.traits |= _traits_of_writes(instruction, writes, policy)
    if kind.touches_whole_registers:
        reads, writes = registers.whole(reads), registers.whole(writes)
    effect.reads, effect.writes, effect.touches = reads, writes, reads | writes


def _without_kept_half(instruction: MachineInstruction) -> tuple[MachineOperand, ...]:
    """A load into half a register names the register again, to keep the other half."""
    operands, last = instruction.operands, len(instruction.explicit()) - 1
    is_named = last >= 0 and operands[last].is_register
    return operands[:last] + operands[last + 1 :] if is_named else operands


def _traits_of_writes(instruction: MachineInstruction, writes: int, policy: Policy) -> int:
    found = traits.WRITES_EXEC if writes & EXEC else 0
    if writes & VCC and policy.target.generation < 10:
        written = [*instruction.results, *(op for op in instruction.operands if op.is_written)]
        is_half = any(operand.registers in _VCC_HALVES for operand in written)
        found |= traits.SPOILS_VCCZ if is_half else traits.WRITES_VCC
    return found


def _read_memory(effect: Effect) -> None:
    for memory in effect.instruction.memory:
        if "store" in memory.words:
            effect.traits |= traits.NAMES_STORED_ADDRESS
        if effect.kind.opcode.unit == _SCALAR_MEMORY and "invariant" not in memory.words:
            effect.traits |= traits.READS_CHANGING_MEMORY
        if memory.address_space in (FLAT_SPACE, LDS_SPACE) and not effect.kind.copies_to_lds:
            effect.lds |= (
                resources.SCOPES if memory.pointer and memory.alias_info else resources.LDS
            )
    if effect.lds:
        effect.touches |= effect.lds


def _read_events(effect: Effect, policy: Policy) -> None:
    kind = effect.kind
    raises = raises_of(effect.instruction, kind, policy)
    if kind.is_overlooked:
        uncounted = (Counter.ASYNC, Counter.TENSOR)
        effect.overlooked = tuple(each for each in raises if each.counter in uncounted)
        raises = [each for each in raises if each.counter not in uncounted]
    effect.raises = tuple(raises)
    if policy.expert_mode and not kind.is_alu:
        effect.touches |= effect.writes << resources.SOURCE_SHIFT
