"""What a caller may take for granted about a function of the same file, without entering it."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.analysis.code.blocks import Block, Code
from waitlens_engine.analysis.code.layout import Layout
from waitlens_engine.analysis.code.lowering import Lowering
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.isa import registers
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Transfer

RETURN_ADDRESS = registers.run("s", 30, 2)
"""Where LLVM's calling convention keeps it."""

_DRAINED = frozenset({Counter.LOAD, Counter.DS, Counter.KM})
_DRAINED_WITH_IMAGES = _DRAINED | {Counter.EXP, Counter.SAMPLE, Counter.BVH}
_POINTER_REGISTERS = registers.SCALAR & ~registers.VCC


def waits_on_entry(entry: Block, layout: Layout, lowering: Lowering, mode: Mode) -> bool:
    """Whether it begins as a compiled function does, by waiting for all that its caller left."""
    target = lowering.target
    left = set(_DRAINED_WITH_IMAGES if target.has("image-insts") else _DRAINED) & {*target.largest}
    block: Block | None = entry
    while block:
        code = block.code(lowering, mode)
        for instruction in code.instructions:
            wait = instruction.wait or instruction.implied or {}
            left -= {counter for counter, count in wait.items() if not count}
            if not left or instruction.touches or instruction.opcode.transfer:
                return not left
        block = layout.following.get(block)
    return False


def widest(callees: list[Code], link: int) -> Iterator[Code]:
    """Leaves out plain arithmetic that uses only registers which other arithmetic uses too."""
    kept: list[tuple[int, int]] = []
    for code in sorted(callees, key=lambda code: -code.touches.bit_count()):
        is_arithmetic = (
            code.transfer == Transfer.JUMP
            and code.instructions[-1].reads == link
            and all(
                i.is_plain and not i.writes & _POINTER_REGISTERS for i in code.instructions[:-1]
            )
        )
        if not is_arithmetic:
            yield code
        elif all(code.touches & ~touches or code.writes & ~writes for touches, writes in kept):
            kept.append((code.touches, code.writes))
            yield code
