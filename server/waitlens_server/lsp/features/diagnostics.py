"""Findings as diagnostics."""

from __future__ import annotations

import json
import os
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, islice
from operator import attrgetter

from lsprotocol.types import DiagnosticSeverity, DiagnosticTag
from pygls.uris import from_fs_path

from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Span
from waitlens_server.lsp.document_view import DocumentView, Json
from waitlens_server.lsp.features.flags import with_settings
from waitlens_server.lsp.features.shown import Shown, findings_shown
from waitlens_server.lsp.protocol import EncodedJson

MOST_DIAGNOSTICS = 500
"""VS Code draws no more than this in a file, and each one costs time on every keystroke."""

_SEVERITIES = {
    "error": DiagnosticSeverity.Error.value,
    "warning": DiagnosticSeverity.Warning.value,
    "note": DiagnosticSeverity.Information.value,
    "hint": DiagnosticSeverity.Hint.value,
}
_FADED = frozenset({"wait-removed", "redundant-wait"})


class EncodedDiagnostics:
    """Those of one version of a document. An edit leaves most as they were, so they are reused."""

    def __init__(self, view: DocumentView, earlier: EncodedDiagnostics | None) -> None:
        notices, findings = _within_the_limit(view)
        self._is_ascii = view.text.is_ascii
        self._encoded: dict[int, tuple[Finding, Hashable, str]] = {}
        """By the identity of the finding, those that have a key."""
        # Where columns do not depend on the text, a finding that the engine kept is unchanged.
        kept = earlier._encoded if earlier and earlier._is_ascii and self._is_ascii else {}
        items = list(map(json.dumps, notices))
        for through, finding in findings:
            if through is not view:
                items.append(json.dumps(diagnostic(through, finding)))
                continue
            encoded = kept.get(id(finding)) or _encoded(view, finding, earlier)
            items.append(encoded[2])
            if encoded[1]:
                self._encoded[id(finding)] = encoded
        self.items = EncodedJson(f"[{', '.join(items)}]")

    @cached_property
    def by_key(self) -> dict[Hashable, str]:
        return {key: item for _, key, item in self._encoded.values()}


def _encoded(
    view: DocumentView, finding: Finding, earlier: EncodedDiagnostics | None
) -> tuple[Finding, Hashable, str]:
    key = _key(view, finding)
    known = earlier.by_key.get(key) if earlier and key else None
    return finding, key, known or json.dumps(diagnostic(view, finding))


def _within_the_limit(view: DocumentView) -> tuple[list[Json], list[Shown]]:
    """The server's own notices, and the findings that get a diagnostic."""
    views, findings = findings_shown(view)
    left_out = len(findings) - MOST_DIAGNOSTICS
    places: Sequence[int] = range(len(findings))
    notices = []
    if problem := view.snapshot.inputs.settings_error:
        notices.append(_notice(view, "error", f"{problem}. The file is checked without it."))
    if left_out > 0:
        *places, first_left_out = islice(_most_severe_first(findings), MOST_DIAGNOSTICS + 1)
        message = f"{left_out:,} more findings are not marked. `waitlens check` lists them all."
        notices.append(_notice(view, findings[first_left_out].severity, message))
    return notices, [(views[place], findings[place]) for place in places]


def _most_severe_first(findings: Sequence[Finding]) -> Iterator[int]:
    """Their places in the list."""
    severities = list(map(attrgetter("severity"), findings))
    for name in filter(set(severities).__contains__, _SEVERITIES):
        yield from compress(count(), map(name.__eq__, severities))


def _key(view: DocumentView, finding: Finding) -> Hashable:
    """All that its diagnostic is made of, or None if that depends on other files.

    The text of its lines is part of it, since the client counts columns in its own units.
    """
    lines, texts = view.text.lines, []
    for path, line, _, _ in (finding.span, *[span for span, _ in finding.related]):
        if path != view.path or not 0 < line < len(lines):
            return None
        texts.append(lines[line])
    return None if finding.source else (finding[:4], finding.related, *texts)


def diagnostic(view: DocumentView, finding: Finding) -> Json:
    result: Json = {
        "range": view.range(finding.span),
        "severity": _SEVERITIES[finding.severity],
        "code": finding.code,
        "source": "waitlens",
        "message": with_settings(finding.message, view.checker.language),
    }
    if finding.code in _FADED:
        # As a hint it is only faded; anything higher would be underlined as well.
        result |= {"severity": _SEVERITIES["hint"], "tags": [DiagnosticTag.Unnecessary.value]}
    related = [{"location": view.location(span), "message": note} for span, note in finding.related]
    if related := [*related, *_source_lines(view, finding)]:
        result["relatedInformation"] = related
    return result


def _source_lines(view: DocumentView, finding: Finding) -> Iterator[Json]:
    """Where the author wrote a compiled instruction, if that file is at hand."""
    for depth, (name, line, _) in enumerate(finding.source):
        path = os.path.join(os.path.dirname(view.snapshot.root.path), name)
        if os.path.isabs(path) and os.path.isfile(path):
            start = {"line": max(line - 1, 0), "character": 0}
            location = {
                "uri": from_fs_path(os.path.normpath(path)),
                "range": {"start": start, "end": start},
            }
            yield {"location": location, "message": "inlined here" if depth else "written here"}


def _notice(view: DocumentView, severity: str, message: str) -> Json:
    return {
        "range": view.range(Span(view.path, 0, 0, len(view.text.lines[0]))),
        "severity": _SEVERITIES[severity],
        "source": "waitlens",
        "message": message,
    }
