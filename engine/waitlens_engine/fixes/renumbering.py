"""New counts for the waits that are there, with none added or deleted."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property

from waitlens_engine.analysis.code.instruction import Field, Instruction
from waitlens_engine.analysis.counters.nearest import nearest_counts
from waitlens_engine.analysis.counters.slack import SlackFinder
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.base.source import Span
from waitlens_engine.fixes import wait_edits
from waitlens_engine.fixes.loosening import Limits
from waitlens_engine.fixes.rounds import Change
from waitlens_engine.isa.counters import Counter, strictest


class Renumbering:
    """The waits of one version that may be given other counts, each line with its expansions."""

    def __init__(
        self, model: ProgramModel, root: str, is_open: Callable[[Instruction], bool]
    ) -> None:
        self._model, self._finder = model, SlackFinder(model)
        self._limits = Limits(model)
        found: dict[Span, list[list[Place]]] = {}
        for wait in dict.fromkeys(_waits_of(model)):
            places = [place for place in model.places(wait.passage, wait.statement) if place.run]
            found.setdefault(wait_edits.written_span(model, wait), []).append(places)
        self._lines = {
            span: expansions
            for span, expansions in found.items()
            if span.path == root
            and all(is_open(places[0].instruction) for places in expansions)
            and wait_edits.is_rewritable(model, expansions[0][0].instruction)
            and len({tuple(_counts(places[0].instruction).items()) for places in expansions}) == 1
        }

    def by_nearest_use(self, at_fault: Container[int]) -> Iterator[Change]:
        """Each wait gets the count of the uses that follow it. One with none keeps its count.

        Only the waits on the lines `at_fault` may become stronger, since an earlier wait that stays
        as it is may already serve those uses.
        """
        for span, nearest in self._nearest.items():
            wait = self._lines[span][0][0].instruction
            counts = _counts(wait)
            for counter, count in nearest.items():
                counts[counter] = count if span.line in at_fault else max(count, counts[counter])
            yield from self._change(wait, counts)

    @cached_property
    def _nearest(self) -> dict[Span, dict[Counter, int]]:
        ceilings = {span: self._ceilings(each) for span, each in self._lines.items()}
        free, tightenable = set[Field](), set[Field]()
        for span, expansions in self._lines.items():
            for field in (f for places in expansions for f in places[0].instruction.fields):
                is_free = ceilings[span].get(field.counter, field.count + 1) > field.count
                (free if is_free else tightenable).add(field)
        needs, found = nearest_counts(self._model, free, tightenable), {}
        for span, expansions in self._lines.items():
            counts: dict[Counter, int] = {}
            for field in (f for places in expansions for f in places[0].instruction.fields):
                if field in needs:
                    counts = strictest(counts, {field.counter: needs[field]})
            limits = {c: count for c, count in ceilings[span].items() if c in counts}
            found[span] = strictest(counts, limits)
        return found

    def by_slack(self) -> Iterator[tuple[list[Instruction], Change]]:
        """Each wait is loosened as far as the others allow. One that nothing needs gets a count
        at which it never stalls."""
        slacks = {slack.wait: slack for slack in self._finder.all()}
        for expansions in self._lines.values():
            waits = [places[0].instruction for places in expansions]
            if not all(wait in slacks for wait in waits) or self._is_fixed(expansions):
                continue
            counts: dict[Counter, int] = {}
            for places, wait in zip(expansions, waits, strict=True):
                unneeded = {
                    field.counter: self._never_stalling(places, field) for field in wait.fields
                }
                counts = strictest(counts, unneeded | dict(slacks[wait].weakest))
            yield from ((waits, change) for change in self._change(waits[0], counts))

    def _never_stalling(self, places: list[Place], field: Field) -> int:
        most = max(self._model.count_before(place, field.counter, max) for place in places)
        # The largest count is no field at all, and a wait must keep its fields for the next edit.
        return max(field.count, min(most, self._model.target.largest[field.counter] - 1))

    def _ceilings(self, expansions: list[list[Place]]) -> dict[Counter, int]:
        present = _counts(expansions[0][0].instruction)
        if self._is_fixed(expansions):
            return present
        found: dict[Counter, int] = {}
        for places in expansions:
            ceiling = self._finder.ceiling(places)
            if ceiling is None:
                return present
            found = strictest(found, {field.counter: count for field, count in ceiling.items()})
        return found

    def _is_fixed(self, expansions: list[list[Place]]) -> bool:
        return any(
            place.function.flow.lost
            or self._limits.obstacle(place, is_deletion=False)
            or self._limits.keeps_apart(place.instruction, is_deletion=False)
            for places in expansions
            for place in places
        )

    def _change(self, wait: Instruction, counts: dict[Counter, int]) -> Iterator[Change]:
        if counts != wait.wait:
            yield Change((wait_edits.rewrite(self._model, wait, counts),))


def _counts(wait: Instruction) -> dict[Counter, int]:
    return dict(wait.wait or {})


def _waits_of(model: ProgramModel) -> Iterator[Instruction]:
    for function in model.functions:
        for node in function.runs:
            yield from (each for each in node.code.acting if each.fields)
