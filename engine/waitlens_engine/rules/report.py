"""All the findings of one version of a program on one target."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.overtaking import sightings_in
from waitlens_engine.analysis.lds.studies import is_lds_clear
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.silences import Silences
from waitlens_engine.base.source import Function, Span
from waitlens_engine.rules.needless_wait import needless_waits
from waitlens_engine.rules.not_analysed import blind_spots
from waitlens_engine.rules.wait_state import close_pairs, wait_state_findings
from waitlens_engine.rules.wording import with_body

if TYPE_CHECKING:
    from waitlens_engine.rules.hazards import Reported

_NEEDLESS = ("redundant-wait", "overstrong-wait")


class Report:
    def __init__(self, model: ProgramModel, root: str, line_count: int, processor: str) -> None:
        self.model = model
        self.processor = processor
        """The one that was asked for. The model's target may stand in for it."""
        self._root = root
        self._line_count = line_count
        self._silences = Silences(root, model.program.lines(root), model.host)
        self.silenced: list[Finding] = []
        """Findings that comments keep from being reported or fixed."""
        found = [*map(self._in_its_function, model.program.findings), *blind_spots(model)]
        half_typed = {finding.function for finding in found if finding.code == "syntax-error"}
        races, doubts = _lds_findings(model, root)
        for_memory = [*races, *_system_stores(model, root)]
        self.hazards = _missing_waits(model, root, self._is_silenced)
        """One for each expansion."""
        self.hazards += [each for each in for_memory if not self._is_silenced(each.finding)]
        found += _once_a_line(self.hazards)
        suspects = {wait for each in self.hazards for wait in each.waits_at_fault(model.target)}
        self.close_pairs = close_pairs(model, root, self._is_silenced)
        found += wait_state_findings(self.close_pairs)
        self.needless: list[tuple[Finding, list[Instruction]]] = [
            (finding, expansions)
            for finding, expansions in needless_waits(model, root, half_typed)
            if suspects.isdisjoint(expansions) and not self._is_silenced(finding)
        ]
        found += [*_uneven_counts(model), *doubts, *model.failures]
        found = [finding for finding in found if not self._is_silenced(finding)]
        self.findings = found + [finding for finding, _ in self.needless]
        if processor != model.target.name:
            self.findings = [f._replace(target=processor) if f.target else f for f in self.findings]

    def tally(self) -> Tally[str]:
        """A mistake counts for each of its uses, and so do those that are silenced."""
        return self._tally

    def may_renumber(self, wait: Instruction) -> bool:
        """Comments can keep a wait as it is."""
        span = self.model.span(wait)
        hints = (with_body(self.model, Finding(span, code, "hint", ""), wait) for code in _NEEDLESS)
        return not any(map(self._silences.covers, hints))

    @cached_property
    def _tally(self) -> Tally[str]:
        told = Tally(each.code for each in (*self.findings, *self.silenced))
        for each in self.hazards:
            told[each.finding.code] += each.uses
        return told + Tally(each.finding.code for each in self.close_pairs)

    @cached_property
    def functions(self) -> list[Function]:
        model, starts = self.model, {}
        for function in model.functions:
            flow = function.flow
            if flow.name in model.program.functions:
                starts[flow.name] = model.program.label_span(flow.name)
            elif flow.starts_empty or not starts:
                starts[flow.name] = model.block_span(flow.nodes[0].code.block)
        spans = sorted((span, name) for name, span in starts.items() if span.path == self._root)
        stops = [span.line for span, _ in spans[1:]] + [self._line_count]
        return [
            Function(name, span, max(span.line, stop - 1))
            for (span, name), stop in zip(spans, stops, strict=False)
        ]

    @cached_property
    def needless_at(self) -> dict[Span, Mapping[str, int]]:
        """What would be left of each needless wait."""
        return {finding.span: finding.wait or {} for finding, _ in self.needless}

    def _in_its_function(self, finding: Finding) -> Finding:
        before = bisect_right(self.functions, finding.span.line, key=lambda f: f.span.line)
        if finding.span.path != self._root or not before:
            return finding
        return finding._replace(function=self.functions[before - 1].name)

    def _is_silenced(self, finding: Finding) -> bool:
        if is_covered := self._silences.covers(finding):
            self.silenced.append(finding)
        return is_covered


# These rules are imported once they have work, since that takes longer than a small check.


def _missing_waits(
    model: ProgramModel, root: str, is_silenced: Callable[[Finding], bool]
) -> list[Reported]:
    if not (seen := list(sightings_in(model))):
        return []
    from waitlens_engine.rules.missing_wait import missing_waits

    return missing_waits(model, seen, root, is_silenced)


def _once_a_line(hazards: list[Reported]) -> Iterable[Finding]:
    if not hazards:
        return ()
    from waitlens_engine.rules.hazards import once_a_line

    return once_a_line(each.finding for each in hazards)


def _lds_findings(model: ProgramModel, root: str) -> tuple[list[Reported], Iterable[Finding]]:
    """The races, and the accesses that are in doubt."""
    if is_lds_clear(model):
        return [], ()
    from waitlens_engine.rules.lds_race import lds_races
    from waitlens_engine.rules.lds_unverified import unverified_accesses

    return lds_races(model, root), unverified_accesses(model)


def _system_stores(model: ProgramModel, root: str) -> Iterable[Reported]:
    if not model.target.has("waits-before-system-scope-stores"):
        return ()
    from waitlens_engine.rules.system_store import system_stores

    return system_stores(model, root)


def _uneven_counts(model: ProgramModel) -> Iterable[Finding]:
    if not model.target.has("async-copies"):
        return ()
    from waitlens_engine.rules.uneven_count import uneven_counts_in_assembly

    return uneven_counts_in_assembly(model)
