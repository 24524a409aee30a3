"""Turns the lines of a body into statements, and remembers them by their text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, filterfalse
from operator import itemgetter
from sys import intern
from typing import Any

from waitlens_engine.base.source import indentation
from waitlens_engine.mir import opcode_flags
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.mir.operands import (
    UnknownRegisterError,
    block_number,
    read_memory_operand,
    read_operand,
)
from waitlens_engine.mir.statements import (
    BundleEnd,
    Label,
    LiveIns,
    MachineInstruction,
    MachineOperand,
    MemoryOperand,
    Mistake,
    Statement,
    Successors,
)
from waitlens_engine.mir.syntax import LONGEST_LINE, LineShape, Part, shapes_of, templates_of
from waitlens_engine.mir.verifier.instructions import operand_mistake

_BATCH = 512
_TOO_LONG = Mistake(0, 1, f"this line is longer than the limit of {LONGEST_LINE:,} characters")


class _Form:
    """Where the parts stand in every instruction of one template."""

    __slots__ = ("layout", "memory", "operands", "texts", "ties")

    def __init__(self, template: bytes, shape: LineShape) -> None:
        (opcode,) = shape.of_kind("opcode")
        self.operands = shape.operands()
        self.memory = shape.of_kind("memory_operand")
        results = sum(part.columns.start < opcode.columns.start for part in self.operands)
        opens_bundle = template[: shape.end].endswith(b"{")
        self.layout = shape.start, shape.end, opcode.columns, results, opens_bundle
        self.texts = _texts_of(self.operands)
        self.ties: dict[str, list[tuple[int, int]]] = {}
        """For each opcode that makes the template sound, the pairs that must be one register."""


class LineReader:
    """Each line is read as if it stood alone, so what came before never changes the result."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint = checkpoint
        self._statements: dict[str, Statement] = {}
        self._notable: set[str] = set()
        self._forms: dict[bytes, _Form | LineShape | None] = {}
        self._operands: dict[str, MachineOperand] = {}
        self._memory: dict[str, MemoryOperand] = {}

    def statements(self, lines: Sequence[str]) -> list[Statement]:
        known = self._statements
        new = list(dict.fromkeys(filterfalse(known.__contains__, lines)))
        for first in range(0, len(new), _BATCH):
            self._checkpoint()
            self._read(new[first : first + _BATCH])
        return list(map(known.__getitem__, lines))

    def notable(self, lines: Sequence[str]) -> list[int]:
        """Of lines that were just read, the indices of those that their function must look at.

        The others are blank, or are sound instructions that name no block or virtual register.
        """
        return list(compress(count(), map(self._notable.__contains__, lines)))

    def forget_all_but(self, lines: Sequence[str]) -> None:
        """Keeps memory flat over a long run of edits."""
        if len(self._statements) > 2 * len(lines) + 1000:
            known = self._statements
            self._statements = {line: known[line] for line in lines if line in known}
            self._notable &= self._statements.keys()
            self._forms.clear()
            self._operands.clear()
            self._memory.clear()

    def _read(self, lines: list[str]) -> None:
        """This runs for every distinct line, so the common case makes no call in Python."""
        if max(map(len, lines)) > LONGEST_LINE:
            for line in (line for line in lines if len(line) > LONGEST_LINE):
                self._keep(line, _TOO_LONG)
            lines = [line if len(line) <= LONGEST_LINE else "" for line in lines]
        statements, operand_of, new = self._statements, self._operands.__getitem__, tuple.__new__
        for line, form in zip(lines, self._forms_of(lines), strict=True):
            if not isinstance(form, _Form):
                self._keep(line, _other_statement(line, form) if form else None)
                continue
            try:
                operands = tuple(map(operand_of, form.texts(line)))
            except KeyError:
                if not self._learn_operands(line, form):
                    continue
                operands = tuple(map(operand_of, form.texts(line)))
            start, end, opcode_columns, results, opens_bundle = form.layout
            memory = self._memory_operands(line, form.memory) if form.memory else ()
            opcode = intern(line[opcode_columns])
            before, after = operands[:results], operands[results:]
            fields = line, start, end, opcode, before, after, memory, opens_bundle
            instruction = statements[line] = new(MachineInstruction, fields)
            ties = form.ties.get(opcode)
            if ties is None or (ties and _breaks_a_tie(operands, ties)):
                self._judge(instruction, form)

    def _forms_of(self, lines: list[str]) -> Iterator[_Form | LineShape | None]:
        forms, templates = self._forms, templates_of(lines)
        if new := [each for each in dict.fromkeys(templates) if each not in forms]:
            for template, shape in zip(new, shapes_of(new), strict=True):
                is_instruction = shape and shape.kind == "instruction"
                forms[template] = _Form(template, shape) if shape and is_instruction else shape
        return map(forms.__getitem__, templates)

    def _keep(self, line: str, statement: Statement) -> None:
        self._statements[line] = statement
        if statement is not None:
            self._notable.add(line)

    def _learn_operands(self, line: str, form: _Form) -> bool:
        """Returns False, and keeps the line as a mistake, if one of them cannot be read."""
        try:
            for text, part in zip(form.texts(line), form.operands, strict=True):
                if text not in self._operands:
                    self._operands[text] = read_operand(line, part)
        except UnknownRegisterError as error:
            self._keep(line, error.mistake)
            return False
        return True

    def _memory_operands(self, line: str, parts: list[Part]) -> tuple[MemoryOperand, ...]:
        known = self._memory
        for part in parts:
            if line[part.columns] not in known:
                known[line[part.columns]] = read_memory_operand(line, part)
        return tuple([known[line[part.columns]] for part in parts])

    def _judge(self, instruction: MachineInstruction, form: _Form) -> None:
        description = describe(instruction.opcode)
        operands = (*instruction.results, *instruction.operands)
        if (
            description is None
            or description.has(opcode_flags.TERMINATOR)
            or any(each.is_virtual or each.block is not None for each in operands)
            or any(each.sync_scope for each in instruction.memory)
            or instruction.opens_bundle
            or operand_mistake(instruction, description)
        ):
            self._notable.add(instruction.line)
        elif not any(each.is_implicit for each in operands[: len(description.operands)]):
            given = len(instruction.results) + len(instruction.explicit())
            tied = enumerate(
                each.tied_to for each in description.with_operands(given).operands[:given]
            )
            form.ties[instruction.opcode] = [(at, to) for at, to in tied if to is not None]


def _breaks_a_tie(operands: Sequence[MachineOperand], ties: list[tuple[int, int]]) -> bool:
    return any(operands[one].register != operands[other].register for one, other in ties)


def _texts_of(parts: list[Part]) -> Callable[[str], Any]:
    """A function that gives the text of each part in a line."""
    columns = [part.columns for part in parts]
    return itemgetter(*columns) if len(columns) > 1 else lambda line: [line[at] for at in columns]


def _other_statement(line: str, shape: LineShape) -> Statement:
    kind, start, end, parts = shape
    match kind:
        case "liveins":
            try:
                live = [read_operand(line, part) for part in shape.of_kind("register")]
            except UnknownRegisterError as error:
                return error.mistake
            return LiveIns(tuple(register.text for register in live))
        case "successors":
            places = [part.columns for part in shape.of_kind("block_reference")]
            numbers = (block_number(line[at][len("%bb.") :]) for at in places)
            return Successors(tuple(numbers), tuple((at.start, at.stop) for at in places))
        case "block_label" if parts and parts[0].kind == "block_name":
            name = line[parts[0].columns]
            return Label(block_number(name), f"bb.{name}", start - len("bb."))
        case "block_label":
            return Mistake(len(indentation(line)), end, "a block needs a number, as in `bb.0:`")
        case "bundle_end":
            return BundleEnd(start)
        case "incomplete":
            return Mistake(start, end, "this line is incomplete, or is not MIR")
    return Mistake(start, end, f"MIR cannot be read at `{line[start:end][:40]}`")
