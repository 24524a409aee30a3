"""The functions of assembly that update_llc_test_checks.py writes into the CHECK lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from waitlens_engine.base.patterns import lazy_pattern

GENERATOR = "update_llc_test_checks.py"

_DIRECTIVE = lazy_pattern(r"\s*;\s*([-\w]+?)(?:-(LABEL|NEXT|EMPTY|NOT|DAG|SAME|COUNT-\d+))?:(?!\S)")
_NAME = lazy_pattern(r'\s*([\w.$]+|"[^"]+"):\s*')
_FIRST_BLOCK = "; %bb.0:"
# FileCheck would take `[[` for the start of a variable, so the script escapes it.
_ESCAPED_BRACKETS = r"{{\[\[}}"


@dataclass
class CheckedFunction:
    """One function under one prefix."""

    prefix: str
    name: str
    first: int
    """The line of its `-LABEL`."""
    code: dict[int, str] = field(default_factory=dict)
    """Its lines by their numbers, with blanks in place of each directive so that columns hold."""
    has_entry: bool = False
    """Its first block is among them."""
    gap: tuple[int, str] | None = None
    """The first line that leaves some of its code unknown, and why."""

    @property
    def last(self) -> int:
        return next(reversed(self.code))


def is_generated(lines: Sequence[str]) -> bool:
    return any(GENERATOR in line for line in lines[:10])


def checked_functions(lines: Sequence[str], prefixes: Iterable[str]) -> list[CheckedFunction]:
    """Those that have the script's form. IR and MIR in CHECK lines have another."""
    found: list[CheckedFunction] = []
    wanted = set(prefixes)
    current: dict[str, CheckedFunction] = {}
    for number, line in enumerate(lines):
        directive = _DIRECTIVE.match(line)
        if directive is None:
            if current and line.strip()[:1] not in ";":
                current.clear()
            continue
        prefix, kind = directive.groups()
        text = " " * directive.end() + line[directive.end() :]
        if kind == "LABEL":
            current.pop(prefix, None)
            if prefix in wanted and (name := _NAME.fullmatch(text)):
                current[prefix] = CheckedFunction(prefix, name[1], number, {number: text})
                found.append(current[prefix])
        elif function := current.get(prefix):
            _add_line(function, number, kind, text)
    for function in found:
        if not function.has_entry:
            function.gap = function.first, "its checks do not start at its first block"
    return [function for function in found if len(function.code) > 1]


def assembly_of(functions: Iterable[tuple[CheckedFunction, bool]], length: int) -> list[str]:
    """A text with each function on its own lines of the test. The flag says if it is a kernel.

    The directives that llc prints around a function are not checked, and go on the lines beside it.
    """
    lines = [""] * (length + 1)
    for function, is_kernel in functions:
        declaration = ".amdgpu_hsa_kernel {}" if is_kernel else ".type {},@function"
        lines[function.first - 1] = declaration.format(function.name)
        lines[function.last + 1] = f".Lfunc_end{function.first}:"
        for number, text in function.code.items():
            lines[number] = text
    return lines


def _add_line(function: CheckedFunction, number: int, kind: str | None, text: str) -> None:
    if kind == "NOT":
        return
    reason = ""
    if kind not in ("NEXT", "EMPTY") and (kind or function.has_entry):
        reason = "its checks may skip lines here"
    elif "{{" in text or "[[" in text:
        text = text.replace(_ESCAPED_BRACKETS, "[[")
        code = text.partition(";")[0]
        reason = "this check holds a pattern" if "{{" in code or "[[" in code else ""
    if reason and function.gap is None:
        function.gap = number, reason
    function.code[number] = text
    function.has_entry |= _FIRST_BLOCK in text
