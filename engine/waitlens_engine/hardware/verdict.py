"""All the findings of one version of a program on one target."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property

from waitlens_engine.asm.directives import ignored_codes
from waitlens_engine.findings import Finding
from waitlens_engine.hardware.instruction import Instruction
from waitlens_engine.hardware.rules.coverage import blind_spots
from waitlens_engine.hardware.rules.hazards import hazards, once_a_line
from waitlens_engine.hardware.rules.needless import needless_waits
from waitlens_engine.hardware.rules.uneven import uneven_counts
from waitlens_engine.hardware.solved import Solved
from waitlens_engine.hardware.wording import EXPANDED
from waitlens_engine.source import Span
from waitlens_engine.view import Function


class Verdict:
    def __init__(self, solved: Solved, root: str, line_count: int) -> None:
        self.solved = solved
        self._root = root
        self._line_count = line_count
        found = [*map(self._in_its_function, solved.program.findings), *blind_spots(solved)]
        # A line that could not be read may be the very one that needs a wait.
        half_typed = {finding.function for finding in found if finding.code == "syntax-error"}
        self.hazards = [found for found in hazards(solved, root) if not self._is_silenced(found[0])]
        """One for each expansion."""
        found += once_a_line(finding for finding, _ in self.hazards)
        self.needless: list[tuple[Finding, list[Instruction]]] = [
            (finding, expansions)
            for finding, expansions in needless_waits(solved, root)
            if finding.function not in half_typed and not self._is_silenced(finding)
        ]
        found += [*uneven_counts(solved), *solved.failures]
        found = [finding for finding in found if not self._is_silenced(finding)]
        self.findings = found + [finding for finding, _ in self.needless]

    @cached_property
    def functions(self) -> list[Function]:
        solved, starts = self.solved, {}
        for solution in solved.solutions:
            flow = solution.flow
            if flow.name in solved.program.functions:
                starts[flow.name] = solved.program.label_span(flow.name)
            elif flow.starts_empty or not starts:
                starts[flow.name] = solved.block_span(flow.nodes[0].code.block)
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
        """By a comment on its line, or on the line of the macro's body that it came from."""
        bodies = [related.span for related in finding.related if related.message == EXPANDED]
        lines = (self.solved.program.text(span.path, span.line) for span in (finding.span, *bodies))
        return any(finding.code in ignored_codes(line) for line in lines)
