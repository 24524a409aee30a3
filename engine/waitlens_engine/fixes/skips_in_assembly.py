"""Shows a function of assembly to `skipped_copies`, and moves its copies to their join."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.skipped_copies import Skip, Spot
from waitlens_engine.analysis.wait_states.margins import Margins
from waitlens_engine.base.findings import Safety
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.fixes import wait_edits
from waitlens_engine.fixes.pins import PINNED, Pins
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.ir.graph import Graph


class AssemblySkips:
    safety: Safety = "unsafe"

    def __init__(self, model: ProgramModel, flow: Flow) -> None:
        self._model, self._nodes = model, flow.nodes
        self.name, self.target = flow.name, model.target
        self.successors: Graph = flow.shape.successors
        self.incoming: Graph = flow.shape.incoming

    def code_of(self, block: int) -> Sequence[Decoded]:
        return self._nodes[block].code.values.instructions

    def position(self, block: int) -> int:
        return self._model.layout.position[self._nodes[block].code.block]

    def empty_branches(self) -> Iterator[tuple[Spot, int]]:
        for node in self._nodes:
            code, target = node.code.instructions, node.branch_to
            if target is not None and code[-1].opcode.operation == "s_cbranch_execz":
                yield Spot(node.index, len(code) - 1), target

    def instruction(self, spot: Spot) -> Instruction:
        return self._nodes[spot.block].code.instructions[spot.offset]

    def span(self, spot: Spot) -> Span:
        return self._model.span(self.instruction(spot))

    def move(self, skip: Skip) -> tuple[Edit, ...] | str:
        model, restore = self._model, skip.up_to_restore()[-1]
        if any(self.instruction(spot).statement.frames for spot in (*skip.copies, restore)):
            return "it or the join comes from a macro or an include"
        pins = Pins(model)
        if any(pins.hold(self._nodes[b].code.block) for b in (skip.branch.block, *skip.blocks)):
            return PINNED
        margins, gone = Margins(model), set[Instruction]()
        leaves_branch = not skip.leaves_nothing_to_skip()
        for spot in (*skip.copies[::-1], *(() if leaves_branch else (skip.branch,))):
            if margins.is_needed(self.instruction(spot), gone):
                return f"line {self.span(spot).line + 1} is a wait state that others need"
            gone.add(self.instruction(spot))
        spans = [self.span(copy) for copy in skip.copies]
        moved = [model.program.text(span.path, span.line)[span.start :] for span in spans]
        edits = [
            wait_edits.replace(model, span._replace(end=span.start + len(text)), "")
            for span, text in zip(spans, moved, strict=True)
        ]
        edits.append(wait_edits.insert_above(model, self.span(restore), moved))
        if skip.leaves_nothing_to_skip() and not self.instruction(skip.branch).statement.frames:
            edits.append(wait_edits.replace(model, self.span(skip.branch), ""))
        return tuple(edits)
