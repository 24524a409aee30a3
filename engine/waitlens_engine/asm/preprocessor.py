"""Runs a `.S` file through the user's `clang -E`, and puts each line of output back in its place.

Line N of the result is what line N of the file became, so findings and fixes need no mapping.
"""

from __future__ import annotations

import os.path
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise

from waitlens_engine.asm.arms import conditions_in
from waitlens_engine.asm.expand.expansions import joined
from waitlens_engine.asm.expand.state import Header
from waitlens_engine.asm.syntax.lexing import string_text
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.source import Span, split_lines
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target

_STDIN = "<stdin>"
_FLAGS = (
    *("-E", "-x", "assembler-with-cpp", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-nostdinc"),
    *("-w", "-fno-caret-diagnostics", "-fno-crash-diagnostics"),
    "-dD",  # An arm that only defines a macro then shows that it was taken.
)
_KEEPING_EMBED = ("-Xclang", "-dE")
"""`#embed` then copies no file into the output. Before clang 19 there is neither."""
_MARKER = r'# (\d+) (".*")((?: \d)*)'
_LINE_DIRECTIVE = r"[ \t]*#[ \t]*line\b"
_ERROR = r"(?m)^(?:(.*?):(\d+):\d+: |.*?)(?:fatal )?error: (.*)"
_UNCHECKED = "the file is unchecked, because"


class Preprocessed(NamedTuple):
    lines: Sequence[str]
    """`#if 1` and `#elif 1` stand for the arms that were taken, and `#if 0` for other `#if`s."""
    headers: Mapping[str, Header]
    """By the line that stands where each was included. Equal lines mean equal contents."""
    sought: frozenset[str] = frozenset()
    """The paths of all the headers, read or missing."""
    failure: Finding | None = None


class _FailedError(Exception):
    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(cause)
        self.finding = finding(Span(path, line, 0, 0), "not-analysed", f"{_UNCHECKED} {cause}")


def preprocess(
    path: str, lines: Sequence[str], options: Options, target: Target | None, host: Host
) -> Preprocessed:
    folders = (os.path.dirname(path), *options.include_dirs)
    arguments = [*_FLAGS, *_processor_flags(target), "-iquote", os.path.realpath(folders[0])]
    arguments += [f"-I{os.path.realpath(folder)}" for folder in folders[1:]]
    arguments += [f"-D{name}={value}" for name, value in options.defines]
    # `#line` would change the numbers by which the output is put back.
    source = "\n".join("" if "line" in x and re.match(_LINE_DIRECTIVE, x) else x for x in lines)
    stdin = f"{source}\n".encode(errors="replace")
    result = host.run("clang", [*arguments, *_KEEPING_EMBED, "-"], stdin)
    if result and not result[0] and b"unknown argument" in result[1]:
        result = host.run("clang", [*arguments, "-"], stdin)
    placer = _Placer(path, lines, folders, host)
    try:
        if result is None:
            raise _FailedError(path, 0, "a `.S` file needs `clang`; put it on PATH")
        output, errors = (stream.decode(errors="replace") for stream in result)
        placer.place(split_lines(output))
        placer.require_success(errors)
    except _FailedError as error:
        return Preprocessed([], {}, frozenset(placer.sought), error.finding)
    return Preprocessed(placer.root.finished(), placer.headers, frozenset(placer.sought))


def _processor_flags(target: Target | None) -> list[str]:
    if target is None:
        return []
    if (stand_in := target.stand_in.name) != target.name:
        return [f"-mcpu={stand_in}", f"-U__{stand_in}__", f"-D__{target.name}__"]
    is_widened = target.generation >= 10 and target.has("wavefrontsize64")
    return [f"-mcpu={target.name}", *["-mwavefrontsize64"] * is_widened]


class _File:
    """One inclusion of one file."""

    def __init__(self, path: str, written: Sequence[str]) -> None:
        self.path = path
        self.written = written
        self.lines = [""] * len(written)
        self.next = 0
        self._printed: list[int] = []

    def add(self, line: str) -> None:
        if line.strip() and self.next < len(self.lines):
            self._printed.append(self.next)
            if line.startswith("#embed"):
                raise _FailedError(self.path, self.next, "`#embed` is not followed")
            if not line.startswith(("#define", "#undef", "#pragma")):
                self.lines[self.next] += line
        self.next += 1

    def finished(self) -> list[str]:
        for opening, directives in conditions_in(self.written, "#").items():
            marks = {opening: "#if 0"}
            for first, stop in pairwise(directives):
                if bisect_right(self._printed, first) < bisect_right(self._printed, stop - 1):
                    marks[first] = "#if 1" if first == opening else "#elif 1"
            for number, mark in marks.items():
                self.lines[number] = self.lines[number] or mark
        return self.lines


class _Placer:
    """Follows the line markers of the output."""

    def __init__(self, path: str, lines: Sequence[str], folders: Sequence[str], host: Host) -> None:
        self.root = _File(path, lines)
        self.headers: dict[str, Header] = {}
        self.sought: set[str] = set()
        self._folders = folders
        self._host = host
        self._open = [self.root]

    def place(self, output: Sequence[str]) -> None:
        for line in output:
            marker = re.fullmatch(_MARKER, line) if line.startswith("# ") else None
            if marker is None:
                self._open[-1].add(line)
                continue
            number = int(marker[1]) - 1
            if "1" in marker[3]:
                self._open.append(self._entered(marker[2]))
            elif "2" in marker[3] and len(self._open) > 1:
                self._leave(number - 1)
            self._open[-1].next = max(number, 0)

    def require_success(self, errors: str) -> None:
        error = re.search(_ERROR, errors)
        if error is None:
            return
        name, line, message = error.groups()
        remedy = ""
        if missing := re.match(r"'(.*)' file not found", message):
            self.sought.update(joined(folder, missing[1]) for folder in self._folders)
            remedy = "; name its folder with `-I`"
        path = self.root.path if name == _STDIN else self._spelled(name or "")
        is_placed = line and (path == self.root.path or path in self.sought)
        place = (path, max(int(line) - 1, 0)) if is_placed else (self.root.path, 0)
        quoted = message.strip().replace("`", "'")
        raise _FailedError(*place, f"the preprocessor said `{quoted}`{remedy}")

    def _entered(self, name: str) -> _File:
        if name in ('"<built-in>"', '"<command line>"'):
            return _File(name, ())
        path = self._spelled(string_text(name))
        self.sought.add(path)
        try:
            written = split_lines(self._host.read(path))
        except OSError as error:
            raise _FailedError(self.root.path, 0, f"`{path}`: {error.strerror}") from None
        for number, line in enumerate(written):
            if "line" in line and re.match(_LINE_DIRECTIVE, line):
                raise _FailedError(path, number, "`#line` in a header is not followed")
        return _File(path, written)

    def _leave(self, including_line: int) -> None:
        from hashlib import sha256

        file = self._open.pop()
        if file.written:
            header = Header(file.path, file.finished(), "\n".join(file.written))
            line = f'#include "{sha256(ascii(header).encode()).hexdigest()}"'
            self.headers[line] = header
            self._open[-1].next = max(including_line, 0)
            self._open[-1].add(line)

    def _spelled(self, absolute: str) -> str:
        """With its folder as the user wrote that."""
        for folder in self._folders:
            prefix = os.path.join(os.path.realpath(folder), "")
            if absolute.startswith(prefix):
                return joined(folder, absolute.removeprefix(prefix))
        return absolute
