"""Clears most kernels at little cost, and tells which blocks of the others need a close study.

It serves where all waves take the same branches. It does not tell waves or lanes apart: two
accesses are suspect if their ranges overlap and no wait and barrier stand between them.

It runs one outermost loop at a time. A loop that an edit has spared keeps its outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter, or_
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.lds.events import Act
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.lds.pending import NOTHING, Pending, Watch, joined
from waitlens_engine.analysis.lds.ranges import Known, RangeFinder
from waitlens_engine.analysis.lds.stages import Stage, Stager
from waitlens_engine.analysis.lds.traffic import Traffic
from waitlens_engine.analysis.lds.workgroup import Workgroup
from waitlens_engine.analysis.values.lanes_tables import Tables
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import graph
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.ir.regions import Shape
from waitlens_engine.isa import registers

_NEAR = 3
"""How many blocks after a barrier that a write reaches unwaited are searched for a read."""
_MOST_LAYOUTS = 8
_OUTSIDE = -1

_Place: TypeAlias = tuple[int, Known]
"""A node by its place in its region, with the addresses that are known there."""


class _Region(NamedTuple):
    """All that the run of an outermost loop, or of a node outside loops, depends on."""

    stages: tuple[Stage, ...]
    successors: tuple[tuple[int, ...], ...]
    marks: tuple[int, ...]
    arrivals: tuple[tuple[_Place, Pending], ...]


class _Outcome(NamedTuple):
    watch: Watch
    leaving: Sequence[tuple[_Place, Pending]]
    """At the ends of the nodes that lead out of the region, or nowhere."""


def head_of(outline: Outline, useful: set[int]) -> set[int]:
    """The nodes up to the barrier after the last write. The rest is often most of a kernel."""
    shape, writing = outline.flow.shape, outline.nodes_with(Act.WRITE, Act.ATOMIC)
    head = graph.reachable(shape.incoming, writing, lambda _: True)
    passable = useful.difference(outline.nodes_with(Act.SIGNAL))
    after = {each for node in writing for each in shape.successors[node]}
    for node in graph.reachable(shape.successors, after, passable.__contains__):
        after.update(shape.successors[node])
    eventful = [node for node in after - head if outline.traffic[node].kinds]
    return head | graph.reachable(shape.incoming, eventful, lambda node: node not in head)


class Screening:
    def __init__(self, workgroup: Workgroup) -> None:
        self._workgroup = workgroup
        self._tables = Tables(workgroup.waves, workgroup.wave_size)
        self._finder = RangeFinder(self._tables)
        self._wanted: Mapping[int, int] = {}
        self._stages: dict[int, Stage] = {}
        self._traffic: Sequence[Traffic] = ()
        self._outcomes: dict[_Region, _Outcome] = {}
        self._earlier: Mapping[_Region, _Outcome] = {}
        self._watch = Watch(0, has_queues=False)

    @property
    def knows_all(self) -> bool:
        """Whether it has found the range of every access that it has met."""
        return self._watch.knows_all

    def learn_from(self, earlier: Screening) -> None:
        """It was of the same workgroup, and of the same kinds of access."""
        self._earlier = earlier._outcomes

    def suspects(
        self, outline: Outline, head: set[int], useful: set[int], checkpoint: Callable[[], None]
    ) -> set[int] | None:
        """The nodes of the accesses that may race, or None if all is clear.

        No write follows the `head`, so the other `useful` nodes matter only if one is pending.
        """
        self._traffic = outline.traffic
        entry = self._stage(outline, head, checkpoint)
        # Marks make every set larger and tie it to the nodes' numbers, so they come only if needed.
        for mark_count in (0, len(outline.codes)):
            self._watch = Watch(mark_count, not outline.reader.has_one_queue)
            self._sweep(outline.flow.shape, entry, useful, checkpoint)
            if self._watch.is_clear:
                break
        self._earlier, self._finder = {}, RangeFinder(self._tables)
        return None if self._watch.is_clear else _marked(self._watch.suspects)

    def provable(self, outline: Outline) -> set[int]:
        """The suspects whose ranges are known, or near a barrier that a write reaches unwaited."""
        bare = _marked(self._watch.bare)
        for _ in range(_NEAR):
            bare |= {each for index in bare for each in outline.flow.shape.successors[index]}
        return bare | _marked(self._watch.hopeful)

    def still_fits(self, outline: Outline, index: int) -> bool:
        """Whether an edited block is sketched just as the old one was."""
        if index not in self._stages:
            acts = {event.act for event in outline.traffic[index].kinds}
            former = {event.act for event in self._traffic[index].kinds}
            return acts <= former - {Act.WRITE, Act.ATOMIC}
        stager = outline.ask(index, Stager, outline.reader, outline.target)
        ends_in_call = outline.flow.nodes[index].exit is Exit.CALL
        return stager.stage(self._wanted[index], ends_in_call) == self._stages[index]

    def _stage(self, outline: Outline, head: set[int], checkpoint: Callable[[], None]) -> Known:
        """Finds the registers that lead to addresses after each node, and gives those on entry."""
        shape, nodes, stagers = outline.flow.shape, outline.flow.nodes, {}

        def step(index: int, wanted: int) -> list[tuple[int, int]]:
            if index not in stagers:
                stagers[index] = outline.ask(index, Stager, outline.reader, outline.target)
            inputs = stagers[index].needs(wanted)[0]
            return [(each, inputs) for each in shape.incoming[index]]

        starts = dict.fromkeys((0, *head), 0)
        self._wanted = fixed_point(starts, step, or_, lambda n: -shape.rank[n], checkpoint)
        self._stages = {
            index: stagers[index].stage(wanted, nodes[index].exit is Exit.CALL)
            for index, wanted in self._wanted.items()
        }
        inputs = registers.each(stagers[0].needs(self._wanted[0])[0])
        values = [(each, self._workgroup.known_on_entry(self._tables, each)) for each in inputs]
        return tuple([(register, value) for register, value in values if value is not None])

    def _sweep(
        self, shape: Shape, entry: Known, useful: set[int], checkpoint: Callable[[], None]
    ) -> None:
        watch, rank, region_of = self._watch, shape.rank, shape.region_of
        arriving: dict[int, dict[_Place, Pending]] = {0: {(0, entry): NOTHING}}
        for number, nodes in enumerate(shape.regions):
            if not arriving or not (watch.is_clear or watch.mark_count):
                return
            if number not in arriving:
                continue
            outcome = self._outcome(self._region(shape, nodes, arriving.pop(number)), checkpoint)
            watch.add(outcome.watch)
            for (place, known), pending in outcome.leaving:
                successors = shape.successors[nodes[place]]
                if not successors:
                    watch.end(pending)
                for successor in successors:
                    if successor not in self._stages:
                        watch.leave(pending, successor, successor in useful)
                    elif (later := region_of[successor]) != number:
                        there = arriving.setdefault(later, {})
                        key = rank[successor] - rank[shape.regions[later][0]], known
                        there[key] = joined(there[key], pending) if key in there else pending

    def _region(
        self, shape: Shape, nodes: Sequence[int], arrivals: Mapping[_Place, Pending]
    ) -> _Region:
        place_of = {node: place for place, node in enumerate(nodes)}
        successors = [
            tuple([place_of.get(each, _OUTSIDE) for each in shape.successors[node]]) or (_OUTSIDE,)
            for node in nodes
        ]
        return _Region(
            tuple(map(self._stages.__getitem__, nodes)),
            tuple(successors),
            tuple(map(self._watch.mark_of, nodes)),
            tuple(arrivals.items()),
        )

    def _outcome(self, region: _Region, checkpoint: Callable[[], None]) -> _Outcome:
        if self._watch.mark_count:
            return self._run(region, checkpoint)
        outcome = self._earlier.get(region) if self._earlier else None
        return self._outcomes.setdefault(region, outcome or self._run(region, checkpoint))

    def _run(self, region: _Region, checkpoint: Callable[[], None]) -> _Outcome:
        stages, successors, marks, arrivals = region
        watch, find = self._watch.alike(), self._finder.find
        layouts: list[list[Known]] = [[] for _ in stages]
        leaving: dict[_Place, tuple[_Place, Pending]] = {}

        def step(place: _Place, pending: Pending) -> list[tuple[_Place, Pending]]:
            index, known = place
            legs, formulas = stages[index]
            ranges, known = find(formulas, known)
            if legs:
                pending = watch.run(legs, iter(ranges), marks[index], pending)
            onward = []
            for successor in successors[index]:
                if successor == _OUTSIDE:
                    leaving[place] = (index, known), pending
                else:
                    onward.append(((successor, _capped(known, layouts[successor])), pending))
            return onward

        starts: dict[_Place, Pending] = {}
        for (index, known), pending in arrivals:
            place = index, _capped(known, layouts[index])
            starts[place] = joined(starts[place], pending) if place in starts else pending
        fixed_point(starts, step, joined, itemgetter(0), checkpoint)
        return _Outcome(watch, list(leaving.values()))


def _capped(known: Known, seen: list[Known]) -> Known:
    """After a few layouts at one node, only what they all agree on is kept."""
    if known in seen:
        return known
    if len(seen) >= _MOST_LAYOUTS:
        known = tuple([pair for pair in known if all(pair in each for each in seen)])
    if known not in seen:
        seen.append(known)
    return known


def _marked(marks: int) -> set[int]:
    return {index for index, digit in enumerate(reversed(f"{marks:b}")) if digit == "1"}
