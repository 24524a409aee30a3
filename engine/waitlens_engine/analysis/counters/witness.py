"""By which path, and under what condition, an operation can still be in flight at a use."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction, Issue
from waitlens_engine.analysis.counters.state import Flight
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.values.cells import Cells
from waitlens_engine.analysis.values.conditions import ALWAYS, Condition, Fields, covers, shared_by
from waitlens_engine.analysis.values.constraints import Constraint

_MOST_ARRIVALS = 8
"""At one node with one age. If the search then finds no path, none is shown."""

_RETIRED = sys.maxsize
"""An age above all others."""

_Point: TypeAlias = tuple[Node, int, Condition]
"""The end of a node, the operation's age there, and what the path has shown to be true."""


def path_to(model: ProgramModel, flight: Flight, use: Place) -> list[Node]:
    """A shortest path that does not contradict itself, and on which the operation is this young."""
    (issue, age), function = flight, use.function
    starts = _places_of(model, issue, use)
    if any(start.node is use.node and start.offset < use.offset for start in starts):
        return [use.node]
    branches, aged_by = function.branches, model.remembered(_aged_by)
    along = model.remembered(Fields.along)
    came_from: dict[_Point, _Point | None] = {}
    for start in starts:
        at_end = aged_by(issue, 0, start.node.code, start.offset + 1, None)
        if at_end != _RETIRED:
            came_from[start.node, at_end, _reach(start)] = None
    arrivals: dict[tuple[Node, int], list[Condition]] = {}
    work = deque(came_from)
    while work:
        model.checkpoint()
        point = node, so_far, before = work.popleft()
        for successor in function.flow.successors(node):
            known = along(branches.fields, before, branches.edge(node, successor))
            if not known:
                continue
            if (
                successor is use.node
                and aged_by(issue, so_far, use.node.code, 0, use.offset) <= age
            ):
                return [*_route(came_from, point), successor]
            if (at_end := aged_by(issue, so_far, successor.code, 0, None)) > age:
                continue
            earlier = arrivals.setdefault((successor, at_end), [])
            if len(earlier) < _MOST_ARRIVALS and not any(covers(e, known) for e in earlier):
                earlier.append(known)
                came_from.setdefault((successor, at_end, known), point)
                work.append((successor, at_end, known))
    return []


def needed_for(model: ProgramModel, conflicts: Sequence[tuple[Place, Flight]]) -> Constraint:
    """What is true whenever one of these operations is in flight at its use.

    What holds anyway, wherever both the operation and its use run, is left out.
    """
    function = conflicts[0][0].function
    if not function.guarded or any(use.function is not function for use, _ in conflicts):
        return {}
    needed = anyway = -1
    for use, (issue, age) in conflicts:
        state, starts = function.guarded[use.node], _places_of(model, issue, use)
        flight = issue, age - _aging(issue, use.node.code.instructions[: use.offset])
        is_local = any(start.node is use.node and start.offset < use.offset for start in starts)
        needed &= shared_by(state.reach if is_local else state.condition_of(flight))
        for place in (use, *starts):
            anyway &= shared_by(_reach(place))
    constraint_of = model.remembered(Cells.constraint_of)
    given, found = (constraint_of(function.branches.cells, each) for each in (anyway, needed))
    return {term: allowed for term, allowed in found.items() if given.get(term) != allowed}


def _places_of(model: ProgramModel, issue: Issue, use: Place) -> list[Place]:
    places = model.places(issue.instruction.passage, issue.instruction.statement)
    return [place for place in places if place.function is use.function and place.run]


def _reach(place: Place) -> Condition:
    state = place.function.guarded.get(place.node)
    return state.reach if state else ALWAYS


def _aging(issue: Issue, instructions: Iterable[Instruction]) -> int:
    if issue.queue.disorder:
        return 0
    return sum(other.queue is issue.queue for each in instructions for other in each.issues)


def _aged_by(issue: Issue, age: int, code: Code, start: int, stop: int | None) -> int:
    """The operation's age after these instructions of the block."""
    queue = issue.queue
    for instruction in code.instructions[start:stop]:
        wait = instruction.wait or instruction.implied
        if wait and wait.get(queue.counter, queue.capacity) <= age:
            return _RETIRED
        if instruction.issues:
            age += _aging(issue, [instruction])
    return age


def _route(came_from: dict[_Point, _Point | None], last: _Point | None) -> list[Node]:
    nodes = []
    while last:
        nodes.append(last[0])
        last = came_from[last]
    return nodes[::-1]
