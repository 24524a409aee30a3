"""Runs a whole block, and notes which of its waits it has no use for."""

from __future__ import annotations

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.scoreboard import MOST_SHADOWS, Scoreboard
from waitlens_engine.analysis.counters.state import CounterState


def run_block(code: Code, state: CounterState, way: Exit) -> BlockRun:
    if code.acting or way > Exit.END or not _passes_through(code, state):
        return run_on(Scoreboard(state), code, state, way)
    return BlockRun(state)


def _passes_through(code: Code, state: CounterState) -> bool:
    """Whether plain code leaves all that is in flight alone."""
    touches, writes = code.touches, code.writes
    for issue, _ in state.flights:
        if touches & issue.fills or writes & issue.guards:
            return False
    for (issue, _, _), _ in state.shadows:
        if touches & issue.fills or writes & issue.guards:
            return False
    return not state.is_crowded and len(state.shadows) <= MOST_SHADOWS


def run_on(board: Scoreboard, code: Code, state: CounterState, way: Exit) -> BlockRun:
    board.run(code.instructions)
    board.leave(code.instructions[-1] if code.instructions else None, way)
    record = board.finish()
    needs = record.needs
    for (_, field, _), _ in state.shadows if needs else ():
        if field and field in needs:
            record.earlier_needs[field] = needs[field]
    for wait in code.acting:
        for field in wait.fields:
            if needs.get(field) != field.count:
                record.loose.append(wait)
                break
        if not wait.fields and wait.wait is not None:
            record.loose.append(wait)
    return record
