"""What integer instructions compute, as formulas on 32-bit words. The source is AMD's ISA guides.

A formula is a Python expression. Arithmetic wraps, shifts take their count modulo 32, `>>` and
the comparisons are unsigned, and a comparison gives 0 or 1. It may read:

- `a`, `b`, `c`: the sources; `d`: what the result held before; `r`: the result.
- `a_hi` and the like: the upper word of a 64-bit operand.
- `bitop3`: that modifier.
- `scc`, `exec` and `exec_hi`, as they were before.
- `lane`: the lane's number; `mask`: the lane's bit of a carry or a choice that comes in.
- The functions of `Operator` and the shorthands in `formulas`.
"""

from __future__ import annotations

import re
from functools import cache
from typing import TypeAlias

from waitlens_engine.base.enums import StrEnum
from waitlens_engine.base.tuples import NamedTuple


class Operator(StrEnum):
    """The few operations that every formula comes down to."""

    ADD = "add"
    SUBTRACT = "subtract"
    MULTIPLY = "multiply"
    MULTIPLY_HIGH = "multiply_high"
    AND = "and"
    OR = "or"
    XOR = "xor"
    SHIFT_LEFT = "shift_left"
    SHIFT_RIGHT = "shift_right"
    SHIFT_SIGNED = "shift_signed"
    EQUAL = "equal"
    LESS = "less"
    SELECT = "select"
    """The second argument if the first is not 0, and otherwise the third."""
    MASKED = "masked"
    """Likewise, of a write under EXEC: whether the lane is active, the new value and the old."""
    COUNT_BITS = "count_bits"
    ABSOLUTE = "absolute"
    REVERSE = "reverse"
    PERMUTE = "permute"
    """The bytes of two words that a third selects, as `v_perm_b32` has it."""
    BITWISE = "bitwise"
    """Any function of three words, bit by bit. The fourth argument is its truth table."""
    LANE_BIT = "lane_bit"
    """Each lane's own bit of a mask, which is given as its two words."""
    BALLOT = "ballot"
    """Word 0 or 1 of the mask that has the bit of each lane whose value is not 0."""
    READ_LANE = "read_lane"
    FIRST_LANE = "first_lane"
    """A value in the first lane of a mask, which is given as its two words."""
    WRITE_LANE = "write_lane"
    """A vector, with a scalar put into one lane."""


Formula: TypeAlias = "int | str | tuple[Operator, tuple[Formula, ...]]"


class Arithmetic(NamedTuple):
    """What an instruction writes. An empty formula stands for a value that is not known."""

    result: str = ""
    result_hi: str = ""
    scc: str = ""
    mask: str = ""
    """Each active lane's bit of a comparison's outcome, or of a carry."""
    exec: str = ""
    exec_hi: str = ""
    is_narrow: bool = False
    """Whether the result has only 16 bits."""


_RELATIONS = {"eq": "==", "lg": "!=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE = {
    **{"and": "a & b", "or": "a | b", "xor": "a ^ b", "andn2": "a & ~b", "orn2": "a | ~b"},
    **{"nand": "~(a & b)", "nor": "~(a | b)", "xnor": "~(a ^ b)", "not": "~a"},
    **{"andn1": "~a & b", "orn1": "~a | b"},
}
_LEFT_64 = ("0 if b & 32 else a << b", "a << b if b & 32 else a_hi << b | a >> 1 >> ~b")
_RIGHT_64 = ("a_hi >> b if b & 32 else a >> b | a_hi << 1 << ~b", "0 if b & 32 else a_hi >> b")
_SIGNED_HIGH = "multiply_high(a, b) - (a >> 31) * b - (b >> 31) * a"
_SCALAR = {
    "s_movk_i32": Arithmetic("short(a)"),
    "s_cmovk_i32": Arithmetic("short(a) if scc else d"),
    "s_add_u32": Arithmetic("a + b", scc="r < a"),
    "s_sub_u32": Arithmetic("a - b", scc="a < b"),
    "s_addc_u32": Arithmetic("a + b + scc"),
    "s_subb_u32": Arithmetic("a - b - scc"),
    "s_add_i32": Arithmetic("a + b"),
    "s_sub_i32": Arithmetic("a - b"),
    "s_addk_i32": Arithmetic("d + short(a)"),
    "s_add_u64": Arithmetic("a + b", "a_hi + b_hi + (r < a)"),
    "s_sub_u64": Arithmetic("a - b", "a_hi - b_hi - (a < b)"),
    "s_mul_i32": Arithmetic("a * b"),
    "s_mulk_i32": Arithmetic("d * short(a)"),
    "s_mul_hi_u32": Arithmetic("multiply_high(a, b)"),
    "s_abs_i32": Arithmetic("absolute(a)", scc="r != 0"),
    "s_lshl_b32": Arithmetic("a << b", scc="r != 0"),
    "s_lshr_b32": Arithmetic("a >> b", scc="r != 0"),
    "s_ashr_i32": Arithmetic("shift_signed(a, b)", scc="r != 0"),
    "s_bfe_u32": Arithmetic(
        "a >> b & (ones(b >> 16) if b >> 16 & 0x60 == 0 else ~0)", scc="r != 0"
    ),
    "s_bfm_b32": Arithmetic("ones(a) << b"),
    "s_bcnt1_i32_b32": Arithmetic("count_bits(a)", scc="r != 0"),
    "s_bitset0_b32": Arithmetic("d & ~(1 << a)"),
    "s_bitset1_b32": Arithmetic("d | 1 << a"),
    "s_bitcmp0_b32": Arithmetic(scc="a & 1 << b == 0"),
    "s_bitcmp1_b32": Arithmetic(scc="a & 1 << b != 0"),
    "s_bitcmp0_b64": Arithmetic(scc="(a_hi if b & 32 else a) & 1 << b == 0"),
    "s_bitcmp1_b64": Arithmetic(scc="(a_hi if b & 32 else a) & 1 << b != 0"),
    "s_cmp_eq_u64": Arithmetic(scc="(a ^ b) | (a_hi ^ b_hi) == 0"),
    "s_cmp_lg_u64": Arithmetic(scc="(a ^ b) | (a_hi ^ b_hi) != 0"),
    "s_bfe_i32": Arithmetic(
        "shift_signed(a, b) if b >> 16 & 0x60 else"
        " shift_signed(shift_signed(a, b) << 0 - (b >> 16), 0 - (b >> 16)) if b >> 16 & 31 else 0",
        scc="r != 0",
    ),
    "s_bfm_b64": Arithmetic(
        "0 if b & 32 else (~0 if a & 32 else ones(a)) << b",
        "(~0 if a & 32 else ones(a)) << b if b & 32"
        " else (ones(a) << b | ones(b) if a & 32 else ones(a) >> 1 >> ~b)",
    ),
    "s_lshl_b64": Arithmetic(*_LEFT_64, "r | r_hi != 0"),
    "s_lshr_b64": Arithmetic(*_RIGHT_64, "r | r_hi != 0"),
    "s_mul_u64": Arithmetic("a * b", "multiply_high(a, b) + a * b_hi + a_hi * b"),
    "s_mul_hi_i32": Arithmetic(_SIGNED_HIGH),
    "s_brev_b32": Arithmetic("reverse(a)"),
    "s_bcnt1_i32_b64": Arithmetic("count_bits(a) + count_bits(a_hi)", scc="r != 0"),
    "s_ff1_i32_b32": Arithmetic("count_bits(a - 1 & ~a) if a else ~0"),
    "s_ctz_i32_b32": Arithmetic("count_bits(a - 1 & ~a) if a else ~0"),
    "s_pack_ll_b32_b16": Arithmetic("u16(a) | b << 16"),
    "s_pack_lh_b32_b16": Arithmetic("u16(a) | b & 0xFFFF0000"),
    "s_pack_hl_b32_b16": Arithmetic("a >> 16 | b << 16"),
    "s_pack_hh_b32_b16": Arithmetic("a >> 16 | b & 0xFFFF0000"),
    "s_sext_i32_i8": Arithmetic("shift_signed(a << 24, 24)"),
    "s_sext_i32_i16": Arithmetic("short(a)"),
    **{f"s_lshl{n}_add_u32": Arithmetic(f"(a << {n}) + b") for n in (1, 2, 3, 4)},
}
_VECTOR = {
    "v_mov_b32": Arithmetic("a"),
    "v_mov_b64": Arithmetic("a", "a_hi"),
    "v_accvgpr_read_b32": Arithmetic("a"),
    "v_accvgpr_write_b32": Arithmetic("a"),
    "v_cndmask_b32": Arithmetic("b if mask else a"),
    "v_readlane_b32": Arithmetic("read_lane(a, b)"),
    "v_readfirstlane_b32": Arithmetic("first_lane(a, exec, exec_hi)"),
    "v_writelane_b32": Arithmetic("write_lane(d, a, b)"),
    "v_add_u32": Arithmetic("a + b"),
    "v_sub_u32": Arithmetic("a - b"),
    "v_subrev_u32": Arithmetic("b - a"),
    "v_add_co_u32": Arithmetic("a + b", mask="r < a"),
    "v_sub_co_u32": Arithmetic("a - b", mask="a < b"),
    "v_subrev_co_u32": Arithmetic("b - a", mask="b < a"),
    "v_addc_co_u32": Arithmetic("a + b + mask"),
    "v_mul_lo_u32": Arithmetic("a * b"),
    "v_mul_hi_u32": Arithmetic("multiply_high(a, b)"),
    "v_mul_u32_u24": Arithmetic("u24(a) * u24(b)"),
    "v_mul_i32_i24": Arithmetic("i24(a) * i24(b)"),
    "v_mad_u32_u24": Arithmetic("u24(a) * u24(b) + c"),
    "v_and_b32": Arithmetic("a & b"),
    "v_or_b32": Arithmetic("a | b"),
    "v_xor_b32": Arithmetic("a ^ b"),
    "v_not_b32": Arithmetic("~a"),
    "v_lshlrev_b32": Arithmetic("b << a"),
    "v_lshrrev_b32": Arithmetic("b >> a"),
    "v_ashrrev_i32": Arithmetic("shift_signed(b, a)"),
    "v_lshl_add_u32": Arithmetic("(a << b) + c"),
    "v_lshl_or_b32": Arithmetic("a << b | c"),
    "v_add3_u32": Arithmetic("a + b + c"),
    "v_bfe_u32": Arithmetic("a >> b & ones(c)"),
    "v_bfe_i32": Arithmetic("shift_signed(shift_signed(a, b) << 0 - c, 0 - c) if c & 31 else 0"),
    "v_bfi_b32": Arithmetic("a & b | ~a & c"),
    "v_bfm_b32": Arithmetic("ones(a) << b"),
    "v_bfrev_b32": Arithmetic("reverse(a)"),
    "v_bcnt_u32_b32": Arithmetic("count_bits(a) + b"),
    "v_perm_b32": Arithmetic("permute(a, b, c)"),
    "v_alignbit_b32": Arithmetic("b >> c | a << 1 << ~c"),
    "v_bitop3_b32": Arithmetic("bitwise(a, b, c, bitop3)"),
    "v_bitop2_b32": Arithmetic("bitwise(a, b, 0, bitop3)"),
    "v_and_or_b32": Arithmetic("a & b | c"),
    "v_or3_b32": Arithmetic("a | b | c"),
    "v_xor3_b32": Arithmetic("a ^ b ^ c"),
    "v_xnor_b32": Arithmetic("~(a ^ b)"),
    "v_xad_u32": Arithmetic("(a ^ b) + c"),
    "v_add_lshl_u32": Arithmetic("a + b << c"),
    "v_add_i32": Arithmetic("a + b"),
    "v_sub_i32": Arithmetic("a - b"),
    "v_subb_co_u32": Arithmetic("a - b - mask"),
    "v_subbrev_co_u32": Arithmetic("b - a - mask"),
    "v_accvgpr_mov_b32": Arithmetic("a"),
    "v_lshl_b32": Arithmetic("a << b"),
    "v_lshr_b32": Arithmetic("a >> b"),
    "v_ashr_i32": Arithmetic("shift_signed(a, b)"),
    "v_mul_lo_i32": Arithmetic("a * b"),
    "v_mul_hi_i32": Arithmetic(_SIGNED_HIGH),
    "v_mul_hi_u32_u24": Arithmetic("multiply_high(u24(a), u24(b))"),
    "v_mad_i32_i24": Arithmetic("i24(a) * i24(b) + c"),
    "v_mad_u32": Arithmetic("a * b + c"),
    "v_mad_u32_u16": Arithmetic("u16(a) * u16(b) + c"),
    "v_mad_i32_i16": Arithmetic("short(a) * short(b) + c"),
    "v_add_u64": Arithmetic("a + b", "a_hi + b_hi + (r < a)"),
    "v_lshl_add_u64": Arithmetic("(a << b) + c", "(a_hi << b | a >> 1 >> ~b) + c_hi + (r < c)"),
    **{
        f"v_mad_{kind}u64_u32": Arithmetic("a * b + c", "multiply_high(a, b) + c_hi + (r < c)")
        for kind in ("", "co_", "nc_")
    },
    **{f"v_mad_{kind}i64_i32": Arithmetic("a * b + c") for kind in ("", "co_", "nc_")},
    "v_mbcnt_lo_u32_b32": Arithmetic("count_bits(a & (ones(lane) if lane < 32 else ~0)) + b"),
    "v_mbcnt_hi_u32_b32": Arithmetic("count_bits(a & (0 if lane < 32 else ones(lane))) + b"),
}
_NARROW = {
    "v_mov_b16": "a",
    "v_add_u16": "a + b",
    "v_sub_u16": "a - b",
    "v_subrev_u16": "b - a",
    "v_mul_lo_u16": "a * b",
    "v_mad_u16": "a * b + c",
    "v_mad_legacy_u16": "a * b + c",
    "v_and_b16": "a & b",
    "v_or_b16": "a | b",
    "v_xor_b16": "a ^ b",
    "v_not_b16": "~a",
    "v_cndmask_b16": "b if mask else a",
    "v_bitop3_b16": "bitwise(a, b, c, bitop3)",
    "v_lshlrev_b16": "b << (a & 15)",
    "v_lshrrev_b16": "u16(b) >> (a & 15)",
    "v_ashrrev_i16": "shift_signed(short(b), a & 15)",
}
"""Only the low half of these results is sure. What the other half holds depends on the target."""


@cache
def arithmetic_table() -> dict[str, Arithmetic]:
    """By `Opcode.operation`."""
    table = _SCALAR | _VECTOR
    table |= {name: Arithmetic(formula, is_narrow=True) for name, formula in _NARROW.items()}
    table["v_cvt_u32_u16"] = Arithmetic("u16(a)")
    for name, halves in (("v_lshlrev_b64", _LEFT_64), ("v_lshrrev_b64", _RIGHT_64)):
        low, high = (half.translate(str.maketrans("ab", "ba")) for half in halves)
        table[name] = Arithmetic(low, high)
    for name, formula in (
        ("mov", "a"),
        ("cmov", "a if scc else d"),
        ("cselect", "a if scc else b"),
    ):
        table[f"s_{name}_b32"] = Arithmetic(formula)
        table[f"s_{name}_b64"] = Arithmetic(formula, _upper(formula))
    for name, formula in _BITWISE.items():
        table[f"s_{name}_b32"] = Arithmetic(formula, scc="r != 0")
        table[f"s_{name}_b64"] = Arithmetic(formula, _upper(formula), "r | r_hi != 0")
        low = formula.replace("b", "exec")
        table[f"s_{name}_saveexec_b32"] = Arithmetic("exec", scc=f"({low}) != 0", exec=low)
        any_left = f"({low}) | ({_upper(low)}) != 0"
        table[f"s_{name}_saveexec_b64"] = Arithmetic(
            "exec", "exec_hi", any_left, exec=low, exec_hi=_upper(low)
        )
    for kind, order, short in (("u32", "", "b & 0xFFFF"), ("i32", "signed", "short(b)")):
        for name, relation in _RELATIONS.items():
            rank = "" if relation in ("==", "!=") else order
            test = f"{rank}(a) {relation} {rank}(b)"
            table[f"s_cmp_{name}_{kind}"] = Arithmetic(scc=test)
            table[f"s_cmpk_{name}_{kind}"] = Arithmetic(scc=test.replace("(b)", f"({short})"))
            table[f"v_cmp_{name}_{kind}"] = table[f"v_cmpx_{name}_{kind}"] = Arithmetic(mask=test)
            half = "short" if order else "u16"
            narrow = Arithmetic(mask=f"{rank}({half}(a)) {relation} {rank}({half}(b))")
            table[f"v_cmp_{name}_{kind[0]}16"] = table[f"v_cmpx_{name}_{kind[0]}16"] = narrow
        for name, relation in (("min", "<"), ("max", ">")):
            chosen = Arithmetic(f"a if {order}(a) {relation} {order}(b) else b")
            table[f"s_{name}_{kind}"] = table[f"v_{name}_{kind}"] = chosen
    return table


def _upper(formula: str) -> str:
    return re.sub(r"\b([abd]|exec)\b", r"\1_hi", formula)
