"""Cuts a file into documents, and reads again only those that an edit touched."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from waitlens_engine.mir.dumps import BANNERS, FUNCTION_START, banner_in, dumped_function
from waitlens_engine.mir.module import Module
from waitlens_engine.mir.outline import MachineFunction
from waitlens_engine.mir.reader import LineReader
from waitlens_engine.mir.yaml_documents import MARKERS, heading_of, is_module

if TYPE_CHECKING:
    from waitlens_engine.base.changes import LineChange
    from waitlens_engine.base.tree import SyntaxTree

_STARTS = (*MARKERS, FUNCTION_START, *BANNERS)


class MirDocument:
    """A YAML document, a dumped function, or the text between them. It goes by its identity."""

    def __init__(self, lines: tuple[str, ...], reader: LineReader) -> None:
        self.lines = lines
        self.is_dump = lines[0].startswith(FUNCTION_START)
        self.banner = banner_in(lines[0])
        """It speaks of the next document."""
        self.module = Module(lines) if is_module(lines) else None
        self.function: MachineFunction | None = None
        if self.is_dump:
            self.function = dumped_function(lines, reader)
        elif not (self.module or lines[0].startswith(BANNERS)):
            heading = heading_of(lines)
            if heading.name or heading.body:
                self.function = MachineFunction(lines, heading, reader)


class DocumentReader:
    """A document whose text is unchanged stays the same object, so its analysis is kept too."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint = checkpoint
        self._reader = LineReader(checkpoint)
        self._placed: list[tuple[int, MirDocument]] = []
        self._tree: SyntaxTree | None = None

    def read(self, lines: Sequence[str], tree: SyntaxTree | None) -> list[tuple[int, MirDocument]]:
        """Each document with its first line. `tree` is the buffer's, if the file is open."""
        tree = tree if tree and tree.lines is lines else None
        changes = tree.changes_since(self._tree) if tree and self._tree else None
        old = self._placed
        if tree is None or changes is None or not old:
            self._placed = self._cut(lines, 0, len(lines), old)
        elif changes:
            shift = sum(change.new_stop - change.old_stop for change in changes)
            first, stop = _touched_lines(changes)
            low = max(0, bisect_right(old, first, key=_first_line) - 1)
            high = max(low + 1, bisect_left(old, stop - shift, key=_first_line))
            stop = old[high][0] + shift if high < len(old) else len(lines)
            self._placed = [
                *old[:low],
                *self._cut(lines, old[low][0], stop, old[low:high]),
                *((line + shift, document) for line, document in old[high:]),
            ]
        self._tree = tree
        self._reader.forget_all_but(lines)
        return self._placed

    def _cut(
        self, lines: Sequence[str], first: int, stop: int, old: list[tuple[int, MirDocument]]
    ) -> list[tuple[int, MirDocument]]:
        known = {document.lines: document for _, document in old}
        starts = [at for at in range(first + 1, stop) if lines[at].startswith(_STARTS)]
        placed = []
        for start, end in pairwise([first, *starts, stop]) if first < stop else ():
            self._checkpoint()
            text = tuple(lines[start:end])
            document = known.get(text)
            if document is None:
                document = known[text] = MirDocument(text, self._reader)
            placed.append((start, document))
        return placed


def _touched_lines(changes: list[LineChange]) -> tuple[int, int]:
    """The lines of the new text that the edits wrote.

    The line above is among them, since deleting a marker joins a document to the one before.
    """
    first, stop = changes[0].first, changes[0].new_stop
    for change in changes[1:]:
        stop = max(stop + change.new_stop - change.old_stop, change.new_stop)
        first = min(first, change.first)
    return max(0, first - 1), stop


def _first_line(placed: tuple[int, MirDocument]) -> int:
    return placed[0]
