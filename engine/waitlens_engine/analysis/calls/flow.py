"""The control-flow graph of one function.

A block has one node for each mode and each chain of local calls under which it runs, so a
subroutine returns to its own caller.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import TypeVar

from waitlens_engine.analysis.calls.pointers import NO_POINTERS, Counted
from waitlens_engine.analysis.code.blocks import Block, Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.asm.program import Passage, Statement
from waitlens_engine.base.columns import Columns
from waitlens_engine.base.enums import IntEnum
from waitlens_engine.ir.regions import Lineage, Shape
from waitlens_engine.isa.opcodes import Transfer

_Answer = TypeVar("_Answer")


class Exit(IntEnum):
    """What happens at the end of a node, besides going to its successors."""

    NOTHING = 0
    END = 1
    RETURN = 2
    """A return by LLVM's convention, which must leave no register in flight."""
    CALL = 3
    """A call by LLVM's convention, of a function that waits for everything."""
    OUT_OF_VIEW = 4
    """Execution goes on in code that is not part of this graph."""
    UNKNOWN = 5
    """An indirect jump or call whose target is unknown on at least one path."""


class Node:
    """It names its neighbours by index, so that versions can share it."""

    __slots__ = ("branch_to", "callers", "code", "exit", "index", "pointers", "successors")

    def __init__(self, index: int, code: Code, callers: tuple[Block, ...]) -> None:
        self.index = index
        self.code = code
        self.callers = callers
        self.pointers = NO_POINTERS
        """The code addresses that registers may hold at its start."""
        self.successors: list[int] = []
        self.branch_to: int | None = None
        """The target of its conditional branch, unless both ways lead to one node."""
        self.exit = Exit.NOTHING

    @property
    def forks(self) -> bool:
        return self.branch_to is not None


class Flow:
    """All that can run from one entry."""

    def __init__(self, name: str, starts_empty: bool) -> None:
        self.name = name
        self.starts_empty = starts_empty
        """Whether it is a kernel, which starts with nothing in flight."""
        self.nodes: list[Node] = []
        """The entry comes first."""
        self.lost: dict[Instruction, str] = {}
        """Jumps that could not be followed, and why."""
        self.counted: dict[Statement, Counted] = {}
        """Statements that are reached by counting bytes from an `s_getpc`."""
        self.uncut: list[tuple[Passage, Statement]] = []
        """Those of them that do not yet begin a block."""
        self.hand_made_calls: set[Statement] = set()
        """Each `s_getpc` that a jump with several targets comes back to."""
        self.tabled: set[Block] = set()
        """The functions of a table, whose registers decide which of them later calls enter."""
        self.modes_past_data: dict[Block, Mode] = {}
        """The code behind bytes that it runs into, with the mode in which it does so."""
        self.is_fenced = False
        """Whether it runs into code that an earlier function has, and was stopped there."""
        self.identity = object()
        """The same for a function in each version, even if it is renamed."""
        self.lineage: Lineage | None = None
        """How it stands to the same function in the last version that was finished."""
        self.former_shape: Shape | None = None
        """That of the graph which the lineage goes back to."""

    def column(self, question: Callable[[Code], _Answer]) -> Sequence[_Answer]:
        """A module-level function's answer for each node. After an edit, only new code is asked."""
        return self.codes.of(question)

    def nodes_where(self, question: Callable[[Code], object]) -> list[Node]:
        return list(compress(self.nodes, self.codes.of(question)))

    def nodes_in(self, block: Block) -> list[Node]:
        return [self.nodes[index] for index in self.indices_of.get(block, ())]

    @cached_property
    def codes(self) -> Columns[Code]:
        return Columns([node.code for node in self.nodes])

    @cached_property
    def indices_of(self) -> dict[Block, list[int]]:
        indices: dict[Block, list[int]] = {}
        for node in self.nodes:
            indices.setdefault(node.code.block, []).append(node.index)
        return indices

    @cached_property
    def shape(self) -> Shape:
        return Shape([node.successors for node in self.nodes])

    def rank(self, node: Node) -> int:
        return self.shape.rank[node.index]

    def successors(self, node: Node) -> list[Node]:
        return [self.nodes[index] for index in node.successors]

    def predecessors(self, node: Node) -> list[Node]:
        return [self.nodes[index] for index in self.shape.incoming[node.index]]


def ends_in_call(code: Code) -> bool:
    return code.transfer == Transfer.CALL
