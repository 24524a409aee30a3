"""Operands and expressions as small trees, parsed by the tree-sitter grammar."""

from __future__ import annotations

import re
from functools import lru_cache
from threading import get_ident
from typing import TypeAlias

from tree_sitter import Node, Parser

from waitlens_engine.asm.errors import DEEPEST_EXPRESSION, LimitError, ReadError
from waitlens_engine.base.grammars import language_of
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple

Tree: TypeAlias = "int | str | Branch"
"""A number, a name, or something made of them."""


class Branch(NamedTuple):
    kind: str
    """That of its node in the grammar, or `literal` for text that has no integer value."""
    text: str
    """Its operator, or the name of its function, modifier, register bank or relocation."""
    children: tuple[Tree, ...] = ()


class Parsed(NamedTuple):
    """One operand and its columns."""

    tree: Tree
    start: int
    end: int


_NUMBER = lazy_pattern(r"(?i)(0x[0-9a-f]+|0b[01]+|[1-9]\d{0,19})u?l{0,2}|(0[0-7]*)u?l{0,2}")
_FIELD = lazy_pattern(r"(?i)\w+cnt(_sat)?|depctr_\w+|inst(id\d|skip)")
_ESCAPES = {"n": 10, "t": 9, "r": 13, "b": 8, "f": 12}
LONGEST_REMEMBERED = 500
_TEXTS_REMEMBERED = 1 << 14
_PREFIX = "i "
"""Makes an instruction of some operands."""
_PLAIN = re.compile(r"(?a)([\w+]++)|([vsa]|acc)\[([\w+]++)(?::([\w+]++))?\]")
_MOST_TERMS = 10
_HEXADECIMAL = "0123456789abcdefABCDEF"


def parse(text: str) -> tuple[Parsed, ...]:
    parsed = try_parse(text)
    if parsed is None:
        raise ReadError(_complaint(text))
    return parsed


def try_parse(text: str) -> tuple[Parsed, ...] | None:
    return _remembered(text) if len(text) <= LONGEST_REMEMBERED else by_grammar(text)


@lru_cache(_TEXTS_REMEMBERED)
def _remembered(text: str) -> tuple[Parsed, ...] | None:
    return by_short_cut(text) or by_grammar(text)


def by_short_cut(text: str) -> tuple[Parsed] | None:
    """For one sum, or one range of registers. A test holds it equal to the grammar."""
    match = _PLAIN.fullmatch(text)
    if match is None:
        return None
    alone, bank, first, last = match.groups()
    ends = [_sum(each) for each in (alone, first, last) if each]
    trees = tuple([end for end in ends if end is not None])
    if len(trees) < len(ends):
        return None
    return (Parsed(trees[0] if alone else Branch("register_range", bank, trees), 0, len(text)),)


def _sum(text: str) -> Tree | None:
    total: Tree | None = None
    for word in text.split("+", _MOST_TERMS - 1):
        term = word if word.isidentifier() else _plain_number(word)
        if term is None:
            return None
        total = term if total is None else Branch("binary_expression", "+", (total, term))
    return total


def _plain_number(word: str) -> int | None:
    if word.isdigit():
        return int(word) if len(word) < 10 and (word[0] != "0" or word == "0") else None
    is_hexadecimal = word[:2] == "0x" and 2 < len(word) <= 10 and not word[2:].strip(_HEXADECIMAL)
    return int(word, 16) if is_hexadecimal else None


def by_grammar(text: str) -> tuple[Parsed, ...] | None:
    root = root_of(_PREFIX + text)
    if root.has_error or root.child_count != 1 or root.children[0].type != "instruction":
        return None
    last = root.children[0]
    while last.child_count:
        last = last.children[-1]
    if last.type == "unfinished":
        return None
    converter = _Converter(_PREFIX + text)
    for node in root.children[0].named_children[1:]:
        converter.add_operand(node)
    return tuple(converter.operands)


def root_of(line: str) -> Node:
    # One `?` for each other character keeps bytes and columns the same.
    return _parser_of(get_ident()).parse(f"{line}\n".encode("ascii", "replace")).root_node


@lru_cache(16)
def _parser_of(_thread: int) -> Parser:
    return Parser(language_of("amdgpu_asm"))


def _complaint(text: str) -> str:
    for opener, closer in ("[]", "()"):
        if text.count(opener) > text.count(closer):
            return f"a `{opener}` has no `{closer}`"
        if text.count(opener) < text.count(closer):
            return f"a `{closer}` has no `{opener}`"
    return f"cannot read `{shortened(text)}`"


def shortened(text: str) -> str:
    text = text.strip()
    return text if len(text) <= 60 else f"{text[:59]}…"


class _Converter:
    def __init__(self, source: str) -> None:
        self._source = source
        self.operands: list[Parsed] = []

    def add_operand(self, node: Node) -> None:
        """Parts what only looks like one expression: `vmcnt(0) & lgkmcnt(0)`, or `v1 -v2`."""
        tree = self._tree(node, 0)
        if isinstance(tree, Branch) and tree.kind == "binary_expression":
            left, operator, right = node.children
            if tree.text in ("&", "|") and _is_field(tree.children[1]):
                self.add_operand(left)
                self.add_operand(right)
                return
            if tree.text == "-" and _is_register(tree.children[0]):
                self.add_operand(left)
                negated = Branch("unary_expression", "-", tree.children[1:])
                self._add(negated, operator.start_byte, node.end_byte)
                return
        self._add(tree, node.start_byte, node.end_byte)

    def _add(self, tree: Tree, start: int, end: int) -> None:
        self.operands.append(Parsed(tree, start - len(_PREFIX), end - len(_PREFIX)))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte]

    def _tree(self, node: Node, depth: int) -> Tree:
        if depth > DEEPEST_EXPRESSION:
            raise LimitError("an expression is more than {} deep", DEEPEST_EXPRESSION)
        kind = node.type
        if not node.child_count:
            return _leaf(kind, self._text(node))
        if kind == "binary_expression":
            left, operator, right = node.children
            sides = (self._tree(left, depth + 1), self._tree(right, depth + 1))
            return Branch(kind, operator.type, sides)
        parts = node.named_children
        if kind == "parenthesized_expression":
            return self._tree(parts[0], depth + 1)
        if kind == "relocation":
            text = self._text(parts.pop())[1:]
        elif kind in ("unary_expression", "absolute_value", "list"):
            text = self._source[node.start_byte]
        else:
            text = self._text(parts.pop(0))
        return Branch(kind, text, tuple([self._tree(part, depth + 1) for part in parts]))


def _leaf(kind: str, text: str) -> Tree:
    if kind in ("identifier", "register", "local_reference"):
        return text
    if kind == "number" and (plain := _plain_number(text)) is not None:
        return plain
    if kind == "number" and (number := _NUMBER.fullmatch(text)):
        return int(number[1], 0) if number[1] else int(number[2], 8)
    if kind == "character":
        return _ESCAPES.get(text[2], ord(text[2])) if text[1] == "\\" else ord(text[1])
    return Branch("literal", text)


def _is_field(tree: Tree) -> bool:
    return isinstance(tree, Branch) and tree.kind == "call" and bool(_FIELD.fullmatch(tree.text))


def _is_register(tree: Tree) -> bool:
    return isinstance(tree, Branch) and tree.kind == "register_range"
