"""Relates a function's graph to the last version's, and carries it over if its shape is kept."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeVar

from waitlens_engine.analysis.calls.explorer import Terrain
from waitlens_engine.analysis.calls.flow import Exit, Flow, Node, ends_in_call
from waitlens_engine.analysis.calls.pointer_moves import pointers_after
from waitlens_engine.analysis.code.blocks import Block, Code
from waitlens_engine.analysis.code.layout import Layout
from waitlens_engine.base.columns import Columns, differing, moved
from waitlens_engine.ir.regions import Lineage, rewired

_Kept = TypeVar("_Kept")


class Succession:
    """How the blocks of one version stand to those of the last."""

    def __init__(self, old: Layout, terrain: Terrain) -> None:
        new = terrain.layout
        self._lowering = terrain.lowering
        self._pointers_after = terrain.memos(pointers_after)
        self._functions = new.program.functions
        self._heirs = _heirs(old, new)

    def carry(self, flow: Flow) -> Flow | None:
        """What exploring the function anew would give, or None if that is not sure."""
        if self._heirs is None or not self._is_simple(flow):
            return None
        heirs, codes, indices_of = self._heirs, list(flow.codes.rows), flow.indices_of.copy()
        nodes, changed = list(flow.nodes), []
        renewed = heirs.keys() & indices_of.keys()
        for block in renewed:
            # An edit renews all the blocks near it, and most of them read as they did.
            is_same = _text_of(block) == _text_of(heirs[block])
            if not is_same and block in flow.tabled:
                return None
            for node in flow.nodes_in(block):
                code = codes[node.index] = heirs[block].code(self._lowering, node.code.mode)
                if not (is_same or self._leads_as_before(flow, node, code)):
                    return None
                nodes[node.index] = _with_code(node, code)
                changed.append(node.index)
        indices_of |= {heirs[block]: indices_of.pop(block) for block in renewed}
        carried = Flow(flow.name, flow.starts_empty)
        carried.nodes = nodes
        carried.shape, carried.codes, carried.indices_of = flow.shape, Columns(codes), indices_of
        carried.tabled = {heirs.get(block, block) for block in flow.tabled}
        _link(flow, carried, Lineage(None, changed))
        return carried

    def _is_simple(self, flow: Flow) -> bool:
        if not flow.starts_empty or flow.lost or flow.counted or flow.hand_made_calls:
            return False
        # An edit anywhere may change where a FLAT address comes from, or what a callee waits for.
        calls = flow.nodes_where(ends_in_call)
        is_whole = all(node.exit != Exit.CALL for node in calls)
        return is_whole and self._lowering.target.generation not in (7, 8)

    def _leads_as_before(self, flow: Flow, node: Node, new: Code) -> bool:
        old, after = node.code, self._pointers_after
        if old.takes_address or new.takes_address or _way_out(old) != _way_out(new):
            return False
        keeps_pointers = after(old, node.pointers) == after(new, node.pointers)
        return keeps_pointers and not self._may_become_callee(flow, node)

    def _may_become_callee(self, flow: Flow, node: Node) -> bool:
        """A function is taken for a compiled callee once it waits on entry."""
        if node.callers:
            return len(self._functions) > 1
        return not self._functions[flow.name] and not any(
            earlier.code.touches for earlier in flow.nodes[: node.index]
        )


def by_new_names(earlier: Mapping[str, _Kept], declared: Collection[str]) -> dict[str, _Kept]:
    """Takes each new function for one that has gone. `earlier` has the last function first."""
    gone = [each for name, each in reversed(list(earlier.items())) if name not in declared]
    new = [name for name in declared if name not in earlier]
    return {**earlier, **dict(zip(new, gone, strict=False))}


def trace_lineage(old: Flow, new: Flow) -> None:
    """Most of a graph that was explored anew is as it was, and earlier results hold there."""
    if new.lineage or old.starts_empty != new.starts_empty:
        return
    if len(old.nodes) == len(new.nodes) and all(map(_leads_alike, old.nodes, new.nodes)):
        new.shape = old.shape
        _link(old, new, Lineage(None, differing(old.codes.rows, new.codes.rows)))
        return
    unclaimed = {(node.code, node.callers): node.index for node in old.nodes}
    former = [unclaimed.pop((node.code, node.callers), -1) for node in new.nodes]
    changed = rewired(old.shape, new.shape, former)
    for node, was in zip(new.nodes, moved(old.nodes, former), strict=True):
        if node.exit != was.exit or node.forks != was.forks:
            changed.add(node.index)
    _link(old, new, Lineage(former, sorted(changed)))


def _link(old: Flow, new: Flow, lineage: Lineage) -> None:
    new.lineage, new.former_shape = lineage, old.shape
    new.codes.follow(old.codes, lineage.former)


def _with_code(node: Node, code: Code) -> Node:
    """The earlier version may still be questioned, so its nodes cannot be changed."""
    heir = Node(node.index, code, node.callers)
    heir.exit, heir.pointers = node.exit, node.pointers
    heir.successors, heir.branch_to = node.successors, node.branch_to
    return heir


def _leads_alike(old: Node, new: Node) -> bool:
    if old.code is not new.code and _way_out(old.code)[:2] != _way_out(new.code)[:2]:
        return False
    return (old.successors, old.branch_to, old.exit) == (new.successors, new.branch_to, new.exit)


def _heirs(old: Layout, new: Layout) -> dict[Block, Block] | None:
    """The blocks that replace others. None if it may have changed which block follows which."""
    was, now = old.program, new.program
    if len(was.passages) != len(now.passages) or _declared(old) != _declared(new):
        return None
    if len(old.blocks) != len(new.blocks):
        return None
    renewed = differing(old.blocks, new.blocks)
    for index in renewed:
        if _setting(old, old.blocks[index]) != _setting(new, new.blocks[index]):
            return None
    return {old.blocks[index]: new.blocks[index] for index in renewed}


def _declared(layout: Layout) -> object:
    return layout.program.functions, layout.program.kernels, layout.numeric_targets


def _setting(layout: Layout, block: Block) -> object:
    blocks = layout.blocks_of[block.passage]
    return block.passage.section, block.passage.labels, len(blocks), blocks[0] is block


def _way_out(code: Code) -> tuple[object, ...]:
    """The mode, the mnemonic and the operands with which it ends."""
    last = code.instructions[-1].statement if code.transfer else None
    return code.mode_after, last and last.mnemonic, last and last.operands


def _text_of(block: Block) -> list[object]:
    return [(each.mnemonic, each.operands, each.dual) for each in block.statements]
