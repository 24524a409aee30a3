"""What a line or a pattern is about, so that a stale check can be paired with its line."""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.filecheck.directives import Check

BLANK_PATTERN = "{{  $}}"
"""llc indents its blank lines, so `-EMPTY` does not match them."""
_SUBJECT = lazy_pattern(r"(?<![\w$%@.[])(?:[A-Z][A-Z\d_]{2}\w*|successors:|liveins:|bb\.)")
_CODE = lazy_pattern(r" +(?:[^=:;]*\$\w+ = |[-a-z ]*[A-Z][A-Z\d_]{2}\w*(?: |$)|bb\.\d)")
_VARIABLE = lazy_pattern(r"\[\[.*?\]\](?!\])")


@lru_cache(maxsize=16384)
def subject_of(text: str) -> str:
    """The opcode or the heading that a line or a pattern names, or as much as it gives of it."""
    found = _SUBJECT.search(_VARIABLE.sub("", text) if "[[" in text else text)
    return found[0] if found else ""


def is_code(line: str) -> bool:
    """Whether a printed line is an instruction or a label, and so neither YAML nor IR."""
    return bool(_CODE.match(line))


def is_wait(text: str) -> bool:
    return subject_of(text).startswith(("S_WAIT", "WAIT"))


def resembles(check: Check, line: str) -> bool:
    """Whether the directive may be meant for this line. Any wait may stand for another."""
    if check.kind == "EMPTY":
        return not line.strip()
    subject = subject_of(check.text)
    return bool(subject) and (subject in subject_of(line) or (is_wait(subject) and is_wait(line)))


def pattern_for(line: str) -> str:
    return line.strip() or BLANK_PATTERN
