"""Assembly, from lines to an analysis: chooses the targets and judges the file on each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from waitlens_engine.analysis.model import Engine, ProgramModel
from waitlens_engine.asm.choice.chooser import TargetChooser
from waitlens_engine.asm.reader import Reader
from waitlens_engine.asm.reading import Reading
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.source import Edit
from waitlens_engine.ide.assembly.snapshot import AssemblyAnalysis
from waitlens_engine.ide.view import Analysis
from waitlens_engine.isa.targets import Target
from waitlens_engine.rules.report import Report

if TYPE_CHECKING:
    from waitlens_engine.fixes.rounds import Rounds
    from waitlens_engine.session.renumbering import Renumbered


class AssemblyLanguage:
    def __init__(self, path: str, host: Host) -> None:
        self._path = path
        self._host = host
        self._chooser = TargetChooser(path, host)
        self._readers: dict[Target, Reader] = {}
        self._engines: dict[Target, Engine] = {}

    def move_to(self, path: str) -> None:
        self._path, self._chooser = path, TargetChooser(path, self._host)
        for reader in self._readers.values():
            reader.move_to(path)
        for engine in self._engines.values():
            engine.release_replaced_blocks()

    def analyze(self, lines: Sequence[str], options: Options) -> Analysis:
        chosen = self._chooser.choose(lines, options)
        if chosen.foreign:
            return Analysis()
        targets = [choice.target for choice in chosen.choices]
        self._forget_all_but([*targets, *chosen.rivals])
        reports = self._reports(lines, options, targets)
        shown = options.run_line if 0 <= options.run_line < len(reports) else 0
        analysis = AssemblyAnalysis(chosen.choices, chosen.findings, reports, shown)
        if chosen.rivals and analysis.findings:
            from waitlens_engine.session.guessed_fixes import agreed

            def candidates() -> list[Report]:
                return reports + self._reports(lines, options, chosen.rivals)

            analysis.findings = agreed(analysis.findings, candidates)
        if reports:
            analysis.findings = _with_sources(analysis.findings, reports[shown].model.program)
        return analysis

    def fixes(
        self, lines: Sequence[str], options: Options, wanted: Callable[[str], bool], unsafe: bool
    ) -> list[Edit]:
        from waitlens_engine.session.fixing import Fixer

        chosen = self._chooser.choose(lines, options)
        is_guess = any(choice.is_guess for choice in chosen.choices)
        rounds = self._rounds(lines, options, [*(c.target for c in chosen.choices), *chosen.rivals])
        return Fixer(rounds, wanted, unsafe, is_guess).edits() if chosen.choices else []

    def renumber(self, lines: Sequence[str], options: Options, only: range | None) -> Renumbered:
        from waitlens_engine.session.renumbering import Renumbered, renumbered

        chosen = self._chooser.choose(lines, options)
        # Counts differ between processors, so a guess is no ground for changing them.
        if not chosen.choices or any(choice.is_guess for choice in chosen.choices):
            return Renumbered([], list(chosen.findings))
        return renumbered(self._rounds(lines, options, [c.target for c in chosen.choices]), only)

    def _rounds(
        self, lines: Sequence[str], options: Options, targets: Sequence[Target]
    ) -> Rounds[Report]:
        from waitlens_engine.fixes.rounds import Rounds

        self._forget_all_but(targets)
        return Rounds(self._path, lines, lambda new: self._reports(new, options, targets))

    def _forget_all_but(self, targets: Sequence[Target]) -> None:
        kept = [target.stand_in for target in targets]
        self._readers = {t: self._readers.get(t) or Reader(self._path, self._host) for t in kept}
        self._engines = {t: engine for t, engine in self._engines.items() if t in kept}

    def _reports(
        self, lines: Sequence[str], options: Options, targets: Sequence[Target]
    ) -> list[Report]:
        return [self._report(lines, options, target) for target in targets]

    def _report(self, lines: Sequence[str], options: Options, target: Target) -> Report:
        stand_in = target.stand_in
        program = self._readers[stand_in].read(lines, options, target)
        wave_size = program.wave_size or (64 if target.has("wavefrontsize64") else 32)
        engine = self._engines.get(stand_in)
        if engine is None or engine.lowering.wave_size != wave_size:
            engine = self._engines[stand_in] = Engine(stand_in, wave_size)
        report = Report(
            ProgramModel(program, engine, self._host), self._path, len(lines), target.name
        )
        engine.next_version()
        return report


def _with_sources(findings: Sequence[Finding], reading: Reading) -> Sequence[Finding]:
    if not findings or not reading.names_sources:
        return findings
    return [finding._replace(source=reading.source_of(finding.span)) for finding in findings]
