"""An analysed assembly file, as the faces of the engine see it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from waitlens_engine.asm.syntax.columns import code_of, operand_columns
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Function, Span
from waitlens_engine.ide.view import Analysis, InFlight, Operation, Step
from waitlens_engine.isa.targets import TargetChoice
from waitlens_engine.rules.report import Report

if TYPE_CHECKING:
    from waitlens_engine.analysis.stalls import ranking
    from waitlens_engine.ide.assembly.views import Views
    from waitlens_engine.ide.written import Trees, WrittenText

_LAST_COLUMN_IN_SIGHT = 120
"""The hint of a longer instruction follows its first operand."""


class AssemblyAnalysis(Analysis):
    """The views are imported late, because `check` needs none of them."""

    language = "asm"

    def __init__(
        self,
        targets: Sequence[TargetChoice],
        target_findings: Sequence[Finding],
        reports: list[Report],
        shown: int,
    ) -> None:
        self.targets = targets
        self.shown = shown
        self._reports = reports
        self._report = reports[shown] if reports else None
        self.includes = frozenset().union(*(v.model.program.includes for v in reports))
        self.silenced = [each for report in reports for each in report.silenced]
        self.findings = sorted([*target_findings, *_merged(reports)], key=lambda f: f[:2])

    @cached_property
    def _views(self) -> Views | None:
        from waitlens_engine.ide.assembly.views import Views

        return Views(self._report.model) if self._report else None

    def functions(self) -> Sequence[Function]:
        return self._report.functions if self._report else ()

    def steps(self, path: str, first: int, stop: int) -> Iterator[Step]:
        return self._views.steps(path, first, stop) if self._views else iter(())

    def steps_by_line(
        self, path: str, first: int, stop: int, shown: Container[str]
    ) -> Iterator[Step]:
        return self._views.steps_by_line(path, first, stop, shown) if self._views else iter(())

    def end_of_code(self, line: str) -> int:
        return len(code_of(line).rstrip())

    def hint_column(self, line: str) -> int:
        end = self.end_of_code(line)
        operands = operand_columns(line, False) if end > _LAST_COLUMN_IN_SIGHT else []
        return operands[0][1] if operands else end

    def included_at(self, path: str) -> Span | None:
        lines = (each.model.program.include_sites() for each in self._reports)
        sites = {file: span for span, file in reversed([*chain.from_iterable(lines)])}
        span = sites.pop(path, None)
        while span and span.path in sites and span.path != self._reports[0].model.program.path:
            span = sites.pop(span.path)
        return span

    def in_flight(self, path: str, line: int) -> Sequence[InFlight]:
        return self._views.in_flight(path, line) if self._views else ()

    def first_uses(self, operation: Operation) -> Sequence[Span]:
        return self._views.first_uses(operation) if self._views else ()

    def origins(self, path: str, line: int, column: int) -> Sequence[Operation]:
        return self._views.origins(path, line, column) if self._views else ()

    def stalls(self, path: str, first: int, stop: int) -> Sequence[ranking.Stall]:
        from waitlens_engine.analysis.stalls import ranking

        return ranking.stalls(self._report.model, path, first, stop) if self._report else ()

    def loop_around(self, path: str, line: int) -> range | None:
        from waitlens_engine.analysis.stalls import ranking

        return ranking.loop_around(self._report.model, path, line) if self._report else None

    def written(self, path: str, trees: Trees) -> WrittenText:
        from waitlens_engine.ide.assembly.written import WrittenAssembly

        return WrittenAssembly(path, trees, self._views, self.functions())


def _merged(reports: list[Report]) -> list[Finding]:
    """Equal findings become one, which names all their processors."""
    if len(reports) == 1:
        return reports[0].findings
    merged: dict[tuple[Span, str, str], tuple[Finding, dict[str, None]]] = {}
    for report in reports:
        for finding in report.findings:
            if finding.severity != "hint" or _is_unanimous(finding, reports):
                key = finding.span, finding.code, finding.message
                merged.setdefault(key, (finding, {}))[1][report.processor] = None
    return [finding._replace(target=", ".join(names)) for finding, names in merged.values()]


def _is_unanimous(hint: Finding, reports: list[Report]) -> bool:
    """A wait is needless only if it is so on every processor that assembles it."""
    path, line, _, _ = hint.span
    return hint.code not in ("redundant-wait", "overstrong-wait") or all(
        report.needless_at.get(hint.span) == (hint.wait or {})
        or not report.model.program.statements_at(path, line, line + 1)
        for report in reports
    )
