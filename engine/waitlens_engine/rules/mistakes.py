"""Groups the uses that one absent wait leaves uncovered, and decides how many waits mend them."""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Iterable
from functools import cached_property

from waitlens_engine.analysis.calls.flow import Node
from waitlens_engine.analysis.code.instruction import Issue
from waitlens_engine.analysis.counters import replay
from waitlens_engine.analysis.counters.overtaking import Danger, Overtaking
from waitlens_engine.analysis.counters.state import wait_for
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.stalls.cover import distance_from
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.timing import issue_cycles, typical_latency
from waitlens_engine.rules import hazards, timing_only
from waitlens_engine.rules.wording import is_written_out


class EarlyUse:
    """All that one statement touches too early, under any caller."""

    def __init__(self, model: ProgramModel, sightings: list[Overtaking]) -> None:
        self.sightings = sightings
        self.causes = hazards.tightest_first(model, (c for each in sightings for c in each.causes))
        self.place, self.danger, _ = next(s for s in sightings if self.causes[0] in s.causes)
        self.safe_distance = timing_only.safe_distance(model, sightings)
        self.code = "missing-wait" if self.safe_distance is None else timing_only.CODE


def early_uses(model: ProgramModel, seen: Iterable[Overtaking]) -> list[EarlyUse]:
    by_statement: dict[object, list[Overtaking]] = {}
    expansions: Tally[object] = Tally()
    for sighting in seen:
        instruction = sighting.place.instruction
        statement = instruction.statement
        if statement not in by_statement and not is_written_out(instruction):
            line = statement.line, *((frame.origin, frame.line) for frame in statement.frames)
            expansions[line] += 1
            if expansions[line] > hazards.MOST_EXPANSIONS:
                continue
        by_statement.setdefault(statement, []).append(sighting)
    return [EarlyUse(model, sightings) for sightings in by_statement.values()]


class AbsentWait:
    """A first use, and the later ones in its straight code that one wait before it would cover."""

    def __init__(self, first: EarlyUse) -> None:
        self.uses = [first]
        self.causes = list(first.causes)
        """The operations of all the uses, with their ages at the first."""
        self._counters = wait_for(first.causes).keys()
        self._between = 0
        """How many instructions stand from the first use to the last."""

    def admit(self, use: EarlyUse) -> bool:
        first, last = self.uses[0], self.uses[-1]
        if not (_stands_alone(first) and _stands_alone(use) and use.code == first.code):
            return False
        passed = _straight_between(last.place, use.place)
        if passed is None or not wait_for(use.causes).keys() <= self._counters:
            return False
        ages = dict(use.causes)
        for place in passed:
            each = place.instruction
            if not self._counters.isdisjoint(each.wait or ()) or not ages.keys().isdisjoint(
                each.issues
            ):
                return False
        pending = self._pending
        if not ages.keys() <= pending.keys():
            return False
        self.uses.append(use)
        self.causes += [(issue, pending[issue]) for issue in ages]
        self._between += len(passed)
        return True

    @cached_property
    def _pending(self) -> dict[Issue, int]:
        return dict(replay.before([self.uses[0].place]).pending)

    def takes_one_wait(self, model: ProgramModel) -> bool:
        """Whether one wait before the first use stalls no longer than a wait before each.

        One wait loses the work between the uses, or what is exposed of the last operation if that
        is less. Many waits take a turn each.
        """
        first, turn = self.uses[0].place, issue_cycles(model.target)
        saved = turn * (len(self.uses) - 1)
        has_matrix_work = any(
            use.place.instruction.opcode.event == Event.MATRIX_RESULT for use in self.uses[:-1]
        )
        if turn * self._between <= saved and not has_matrix_work:
            return True
        later = self.causes[len(self.uses[0].causes) :]
        nearest = distance_from({issue.instruction for issue, _ in later}, first, model.target)
        latency = max((typical_latency(issue.event) for issue, _ in later), default=0)
        return nearest is not None and latency - nearest[1] <= saved


def mistakes(model: ProgramModel, uses: list[EarlyUse]) -> list[AbsentWait]:
    found: list[AbsentWait] = []
    open_ones: dict[object, AbsentWait] = {}
    for use in sorted(uses, key=lambda use: model.position(use.place.instruction)):
        model.checkpoint()
        kind = use.code, use.causes[0][0].queue.counter
        if not (kind in open_ones and open_ones[kind].admit(use)):
            open_ones[kind] = AbsentWait(use)
            found.append(open_ones[kind])
    return found


def _stands_alone(use: EarlyUse) -> bool:
    """Uses in macros and subroutines have their own ways of being told once."""
    is_plain = use.danger == Danger.REGISTER and len(use.sightings) == 1
    return is_plain and is_written_out(use.place.instruction)


def _straight_between(start: Place, stop: Place) -> list[Place] | None:
    """The places from `start` up to `stop`, if no other way leads to `stop`."""
    function, incoming = start.function, start.function.flow.shape.incoming
    nodes: list[Node] = [stop.node]
    while nodes[-1] is not start.node:
        sources = incoming[nodes[-1].index] if function is stop.function else []
        if (
            len(sources) != 1
            or not nodes[-1].index
            or function.flow.nodes[sources[0]].code.transfer
        ):
            return None
        nodes.append(function.flow.nodes[sources[0]])
    if len(nodes) == 1 and start.offset >= stop.offset:
        return None
    return [
        Place(function, node, offset)
        for node in reversed(nodes)
        for offset in range(
            start.offset if node is start.node else 0,
            stop.offset if node is stop.node else len(node.code.instructions),
        )
    ]
