"""Assembly, from lines to an analysis: chooses the targets and judges the file on each."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from waitlens_engine.asm.reader import Reader
from waitlens_engine.asm.target_choice import choose_targets
from waitlens_engine.hardware.analysis import AssemblyAnalysis
from waitlens_engine.hardware.solved import Engine, Solved
from waitlens_engine.hardware.verdict import Verdict
from waitlens_engine.options import Host, Options
from waitlens_engine.source import Edit
from waitlens_engine.targets import Target
from waitlens_engine.view import Analysis, TargetChoice


class AssemblyLanguage:
    def __init__(self, path: str, host: Host) -> None:
        self._path = path
        self._host = host
        self._readers: dict[Target, Reader] = {}
        self._engines: dict[Target, Engine] = {}

    def analyze(self, lines: Sequence[str], options: Options) -> Analysis:
        chosen = choose_targets(self._path, lines, options, self._host)
        if chosen.foreign:
            return Analysis()
        verdicts = self._verdicts(lines, options, chosen.choices)
        shown = options.run_line if 0 <= options.run_line < len(verdicts) else 0
        return AssemblyAnalysis(chosen.choices, chosen.findings, verdicts, shown)

    def fixes(
        self, lines: Sequence[str], options: Options, wanted: Callable[[str], bool], unsafe: bool
    ) -> list[Edit]:
        from waitlens_engine.hardware.fixing import Fixer

        choices = choose_targets(self._path, lines, options, self._host).choices
        # Counts differ between processors, so a guess is no ground for taking a wait away.
        unsafe &= not any(choice.is_guess for choice in choices)
        fixer = Fixer(self._path, lambda new: self._verdicts(new, options, choices), wanted, unsafe)
        return fixer.edits(lines)

    def _verdicts(
        self, lines: Sequence[str], options: Options, choices: Sequence[TargetChoice]
    ) -> list[Verdict]:
        targets = [choice.target for choice in choices]
        self._readers = {t: self._readers.get(t) or Reader(self._path, self._host) for t in targets}
        self._engines = {t: engine for t, engine in self._engines.items() if t in targets}
        return [self._verdict(lines, options, target) for target in targets]

    def _verdict(self, lines: Sequence[str], options: Options, target: Target) -> Verdict:
        program = self._readers[target].read(lines, options, target)
        wave_size = program.wave_size or (64 if target.has("wavefrontsize64") else 32)
        engine = self._engines.get(target)
        if engine is None or engine.lowering.wave_size != wave_size:
            engine = self._engines[target] = Engine(target, wave_size)
        verdict = Verdict(Solved(program, engine, self._host), self._path, len(lines))
        engine.next_version()
        return verdict
