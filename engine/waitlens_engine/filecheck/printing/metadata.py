"""The numbers that llc gives a module's metadata, which need not be those of the file."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from functools import cached_property

from waitlens_engine.base.patterns import lazy_pattern

_STRING_OR_COMMENT = lazy_pattern(r'"[^"]*"|;.*')
_NODE = lazy_pattern(r"!(\d+) *= *(distinct +)?(.*)")
_NAMED = lazy_pattern(r"![-\w.$\\]+ *=")
_REFERENCE = lazy_pattern(r"(?:(\w+): *|!([-\w.]+) +)?!(\d+)\b")
_UNNUMBERED_NODE = lazy_pattern(r"!\{|!DI(?!Expression|ArgList)\w+\(")
# An instruction's attachments are visited in the order of their kinds, and these come first.
_KINDS = (
    *("dbg", "tbaa", "prof", "fpmath", "range", "tbaa.struct", "invariant.load", "alias.scope"),
    *("noalias", "nontemporal"),
)
# Debug nodes hold their operands in this order, which is not that of their printed fields.
_FIELDS = ("file", "scope", "type", "unit", "declaration", "retainedNodes", "baseType")
_SCOPE_FIRST = ("!DILocalVariable", "!DIGlobalVariable(", "!DILabel", "!DIImportedEntity")
_ALIAS_INFO = lazy_pattern(r"!(tbaa|alias\.scope|noalias) +!(\d+)")
_MACHINE_NODE = lazy_pattern(r"""\s*- *['"](!\d+ *=.*)['"]""")


class MetadataNumbering:
    """llc numbers nodes as it first meets them, depth first.

    It starts from the global variables, the named lists and the IR's functions. Each machine
    function then goes on from there by itself, with the alias information of its accesses.
    """

    def __init__(self, module_lines: Sequence[str]) -> None:
        self._lines = module_lines

    def numbers(self, function_lines: Sequence[str]) -> Mapping[str, str]:
        """The printed number of each node by the written one, where that is certain."""
        if self._module is None:
            return {}
        own_nodes, roots = {}, []
        for line in (line for line in function_lines if "!" in line):
            listed = _MACHINE_NODE.match(line)
            if node := listed and _NODE.match(_STRING_OR_COMMENT.sub("", listed[1])):
                own_nodes[node[1]] = node[3]
            for operand in line.partition(";")[0].split("), ("):
                named = dict(_ALIAS_INFO.findall(operand))
                roots += [named[kind] for kind in _KINDS if kind in named]
        nodes, shared = self._module
        numbers = ChainMap({}, shared)
        _visit(roots, ChainMap(own_nodes, nodes), numbers)
        return numbers

    @cached_property
    def _module(self) -> tuple[dict[str, str], dict[str, str]] | None:
        """Its nodes, and the numbers of those that the IR uses."""
        nodes: dict[str, str] = {}
        shared: list[str] = []
        variables, lists, code = list[str](), list[str](), list[str]()
        for line in (each.strip() for each in self._lines if "!" in each):
            text = _STRING_OR_COMMENT.sub("", line)
            if node := _NODE.match(text):
                nodes[node[1]] = node[3]
                shared += [] if node[2] else [line.partition("=")[2].strip()]
                text = node[3][1:]
            elif named := _NAMED.match(text):
                lists.append(text)
                text = text[named.end() :].strip()[1:]
            else:
                (variables if text.startswith("@") else code).append(text)
            if _UNNUMBERED_NODE.search(text):
                return None
        # llc merges equal nodes, and strips debug information that states no version.
        is_stripped = not any("Debug Info Version" in text for text in shared)
        is_stripped &= any(text.startswith("!DI") for text in nodes.values())
        if is_stripped or len(set(shared)) < len(shared):
            return None
        numbers: dict[str, str] = {}
        roots = [name for text in (*variables, *lists, *code) for name in _references(text)]
        _visit(roots, nodes, numbers)
        return nodes, numbers


def _visit(roots: list[str], nodes: Mapping[str, str], numbers: MutableMapping[str, str]) -> None:
    work, count = roots[::-1], len(numbers)
    while work:
        name = work.pop()
        if name in nodes and name not in numbers and not nodes[name].startswith("!DIExpression"):
            numbers[name], count = str(count), count + 1
            work += reversed(list(_references(nodes[name])))


def _references(text: str) -> Iterator[str]:
    fields = ("scope", "entity", *_FIELDS) if text.startswith(_SCOPE_FIRST) else _FIELDS

    def rank(reference: re.Match[str]) -> int:
        key, order = (reference[1], fields) if reference[1] else (reference[2], _KINDS)
        return -1 if not key else order.index(key) if key in order else len(order)

    return (reference[3] for reference in sorted(_REFERENCE.finditer(text), key=rank))
