"""Asks LLVM's tools what words mean and how long instructions are."""

from __future__ import annotations

import re
import struct
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from waitlens_engine.base.options import Host
from waitlens_engine.isa.targets import Target

LONGEST_INSTRUCTION = 20
"""In bytes."""
SEPARATOR = (0xBF800000).to_bytes(4, "little") * 4
"""`s_nop`, enough to finish any instruction that some words leave unfinished."""

_LISTED = r"\n\t([^/\n]++(?:/\*[^\n]*\*/[^/\n]*+)?)// ([0-9A-F]++):((?: [0-9A-F]{8})++)(?=[^\n]*\n)"
_ENCODED = r"^line(\d+):\n.*encoding: \[(.*)\]"
_HIGH_REGISTER = r" /\*v[\d:[\]]+(\.[lh])?\*/"
"""Shows what `s_set_vgpr_msb` makes of a register. Any other comment marks an invalid operand."""
_MOST_CRASHES = 300
_LARGEST_BATCH = 200_000


class ToolError(Exception):
    """The message says what is wrong with the tool, and what would mend it."""


def disassemble(
    host: Host, target: Target, wave_size: int, samples: Sequence[bytes]
) -> dict[bytes, str]:
    """The text of each instruction found in the samples, by its bytes.

    Some invalid words crash the disassembler, which then goes on after the sample that it died in.
    """
    flags = ["-d", "-z", *_flags(target, wave_size), "-"]
    texts: dict[bytes, str] = {}
    done = crashes = 0
    while done < len(samples):
        batch = samples[done : done + _LARGEST_BATCH]
        reached, failure = _disassemble(host, flags, b"".join(batch), texts)
        if not failure:
            done += len(batch)
            continue
        # If it fails on next to nothing too, the words are not to blame.
        if crashes == _MOST_CRASHES or (not crashes and _disassemble(host, flags, b"", {})[1]):
            raise ToolError(failure)
        crashes += 1
        done += min(bisect_right(list(accumulate(map(len, batch))), reached) + 1, len(batch))
    return texts


def _disassemble(
    host: Host, flags: list[str], content: bytes, texts: dict[bytes, str]
) -> tuple[int, str]:
    """Adds to `texts`. Returns how many bytes the tool listed, and why that is not all."""
    content += SEPARATOR + SEPARATOR[:4]
    listing, errors = _run(host, "llvm-objdump", flags, _object_with(content))
    reached = 0
    for text, address, words in re.findall(_LISTED, re.sub(_HIGH_REGISTER, "", listing)):
        start = int(address, 16)
        reached = start + 4 * words.count(" ")
        if text[0] != "." and "/" not in text:
            texts[content[start:reached]] = text.rstrip()
    is_whole = reached == len(content) and "error:" not in errors.lower()
    return reached, "" if is_whole else _failure("llvm-objdump", errors)


def _object_with(code: bytes) -> bytes:
    """The smallest ELF file that llvm-objdump takes: a header, `.text` and the sections' names.

    `llvm-mc --disassemble` needs none, but does not say how many bytes it took.
    """
    names = b"\0.text\0.shstrtab\0".ljust(24, b"\0")
    section = struct.Struct("<IIQQQQIIQQ")
    names_at = 64 + 3 * section.size
    identity = b"\x7fELF\2\1\1\x40\2".ljust(16, b"\0")
    relocatable, amdgpu, progbits, strtab, executable = 1, 224, 1, 3, 6
    gfx900 = 0x2C  # Some processor must be named, and `--mcpu` overrules it.
    fields = (relocatable, amdgpu, 1, 0, 0, 64, gfx900, 64, 0, 0, section.size, 3, 2)
    parts = [
        identity + struct.pack("<HHIQQQIHHHHHH", *fields),
        bytes(section.size),
        section.pack(1, progbits, executable, 0, names_at + len(names), len(code), 0, 0, 4, 0),
        section.pack(7, strtab, 0, 0, names_at, len(names), 0, 0, 1, 0),
    ]
    return b"".join([*parts, names, code])


def measure(host: Host, target: Target, texts: Sequence[str]) -> dict[str, int]:
    """The size in bytes of each instruction that the assembler accepts."""
    source = "".join(f"line{index}:\n{text}\n" for index, text in enumerate(texts))
    # With both wave sizes on, both `vcc` and `vcc_lo` are accepted.
    flags = ["-triple=amdgcn-amd-amdhsa", *_flags(target, 32, 64), "-show-encoding"]
    output, _ = _run(host, "llvm-mc", flags, source.encode("ascii", "replace"))
    encodings = re.findall(_ENCODED, output, re.M)
    return {texts[int(index)]: encoding.count(",") + 1 for index, encoding in encodings}


def _flags(target: Target, *wave_sizes: int) -> list[str]:
    sizes = wave_sizes if target.generation >= 10 else (64,)
    features = ",".join(f"+wavefrontsize{size}" for size in sizes)
    return [f"--mcpu={target.stand_in.name}", f"--mattr={features}"]


def _run(host: Host, tool: str, arguments: list[str], stdin: bytes) -> tuple[str, str]:
    result = host.run(tool, arguments, stdin)
    if result is None:
        remedy = "install LLVM, put it on PATH, or set WAITLENS_LLVM_DIR"
        raise ToolError(f"`{tool}` is needed to read machine code; {remedy}")
    output, errors = (stream.decode(errors="replace") for stream in result)
    if "not a recognized processor" in errors:
        raise ToolError(f"{_failure(tool, errors)}; use a newer LLVM")
    return output, errors


def _failure(tool: str, errors: str) -> str:
    reason = errors.strip().partition("\n")[0]
    return f"`{tool}` failed: {reason or 'it stopped early'}"
