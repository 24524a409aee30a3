"""The outline of an assembly file, and what folds in it, from its tree."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from waitlens_engine.asm.expand import conditions, expansions
from waitlens_engine.base.grammars import language_of
from waitlens_engine.base.source import Function, Span
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.assembly.names import ASSIGNING_DIRECTIVES, mention_in
from waitlens_engine.ide.written import Symbol

_ARM_ENDS = (".endif", ".else", ".elseif")
_PREPROCESSOR_ARM_ENDS = ("#endif", "#else", "#elif")
_CLOSERS = {
    ".macro": expansions.MACRO_CLOSERS,
    ".amdhsa_kernel": (".end_amdhsa_kernel",),
    ".amd_kernel_code_t": (".end_amd_kernel_code_t",),
    **dict.fromkeys(expansions.REPEATS, (".endr",)),
    **dict.fromkeys((*conditions.OPENERS, ".else", ".elseif"), _ARM_ENDS),
    **dict.fromkeys(("#if", "#ifdef", "#ifndef", "#else", "#elif"), _PREPROCESSOR_ARM_ENDS),
}
_REGION_KEYWORDS = frozenset(_CLOSERS).union(*_CLOSERS.values())
_LABELS = ("label", "listing_label")
_INSTRUCTIONS = ("instruction", "dual_instruction")
_DEPTH_OF_STATEMENTS = 2
"""The file holds blocks, which hold statements. The query never enters an instruction."""


class _PieceOutline(NamedTuple):
    """Lines count from the start of the piece."""

    keywords: list[tuple[int, str]]
    symbols: list[Symbol]
    has_label: bool
    last_label: int | None
    """Its index among the symbols. A label that a macro pastes together is not one of them."""
    end_of_leading_code: int | None
    """The last line of the code above the first label, which belongs to an earlier piece's."""


def outline(tree: SyntaxTree, path: str, functions: Sequence[Function]) -> list[Symbol]:
    """A symbol that is assigned again and again is listed once."""
    keywords, symbols = _statements(tree, path)
    regions = dict(_regions(keywords))
    found: dict[str | Span, Symbol] = {}
    macro_end = -1
    for symbol in symbols:
        name, kind, span, last = symbol
        if kind == "macro":
            symbol = symbol._replace(last_line=regions.pop(span.line, span.line))
            macro_end = max(macro_end, symbol.last_line)
        elif kind == "label" and span.line < macro_end < last:
            symbol = symbol._replace(last_line=macro_end)
        found.setdefault(name if kind == "constant" else span, symbol)
    labels = [each for each in found.values() if each.kind == "label"]
    lines = [label.span.line for label in labels]
    for name, span, last in functions:
        inside = labels[bisect_left(lines, span.line) : bisect_right(lines, last)]
        last = max((label.last_line for label in inside), default=last)
        found[span] = Symbol(name, "function", span, last)
    folds = (Symbol("", "region", Span(path, first, 0, 0), last) for first, last in regions.items())
    return sorted([*found.values(), *folds], key=lambda symbol: symbol.span)


def _statements(tree: SyntaxTree, path: str) -> tuple[list[tuple[int, str]], list[Symbol]]:
    """The keywords that open or close a region, each with its line, and the symbols."""
    keywords: list[tuple[int, str]] = []
    symbols: list[Symbol] = []
    last_label = None
    for first, piece in tree.readings(_outline_of_piece):
        if last_label is not None and piece.end_of_leading_code is not None:
            last = first + piece.end_of_leading_code
            symbols[last_label] = symbols[last_label]._replace(last_line=last)
        keywords += [(first + line, word) for line, word in piece.keywords]
        if piece.has_label:
            last_label = None if piece.last_label is None else len(symbols) + piece.last_label
        symbols += [symbol.moved(path, first) for symbol in piece.symbols]
    return keywords, symbols


def _outline_of_piece(tree: SyntaxTree, root: Node, first: int) -> _PieceOutline:
    cursor = QueryCursor(_structure())
    cursor.set_max_start_depth(_DEPTH_OF_STATEMENTS)
    keywords: list[tuple[int, str]] = []
    symbols: list[Symbol] = []
    has_label, last_label = False, None
    for node in sorted(cursor.captures(root).get("part", []), key=lambda node: node.start_byte):
        if (word := _keyword(tree, node)) in _REGION_KEYWORDS:
            keywords.append((node.start_point.row - first, word))
        symbol = _symbol_of(tree, node)
        if node.type in _LABELS:
            has_label, last_label = True, len(symbols) if symbol else None
        if symbol:
            symbols.append(symbol.moved("", -first))
    end = _end_of_code(tree, root)
    leading = None if end is None else end - first
    return _PieceOutline(keywords, symbols, has_label, last_label, leading)


def _symbol_of(tree: SyntaxTree, statement: Node) -> Symbol | None:
    line = statement.start_point.row
    if statement.type == "metadata":
        return Symbol("", "region", Span("", line, 0, 0), statement.end_point.row)
    leaf = _defining_leaf(tree, statement)
    mention = leaf and mention_in(tree, "", leaf)
    if not mention or not mention.defines:
        return None
    block = statement.parent if statement.type in _LABELS else None
    last = _end_of_code(tree, block) if block and block.type == "block" else None
    return Symbol(mention.name, mention.defines, mention.span, last or mention.span.line)


@cache
def _structure() -> Query:
    kinds = "label listing_label assignment directive macro_header metadata preprocessor_line"
    source = " ".join(f"({kind}) @part" for kind in kinds.split())
    return Query(language_of("amdgpu_asm"), source)


def _keyword(tree: SyntaxTree, node: Node) -> str:
    if node.type == "preprocessor_line":
        return "#" + "".join(tree.text(node)[1:].replace("(", " ").split()[:1])
    is_directive = node.type in ("directive", "macro_header")
    return tree.text(node.children[0]).lower() if is_directive else ""


def _defining_leaf(tree: SyntaxTree, node: Node) -> Node | None:
    if node.type in _LABELS:
        return node
    if node.type == "assignment":
        return node.child(0)
    names_one = _keyword(tree, node) in (".macro", *ASSIGNING_DIRECTIVES)
    return node.child(1) if names_one and node.child_count > 1 else None


def _end_of_code(tree: SyntaxTree, parent: Node) -> int | None:
    """The line on which the node's own code ends. Directives after it belong to what follows."""
    for node in reversed(parent.named_children):
        if node.type in _INSTRUCTIONS or _keyword(tree, node) in (".endr", ".endif"):
            return node.end_point.row
    return None


def _regions(keywords: Sequence[tuple[int, str]]) -> Iterator[tuple[int, int]]:
    """The first and last lines of macros, repeats, and arms of conditions."""
    opened: list[tuple[int, tuple[str, ...]]] = []
    for line, word in keywords:
        if opened and word in opened[-1][1]:
            yield opened.pop()[0], line - (word in _CLOSERS)
        if word in _CLOSERS:
            opened.append((line, _CLOSERS[word]))
