"""Places in a text, and changes to it. Lines and columns count from 0; columns are code points."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple

_LINE_END = lazy_pattern(r"(\r\n|\r|\n)")


class Span(NamedTuple):
    """Part of one line."""

    path: str
    line: int
    start: int
    end: int


class Edit(NamedTuple):
    """Replaces the whole lines `first` up to `stop`; with `first == stop` it inserts above."""

    path: str
    first: int
    stop: int
    lines: tuple[str, ...]


class Function(NamedTuple):
    name: str
    span: Span
    """Of its name."""
    last_line: int


def split_lines(text: str) -> list[str]:
    """Lines as editors count them: only CR and LF end one, and the last may be empty."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


def edit_lines(lines: Sequence[str], edits: Iterable[Edit]) -> list[str]:
    """Applies edits that do not overlap. Insertions at one place keep their order."""
    result: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.first, edit.stop)):
        result += lines[done : edit.first]
        result += edit.lines
        done = edit.stop
    result += lines[done:]
    return result


def edit_text(text: str, edits: Iterable[Edit]) -> str:
    """Like `edit_lines`. Untouched lines keep their ends, and new ones take their neighbour's."""
    if "\r" not in text:
        return "\n".join(edit_lines(text.split("\n"), edits))
    parts = _LINE_END.split(text)
    lines, ends = parts[::2], parts[1::2]
    ends.append(ends[-1] if ends else "\n")
    ended = [line + end for line, end in zip(lines, ends, strict=True)]

    def with_ends(edit: Edit) -> Edit:
        end = ends[min(edit.first, len(ends) - 1)]
        return edit._replace(lines=tuple(line + end for line in edit.lines))

    result = "".join(edit_lines(ended, map(with_ends, edits)))
    return result.removesuffix("\n").removesuffix("\r")


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
