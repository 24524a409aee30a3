"""A MIR file as it is written: its outline, its names, and help with the line being typed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node

from waitlens_engine.base.source import Span
from waitlens_engine.ide.mir.completion import completions, signature
from waitlens_engine.ide.mir.cursor import cursor_at, enclosing
from waitlens_engine.ide.mir.outline import FUNCTION_KINDS, outline
from waitlens_engine.ide.written import (
    Completion,
    Mention,
    RenameError,
    Signature,
    Symbol,
    Trees,
    WrittenText,
)

if TYPE_CHECKING:
    from waitlens_engine.ide.mir.snapshot import MirAnalysis

_NUMBER = re.compile(r"[0-9]+")
_VIRTUAL_NAME = re.compile(r"%[-\w$]+")


class WrittenMir(WrittenText):
    """Its names are the numbers of blocks, and virtual registers with their `%`."""

    def __init__(self, path: str, trees: Trees, analysis: MirAnalysis) -> None:
        super().__init__(path, trees)
        self._analysis = analysis

    def mention_of(self, node: Node) -> Mention | None:
        if node.type == "bb." and node.parent and (label := node.next_named_sibling):
            node = label.named_children[0] if label.named_children else node
        pattern = _VIRTUAL_NAME if node.type == "virtual_register" else _NUMBER
        if node.type not in ("block_name", "block_reference", "virtual_register"):
            return None
        found = pattern.search(self.tree.text(node))
        if not found:
            return None
        line, column = node.start_point
        span = Span(self.path, line, column + found.start(), column + found.end())
        if node.type == "virtual_register":
            return Mention(found[0], span, "constant" if _is_result(node) else None)
        return Mention(found[0], span, "label" if node.type == "block_name" else None)

    def scope_of(self, mention: Mention) -> range:
        node = self.node_at(mention.span.line, mention.span.start)
        scope = enclosing(node, *FUNCTION_KINDS) or self.tree.root_at(mention.span.line)
        return range(scope.start_point.row, min(scope.end_point.row + 1, len(self.tree.lines)))

    def renamed(self, mention: Mention, name: str | None) -> list[Span]:
        """CHECK lines stay as they are, since llc numbers both kinds anew when it prints them."""
        scope, is_block = self.scope_of(mention), mention.name.isdigit()
        spans = [each.span for each in self.mentions(mention)]
        self._refuse_if_listed(mention, scope)
        if name is None or name == mention.name:
            return spans
        if not re.fullmatch(r"[0-9]{1,9}" if is_block else r"(?a)%([0-9]+|[A-Za-z_]\w*)", name):
            form = "A block takes a number" if is_block else "A register's name is like `%sum`"
            raise RenameError(f"{form}, which `{name}` is not.")
        if any(self.spelled(name, scope)):
            raise RenameError(f"The function already has `{'bb.' * is_block}{name}`.")
        return spans

    def symbols(self) -> Sequence[Symbol]:
        return outline(self.tree, self.path)

    def registers_in_flight(self, first: int, stop: int) -> Sequence[Span]:
        return self._analysis.registers_in_flight(first, stop)

    def completions(self, line: int, column: int) -> Sequence[Completion]:
        cursor, view = cursor_at(self.tree, line, column), self._analysis.view_at(line)
        return completions(cursor, view, line) if cursor and view else ()

    def signature(self, line: int, column: int) -> Signature | None:
        cursor = cursor_at(self.tree, line, column)
        return signature(cursor) if cursor else None

    def _refuse_if_listed(self, mention: Mention, scope: range) -> None:
        """The properties of a function name blocks and registers in ways that the tree ignores."""
        number = re.escape(mention.name.lstrip("%"))
        names = (
            rf"bb\.{number}\b|bb: *{number}\b"
            if mention.name.isdigit()
            else rf"(%|id: *){number}\b"
        )
        for line in scope:
            text = self.tree.lines[line]
            found = re.search(names, text)
            if found and enclosing(self.node_at(line, found.start()), "properties"):
                raise RenameError(f"Line {line + 1} names it too, outside the function's body.")


def _is_result(register: Node) -> bool:
    instruction = enclosing(register, "instruction")
    opcodes = (
        [node for node in instruction.children if node.type == "opcode"] if instruction else []
    )
    return bool(opcodes) and register.start_byte < opcodes[0].start_byte
