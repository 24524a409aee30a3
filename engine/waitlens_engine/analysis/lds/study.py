"""Judges the LDS accesses of one function, first coarsely, and again with care if any may race."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from waitlens_engine.analysis.lds.evaluation import Evaluator
from waitlens_engine.analysis.lds.events import Site
from waitlens_engine.analysis.lds.meetings import MeetingFinder
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.lds.pairing import Desertion, paired
from waitlens_engine.analysis.lds.plans import Focus
from waitlens_engine.analysis.lds.results import Doubt, Omission, Race
from waitlens_engine.analysis.lds.routes import Router
from waitlens_engine.analysis.lds.separations import Separations
from waitlens_engine.analysis.lds.slicing import Slice, Slicer
from waitlens_engine.analysis.lds.strides import Stride, TooManyPathsError
from waitlens_engine.analysis.lds.touches import Touches
from waitlens_engine.analysis.lds.trips import DriftError, TripCounter
from waitlens_engine.analysis.lds.unrolling import Effort, Unroller
from waitlens_engine.analysis.lds.verdict import Judge
from waitlens_engine.analysis.lds.workgroup import Workgroup
from waitlens_engine.analysis.values.lanes_traits import Unknown
from waitlens_engine.base.tuples import NamedTuple

_COARSE = Effort(variants=0, runs=4000, runs_for_each_node=6)
_CAREFUL = (Effort(variants=16, runs=4000), Effort(variants=4, runs=4000))
"""The second serves if the first meets too many paths."""
_BRIEF = (Effort(variants=4, runs=1200),)
"""Mere doubts are worth less time than warnings."""
_SAMPLE = Effort(variants=3, runs=1000, is_sample=True)
"""If even the coarse run meets too many, the first few trips may still show a race."""
_COMMON_PERIOD = 12
"""Rings of two, three and four buffers all come round after this many trips."""
_MOST_REPLANS = 4


class Study(NamedTuple):
    """It names no instruction, so it serves every version whose slice is the same."""

    touches: Touches
    separations: Separations
    races: list[Race]
    doubts: list[Doubt]
    unanswered: list[Site]
    """Signals whose barrier wait a path skips."""
    desertions: list[Desertion]
    is_complete: bool = True
    """False if it has followed only some paths."""


class Student:
    def __init__(
        self,
        outline: Outline,
        workgroup: Workgroup,
        focus: Focus,
        checkpoint: Callable[[], None],
    ) -> None:
        self._slicer = Slicer(outline, focus, checkpoint)
        self._workgroup = workgroup
        self._outline = outline
        self._checkpoint = checkpoint
        self._drifting: dict[int, int] = {}
        self._evaluator = Evaluator(workgroup)
        self.slice: Slice = self._slicer.slice()

    def study(self) -> Study | None:
        """None if there are too many paths to follow."""
        try:
            study, workgroup = self._attempt(_COARSE), self._workgroup
            doubts = (touch.footprint.doubt for touch in study.touches.all)
            if workgroup.is_taken_for_a_row and any(
                doubt and doubt.origin.is_among(workgroup.ids) for doubt in doubts
            ):
                self._evaluator = Evaluator(
                    workgroup._replace(shape=None, is_taken_for_a_row=False)
                )
                study = self._attempt(_COARSE)
        except TooManyPathsError:
            with suppress(TooManyPathsError):
                return self._attempt(_SAMPLE)._replace(doubts=[], is_complete=False)
            return None
        doubted = [each.footprint.doubt for d in study.doubts for each in (d.access, d.other)]
        doubted += [each.footprint.doubt for r in study.races for each in (r.earlier, r.later)]
        period = _COMMON_PERIOD if any(each and each.counts_trips for each in doubted) else 1
        is_worth_refining = (
            not study.separations.is_clean and len(study.touches.numbers) < _COARSE.runs
        )
        is_grave = study.races or study.unanswered or study.desertions
        for effort in (_CAREFUL if is_grave else _BRIEF) if is_worth_refining else ():
            with suppress(TooManyPathsError):
                return self._attempt(effort, period)
        return study

    def _attempt(self, effort: Effort, period: int = 1) -> Study:
        replans = 0
        while True:
            trips = TripCounter(self.slice, self._evaluator.lanes, self._drifting, period)
            unroller = Unroller(self.slice, self._evaluator, trips, effort)
            with suppress(DriftError):
                strides = unroller.unroll(self._checkpoint)
                if not unroller.masked:
                    return self._judged(unroller, strides)
            if unroller.masked:
                replans += 1
                self._slicer.mask(unroller.masked if replans < _MOST_REPLANS else None)
                self.slice = self._slicer.slice()

    def _judged(self, unroller: Unroller, unrolled: list[Stride]) -> Study:
        strides, desertions = paired(unrolled)
        # All the waves of a correct kernel agree on a branch that leads round a barrier.
        forks = [(self.slice.arms(node), cause) for node, cause in unroller.uneven.items()]
        uneven: dict[int, Unknown | None] = {}
        for arms, cause in forks:
            uneven |= dict.fromkeys(set().union(*arms or ()), cause)
        touches = Touches(strides, self._evaluator.workgroup, uneven)
        finder = MeetingFinder(touches, self._outline.is_entry, self._outline.flow.starts_empty)
        meetings = finder.find(strides[0], self._checkpoint)
        judge = Judge(self.slice, touches, Router(self.slice, touches, finder.before))
        judge.judge(meetings)
        for arms, cause in forks:
            if arms and len(arms) == 2:
                judge.compare_arms(arms, cause.origin if cause else None)
        races = list(judge.races.values())
        shown = {race.barrier for race in races if race.gap == Omission.BARRIER_WAIT}
        unanswered = sorted(finder.unanswered - shown)
        faults = races, list(judge.doubts.values()), unanswered, desertions
        return Study(touches, Separations(touches, finder.before, not any(faults)), *faults)
