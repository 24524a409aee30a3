"""Reads the directives of a file, again only in the documents that changed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias

from waitlens_engine.base.memo import Memo
from waitlens_engine.base.source import Edit, Span, edit_lines
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.check_flags import Prefixes
from waitlens_engine.filecheck.directives import Check, directive_in
from waitlens_engine.filecheck.lit_test import LitTest
from waitlens_engine.filecheck.masks import comment_under
from waitlens_engine.mir.documents import MirDocument


class TextChunk:
    """Some lines of a file. It goes by its identity, so that it is cheap to look up."""

    __slots__ = ("lines",)

    def __init__(self, lines: tuple[str, ...]) -> None:
        self.lines = lines


Chunks: TypeAlias = tuple[tuple[int, TextChunk], ...]
"""A file cut where its functions start, each part with its first line."""


class CheckList(NamedTuple):
    """The directives that one call of FileCheck reads."""

    lines: list[int]
    checks: list[Check]
    labels: list[int]
    """The indexes of the labels."""
    refused: list[int]
    """The indexes of those with an error."""
    commented: list[int]
    """The indexes of those with a comment such as `vmcnt(0)` under them."""
    prefixes: set[str]
    """Those that occur."""

    def span(self, path: str, index: int) -> Span:
        check = self.checks[index]
        return Span(
            path, self.lines[index], check.start, check.text_start + len(check.text.rstrip())
        )


def _chunk_of(*documents: MirDocument) -> TextChunk:
    return TextChunk(tuple(chain.from_iterable(each.lines for each in documents)))


def edited(chunks: Chunks, edits: Iterable[Edit]) -> Chunks:
    """No edit may cross the start of a function."""
    own: dict[int, list[Edit]] = {}
    for edit in edits:
        index = bisect_right(chunks, edit.first, key=lambda each: each[0]) - 1
        first = chunks[index][0]
        own.setdefault(index, []).append(
            edit._replace(first=edit.first - first, stop=edit.stop - first)
        )
    result, first = [], 0
    for index, (_, chunk) in enumerate(chunks):
        if index in own:
            chunk = TextChunk(tuple(edit_lines(chunk.lines, own[index])))
        result.append((first, chunk))
        first += len(chunk.lines)
    return tuple(result)


class CheckReader:
    def __init__(self) -> None:
        self._lines = Memo(directive_in)
        self._chunks = Memo(_chunk_of)
        self._parts = Memo(self._read_part)
        self._wholes: dict[tuple[Chunks, Prefixes], CheckList] = {}

    def chunks(self, test: LitTest) -> Chunks:
        parts: list[tuple[int, list[MirDocument]]] = [(0, [])]
        for first, document in test.documents:
            if first and document.function:
                parts.append((first, []))
            parts[-1][1].append(document)
        return tuple([(first, self._chunks(*documents)) for first, documents in parts])

    def read(self, chunks: Chunks, prefixes: Prefixes) -> CheckList:
        if (chunks, prefixes) not in self._wholes:
            self._wholes[chunks, prefixes] = self._read(chunks, prefixes)
        return self._wholes[chunks, prefixes]

    def next_version(self) -> None:
        self._wholes.clear()
        for memo in (self._lines, self._chunks, self._parts):
            memo.next_version()

    def _read(self, chunks: Chunks, prefixes: Prefixes) -> CheckList:
        whole = CheckList([], [], [], [], [], set())
        for first, chunk in chunks:
            part, before = self._parts(chunk, prefixes), len(whole.checks)
            whole.lines.extend([first + line for line in part.lines])
            whole.checks.extend(part.checks)
            whole.labels.extend(before + index for index in part.labels)
            whole.refused.extend(before + index for index in part.refused)
            whole.commented.extend(before + index for index in part.commented)
            whole.prefixes.update(part.prefixes)
        return whole

    def _read_part(self, chunk: TextChunk, prefixes: Prefixes) -> CheckList:
        text = chunk.lines
        found = CheckList([], [], [], [], [], set())
        naming = {n for prefix in prefixes.checks for n, line in enumerate(text) if prefix in line}
        for number in sorted(naming):
            if check := self._lines(text[number], prefixes):
                index = len(found.checks)
                found.lines.append(number)
                found.checks.append(check)
                found.prefixes.add(check.prefix)
                if check.error:
                    found.refused.append(index)
                if check.kind == "LABEL":
                    found.labels.append(index)
                elif comment_under(text, number):
                    found.commented.append(index)
        return found
