"""LLVM 22's description of each MIR opcode.

`opcodes.txt` has six sections, and a look-up decodes only the rows that it needs:

1. Groups of processors that have the same opcodes.
2. Stems, sorted: a stem, the row of its variants, and its mnemonics.
3. Variants: for each suffix that a stem takes, the row of its form and that of its encodings.
4. Forms: flags, the number of results, its operands' rows, implicit definitions and uses.
5. Operands: `vdst:r:av:32`, then `=0` for a tie, or `!` if it is clobbered early.
6. Encodings: for each group, the index of a mnemonic, `+` if it needs none, or `-` if it is absent.

`python tests/isa/llvm_mir_table.py` writes the file.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, takewhile
from typing import Literal, TypeAlias

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target
from waitlens_engine.mir.table_rows import Rows, sections_in

OperandKind: TypeAlias = Literal["register", "source", "immediate", "block", "any"]
"""A source is a register or an immediate."""

_KINDS: dict[str, OperandKind] = {
    "r": "register",
    "s": "source",
    "i": "immediate",
    "b": "block",
    "a": "any",
}

# Opcodes of LLVM main and of public proposals, each with one of LLVM 22 that has its form.
_NEWER = {
    "ASYNCMARK": "WAVE_BARRIER",
    "WAIT_ASYNCMARK": "SCHED_BARRIER",
    "PAD_WAITCNT": "SCHED_BARRIER",
    "S_WAITCNT_VMCNT_LDS_DMA_soft": "S_WAITCNT_soft",
    **{f"V_PK_{name}_F32_gfx1250": f"V_PK_{name}_F32" for name in ("ADD", "MUL", "FMA")},
    "TENSOR_LOAD_TO_LDS_d2": "TENSOR_LOAD_TO_LDS_D2",
    "TENSOR_LOAD_TO_LDS_d4": "TENSOR_LOAD_TO_LDS",
    "TENSOR_STORE_FROM_LDS_d2": "TENSOR_STORE_FROM_LDS_D2",
    "TENSOR_STORE_FROM_LDS_d4": "TENSOR_STORE_FROM_LDS",
}
_WMMA_MODIFIERS = ("src0_modifiers", "src1_modifiers")


class OperandDescription(NamedTuple):
    name: str
    """LLVM's, such as `vdst` or `cpol`. It is empty where LLVM's tables name none."""
    kind: OperandKind
    banks: str
    """Those of `a`, `s` and `v` that some processor allows. `s` covers the special registers."""
    bits: int
    """A register's width. It is 0 if any will do, or if it follows the size of the wave."""
    tied_to: int | None
    """The index of the result that must be the same register."""
    is_early_clobber: bool


class OpcodeDescription(NamedTuple):
    name: str
    flags: int
    """See `opcode_flags`."""
    results: int
    """How many of the operands stand before the `=`."""
    operands: tuple[OperandDescription, ...]
    """The explicit ones, results first."""
    implicit_defs: tuple[str, ...]
    """As MIR spells them: `$scc`."""
    implicit_uses: tuple[str, ...]
    mnemonics: tuple[str, ...]
    """All that its stem has, on any processor, without suffixes such as `_e32`."""
    encodings: str
    is_newer: bool = False
    """LLVM 22 lacks it, and the rest describes the opcode that is most like it."""

    def has(self, flags: int) -> bool:
        """Whether it has any of these."""
        return bool(self.flags & flags)

    def position_of(self, name: str) -> int | None:
        """Of the operand with this name, counting the results too."""
        return next((at for at, each in enumerate(self.operands) if each.name == name), None)

    def operand_names(self) -> list[str]:
        """For messages. An operand that LLVM does not name is called by its place."""
        return [
            each.name or (f"dst{at}" if at < self.results else f"src{at - self.results}")
            for at, each in enumerate(self.operands)
        ]

    def in_main(self) -> OpcodeDescription | None:
        """Its form in LLVM main, where that is known to differ."""
        name, operands = self.name, self.operands
        is_copy = name.startswith(("BUFFER_LOAD_", "GLOBAL_LOAD_")) and "_LDS_" in name
        if is_copy and "ASYNC" not in name:
            operands += (_immediate("IsAsync"),)
        elif name.endswith("ASYNCMARK"):
            operands += (_immediate("stages"),)
        elif name == "S_PREFETCH_DATA":
            operands += (_immediate("cpol"),)
        elif name.startswith("V_WMMA_") and self.position_of("matrix_a_reuse"):
            operands = tuple(each for each in operands if each.name not in _WMMA_MODIFIERS)
        return None if operands == self.operands else self._replace(operands=operands)

    def with_operands(self, count: int) -> OpcodeDescription:
        """Main's form if only that has so many, results included. Otherwise LLVM 22's."""
        newer = self.in_main() if count != len(self.operands) else None
        return newer if newer and len(newer.operands) == count else self

    def mnemonic(self, target: Target) -> str | None:
        """None if the processor lacks the instruction, or if it is not one of the hardware's."""
        encoding = self._encoding(target.name)
        return self.mnemonics[int(encoding)] if encoding.isdigit() else None

    def is_lacking(self, target: Target) -> bool:
        """Whether LLVM 22 knows the processor, and knows that it has no such instruction."""
        return self._encoding(target.name) == "-" and bool(self.encodings.strip("-"))

    def processors(self) -> list[str]:
        """Those that have it, oldest first."""
        return [name for name in _group_of() if self._encoding(name) != "-"]

    def _encoding(self, processor: str) -> str:
        group = _group_of().get(processor)
        return "" if group is None else self.encodings[group]


@lru_cache(maxsize=8192)
def describe(opcode: str) -> OpcodeDescription | None:
    """None for an opcode that is not known."""
    if opcode in _NEWER:
        like = describe(_NEWER[opcode])
        return like and like._replace(name=opcode, is_newer=True)
    table = _table()
    stem = stem_of(opcode)
    row = table.stems[min(bisect_left(table.stems, stem), len(table.stems) - 1)]
    found, variants, *mnemonics = row.split()
    variant = _variants(int(variants)).get(opcode[len(stem) :]) if found == stem else None
    if variant is None:
        return None
    form, encodings = map(int, variant.split(","))
    flags, results, operands, defs, uses = table.forms[form].split(";")
    return OpcodeDescription(
        opcode,
        int(flags, 16),
        int(results),
        tuple(map(_operand, operands.split())),
        tuple(defs.split()),
        tuple(uses.split()),
        tuple(mnemonics),
        table.encodings[encodings],
    )


def stem_of(opcode: str) -> str:
    """The opcode up to its first word in lower case, or up to an image's `_V4_V2`."""
    first, *words = opcode.split("_")
    for count, word in enumerate(words):
        if word != word.upper() or (first == "IMAGE" and word[:1] == "V" and word[1:].isdigit()):
            return "_".join([first, *words[:count]])
    return opcode


@cache
def stems() -> list[str]:
    return sorted({*(row.partition(" ")[0] for row in _table().stems), *map(stem_of, _NEWER)})


def opcodes_of(stem: str) -> Iterator[str]:
    """Every known opcode with this stem."""
    rows = _table().stems
    found, variants, *_ = rows[min(bisect_left(rows, stem), len(rows) - 1)].split()
    yield from (stem + suffix for suffix in (_variants(int(variants)) if found == stem else ()))
    yield from (name for name in _NEWER if stem_of(name) == stem)


def opcodes_starting(start: str) -> Iterator[str]:
    """In order, and whatever the case of the letters in `start`."""
    wanted = start.upper()
    words = wanted.split("_")
    shorter = ["_".join(words[:count]) for count in range(1, len(words))]
    longer = takewhile(
        lambda stem: stem.startswith(wanted), stems()[bisect_left(stems(), wanted) :]
    )
    for stem in chain(shorter, longer):
        yield from (name for name in opcodes_of(stem) if name.upper().startswith(wanted))


def _immediate(name: str) -> OperandDescription:
    return OperandDescription(name, "immediate", "", 0, None, False)


class _Table(NamedTuple):
    groups: Rows
    stems: Rows
    variants: Rows
    forms: Rows
    operands: Rows
    encodings: Rows


@cache
def _table() -> _Table:
    with open(os.path.join(os.path.dirname(__file__), "opcodes.txt"), "rb") as file:
        return _Table(*sections_in(file.read()))


@cache
def _group_of() -> dict[str, int]:
    return {name: index for index, row in enumerate(_table().groups) for name in row.split()}


@cache
def _variants(row: int) -> dict[str, str]:
    return dict(variant.split(":") for variant in _table().variants[row].split())


@cache
def _operand(row: str) -> OperandDescription:
    text = _table().operands[int(row)]
    fields, _, tie = text.removesuffix("!").partition("=")
    name, kind, banks, bits = [*fields.split(":"), "", ""][:4]
    tied_to = int(tie) if tie else None
    return OperandDescription(name, _KINDS[kind], banks, int(bits or 0), tied_to, text[-1] == "!")
