"""Builds one function's flow graph, through branches, long jumps, calls and returns."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import cached_property

from waitlens_engine.analysis.calls import callees, pointers
from waitlens_engine.analysis.calls.callees import RETURN_ADDRESS
from waitlens_engine.analysis.calls.flow import Exit, Flow, Node
from waitlens_engine.analysis.calls.pointers import After, Counted, Labelled, Pointer, Pointers
from waitlens_engine.analysis.code.blocks import Block, Code, branch_distance
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.layout import Layout
from waitlens_engine.analysis.code.lowering import Lowering
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.asm.program import DATA, Statement
from waitlens_engine.base.memo import Memos
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa.opcodes import Transfer

DEEPEST_CALL = 8
MOST_CALLERS = 2048
"""Of one block. Past either limit, callers share a node, which only adds paths."""

_MOST_REENTRIES = 8
"""Of a subroutine that has not yet returned. Each order of its calls would otherwise copy it."""
_MOST_CALLEES = 4
_NEAR = 1024
"""The most bytes from an `s_getpc` to the place that a hand-made call returns to."""
_LONGEST_CORRECTION = 32
"""Authors add up to this many bytes to a label, for the instructions after the `s_getpc`."""

_UNKNOWN_ADDRESS = "its address is not known"
_BESIDE_A_LABEL = "its target lies some bytes beside a label"
_UNCOUNTED = "no instruction is known to begin that many bytes away (counting them takes llvm-mc)"


class Terrain(NamedTuple):
    """What all the functions of one version share."""

    layout: Layout
    lowering: Lowering
    memos: Memos
    checkpoint: Callable[[], None]


class Entry(NamedTuple):
    name: str
    block: Block
    mode: Mode
    is_sure: bool
    """Whether execution can start here. Otherwise it is dead code, or the target of a lost jump."""
    fence: Container[Block] = ()
    """Blocks that the function stays out of."""
    told_apart: frozenset[Statement] = frozenset()
    """Each of these `s_getpc` counts as a caller."""


class Explorer:
    def __init__(self, terrain: Terrain, entry: Entry) -> None:
        self._layout, self._lowering, self._memos, self._checkpoint = terrain
        self._entry = entry
        self._flow = Flow(entry.name, self._layout.program.functions.get(entry.name, False))
        self._nodes: dict[tuple[Code, tuple[Block, ...], frozenset[Statement]], Node] = {}
        self._call_sites: dict[Block, set[Block]] = {}
        self._reentries: dict[Block, set[tuple[Block, ...]]] = {}
        self._caller_count: dict[Code, int] = {}
        self._tables: dict[tuple[frozenset[Pointer], Mode, int], list[Block | None]] = {}
        self._obstacles: dict[frozenset[Pointer], str] = {}
        self._edges: list[tuple[Node, Pointers]] = []
        self._blind_calls: list[Instruction] = []

    def explore(self) -> Flow:
        flow, position = self._flow, self._layout.position
        first = self._node(self._entry.block, self._entry.mode, (), pointers.NO_POINTERS)
        fixed_point(
            {first: pointers.NO_POINTERS},
            self._visit,
            pointers.merged,
            lambda node: position[node.code.block],
            self._checkpoint,
        )
        exits = {node.exit for node in flow.nodes}
        is_whole = self._entry.is_sure and not flow.is_fenced
        if is_whole and Exit.END in exits and Exit.RETURN not in exits:
            flow.starts_empty |= not self._is_compiled_callee()
        if not flow.starts_empty:
            self._excuse_returns()
        if self._blind_calls:
            self._doubt_blind_calls()
        return flow

    def _is_compiled_callee(self) -> bool:
        """A function of a chain ends the program, but begins as one that is called."""
        name, block, mode, *_ = self._entry
        is_declared = name in self._layout.program.functions
        return is_declared and callees.waits_on_entry(block, self._layout, self._lowering, mode)

    def _node(self, block: Block, mode: Mode, callers: tuple[Block, ...], held: Pointers) -> Node:
        code, told_apart = block.code(self._lowering, mode), self._entry.told_apart
        origins = told_apart and told_apart & pointers.origins_in(held)
        key = code, callers, origins
        node = self._nodes.get(key)
        if node is None and (callers or origins):
            count = self._caller_count[code] = self._caller_count.get(code, 0) + 1
            if count > MOST_CALLERS or len(callers) > DEEPEST_CALL:
                key = code, (), frozenset()
                node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(len(self._flow.nodes), code, key[1])
            self._flow.nodes.append(node)
        return node

    def _link(
        self, node: Node, block: Block | None, callers: tuple[Block, ...], held: Pointers
    ) -> Node | None:
        if block is None or block in self._entry.fence:
            node.exit = node.exit or Exit.OUT_OF_VIEW
            self._flow.is_fenced |= block is not None
            return None
        successor = self._node(block, node.code.mode_after, callers, held)
        if successor.index not in node.successors:
            node.successors.append(successor.index)
        self._edges.append((successor, held))
        return successor

    @cached_property
    def _pointers_after(self) -> Callable[[Code, Pointers], Pointers]:
        """Few kernels compute with addresses of code, so this is imported late."""
        from waitlens_engine.analysis.calls.pointer_moves import pointers_after

        return self._memos(pointers_after)

    def _visit(self, node: Node, held: Pointers) -> list[tuple[Node, Pointers]]:
        code, node.pointers, self._edges = node.code, held, []
        if held or code.takes_address:
            held = self._pointers_after(code, held)
        following = self._layout.following.get(code.block)
        if not code.transfer:
            self._link(node, following, node.callers, held)
        elif code.transfer == Transfer.END:
            node.exit = Exit.END
            if code.instructions[-1].opcode.name == DATA:
                self._run_into_data(node, following)
        elif code.transfer == Transfer.CALL:
            self._call(node, held)
        elif code.transfer == Transfer.JUMP and code.instructions[-1].reads:
            self._jump(node, held)
        else:
            taken = self._link(node, self._direct_target(code.instructions[-1]), node.callers, held)
            if code.transfer == Transfer.CONDITIONAL:
                is_fork = self._link(node, following, node.callers, held) is not taken
                node.branch_to = taken.index if taken and is_fork else None
        return self._edges

    def _run_into_data(self, node: Node, following: Block | None) -> None:
        node.exit = Exit.OUT_OF_VIEW
        if self._entry.is_sure:
            last = node.code.instructions[-1]
            self._flow.lost[last] = "these bytes are not known to be instructions"
        while following and all(each.mnemonic == DATA for each in following.statements):
            following = self._layout.following.get(following)
        if following:
            self._flow.modes_past_data[following] = node.code.mode_after

    def _direct_target(self, branch: Instruction) -> Block | None:
        statement, layout = branch.statement, self._layout
        if address := statement.operands[-1].address:
            if address.label not in layout.labelled:
                self._flow.lost[branch] = f"the label `{address.label}` is not in the code"
            elif address.addend and not address.anchor:
                self._flow.lost[branch] = _BESIDE_A_LABEL
                return None
            return layout.labelled.get(address.label)
        if statement in layout.numeric_targets:
            return layout.starting_with[layout.numeric_targets[statement]]
        is_numeric = branch_distance(statement) is not None
        self._flow.lost[branch] = _UNCOUNTED if is_numeric else _UNKNOWN_ADDRESS
        return None

    def _jump(self, node: Node, held: Pointers) -> None:
        jump, following = node.code.instructions[-1], self._layout.following
        is_relative = jump.opcode.operation == "s_add_pc_i64"
        values = pointers.held_in(held, jump.decoded.operands[0].registers)
        for value in pointers.UNKNOWN if is_relative else values:
            is_return = value is None and jump.reads == RETURN_ADDRESS
            if is_return and node.callers:
                # The address went through memory, where the convention keeps it safe.
                value = After(node.callers[-1])
            if isinstance(value, After):
                is_innermost = node.callers[-1:] == (value.caller,)
                callers = node.callers[:-1] if is_innermost else ()
                self._link(node, following.get(value.caller), callers, held)
            elif reason := self._obstacle(value):
                self._flow.lost[jump] = reason
            elif block := self._block_at(value, node.code.mode_after, RETURN_ADDRESS):
                self._link(node, block, node.callers, held)
            elif isinstance(value, Labelled) or jump.opcode.operation.startswith("s_rfe"):
                node.exit = Exit.OUT_OF_VIEW  # It is a tail call, or the end of a trap handler.
            elif is_return and not self._flow.starts_empty:
                node.exit = Exit.RETURN
            else:
                self._flow.lost[jump] = _UNKNOWN_ADDRESS
        if jump in self._flow.lost:
            node.exit = Exit.UNKNOWN
        if len(node.successors) > 1:
            counted = [value for value in values if isinstance(value, Counted)]
            self._flow.hand_made_calls.update(v.origin for v in counted if 0 <= v.distance <= _NEAR)
            nodes, position = self._flow.nodes, self._layout.position
            node.successors.sort(key=lambda index: position[nodes[index].code.block])

    def _call(self, node: Node, held: Pointers) -> None:
        call, block = node.code.instructions[-1], node.code.block
        pointer = call.decoded.operands[-1]
        found: list[Block | None]
        if pointer.registers:
            values = pointers.held_in(held, pointer.registers)
            found = self._callees(values, node.code.mode_after, call.writes)
            if values not in self._obstacles:
                self._obstacles[values] = min(filter(None, map(self._obstacle, values)), default="")
            if reason := self._obstacles[values]:
                self._flow.lost[call] = reason
            if None in values:
                self._blind_calls.append(call)
        elif call.opcode.operation != "s_call_b64" or (
            pointer.address and pointer.address.label not in self._layout.labelled
        ):
            found = [None]
        else:
            found = [self._direct_target(call)]
        inside = pointers.with_return_address(held, call, block)
        for callee in filter(None, found):
            self._link(node, callee, self._callers_of(callee, (*node.callers, block)), inside)
        if not any(found):
            node.exit = Exit.CALL
            kept = pointers.without(held, call.writes)
            self._link(node, self._layout.following.get(block), node.callers, kept)
        elif None in found:
            node.exit = Exit.UNKNOWN
            self._flow.lost.setdefault(call, f"on some path {_UNKNOWN_ADDRESS}")

    def _callers_of(self, callee: Block, chain: tuple[Block, ...]) -> tuple[Block, ...]:
        """Empty where the callers must share the callee's nodes."""
        sites = self._call_sites.setdefault(callee, set())
        sites.add(chain[-1])
        if sites.isdisjoint(chain[:-1]):
            return chain
        reentries = self._reentries.setdefault(callee, set())
        if len(reentries) < _MOST_REENTRIES:
            reentries.add(chain)
        return chain if chain in reentries else ()

    def _callees(self, values: frozenset[Pointer], mode: Mode, link: int) -> list[Block | None]:
        """Of a table of small functions, later calls skip those that can show nothing more."""
        if (values, mode, link) in self._tables:
            return self._tables[values, mode, link]
        found = {self._block_at(value, mode, link) for value in values}
        local = sorted(filter(None, found), key=self._layout.position.__getitem__)
        unknown = [None] if None in found else []
        if len(local) > _MOST_CALLEES:
            self._flow.tabled.update(local)
            widest = callees.widest([callee.code(self._lowering, mode) for callee in local], link)
            self._tables[values, mode, link] = [*(code.block for code in widest), *unknown]
        return [*local, *unknown]

    def _obstacle(self, value: Pointer) -> str:
        """Why an address that lies in this file cannot be followed."""
        if isinstance(value, pointers.Computed):
            return _UNKNOWN_ADDRESS
        if isinstance(value, Counted) and not self._layout.program.statement_after(*value):
            return _UNCOUNTED
        if not isinstance(value, Labelled) or value.address.label not in self._layout.labelled:
            return ""
        (_, anchor, offset, _), base = value
        if base is None:
            return _BESIDE_A_LABEL if offset else ""
        gap = self._layout.bytes_before(base.passage, base.origin, anchor) if anchor else None
        offset += base.distance
        is_beside = abs(offset) > _LONGEST_CORRECTION if gap is None else offset + gap
        return _BESIDE_A_LABEL if is_beside else ""

    def _block_at(self, value: Pointer, mode: Mode, link: int) -> Block | None:
        """None for code that is out of view, and for a function that keeps to the convention."""
        layout = self._layout
        if isinstance(value, Labelled):
            label, _, _, relocation = value.address
            block = layout.labelled.get(label)
            is_function = relocation and label in layout.program.functions
            if block and is_function and link == RETURN_ADDRESS:
                return (
                    None if callees.waits_on_entry(block, layout, self._lowering, mode) else block
                )
            return block
        if isinstance(value, Counted) and (found := layout.program.statement_after(*value)):
            self._flow.counted[found[1]] = value
            if found[1] not in layout.starting_with:
                self._flow.uncut.append(found)
            return layout.starting_with.get(found[1])
        return None

    def _excuse_returns(self) -> None:
        """A jump to an address that the function was handed is its return."""
        written = 0
        for node in self._flow.nodes:
            written |= node.code.writes
        for jump in list(self._flow.lost):
            if jump.opcode.transfer == Transfer.JUMP and jump.reads and not jump.reads & written:
                del self._flow.lost[jump]

    def _doubt_blind_calls(self) -> None:
        """A pointer that was lost on its way may lead to code here that waits for nothing."""
        layout, mode = self._layout, self._entry.mode
        entered = {node.code.block for node in self._flow.nodes}
        for label in sorted({name for node in self._flow.nodes for name in node.code.addressed}):
            block = layout.labelled.get(label)
            if block is None or block in entered or layout.is_data(block):
                continue
            is_kernel = layout.program.functions.get(label)
            if not (is_kernel or callees.waits_on_entry(block, layout, self._lowering, mode)):
                reason = f"{_UNKNOWN_ADDRESS}, and may be that of `{label.partition('#')[0]}`"
                self._flow.lost = dict.fromkeys(self._blind_calls, reason) | self._flow.lost
                return
