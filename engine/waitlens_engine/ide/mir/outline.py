"""The outline of a MIR file, and what folds in it, from its tree."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from waitlens_engine.base.source import Span
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.ide.written import Symbol
from waitlens_engine.mir.syntax import LINE_KINDS

FUNCTION_KINDS = ("document", "dump")


def outline(tree: SyntaxTree, path: str) -> list[Symbol]:
    pieces = tree.readings(_symbols_of_piece)
    return [symbol.moved(path, first) for first, symbols in pieces for symbol in symbols]


def _symbols_of_piece(tree: SyntaxTree, root: Node, first: int) -> list[Symbol]:
    return [symbol.moved("", -first) for symbol in _symbols_in(tree, root)]


def _symbols_in(tree: SyntaxTree, parent: Node) -> Iterator[Symbol]:
    for node in parent.named_children:
        if node.type == "module":
            yield Symbol("", "region", _span(tree, node), _last_line(tree, node))
        elif node.type == "block":
            yield from _block_symbols(tree, node)
        elif node.type in (*FUNCTION_KINDS, "body", "ERROR"):
            if node.type in FUNCTION_KINDS and (name := _name_of(tree, node)):
                text = tree.text(name).strip("'\"")
                yield Symbol(text, "function", _span(tree, name), _last_line(tree, node))
            yield from _symbols_in(tree, node)


def _name_of(tree: SyntaxTree, function: Node) -> Node | None:
    for node in function.named_children:
        if node.type == "function_name":
            return node
        parts = node.named_children if node.type == "properties" else []
        if len(parts) > 1 and tree.text(parts[0]).rstrip(": \t") == "name":
            return parts[1]
    return None


def _block_symbols(tree: SyntaxTree, block: Node) -> Iterator[Symbol]:
    lines = [node for node in block.named_children if node.type in LINE_KINDS]
    name = next(iter(lines[0].named_children), None) if lines else None
    if name is None or name.type != "block_name":
        return
    span = _span(tree, name)._replace(start=name.start_point.column - len("bb."))
    yield Symbol(f"bb.{tree.text(name)}", "label", span, lines[-1].start_point.row)
    ends = [at for at, node in enumerate(lines) if node.type == "bundle_end"]
    for first, end in zip([0, *ends], ends, strict=False):
        heads = (node for node in reversed(lines[first:end]) if tree.text(node)[-1:] == "{")
        if head := next(heads, None):
            yield Symbol("", "region", _span(tree, head), lines[end].start_point.row)


def _span(tree: SyntaxTree, node: Node) -> Span:
    line, start = node.start_point
    return Span("", line, start, start + len(tree.text(node)))


def _last_line(tree: SyntaxTree, node: Node) -> int:
    """Blank lines and the comments of the next function are not part of it."""
    line = node.end_point.row - (node.end_point.column == 0)
    while line > node.start_point.row and tree.lines[line].strip()[:1] in "#":
        line -= 1
    return line
