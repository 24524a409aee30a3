"""One version of a MIR file, analysed under each of its configurations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import merge
from operator import attrgetter
from typing import TYPE_CHECKING, TypeAlias

from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Edit, Function, Span
from waitlens_engine.filecheck.configuration import Configuration
from waitlens_engine.filecheck.lit_test import LitTest
from waitlens_engine.filecheck.results import Placed
from waitlens_engine.ide.view import Analysis, InFlight, Operation, Step
from waitlens_engine.passes.edits import pass_edits

if TYPE_CHECKING:
    from waitlens_engine.fixes.check_blocks import CheckUpdate
    from waitlens_engine.ide.mir.views import FunctionView
    from waitlens_engine.ide.written import Trees, WrittenText

_Verdict: TypeAlias = tuple[Configuration, list[Finding]]


class MirAnalysis(Analysis):
    """The views import their modules late, since a check of a small file needs none of them."""

    def __init__(self, test: LitTest, findings: list[list[Finding]], others: list[Finding]) -> None:
        """`findings` has a sorted list for each compilation, and `others` belong to none."""
        self.language = "mir"
        self._test, self._path = test, test.path
        compilations, shown = test.compilations, test.options.run_line
        self._known = [each for each in compilations if each.choice]
        self.targets = [each.choice for each in compilations if each.choice]
        self.shown = shown if 0 <= shown < len(self.targets) else 0
        self._shown = (self._known or compilations)[self.shown]
        pairs = sorted(
            zip(compilations, findings, strict=True), key=lambda x: x[0] is not self._shown
        )
        own = _merged([(compilation.configuration, found) for compilation, found in pairs])
        is_sorted = len(pairs) == 1 and not others
        self.findings = own if is_sorted else sorted([*others, *own], key=attrgetter("span.line"))

    def functions(self) -> Sequence[Function]:
        return [self._function(placed) for placed in self._shown.functions]

    def steps(self, path: str, first: int, stop: int) -> Iterator[Step]:
        from waitlens_engine.ide.mir.check_steps import check_steps

        compilations = [self._shown, *self._known]
        return merge(
            check_steps(self._path, self._test.lines, range(first, stop), compilations),
            (step for view in self._views(first, stop) for step in view.steps(first, stop)),
            key=lambda step: step.span.line,
        )

    def in_flight(self, path: str, line: int) -> Sequence[InFlight]:
        view = self.view_at(line)
        return view.in_flight(line) if view else ()

    def registers_in_flight(self, first: int, stop: int) -> list[Span]:
        views = self._views(first, stop)
        return [span for view in views for span in view.registers_in_flight(first, stop)]

    def first_uses(self, operation: Operation) -> Sequence[Span]:
        view = self.view_at(operation.key)
        return view.first_uses(operation.key) if view else ()

    def origins(self, path: str, line: int, column: int) -> Sequence[Operation]:
        view = self.view_at(line)
        return view.origins(line, column) if view else ()

    def pass_edits(self, function: Function | None = None) -> Sequence[Edit]:
        return [
            edit
            for placed in self._shown.functions
            if (result := placed.result) and function in (None, self._function(placed))
            for edit in pass_edits(result.prediction, result.symbolic, self._path, placed.first)
        ]

    def check_update(self, function: Function | None = None) -> CheckUpdate:
        from waitlens_engine.fixes.check_blocks import update_checks

        return update_checks(self._test, function.span.line if function else None)

    def written(self, path: str, trees: Trees) -> WrittenText:
        from waitlens_engine.ide.mir.written import WrittenMir

        return WrittenMir(path, trees, self)

    def view_at(self, line: int) -> FunctionView | None:
        """Of the last function that starts at or before the line."""
        return self._view(self._shown.index_at(line))

    def _views(self, first: int, stop: int) -> Iterator[FunctionView]:
        low, high = max(0, self._shown.index_at(first - 1)), self._shown.index_at(stop - 1)
        return filter(None, map(self._view, range(low, high + 1)))

    def _view(self, index: int) -> FunctionView | None:
        from waitlens_engine.ide.mir.views import FunctionView

        if index < 0:
            return None
        first, _, result = self._shown.functions[index]
        return FunctionView(result.trace, self._path, first, result.symbolic) if result else None

    def _function(self, placed: Placed) -> Function:
        first, function, _ = placed
        start = function.name_column
        span = Span(self._path, first + function.name_line, start, start + len(function.name))
        return Function(function.name, span, first + function.last_line)


def _merged(verdicts: list[_Verdict]) -> list[Finding]:
    """Equal findings of several configurations become one, which names all their processors."""
    if all(configuration.must_fail for configuration, _ in verdicts):
        return []
    if len(verdicts) == 1:
        return verdicts[0][1]
    equal: dict[tuple[Span, str, str], list[tuple[Finding, Configuration]]] = {}
    for configuration, findings in verdicts:
        for each in findings:
            equal.setdefault((each.span, each.code, each.message), []).append((each, configuration))
    running = [configuration for configuration, _ in verdicts if configuration.passes]
    return [_one_of(group, running) for group in equal.values()]


def _one_of(group: list[tuple[Finding, Configuration]], running: list[Configuration]) -> Finding:
    """Where its processors do not tell which RUN lines a note is for, it names those too."""
    first = group[0][0]
    targets = ",".join(dict.fromkeys(each.target for each, _ in group if each.target))
    own = [configuration for _, configuration in group]
    others = {each.processor for each in running if each not in own}
    numbers = sorted({each.run.line + 1 for each in own if each.run})
    if first.severity == "note" and numbers and any(each.processor in others for each in own):
        runs = f"RUN line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        return first._replace(target=targets, message=f"{first.message} ({runs})")
    return first._replace(target=targets)
