"""A row for each instruction, a lane for each counter, and a bar for each operation in flight."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from waitlens_engine.base.findings import Finding
from waitlens_engine.base.grammars import Grammar
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.view import Analysis
from waitlens_engine.ide.written import WrittenText
from waitlens_server.rules import UNCHECKED
from waitlens_server.timeline.lanes import Lane, lanes_of
from waitlens_server.timeline.rows import TimelineRow, blame, rows_for


class Section(NamedTuple):
    """One function."""

    name: str
    target: str
    first_line: int
    last_line: int
    rows: Sequence[TimelineRow]
    lanes: Sequence[Lane]
    notice: str = ""
    """Says so, if only a part of the function is drawn."""


class Timeline(NamedTuple):
    path: str
    sections: Sequence[Section]
    gaps: Sequence[Finding]
    """Where the analysis could not see, so that an empty lane is not taken for an idle one."""


def timeline_of(
    analysis: Analysis,
    path: str,
    lines: Sequence[str],
    line: int | None = None,
    within: range = range(sys.maxsize),
    written: WrittenText | None = None,
) -> Timeline:
    """Of the whole file, or of the function at `line`, as far as it lies `within` these lines.

    An editor has the file's `written` already, which saves parsing it.
    """
    grammar: Grammar = "amdgpu_asm" if analysis.language == "asm" else "amdgpu_mir"
    written = written or analysis.written(path, lambda _: SyntaxTree(grammar, lines))
    labels = {each.span.line: each.name for each in written.symbols() if each.kind == "label"}
    functions = [each for each in analysis.functions() if each.span.path == path]
    if line is not None:
        above = [each for each in functions if each.span.line <= line]
        functions = above[-1:] or functions[:1]
    ranges = [(each.name, each.span.line, each.last_line) for each in functions]
    faults = _faults_by_line(analysis.findings, path)
    sections = []
    # The code of an include belongs to a function in another file.
    for name, first, last in ranges or [("", 0, len(lines) - 1)]:
        notice = ""
        if first < within.start or within.stop <= last:
            whole = f"{first + 1} to {last + 1}"
            first, last = max(first, within.start), min(last, within.stop - 1)
            notice = f"partial: lines {first + 1} to {last + 1} of {whole}"
        steps = list(analysis.steps(path, first, last + 1))
        if steps:
            rows = rows_for(steps, labels, first)
            blame(rows, faults)
            lanes = lanes_of(rows, analysis, path)
            sections.append(Section(name, steps[0].target.name, first, last, rows, lanes, notice))
    return Timeline(path, sections, [each for each in analysis.findings if each.code in UNCHECKED])


def _faults_by_line(findings: Sequence[Finding], path: str) -> dict[int, list[Finding]]:
    faults: dict[int, list[Finding]] = {}
    for finding in findings:
        if finding.severity in ("error", "warning") and finding.span.path == path:
            faults.setdefault(finding.span.line, []).append(finding)
    return faults
