"""Where the cursor stands in an instruction, which may be half typed."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.base.tuples import NamedTuple

_NAMES = ("opcode", "word")
_NOT_CODE = ("comment", "directive", "block_label", "successors", "liveins", "memory_operand")


class InstructionCursor(NamedTuple):
    column: int
    opcode: str
    """It is empty if none is typed yet."""
    results: int
    """How many stand before the `=`."""
    position: int | None
    """Of the operand under the cursor, counting results. None on the opcode, or where it is due."""
    start: int
    end: int
    """The columns of the opcode or the mask under the cursor. Elsewhere both are the cursor's."""
    has_operands: bool


def enclosing(node: Node | None, *kinds: str) -> Node | None:
    """The node itself, or the nearest one above it, that is of one of these kinds."""
    while node and node.type not in kinds:
        node = node.parent
    return node


def cursor_at(tree: SyntaxTree, line: int, column: int) -> InstructionCursor | None:
    """None in a comment, a label or a memory operand. A bad line still has the right tokens."""
    if line >= len(tree.lines):
        return None
    tokens = list(_tokens_on(tree.root_at(line), line))
    before = [token for token in tokens if token.start_point.column < column]
    if any(enclosing(token, *_NOT_CODE) or token.type in ("::", ";", "#") for token in before):
        return None
    opcode = next((token for token in tokens if token.type in _NAMES), None)
    ahead = tokens[: tokens.index(opcode)] if opcode else tokens
    results = sum(token.type in ("register", "virtual_register") for token in ahead)
    if opcode is None:
        is_due = not before or before[-1].type in ("=", "instruction_flag")
        return (
            InstructionCursor(column, "", results, None, column, column, False) if is_due else None
        )
    name, (_, start), (_, end) = tree.text(opcode), opcode.start_point, opcode.end_point
    following = [each for each in tokens[len(ahead) + 1 :] if not enclosing(each, *_NOT_CODE[:2])]
    if start <= column <= end:
        return InstructionCursor(column, name, results, None, start, end, bool(following))
    commas = sum(token.type == "," for token in before)
    position = min(commas, results) if column < start else commas + bool(results)
    start = end = column
    for token in following:
        if token.start_point.column <= column <= token.end_point.column and token.type != ",":
            start, end = token.start_point.column, token.end_point.column
    return InstructionCursor(column, name, results, position, start, end, bool(following))


def _tokens_on(node: Node, line: int) -> Iterator[Node]:
    """Groups in brackets count as one, so that their commas are not taken for the operands'."""
    if not node.child_count or node.type in ("group", "memory_operand", "comment", "directive"):
        if node.start_point.row == line and node.start_byte < node.end_byte:
            yield node
        return
    cursor = node.walk()
    found = cursor.goto_first_child_for_point((line, 0)) is not None
    while found and cursor.node and cursor.node.start_point.row <= line:
        yield from _tokens_on(cursor.node, line)
        found = cursor.goto_next_sibling()
