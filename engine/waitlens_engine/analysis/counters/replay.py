"""Runs a solved block again, to tell what is in flight in the middle of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.inheritance import inherited_after
from waitlens_engine.analysis.counters.scoreboard import Scoreboard
from waitlens_engine.analysis.counters.state import CounterState, Flight, youngest
from waitlens_engine.analysis.model import Place
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter


class Moment(NamedTuple):
    pending: list[Flight]
    inherited: frozenset[Counter]
    """Counters that may also hold what code out of view has left."""


class Start(NamedTuple):
    state: CounterState
    inherited: frozenset[Counter]


def state_at(places: Sequence[Place]) -> Start:
    """At the start of the first place's block, under every caller that runs it in that mode."""
    both, inherited = CounterState(), frozenset[Counter]()
    for function, node, _ in places:
        if node.code is places[0].node.code and (run := function.runs.get(node)):
            state = run.entry
            both = CounterState(both.flights | state.flights, youngest(both.shadows, state.shadows))
            inherited |= function.inherited(node, 0)
    lowest_ages = dict(sorted(both.flights, key=lambda flight: -flight[1]))
    return Start(both._replace(flights=frozenset(lowest_ages.items())), inherited)


def before(places: Sequence[Place]) -> Moment:
    """Just before the instruction that these places share."""
    state, inherited = state_at(places)
    board, earlier = Scoreboard(state), places[0].node.code.instructions[: places[0].offset]
    board.run(earlier)
    return Moment(board.pending(), inherited_after(earlier, inherited))


def pending_at(
    code: Code, state: CounterState, asks: Callable[[Instruction], object]
) -> list[tuple[int, list[Flight]]]:
    """The offset of each instruction that `asks`, with what is in flight just before it."""
    board, done, found = Scoreboard(state), 0, []
    for offset, instruction in enumerate(code.instructions):
        if not instruction.is_plain and asks(instruction):
            board.run(code.instructions[done:offset])
            found.append((offset, board.pending()))
            done = offset
    return found


def retirements(code: Code, start: Start) -> dict[Instruction, Moment]:
    """For each instruction with effects: what it retires, and the counters inherited after it."""
    board, inherited, found = Scoreboard(start.state), start.inherited, {}
    for instruction in code.instructions:
        earlier = [] if instruction.is_plain else board.pending()
        board.run([instruction])
        if not instruction.is_plain:
            left = {(issue.instruction, issue.queue.counter) for issue, _ in board.pending()}
            gone = [f for f in earlier if (f[0].instruction, f[0].queue.counter) not in left]
            inherited = inherited_after([instruction], inherited)
            found[instruction] = Moment(gone, inherited)
    return found
