"""What an analysis reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, TypeAlias

from waitlens_engine.base.source import Edit, Span
from waitlens_engine.base.tuples import NamedTuple

Severity: TypeAlias = Literal["error", "warning", "note", "hint"]

SEVERITIES: Mapping[str, Severity] = {
    "missing-wait": "error",
    "timing-only": "warning",
    "wait-state": "error",
    "missing-workaround": "hint",
    "lds-race": "warning",
    "lds-unverified": "hint",
    "system-store": "hint",
    "uneven-count": "warning",
    "redundant-wait": "hint",
    "overstrong-wait": "hint",
    "wait-added": "note",
    "wait-removed": "note",
    "wait-changed": "note",
    "stale-check": "error",
    "broken-test": "error",
    "bad-directive": "warning",
    "not-analysed": "warning",
    "unknown-target": "error",
    "syntax-error": "error",
    "internal-error": "error",
}
"""Every rule code, with its usual severity."""

Safety: TypeAlias = Literal["safe", "unsafe", "editor"]
"""Who applies a fix: `--fix`, `--fix --unsafe-fixes`, or only a person in an editor."""


class Fix(NamedTuple):
    title: str
    edits: tuple[Edit, ...]
    safety: Safety


class Related(NamedTuple):
    span: Span
    message: str


class SourceLine(NamedTuple):
    """A place in the source that a file was compiled from. These count from 1."""

    path: str
    line: int
    column: int = 0
    """0 if it is not known."""


class Finding(NamedTuple):
    """Messages are plain text, with code between backticks."""

    span: Span
    code: str
    severity: Severity
    message: str
    function: str = ""
    target: str = ""
    """The processor, or several joined by commas."""
    wait: Mapping[str, int] | None = None
    """The weakest sufficient wait, in the target's own names."""
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    body: Span | None = None
    """The line of a macro's body that its instruction was expanded from."""
    source: tuple[SourceLine, ...] = ()
    """Where the author wrote it, if the file was compiled: innermost first, then each inliner."""


def finding(span: Span, code: str, message: str) -> Finding:
    return Finding(span, code, SEVERITIES[code], message)
