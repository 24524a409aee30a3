"""All that touches the tree-sitter grammar: the shape of a body's line, YAML and embedded IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from tree_sitter import Node, Parser

from waitlens_engine.base.grammars import language_of
from waitlens_engine.base.tuples import NamedTuple

LONGEST_LINE = 200_000
LINE_KINDS = ("instruction", "block_label", "successors", "liveins", "bundle_end")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NOT_OPERANDS = ("opcode", "memory_operand", "instruction_flag", "inline_comment")


class Part(NamedTuple):
    """A node of the grammar, at its columns in any line of one template."""

    kind: str
    columns: slice
    node: Node

    def children(self) -> list[Part]:
        return [_part(child) for child in self.node.named_children]


class LineShape(NamedTuple):
    """How a line parses. Its kind is the grammar's, `error`, or `incomplete`."""

    kind: str
    start: int
    end: int
    parts: Sequence[Part] = ()

    def of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def operands(self) -> list[Part]:
        """An instruction's results, then what follows its opcode."""
        return [part for part in self.parts if part.kind not in _NOT_OPERANDS]


def template_of(line: str) -> bytes:
    """The line with each digit made 0. Lines of one template parse alike, and most share theirs.

    It has one byte for each character, so the parser's columns are the line's.
    """
    return line[:LONGEST_LINE].encode("ascii", "replace").translate(_ZEROS)


def templates_of(lines: Sequence[str]) -> list[bytes]:
    """The same for many lines at once."""
    return "\n".join(lines).encode("ascii", "replace").translate(_ZEROS).split(b"\n")


def shapes_of(templates: Sequence[bytes]) -> list[LineShape | None]:
    """Each as if it stood alone in a body. None for a blank line or a comment."""
    root = _parser().parse(b"\n ".join([b"body: |", *templates])).root_node
    if root.has_error and len(templates) > 1:
        half = len(templates) // 2
        return shapes_of(templates[:half]) + shapes_of(templates[half:])
    if root.has_error:
        return [_fault_in(templates[0], root)]
    shapes: list[LineShape | None] = [None] * len(templates)
    for node in _line_nodes(root):
        line = _part(node)
        shape = LineShape(line.kind, line.columns.start, line.columns.stop, line.children())
        shapes[node.start_point[0] - 1] = shape
    return shapes


def operand_columns(line: str) -> Sequence[slice]:
    """Those of an instruction's results, then those of what follows its opcode."""
    return _columns_in(template_of(line))[1:]


def opcode_columns(line: str) -> slice:
    return _columns_in(template_of(line))[0]


@lru_cache(maxsize=4096)
def properties(line: str) -> tuple[tuple[str, str], ...]:
    """The keys of one YAML line, each with its scalar if it has one."""
    found: list[tuple[str, str]] = []
    for group in _children(_parse(line), "properties"):
        # A scalar with no quotes may be several words.
        for kind, nodes in groupby(group.children, key=lambda node: node.type):
            if kind == "key":
                found += [(_text(node).rstrip(": \t"), "") for node in nodes]
            elif kind == "scalar" and found and not found[-1][1]:
                found[-1] = (found[-1][0], " ".join(_unquoted(_text(node)) for node in nodes))
    return tuple(found)


def ir_tokens(line: str) -> list[tuple[str, str]]:
    """The kind and text of each token in one line of embedded IR."""
    documents = _children(_parse(f"--- |\n {line}"), "document")
    modules = [module for document in documents for module in _children(document, "module")]
    statements = [node for module in modules for node in module.named_children]
    return [(token.type, _text(token)) for node in statements for token in node.children]


def _unquoted(scalar: str) -> str:
    if scalar[0] == "'":
        return scalar[1:-1].replace("''", "'")
    return scalar.strip('"')


@lru_cache(maxsize=4096)
def _columns_in(template: bytes) -> list[slice]:
    """Those of the opcode come first."""
    (shape,) = shapes_of([template])
    if shape is None or shape.kind != "instruction":
        raise ValueError(f"{template!r} is not the template of an instruction")
    return [part.columns for part in (*shape.of_kind("opcode"), *shape.operands())]


def _parser() -> Parser:
    return Parser(language_of("amdgpu_mir"))


def _parse(text: str) -> Node:
    return _parser().parse(text[:LONGEST_LINE].encode(errors="replace")).root_node


def _line_nodes(root: Node) -> Iterator[Node]:
    for node in root.children[0].named_children:
        for part in node.named_children if node.type == "block" else (node,):
            if part.type in LINE_KINDS:
                yield part


def _children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.named_children if child.type == kind]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _part(node: Node) -> Part:
    """Points count from the space that was put before the line."""
    return Part(node.type, slice(node.start_point[1] - 1, node.end_point[1] - 1), node)


def _fault_in(template: bytes, root: Node) -> LineShape:
    node = root
    while not node.is_error and (faulty := [part for part in node.children if part.has_error]):
        node = faulty[0]
    start, end = len(template) - len(template.lstrip()), len(template.rstrip())
    if node.is_missing or node.start_point[0] != 1 or node.end_point[0] != 1:
        return LineShape("incomplete", start, end)
    columns = _part(node).columns
    if start <= columns.start < columns.stop:
        return LineShape("error", columns.start, columns.stop)
    return LineShape("error", start, end)
