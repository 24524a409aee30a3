"""Analyses a MIR file version after version, redoing only the functions that changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from waitlens_engine.base.findings import Finding, Fix, finding
from waitlens_engine.base.memo import Memo
from waitlens_engine.base.options import CancelledError, Host, Options
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.configuration import Configuration, configurations
from waitlens_engine.filecheck.lit_test import LitTest
from waitlens_engine.filecheck.results import Compilation, Placed, Result, span_of_line
from waitlens_engine.filecheck.runlines import read_script
from waitlens_engine.ide.mir.snapshot import MirAnalysis
from waitlens_engine.ide.view import Analysis
from waitlens_engine.isa.targets import TargetChoice, UnknownTargetError, processor_names
from waitlens_engine.mir.module import Definition
from waitlens_engine.mir.outline import MachineFunction
from waitlens_engine.passes.memory import PassMemory
from waitlens_engine.passes.pipeline import PASS_NAMES, can_run
from waitlens_engine.passes.policy import Policy
from waitlens_engine.passes.prediction import Prediction
from waitlens_engine.rules.mir_report import FunctionReport
from waitlens_engine.session.mir_file import MirFile, MirFileReader

if TYPE_CHECKING:
    from waitlens_engine.rules.check_lint import CheckLint

MOST_LINES = 500_000
MOST_CONFIGURATIONS = 64
_UNKNOWN = "unknown-target"


class _ReportKey(NamedTuple):
    function: MachineFunction
    definition: Definition
    policy: Policy
    passes: tuple[str, ...]
    symbolic: bool
    is_main: bool
    is_dump: bool


class _MirVersion(NamedTuple):
    """What the compilations of one version of the file share."""

    file: MirFile
    options: Options
    llvm: str
    symbolic: bool
    reports: dict[_ReportKey, FunctionReport]


class MirLanguage:
    def __init__(self, path: str, host: Host) -> None:
        self._path, self._host = path, host
        self._reader = MirFileReader(path, host)
        self._reports: dict[_ReportKey, FunctionReport] = {}
        self._policies = Memo(_policies_under)
        self._memories: dict[Policy, PassMemory] = {}

    def analyze(self, lines: Sequence[str], options: Options) -> Analysis:
        if len(lines) > MOST_LINES:
            return self._refusal(f"the file has more than the limit of {MOST_LINES:,} lines")
        file = self._reader.read(lines)
        script = read_script(lines, file.script_lines)
        chosen = configurations(lines, script, file.module.triple, options, file.comment_lines)
        if not chosen or (chosen[0].is_guess and not file.clues.is_amdgpu):
            return Analysis()
        if len(chosen) > MOST_CONFIGURATIONS:
            return self._refusal(f"more than the limit of {MOST_CONFIGURATIONS} RUN lines call llc")
        chosen = [_with_a_better_guess(each, file) for each in chosen]
        is_main = file.clues.is_main or any(each.is_main for each in chosen)
        llvm = options.llvm or ("main" if is_main else "22")
        clues = file.clues._replace(is_main=is_main or llvm == "main")
        version = _MirVersion(file, options, llvm, clues.writes_symbolic_masks(), {})
        compiled = [self._compile(version, each) for each in chosen]
        self._forget_all_but(version)
        compilations = [compilation for compilation, _ in compiled]
        text = self._path, lines, file.documents, file.comment_lines
        test = LitTest(*text, script, file.module, compilations, options)
        is_meant_to_fail = all(each.must_fail for each in chosen)
        is_test = llvm == "22" and any(each.run for each in chosen)
        refused = [] if is_meant_to_fail else self._reader.disagreements(file, is_test)
        linted = self._lint.findings(test) if script and options.judges_checks else []
        if refused:
            # llc prints nothing for this file, so no rewriting of its checks can be right.
            linted = [each._replace(fix=None) for each in linted]
        others = [*self._unmet_requests(options, file), *refused, *linted]
        return MirAnalysis(test, [findings for _, findings in compiled], others)

    def fixes(
        self, lines: Sequence[str], options: Options, wanted: Callable[[str], bool], unsafe: bool
    ) -> list[Edit]:
        """Only CHECK lines and their comments change: the fixes of notes are for an editor."""
        from waitlens_engine.base.silences import Silences
        from waitlens_engine.session.mir_fixes import fixing_edits

        allowed = ("safe", "unsafe") if unsafe else ("safe",)

        def fixes_of(current: Sequence[str]) -> list[Fix]:
            silences = Silences(self._path, current, self._host)
            return [
                each.fix
                for each in self.analyze(current, options).findings
                if each.fix and each.fix.safety in allowed
                if wanted(each.code) and not silences.covers(each)
            ]

        return fixing_edits(self._path, lines, fixes_of)

    @cached_property
    def _lint(self) -> CheckLint:
        # Imported late: a dump has no CHECK lines, and should not pay for them.
        from waitlens_engine.rules.check_lint import CheckLint

        return CheckLint()

    def _compile(
        self, version: _MirVersion, configuration: Configuration
    ) -> tuple[Compilation, list[Finding]]:
        file, options, llvm, symbolic, reports = version
        try:
            choice = _choice(file, configuration)
        except UnknownTargetError as error:
            span = _span_of_processor(self._path, file.lines, configuration)
            placed = [Placed(each.first, each.function, None) for each in file.functions]
            return Compilation(configuration, None, placed), [finding(span, _UNKNOWN, str(error))]
        placed, findings = [], []
        policy_of = self._policies(configuration, llvm)
        spelling = symbolic, llvm == "main"
        for first, function, definition, dumped_passes in file.functions:
            is_dump = dumped_passes is not None
            passes = configuration.passes if options.run_pass else dumped_passes
            passes = configuration.passes if passes is None else passes
            result, failure = None, None
            try:
                policy = policy_of(function, definition)
                key = _ReportKey(function, definition, policy, passes, *spelling, is_dump)
                report = reports[key] = self._reports.get(key) or self._new_report(key)
                if passes or not is_dump:
                    findings += report.findings(
                        self._path, first, options.writes_notes, options.judges_checks
                    )
                result = report.result
            except UnknownTargetError as error:
                failure = _UNKNOWN, str(error)
            except CancelledError:
                raise
            except Exception as error:
                message = f"waitlens failed here, so `{function.name}` is unchecked: {error!r}"
                failure = "internal-error", message
            if failure:
                span = span_of_line(self._path, first, function, function.name_line)
                findings.append(finding(span, *failure))
            placed.append(Placed(first, function, result))
        policy_of.next_version()
        return Compilation(configuration, choice, placed), findings

    def _new_report(self, key: _ReportKey) -> FunctionReport:
        """A cancelled version leaves its finished functions to the next."""
        function, definition, policy, passes, symbolic, is_main, is_dump = key
        memory = self._memories.setdefault(policy, PassMemory())
        # Most of a long dump is only ever looked at, and a view must not be cancelled.
        checkpoint = Host().checkpoint if is_dump and not passes else self._host.checkpoint
        predict = partial(Prediction, function, definition, policy, passes, memory, checkpoint)
        report = self._reports[key] = FunctionReport(Result(predict, symbolic), is_main, is_dump)
        return report

    def _forget_all_but(self, version: _MirVersion) -> None:
        self._reports = version.reports
        self._policies.next_version()
        policies = {key.policy for key in version.reports}
        self._memories = {key: each for key, each in self._memories.items() if key in policies}
        for memory in self._memories.values():
            memory.next_version(len(version.file.lines))

    def _unmet_requests(self, options: Options, file: MirFile) -> Iterator[Finding]:
        """What the user asked for by name is never passed over in silence."""
        for name in options.run_pass:
            if name not in PASS_NAMES:
                known = ", ".join(f"`{each}`" for each in PASS_NAMES)
                message = f"the pass `{name}` is not modelled; these are: {known}"
                yield finding(Span(self._path, 0, 0, 0), "not-analysed", message)
        for first, function, _, _ in file.functions if options.run_pass else ():
            if not can_run(options.run_pass, function):
                span = span_of_line(self._path, first, function, function.name_line)
                message = f"`{function.name}` has virtual registers, so it is not the pass's input"
                yield finding(span, "not-analysed", message)

    def _refusal(self, message: str) -> Analysis:
        refused = Analysis()
        refused.findings = [finding(Span(self._path, 0, 0, 0), "not-analysed", message)]
        return refused


def _policies_under(
    configuration: Configuration, llvm: str
) -> Memo[MachineFunction, Definition, Policy]:
    return Memo(lambda function, definition: configuration.policy(function, definition, llvm))


def _with_a_better_guess(configuration: Configuration, file: MirFile) -> Configuration:
    """llc's default is right for a saved file that names no processor. A dump never names one."""
    dumps = [each for each in file.functions if each.dumped_passes is not None]
    if not configuration.is_guess or not dumps:
        return configuration
    from waitlens_engine.session.dumps import likely_processor

    late = [each.function for each in dumps if each.dumped_passes] or [dumps[-1].function]
    return configuration._replace(processor=likely_processor(late), origin="its instructions")


def _choice(file: MirFile, configuration: Configuration) -> TargetChoice:
    """The processor to show for the file: the functions' own, where they agree on one."""
    target = configuration.target(Definition())
    attributes = {each.definition.attributes for each in file.functions}
    own = {dict(each).get("target-cpu") for each in attributes}
    if len(own) == 1 and own <= set(processor_names()):
        target = configuration.target(file.functions[0].definition)
        return TargetChoice(target, "the `target-cpu` attribute")
    return TargetChoice(target, configuration.origin, configuration.is_guess)


def _span_of_processor(path: str, lines: Sequence[str], configuration: Configuration) -> Span:
    line = configuration.run.line if configuration.run else 0
    start = lines[line].find(configuration.processor)
    if start < 0:
        return Span(path, line, 0, len(lines[line]))
    return Span(path, line, start, start + len(configuration.processor))
