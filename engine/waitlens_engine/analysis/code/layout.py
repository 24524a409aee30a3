"""Cuts a program into basic blocks, and says how they follow each other."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, compress, count, pairwise, repeat
from operator import attrgetter
from typing import Any

from waitlens_engine.analysis.code.blocks import Block, branch_distance
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.asm.program import DATA, Passage, Program, Statement, by_section
from waitlens_engine.base.memo import Memos
from waitlens_engine.isa.opcodes import Transfer, classify

_FUNCTION_END = ".Lfunc_end"
_GETPC_SIZE = 4
_DIRECT = (Transfer.BRANCH, Transfer.CONDITIONAL)


class _Cut:
    """One passage's part of a layout."""

    __slots__ = ("blocks", "ends_function", "labelled", "numeric_branches")

    def __init__(self, passage: Passage, leaders: frozenset[Statement]) -> None:
        statements = passage.statements
        mnemonics = [statement.mnemonic for statement in statements]
        ending = set(filter(_ends_block, set(mnemonics)))
        ends = list(compress(count(1), map(ending.__contains__, mnemonics))) if ending else []
        cuts = {0, len(statements), *ends}
        if leaders:
            cuts.update(i for i, statement in enumerate(statements) if statement in leaders)
        blocks = [Block(passage, statements[start:stop]) for start, stop in pairwise(sorted(cuts))]
        self.blocks = blocks or [Block(passage, [])]
        self.labelled = [(label, self.blocks[0]) for label in passage.labels]
        self.ends_function = any(label.startswith(_FUNCTION_END) for label in passage.labels)
        self.numeric_branches: list[tuple[Passage, Statement, int]] = []
        """Each with its distance in bytes."""
        for end in ends:
            distance = branch_distance(last := statements[end - 1])
            if distance is not None and _may_count_bytes(last.mnemonic):
                self.numeric_branches.append((passage, last, distance))


@lru_cache(1 << 12)
def _ends_block(mnemonic: str) -> bool:
    return classify(mnemonic).transfer != Transfer.NEXT or mnemonic in ("s_trap", DATA)


def _may_count_bytes(mnemonic: str) -> bool:
    opcode = classify(mnemonic)
    return opcode.transfer in _DIRECT or opcode.operation in ("s_call_b64", "s_add_pc_i64")


class Layout:
    """The blocks of one version, and how they follow each other."""

    def __init__(
        self, program: Program, memos: Memos, counted: Iterable[tuple[Passage, Statement]]
    ) -> None:
        """`counted` are statements that a jump through a register reaches by counting bytes."""
        self.program = program
        # Each keystroke comes here, so no loop over all the passages runs Python code.
        passages, cut_of = program.passages, memos(_Cut)
        cuts = self._cuts = cut_of.each(zip(passages, repeat(frozenset[Statement]())))
        self.numeric_targets: dict[Statement, Statement] = {}
        leaders: dict[Passage, set[Statement]] = {}
        for passage, statement in counted:
            leaders.setdefault(passage, set()).add(statement)
        for passage, branch, distance in _joined(cuts, "numeric_branches"):
            if found := program.statement_after(passage, branch, distance):
                leaders.setdefault(found[0], set()).add(found[1])
                self.numeric_targets[branch] = found[1]
        for index in compress(count(), map(leaders.__contains__, passages)) if leaders else ():
            cuts[index] = cut_of(passages[index], frozenset(leaders[passages[index]]))
        blocks: list[list[Block]] = list(map(attrgetter("blocks"), cuts))
        self.blocks_of = dict(zip(passages, blocks, strict=True))
        self.blocks = list(chain.from_iterable(blocks))
        self.starting_with = {
            block.statements[0]: block for passage in leaders for block in self.blocks_of[passage]
        }

    @cached_property
    def position(self) -> dict[Block, int]:
        return dict(zip(self.blocks, count(), strict=False))

    @cached_property
    def following(self) -> Mapping[Block, Block]:
        return self._links.following

    @cached_property
    def labelled(self) -> Mapping[str, Block | None]:
        """None for a label at the very end of a compiled function."""
        return self._links.labelled

    def block_of(self, passage: Passage, statement: Statement) -> Block:
        return next(block for block in self.blocks_of[passage] if statement in block.offsets)

    def position_of(self, instruction: Instruction) -> tuple[int, int]:
        block = self.block_of(instruction.passage, instruction.statement)
        return self.position[block], block.offsets[instruction.statement]

    def opens_section(self, block: Block) -> bool:
        return block in self._links.openers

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

    @cached_property
    def _links(self) -> _Links:
        """A version that keeps its flow graphs needs none."""
        return _Links(self.program, dict(zip(self.program.passages, self._cuts, strict=True)))


class _Links:
    def __init__(self, program: Program, cut_of: Mapping[Passage, _Cut]) -> None:
        self.following: dict[Block, Block] = {}
        self.labelled: dict[str, Block | None] = {}
        self.openers: set[Block] = set()
        """The first block of each section that has statements."""
        for section in by_section(program.passages):
            cuts = list(map(cut_of.__getitem__, section))
            self.following.update(pairwise(_joined(cuts, "blocks")))
            self.labelled.update(_joined(cuts, "labelled"))
            if opener := next((each for each in section if each.statements), None):
                self.openers.add(cut_of[opener].blocks[0])
            if any(map(attrgetter("ends_function"), cuts)):
                self._part_functions(cuts, program.functions)

    def _part_functions(self, section: Sequence[_Cut], functions: Container[str]) -> None:
        """A compiled function that just stops does not run on into the next."""
        previous: Block | None = None
        labels: list[str] = []
        ended: tuple[Block | None, list[str]] | None = None
        for cut in section:
            passage = cut.blocks[0].passage
            for label in passage.labels:
                if label.startswith(_FUNCTION_END):
                    ended = previous, labels[:]
                elif ended and label in functions:
                    if ended[0]:
                        del self.following[ended[0]]
                    self.labelled.update(dict.fromkeys(ended[1]))
                    ended = None
                labels += [] if label in functions else [label]
            if passage.statements:
                labels, ended = [], None
            previous = cut.blocks[-1]


def _joined(cuts: Iterable[_Cut], attribute: str) -> Iterator[Any]:
    return chain.from_iterable(map(attrgetter(attribute), cuts))
