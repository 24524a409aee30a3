"""The processors that a file and its includes declare, and those that its path names."""

from __future__ import annotations

import os.path
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from waitlens_engine.asm.choice.searches import lines_with
from waitlens_engine.asm.expand.expansions import include_paths
from waitlens_engine.base.options import Host
from waitlens_engine.base.source import split_lines
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import processor_names

NumberedLines = Sequence[tuple[int, str]]

WORDS = (".amdgcn_target", "amdhsa.target", "_isa", "include")
"""A line without one of these declares and includes nothing."""

_DECLARATIONS = (".amdgcn_target", ".amd_amdgpu_isa", "amdhsa.target", ".hsa_code_object_isa")
_INCLUDE = r'(?i)\s*(?:[\w.$]+:\s*)*(?:\.|#\s*)include\s*["<]([^">]*)'
_NUMBERED = r"_isa\s+(\d\d?)\s*,\s*(\d)\s*,\s*(\d\d?)\b"
_OLD_STEPPINGS = {"gfx800": "gfx802", "gfx804": "gfx803", "gfx901": "gfx900", "gfx903": "gfx902"}
_OLD_STEPPINGS |= {"gfx905": "gfx904", "gfx907": "gfx906"}
_MOST_FILES = 10_000
"""Links can give one file any number of names."""


class Claim(NamedTuple):
    processor: str
    origin: str
    line: int = 0


def notable_lines(lines: Sequence[str]) -> NumberedLines:
    return [(number, lines[number]) for number in lines_with(WORDS, lines)]


def declared_in(notable: NumberedLines) -> list[Claim]:
    """By the first kind of declaration that the lines have."""
    heads = [(number, line.lstrip().lower()) for number, line in notable]
    heads = [(number, line) for number, line in heads if line.startswith(_DECLARATIONS)]
    for directive in _DECLARATIONS:
        claims = [
            Claim(processor, f"{directive} on line {number + 1}", number)
            for number, line in heads
            if line.startswith(directive) and (processor := _processor_in(line))
        ]
        if claims:
            return claims
    return []


def included_by(notable: NumberedLines) -> Iterator[str]:
    return (match[1] for _, line in notable if (match := re.match(_INCLUDE, line)))


class IncludeSearch:
    """Conditions cannot be decided before the target is, so every include counts."""

    def __init__(self, root: str, host: Host) -> None:
        self._root = root
        self._host = host
        self._searched: dict[str, tuple[str, NumberedLines]] = {}

    def declared(self, notable: NumberedLines, folders: Iterable[str]) -> list[Claim]:
        claims: list[Claim] = []
        earlier, self._searched = self._searched, {}
        pending = deque((name, self._root) for name in dict.fromkeys(included_by(notable)))
        while pending and len(self._searched) < _MOST_FILES:
            name, includer = pending.popleft()
            for path in include_paths(name, includer, self._root, folders):
                if path in self._searched:
                    break
                try:
                    text = self._host.read(path)
                except OSError:
                    continue
                is_kept = path in earlier and earlier[path][0] == text
                inner = earlier[path][1] if is_kept else notable_lines(split_lines(text))
                self._searched[path] = text, inner
                pending += [(each, path) for each in dict.fromkeys(included_by(inner))]
                claims += [Claim(c.processor, f"{c.origin} of {name}") for c in declared_in(inner)]
                break
        return claims


def named_in(path: str) -> list[Claim]:
    """Those in the last part of the whole path that names any, from whatever folder it is run."""
    known = processor_names()
    is_a_file = not path.startswith("<") and not re.match(r"\w\w+:", path)
    for spelling in (os.path.abspath(path), os.path.realpath(path)) if is_a_file else (path,):
        for part in reversed(re.split(r"[/\\]", spelling.lower())):
            names = [name for name in re.findall(r"gfx\d+[a-c]?(?![\dx])", part) if name in known]
            if names:
                return [Claim(name, "the file's path") for name in names]
    return []


def processor_numbered(major: int, minor: int, stepping: int) -> str:
    """As code object v2 names one."""
    name = f"gfx{major}{minor}{stepping:x}"
    return _OLD_STEPPINGS.get(name, name)


def _processor_in(declaration: str) -> str | None:
    if "_isa" in declaration and (version := re.search(_NUMBERED, declaration)):
        return processor_numbered(*map(int, version.groups()))
    if match := re.search(r"-(gfx\w+(?:(?:-\d+)?-generic)?)((?::\w+[+-])*)(?![\w\\])", declaration):
        # Code object v3 wrote `gfx906+xnack`.
        return match[1] + match[2] + ":xnack+" * ("+xnack" in declaration)
    match = re.search(r'-([a-z]+\d*)"', declaration)
    return match[1] if match and match[1] in processor_names() else None
