"""The findings that a document shows: its own, its includes', and each root's verdict on it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TypeAlias

from waitlens_engine.base.findings import Finding, Related
from waitlens_engine.base.source import Span, indentation
from waitlens_server.lsp.document_view import DocumentView
from waitlens_server.lsp.features.wording import some_of

_FAULTS = ("error", "warning")
_NEEDLESS_WAITS = ("redundant-wait", "overstrong-wait")


Shown: TypeAlias = tuple[DocumentView, Finding]
"""A finding, with the view of the root whose analysis found it."""


def findings_shown(first: DocumentView) -> tuple[list[DocumentView], list[Finding]]:
    """The view that found each finding, and the findings."""
    views = [first, *first.others]
    if len(views) == 1:
        findings = findings_of(first)
        return views * len(findings), findings
    alike: dict[object, list[Shown]] = {}
    for view in views:
        for each in findings_of(view):
            key = each.span[1:], each.code, each.severity, *sorted((each.wait or {}).items())
            alike.setdefault(key, []).append((view, each))
    shown = [each for group in alike.values() for each in _as_one(group, len(views))]
    return [view for view, _ in shown], [finding for _, finding in shown]


def findings_of(view: DocumentView) -> list[Finding]:
    """A root also shows its includes' faults, or it would look clean."""
    by_path = view.snapshot.findings_by_path
    found = [*by_path.get(view.path, ()), *_weak_waits(view)]
    for path in sorted(by_path.keys() - {view.path}) if view.is_root else ():
        faults = [each for each in by_path[path] if each.severity in _FAULTS]
        include = faults and view.analysis.included_at(path)
        found += (_moved(view, fault, include or _whole_line(view, 0)) for fault in faults)
    return found


def _as_one(group: list[Shown], roots: int) -> Iterator[Shown]:
    """A wait is needless only if no root needs it."""
    view, finding = group[0]
    names = [os.path.basename(each.snapshot.root.path) for each, _ in group]
    if len({each for each, _ in group}) == roots:
        yield group[0]
    elif finding.code not in _NEEDLESS_WAITS:
        yield view, finding._replace(message=f"{finding.message} (in {some_of(names, 3)})")


def _moved(view: DocumentView, fault: Finding, include: Span) -> Finding:
    return fault._replace(
        span=include,
        message=f"{view.line_name(fault.span)}: {fault.message}",
        related=(Related(fault.span, "the finding is here"), *fault.related),
    )


def _weak_waits(view: DocumentView) -> list[Finding]:
    """A note on each wait that a fault's fix tightens, for the strictest of them."""
    strictest: dict[object, tuple[int, int, Finding]] = {}
    for fault in view.snapshot.findings if view.analysis.language == "asm" else ():
        if fault.severity in _FAULTS and fault.wait and fault.fix:
            for path, first, stop, lines in fault.fix.edits:
                if len(lines) > stop - first:
                    break  # The edits after an insertion correct offsets.
                if path == view.path and stop - first == 1 == len(lines):
                    key, total = (first, *sorted(fault.wait)), sum(fault.wait.values())
                    if (
                        fault.span[:2] != (path, first)
                        and total < strictest.get(key, (total + 1,))[0]
                    ):
                        strictest[key] = total, first, fault
    return [_weak_wait(view, line, fault) for _, line, fault in strictest.values()]


def _weak_wait(view: DocumentView, line: int, fault: Finding) -> Finding:
    needs = " ".join(f"{name}({count})" for name, count in (fault.wait or {}).items())
    return fault._replace(
        span=_whole_line(view, line),
        severity="note",
        message=f"This wait is too weak for {view.line_name(fault.span)}, which needs `{needs}`.",
        related=(Related(fault.span, "this needs the stronger wait"),),
    )


def _whole_line(view: DocumentView, line: int) -> Span:
    text = view.text.lines[line]
    start = len(indentation(text))
    return Span(view.path, line, start, max(start, view.analysis.end_of_code(text)))
