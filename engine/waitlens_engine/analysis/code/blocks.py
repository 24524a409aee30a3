"""Cuts a program into basic blocks, which last as long as their passages do."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, reduce
from itertools import pairwise
from operator import or_

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.lowering import Lowering, labels_in, takes_address
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.analysis.values.block_values import BlockValues
from waitlens_engine.asm.program import DATA, Passage, Program, Statement, by_section
from waitlens_engine.base.memo import Memos
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Transfer, classify

_FUNCTION_END = ".Lfunc_end"
_GETPC_SIZE = 4
_DIRECT = (Transfer.BRANCH, Transfer.CONDITIONAL)
_ABORTING_TRAP = 2
"""Its number in the ABI of HSA's trap handler."""


class Code:
    """A block's instructions, under the mode in which it is entered."""

    def __init__(self, block: Block, lowering: Lowering, mode: Mode) -> None:
        self.block = block
        self.mode = mode
        self._generation = lowering.target.generation
        instructions, rare, self.mode_after = lowering.lower(block.passage, block.statements, mode)
        self.instructions = instructions
        self.acting = [instruction for instruction in instructions if not instruction.is_plain]
        self.writes = _union([instruction.writes for instruction in instructions])
        self.has_barrier = self.takes_address = False
        self.addressed: list[str] = []
        """The labels whose addresses it computes with."""
        for instruction in rare:
            self.has_barrier |= instruction.is_barrier
            self.takes_address |= takes_address(instruction.decoded)
            self.addressed += labels_in(instruction.decoded)
            if instruction.decoded.may_write_anything:
                self.writes = -1
        self.transfer = _transfer_of(instructions[-1]) if instructions else Transfer.NEXT
        self.counts: dict[tuple[Counter, int], tuple[int, int]] = {}
        """Filled by `occupancy` as it needs them."""

    @cached_property
    def values(self) -> BlockValues:
        decoded = [each.decoded for each in self.instructions]
        return BlockValues(decoded, self.mode.wave_size, self._generation < 10)

    @cached_property
    def touches(self) -> int:
        return _union([instruction.touches for instruction in self.instructions])


class Block:
    def __init__(self, passage: Passage, statements: list[Statement]) -> None:
        self.passage = passage
        self.statements = statements
        self.codes: dict[Mode, Code] = {}

    @cached_property
    def offsets(self) -> dict[Statement, int]:
        return {statement: offset for offset, statement in enumerate(self.statements)}

    def code(self, lowering: Lowering, mode: Mode) -> Code:
        code = self.codes.get(mode)
        if code is None:
            code = self.codes[mode] = Code(self, lowering, mode)
        return code


def _union(registers: list[int]) -> int:
    return reduce(or_, registers, 0)


def _transfer_of(last: Instruction) -> Transfer:
    operands = last.statement.operands
    aborts = last.opcode.name == "s_trap" and operands and operands[0].value == _ABORTING_TRAP
    return Transfer.END if aborts or last.opcode.name == DATA else last.opcode.transfer


def _blocks(passage: Passage, leaders: frozenset[Statement]) -> list[Block]:
    statements = passage.statements
    ending = {name for name in {s.mnemonic for s in statements} if _ends_block(name)}
    cuts = {0, len(statements)}
    cuts.update(i + 1 for i, statement in enumerate(statements) if statement.mnemonic in ending)
    if leaders:
        cuts.update(i for i, statement in enumerate(statements) if statement in leaders)
    blocks = [Block(passage, statements[start:stop]) for start, stop in pairwise(sorted(cuts))]
    return blocks or [Block(passage, [])]


def _ends_block(mnemonic: str) -> bool:
    return classify(mnemonic).transfer != Transfer.NEXT or mnemonic in ("s_trap", DATA)


def _numeric_branches(passage: Passage) -> list[tuple[Statement, int]]:
    """Each with its distance in bytes."""
    counting = set(filter(_may_count_bytes, {each.mnemonic for each in passage.statements}))
    return [
        (statement, distance)
        for statement in passage.statements
        if statement.mnemonic in counting and (distance := branch_distance(statement)) is not None
    ]


def _may_count_bytes(mnemonic: str) -> bool:
    opcode = classify(mnemonic)
    return opcode.transfer in _DIRECT or opcode.operation in ("s_call_b64", "s_add_pc_i64")


def branch_distance(branch: Statement) -> int | None:
    """In bytes from the branch's end, if it is given as a number."""
    offset = branch.operands[-1].value if branch.operands else None
    if offset is None or branch.mnemonic == "s_add_pc_i64":
        return offset
    return 4 * ((offset + 0x8000) % 0x10000 - 0x8000)


class Layout:
    """The blocks of one version, and how they follow each other."""

    def __init__(
        self, program: Program, memos: Memos, counted: Iterable[tuple[Passage, Statement]]
    ) -> None:
        """`counted` are statements that a jump through a register reaches by counting bytes."""
        self.program = program
        blocks_in, numeric_branches = memos(_blocks), memos(_numeric_branches)
        self.numeric_targets: dict[Statement, Statement] = {}
        leaders: dict[Passage, set[Statement]] = {}
        for passage, statement in counted:
            leaders.setdefault(passage, set()).add(statement)
        for passage in program.passages:
            for branch, distance in numeric_branches(passage):
                if found := program.statement_after(passage, branch, distance):
                    leaders.setdefault(found[0], set()).add(found[1])
                    self.numeric_targets[branch] = found[1]
        self.blocks: list[Block] = []
        self.blocks_of: dict[Passage, list[Block]] = {}
        self.following: dict[Block, Block] = {}
        self.labelled: dict[str, Block | None] = {}
        """None for a label at the very end of a compiled function."""
        for passage in program.passages:
            blocks = self.blocks_of[passage] = blocks_in(
                passage, frozenset(leaders.get(passage, ()))
            )
            self.blocks += blocks
            self.following.update(pairwise(blocks))
        self._openers: set[Block] = set()
        for section in by_section(program.passages):
            self._chain(section)
        self.starting_with = {
            block.statements[0]: block for passage in leaders for block in self.blocks_of[passage]
        }
        self.position = {block: index for index, block in enumerate(self.blocks)}

    def block_of(self, passage: Passage, statement: Statement) -> Block:
        return next(block for block in self.blocks_of[passage] if statement in block.offsets)

    def position_of(self, instruction: Instruction) -> tuple[int, int]:
        block = self.block_of(instruction.passage, instruction.statement)
        return self.position[block], block.offsets[instruction.statement]

    def opens_section(self, block: Block) -> bool:
        return block in self._openers

    def is_data(self, block: Block) -> bool:
        while not block.statements and block in self.following:
            block = self.following[block]
        return not block.statements or block.statements[0].mnemonic == DATA

    def bytes_before(self, passage: Passage, getpc: Statement, label: str) -> int | None:
        """From the label to the `s_getpc`'s end, if the label stands just before or after it."""
        first, block = self.labelled.get(label), self.block_of(passage, getpc)
        while first and not first.statements and self.following.get(first):
            first = self.following[first]
        if first is block and block.statements[0] is getpc:
            return _GETPC_SIZE
        is_next = block.statements[-1] is getpc and self.following.get(block) is first
        return 0 if is_next and first and first.passage.alignment == 1 else None

    def _chain(self, section: list[Passage]) -> None:
        """Links each passage to the next, but for a compiled function that just stops."""
        previous: Block | None = None
        labels: list[str] = []
        ended: tuple[Block | None, list[str]] | None = None
        self._openers.update([self.blocks_of[each][0] for each in section if each.statements][:1])
        for passage in section:
            first, last = self.blocks_of[passage][0], self.blocks_of[passage][-1]
            if previous:
                self.following[previous] = first
            for label in passage.labels:
                if label.startswith(_FUNCTION_END):
                    ended = previous, labels[:]
                elif ended and label in self.program.functions:
                    if ended[0]:
                        del self.following[ended[0]]
                    self.labelled.update(dict.fromkeys(ended[1]))
                    ended = None
                self.labelled[label] = first
                labels += [] if label in self.program.functions else [label]
            if passage.statements:
                labels, ended = [], None
            previous = last
