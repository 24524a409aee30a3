"""How many words an instruction takes, by the encodings in AMD's ISA guides.

It only cuts machine code into likely instructions, so that equal ones are disassembled once. The
disassembler has the last word on those that it accepts, and a wrong length costs one more run.
"""

from __future__ import annotations

from waitlens_engine.isa.targets import Target

_LITERAL = 0xFF
_LITERAL64 = 0xFE
_EXTENDED = frozenset({_LITERAL, 0xE9, 0xEA, 0xF9, 0xFA})
"""First sources that stand for one more word: a literal, DPP8, SDWA or DPP."""
# Opcodes that always carry a constant, by generation.
_VOP2_WITH_CONSTANT = {8: (23, 24, 36, 37), 9: (23, 24, 36, 37), 10: (32, 33, 44, 45, 55, 56)}
_NEWER_VOP2_WITH_CONSTANT = (44, 45, 55, 56)
_SETREG_WITH_CONSTANT = {8: 20, 9: 20, 10: 21}
_SOP2_WITH_CONSTANT = (69, 70)
_NO_FAMILY = 0x3F


def words_in(first: int, second: int, target: Target) -> int:
    """Of the instruction that starts with these words."""
    generation = target.generation
    has_wide_literals = target.version >= (12, 5)
    if not first >> 31:
        opcode, source = first >> 25, first & 0x1FF
        if has_wide_literals and (source == _LITERAL64 or opcode in (35, 36)):
            return 3
        constants = _VOP2_WITH_CONSTANT.get(generation, _NEWER_VOP2_WITH_CONSTANT)
        return 1 + (source in _EXTENDED or opcode in constants)
    if first >> 30 == 2:
        return _scalar_words(first, generation, has_wide_literals)
    family = first >> 26
    if family == _NO_FAMILY:
        return 1
    if generation < 10:
        is_scaled_matrix = first >> 16 == 0xD3AC
        return 1 if family == 0x35 else 4 if is_scaled_matrix else 2
    if family == 0x32:
        return 1 if generation == 10 else _dual_words(first, second)
    if first >> 24 in (0xCD, 0xCE, 0xCF):
        return {0xCD: 2, 0xCE: 1, 0xCF: 3}[first >> 24]
    if has_wide_literals and first >> 16 in (0xCC35, 0xCC3A):
        return 4
    if family in (0x33, 0x35):
        sources = (second >> 9 & 0x1FF, second >> 18 & 0x1FF)
        return 2 + (second & 0x1FF in _EXTENDED or _LITERAL in sources)
    if generation >= 12:
        return 2 + (family in (0x31, 0x34, 0x39, 0x3B))
    if family == 0x3C:
        return 2 + (first >> 1 & 3 if generation == 10 else first & 1)
    return 2


def _scalar_words(word: int, generation: int, has_wide_literals: bool) -> int:
    form = word >> 23 & 0x7F
    if form == 0x7F:  # SOPP
        return 1
    if 0x60 <= form < 0x7D:  # SOPK
        return 1 + (form - 0x60 == _SETREG_WITH_CONSTANT.get(generation, 19))
    sources = (word & 0xFF,) if form == 0x7D else (word & 0xFF, word >> 8 & 0xFF)
    if has_wide_literals and _LITERAL64 in sources:
        return 3
    return 1 + (_LITERAL in sources or form in _SOP2_WITH_CONSTANT)


def _dual_words(first: int, second: int) -> int:
    has_constant = first >> 22 & 15 in (1, 2) or first >> 17 & 31 in (1, 2)
    return 2 + (has_constant or _LITERAL in (first & 0x1FF, second & 0x1FF))
