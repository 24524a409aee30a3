"""One version of a document's text, and LSP's ways of counting columns in it."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property
from operator import add

from lsprotocol import types

from waitlens_engine.base.changes import LineChange

_BOM = "\ufeff"
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Text:
    """It never changes, so other threads may read it, and identity tells versions apart.

    pygls has a document class too, but it splits the whole text on every change, and also at form
    feeds, which LSP does not.
    """

    def __init__(self, lines: list[str], ends: list[str], bom: str, size: int) -> None:
        self.lines = lines
        self.ends = ends
        """Of each line. The last is empty."""
        self.size = size
        """In characters."""
        self._bom = bom
        """Hidden from the engine, but counted by a client that sends it."""
        self.is_ascii = False
        """If so, every client counts columns as the engine does. False may be out of date."""
        self.change = LineChange(0, 0, len(lines))
        """The lines that differ from those of the version that it was made from."""

    @classmethod
    def of(cls, content: str) -> Text:
        bom = _BOM if content.startswith(_BOM) else ""
        text = cls(*_split(content.removeprefix(bom)), bom, len(content) - len(bom))
        text.is_ascii = content.isascii()
        return text

    @cached_property
    def content(self) -> str:
        return self._joined(0, len(self.lines))

    def replaced(self, span: types.Range, new: str, encoding: str) -> Text:
        (first, start), (last, end) = sorted(
            (self.place(span.start, encoding), self.place(span.end, encoding))
        )
        # The neighbouring lines are split again too, since a CR may now meet an LF.
        above, stop = max(first - 1, 0), last + 2
        head = self._joined(above, first) + self.lines[first][:start]
        lines, ends = _split(head + new + self._joined(last, stop)[end:])
        kept = -1 if stop < len(self.lines) else None
        size = self.size + len(new) - (len(self._joined(first, last)) + end - start)
        changed = Text(self.lines.copy(), self.ends.copy(), self._bom, size)
        changed.is_ascii = self.is_ascii and new.isascii()
        changed.lines[above:stop], changed.ends[above:stop] = lines[:kept], ends[:kept]
        if span.start.line == span.start.character == 0:
            changed._bom = _BOM if new.startswith(_BOM) else ""
            changed.lines[0] = changed.lines[0].removeprefix(_BOM)
        old_stop = min(stop, len(self.lines))
        changed.change = _narrowed(self.lines, changed.lines, above, old_stop)
        return changed

    def rewritten(self, content: str) -> Text:
        changed = Text.of(content)
        changed.change = _narrowed(self.lines, changed.lines, 0, len(self.lines))
        return changed

    def _joined(self, first: int, stop: int) -> str:
        return "".join(map(add, self.lines[first:stop], self.ends[first:stop]))

    def place(self, position: types.Position, encoding: str) -> tuple[int, int]:
        """A position as the engine counts it. One beyond the text is at its end."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        columns = range(len(self.lines[position.line]))
        column = bisect_left(
            columns, position.character, key=lambda at: self.character(position.line, at, encoding)
        )
        return position.line, column

    def character(self, line: int, column: int, encoding: str) -> int:
        """A column as the client counts it."""
        if line >= len(self.lines):
            return 0
        before = self.lines[line][:column] if line else self._bom + self.lines[0][:column]
        if before.isascii():
            return len(before)
        codec, width = _CODECS[encoding]
        return len(before.encode(codec, "surrogatepass")) // width


def _split(content: str) -> tuple[list[str], list[str]]:
    parts = _LINE_END.split(content)
    return parts[::2], [*parts[1::2], ""]


def _narrowed(old: list[str], new: list[str], first: int, old_stop: int) -> LineChange:
    """The lines outside these are known to be the same."""
    new_stop = old_stop + len(new) - len(old)
    while first < min(old_stop, new_stop) and old[first] == new[first]:
        first += 1
    while first < min(old_stop, new_stop) and old[old_stop - 1] == new[new_stop - 1]:
        old_stop, new_stop = old_stop - 1, new_stop - 1
    return LineChange(first, old_stop, new_stop)
