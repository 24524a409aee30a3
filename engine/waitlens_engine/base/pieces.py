"""Cuts a large text at the lines from which it parses just as it does from its top."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_ASSEMBLY_PIECE_LINES = 256
_MIR_STARTS = ("---", "...", "# Machine code for function ")
_METADATA = "(?:amdgpu|amdgpu_pal|amd_amdgpu_hsa)_metadata"
# The first group is a comment that its line leaves open. The other choices hide such a mark.
_OPENER = (
    rf"""/\*.*?\*/|(/\*)|(?:;|//|^\s*#).*|"(?:[^"\\]|\\.)*"|'\\?.'|(?<![\w.$])(\.{_METADATA})\b"""
)


class Piece:
    """Some lines of a text. It stays the same object for as long as no edit touches them."""

    def __init__(self, size: int, starts: Sequence[int] = (0,)) -> None:
        self.size = size
        self.starts = starts
        """The lines at which a parse may start or stop, counted from its first."""
        self.readings: dict[object, Any] = {}
        """What was read from its tree, by the function that read it."""


def cut(lines: Sequence[str], is_mir: bool, spared: Mapping[int, Piece]) -> dict[int, Piece]:
    """Each piece by its first line. `spared` has those that are left of earlier versions."""
    pieces, first = {}, 0
    while first < len(lines):
        if first in spared:
            pieces[first] = spared[first]
        elif is_mir:
            pieces[first] = _mir_document(lines, first)
        else:
            pieces[first] = _assembly_piece(lines, first, spared)
        first += pieces[first].size
    return pieces


def _mir_document(lines: Sequence[str], first: int) -> Piece:
    starts = (at for at in range(first + 1, len(lines)) if lines[at].startswith(_MIR_STARTS))
    return Piece(next(starts, len(lines)) - first)


def _assembly_piece(lines: Sequence[str], first: int, spared: Mapping[int, Piece]) -> Piece:
    starts = [0]
    for line in _statement_ends(lines, first):
        if line - first >= _ASSEMBLY_PIECE_LINES or line in spared or line == len(lines):
            return Piece(line - first, starts)
        starts.append(line - first)
    return Piece(len(lines) - first, starts)


def _statement_ends(lines: Sequence[str], first: int) -> Iterator[int]:
    """The number after each line that ends outside a `/* */` comment and outside metadata."""
    opener, closer = re.compile(_OPENER), ""
    for number in range(first, len(lines)):
        line = lines[number]
        column = 0
        while closer or "/*" in line or "_metadata" in line:
            if closer:
                if (column := line.find(closer, column)) < 0:
                    break
                column, closer = column + len(closer), ""
            opened = next((each for each in opener.finditer(line, column) if each.lastindex), None)
            if opened is None:
                break
            column, closer = opened.end(), "*/" if opened[1] else f".end_{opened[2][1:]}"
        if not closer:
            yield number + 1
