"""Every number in a section that counts its bytes, if all of them can be known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from waitlens_engine.analysis.calls.pointers import Counted, Labelled
from waitlens_engine.analysis.code.blocks import branch_distance
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.values.terms import ONES, signed
from waitlens_engine.asm.expand.output import DecodedWords, Fill
from waitlens_engine.asm.program import UNREAD, Passage, Statement
from waitlens_engine.asm.syntax.columns import code_of
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.fixes.other_arms import OtherArms
from waitlens_engine.fixes.pins import THROUGH_REGISTERS, is_padded, jump_addresses
from waitlens_engine.isa.opcodes import Transfer, classify
from waitlens_engine.isa.registers import lowest

_GETPC = "s_getpc_b64"
_ADDITIONS = ("s_add_i32", "s_add_u32", "s_add_co_i32", "s_add_co_u32")
_SUBTRACTIONS = ("s_sub_u32", "s_sub_co_u32")
_LONGEST_SUM = 3
"""The most instructions after an `s_getpc` that work out the low word of its target."""
_PLAIN_WORDS = re.compile(r"\s*\.long[ \t]+(0x[\da-fA-F]++[, ]*+)++")
_DIRECTIVE = re.compile(r"\s*+(?:[\w.$]++:\s*+)*+(\.|[\w.$]++\s*=)")


class UnprovedError(Exception):
    """Something may count bytes in a way that cannot be corrected."""


class ByteCount(NamedTuple):
    """A number that leads from the end of one statement to the start of another."""

    origin: int
    target: int
    """Both are indices in the section."""
    passage: Passage
    statement: Statement
    operand: int
    """With the two before it, where the number is written."""
    is_branch: bool
    """A branch counts words in 16 bits. The sum after an `s_getpc` counts bytes in 32."""
    sign: int = 1
    """-1 if the number is subtracted."""


class SectionSurvey:
    """Raises `UnprovedError` unless `counts` is all that depends on the section's sizes."""

    def __init__(self, model: ProgramModel, section: str) -> None:
        self._model = model
        passages = [each for each in model.program.passages if each.section == section]
        self._labels = {label for passage in passages for label in passage.labels}
        self._check_file(section)
        self._code: list[tuple[Passage, Statement]] = []
        self._entered: set[int] = set()
        padded = []
        for passage in passages:
            if is_padded(passage):
                padded.append(len(self._code))
            if passage.labels:
                self._entered.add(len(self._code))
            self._code += [(passage, statement) for statement in passage.statements]
        self.index_of = {statement: index for index, (_, statement) in enumerate(self._code)}
        self._jumps = self._jumps_by_getpc()
        self.counts = list(self._counts())
        # Padding changes with the size of all the code above it.
        _require(not any(_spans(count, index) for index in padded for count in self.counts))
        targets = self._entered | {count.target for count in self.counts}
        for count in self.counts:
            if not count.is_branch:
                inside = range(count.origin + 1, count.origin + 1 + _LONGEST_SUM)
                _require(targets.isdisjoint(inside[: len(self._sum_after(count.origin))]))

    def _check_file(self, section: str) -> None:
        model, arms = self._model, OtherArms(self._model)
        program, flows = model.program, [function.flow for function in model.functions]
        # The arms of a preprocessor's conditions are not known.
        _require(not (program.findings or model.failures or program.path.endswith(".S")))
        _require(not any(flow.lost or arms.varying_line(flow) is not None for flow in flows))
        _require(not (program.fixed_places or arms.may_count_bytes()))
        _require(not any(isinstance(p, Fill) and p.section == section for p in program.undecoded))
        for path in (program.path, *program.files):
            _require(not any(map(self._measures_from_a_label, program.lines(path))))

    def _measures_from_a_label(self, line: str) -> bool:
        """As `.size kernel, 512`, `.quad kernel + 256` and `entry = kernel + 8` do."""
        if _PLAIN_WORDS.fullmatch(line) or not (head := _DIRECTIVE.match(line)):
            return False
        words = re.findall(r"[\w.$]+", code_of(line)[head.start(1) :])
        has_number = any(word[0].isdecimal() for word in words)
        return has_number and not self._labels.isdisjoint(words)

    def _jumps_by_getpc(self) -> dict[Statement, set[int | None]]:
        """The distances that jumps take from each. None is a distance to a label."""
        found: dict[Statement, set[int | None]] = {}
        for function in self._model.functions:
            takes_address = any(node.code.takes_address for node in function.flow.nodes)
            for value in jump_addresses(self._model, function.flow):
                # An unknown address may have been worked out from one in this file.
                _require(value is not None or not takes_address)
                if isinstance(value, Counted):
                    found.setdefault(value.origin, set()).add(value.distance)
                elif isinstance(value, Labelled) and value.base:
                    found.setdefault(value.base.origin, set()).add(None)
        return found

    def _counts(self) -> Iterator[ByteCount]:
        matters = cache(_may_use_addresses)
        for index, (passage, statement) in enumerate(self._code):
            if not matters(statement.mnemonic):
                if not isinstance(passage, DecodedWords) and self._names_a_label(statement):
                    _require(self._adds_label_to_pc(index))
                continue
            operation = classify(statement.mnemonic).operation
            if operation == _GETPC:
                yield from self._from_getpc(index)
            elif operation not in THROUGH_REGISTERS:
                yield from self._from_branch(index)

    def _names_a_label(self, statement: Statement) -> bool:
        addresses = [each.address for each in statement.operands if each.address]
        return any(each.label in self._labels or each.anchor for each in addresses)

    def _adds_label_to_pc(self, index: int) -> bool:
        """Tensile's `s_add_i32 s2, label, 4` just after an `s_getpc`, which needs no correction."""
        getpc, statement = self._code[max(index - 1, 0)][1], self._code[index][1]
        if self._jumps.get(getpc) != {None} or statement.mnemonic not in _ADDITIONS:
            return False
        address, correction = statement.operands[1].address, statement.operands[-1].value
        return address is not None and not any(address[1:]) and correction == 4

    def _from_branch(self, index: int) -> Iterator[ByteCount]:
        passage, statement = self._code[index]
        opcode = classify(statement.mnemonic)
        is_direct = opcode.transfer in (Transfer.BRANCH, Transfer.CONDITIONAL)
        _require(bool(statement.operands) and (is_direct or opcode.operation == "s_call_b64"))
        if address := statement.operands[-1].address:
            _require(not any(address[1:]))
            return
        target = self._model.layout.numeric_targets.get(statement)
        if branch_distance(statement) is None or target is None or target not in self.index_of:
            raise UnprovedError
        last = len(statement.operands) - 1
        yield ByteCount(index, self.index_of[target], passage, statement, last, is_branch=True)

    def _from_getpc(self, index: int) -> Iterator[ByteCount]:
        """The constant is found by the shape of the sum, and every jump must agree with it."""
        passage, getpc = self._code[index]
        if self._jumps.get(getpc) == {None}:
            return
        first, *rest = steps = self._sum_after(index)
        constants = {
            position: signed(operand.value & ONES)
            for position, operand in enumerate(first.operands)
            if operand.value is not None
        }
        _require(len(constants) == (2 if rest else 1))
        total, sign = sum(constants.values()), -1 if steps[-1].mnemonic in _SUBTRACTIONS else 1
        if len(steps) == _LONGEST_SUM and total < 0:
            sign = -sign
        found = self._model.program.statement_after(passage, getpc, sign * total)
        if found is None or self._jumps.get(getpc) != {sign * total}:
            raise UnprovedError
        operand = max(constants, key=lambda position: abs(constants[position]))
        target = self.index_of[found[1]]
        yield ByteCount(index, target, *self._code[index + 1], operand, False, sign)

    def _sum_after(self, index: int) -> list[Statement]:
        """`pc ± constant`, or `pc ± (a + b)` through a register, perhaps with an `s_abs_i32`."""
        low = lowest(self._code[index][1].operands[0].registers)
        steps = [statement for _, statement in self._code[index + 1 : index + 1 + _LONGEST_SUM]]
        addend = 0
        for count, step in enumerate(steps, 1):
            held = [operand.registers for operand in step.operands]
            if step.mnemonic in (*_ADDITIONS, *_SUBTRACTIONS) and held == [low, low, addend]:
                return steps[:count]
            if count == 1 and step.mnemonic in _ADDITIONS and held[1:] == [0, 0]:
                addend = held[0]
            else:
                _require(count == 2 and step.mnemonic == "s_abs_i32" and held == [addend] * 2)
        raise UnprovedError


def _may_use_addresses(mnemonic: str) -> bool:
    opcode = classify(mnemonic)
    is_jump = opcode.transfer not in (Transfer.NEXT, Transfer.END)
    is_relative = opcode.operation == _GETPC or mnemonic.endswith("_pc_rel")
    return is_jump or is_relative or mnemonic in UNREAD


def _spans(count: ByteCount, index: int) -> bool:
    """Whether bytes just before the statement with this index lie between the two ends."""
    return (count.origin < index) != (count.target < index)


def _require(condition: bool) -> None:
    if not condition:
        raise UnprovedError
