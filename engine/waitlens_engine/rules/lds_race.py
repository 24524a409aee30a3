"""`lds-race`: two waves, or a wave and its own copy, can meet on a byte of LDS."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.counters.state import Flight, wait_for
from waitlens_engine.analysis.lds.events import Site
from waitlens_engine.analysis.lds.functions import FunctionLds, lds_of
from waitlens_engine.analysis.lds.results import Omission, Race
from waitlens_engine.analysis.lds.studies import studies
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.base.findings import Finding, Related
from waitlens_engine.fixes.placement import Placer, Repair
from waitlens_engine.isa import waits
from waitlens_engine.rules import hazards
from waitlens_engine.rules.hazards import Reported
from waitlens_engine.rules.lds_wording import VERBS, bytes_text, waves_text
from waitlens_engine.rules.wording import line_of, placed

if TYPE_CHECKING:
    from waitlens_engine.analysis.lds.study import Study

_MOST_DECISIONS = 8


def lds_races(model: ProgramModel, root: str) -> list[Reported]:
    reported: list[Reported] = []
    mendable: dict[object, _Sighting] = {}
    for function, study in studies(model):
        if study is None:
            continue
        teller = _Teller(model, function)
        reported += [Reported(each, None) for each in teller.barrier_faults(study)]
        for race in study.races:
            sighting = _Sighting(teller, race)
            if race.gap > Omission.WAIT:
                reported.append(Reported(sighting.finding(None), None))
            else:
                # A block has a node for each of its callers, and one wait must serve them all.
                first = mendable.setdefault(sighting.place.instruction.statement, sighting)
                first.causes = hazards.tightest_first(model, first.causes + sighting.causes)
    if not mendable:
        return reported
    sightings = list(mendable.values())
    needs = [(each.place, each.causes) for each in sightings]
    repairs = Placer(model, root).repairs(needs)
    for sighting, repair in zip(sightings, repairs, strict=True):
        reported.append(
            Reported(sighting.finding(repair), None if isinstance(repair, str) else repair)
        )
    return reported


class _Teller:
    def __init__(self, model: ProgramModel, function: FunctionModel) -> None:
        self.model = model
        self.function = function
        self.lds: FunctionLds = lds_of(model, function)

    def place(self, site: Site) -> Place:
        return Place(self.function, self.function.flow.nodes[site[0]], self.lds.offset(site))

    def finding(self, site: Site, message: str) -> Finding:
        span, name = self.model.span(self.lds.instruction(site)), self.function.flow.name
        return Finding(span, "lds-race", "warning", message, name, self.model.target.name)

    def barrier_faults(self, study: Study) -> Iterator[Finding]:
        messages = dict.fromkeys(
            study.unanswered,
            "A path from this signal skips its `s_barrier_wait`, so the barrier is never completed"
            " there, and the signal counts toward the next one.",
        )
        for site, waves, _ in [each for each in study.desertions if each.is_sure]:
            messages[site] = (
                f"Only some waves reach this barrier: {waves_text(waves)} can go on with LDS and"
                " end after fewer barriers than the others, so the barriers do not pair up."
            )
        for site, message in messages.items():
            yield placed(self.model, self.finding(site, message), self.lds.instruction(site))


class _Sighting:
    def __init__(self, teller: _Teller, race: Race) -> None:
        self._teller = teller
        self._race = race
        self.place = teller.place(race.site)
        self._span = teller.model.span(self.place.instruction)
        self.causes: list[Flight] = [
            (issue, age)
            for site, queue, age in race.flights
            for issue in teller.lds.instruction(site).issues
            if issue.queue is queue
        ]

    def finding(self, repair: Repair | str | None) -> Finding:
        """With no repair, it takes a barrier to mend it."""
        model, race, wait = self._teller.model, self._race, wait_for(self.causes)
        fix, advice = None, self._advice()
        if repair is not None:
            fix, advice = hazards.remedy(model, self._span, wait, repair)
        found = self._teller.finding(race.site, f"{self._witness()} {self._gap()} {advice}")
        notes = {
            race.earlier.site: f"{VERBS[race.earlier.event.act]} LDS here",
            race.barrier: "the signal",
            race.later.site: f"{VERBS[race.later.event.act]} LDS here",
        }
        related = [
            Related(model.span(self._teller.lds.instruction(site)), note)
            for site, note in notes.items()
            if site and site != race.site
        ]
        nodes = self._teller.function.flow.nodes
        for node, is_taken in race.decisions[-_MOST_DECISIONS:]:
            words = f"on the way, this branch is {'taken' if is_taken else 'not taken'}"
            related.append(Related(model.span(nodes[node].code.instructions[-1]), words))
        counts = waits.named(wait, model.target) if wait else None
        found = found._replace(wait=counts, related=tuple(related), fix=fix)
        return placed(model, found, self.place.instruction)

    def _where(self, site: Site) -> str:
        if site == self._race.site:
            return "here"
        return (
            f"on {line_of(self._teller.model.span(self._teller.lds.instruction(site)), self._span)}"
        )

    def _witness(self) -> str:
        race, lds = self._race, self._teller.lds
        earlier, later, witness = race.earlier, race.later, race.witness
        verb, other_verb = VERBS[earlier.event.act], VERBS[later.event.act]
        there, here = self._where(earlier.site), self._where(later.site)
        if witness is None:
            name = lds.instruction(earlier.site).opcode.name
            return (
                f"`{name}` {there} writes LDS that may be read {here}: an address is not known, and"
                " no wait at all stands between them."
            )
        shared = bytes_text(witness.runs, is_relative=earlier.footprint.base != 0)
        first = f"Wave {witness.earlier_wave}" if lds.workgroup.waves > 1 else "The wave"
        second = "then" if race.gap == Omission.WAIT else f"wave {witness.later_wave}"
        return f"{first} {verb} {shared} {there}, and {second} {other_verb} them {here}."

    def _gap(self) -> str:
        race = self._race
        earlier = race.earlier.event.noun
        if race.gap == Omission.WAIT_BEFORE_BARRIER:
            return f"The {earlier} can still be in flight at this barrier."
        if race.gap == Omission.WAIT:
            return f"The {earlier} can still be in flight, and a copy keeps no order with others."
        if race.gap == Omission.BARRIER_WAIT and race.barrier:
            return f"A path from the signal {self._where(race.barrier)} gets here without its wait."
        return "Nothing orders the two."

    def _advice(self) -> str:
        target = self._teller.model.target
        if self._race.gap == Omission.BARRIER_WAIT:
            return "It needs `s_barrier_wait` first."
        needed = (
            [f"`{text}`" for text in waits.assembly_for(wait_for(self.causes), target)]
            if self.causes
            else []
        )
        return f"It needs {', then '.join([*needed, 'a barrier'])} first."
