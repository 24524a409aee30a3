"""Basic blocks, which last as long as their passages do."""

from __future__ import annotations

from functools import cached_property, reduce
from operator import or_

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.lowering import Lowering, labels_in, takes_address
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.analysis.values.block_values import BlockValues
from waitlens_engine.asm.program import DATA, Passage, Statement
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Transfer

_ABORTING_TRAP = 2
"""Its number in the ABI of HSA's trap handler."""


class Code:
    """A block's instructions, under the mode in which it is entered."""

    def __init__(self, block: Block, lowering: Lowering, mode: Mode) -> None:
        self.block = block
        self.mode = mode
        self._generation = lowering.target.generation
        lowered = lowering.lower(block.passage, block.statements, mode)
        instructions, self.acting, rare, self.mode_after = lowered
        self.instructions = instructions
        self.rare = rare
        """Those with a flaw, barriers, messages, and a few more. Most blocks have none."""
        self.writes = _union([instruction.writes for instruction in instructions])
        self.has_barrier = self.takes_address = self.may_write_anything = False
        self.addressed: list[str] = []
        """The labels whose addresses it computes with."""
        for instruction in rare:
            self.has_barrier |= instruction.is_barrier
            self.takes_address |= takes_address(instruction.decoded)
            self.addressed += labels_in(instruction.decoded)
            if instruction.decoded.may_write_anything:
                self.may_write_anything, self.writes = True, -1
        self.transfer = _transfer_of(instructions[-1]) if instructions else Transfer.NEXT
        self.counts: dict[tuple[Counter, int], tuple[int, int]] = {}
        """Filled by `occupancy` as it needs them."""
        self.pointer_changes: dict[
            tuple[int, int], tuple[int, frozenset[tuple[int, int]], bool]
        ] = {}
        """Filled by `pointer_moves` in the same way."""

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
    return reduce(or_, filter(None, registers), 0)


def _transfer_of(last: Instruction) -> Transfer:
    operands = last.statement.operands
    aborts = last.opcode.name == "s_trap" and operands and operands[0].value == _ABORTING_TRAP
    return Transfer.END if aborts or last.opcode.name == DATA else last.opcode.transfer


def branch_distance(branch: Statement) -> int | None:
    """In bytes from the branch's end, if it is given as a number."""
    offset = branch.operands[-1].value if branch.operands else None
    if offset is None or branch.mnemonic == "s_add_pc_i64":
        return offset
    return 4 * ((offset + 0x8000) % 0x10000 - 0x8000)
