"""Which mnemonics each processor has, as llvm-mc-22 knows them.

`mnemonics.txt` lists groups of processors, an empty line, then each mnemonic with one bit a group
and its fewest operands. `python tests/isa/llvm_tables.py` writes it.
"""

from __future__ import annotations

import os
from functools import cache, lru_cache

from waitlens_engine.isa.targets import Target, target_named

ENCODING_SUFFIXES = ("_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa")


def plain_mnemonic(mnemonic: str) -> str:
    """Without the suffix that picks an encoding."""
    suffix = next((suffix for suffix in ENCODING_SUFFIXES if mnemonic.endswith(suffix)), "")
    return mnemonic.removesuffix(suffix)


def is_known(mnemonic: str) -> bool:
    return bool(_row(mnemonic))


def fewest_operands(mnemonic: str) -> int:
    row = _row(mnemonic)
    return row[1] if row else 0


def processors_with(mnemonic: str) -> list[str]:
    """Oldest first."""
    bits, _ = _row(mnemonic) or (0, 0)
    return [name for index, group in enumerate(_table()[0]) if bits >> index & 1 for name in group]


def is_lacking(mnemonic: str, target: Target) -> bool:
    """Whether LLVM 22 knows both, and knows that the processor has no such instruction."""
    processors = processors_with(mnemonic)
    is_listed = any(target.name in group for group in _table()[0])
    return is_listed and bool(processors) and target.name not in processors


@cache
def mnemonics_of(target: Target | None) -> list[str]:
    """A processor that LLVM 22 lacks gets those of the nearest one; None gets all."""
    groups, rows = _table()
    words = rows.split()
    mnemonics = dict(zip(words[::3], words[1::3], strict=True))
    if target is None:
        return list(mnemonics)
    place = {name: index for index, group in enumerate(groups) for name in group}
    index = place.get(target.name)
    if index is None:
        index = place[min(place, key=lambda name: _distance(target_named(name), target))]
    return [name for name, bits in mnemonics.items() if int(bits, 16) >> index & 1]


def _distance(one: Target, other: Target) -> list[int]:
    return [abs(mine - theirs) for mine, theirs in zip(one.version, other.version, strict=True)]


@lru_cache(1 << 12)
def _row(mnemonic: str) -> tuple[int, int] | None:
    """Its bits and its fewest operands. A file has few mnemonics, so the text is only searched."""
    rows = _table()[1]
    start = rows.find(f"\n{plain_mnemonic(mnemonic)} ")
    if start < 0 or " " in mnemonic:
        return None
    _, bits, fewest = rows[start : rows.index("\n", start + 1)].split()
    return int(bits, 16), int(fewest)


@cache
def _table() -> tuple[list[list[str]], str]:
    """The groups, and the rows, each with a line end before it and after it."""
    with open(os.path.join(os.path.dirname(__file__), "mnemonics.txt"), encoding="utf-8") as file:
        groups, _, rows = file.read().partition("\n\n")
    return [group.split() for group in groups.splitlines()], f"\n{rows}\n"
