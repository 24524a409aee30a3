"""Tells a file of LLVM main from one of LLVM 22, and writes instructions as the file would."""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target
from waitlens_engine.mir.masks import write_mask
from waitlens_engine.mir.outline import MachineFunction
from waitlens_engine.passes.effects import Effect
from waitlens_engine.passes.operands import async_operand

_MASK = lazy_pattern(r"S_WAIT(?:CNT|CNT_soft|CNT_DEPCTR|_LOADCNT_DSCNT) +([.\d])")
_SHORT_TUPLE = lazy_pattern(r"\$sgpr\d+_\d")
_MAIN_WORDS = ("ASYNCMARK", "$asyncmarker", "(i32)", "(f32)", "_LDS_d2 ", "_LDS_d4 ")
_AMDGPU_WORDS = ("gpr", "$exec", "S_ENDPGM", "S_WAIT", "S_NOP", "amdgcn", "amdgpu", "AMDGPU", "SI_")


class Clues(NamedTuple):
    """What some text gives away."""

    is_amdgpu: bool = False
    is_main: bool = False
    has_symbolic_masks: bool = False
    has_integer_masks: bool = False

    def writes_symbolic_masks(self) -> bool:
        return self.has_symbolic_masks or (self.is_main and not self.has_integer_masks)


def clues_in(text: str, function: MachineFunction | None) -> Clues:
    masks = set(_MASK.findall(text))
    is_main = "." in masks or any(word in text for word in _MAIN_WORDS)
    is_main = is_main or bool(_SHORT_TUPLE.search(text))
    if function and not is_main and "_LDS_" in text:
        is_main = any(
            async_operand(instruction) is not None
            for block in function.blocks
            for _, instruction in block.instructions()
        )
    is_amdgpu = any(word in text for word in _AMDGPU_WORDS)
    return Clues(is_amdgpu, is_main, "." in masks, bool(masks - {"."}))


@lru_cache(maxsize=1024)
def spelled(effect: Effect, target: Target, symbolic: bool) -> str:
    """An instruction's text, with a wait's mask as llc prints it."""
    instruction = effect.instruction
    if effect.wait is None:
        return instruction.text
    mask = write_mask(effect.kind.wait_instruction, effect.immediate, target, symbolic)
    line = instruction.with_operand(len(instruction.explicit()) - 1, mask)
    return line[instruction.start : instruction.end + len(line) - len(instruction.line)]


def rewritten(old: Effect, new: Effect, target: Target) -> str:
    """The line of `old`, with no more of it changed than makes it `new`."""
    if old.wait is None:
        return new.instruction.line
    instruction = old.instruction
    line = instruction.line
    if new.immediate != old.immediate:
        position = len(instruction.explicit()) - 1
        symbolic = instruction.operands[position].text.startswith(".")
        mask = write_mask(new.kind.wait_instruction, new.immediate, target, symbolic)
        line = instruction.with_operand(position, mask)
    return line.replace(instruction.opcode, new.instruction.opcode, 1)
