"""One version of a MIR file, analysed under each of its configurations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from typing import TYPE_CHECKING

from waitlens_engine.findings import Finding
from waitlens_engine.mir.notes import moved
from waitlens_engine.mir.results import Compilation, Placed
from waitlens_engine.source import Edit, Span
from waitlens_engine.view import (
    Analysis,
    Completion,
    Function,
    InFlight,
    Operation,
    Step,
    Symbol,
)

if TYPE_CHECKING:
    from waitlens_engine.mir.views import FunctionView

_SUPPRESSION = re.compile(r"[#;]\s*waitlens:\s*ignore\[([^\]]*)\]")


class MirAnalysis(Analysis):
    """The views import their modules late, since a check of a small file needs none of them."""

    def __init__(
        self,
        path: str,
        lines: Sequence[str],
        compilations: list[Compilation],
        shown: int,
        problems: list[Finding],
    ) -> None:
        self.language = "mir"
        self._path, self._lines = path, lines
        self._known = [each for each in compilations if each.choice]
        self.targets = [each.choice for each in compilations if each.choice]
        self.shown = shown if 0 <= shown < len(self.targets) else 0
        self._shown = (self._known or compilations)[self.shown]
        self.passes = self._shown.configuration.passes
        """Those of ours that the shown configuration runs."""
        self.findings = self._unsuppressed([*problems, *self._findings(compilations)])

    def functions(self) -> Sequence[Function]:
        return [self._function(placed) for placed in self._shown.functions]

    def steps(self, path: str, first: int, stop: int) -> Iterator[Step]:
        from waitlens_engine.lint.masks import check_steps

        overlapping = range(
            max(0, self._shown.index_at(first - 1)), self._shown.index_at(stop - 1) + 1
        )
        views = [view for index in overlapping if (view := self._view(index))]
        return merge(
            check_steps(self._path, self._lines, range(first, stop), [self._shown, *self._known]),
            (step for view in views for step in view.steps(first, stop)),
            key=lambda step: step.span.line,
        )

    def in_flight(self, path: str, line: int) -> Sequence[InFlight]:
        view = self._view(self._shown.index_at(line))
        return view.in_flight(line) if view else ()

    def first_uses(self, operation: Operation) -> Sequence[Span]:
        view = self._view(self._shown.index_at(operation.key))
        return view.first_uses(operation.key) if view else ()

    def origins(self, path: str, line: int, column: int) -> Sequence[Operation]:
        view = self._view(self._shown.index_at(line))
        return view.origins(line, column) if view else ()

    def pass_edits(self, function: Function | None = None) -> Sequence[Edit]:
        return [
            moved(note.edit, self._path, placed.first)
            for placed in self._shown.functions
            if placed.result and (function is None or function == self._function(placed))
            for note in placed.result.notes
        ]

    def symbols(self) -> Sequence[Symbol]:
        from waitlens_engine.mir.navigation import symbols

        return symbols(self._path, self._lines, self._shown.functions, self.functions())

    def definitions(self, path: str, line: int, column: int) -> Sequence[Span]:
        return self._mentions_of_block(line, column)[:1]

    def references(self, path: str, line: int, column: int) -> Sequence[Span]:
        return sorted(self._mentions_of_block(line, column))

    def completions(self, path: str, line: int, typed: str) -> Sequence[Completion]:
        from waitlens_engine.mir.completion import completions

        index = self._shown.index_at(line)
        view = self._view(index)
        first, function, result = self._shown.functions[index] if view else (0, None, None)
        if not (view and function and result) or line - first not in function.body:
            return ()
        return completions(typed, result, view.waits_added_from(line), self._shown.functions)

    def _findings(self, compilations: list[Compilation]) -> list[Finding]:
        if all(each.configuration.must_fail for each in compilations):
            return []
        others = [each for each in compilations if each is not self._shown]
        found = _merged(each.findings for each in (self._shown, *others))
        if any(each.configuration.is_checked for each in self._known):
            from waitlens_engine.lint.stale import stale_checks

            found += stale_checks(self._path, self._lines, self._known)
        return sorted(found, key=lambda each: each.span.line)

    def _unsuppressed(self, findings: list[Finding]) -> list[Finding]:
        def is_suppressed(each: Finding) -> bool:
            found = _SUPPRESSION.search(self._lines[each.span.line])
            return found is not None and each.code in re.split(r"[\s,]+", found[1])

        lines = self._lines
        return [
            f for f in findings if "waitlens:" not in lines[f.span.line] or not is_suppressed(f)
        ]

    def _view(self, index: int) -> FunctionView | None:
        from waitlens_engine.mir.views import FunctionView

        if index < 0:
            return None
        first, _, result = self._shown.functions[index]
        return FunctionView(result.trace, self._path, first, result.symbolic) if result else None

    def _function(self, placed: Placed) -> Function:
        first, function, _ = placed
        text = function.lines[function.name_line]
        start = max(0, text.find(function.name, text.find(":")))
        span = Span(self._path, first + function.name_line, start, start + len(function.name))
        return Function(function.name, span, first + function.last_line)

    def _mentions_of_block(self, line: int, column: int) -> list[Span]:
        from waitlens_engine.mir.navigation import mentions_of_block

        index = self._shown.index_at(line)
        if index < 0:
            return []
        return mentions_of_block(self._path, self._shown.functions[index], line, column)


def _merged(lists: Iterable[list[Finding]]) -> list[Finding]:
    """Equal findings of several configurations become one, which names all their processors."""
    first, *others = lists
    if not others:
        return list(first)
    merged: dict[tuple[Span, str, str], Finding] = {}
    for each in (each for findings in (first, *others) for each in findings):
        key = (each.span, each.code, each.message)
        earlier = merged.setdefault(key, each)
        if each.target and each.target not in earlier.target.split(","):
            merged[key] = earlier._replace(target=f"{earlier.target},{each.target}")
    return list(merged.values())
