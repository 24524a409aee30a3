"""The labels and the statement of one line, parsed by the tree-sitter grammar.

The operands stay text: a macro's arguments and some directives' need not be expressions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, TypeAlias

from tree_sitter import Node

from waitlens_engine.asm.syntax.lexing import head_of
from waitlens_engine.asm.syntax.operand_parser import LONGEST_REMEMBERED, root_of
from waitlens_engine.base.tuples import NamedTuple

Kind: TypeAlias = Literal["", "word", "assignment", "listing", "preprocessor", "unknown"]
"""A `word` starts an instruction, a directive or a macro's call. An empty line has no kind."""


class ParsedLine(NamedTuple):
    labels: tuple[str, ...]
    kind: Kind
    name: str
    """The first word, or the symbol that is assigned."""
    rest: str
    """What follows the name or the `=`, or else the whole statement. It has no space around it."""


_LINES_REMEMBERED = 1 << 12
_PLAIN = re.compile(
    r"[ \t]*+([A-Za-z_.][A-Za-z0-9_.]*+)(?:[ \t]*+(=)(?!=)|[ \t]++(?![:=])|\Z|(:) *\Z)"
)
_KINDS: dict[str, Kind] = {
    "comment": "",
    "instruction": "word",
    "dual_instruction": "word",
    "directive": "word",
    "macro_header": "word",
    "metadata": "word",
    "assignment": "assignment",
    "listing_label": "listing",
    "listing_remark": "listing",
    "preprocessor_line": "preprocessor",
}


def parse_line(code: str) -> ParsedLine:
    """Of a line without its comments."""
    if line := by_short_cut(code):
        return line
    return _remembered(code) if len(code) <= LONGEST_REMEMBERED else by_grammar(code)


def by_short_cut(code: str) -> ParsedLine | None:
    """For a line that starts with a plain name. A test holds it equal to the grammar."""
    match = _PLAIN.match(code)
    if match and match[3]:
        return ParsedLine((match[1],), "", "", "")
    if match is None or "file format" in code or match[1] == "Disassembly":
        return None
    return ParsedLine(
        (), "assignment" if match[2] else "word", match[1], code[match.end() :].strip()
    )


def by_grammar(code: str) -> ParsedLine:
    labels, start = [], 0
    for node in _parts_of(root_of(code)):
        if code[start : node.start_byte].strip():
            break
        if node.type == "label" and not code.startswith(":", node.end_byte):
            labels.append(code[node.start_byte : node.end_byte - 1].rstrip())
            start = node.end_byte
            continue
        kind = _KINDS.get(node.type, "unknown")
        if kind in ("", "listing", "preprocessor"):
            return ParsedLine(tuple(labels), kind, "", code[start:].strip() if kind else "")
        if kind != "unknown" and not node.has_error:
            while node.child_count:
                node = node.children[0]
            rest = code[node.end_byte :].strip()
            rest = rest[1:].lstrip() if kind == "assignment" else rest
            return ParsedLine(tuple(labels), kind, code[node.start_byte : node.end_byte], rest)
        break
    return _by_first_word(tuple(labels), code[start:].strip())


_remembered = lru_cache(_LINES_REMEMBERED)(by_grammar)


def _parts_of(parent: Node) -> Iterator[Node]:
    """Each label opens a block."""
    for node in parent.named_children:
        if node.type in ("block", "ERROR"):
            yield from _parts_of(node)
        else:
            yield node


def _by_first_word(labels: tuple[str, ...], code: str) -> ParsedLine:
    """Recovery from an error may lose the name, which says best what is wrong with the rest."""
    name, rest = head_of(code)
    if name and rest[:1] == "=" and rest[:2] != "==":
        return ParsedLine(labels, "assignment", name, rest[1:].lstrip())
    if name[:1].isalpha() or name[:1] in ("_", ".", "$"):
        return ParsedLine(labels, "word", name, rest)
    return ParsedLine(labels, "unknown" if code else "", "", code)
