"""Finds the comments that are meant as directives, and that FileCheck passes over."""

from __future__ import annotations

import re

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.check_flags import Prefixes
from waitlens_engine.filecheck.directives import KINDS, directive_in
from waitlens_engine.filecheck.reading import TextChunk

_COMMENT = lazy_pattern(
    r"\s*[#;]+\s*(?P<word>[A-Za-z][-\w]*)(?:\{LITERAL\})?(?P<mark> *[:;]?)\s*(?P<rest>.*)"
)
_SUFFIX = lazy_pattern(r"-(NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+)$")
_MIR = lazy_pattern(
    r"(?:[a-z]+ )*\$\w+ =|bb\.\d|name: "
    r"|[A-Z]+_[A-Z\d]+\w*(?:$| +[-$%\d{[]| (?:undef|killed|implicit))"
)
_REMARKS = frozenset(
    {
        *("NOTE", "TODO", "FIXME", "XXX", "HACK", "BUG", "WARNING", "NB", "EXPECT", "EXPECTED"),
        *("RUN", "COM", "REQUIRES", "UNSUPPORTED", "XFAIL", "DEFINE", "REDEFINE", "DISABLED"),
    }
)


class Mistyped(NamedTuple):
    start: int
    end: int
    message: str
    stray_prefix: str = ""
    """Its prefix, if it is a sound directive that no RUN line asks for."""


def mistyped_lines(chunk: TextChunk, prefixes: Prefixes) -> list[tuple[int, Mistyped]]:
    """`prefixes` are those of all the RUN lines."""
    sound = tuple(f"{prefix}{kind}:" for prefix in prefixes.checks for kind in ("", "-NEXT"))
    found = []
    for number, line in enumerate(chunk.lines):
        text = line.lstrip()
        is_suspect = text[:1] in ("#", ";") and not text[1:].lstrip().startswith(sound)
        comment = _COMMENT.match(line) if is_suspect and not directive_in(line, prefixes) else None
        if comment and (fault := _fault(comment, prefixes)):
            found.append((number, Mistyped(*comment.span("word"), *fault)))
    return found


def is_near(written: str, meant: str, most: int) -> bool:
    """Whether they differ, apart from case, in at most so many characters dropped or added."""
    from difflib import SequenceMatcher

    if abs(len(written) - len(meant)) > most:
        return False
    blocks = SequenceMatcher(None, written.upper(), meant.upper()).get_matching_blocks()
    return len(written) + len(meant) - 2 * sum(block.size for block in blocks) <= most


def _fault(comment: re.Match[str], prefixes: Prefixes) -> tuple[str, str] | None:
    """The message, and the stray prefix."""
    word, mark, rest = comment["word"], comment["mark"], comment["rest"]
    if word.partition("-")[0].upper() in (*_REMARKS, *prefixes.comments):
        return None
    stem = _SUFFIX.sub("", word)
    is_directive_like = stem != word or bool(_MIR.match(rest))
    if stem in prefixes.checks:
        is_prose = (
            not mark.strip() and not _MIR.match(rest) and (stem == word or rest[:1].islower())
        )
        message = f"FileCheck passes over this line: `{word}` needs a colon right after it"
        return None if is_prose else (message, "")
    if meant := _meant(word, prefixes, is_directive_like) if mark.strip() else "":
        return f"FileCheck passes over `{word}`; did you mean `{meant}`?", ""
    if mark == ":" and stem.isupper() and (is_directive_like or stem == "CHECK"):
        return f"no RUN line has the prefix `{stem}`, so its checks are never made", stem
    return None


def _meant(word: str, prefixes: Prefixes, is_directive_like: bool) -> str:
    """The directive of a known prefix that the word misspells."""
    for prefix in sorted(prefixes.checks, key=len, reverse=True):
        if word.upper() == prefix.upper():
            return prefix if is_directive_like else ""
        if word.upper().startswith(prefix.upper()) and (kind := _kind_like(word[len(prefix) :])):
            return f"{prefix}-{kind}" + "-2" * (kind == "COUNT")
    return ""


def _kind_like(suffix: str) -> str:
    """A near miss needs the kind's first letter, or the prefix `GFX9-SDAG` would be one."""
    written = suffix.strip("-_0123456789").upper()
    for kind in KINDS:
        is_near_miss = suffix[0] in "-_" and written[:1] == kind[0]
        if written == kind or (is_near_miss and is_near(written, kind, 2 if len(kind) > 3 else 1)):
            return kind
    return ""
