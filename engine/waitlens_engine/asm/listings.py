"""What the listings of llvm-objdump, Mesa's ACO and Radeon GPU Analyzer add to assembly."""

from __future__ import annotations

import re

from waitlens_engine.asm.context import Context

_FILE_HEADER = re.compile(r":\s+file format \S+\s*$")
_SECTION = re.compile(r"Disassembly of section (.+):")
_SYMBOL = re.compile(r"(?:([0-9a-fA-F]+) +)?<(.+)>:")
_LOCAL_SYMBOL = re.compile(r"label_|\.?L[\d_A-Z]|BB\d")
_SHADER_HEADER = re.compile(r"shader \w+|\w+\([\w ,]*\)|end|\.\.\.")
_ENCODING = re.compile(r"(?://\s*[0-9A-F]{8,16}:|;)((?: [0-9A-Fa-f]{8}\b)+)")


def is_header(code: str) -> bool:
    return "file format" in code and _FILE_HEADER.search(code) is not None


def read_furniture(context: Context, code: str) -> bool:
    """Whether the line belongs to a listing and is no instruction."""
    code = code.strip()
    if symbol := _SYMBOL.fullmatch(code):
        _define_symbol(context, symbol[2], symbol[1])
    elif section := _SECTION.fullmatch(code):
        sections = context.mode.code_sections | {section[1]}
        context.set_mode(context.mode._replace(section=section[1], code_sections=sections))
    elif code == "...":
        context.output.align(None)
    else:
        return is_header(code) or _SHADER_HEADER.fullmatch(code) is not None
    return True


def _define_symbol(context: Context, name: str, address: str | None) -> None:
    """A listing does not say which symbols are functions, but kernels are aligned to 256 bytes."""
    if context.symbols.is_defined(name):
        name = f"{name}@{address}"
    context.define_label(name)
    if address and address.endswith("00") and not _LOCAL_SYMBOL.match(name):
        context.chunk.declarations.append((name, "global"))


def listed_size(line: str) -> int | None:
    """Of the instruction, by the words that a listing shows in its comment."""
    match = _ENCODING.search(line)
    return match and 4 * len(match[1].split())
