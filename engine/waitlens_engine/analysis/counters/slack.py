"""Finds waits that could be weaker, each on its own with all the others left as they are."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property
from itertools import islice

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Field, Instruction
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.overtaking import guards_a_store
from waitlens_engine.analysis.counters.state import Flight
from waitlens_engine.analysis.lds.functions import weakest_count
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.walks import first_ahead
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Counter, Wait, strictest


class Slack(NamedTuple):
    wait: Instruction
    place: Place
    weakest: Wait
    """The weakest wait that still covers every use of a register."""
    is_idle: bool
    """The wait can never stall."""
    freed: list[Flight]
    """What the weakest wait would leave in flight."""


class SlackFinder:
    def __init__(self, model: ProgramModel) -> None:
        self._model = model
        self._later_needs: dict[Field, int] = {}
        for run in self._runs_where(_bears_on_earlier_waits):
            for field, count in run.earlier_needs.items():
                self._later_needs[field] = min(count, self._later_needs.get(field, count))

    def all(self, even_protected: bool = False, skipped: Container[str] = ()) -> Iterator[Slack]:
        """A protected wait may be there for other waves, or for code that is out of view.

        `skipped` names the functions whose waits are not wanted.
        """
        seen: set[Instruction] = set()
        tight = {field for field, count in self._later_needs.items() if count == field.count}
        for run in self._runs_where(_has_loose_waits, skipped):
            for wait in run.loose:
                if wait.fields and tight.issuperset(wait.fields):
                    continue  # Later blocks need it just as it is.
                slack = None if wait in seen else self._slack(wait, even_protected)
                # A wait in shared code belongs to the first function that runs it.
                if slack and slack.place.function.flow.name not in skipped:
                    yield slack
                seen.add(wait)

    def backups(self) -> set[tuple[Instruction, Instruction]]:
        """Pairs that must not both be loosened at once."""
        pairs = (pair for run in self._runs_where(_has_backups) for pair in run.backups)
        return {(first.instruction, second.instruction) for first, second in pairs}

    def _runs_where(
        self, question: Callable[[BlockRun], bool], skipped: Container[str] = ()
    ) -> list[BlockRun]:
        functions = [each for each in self._model.functions if each.flow.name not in skipped]
        return [run for function in functions for _, run in function.runs_where(question)]

    def _slack(self, wait: Instruction, even_protected: bool) -> Slack | None:
        if wait.opcode.name in waits.ALU_WAITS or wait.reads:
            return None
        places, runs = [], []
        for place in self._model.places(wait.passage, wait.statement):
            function, node, offset = place
            # A jump that was not followed may land anywhere, with anything in flight.
            if node.code.instructions[offset] is not wait or function.flow.lost:
                return None
            if run := function.runs.get(node):
                places.append(place)
                runs.append(run)
        needs = [self._later_needs, *[run.needs for run in runs]]
        weakest = {
            field.counter: min(counts)
            for field in wait.fields
            if (counts := [known[field] for known in needs if field in known])
        }
        if wait.fields and weakest == wait.wait:
            return None
        if not even_protected:
            if (ceiling := self.ceiling(places, weakest)) is None:
                return None
            weakest = self.within(ceiling, weakest)
            if wait.fields and weakest == wait.wait:
                return None
        freed = {
            issue: age
            for run in runs
            for field in wait.fields
            for issue, age in run.retired.get(field, ())
            if age < weakest.get(field.counter, age + 1)
        }
        if freed and guards_a_store(self._model, places, freed):
            return None
        is_idle = not any(self._may_stall(field, places, runs) for field in wait.fields)
        return Slack(wait, places[0], weakest, is_idle, list(freed.items()))

    def _may_stall(self, field: Field, places: list[Place], runs: list[BlockRun]) -> bool:
        if any(field in run.retired for run in runs):
            return True
        is_occupied = any(field in run.occupied for run in runs)
        return is_occupied and any(self._exceeds(place, field) for place in places)

    def ceiling(self, places: list[Place], asked: Wait | None = None) -> dict[Field, int] | None:
        """The highest counts that other waves allow this wait. None if it must stay as it is.

        `asked` is what registers need of it, if the counts are wanted only for a hint.
        """
        wait, runs = places[0].instruction, [place.function.runs[place.node] for place in places]
        inherited = (function.inherited(node, offset) for function, node, offset in places)
        if any(not each.isdisjoint(wait.wait or ()) for each in inherited):
            return None
        if any(wait in run.ordering for run in runs) or self._leads_to_barrier(places):
            return self._lds_ceiling(places, runs, asked)
        for field in wait.fields:
            # Where paths differ, an operation that stays in flight on some is covered on others.
            if any(field in run.beside_ordering for run in runs) and any(
                self._exceeds(place, field) and self._is_uneven(place, field) for place in places
            ):
                return self._lds_ceiling(places, runs, asked)
        return {}

    def within(self, ceiling: dict[Field, int], weakest: Wait) -> dict[Counter, int]:
        """A count that nothing is known to need stays, where the wait may order LDS."""
        largest = self._model.target.largest
        limits = {
            field.counter: count
            if field.counter in weakest or count < largest[field.counter]
            else field.count
            for field, count in ceiling.items()
        }
        return strictest(weakest, limits)

    def _lds_ceiling(
        self, places: list[Place], runs: list[BlockRun], asked: Wait | None
    ) -> dict[Field, int] | None:
        """Where every address is known, the races tell what a wait for LDS alone must cover."""
        wait, ceiling = places[0].instruction, {}
        for field in wait.fields:
            if any(field in run.beside_memory for run in runs):
                return None
            counts = [weakest_count(self._model, place, field.counter, asked) for place in places]
            ceiling[field] = min(field.count if count is None else count for count in counts)
        return ceiling or None

    def _leads_to_barrier(self, places: list[Place]) -> bool:
        if not self._has_barriers:
            return False
        # The answer mostly lies in the wait's own block, which outlives edits.
        in_block = self._model.remembered(_barrier_ahead_in_block)
        near = [in_block(place.node.code, place.offset) for place in places]
        if all(near):
            return any(found for (found,) in near)
        return any(later.is_barrier for later in first_ahead(places, _issues_or_is_barrier))

    @cached_property
    def _has_barriers(self) -> bool:
        functions = self._model.functions
        return any(any(each.flow.column(_has_barrier)) for each in functions)

    def _exceeds(self, place: Place, field: Field) -> bool:
        return self._model.count_before(place, field.counter, max) > field.count

    def _is_uneven(self, place: Place, field: Field) -> bool:
        count = self._model.count_before
        return count(place, field.counter, min) != count(place, field.counter, max)


def _issues_or_is_barrier(instruction: Instruction) -> bool:
    return bool(instruction.issues) or instruction.is_barrier


def _barrier_ahead_in_block(code: Code, offset: int) -> list[bool]:
    """Whether a barrier comes before the next operation. Empty if the block has neither."""
    later = filter(_issues_or_is_barrier, code.instructions[offset + 1 :])
    return [each.is_barrier for each in islice(later, 1)]


def _bears_on_earlier_waits(run: BlockRun) -> bool:
    return bool(run.earlier_needs)


def _has_loose_waits(run: BlockRun) -> bool:
    return bool(run.loose)


def _has_backups(run: BlockRun) -> bool:
    return bool(run.backups)


def _has_barrier(code: Code) -> bool:
    return code.has_barrier
