"""Where a missing wait may go, and with what count."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters import replay
from waitlens_engine.analysis.counters.state import Flight, wait_for
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.walks import places_behind
from waitlens_engine.asm.expand.output import DecodedWords
from waitlens_engine.asm.program import Statement
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.fixes.pins import PINNED, Pins
from waitlens_engine.fixes.wait_edits import is_rewritable, written_span
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Wait

if TYPE_CHECKING:
    from waitlens_engine.fixes.retargeting import Retargeter

_LONGEST_CLAUSE = 64
_LONGEST_PC_SEQUENCE = 8
_FARTHEST = 1024
"""The most instructions between a wait and the use that it is added for."""

_NO_ROOM = "the operation and its use share an `s_clause`, an `s_getpc` sequence or a line of words"
_IN_BODY = "the expansions of this line need different waits"


class Shift(NamedTuple):
    """An insertion that numeric offsets count across, with their corrections."""

    anchor: Instruction
    words: int
    offsets: tuple[Edit, ...]


class Repair(NamedTuple):
    above: Span
    wait: Wait
    neighbours: tuple[Instruction, ...] = ()
    """Waits just above that may be tightened, nearest first."""
    reason: str = ""
    """Why it does not stand just above the use."""
    then: tuple[str, ...] = ()
    """Instructions that must follow the wait."""
    shift: Shift | None = None


class Stretch:
    """The straight code around a node: blocks that only fall into each other."""

    def __init__(self, flow: Flow, node: Node) -> None:
        self.nodes = [node]
        self.start = 0
        """Of the node's own instructions."""
        while self.start < _LONGEST_CLAUSE and self.nodes[0].index:
            incoming = flow.shape.incoming[self.nodes[0].index]
            if len(incoming) != 1 or flow.nodes[incoming[0]].code.transfer:
                break
            self.nodes.insert(0, flow.nodes[incoming[0]])
            self.start += len(self.nodes[0].code.instructions)
        if not node.code.transfer:
            self.nodes += flow.successors(node)
        self.instructions = [i for node in self.nodes for i in node.code.instructions]

    @cached_property
    def index_of(self) -> dict[Statement, int]:
        return {each.statement: index for index, each in enumerate(self.instructions)}

    def block_at(self, index: int) -> Block:
        statement = self.instructions[index].statement
        return next(n.code.block for n in self.nodes if statement in n.code.block.offsets)

    def outside_sequences(self, index: int) -> int:
        """The nearest index, at or above this one, before which a line may be put, or -1."""
        instructions = self.instructions
        while index >= 0 and _is_midline(instructions[index]):
            index -= 1
        for earlier in range(index - 1, max(index - _LONGEST_CLAUSE - 1, -1), -1):
            name, operands = (
                instructions[earlier].opcode.operation,
                instructions[earlier].statement.operands,
            )
            if name == "s_clause" and operands:
                is_inside = index - earlier <= ((operands[0].value or 0) & 63) + 1
            elif name == "s_getpc_b64":
                rest = instructions[index : earlier + _LONGEST_PC_SEQUENCE]
                is_inside = any(_counts_from_pc(later) for later in rest)
            else:
                continue
            if is_inside:
                return self.outside_sequences(earlier)
        return index


def _is_midline(instruction: Instruction) -> bool:
    passage = instruction.passage
    return isinstance(passage, DecodedWords) and instruction.statement in passage.midline


def _counts_from_pc(instruction: Instruction) -> bool:
    has_address = any(operand.address for operand in instruction.statement.operands)
    return has_address and not instruction.opcode.transfer


class _Use(NamedTuple):
    stretch: Stretch
    place: int
    causes: Sequence[Flight]


class Placer:
    def __init__(self, model: ProgramModel, root: str) -> None:
        self._model = model
        self._root = root
        self.pins = Pins(model)
        self._statements_at = cache(model.program.statements_at)

    @cached_property
    def retargeter(self) -> Retargeter:
        from waitlens_engine.fixes.retargeting import Retargeter

        return Retargeter(self._model)

    def repairs(
        self, hazards: Sequence[tuple[Place, Sequence[Flight]]], staying: Container[Place] = ()
    ) -> list[Repair | str]:
        """For each hazard, its repair or the reason why there is none.

        No earlier wait is tightened for the uses in `staying`.
        """
        around = cache(Stretch)
        uses = []
        for (function, node, offset), causes in hazards:
            stretch = around(function.flow, node)
            uses.append(_Use(stretch, stretch.start + offset, causes))
        nearest = [self._repair(use, use.place, in_body=True) for use in uses]
        asked: dict[Span, list[Wait]] = {}
        for repair in nearest:
            if isinstance(repair, Repair):
                asked.setdefault(repair.above, []).append(repair.wait)
        agreed = {span: self._suits_every_expansion(span, each) for span, each in asked.items()}
        placed = [
            repair if isinstance(repair, str) or agreed[repair.above] else self._above_the_line(use)
            for repair, use in zip(nearest, uses, strict=True)
        ]
        return [
            self._with_offsets(repair if use in staying else self._or_earlier(use, causes, repair))
            for (use, causes), repair in zip(hazards, placed, strict=True)
        ]

    def _with_offsets(self, repair: Repair | str) -> Repair | str:
        if isinstance(repair, str) or repair.shift is None:
            return repair
        offsets = self.retargeter.edits({repair.shift.anchor: repair.shift.words})
        if offsets is None:
            return PINNED
        return repair._replace(shift=repair.shift._replace(offsets=tuple(offsets)))

    def _or_earlier(
        self, use: Place, causes: Sequence[Flight], repair: Repair | str
    ) -> Repair | str:
        """An earlier wait is tightened instead if it serves nothing, or if code must not move."""
        is_placed = isinstance(repair, Repair) and repair.shift is None
        if isinstance(repair, Repair) and _take_all(self._model, repair.neighbours, repair.wait):
            return repair
        found = last_waits(use, causes) if is_placed else self._last_with_room(use, causes)
        if len(found) != 1 or not self._may_tighten(found[0].instruction):
            return repair
        (place,) = found
        wait, pending = place.instruction, dict(replay.before([place]).pending)
        if any(issue not in pending for issue, _ in causes):
            return repair
        needed = wait_for((issue, pending[issue]) for issue, _ in causes)
        if not _take_all(self._model, [wait], needed) or (
            is_placed and not _is_idle(place, needed)
        ):
            return repair
        return Repair(self._model.span(wait), needed, (wait,))

    def _last_with_room(self, use: Place, causes: Sequence[Flight]) -> list[Place]:
        """As `last_waits`, but a wait that only could name their counters is found too."""
        operations, needed = {issue.instruction for issue, _ in causes}, wait_for(causes)

        def stops(each: Instruction) -> bool:
            if each.wait is None:
                return each in operations
            return _take_all(self._model, [each], needed) and self._may_tighten(each)

        nearest = [place for place in dict.fromkeys(places_behind(use, stops)) if place.run]
        is_one_wait = len(nearest) == 1 and nearest[0].instruction not in operations
        return nearest if is_one_wait else last_waits(use, causes)

    def _may_tighten(self, wait: Instruction) -> bool:
        is_written_once = wait.wait is not None and not wait.statement.frames
        return is_written_once and is_rewritable(self._model, wait)

    def _suits_every_expansion(self, span: Span, needed: list[Wait]) -> bool:
        expansions = self._statements_at(span.path, span.line, span.line + 1)
        frames = [frame for _, statement in expansions for frame in statement.frames]
        if all(frame.kind == "include" for frame in frames):
            return len(expansions) == 1
        # Other files may expand an included body in other ways.
        is_alike = len(needed) == len(expansions) and all(wait == needed[0] for wait in needed)
        return is_alike and span.path == self._root

    def _above_the_line(self, use: _Use) -> Repair | str:
        """Above the whole macro call, if that is straight code from after the operation."""
        model, stretch = self._model, use.stretch
        line = model.span(stretch.instructions[use.place])
        _, first = self._statements_at(line.path, line.line, line.line + 1)[0]
        index = stretch.index_of.get(first)
        labels = stretch.instructions[0].passage.labels if index == 0 else ()
        if index is None or any(model.program.label_span(name)[:2] == line[:2] for name in labels):
            return _IN_BODY
        repair = self._repair(use, index, in_body=False)
        return _IN_BODY if repair == _NO_ROOM else repair

    def _repair(self, use: _Use, wanted: int, in_body: bool) -> Repair | str:
        stretch, place, causes = use
        index = stretch.outside_sequences(wanted)
        if index < 0 or place - index > _FARTHEST:
            return _NO_ROOM
        model, anchor = self._model, stretch.instructions[index]
        passed = [i for between in stretch.instructions[index:place] for i in between.issues]
        queues = [issue.queue for issue in passed if not issue.queue.disorder]
        ages = [(issue, age - queues.count(issue.queue)) for issue, age in causes]
        if any(age < 0 or issue in passed for issue, age in ages):
            return _NO_ROOM
        block = stretch.block_at(index)
        neighbours: list[Instruction] = []
        for earlier in map(stretch.instructions.__getitem__, reversed(range(index))):
            if earlier.wait is None or earlier.statement.frames:
                break
            if is_rewritable(model, earlier):
                neighbours.append(earlier)
        wait = wait_for(ages)
        shift = None
        if self.pins.hold(block) and (left := _left_over(model, neighbours, wait)):
            if anchor.statement.frames or self.pins.hold_for_firmware(block):
                return PINNED
            shift = Shift(anchor, len(waits.assembly_for(left, model.target)), ())
        above = written_span(model, anchor) if in_body else model.span(anchor)
        reason = ""
        if index != place:
            is_call = not in_body and anchor.statement.frames
            reason = "the macro call" if is_call else f"`{anchor.opcode.name}`"
        return Repair(above, wait, tuple(neighbours), reason, shift=shift)


def _take_all(model: ProgramModel, neighbours: Sequence[Instruction], wait: Wait) -> bool:
    return not _left_over(model, neighbours, wait)


def _left_over(model: ProgramModel, neighbours: Sequence[Instruction], wait: Wait) -> Wait:
    """The part of the wait that none of them has a field for."""
    fields = {c for other in neighbours for c in waits.counters_in(other.opcode.name, model.target)}
    return {counter: count for counter, count in wait.items() if counter not in fields}


def last_waits(use: Place, causes: Sequence[Flight]) -> list[Place]:
    """On each path to the use, the last wait on their counters, or else one of the operations."""
    operations, counters = {issue.instruction for issue, _ in causes}, wait_for(causes).keys()
    found = places_behind(use, lambda i: i in operations or not counters.isdisjoint(i.wait or ()))
    return [place for place in dict.fromkeys(found) if place.run]


def _is_idle(wait: Place, needed: Wait) -> bool:
    """Whether it retires nothing on these counters, and so was meant for the later use."""
    retired = wait.function.runs[wait.node].retired
    fields = [field for field in wait.instruction.fields if field.counter in needed]
    return len(fields) == len(needed) and not any(field in retired for field in fields)
