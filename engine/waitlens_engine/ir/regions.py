"""Solves a graph one outermost loop at a time, so that an edit redoes only what it reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Generic, TypeVar

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import graph
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.ir.loops import NO_LOOP, Loops

_State = TypeVar("_State")


class Shape:
    """The structure of a graph whose entry is node 0."""

    def __init__(self, successors: graph.Graph) -> None:
        self.successors = successors
        self.incoming = graph.predecessors(successors)
        self.loops = Loops(successors, self.incoming)
        self.order = self.loops.order
        """Reverse post-order, with each loop before its exits."""
        self.rank = {node: place for place, node in enumerate(self.order)}
        self.regions: list[list[int]] = []
        """Each outermost loop, and each node outside loops, in that order."""
        self.region_of = [0] * len(successors)
        for node in self.order:
            if self.loops.outer[node] == NO_LOOP:
                self.regions.append([])
            self.regions[-1].append(node)
            self.region_of[node] = len(self.regions) - 1


class Lineage(NamedTuple):
    """How the nodes of a graph stand to those of an earlier one."""

    former: Sequence[int] | None
    """Each node's earlier number, or -1 if it is new. None if the graphs have one shape."""
    changed: Sequence[int]
    """The nodes that do something else now, or have other neighbours, or are in another loop."""


def rewired(old: Shape, new: Shape, former: Sequence[int]) -> set[int]:
    """The nodes that are new, or stand differently in the graph. The entry counts as one."""
    found, was = {0}, former.__getitem__
    for node, earlier in enumerate(former):
        if (
            earlier < 0
            or list(map(was, new.successors[node])) != old.successors[earlier]
            or list(map(was, new.incoming[node])) != old.incoming[earlier]
        ):
            found.add(node)
    for region in new.regions:
        if list(map(was, region)) != old.regions[old.region_of[former[region[0]]]]:
            found.update(region)
    return found


class Solved(NamedTuple, Generic[_State]):
    entering: list[_State | None]
    """The state at each node, or None if no path reaches it."""
    leaving: list[dict[int, _State]]
    """The states on each node's edges into later regions."""


class Problem(NamedTuple, Generic[_State]):
    """A forward analysis, in the terms of `fixed_point`."""

    entry: _State
    step: Callable[[int, _State], Iterable[tuple[int, _State]]]
    join: Callable[[_State, _State], _State]


def renumbered(solved: Solved[_State], shape: Shape, former: Sequence[int]) -> Solved[_State]:
    """An earlier solution, laid on a graph of another shape, for `solve` to go on from."""
    entering: list[_State | None] = []
    leaving: list[dict[int, _State]] = []
    region_of = shape.region_of
    for node, earlier in enumerate(former):
        edges = solved.leaving[earlier] if earlier >= 0 else {}
        entering.append(solved.entering[earlier] if earlier >= 0 else None)
        leaving.append(kept := {})
        for successor in shape.successors[node] if edges else ():
            if former[successor] in edges and region_of[successor] != region_of[node]:
                kept[successor] = edges[former[successor]]
    return Solved(entering, leaving)


def solve(
    shape: Shape,
    problem: Problem[_State],
    checkpoint: Callable[[], None],
    earlier: Solved[_State] | None = None,
    changed: Iterable[int] = (),
) -> Solved[_State]:
    """`earlier` solved the same problem on the same shape, before these nodes changed."""
    size = len(shape.incoming)
    entering, leaving = earlier or ([None] * size, [{}] * size)
    solved = Solved(list(entering), list(leaving))
    entering, leaving = solved
    entry, step, join = problem
    region_of, headers = shape.region_of, shape.loops.headers
    work = sorted({region_of[node] for node in changed}) if earlier else [0]
    done = -1
    while work:
        if (index := heappop(work)) == done:
            continue
        done, region = index, shape.regions[index]
        node = region[0]
        if node in headers:
            reached: Iterable[int] = _solve_loop(shape, region, problem, solved, checkpoint)
        else:
            checkpoint()
            state = _arriving(node, shape, leaving, join) if node else entry
            before, after = leaving[node], {} if state is None else dict(step(node, state))
            entering[node], leaving[node] = state, after
            reached = () if before == after else shape.successors[node]
        for successor in reached:
            heappush(work, region_of[successor])
    return solved


def _arriving(
    node: int,
    shape: Shape,
    leaving: Sequence[dict[int, _State]],
    join: Callable[[_State, _State], _State],
) -> _State | None:
    """What the edges from earlier regions bring."""
    known = None
    for source in shape.incoming[node]:
        if (state := leaving[source].get(node)) is not None:
            known = state if known is None or known is state else join(known, state)
    return known


def _solve_loop(
    shape: Shape,
    region: Sequence[int],
    problem: Problem[_State],
    solved: Solved[_State],
    checkpoint: Callable[[], None],
) -> list[int]:
    """Gives the later nodes whose incoming states have changed."""
    starts: dict[int, _State] = {} if region[0] else {0: problem.entry}
    for node in region:
        if (state := _arriving(node, shape, solved.leaving, problem.join)) is not None:
            starts[node] = state
    own, exits = shape.region_of[region[0]], dict[int, dict[int, _State]]()

    def step(node: int, state: _State) -> list[tuple[int, _State]]:
        inside, exits[node] = [], {}
        for edge in problem.step(node, state):
            if shape.region_of[edge[0]] == own:
                inside.append(edge)
            else:
                exits[node][edge[0]] = edge[1]
        return inside

    starts = fixed_point(starts, step, problem.join, shape.rank.__getitem__, checkpoint)
    moved: list[int] = []
    for node in region:
        before, after = solved.leaving[node], exits.get(node, {})
        solved.entering[node], solved.leaving[node] = starts.get(node), after
        if before != after:
            moved += before.keys() | after.keys()
    return moved
