"""Searches of a text that is edited. After the first, each looks only at the lines that changed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from waitlens_engine.base.changes import change_between

_BLOCK = 256


def text_of(lines: Sequence[str]) -> str:
    """Every line has an LF before it and after it."""
    return "\n".join(["", *lines, ""])


def lines_with(words: Sequence[str], lines: Sequence[str]) -> list[int]:
    """The numbers of those that hold one of the words, in any case."""
    text = text_of(lines).lower()
    return sorted({number for word in words for number in _numbers_with(word, text)})


def _numbers_with(word: str, text: str) -> Iterator[int]:
    number, counted = -1, 0
    while (found := text.find(word, counted)) >= 0:
        number += text.count("\n", counted, found)
        counted = text.find("\n", found)
        yield number


class LineSearch:
    """`lines_with`, version after version."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._lines: Sequence[str] = ()
        self._found: list[int] = []

    def numbers(self, lines: Sequence[str]) -> list[int]:
        first, old_stop, new_stop = change_between(self._lines, lines)
        self._lines, self._found = (
            lines,
            [number for number in self._found if number < first]
            + [first + number for number in lines_with(self._words, lines[first:new_stop])]
            + [number + new_stop - old_stop for number in self._found if number >= old_stop],
        )
        return self._found


class MatchCount:
    """How often each match of a pattern occurs. The pattern must not look beyond its line."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._lines: Sequence[str] = ()
        self._counts: Counter[str] = Counter()

    def matches(self, lines: Sequence[str]) -> frozenset[str]:
        first, old_stop, new_stop = change_between(self._lines, lines)
        self._counts += Counter(re.findall(self._pattern, text_of(lines[first:new_stop])))
        self._counts -= Counter(re.findall(self._pattern, text_of(self._lines[first:old_stop])))
        self._lines = lines
        return frozenset(self._counts)


def occurs(lines: Sequence[str], *patterns: str) -> bool:
    """It reads no further than the first match."""
    blocks = (lines[start : start + _BLOCK] for start in range(0, len(lines), _BLOCK))
    return any(re.search(pattern, text) for text in map(text_of, blocks) for pattern in patterns)
