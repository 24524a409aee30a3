"""Tells whether all the waves of a workgroup take the same branches, without working out values."""

from __future__ import annotations

from collections.abc import Callable, Collection
from operator import or_

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa.opcodes import Access, Transfer, Unit
from waitlens_engine.isa.registers import EXEC, SCALAR


def feeds_scalars(code: Code) -> bool:
    """Whether a vector register may decide what a scalar one holds."""
    instructions = code.instructions if code.writes & SCALAR else ()
    return any(each.reads > SCALAR for each in instructions if each.writes & SCALAR)


def varying_after(code: Code, varying: int, followed: int) -> int | None:
    """The registers that may differ from wave to wave, or None if the block branches on one."""
    if not code.writes & followed:
        last = code.instructions[-1:]
        return (
            None if code.transfer == Transfer.CONDITIONAL and last[0].reads & varying else varying
        )
    for instruction in code.instructions:
        if writes := instruction.writes & followed:
            unit = instruction.opcode.unit
            is_loaded = unit is Unit.SCALAR_MEMORY and instruction.access is Access.LOAD
            is_computed = instruction.is_plain and instruction.opcode.operation != "s_getreg_b32"
            if (is_loaded or is_computed) and not instruction.reads & varying:
                varying &= ~writes
            else:
                varying |= writes
        elif instruction.opcode.transfer is Transfer.CONDITIONAL and instruction.reads & varying:
            return None
    return varying


class Uniformity:
    def __init__(
        self,
        outline: Outline,
        nodes: Collection[int],
        on_entry: int,
        checkpoint: Callable[[], None],
    ) -> None:
        """Only the branches of these nodes count. `on_entry` is the registers that vary there."""
        flow, ask = outline.flow, outline.ask
        is_fed = any(ask(index, feeds_scalars) for index in nodes)
        followed = self._followed = -1 if is_fed else SCALAR
        self.holds = True

        def step(index: int, varying: int) -> list[tuple[int, int]]:
            after = ask(index, varying_after, varying, followed) if self.holds else None
            if after is None:
                self.holds = False
                return []
            if flow.nodes[index].exit is Exit.CALL:
                after |= followed & ~EXEC
            return [(each, after) for each in flow.shape.successors[index] if each in nodes]

        start = {0: on_entry & followed}
        self._varying = fixed_point(start, step, or_, flow.shape.rank.__getitem__, checkpoint)

    def still_fits(self, index: int, new: Code, old: Code) -> bool:
        if index not in self._varying:
            return True
        if self._followed == SCALAR and feeds_scalars(new):
            return False
        now, then = (
            varying_after(code, self._varying[index], self._followed) for code in (new, old)
        )
        return now == then or (now is not None and then is not None and not now & ~then)
