"""Screens one outermost loop, or one node outside loops, apart from its place in the function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeAlias

from waitlens_engine.analysis.lds.pending import Pending, Watch, joined
from waitlens_engine.analysis.lds.ranges import Known, RangeFinder
from waitlens_engine.analysis.lds.stages import Stage
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.dataflow import fixed_point

_MOST_LAYOUTS = 8
OUTSIDE = -1

Position: TypeAlias = tuple[int, Known]
"""A node by its place in its region, with the addresses that are known there."""


class StagedRegion(NamedTuple):
    """All that its run depends on."""

    grain: int
    stages: tuple[Stage, ...]
    successors: tuple[tuple[int, ...], ...]
    marks: tuple[int, ...]
    arrivals: tuple[tuple[Position, Pending], ...]


class RegionOutcome(NamedTuple):
    watch: Watch
    layouts: Sequence[Sequence[Known]]
    """At the start of each node."""
    leaving: Sequence[tuple[Position, Pending]]
    """At the ends of the nodes that lead out of the region, or nowhere."""


def run_region(
    region: StagedRegion, watch: Watch, finder: RangeFinder, checkpoint: Callable[[], None]
) -> RegionOutcome:
    """`watch` has noted nothing yet. A state is kept for each layout of each node."""
    _, stages, successors, marks, arrivals = region
    run, find = watch.run, finder.find
    layouts: list[list[Known]] = [[] for _ in stages]
    leaving: dict[tuple[int, int], tuple[Position, Pending]] = {}

    def step(at: tuple[int, int], pending: Pending) -> list[tuple[tuple[int, int], Pending]]:
        node, layout = at
        legs, formulas, extents = stages[node]
        ranges, known = find(formulas, layouts[node][layout])
        if legs:
            pending = run(legs, ranges, extents, marks[node], pending)
        onward = []
        for successor in successors[node]:
            if successor == OUTSIDE:
                leaving[at] = (node, known), pending
            else:
                onward.append(((successor, _index_among(layouts[successor], known)), pending))
        return onward

    starts: dict[tuple[int, int], Pending] = {}
    for (node, known), pending in arrivals:
        at = node, _index_among(layouts[node], known)
        starts[at] = joined(starts[at], pending) if at in starts else pending
    fixed_point(starts, step, joined, itemgetter(0), checkpoint)
    return RegionOutcome(watch, layouts, list(leaving.values()))


def _index_among(layouts: list[Known], known: Known) -> int:
    """Adds a new layout. After a few at one node, only what they all agree on is kept."""
    if len(layouts) >= _MOST_LAYOUTS and known not in layouts:
        known = tuple([pair for pair in known if all(pair in each for each in layouts)])
    if known in layouts:
        return layouts.index(known)
    layouts.append(known)
    return len(layouts) - 1
