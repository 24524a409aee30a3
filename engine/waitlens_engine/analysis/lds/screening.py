"""Clears most kernels at little cost, and tells which blocks of the others need a close study.

It serves where all waves come by the same accesses. It does not tell waves or lanes apart: two
accesses are suspect if their ranges overlap and no wait and barrier stand between them.

It runs one outermost loop at a time. A loop that an edit has spared keeps its outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from operator import or_

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.lds.events import Act
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.lds.pending import FINE, NOTHING, ROUGH, Pending, Watch, joined
from waitlens_engine.analysis.lds.ranges import Known, RangeFinder
from waitlens_engine.analysis.lds.region_runs import (
    OUTSIDE,
    Position,
    RegionOutcome,
    StagedRegion,
    run_region,
)
from waitlens_engine.analysis.lds.stages import Stage, Stager
from waitlens_engine.analysis.lds.workgroup import Workgroup
from waitlens_engine.analysis.values.lanes_tables import Tables
from waitlens_engine.ir import graph
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa import registers

_NEAR = 3
"""How many blocks after a barrier that a write reaches unwaited are searched for a read."""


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
    def __init__(
        self,
        outline: Outline,
        workgroup: Workgroup,
        head: set[int],
        useful: set[int],
        checkpoint: Callable[[], None],
    ) -> None:
        """No write follows the `head`. Other `useful` nodes matter only if one is pending."""
        self._shape = outline.flow.shape
        self._traffic = outline.traffic
        self._useful = useful
        self._checkpoint = checkpoint
        self._tables = Tables(workgroup.waves, workgroup.wave_size)
        self._has_queues = not outline.reader.has_one_queue
        self._watch = Watch(ROUGH, 0, self._has_queues)
        self._outcomes: dict[StagedRegion, RegionOutcome] = {}
        self._layouts: dict[int, Sequence[Sequence[Known]]] = {}
        self._wanted = _wanted_after(outline, head, checkpoint)
        self._stages = {index: self._stage(outline, index) for index in self._wanted}
        inputs = registers.each(_stager(outline, 0).needs(self._wanted[0])[0])
        values = [(each, workgroup.known_on_entry(self._tables, each)) for each in inputs]
        self._entry = tuple([(each, value) for each, value in values if value is not None])

    @property
    def knows_all(self) -> bool:
        """Whether it has found the range of every access that it has met."""
        return self._watch.knows_all

    def agree_at(self, node: int, written: int) -> bool:
        """Whether these registers lead to the same addresses on all the paths to a node."""
        region = self._shape.region_of[node]
        place = self._shape.rank[node] - self._shape.rank[self._shape.regions[region][0]]
        layouts = self._layouts[region][place]
        return len({tuple([pair for pair in each if pair[0] & written]) for each in layouts}) == 1

    def clears(self, earlier: Screening | None) -> bool:
        """`earlier` was of the same workgroup, and of the same kinds of access."""
        finder, kept = RangeFinder(self._tables), earlier._outcomes if earlier else {}

        def outcome_of(region: StagedRegion) -> RegionOutcome:
            outcome = kept.get(region) if kept else None
            return self._outcomes.setdefault(region, outcome or self._run(region, finder))

        # Small sets are far quicker, and most buffers lie well apart.
        for grain in (ROUGH, FINE):
            self._watch = Watch(grain, 0, self._has_queues)
            self._sweep(outcome_of)
            if self._watch.is_clear:
                return True
        return False

    def suspects(self) -> set[int]:
        """The nodes of the accesses that may race. Marks make each set large, so they come late."""
        finder = RangeFinder(self._tables)
        self._watch = Watch(FINE, len(self._traffic), self._has_queues)
        self._sweep(lambda region: self._run(region, finder))
        return _marked(self._watch.suspects)

    def provable(self) -> set[int]:
        """The suspects whose ranges are known, or near a barrier that a write reaches unwaited."""
        bare = _marked(self._watch.bare)
        for _ in range(_NEAR):
            bare |= {each for index in bare for each in self._shape.successors[index]}
        return bare | _marked(self._watch.hopeful)

    def still_fits(self, outline: Outline, index: int) -> bool:
        """Whether an edited block is sketched just as the old one was."""
        if index not in self._stages:
            acts = {event.act for event in outline.traffic[index].kinds}
            former = {event.act for event in self._traffic[index].kinds}
            return acts <= former - {Act.WRITE, Act.ATOMIC}
        return self._stage(outline, index) == self._stages[index]

    def with_other_counts(self, outline: Outline, edited: Iterable[int]) -> Screening | None:
        """One that has yet to run, unless the edits went beyond waits, issues and offsets."""
        stages = dict(self._stages)
        for index in edited:
            if index not in stages or outline.traffic[index].kinds != self._traffic[index].kinds:
                return None
            stages[index] = self._stage(outline, index)
            if stages[index][1] is not self._stages[index][1]:
                return None
        heir = copy(self)
        heir._stages, heir._outcomes, heir._layouts = stages, {}, {}
        return heir

    def _stage(self, outline: Outline, index: int) -> Stage:
        ends_in_call = outline.flow.nodes[index].exit is Exit.CALL
        return _stager(outline, index).stage(self._wanted[index], ends_in_call)

    def _sweep(self, outcome_of: Callable[[StagedRegion], RegionOutcome]) -> None:
        """With no marks, it stops at the first suspect."""
        watch, shape = self._watch, self._shape
        rank, region_of = shape.rank, shape.region_of
        arriving: dict[int, dict[Position, Pending]] = {0: {(0, self._entry): NOTHING}}
        for number, nodes in enumerate(shape.regions):
            if not arriving or not (watch.is_clear or watch.mark_count):
                return
            if number not in arriving:
                continue
            outcome = outcome_of(self._region(nodes, arriving.pop(number)))
            watch.add(outcome.watch)
            self._layouts[number] = outcome.layouts
            for (place, known), pending in outcome.leaving:
                successors = shape.successors[nodes[place]]
                if not successors:
                    watch.end(pending)
                for successor in successors:
                    if successor not in self._stages:
                        watch.leave(pending, successor, successor in self._useful)
                    elif (later := region_of[successor]) != number:
                        there = arriving.setdefault(later, {})
                        key = rank[successor] - rank[shape.regions[later][0]], known
                        there[key] = joined(there[key], pending) if key in there else pending

    def _region(self, nodes: Sequence[int], arrivals: Mapping[Position, Pending]) -> StagedRegion:
        edges = self._shape.successors
        place_of = {node: place for place, node in enumerate(nodes)}
        successors = [
            tuple([place_of.get(each, OUTSIDE) for each in edges[node]]) or (OUTSIDE,)
            for node in nodes
        ]
        return StagedRegion(
            self._watch.grain,
            tuple(map(self._stages.__getitem__, nodes)),
            tuple(successors),
            tuple(map(self._watch.mark_of, nodes)),
            tuple(arrivals.items()),
        )

    def _run(self, region: StagedRegion, finder: RangeFinder) -> RegionOutcome:
        watch = Watch(region.grain, self._watch.mark_count, self._has_queues)
        return run_region(region, watch, finder, self._checkpoint)


def _stager(outline: Outline, index: int) -> Stager:
    return outline.ask(index, Stager, outline.reader, outline.target)


def _wanted_after(
    outline: Outline, head: set[int], checkpoint: Callable[[], None]
) -> dict[int, int]:
    """The registers that lead to addresses, at the end of each node."""
    shape = outline.flow.shape

    def step(index: int, wanted: int) -> list[tuple[int, int]]:
        inputs = _stager(outline, index).needs(wanted)[0]
        return [(each, inputs) for each in shape.incoming[index]]

    starts = dict.fromkeys((0, *head), 0)
    return fixed_point(starts, step, or_, lambda node: -shape.rank[node], checkpoint)


def _marked(marks: int) -> set[int]:
    return {index for index, digit in enumerate(reversed(f"{marks:b}")) if digit == "1"}
