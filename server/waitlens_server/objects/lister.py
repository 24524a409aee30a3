"""Writes a code object as a listing, line for line like `llvm-objdump -d --show-all-symbols`.

Only distinct instructions go to the disassembler, each kernel's for its own wave size. After the
last line come directives for what a listing leaves out: the kinds of symbols, and descriptors.
"""

from __future__ import annotations

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby

from waitlens_engine.asm.binary.disassembler import disassembler_for
from waitlens_engine.base.options import Host
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target
from waitlens_server.objects import descriptors
from waitlens_server.objects.elf import CodeObject, CodeSection, ElfSymbol, Relocation

_LARGEST_WHOLE = 1_900_000
"""In bytes of code. More might pass the engine's limit on lines."""
_LARGEST_PART = 1 << 19
_ZEROS = re.compile(rb"(?:\0{4}){2,}")
_BRANCHES = ("s_branch", "s_cbranch_", "s_call_", "s_subvector_loop_")
_RELOCATIONS = {
    **{1: "@abs32@lo", 2: "@abs32@hi", 3: "@abs64", 4: "@rel32", 5: "@rel64", 6: "", 14: ""},
    **{7: "@gotpcrel", 8: "@gotpcrel32@lo", 9: "@gotpcrel32@hi", 10: "@rel32@lo", 11: "@rel32@hi"},
}
_PLACEHOLDER = r"(?<= )(lit(64)?\(0x0\)|0|0x0)(?=,|$)(?!.*lit)|(?<= )\d+$"


class SymbolRange(NamedTuple):
    """The bytes from some symbols to the next."""

    section: CodeSection
    address: int
    symbols: Sequence[ElfSymbol]
    content: bytes
    wave_size: int

    def has(self, kind: str) -> bool:
        return any(symbol.kind == kind for symbol in self.symbols)


class Lister:
    def __init__(self, code_object: CodeObject, target: Target, host: Host, processor: str) -> None:
        self._processor = processor
        self._object = code_object
        self._target = target
        self._host = host
        self._kernels = descriptors.descriptors_in(code_object, target)
        self._sizes = descriptors.workgroup_sizes(code_object)
        self._symbols: dict[int | None, list[ElfSymbol]] = {}
        self._names: dict[ElfSymbol, str] = {}
        taken: set[str] = set()
        for symbol in sorted(set(code_object.symbols), key=lambda each: each[:2]):
            if symbol.name and symbol.kind != "section":
                self._symbols.setdefault(symbol.section, []).append(symbol)
                name = _spelled(symbol.name)
                self._names[symbol] = f"{name}.{len(self._names)}" if name in taken else name
                taken.add(self._names[symbol])

    def parts(self) -> list[list[SymbolRange]]:
        """One, unless there is too much code. Then each starts with a kernel."""
        stretches = [each for section in self._object.code for each in self._stretches(section)]
        if sum(len(each.content) for each in stretches) <= _LARGEST_WHOLE:
            return [stretches]
        parts: list[list[SymbolRange]] = []
        size = _LARGEST_PART
        for stretch in stretches:
            is_kernel = any(symbol.name in self._kernels for symbol in stretch.symbols)
            if not parts or (is_kernel and size >= _LARGEST_PART):
                parts.append([])
                size = 0
            parts[-1].append(stretch)
            size += len(stretch.content)
        return parts

    def lines(self, part: Sequence[SymbolRange]) -> tuple[list[str], dict[int, int]]:
        """And the address of each instruction, by its line."""
        lines = [f"; waitlens: mcpu={self._processor}", "code:\tfile format elf64-amdgpu"]
        addresses: dict[int, int] = {}
        split = self._instructions(part)
        for section, group in groupby(enumerate(part), lambda each: each[1].section):
            stretches = list(group)
            is_unique = section.name == ".text" and section is self._object.code[0]
            name = _spelled(section.name) + ("" if is_unique else f".{section.number}")
            lines += ["", f"Disassembly of section {name}:"]
            labels = {
                s.address: self._names[s]
                for _, each in stretches
                for s in each.symbols
                if not s.kind
            }
            relocations = self._object.relocations(section.number)
            for index, stretch in stretches:
                lines += self._heading(stretch)
                for address, line in self._body(stretch, split.get(index), labels, relocations):
                    addresses[len(lines)] = address
                    lines.append(line)
        for symbol in (symbol for stretch in part for symbol in stretch.symbols):
            lines += self._declaration(symbol)
        return lines, addresses

    def _stretches(self, section: CodeSection) -> Iterator[SymbolRange]:
        end = section.address + len(section.content)
        starts: dict[int, list[ElfSymbol]] = {section.address: []}
        for symbol in self._symbols.get(section.number, ()):
            if section.address <= symbol.address < end:
                starts.setdefault(symbol.address, []).append(symbol)
        usual = wave_size = self._usual_wave_size
        for address, stop in zip(starts, [*list(starts)[1:], end], strict=True):
            for symbol in starts[address]:
                if symbol.name in self._kernels:
                    wave_size = self._wave_size(self._kernels[symbol.name])
                    break
                wave_size = usual if symbol.kind == "function" else wave_size
            is_v2 = any(symbol.kind == "v2 kernel" for symbol in starts[address])
            first = address + descriptors.V2_HEADER_SIZE * is_v2
            content = section.content[first - section.address : stop - section.address]
            yield SymbolRange(section, first, starts[address], content, wave_size)

    @cached_property
    def _usual_wave_size(self) -> int:
        """That of a function, which has no descriptor to say."""
        return max(map(self._wave_size, self._kernels.values()), default=self._wave_size({}))

    def _wave_size(self, fields: Mapping[str, int]) -> int:
        return 32 if fields.get("wavefront_size32", not self._target.has("wavefrontsize64")) else 64

    def _instructions(self, part: Sequence[SymbolRange]) -> dict[int, list[tuple[bytes, str]]]:
        """For each stretch of code, the bytes and the text of each instruction. Data has none."""
        found = {}
        for wave_size in {stretch.wave_size for stretch in part}:
            chosen = {
                index: (each.content, len(each.content))
                for index, each in enumerate(part)
                if each.wave_size == wave_size
                and not (each.has("object") and not each.has("function"))
            }
            disassembler = disassembler_for(self._host, self._target, wave_size)
            split = disassembler.split(self._host, list(chosen.values()), as_listed=True)
            for index, encodings in zip(chosen, split, strict=True):
                found[index] = list(zip(encodings, disassembler.texts_of(encodings), strict=True))
        return found

    def _heading(self, stretch: SymbolRange) -> Iterator[str]:
        yield f"\t.zero {descriptors.V2_HEADER_SIZE}" if stretch.has("v2 kernel") else ""
        for symbol in stretch.symbols:
            # With an address, the reader of listings would guess whether it is a function.
            yield f"<{self._names[symbol]}>:"
        if not stretch.symbols:
            yield f"<{_spelled(stretch.section.name)}.{stretch.section.number}>:"

    def _body(
        self,
        stretch: SymbolRange,
        instructions: Sequence[tuple[bytes, str]] | None,
        labels: Mapping[int, str],
        relocations: Mapping[int, Relocation],
    ) -> Iterator[tuple[int, str]]:
        content, offset, skipped = stretch.content, 0, 0
        if instructions is None:
            instructions = [(content[at : at + 8], "") for at in range(0, len(content), 8)]
        for encoding, text in instructions:
            address, start = stretch.address + offset, offset
            offset += len(encoding)
            if start < skipped:
                continue
            if encoding == b"\0\0\0\0" and (zeros := _ZEROS.match(content, start)):
                skipped = zeros.end()
                yield address, f"\t.zero {len(zeros[0])}"
                continue
            if text.startswith(_BRANCHES):
                (distance,) = struct.unpack_from("<h", encoding)
                if label := labels.get(address + 4 + 4 * distance):
                    text = re.sub(r"(?<= )\d+$", label, text)
            for at in range(0, len(encoding) if relocations else 0, 4):
                if relocation := relocations.get(address - stretch.section.address + at):
                    text = self._relocated(text, relocation)
            shown = address if self._object.is_linked else address - stretch.section.address
            yield address, f"\t{text or _as_data(encoding):58} // {shown:012X}: {_words(encoding)}"

    def _relocated(self, text: str, relocation: Relocation) -> str:
        """Until it is linked, the instruction holds 0 in place of the symbol."""
        kind, symbol, addend = relocation
        if symbol.kind == "section":
            symbols = self._symbols.get(symbol.section, [])
            index = bisect_right(symbols, symbol.address + addend, key=lambda each: each.address)
            if index:
                addend += symbol.address - symbols[index - 1].address
                symbol = symbols[index - 1]
        name = self._names.get(symbol, "elsewhere") + _RELOCATIONS.get(kind, "@unknown")
        return re.sub(_PLACEHOLDER, f"{name}{addend:+}" if addend else name, text, count=1)

    def _declaration(self, symbol: ElfSymbol) -> Iterator[str]:
        name = self._names[symbol]
        if symbol.kind in ("function", "object"):
            yield f".type {name},@{symbol.kind}"
        elif symbol.is_global:
            yield f".globl {name}"
        if symbol.name in self._kernels:
            sizes = self._sizes.get(symbol.name, {})
            yield from descriptors.directives(name, self._kernels[symbol.name], sizes)


def _spelled(name: str) -> str:
    """A symbol's name may hold any character, even the end of a line."""
    return re.sub(r"(?a)[^\w.$]|^(?=\d)|^(?=[sva]\d+$)", "_", name)


def _as_data(content: bytes) -> str:
    if len(content) % 4:
        return f".byte {', '.join(map(hex, content))}"
    return f".long {', '.join(f'0x{word}' for word in _words(content).lower().split())}"


def _words(content: bytes) -> str:
    return " ".join(content[::-1].hex(" ", 4).upper().split()[::-1])
