"""Asks LLVM's tools what words mean and how long instructions are, and remembers the answers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.options import Host
from waitlens_engine.targets import Target

LONGEST_INSTRUCTION = 20
"""In bytes."""

_SEPARATOR = (0xBF800000).to_bytes(4, "little") * 4
"""`s_nop`, enough to finish any instruction that a run of words leaves unfinished."""
_LISTED = r"^\t(\w[^/\n]*?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)"
_ENCODED = r"^line(\d+):\n.*encoding: \[(.*)\]"
_HIGH_REGISTER = r" /\*v[\d:[\]]+(\.[lh])?\*/"
"""Shows what `s_set_vgpr_msb` makes of a register. Any other comment marks an invalid operand."""
_DROPPED_PROCESSORS = {"gfx940": "gfx942", "gfx941": "gfx942"}


class ToolError(Exception):
    """The message says what is wrong with the tool, and what would mend it."""


def disassemble(host: Host, target: Target, runs: Sequence[bytes]) -> dict[bytes, str]:
    """The text of each instruction in the runs, by its bytes. Invalid words are left out.

    `llvm-mc --disassemble` does not say how many bytes it took, so the words go through an object.
    """
    content = _SEPARATOR.join([*runs, b""])
    words = ",".join(map(str, memoryview(content).cast("I")))
    code = _run(host, "llvm-mc", [*_flags(target), "-filetype=obj", "-o", "-"], f".long {words}\n")
    flags = ["-d", "-z", *(f"-{flag}" for flag in _flags(target)[1:]), "-"]
    listing = _run(host, "llvm-objdump", flags, code).decode(errors="replace")
    texts = {}
    for text, address, listed in re.findall(_LISTED, re.sub(_HIGH_REGISTER, "", listing), re.M):
        start = int(address, 16)
        texts[content[start : start + 4 * len(listed.split())]] = text
    return texts


def measure(host: Host, target: Target, texts: Sequence[str]) -> dict[str, int]:
    """The size in bytes of each instruction that the assembler accepts."""
    source = "".join(f"line{index}:\n{text}\n" for index, text in enumerate(texts))
    output = _run(host, "llvm-mc", [*_flags(target), "-show-encoding"], source)
    encodings = re.findall(_ENCODED, output.decode(errors="replace"), re.M)
    return {texts[int(index)]: encoding.count(",") + 1 for index, encoding in encodings}


def _flags(target: Target) -> list[str]:
    wave_size = "wavefrontsize32" if target.has("wavefrontsize32") else "wavefrontsize64"
    processor = _DROPPED_PROCESSORS.get(target.name, target.name)
    return ["-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr=+{wave_size}"]


def _run(host: Host, tool: str, arguments: list[str], given: str | bytes) -> bytes:
    stdin = given.encode("ascii", "replace") if isinstance(given, str) else given
    result = host.run(tool, arguments, stdin)
    if result is None:
        raise ToolError(f"`{tool}` is needed to read them; install LLVM, or put it on PATH")
    output, errors = result
    if not output or b"not a recognized processor" in errors:
        reason = errors.decode(errors="replace").strip().partition("\n")[0]
        raise ToolError(f"`{tool}` failed on them: {reason or 'it printed nothing'}")
    return output
