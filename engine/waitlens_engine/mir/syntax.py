"""Turns lines into statements with the tree-sitter grammar, and remembers them by their text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

from waitlens_engine.mir.registers import registers_named
from waitlens_engine.mir.statements import (
    BundleEnd,
    Instruction,
    Label,
    LiveIns,
    MemoryOperand,
    Mistake,
    Operand,
    Statement,
    Successors,
)
from waitlens_grammars import amdgpu_mir

LONGEST_LINE = 200_000
_BATCH = 128
_BODY = "body: |"
_CONSTANT, _PRIVATE = 4, 5
_SPACE_OF_PSEUDO_VALUE = {"stack": _PRIVATE, "fixed-stack": _PRIVATE, "call-entry": _CONSTANT}
_SPACE_OF_PSEUDO_VALUE |= dict.fromkeys(("got", "constant-pool", "jump-table"), _CONSTANT)
_ALIAS_INFO = ("!tbaa", "!alias.scope", "!noalias", "!noalias.addrspace")


class _UnknownRegisterError(Exception):
    """Its argument is the name."""


class LineReader:
    """Each line is read as if it stood alone, so what came before never changes the result."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint = checkpoint
        self._parser = Parser(_language())
        self._statements: dict[str, Statement] = {}
        self._parts: dict[bytes | None, Operand] = {}
        self._memory: dict[bytes | None, MemoryOperand] = {}

    def statements(self, lines: Sequence[str]) -> list[Statement]:
        known = self._statements
        new = [line for line in dict.fromkeys(lines) if line not in known]
        for first in range(0, len(new), _BATCH):
            self._checkpoint()
            self._read(new[first : first + _BATCH])
        return [known[line] for line in lines]

    def forget_all_but(self, lines: Sequence[str]) -> None:
        """Keeps memory flat over a long run of edits."""
        if len(self._statements) > 2 * len(lines) + 1000:
            known = self._statements
            self._statements = {line: known[line] for line in lines if line in known}
            self._parts.clear()
            self._memory.clear()

    def _read(self, lines: list[str]) -> None:
        """Several lines share a parse, which is quicker, unless one of them is bad."""
        text = "\n ".join([_BODY, *(line[:LONGEST_LINE] for line in lines)])
        root = self._parser.parse(text.encode(errors="replace")).root_node
        if root.has_error and len(lines) > 1:
            self._read(lines[: len(lines) // 2])
            self._read(lines[len(lines) // 2 :])
            return
        found: list[Statement] = [None] * len(lines)
        if root.has_error:
            found[0] = _mistake_in(lines[0], root)
        else:
            for node in _line_nodes(root):
                row = node.start_point[0] - 1
                found[row] = self._statement(lines[row], node)
        for line, statement in zip(lines, found, strict=True):
            self._statements[line] = statement if len(line) <= LONGEST_LINE else _TOO_LONG

    def _statement(self, line: str, node: Node) -> Statement:
        start, end = _columns(line, node)
        try:
            if node.type == "instruction":
                return self._instruction(line, start, end, node)
            if node.type == "liveins":
                return LiveIns(tuple(_operand(part).text for part in _children(node, "register")))
        except _UnknownRegisterError as error:
            name = str(error)
            start = line.find(name)
            return Mistake(start, start + len(name), f"there is no register `{name}`")
        if node.type == "block_label":
            name = _text(node.children[0])
            if not name[0].isdecimal():
                return Mistake(start - len("bb."), end, "a block needs a number, as in `bb.0:`")
            return Label(_block_number(name), f"bb.{name}", start - len("bb."))
        if node.type == "successors":
            names = (_text(part)[len("%bb.") :] for part in _children(node, "block_reference"))
            return Successors(tuple(map(_block_number, names)))
        return BundleEnd(start)

    def _instruction(self, line: str, start: int, end: int, node: Node) -> Instruction:
        opcode = ""
        results: list[Operand] = []
        operands = results
        memory = []
        for child in node.named_children:
            kind, text = child.type, child.text
            if kind == "opcode":
                opcode, operands = _text(child), []
            elif kind == "memory_operand":
                if text not in self._memory:
                    self._memory[text] = _memory_operand(child)
                memory.append(self._memory[text])
            elif kind != "instruction_flag" and kind != "inline_comment":
                operand = self._parts.get(text)
                if operand is None:
                    operand = self._parts[text] = _operand(child)
                operands.append(operand)
        opens = line[end - 1] == "{"
        return Instruction(
            line, start, end, opcode, tuple(results), tuple(operands), tuple(memory), opens
        )


_TOO_LONG = Mistake(0, 1, f"this line is longer than the limit of {LONGEST_LINE:,} characters")


@lru_cache(maxsize=4096)
def properties(line: str) -> tuple[tuple[str, str], ...]:
    """The keys of one YAML line, each with its scalar if it has one."""
    found: list[tuple[str, str]] = []
    for group in _children(_parse(line), "properties"):
        for node in group.named_children:
            if node.type == "key":
                found.append((_text(node).rstrip(": \t"), ""))
            elif node.type == "scalar" and found and not found[-1][1]:
                found[-1] = (found[-1][0], _unquoted(_text(node)))
    return tuple(found)


def ir_tokens(line: str) -> list[tuple[str, str]]:
    """The kind and text of each token in one line of embedded IR."""
    modules = _children(_parse(f"--- |\n {line}"), "module")
    statements = [node for module in modules for node in module.named_children]
    return [(token.type, _text(token)) for node in statements for token in node.children]


@cache
def _language() -> Language:
    return Language(amdgpu_mir.language())


def _parse(text: str) -> Node:
    return Parser(_language()).parse(text[:LONGEST_LINE].encode(errors="replace")).root_node


def _line_nodes(root: Node) -> Iterator[Node]:
    for node in root.children[0].named_children:
        for part in node.named_children if node.type == "block" else (node,):
            if part.type in ("instruction", "block_label", "successors", "liveins", "bundle_end"):
                yield part


def _children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.named_children if child.type == kind]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(scalar: str) -> str:
    if scalar[0] == "'":
        return scalar[1:-1].replace("''", "'")
    return scalar.strip('"')


def _columns(line: str, node: Node) -> tuple[int, int]:
    """Points count bytes, from the space that was put before the line."""
    start, end = node.start_point[1] - 1, node.end_point[1] - 1
    if line.isascii():
        return start, end
    encoded = line.encode(errors="replace")
    return len(encoded[:start].decode(errors="ignore")), len(encoded[:end].decode(errors="ignore"))


def _mistake_in(line: str, root: Node) -> Mistake:
    node = root
    while not node.is_error and (faulty := [part for part in node.children if part.has_error]):
        node = faulty[0]
    start, end = len(line) - len(line.lstrip()), len(line.rstrip())
    if node.is_missing or node.start_point[0] != 1 or node.end_point[0] != 1:
        return Mistake(start, end, "this line is incomplete, or is not MIR")
    first, last = _columns(line, node)
    if not start <= first < last:
        first, last = start, end
    return Mistake(first, last, f"MIR cannot be read at `{line[first:last][:40]}`")


def _block_number(name: str) -> int:
    digits = len(name) - len(name.lstrip("0123456789"))
    return int(name[: min(digits, 18)])


def _operand(node: Node) -> Operand:
    text, kind = _text(node), node.type
    if kind == "number":
        return Operand(text, number=_integer(text))
    if kind == "block_reference":
        return Operand(text, block=_block_number(text[len("%bb.") :]))
    if kind in ("mask", "value"):
        return Operand(text)
    parts = node.named_children or [node]
    flags = [_text(part) for part in parts if part.type == "register_flag"]
    name = next(_text(part) for part in parts if part.type.endswith("register"))
    registers = registers_named(name[1:]) if name[0] == "$" else 0
    if registers is None:
        raise _UnknownRegisterError(name)
    return Operand(
        text,
        registers,
        is_register=True,
        is_virtual=name[0] == "%",
        is_implicit="implicit" in flags or "implicit-def" in flags,
        is_written="def" in flags or "implicit-def" in flags,
    )


def _integer(text: str) -> int | None:
    try:
        return int(text, 16 if "x" in text.lower() else 10)
    except ValueError:
        return None


def _memory_operand(node: Node) -> MemoryOperand:
    parts = [(child.type, _text(child)) for child in node.named_children]
    texts = [text for _, text in parts] + [""]
    place = next((texts[at + 1] for at, text in enumerate(texts) if text in _PREPOSITIONS), "")
    pointer = place if place.startswith(("%ir.", "@", "`")) else ""
    space = None if pointer else _SPACE_OF_PSEUDO_VALUE.get(place.lstrip("%").split(".")[0], 0)
    for kind, text in parts:
        if kind == "address_space":
            space = _integer(text.split()[1])
    return MemoryOperand(
        frozenset(text for kind, text in parts if kind in ("word", "string")),
        space,
        pointer,
        tuple(f"{text} {texts[at + 1]}" for at, text in enumerate(texts) if text in _ALIAS_INFO),
    )


_PREPOSITIONS = ("from", "into", "on")
