"""MIR's register names, as sets of registers."""

from __future__ import annotations

import re
from functools import lru_cache

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.isa import registers
from waitlens_engine.isa.registers import BANKS, HIGH_HALVES, LOW_HALVES, SPECIAL

NULL = 3 << 2 * (BANKS["ttmp"][0] - 1)
"""`$sgpr_null` holds nothing, but LLVM tracks it like any other. It takes a spare slot."""

_BANK_OF = {"vgpr": "v", "agpr": "a", "sgpr": "s", "ttmp": "ttmp"}
_HALVES = {None: -1, "_lo16": LOW_HALVES, "_hi16": HIGH_HALVES}
_NAMED = {name.replace("flat_scratch", "flat_scr"): bits for name, bits in SPECIAL.items()}
_NAMED |= dict.fromkeys(("sgpr_null", "sgpr_null64"), NULL)
_NUMBERED = lazy_pattern(
    r"([vas]gpr|ttmp)(\d{1,4})((?:_\1\d{1,4})*)(?:_(\d{2,4}))?(_lo16|_hi16)?(?:_vi|_gfx9plus)?"
)
_UNTRACKED = lazy_pattern(
    r"noreg|mode|pc_reg|lds_direct|async\w+|tensorcnt|(src|sgpr_null|m0|flat_scr)_\w+"
    r"|(sp|fp|private_rsrc)_reg|\w+_(lo|hi)16"
)


def registers_named(name: str) -> int | None:
    """`name` has no `$`. The set is empty if no counter guards it, and None if there is none."""
    if name in _NAMED:
        return _NAMED[name]
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return 0 if _UNTRACKED.fullmatch(name) else None
    prefix, number, others, bits, half = numbered.groups()
    first = int(number)
    count = int(bits) // 32 if bits else others.count("_") + 1
    consecutive = "".join(f"_{prefix}{first + step}" for step in range(1, count))
    if (not bits and others != consecutive) or first + count > BANKS[_BANK_OF[prefix]][1]:
        return None
    return registers.run(_BANK_OF[prefix], first, count) & _HALVES[half]


@lru_cache(maxsize=4096)
def bank_and_bits(name: str) -> tuple[str, int]:
    """Such as `v` and 64 for `$vgpr0_vgpr1`. Only what the name spells out is given."""
    numbered = _NUMBERED.fullmatch(name[1:]) if name.startswith("$") else None
    if not numbered or numbered[1] == "ttmp":
        return "", 0
    prefix, _, others, bits, half = numbered.groups()
    return prefix[0], 0 if bits or half else 32 * (others.count("_") + 1)


@lru_cache(maxsize=4096)
def register_names(bits: int) -> str:
    """As MIR writes them, but for long tuples: `$sgpr4_sgpr5, $vgpr8..$vgpr15`."""
    known = bits & (registers.SCALAR | registers.VECTOR) & ~NULL
    return ", ".join(_respelled(name) for name in registers.names(known).split(", ") if name)


def _respelled(name: str) -> str:
    parts = re.fullmatch(r"(ttmp|[vas])\[?(\d+)(?::(\d+)\])?(\.[lh])?", name)
    if not parts:
        return "$" + name.replace("flat_scratch", "flat_scr")
    bank, first, last, half = parts.groups()
    prefix = bank if bank == "ttmp" else f"{bank}gpr"
    numbers = range(int(first), int(last or first) + 1)
    if len(numbers) > 4:
        return f"${prefix}{first}..${prefix}{last}"
    suffix = {".l": "_lo16", ".h": "_hi16", None: ""}[half]
    return "$" + "_".join(f"{prefix}{number}" for number in numbers) + suffix
