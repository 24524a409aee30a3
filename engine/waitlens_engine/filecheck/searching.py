"""Finds where one directive matches in llc's output, as FileCheck would."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from time import thread_time
from typing import TYPE_CHECKING, TypeAlias

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.check_flags import CheckFlags
from waitlens_engine.filecheck.directives import Check
from waitlens_engine.filecheck.patterns import (
    CheckPattern,
    PatternPiece,
    captured,
    expression_of,
    parsed,
)
from waitlens_engine.filecheck.word_index import WordIndex

if TYPE_CHECKING:
    from regex import Match

_BLANKS = lazy_pattern(r"[ \t]{2,}|\t")
_NEEDS_BACKTRACKING = lazy_pattern(r"(?<!\\)[*+{|^[]|[^(\\]\?")
_LEAST_SECONDS, _SECONDS_A_CHARACTER = 1.0, 1e-5
_SHORT_RANGE = 4096
_SCANS_BEFORE_INDEXING = 64

Variables: TypeAlias = Mapping[str, str]
_Match: TypeAlias = "re.Match[str] | Match[str]"
_Search: TypeAlias = Callable[[str, int, int, float], "_Match | None"]


class Hit(NamedTuple):
    start: int
    end: int
    definitions: tuple[tuple[str, str], ...] = ()


class UndefinedVariableError(Exception):
    """Its argument is the name."""


class UnreadPatternError(Exception):
    """Its argument says why the pattern cannot be judged."""


def canonical(text: str, flags: CheckFlags) -> str:
    """FileCheck makes each run of blanks one space, in the output and in patterns."""
    return text if flags.strict_whitespace else _BLANKS.sub(" ", text)


class Searcher:
    """Searches one text. Many searches that fail cost little more than one.

    A regular expression can take exponential time, so all of them share a budget, past which a
    search raises `TimeoutError`.
    """

    def __init__(self, text: str, flags: CheckFlags) -> None:
        self.text, self.flags = text, flags
        self._last: dict[str, tuple[int, int]] = {}
        self._absent_from: dict[str, int] = {}
        self._scanned = 0
        self._seconds_left = _LEAST_SECONDS + _SECONDS_A_CHARACTER * len(text)

    def line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def line_at(self, position: int) -> str:
        return self.text[self.line_start(position) : self.line_end(position)]

    def place(self, check: Check, position: int, variables: Variables) -> Hit | None:
        """The match of an ordered directive, after the one that ends at `position`."""
        if check.kind in ("", "LABEL"):
            return self._repeated(check, position, variables)
        end = self.line_end(position)
        if check.kind == "EMPTY":
            return Hit(end + 1, end + 1) if self.text[end : end + 2] in ("\n", "\n\n") else None
        stop = end if check.kind == "SAME" else self.line_end(min(end + 1, len(self.text)))
        hit = self.find(check, position, None if ":space:" in check.text else stop, variables)
        if hit is None or hit.start > stop or (check.kind == "NEXT" and hit.start <= end):
            return None
        return hit

    def find(self, check: Check, start: int, stop: int | None, variables: Variables) -> Hit | None:
        """The first match in a range, whatever the directive's kind."""
        flags = self.flags
        is_whole = flags.full_lines and check.kind != "NOT"
        wanted = check.text if is_whole and flags.strict_whitespace else check.pattern
        wanted = canonical(wanted, flags) if "  " in wanted or "\t" in wanted else wanted
        if not check.has_pieces and not flags.ignore_case:
            return (self._whole_line if is_whole else self._text)(wanted, start, stop)
        pattern = _pattern(check, wanted)
        expression = _expression(pattern, variables)
        if is_whole:
            margin = "" if flags.strict_whitespace else " *"
            expression = rf"(?:^|\G){margin}{expression}{margin}$"
        if stop is None and self._absent_from.get(expression, start + 1) <= start:
            return None
        first = self._earliest(pattern, start, stop) if ":space:" not in wanted else start
        found = None if first is None else self._search(expression, first, stop)
        if found is None and stop is None and r"\G" not in expression:
            self._absent_from[expression] = start
        return Hit(*found.span(), captured(pattern, found.groups(""))) if found else None

    def identity(self, check: Check, variables: Variables) -> str:
        """Directives with the same identity match in the same places."""
        return _expression(_pattern(check, canonical(check.pattern, self.flags)), variables)

    def find_text(self, wanted: str, start: int) -> int:
        """Like `str.find`."""
        searched, found = self._last.get(wanted, (start + 1, -1))
        if searched > start or 0 <= found < start:
            found = self._scan(wanted, start)
            self._last[wanted] = start, found
        return found

    def could_match(self, check: Check, known: str, before: int, variables: Variables) -> bool:
        """Whether a match could start by column `before` of a line that starts with `known`."""
        import regex

        try:
            found = regex.search(self.identity(check, variables), known, partial=True, timeout=1)
        except (TimeoutError, regex.error):
            return True
        return found is not None and found.start() <= before

    def _earliest(self, pattern: CheckPattern, start: int, stop: int | None) -> int | None:
        """A match lies within a line, and that line holds each plain part of the pattern."""
        first = start
        for piece in pattern.pieces if not self.flags.ignore_case else ():
            if piece.kind == "text" and piece.value:
                hit = self._text(piece.value, first, stop)
                if hit is None:
                    return None
                first = max(first, self.line_start(hit.start))
        return first

    def _search(self, expression: str, start: int, stop: int | None) -> _Match | None:
        search, began = _compiled(expression, self.flags.ignore_case), thread_time()
        try:
            end = len(self.text) if stop is None else stop
            return search(self.text, start, end, max(self._seconds_left, 0.0))
        finally:
            self._seconds_left -= thread_time() - began

    def _repeated(self, check: Check, position: int, variables: Variables) -> Hit | None:
        first = last = self.find(check, position, None, variables)
        for _ in range(check.repeats - 1):
            if first is None or last is None or last.start == last.end:
                break
            last = self.find(check, last.end, None, variables)
        return first and last and last._replace(start=first.start)

    def _whole_line(self, wanted: str, start: int, stop: int | None) -> Hit | None:
        position = start
        while hit := self._text(wanted, position, stop):
            first = max(start, self.line_start(hit.start))
            end = min(self.line_end(hit.end), len(self.text) if stop is None else stop)
            line = self.text[first:end]
            if wanted == (line if self.flags.strict_whitespace else line.strip(" ")):
                return Hit(first, end)
            position = end + 1
        return None

    def _text(self, wanted: str, start: int, stop: int | None) -> Hit | None:
        if stop is not None and stop - start < _SHORT_RANGE:
            found = self.text.find(wanted, start, stop)
        else:
            found = self.find_text(wanted, start)
        end = found + len(wanted)
        return Hit(found, end) if found >= 0 and (stop is None or end <= stop) else None

    def _scan(self, wanted: str, start: int) -> int:
        """Once the text has been scanned many times, an index of its words takes over."""
        is_indexed = self._scanned > _SCANS_BEFORE_INDEXING * len(self.text)
        if is_indexed and not self.flags.strict_whitespace:
            found = self._index.find(wanted, start)
            if found is not None:
                return found
        found = self.text.find(wanted, start)
        self._scanned += (len(self.text) if found < 0 else found) - start
        return found

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.text)


def _pattern(check: Check, text: str) -> CheckPattern:
    return parsed(text) if check.has_pieces else CheckPattern((PatternPiece("text", text),))


def _expression(pattern: CheckPattern, variables: Variables) -> str:
    if pattern.unread or pattern.error:
        raise UnreadPatternError(pattern.error or f"waitlens cannot evaluate `{pattern.unread}`")
    for name in pattern.uses:
        if name not in variables:
            raise UndefinedVariableError(name.lstrip("#"))
    try:
        return expression_of(pattern, variables)
    except ValueError as error:
        raise UnreadPatternError("waitlens cannot evaluate its number") from error


@lru_cache(maxsize=16384)
def _compiled(expression: str, ignore_case: bool) -> _Search:
    """Generated checks need only `$`, and so never pay for importing `regex`."""
    if not _NEEDS_BACKTRACKING.search(expression) and not re.search(r"\\[GmM]", expression):
        plain = re.compile(expression, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
        return lambda text, start, stop, _: plain.search(text, start, stop)
    import regex

    # FileCheck takes the longest alternative, where Python takes the first.
    options = regex.MULTILINE | regex.IGNORECASE * ignore_case | regex.POSIX * ("|" in expression)
    try:
        compiled = regex.compile(expression, options)
    except (regex.error, RecursionError) as error:
        raise UnreadPatternError("waitlens cannot read its regular expression") from error
    return lambda text, start, stop, seconds: compiled.search(text, start, stop, timeout=seconds)
