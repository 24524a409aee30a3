"""With `tracksRegLiveness: true`, llc refuses a read of a register that holds no value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.isa import registers
from waitlens_engine.mir.registers import registers_named
from waitlens_engine.mir.statements import MachineInstruction, MachineOperand, Mistake

if TYPE_CHECKING:
    from waitlens_engine.mir.outline import MachineFunction

# A reserved or callee-saved register may be read at any time. No default makes these either.
_NEVER_RESERVED = registers.run("v", 0, 24) | registers.run("s", 4, 26) | registers.SCC
_REGISTER = lazy_pattern(r"\$(\w+)")


def undefined_reads(function: MachineFunction) -> Iterator[tuple[int, Mistake]]:
    """Reads of registers that are neither live into their block nor written earlier in it."""
    if function.properties.get("tracksRegLiveness") != "true":
        return
    # The properties may reserve any register that they name.
    heading = [*function.lines[: function.body.start], *function.lines[function.body.stop :]]
    reserved = ~_NEVER_RESERVED | _named_in(" ".join(x for x in heading if "#" not in x[:3]))
    for block in function.blocks:
        defined = reserved | _named_in(" ".join(block.live_ins()))
        # In a bundle, a register dies only at the end.
        follows_kills = not any(each.opens_bundle for _, each in block.instructions())
        killed = 0
        for line, instruction in block.instructions():
            written = 0
            for operand in instruction.operands:
                if operand.is_written:
                    written |= operand.registers
                elif (
                    operand.registers
                    and (not operand.registers & defined or _is_among(operand, killed))
                    and _needs_a_value(operand, instruction, defined)
                ):
                    yield line, _mistake(operand, instruction, bool(operand.registers & defined))
                    defined |= operand.registers
                    killed &= ~operand.registers
            for operand in instruction.results:
                written |= operand.registers
            defined |= written
            if follows_kills and "killed" in instruction.line:
                for operand in instruction.operands:
                    killed |= operand.registers & ~reserved if "killed" in operand.text else 0
            killed &= ~written


def _is_among(operand: MachineOperand, killed: int) -> bool:
    """A tuple outlives its parts, so only a single register is sure to be dead."""
    return "_" not in operand.register and not operand.registers & ~killed


def _needs_a_value(operand: MachineOperand, instruction: MachineInstruction, defined: int) -> bool:
    flags = operand.text.split()
    if "undef" in flags or "internal" in flags or instruction.opcode.startswith("DBG_"):
        return False
    # An implicit read of a wider register answers for its parts.
    return not any(
        other.is_implicit and other.registers & operand.registers and other.registers & defined
        for other in instruction.operands
    )


def _mistake(operand: MachineOperand, instruction: MachineInstruction, is_killed: bool) -> Mistake:
    column = next(at for each, at in reversed(instruction.columns()) if each is operand)
    start = column + operand.text.index(operand.register)
    message = f"`{operand.register}` has no value here: add it to `liveins`, or read it as `undef`"
    if is_killed:
        message = f"`{operand.register}` has no value here, since a line above reads it as `killed`"
    return Mistake(start, start + len(operand.register), message)


def _named_in(text: str) -> int:
    named = 0
    for name in _REGISTER.findall(text):
        named |= registers_named(name) or 0
    return named
