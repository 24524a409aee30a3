"""A file as it is written: what its tree says of names, colours and structure, in any language."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Literal, TypeAlias

from tree_sitter import Node, Query, QueryCursor

from waitlens_engine.base.grammars import Grammar, language_of
from waitlens_engine.base.source import Span
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.base.tuples import NamedTuple

Trees: TypeAlias = Callable[[str], SyntaxTree]
"""Gives the tree of the analysed file, or of one that it includes, by its path."""
NameKind: TypeAlias = Literal["function", "label", "constant", "macro"]
Point: TypeAlias = tuple[int, int]


class Symbol(NamedTuple):
    """Something with a name, or a region to fold if the name is empty."""

    name: str
    kind: NameKind | Literal["region"]
    span: Span
    last_line: int

    def moved(self, path: str, lines: int) -> Symbol:
        name, kind, (_, line, start, end), last_line = self
        return Symbol(name, kind, Span(path, line + lines, start, end), last_line + lines)


class Mention(NamedTuple):
    """One place where a name is written."""

    name: str
    span: Span
    """Of the name alone, which is what a rename replaces."""
    defines: NameKind | None = None


class Token(NamedTuple):
    span: Span
    capture: str
    """Its name in the grammar's highlights, such as `variable.builtin`."""


class Completion(NamedTuple):
    text: str
    kind: Literal["mnemonic", "wait"]
    start: int
    end: int
    """It replaces these columns, which may reach past the cursor."""
    detail: str = ""
    snippet: str = ""
    """What to insert in place of `text`, in LSP's syntax, if the client takes snippets."""


class Signature(NamedTuple):
    label: str
    operands: tuple[tuple[int, int], ...]
    """The columns of each in the label."""
    active: int | None


class RenameError(Exception):
    """The message tells the user why the name cannot be changed."""


class WrittenText:
    """Each language overrides the methods below `mentions`; this base knows no names."""

    def __init__(self, path: str, trees: Trees) -> None:
        self.path = path
        self.trees = trees
        self.tree = trees(path)

    def node_at(self, line: int, column: int) -> Node:
        """The smallest that holds the character at this place."""
        root = self.tree.root_at(line)
        return root.descendant_for_point_range((line, column), (line, column + 1)) or root

    def tokens(self, first: int, stop: int) -> list[Token]:
        """Those of these lines, in order. None overlaps another or leaves its line."""
        cursor = QueryCursor(_highlights(self.tree.grammar))
        cursor.set_point_range((first, 0), (stop, 0))
        captures: dict[tuple[Point, Point], str] = {}
        # Of two patterns that match a node, the later one wins.
        for root in self.tree.roots(first, stop):
            for _, captured in sorted(cursor.matches(root), key=lambda match: match[0]):
                for name, nodes in captured.items():
                    captures.update(((node.start_point, node.end_point), name) for node in nodes)
        found: list[Token] = []
        for (start, end), name in sorted(captures.items()):
            for span in self._by_line(max(start, (first, 0)), min(end, (stop, 0))):
                if not found or (found[-1].span.line, found[-1].span.end) <= span[1:3]:
                    found.append(Token(span, name))
        return found

    def _by_line(self, start: Point, end: Point) -> Iterator[Span]:
        lines = self.tree.lines
        for line in range(start[0], min(end[0] + 1, len(lines))):
            left = start[1] if line == start[0] else 0
            right = end[1] if line == end[0] else len(lines[line])
            if left < right:
                yield Span(self.path, line, left, right)

    def selections(self, line: int, column: int) -> list[tuple[Point, Point]]:
        """Ever wider stretches around this place: each node's, up to the file's."""
        lines = self.tree.lines
        last = len(lines) - 1, len(lines[-1])
        is_after_word = not lines[line][column : column + 1].strip() and column > 0
        node: Node | None = self.node_at(line, column - is_after_word)
        found: dict[tuple[Point, Point], None] = {}
        while node and node.parent:
            start, end = node.start_point, min(node.end_point, last)
            if start <= (line, column) <= end:
                found[start, end] = None
            node = node.parent
        return [*found | {((0, 0), last): None}]

    def mention_at(self, line: int, column: int) -> Mention | None:
        """The cursor may also stand just after the name."""
        for at in (column, column - 1) if column else (column,):
            mention = self.mention_of(self.node_at(line, at))
            if mention and mention.span.line == line:
                return mention
        return None

    def spelled(self, name: str, lines: range) -> Iterator[Mention]:
        """The mentions of a name on these lines. Only where its text occurs is the tree asked."""
        text = self.tree.lines
        for line in [line for line in lines if name in text[line]]:
            column = text[line].find(name)
            while column >= 0:
                mention = self.mention_of(self.node_at(line, column))
                if mention and mention.name == name and mention.span.start == column:
                    yield mention
                column = text[line].find(name, column + len(name))

    def mentions(self, mention: Mention) -> list[Mention]:
        """All that mean the same thing as this one, itself among them."""
        return list(self.spelled(mention.name, self.scope_of(mention)))

    def mention_of(self, node: Node) -> Mention | None:
        """The name that this leaf writes, if it writes one."""
        return None

    def scope_of(self, mention: Mention) -> range:
        """The lines on which its name has the same meaning."""
        return range(len(self.tree.lines))

    def definitions(self, line: int, column: int) -> Sequence[Span]:
        mention = self.mention_at(line, column)
        return [each.span for each in self.mentions(mention) if each.defines] if mention else []

    def renamed(self, mention: Mention, name: str | None) -> list[Span]:
        """The places that are to take the new name. With None, only whether any name would do.

        Raises `RenameError` if the result could mean something else than the text does now.
        """
        raise RenameError(f"`{mention.name}` cannot be renamed.")

    def meaning(self, renamed: str) -> object:
        """What the file does, whatever that one name is. A rename must leave this equal."""
        return None

    def symbols(self) -> Sequence[Symbol]:
        """The outline, and what folds."""
        return ()

    def registers_in_flight(self, first: int, stop: int) -> Sequence[Span]:
        """The operands on these lines that a load starts to fill, or may still be filling."""
        return ()

    def completions(self, line: int, column: int) -> Sequence[Completion]:
        """Best first."""
        return ()

    def signature(self, line: int, column: int) -> Signature | None:
        return None


@cache
def _highlights(grammar: Grammar) -> Query:
    source = files("waitlens_grammars").joinpath(f"{grammar}.scm").read_text(encoding="utf-8")
    return Query(language_of(grammar), source)
