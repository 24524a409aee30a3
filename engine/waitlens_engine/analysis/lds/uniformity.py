"""Tells whether all the waves of a workgroup take the same branches, without working out values."""

from __future__ import annotations

from collections.abc import Callable, Collection
from operator import or_

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa.opcodes import Access, Transfer, Unit
from waitlens_engine.isa.registers import EXEC, SCALAR

_LONGEST_DETOUR = 256
"""In blocks. Nested detours are each walked anew, which would otherwise cost the square."""


class Detour(NamedTuple):
    """Waves may part at a branch, but they all meet again before any accesses LDS or signals."""

    nodes: set[int]
    meeting: int
    writes: int
    """Each wave has its own values in these registers afterwards."""


def feeds_scalars(code: Code) -> bool:
    """Whether a vector register may decide what a scalar one holds."""
    instructions = code.instructions if code.writes & SCALAR else ()
    return any(each.reads > SCALAR for each in instructions if each.writes & SCALAR)


def varying_after(code: Code, varying: int, followed: int) -> tuple[int, bool]:
    """The registers that may differ from wave to wave, and whether the block branches on one."""
    for instruction in code.instructions if code.writes & followed else ():
        if writes := instruction.writes & followed:
            if instruction.reads & varying or not _depends_only_on_registers(instruction):
                varying |= writes
            elif varying & writes:
                varying &= ~writes
    is_conditional = code.transfer is Transfer.CONDITIONAL
    return varying, is_conditional and bool(code.instructions[-1].reads & varying)


def _depends_only_on_registers(instruction: Instruction) -> bool:
    if instruction.is_plain:
        return instruction.opcode.operation != "s_getreg_b32"
    return instruction.opcode.unit is Unit.SCALAR_MEMORY and instruction.access is Access.LOAD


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
        """Whether waves part nowhere but at the `detours`."""
        self.detours: dict[int, Detour] = {}

        def step(index: int, varying: int) -> list[tuple[int, int]]:
            if not self.holds:
                return []
            after, parts = ask(index, varying_after, varying, followed)
            if flow.nodes[index].exit is Exit.CALL:
                after |= followed & ~EXEC
            onward = [(each, after) for each in flow.shape.successors[index] if each in nodes]
            if parts:
                if detour := self.detours.get(index) or _detour(outline, index, nodes):
                    self.detours[index] = detour
                    onward.append((detour.meeting, detour.writes & followed))
                else:
                    self.holds = False
            return onward

        start = {0: on_entry & followed}
        self._varying = fixed_point(start, step, or_, flow.shape.rank.__getitem__, checkpoint)

    def still_fits(self, index: int, new: Code, old: Code) -> bool:
        if index not in self._varying:
            return True
        if self._followed == SCALAR and feeds_scalars(new):
            return False
        if new.writes & ~old.writes and any(index in each.nodes for each in self.detours.values()):
            return False
        (now, parts), (then, parted) = (
            varying_after(code, self._varying[index], self._followed) for code in (new, old)
        )
        return parts == parted and not now & ~then


def _detour(outline: Outline, branch: int, within: Collection[int]) -> Detour | None:
    """Lets the hindmost way go on until only one is left. A loop on the way is no detour."""
    nodes, rank = outline.flow.nodes, outline.flow.shape.rank
    passed: set[int] = set()
    ways, last, writes = set[int](), branch, 0
    while len(passed) < _LONGEST_DETOUR:
        successors = nodes[last].successors
        if not successors or nodes[last].exit is not Exit.NOTHING:
            return None
        if any(each not in within or rank[each] <= rank[last] for each in successors):
            return None
        ways.update(successors)
        last = min(ways, key=rank.__getitem__)
        ways.remove(last)
        if not ways:
            return Detour(passed, last, writes)
        if outline.traffic[last].kinds:
            return None
        passed.add(last)
        writes |= outline.codes[last].writes
    return None
