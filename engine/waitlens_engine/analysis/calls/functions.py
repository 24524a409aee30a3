"""Finds the graph of every function, so that each block of the program is in at least one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from waitlens_engine.analysis.calls.entries import entries
from waitlens_engine.analysis.calls.explorer import Entry, Explorer, Terrain
from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.modes import Mode, entry_mode
from waitlens_engine.isa.opcodes import Transfer

_MOST_SHARED_NODES = 200_000
"""How much code undeclared entries may run again, in all. Past this, they are not analysed."""
_SHARED_TOO_OFTEN = "too many undeclared entries lead into the same code; declare the kernels"


def flows(
    terrain: Terrain,
    kept: Callable[[str], Flow | None],
    containing: Callable[[str, Block], AbstractContextManager[None]],
) -> Iterator[Flow]:
    """`kept` gives a graph of the last version that still holds. `containing` catches a crash."""
    layout, program = terrain.layout, terrain.layout.program
    reached: set[Block] = set()
    modes_past_data: dict[Block, Mode] = {}
    is_any_lost, shared = False, 0
    for name, block in entries(layout, reached):
        is_declared = name in program.functions
        # Code with no label that stands behind other code cannot be entered from outside.
        is_sure = is_declared or (not is_any_lost and (bool(name) or layout.opens_section(block)))
        mode = entry_mode(program, name, terrain.lowering.wave_size, not is_sure)
        if not is_sure:
            # The bytes may be an instruction that is too new to decode, which keeps the banks.
            mode = modes_past_data.get(block, mode)
        entry = Entry(name, block, mode, is_sure, () if is_declared else reached)
        flow = None
        with containing(name, block):
            flow = kept(name) or _explored(terrain, entry)
            if flow.is_fenced and is_sure:
                if shared > _MOST_SHARED_NODES:
                    last = next(node.code for node in flow.nodes if node.code.instructions)
                    flow.lost[last.instructions[-1]] = _SHARED_TOO_OFTEN
                elif _brings_news(flow):
                    flow = _explored(terrain, entry._replace(fence=()))
                    shared += len(flow.nodes)
        reached.update([node.code.block for node in flow.nodes] if flow else [block])
        if flow:
            is_any_lost |= bool(flow.lost)
            modes_past_data |= flow.modes_past_data
            yield flow


def _explored(terrain: Terrain, entry: Entry) -> Flow:
    flow = Explorer(terrain, entry).explore()
    if flow.hand_made_calls:
        entry = entry._replace(told_apart=frozenset(flow.hand_made_calls))
        flow = Explorer(terrain, entry).explore()
    target = terrain.lowering.target
    if target.generation in (7, 8):
        from waitlens_engine.analysis.values.addresses import flat_through_aperture

        if generic := flat_through_aperture(flow, target):
            mode = entry.mode._replace(flat_to_lds=generic)
            flow = Explorer(terrain, entry._replace(mode=mode)).explore()
    return flow


def _brings_news(flow: Flow) -> bool:
    """Code that leaves nothing in flight shows nothing new in the code that it runs into."""
    return any(
        node.code.transfer == Transfer.CALL or any(each.issues for each in node.code.acting)
        for node in flow.nodes
    )
