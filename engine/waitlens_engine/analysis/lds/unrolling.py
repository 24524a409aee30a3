"""Runs all the waves of a workgroup over a slice, until every ring of buffers has come round.

The result is a graph of strides. Two arrivals at a node share a stride if the registers that lead
to addresses are equal, so a ring of three gives three copies of its loop. Other values are joined.
Waves that part at a branch go on as separate parties, and meet again at barriers or in the code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from waitlens_engine.analysis.lds.evaluation import Evaluation, Evaluator
from waitlens_engine.analysis.lds.events import Act, LdsEvent
from waitlens_engine.analysis.lds.slicing import END, Slice
from waitlens_engine.analysis.lds.strides import (
    Arrival,
    Situation,
    Stride,
    StrideTable,
    TooManyPathsError,
    WaveParty,
)
from waitlens_engine.analysis.lds.trips import TripCounter
from waitlens_engine.analysis.values.lanes import Choice
from waitlens_engine.analysis.values.lanes_knowledge import Outcomes, decide, learnt
from waitlens_engine.analysis.values.lanes_parity import is_guard, parities
from waitlens_engine.analysis.values.lanes_traits import Unknown
from waitlens_engine.analysis.values.terms import Value
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.dataflow import fixed_point

_BARRIER_HALVES = (Act.SIGNAL, Act.ARRIVAL)
_VALUES_IN_A_RUN = 48
"""A run with many parties or registers counts as several."""


class Effort(NamedTuple):
    variants: int
    """How many paths with equal addresses are kept apart at a join."""
    runs: int
    runs_for_each_node: int = 0
    is_sample: bool = False
    """Whether to leave out the paths that would blur or pass the budget, and not give up."""


class Unroller:
    def __init__(
        self, sliced: Slice, evaluator: Evaluator, trips: TripCounter, effort: Effort
    ) -> None:
        self._slice = sliced
        self._evaluator = evaluator
        self._lanes = evaluator.lanes
        self._trips = trips
        self._table = StrideTable(sliced, evaluator.lanes, trips, effort.variants)
        self._effort = effort
        self._runs = 0
        self._most_runs = effort.runs + effort.runs_for_each_node * len(sliced.nodes)
        self.masked: set[int] = set()
        """Nodes whose plans lack the old values of registers, and need them."""
        self.uneven: dict[int, Unknown | None] = {}
        """Branches that waves may take differently, by a value that is not known."""

    def unroll(self, checkpoint: Callable[[], None]) -> list[Stride]:
        """The entry comes first."""
        workgroup, inputs = self._evaluator.workgroup, self._slice.nodes[0].inputs
        values = tuple(map(self._evaluator.on_entry, inputs))
        trips = self._trips.entering(0, values, (), 0)
        party = WaveParty((1 << workgroup.waves) - 1, 0, 0, values, trips)
        entry = self._table.arrive(None, Situation([party]))
        fixed_point({entry.stride: entry}, self._run, Arrival.joined, lambda s: s.rank, checkpoint)
        reached, work = {entry.stride: None}, [entry.stride]
        while work:
            found = [each for each in work.pop().successors if each not in reached]
            reached.update(dict.fromkeys(found))
            work += found
        return list(reached)

    def _run(self, stride: Stride, arrival: Arrival) -> list[tuple[Stride, Arrival]]:
        self._runs += 1 + len(arrival.knowledge.values) // _VALUES_IN_A_RUN
        if self._effort.is_sample and (stride.is_blurred or self._runs > self._most_runs):
            stride.is_blurred = False
            return []
        if self._runs > self._most_runs:
            raise TooManyPathsError
        situation = arrival.situation()
        stride.ending, stride.loops_back = 0, False
        party = min(situation.parties, key=self._barrier_half)
        if len(situation.parties) > 1 and self._barrier_half(party) == Act.ARRIVAL:
            arrivals = [self._release(stride, situation)]
        else:
            arrivals = list(self._advance(stride, situation, party))
        stride.successors = list(dict.fromkeys(each.stride for each in arrivals))
        return [(each.stride, each) for each in arrivals]

    def _release(self, stride: Stride, situation: Situation) -> Arrival:
        """Every party has come to a barrier, though not all to the same one."""
        parties = situation.parties
        stride.node, stride.first = parties[0].node, parties[0].position
        stride.waves = sum(each.waves for each in parties)
        stride.events, stride.footprints = (LdsEvent(Act.ARRIVAL),), (None,)
        released = [p._replace(position=p.position + 1, has_acted_alone=True) for p in parties]
        if situation.has_looped:
            return self._table.arrive(
                None, Situation(released, situation.outcomes, situation.deserters)
            )
        return self._table.arrive(stride, situation._replace(parties=released))

    def _advance(self, stride: Stride, situation: Situation, party: WaveParty) -> Iterator[Arrival]:
        others = [each for each in situation.parties if each is not party]
        events = self._slice.nodes[party.node].plan.events
        stop = min(party.position + 1, len(events)) if others else len(events)
        while stop < len(events) and events[stop].act not in _BARRIER_HALVES:
            stop += 1
        evaluation = self._evaluate(party, stride)
        stride.node, stride.first, stride.waves = party.node, party.position, party.waves
        stride.events = events[party.position : stop]
        stride.footprints = evaluation.footprints[party.position : stop]
        has_acted = bool(others) and (party.has_acted_alone or any(stride.footprints))
        party = party._replace(position=stop, has_acted_alone=has_acted)
        situation = situation._replace(epoch=situation.epoch or self._runs)
        if stop < len(events):
            yield self._table.arrive(stride, situation._replace(parties=[*others, party]))
            return
        is_first = all(party.waves & -party.waves < each.waves & -each.waves for each in others)
        for ways, outcomes in self._ways_on(party, evaluation.condition, situation.outcomes):
            stride.is_blurred |= bool(others) and party.node in self.uneven
            ending = ways.pop(END, 0)
            stride.ending |= ending
            loops_back = any(
                self._slice.rank[node] <= self._slice.rank[party.node] for node in ways
            )
            stride.loops_back |= loops_back
            moved = [self._moved(party, *way, evaluation, stride) for way in ways.items()]
            if moved or others:
                deserters = situation.deserters | ending * has_acted
                has_looped = situation.has_looped or (loops_back and is_first)
                after = Situation(
                    [*others, *moved], outcomes, deserters, situation.epoch, has_looped
                )
                may_join = any(len(self._slice.incoming[node]) > bool(node) for node in ways)
                yield self._table.arrive(None if may_join else stride, after)

    def _moved(
        self, party: WaveParty, node: int, waves: int, evaluation: Evaluation, stride: Stride
    ) -> WaveParty:
        values = tuple([evaluation.registers[each] for each in self._slice.nodes[node].inputs])
        trips = self._trips.entering(node, values, party.trips, stride.number)
        return WaveParty(waves, node, 0, values, trips, party.has_acted_alone)

    def _barrier_half(self, party: WaveParty) -> int:
        """The one that it stands at, or 0. Parties run up to their signals before any signals."""
        events = self._slice.nodes[party.node].plan.events[party.position : party.position + 1]
        return events[0].act if events and events[0].act in _BARRIER_HALVES else 0

    def _evaluate(self, party: WaveParty, stride: Stride) -> Evaluation:
        visit = stride.number if self._slice.loops.depth[party.node] else None
        evaluation = self._evaluator.evaluate(self._slice, party.node, party.values, visit)
        if evaluation.lost_old_values:
            self.masked.add(party.node)
        return evaluation

    def _ways_on(
        self, party: WaveParty, condition: Value | None, outcomes: Outcomes
    ) -> Iterator[tuple[dict[int, int], Outcomes]]:
        """For each thing that may happen, the waves that go to each node."""
        lanes, successors = self._lanes, self._slice.nodes[party.node].successors

        def parted(is_taken: Value) -> dict[int, int]:
            taking = lanes.tables.waves_where(is_taken) & party.waves
            ways = dict.fromkeys(successors, 0)
            ways[successors[0]] |= taking
            ways[successors[1]] |= party.waves & ~taking
            return {node: waves for node, waves in ways.items() if waves}

        if condition is None or successors[0] == successors[1]:
            if len(set(successors)) > 1:
                self._trips.note_guess(party.node)
            yield from (({node: party.waves}, outcomes) for node in dict.fromkeys(successors))
            return
        choice = lanes.test_of(condition)
        if not isinstance(choice, Choice):
            yield parted(choice), outcomes
            return
        holds = decide(choice.test, outcomes)
        if holds is not None:
            yield parted(choice.if_true if holds else choice.if_false), outcomes
            return
        self._trips.note_guess(party.node)
        if (traits := lanes.traits(choice.test)).spread:
            self.uneven[party.node] = traits.culprit
        for holds, is_taken in ((True, choice.if_true), (False, choice.if_false)):
            is_telling = self._effort.variants and (party.trips or is_guard(choice.test))
            bits = parities(lanes, choice.test, holds, outcomes) if is_telling else ()
            yield parted(is_taken), learnt((*outcomes, *bits), choice.test, holds)
