"""The code whose size something counts on, where no fix may add or remove an instruction."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.calls.pointer_moves import pointers_after
from waitlens_engine.analysis.calls.pointers import Counted, Pointer, held_in
from waitlens_engine.analysis.code.blocks import Block, branch_distance
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.asm.program import Passage
from waitlens_engine.fixes.other_arms import OtherArms
from waitlens_engine.isa.opcodes import Transfer, classify

PINNED = "a numeric branch, a computed jump or an `.org` may count bytes across this place"
THROUGH_REGISTERS = ("s_setpc_b64", "s_swappc_b64")
_PRELOAD_ENTRY = 256
"""Firmware that preloads a kernel's arguments enters it this many bytes after its label.

LLVM's AMDGPUUsage says so under "Preloaded Kernel Arguments".
"""


def is_padded(passage: Passage) -> bool:
    """Whether the bytes just before it depend on the size of the code above."""
    return passage.alignment is None or passage.alignment > 4


def jump_addresses(model: ProgramModel, flow: Flow) -> Iterator[Pointer]:
    """Each value that a jump or a call through registers may go to."""
    after = model.remembered(pointers_after)
    for node in flow.nodes:
        jump = node.code.instructions[-1] if node.code.transfer else None
        if jump and jump.opcode.operation in THROUGH_REGISTERS:
            yield from held_in(after(node.code, node.pointers), jump.decoded.operands[-1].registers)


class Pins:
    def __init__(self, model: ProgramModel) -> None:
        self._model = model
        self._position = model.layout.position

    def hold(self, block: Block) -> bool:
        return bool(self._pinned[self._position[block]])

    def hold_for_firmware(self, block: Block) -> bool:
        """Whether its size is counted outside the file, where no fix can correct the number."""
        return any(self._position[block] in each for each in self._prologues)

    @cached_property
    def _prologues(self) -> list[range]:
        kernels = self._model.program.kernels.items()
        preloading = [name for name, each in kernels if "kernarg_preload" in (each.sgprs or ())]
        return [each for name in preloading for each in self._prologue_of(name)]

    def _prologue_of(self, kernel: str) -> Iterator[range]:
        """The code that branches over the second entry, unless an alignment places that entry."""
        layout = self._model.layout
        first = block = layout.labelled.get(kernel)
        last, words = None, 0
        while block and words <= _PRELOAD_ENTRY // 4:
            is_aligned = (block.passage.alignment or 0) >= _PRELOAD_ENTRY
            if words and is_aligned and layout.blocks_of[block.passage][0] is block:
                return
            words += len(block.statements)
            if block.statements and words <= _PRELOAD_ENTRY // 4:
                is_branch = classify(block.statements[-1].mnemonic).transfer == Transfer.BRANCH
                last = block if is_branch else last
            block = layout.following.get(block)
        if first and last:
            yield range(self._position[first], self._position[last] + 1)

    @cached_property
    def _pinned(self) -> bytearray:
        model, count = self._model, len(self._position)
        ranges = [each for function in model.functions for each in self._counted_in(function.flow)]
        ranges += self._prologues
        for _, _, following in model.program.fixed_places:
            ranges.append(
                range(self._position[model.layout.block_of(*following)] + 1 if following else count)
            )
        if OtherArms(model).may_count_bytes():
            ranges.append(range(count))
        pinned, done = bytearray(count + 1), 0
        for each in sorted(ranges, key=lambda each: each.start):
            start = max(each.start, done)
            if each.stop > start:
                pinned[start : each.stop] = b"\1" * (each.stop - start)
                done = each.stop
        return pinned

    def _between(self, here: int, there: int) -> range:
        """The blocks that move one end of a jump from the end of `here` to the start of `there`."""
        counted = range(here + 1, there) if there > here else range(there, here + 1)
        # Padding among the counted bytes changes with the size of all the code above it.
        is_even = bisect_left(self._padded, here) == bisect_left(self._padded, there)
        return counted if is_even else range(counted.stop)

    @cached_property
    def _padded(self) -> list[int]:
        """The positions of the blocks that padding follows."""
        blocks_of = self._model.layout.blocks_of
        return [self._position[blocks[0]] - 1 for p, blocks in blocks_of.items() if is_padded(p)]

    def _counted_in(self, flow: Flow) -> list[range]:
        layout = self._model.layout
        nodes = flow.nodes if layout.numeric_targets or flow.lost else ()
        ranges = [self._spanned_by(flow, node) for node in nodes if node.code.transfer]
        # `flow.counted` keeps one origin for each target, and several jumps may share a target.
        for value in set(jump_addresses(self._model, flow)) if flow.counted else ():
            if isinstance(value, Counted) and (found := layout.program.statement_after(*value)):
                here = self._position[layout.block_of(value.passage, value.origin)]
                there = self._position[layout.block_of(*found)]
                ranges += self._between(here, there), range(here, here + 1)
        return ranges

    def _spanned_by(self, flow: Flow, node: Node) -> range:
        layout, branch = self._model.layout, node.code.instructions[-1]
        here, everywhere = self._position[node.code.block], range(len(self._position))
        if target := layout.numeric_targets.get(branch.statement):
            there = self._position[layout.starting_with[target]]
        elif branch not in flow.lost or node.code.transfer == Transfer.END:
            return range(0)
        elif branch.reads & ~branch.writes and node.code.transfer != Transfer.CONDITIONAL:
            return everywhere
        elif (distance := branch_distance(branch.statement)) is not None:
            there = len(everywhere) if distance >= 0 else 0
        else:
            address = branch.statement.operands[-1].address
            return range(0) if address and address.label not in layout.labelled else everywhere
        return self._between(here, there)
