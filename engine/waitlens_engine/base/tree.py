"""The syntax tree of a buffer, which is edited with each change and reparsed with the old tree.

A tree takes about 2 kB for each line, so of a large buffer only the lines asked about are parsed.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import TypeAlias, TypeVar

from tree_sitter import Node, Parser, Point, Range, Tree

from waitlens_engine.base.changes import LineChange
from waitlens_engine.base.grammars import Grammar, language_of
from waitlens_engine.base.pieces import Piece, cut

MOST_LINES_PARSED_WHOLE = 10_000
_MOST_TREES = 4
_FAR = 0xFFFF_FFFF
"""To tree-sitter, a range that ends here has no end."""

_Window: TypeAlias = tuple[int, int]
"""The first line of a tree, and the line after its last."""
_T = TypeVar("_T")


class _History:
    """It points forwards, so changes are kept only while someone holds a version before them."""

    following: tuple[LineChange, _History] | None = None


class SyntaxTree:
    """One version of a text. It is parsed when it is first asked, and any thread may ask.

    The parser sees one byte for each character and an LF after every line, the last one included,
    so a node's row and column are the engine's own line and column.
    """

    def __init__(self, grammar: Grammar, lines: Sequence[str]) -> None:
        self.grammar = grammar
        self.lines = lines
        self._parsed: dict[_Window, Tree] = {}
        self._edited: dict[_Window, Tree] = {}
        """Earlier trees that hold every change since their parse, with those applied to them."""
        self._known_pieces: dict[int, Piece] = {}
        self._history = _History()
        self._lock = Lock()

    def edited(self, lines: Sequence[str], change: LineChange) -> SyntaxTree:
        """The next version, whose text is `lines`. This does no parsing, and never waits."""
        following = SyntaxTree(self.grammar, lines)
        self._history.following = change, following._history
        first, old_stop, new_stop = change
        shift = new_stop - old_stop
        following._known_pieces = {
            start + shift * (start > old_stop): piece
            for start, piece in self._known_pieces.items()
            if start > old_stop or start + piece.size < first
        }
        # The order matters: another thread may finish parsing between these two reads.
        for (top, bottom), tree in (self._edited | self._parsed).items():
            if top <= first and old_stop <= bottom:
                start = top + _size(lines[top:first])
                copy = following._edited[top, bottom + shift] = tree.copy()
                copy.edit(
                    start_byte=start,
                    old_end_byte=start + _size(self.lines[first:old_stop]),
                    new_end_byte=start + _size(lines[first:new_stop]),
                    start_point=(first, 0),
                    old_end_point=(old_stop, 0),
                    new_end_point=(new_stop, 0),
                )
        return following

    def changes_since(self, earlier: SyntaxTree) -> list[LineChange] | None:
        """Those that made this version of that one, in order. None if it did not come of it."""
        changes, history = [], earlier._history
        while history is not self._history:
            if history.following is None:
                return None
            change, history = history.following
            changes.append(change)
        return changes

    def root_at(self, line: int) -> Node:
        """The root of a tree that holds the whole statement, or MIR document, on this line."""
        line = max(0, min(line, len(self.lines) - 1))
        return next(self.roots(line, line + 1))

    def roots(self, first: int, stop: int) -> Iterator[Node]:
        """The roots of the trees that hold these lines between them, in order."""
        pieces, tops = self._pieces
        for top in tops[max(0, bisect_right(tops, first) - 1) : bisect_left(tops, stop)]:
            starts, size = pieces[top].starts, pieces[top].size
            above = bisect_right(starts, max(0, first - top)) - 1
            below = bisect_left(starts, stop - top, above + 1)
            end = starts[below] if below < len(starts) else size
            yield self._root((top + starts[above], top + end))

    def readings(self, read: Callable[[SyntaxTree, Node, int], _T]) -> Iterator[tuple[int, _T]]:
        """The first line of each piece, and what `read` makes of its root and that line.

        A result is kept while its piece only moves, so it must count lines from the piece's first.
        """
        for top, piece in self._pieces[0].items():
            if read not in piece.readings:
                piece.readings[read] = read(self, self._root((top, top + piece.size)), top)
            yield top, piece.readings[read]

    def text(self, node: Node) -> str:
        """As it is written, up to the end of its first line."""
        (row, start), (last, end) = node.start_point, node.end_point
        return self.lines[row][start : end if last == row else None]

    @cached_property
    def _pieces(self) -> tuple[dict[int, Piece], list[int]]:
        """Each by its first line, and those lines."""
        if len(self.lines) <= MOST_LINES_PARSED_WHOLE:
            return {0: Piece(len(self.lines))}, [0]
        is_mir = self.grammar == "amdgpu_mir"
        pieces = self._known_pieces = cut(self.lines, is_mir, self._known_pieces)
        return pieces, list(pieces)

    def _root(self, window: _Window) -> Node:
        with self._lock:
            tree = self._parsed.get(window) or self._parse(window)
            others = [each for each in self._parsed.items() if each[0] != window]
            # `edited` reads these without the lock, so they are replaced and never changed.
            self._parsed = dict([*others[1 - _MOST_TREES :], (window, tree)])
            self._edited = {key: old for key, old in self._edited.items() if key != window}
            return tree.root_node

    def _parse(self, window: _Window) -> Tree:
        """The lines above the window count as one byte each."""
        top, bottom = window
        included = [Range((top, 0), (_FAR, _FAR), top, _FAR)]
        parser = Parser(language_of(self.grammar), included_ranges=included)
        read, old = _Reader(self.lines, bottom), self._edited.get(window)
        return parser.parse(read, old) if old else parser.parse(read)


class _Reader:
    """Hands the parser one line at a time, which also lets other threads run during a parse."""

    def __init__(self, lines: Sequence[str], stop: int) -> None:
        self._lines, self._stop = lines, stop

    def __call__(self, offset: int, point: Point) -> bytes:
        row, column = point
        if row >= self._stop:
            return b""
        return self._lines[row][column:].encode("ascii", "replace") + b"\n"


def _size(lines: Sequence[str]) -> int:
    return sum(map(len, lines)) + len(lines)
