"""What each wait is likely to cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.stalls.cover import distance_from
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import waits
from waitlens_engine.isa.timing import typical_latency

TRIPS = 10
"""What a loop counts for in the ranking. Trip counts are rarely in the code."""


class Stall(NamedTuple):
    span: Span
    function: str
    loop_depth: int
    wait: Mapping[str, int]
    operation: Span | None
    """The one that it waits longest for. None if it retires nothing with a known latency."""
    cover_cycles: int
    """A lower bound: the issue cycles on the shortest path from the operation to the wait."""
    exposed_cycles: int
    """An estimate: the operation's typical latency, less the cover."""

    @property
    def weight(self) -> int:
        return int(self.exposed_cycles * TRIPS**self.loop_depth)


def stalls(model: ProgramModel, path: str, first: int, stop: int) -> list[Stall]:
    """One for each wait on these lines, costliest first. A call of a macro may have several."""
    worst: dict[tuple[Span, ...], Stall] = {}
    for passage, statement in model.program.statements_at(path, first, stop):
        if statement.mnemonic in waits.WAIT_INSTRUCTIONS and (
            stall := stall_at(model, model.places(passage, statement))
        ):
            key = tuple(model.program.spans(passage, statement))
            worst[key] = min(worst.get(key, stall), stall, key=_rank)
    return sorted(worst.values(), key=_rank)


def _rank(stall: Stall) -> tuple[int, bool, int, Span]:
    return -stall.weight, stall.operation is None, stall.cover_cycles, stall.span


def stall_at(model: ProgramModel, places: Sequence[Place]) -> Stall | None:
    """Under the caller that makes it worst. None for what is no wait, or is never reached."""
    found = [_stall(model, place) for place in places if place.run and place.instruction.fields]
    return min(found, key=_rank, default=None)


def _stall(model: ProgramModel, place: Place) -> Stall:
    model.checkpoint()
    wait, flow, run = place.instruction, place.function.flow, place.function.runs[place.node]
    by_latency: dict[int, set[Instruction]] = {}
    for issue, _ in (flight for field in wait.fields for flight in run.retired.get(field, ())):
        if latency := typical_latency(issue.event):
            by_latency.setdefault(latency, set()).add(issue.instruction)
    nearest = [
        (latency - found[1], found)
        for latency, operations in sorted(by_latency.items())
        if (found := distance_from(operations, place, model.target))
    ]
    counts = waits.named(wait.wait or {}, model.target)
    stall = Stall(model.span(wait), flow.name, _loop_depth(place), counts, None, 0, 0)
    if not nearest:
        return stall
    exposed, (operation, cover) = max(nearest, key=lambda each: each[0])
    return stall._replace(
        operation=model.span(operation), cover_cycles=cover, exposed_cycles=max(exposed, 0)
    )


def _loop_depth(place: Place) -> int:
    return place.function.flow.shape.loops.depth[place.node.index]


def loop_around(model: ProgramModel, path: str, line: int) -> range | None:
    """The lines of the innermost loop that holds the code of this line."""
    found = model.program.statements_at(path, line, line + 1)
    for function, node, _ in model.places(*found[0]) if found else ():
        loops, nodes = function.flow.shape.loops, function.flow.nodes
        if loops.depth[node.index]:
            # A subroutine that the loop calls stands elsewhere in the file.
            own = [nodes[n] for n in loops.body(loops.innermost(node.index))]
            codes = [each.code.instructions for each in own if each.callers == node.callers]
            spans = [model.span(code[end]) for code in codes if code for end in (0, -1)]
            lines = [span.line for span in spans if span.path == path]
            return range(min(lines, default=line), max(lines, default=line) + 1)
    return None
