"""What each register holds anywhere in a function, in static single assignment form.

A leaf stands for the value that its instruction, or its join, gave the last time that it ran.
Nothing is worked out until it is asked for.

A leaf does not hold its node's index, which every new block above it would change. It holds a
number that counts its register's leaves, so most terms stay the same objects after an edit.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import count

from waitlens_engine.analysis.calls.flow import Exit, Flow, Node, ends_in_call
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.values.block_values import Written, input_of
from waitlens_engine.analysis.values.on_demand import OnDemand
from waitlens_engine.analysis.values.terms import Leaf, Term, Value, leaf, substituted
from waitlens_engine.ir.graph import immediate_dominators
from waitlens_engine.isa.registers import VECTOR


class FunctionValues(OnDemand[tuple[int, int], Value]):
    """Nodes go by their indices. `Leaf.INPUT` is a register at the function's entry."""

    def __init__(self, flow: Flow) -> None:
        super().__init__()
        self._nodes = flow.nodes
        self._incoming = flow.shape.incoming
        self._dominator = immediate_dominators(self._incoming, flow.shape.order)
        # Code out of view may leave anything in any register.
        self._writes = list(flow.column(_writes_of))
        for node in flow.nodes_where(ends_in_call):
            if node.exit == Exit.CALL:
                self._writes[node.index] = -1
        self._merged = self._registers_merged(flow.shape.order)
        self._lifted: dict[int, dict[Term, Value]] = {}
        self._owners: dict[int, dict[int, int]] = {}
        self._leaves: dict[tuple[Leaf, int, int, int], Term] = {}
        self._numbers: dict[int, Iterator[int]] = {}
        self._node_of: dict[Term, int] = {}
        self.asked = 0
        """The registers whose values have been followed from block to block."""

    def before(self, node: int, offset: int, register: int) -> Value:
        return self.lifted(node, self._nodes[node].code.values.before(offset, register))

    def lifted(self, node: int, value: Value) -> Value:
        """A value of the node's `BlockValues`, in terms of the whole function."""
        return substituted(value, partial(self._lift, node), self._lifted.setdefault(node, {}))

    def at_start(self, node: int, register: int) -> Value:
        self.asked |= register
        if self._merged[node] & register:
            return self._leaf(Leaf.MERGED, node, 0, register)
        return self.at_end(self._dominator[node], register) if node else input_of(register)

    def at_end(self, node: int, register: int) -> Value:
        return self._result((self._owner(node, register), register))

    def node_of(self, term: Term) -> int:
        """Where a leaf that is written or merged gets its value."""
        return self._node_of[term]

    def merged_from(self, merged: Term) -> Iterator[tuple[Node | None, Value]]:
        """What each predecessor brings to a `Leaf.MERGED`. None is the function's caller."""
        node, register = self.node_of(merged), merged.detail[1]
        if not node:
            yield None, input_of(register)
        for index in self._incoming[node]:
            yield self._nodes[index], self.at_end(index, register)

    def _owner(self, node: int, register: int) -> int:
        """The nearest dominator in which the register gets a value, or else the entry."""
        owners, passed = self._owners.setdefault(register, {}), []
        while node and not (self._writes[node] | self._merged[node]) & register:
            passed.append(node)
            node = owners.get(node, self._dominator[node])
        owners.update(dict.fromkeys(passed, node))
        return node

    def _compute(self, key: tuple[int, int]) -> Value:
        index, register = key
        node = self._nodes[index]
        end = len(node.code.instructions)
        if node.exit == Exit.CALL:
            return self._leaf(Leaf.OPAQUE, index, end - 1, register)
        return self.before(index, end, register)

    def _lift(self, node: int, term: Term) -> Value:
        if term.operator == Leaf.INPUT:
            return self.at_start(node, term.detail)
        if term.operator in (Leaf.OPAQUE, Leaf.PROGRAM_COUNTER):
            return self._leaf(Leaf(term.operator), node, term.detail.offset, term.detail.register)
        return term

    def _leaf(self, kind: Leaf, node: int, offset: int, register: int) -> Term:
        key = kind, node, offset, register
        if key not in self._leaves:
            number = next(self._numbers.setdefault(register, count()))
            detail = (
                (number, register) if kind is Leaf.MERGED else Written(number, offset, register)
            )
            made = leaf(kind, detail, not register & VECTOR)
            self._node_of[made] = node
            self._leaves.setdefault(key, made)
        return self._leaves[key]

    def _registers_merged(self, order: list[int]) -> list[int]:
        """For each node, the registers whose writes have it in their dominance frontier."""
        spans = []
        for node in order:
            if len(self._incoming[node]) > bool(node):
                # These lie between the join and its dominator, on the way from some predecessor.
                between: set[int] = set()
                for runner in self._incoming[node]:
                    while runner not in between and (not node or runner != self._dominator[node]):
                        between.add(runner)
                        runner = self._dominator[runner]
                spans.append((node, between))
        merged = [0] * len(self._nodes)
        has_changed = True
        while has_changed:
            has_changed = False
            for node, between in spans:
                registers = merged[node]
                for other in between:
                    registers |= self._writes[other] | merged[other]
                has_changed |= registers != merged[node]
                merged[node] = registers
            # Writes travel forward to later joins, and backward to the heads of outer loops.
            spans.reverse()
        return merged


def _writes_of(code: Code) -> int:
    return code.writes
