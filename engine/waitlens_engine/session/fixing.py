"""Fixes a whole file of assembly: which changes each round tries, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.slack import SlackFinder
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.fixes import wait_edits
from waitlens_engine.fixes.loosening import Limits, independent
from waitlens_engine.fixes.placement import Placer, Repair
from waitlens_engine.fixes.rounds import BREAKAGE, FOR_STATES, HAZARDS, MOST_ROUNDS, Change, Rounds
from waitlens_engine.isa.counters import strictest
from waitlens_engine.rules.report import Report
from waitlens_engine.session.renumbering import nearest_numbering

_FOR_REGISTERS = ("missing-wait", "timing-only")
_BESIDES_STATES = tuple(code for code in HAZARDS if code not in FOR_STATES)
_BESIDES_DOUBTS = tuple(code for code in HAZARDS if code != "lds-unverified")


class Fixer:
    def __init__(
        self, rounds: Rounds[Report], wanted: Callable[[str], bool], unsafe: bool, is_guess: bool
    ) -> None:
        """On a guess, the first report is the guessed processor's and the others its rivals'."""
        self._rounds = rounds
        self._wanted = wanted
        # Counts differ between processors, so a guess is no ground for taking a wait away.
        self._unsafe = unsafe and not is_guess
        self._is_guess = is_guess
        self._faulty: set[int | None] = set()
        """The lines, as they were first numbered, where the guessed processor asked for a fix."""

    def edits(self) -> list[Edit]:
        # Each stage comes with the findings that it must not make more of.
        stages = [
            (self._moves, _BESIDES_DOUBTS),
            (self._repairs, BREAKAGE),
            (self._trims, HAZARDS),
            (self._fillers, _BESIDES_STATES),
        ]
        self._settle(stages)
        if self._unsafe:
            self._rounds.attempt(self._renumberings(), HAZARDS)
            self._settle([*stages, (self._loosenings, HAZARDS)])
        return self._rounds.edits()

    def _settle(
        self, stages: Sequence[tuple[Callable[[], Iterator[Change]], Sequence[str]]]
    ) -> None:
        for _ in range(MOST_ROUNDS):
            if not any(self._rounds.attempt(list(stage()), guarded) for stage, guarded in stages):
                break

    def _may_fix(self, finding: Finding) -> bool:
        is_allowed = finding.fix is not None and (self._unsafe or finding.fix.safety == "safe")
        return is_allowed and self._wanted(finding.code)

    def _may_mend(self, finding: Finding, report: Report) -> bool:
        """A rival is served only where the guessed processor needed a fix too."""
        if not self._may_fix(finding):
            return False
        if not self._is_guess or finding.span.path != self._rounds.path:
            return not self._is_guess or report is self._rounds.reports[0]
        line = self._rounds.lines[finding.span.line].original
        if report is self._rounds.reports[0]:
            self._faulty.add(line)
        return line in self._faulty

    def _moves(self) -> Iterator[Change]:
        findings = (each for report in self._rounds.reports for each in report.findings)
        moves = (f.fix for f in findings if f.code == "uneven-count" and f.fix and self._may_fix(f))
        return map(Change, dict.fromkeys(fix.edits for fix in moves))

    def _repairs(self) -> Iterator[Change]:
        """Those of one target a round, since another's may need the same line."""
        for report in self._rounds.reports:
            merged: dict[Span, Repair] = {}
            for_memory: set[Span] = set()
            for finding, first, further, *_ in report.hazards:
                for repair in (
                    (first, *further) if first and self._may_mend(finding, report) else ()
                ):
                    if repair.above.path == self._rounds.path:
                        earlier = merged.get(repair.above, repair)
                        wait, shift = strictest(earlier.wait, repair.wait), earlier.shift
                        merged[repair.above] = repair._replace(
                            wait=wait, shift=shift or repair.shift
                        )
                        if finding.code not in _FOR_REGISTERS or repair.then:
                            for_memory.add(repair.above)
            shifting: dict[Instruction, tuple[int, Change]] = {}
            for above, needed, neighbours, _, then, shift in merged.values():
                edits = wait_edits.tighten_or_add(report.model, above, neighbours, needed, then)
                for edit, tightened in edits:
                    asked = self._rounds.lines[edit.first].author_asked if tightened else {}
                    asked = tightened.wait if tightened and asked is None else asked
                    change = Change((edit,), None if above in for_memory else asked)
                    if shift and not tightened:
                        shifting[shift.anchor] = wait_edits.added_by(edit), change
                    else:
                        yield change
            if shifting:
                yield from self._with_offsets(report.model, shifting)
            if merged:
                return

    def _with_offsets(
        self, model: ProgramModel, insertions: dict[Instruction, tuple[int, Change]]
    ) -> Iterator[Change]:
        """Insertions share offsets, so one change makes them all and saves a round for each."""
        retargeter = Placer(model, self._rounds.path).retargeter
        offsets = retargeter.edits({anchor: words for anchor, (words, _) in insertions.items()})
        changes = [change for _, change in insertions.values()]
        if offsets is not None:
            is_ours = all(change.author_asked is not None for change in changes)
            added = (edit for change in changes for edit in change.edits)
            yield Change((*added, *offsets), {} if is_ours else None)
            return
        for anchor, (words, change) in insertions.items():
            if (offsets := retargeter.edits({anchor: words})) is not None:
                yield change._replace(edits=(*change.edits, *offsets))

    def _fillers(self) -> Iterator[Change]:
        for report in self._rounds.reports:
            pairs = (each for each in report.close_pairs if self._may_mend(each.finding, report))
            edits = {edit: shifted for _, edit, shifted in pairs if edit}
            yield from (Change((edit,)) for edit, shifted in edits.items() if not shifted)
            shifting = {
                shifted: (wait_edits.added_by(edit), Change((edit,)))
                for edit, shifted in edits.items()
                if shifted
            }
            if shifting:
                yield from self._with_offsets(report.model, shifting)
            if edits:
                return

    def _trims(self) -> Iterator[Change]:
        """Later repairs may have done part of the work of earlier ones."""
        if len(self._rounds.reports) != 1:
            return iter(())
        model, lines = self._rounds.reports[0].model, self._rounds.lines
        finder, placer, changes = SlackFinder(model), Placer(model, self._rounds.path), []
        for slack in finder.all(even_protected=True):
            wait = slack.wait
            span = model.span(wait)
            if span.path == self._rounds.path and not wait.statement.frames:
                asked = lines[span.line].author_asked
                if asked is not None and (weakest := strictest(slack.weakest, asked)) != wait.wait:
                    edit = wait_edits.rewrite(model, wait, weakest)
                    shrinks = not weakest and placer.pins.hold(slack.place.node.code.block)
                    offsets = placer.retargeter.edits({wait: -1}) if shrinks else []
                    if offsets is not None:
                        changes.append(([wait], Change((edit, *offsets), asked)))
        return (change for _, change in independent(changes, finder.backups()))

    def _renumberings(self) -> list[Change]:
        """Loosening comes first, or a wait could be deleted that would have made another weaker."""
        report, *others = self._rounds.reports
        loose = (wait for found, waits in report.needless if self._may_fix(found) for wait in waits)
        if others or not self._wanted("overstrong-wait") or not any(loose):
            return []
        return nearest_numbering(self._rounds, range(len(self._rounds.lines)))

    def _loosenings(self) -> Iterator[Change]:
        """Only those that every target agrees on."""
        reports = self._rounds.reports
        offered = [
            {f.fix.edits[0]: waits for f, waits in report.needless if f.fix and self._may_fix(f)}
            for report in reports
        ]
        changes = [
            ([wait for edits in offered for wait in edits.get(edit, ())], Change((edit,)))
            for edit in sorted({edit for edits in offered for edit in edits})
            if all(
                edit in edits or not report.model.program.statements_at(*edit[:3])
                for edits, report in zip(offered, reports, strict=True)
            )
        ]
        backups = {pair for report in reports for pair in SlackFinder(report.model).backups()}
        return self._keeping_states(list(independent(changes, backups)), offered)

    def _keeping_states(
        self,
        changes: list[tuple[list[Instruction], Change]],
        offered: list[dict[Edit, list[Instruction]]],
    ) -> Iterator[Change]:
        """Two waits may each be spare as a wait state, though not both."""
        reports = self._rounds.reports
        limits = [Limits(report.model) for report in reports]
        deleted = {
            w for r in reports for found, waits in r.needless if not found.wait for w in waits
        }
        gone: set[Instruction] = set()
        for waits, change in reversed(changes):
            if deleted.isdisjoint(waits) or not any(
                limit.keeps_apart(wait, is_deletion=True, gone=gone)
                for limit, edits in zip(limits, offered, strict=True)
                for wait in edits.get(change.edits[0], ())
            ):
                gone.update(deleted.intersection(waits))
                yield change
