"""What the embedded IR says about how each function is compiled."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.mir.syntax import ir_tokens

_SPACE, _LOCAL = r"addrspace\((\d{1,8})\)", r"""(%[-\w.$]+|%"[^"\n]*")"""
_TYPE_OF_CONSTANT = lazy_pattern(rf"`[^ ]+ {_SPACE}")
_TYPED_POINTER = lazy_pattern(rf"(?:\bptr|\*)(?: {_SPACE})?[^,%@\n]{{0,200}} {_LOCAL}")
_STRING_OR_COMMENT = lazy_pattern(r'("[^"]*")|;.*')
_LONGEST_SIGNATURE = 2000
_SYNC_SCOPE = lazy_pattern(r'syncscope\("([^"]*)"\)')
_NODE = lazy_pattern(r"(![0-9]+) *= *(?:distinct +)?(!\{.*\})")
_DERIVED_POINTER = lazy_pattern(rf"(?m)^[ \t]*{_LOCAL} = .*{_SPACE}")


class Definition(NamedTuple):
    """A function as the IR defines it."""

    attributes: tuple[tuple[str, str], ...] = ()
    """A keyword, such as `optnone` or a calling convention, has an empty value."""
    lines: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    """The file's named synchronization scopes, in the order in which llc numbers them."""
    metadata: tuple[tuple[str, str], ...] = ()
    """The module's plain nodes, such as `!5` and `!{!"amdgpu-synchronize-as", !"local"}`."""

    def attribute(self, name: str) -> str | None:
        return dict(self.attributes).get(name)


class Module:
    def __init__(self, lines: Sequence[str] = ()) -> None:
        self.lines = lines
        self.triple = ""
        self.declared: set[str] = set()
        self.definitions: dict[str, Definition] = {}
        groups: dict[str, dict[str, str]] = {}
        self.sync_scopes: list[str] = []
        starts, nodes = [], []
        for index, line in enumerate(lines):
            line = line.lstrip()
            if line.startswith("define "):
                starts.append(index)
            elif line.startswith("declare "):
                self.declared.add(line.partition("@")[2].partition("(")[0].strip('" '))
            elif line.startswith("attributes "):
                tokens = ir_tokens(line)
                groups.update({text: _attributes(tokens) for _, text in tokens[1:2]})
            elif line.startswith("target triple"):
                self.triple = "".join(t[1:-1] for kind, t in ir_tokens(line) if kind == "string")
            elif "syncscope" in line:
                self.sync_scopes += _SYNC_SCOPE.findall(line.partition(";")[0])
            elif line.startswith("!") and (node := _NODE.match(line)):
                nodes.append((node[1], node[2]))
        self.metadata = _naming_address_spaces(nodes)
        for first, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
            tokens = ir_tokens(_signature(lines, first, stop))
            attributes = _attributes(tokens)
            for _, text in tokens:
                attributes |= groups.get(text, {})
            name = next((text[1:].strip('"') for kind, text in tokens if kind == "global"), "")
            self.definitions[name] = Definition(tuple(attributes.items()), tuple(lines[first:stop]))


class AddressSpaces:
    """For memory operands that leave their address space to the type of their IR pointer."""

    def __init__(self, definition: Definition) -> None:
        text = "\n".join(definition.lines)
        derived = dict(_DERIVED_POINTER.findall(text))
        self._spaces = derived | {name: space for space, name in _TYPED_POINTER.findall(text)[::-1]}

    def of(self, pointer: str) -> int:
        stated = _TYPE_OF_CONSTANT.match(pointer)
        return int(stated[1] if stated else self._spaces.get(pointer.replace("%ir.", "%")) or 0)


def _signature(lines: Sequence[str], first: int, stop: int) -> str:
    """A definition up to the line that opens its body, since parameters may take several."""
    parts, depth = [], 0
    for line in lines[first : min(stop, first + _LONGEST_SIGNATURE)]:
        code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", line)
        parts.append(code)
        depth += code.count("(") - code.count(")")
        # A type before the name may have braces too.
        if depth <= 0 and "{" in code[code.find("@") + 1 :]:
            break
    return " ".join(parts)


def _naming_address_spaces(nodes: list[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Only a fence's `mmra` is ever read: a node that names an address space, or a list of such."""
    tags = {name for name, text in nodes if '"amdgpu-' in text and '-as"' in text}
    return tuple(
        (name, text)
        for name, text in nodes
        if name in tags or not tags.isdisjoint(re.findall(r"![0-9]+", text))
    )


def _attributes(tokens: list[tuple[str, str]]) -> dict[str, str]:
    found = {}
    for kind, text in tokens:
        if kind in ("word", "string", "ir_attribute"):
            name, _, value = text.partition('="')
            found[name.strip('"')] = value.strip('"')
    return found
