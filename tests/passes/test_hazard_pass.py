"""post-RA-hazard-rec against llc itself, on seeded random functions, and its notes."""

import re
from random import Random

import pytest

from mir.harness import bodies, findings, function, inserted, llc_as_run, run_line
from tools import needs

PASS = "-run-pass=post-RA-hazard-rec"
X, MX = "implicit $exec", "implicit $mode, implicit $exec"

# `v`, `s` or `a` and a width stand for a register that is drawn anew; `d` repeats the first one.
EVERYWHERE = [
    f"<v1> = V_MOV_B32_e32 <v1>, {X}",
    f"<v1> = V_ADD_F32_e32 <s1>, <v1>, {MX}",
    f"<v1> = V_RCP_F32_e32 <v1>, {MX}",
    f"<s1> = V_READFIRSTLANE_B32 <v1>, {X}",
    "<s1> = V_READLANE_B32 <v1>, <s1>",
    f"V_CMP_EQ_U32_e32 <v1>, <v1>, implicit-def $vcc, {X}",
    f"<v1> = V_CNDMASK_B32_e32 <v1>, <v1>, implicit $vcc, {X}",
    f"<v1> = V_DIV_FMAS_F32_e64 0, <v1>, 0, <v1>, 0, <v1>, 0, 0, implicit $vcc, {MX}",
    "<s1> = S_MOV_B32 <s1>",
    "$exec_lo = S_MOV_B32 <s1>",
    "$m0 = S_MOV_B32 0",
    "S_SETREG_B32 <s1>, 1, implicit-def $mode, implicit $mode",
    "<s1> = S_GETREG_B32 1, implicit $mode",
    "<s1> = S_LOAD_DWORD_IMM <s2>, 0, 0",
    f"<v1> = BUFFER_LOAD_DWORD_OFFEN <v1>, <s4>, <s1>, 0, 0, 0, {X}",
    f"BUFFER_STORE_DWORDX4_OFFSET <v4>, <s4>, 0, 0, 0, 0, {X}",
    f"<v1> = DS_READ_B32 <v1>, 0, 0, implicit $m0, {X}",
    "S_NOP 1",
    "<v1> = IMPLICIT_DEF",
]
GFX9 = [
    f"<v1> = V_MOV_B32_dpp <d>, <v1>, 273, 15, 15, 0, {X}",
    f"V_CMPX_EQ_U32_e32 <v1>, <v1>, implicit-def $vcc, implicit-def $exec, {X}",
    f"S_SENDMSG 1, implicit $m0, {X}",
    f"<v1> = V_PK_ADD_F16 8, <v1>, 8, <v1>, 0, 0, 0, 0, 0, {MX}",
    f"GLOBAL_LOAD_LDS_DWORD <v2>, 0, 0, implicit $m0, {X}",
]
CDNA = [
    *GFX9,
    f"<a4> = V_MFMA_F32_4X4X1F32_e64 <v1>, <v1>, <a4>, 0, 0, 0, {MX}",
    f"<a4> = V_MFMA_F32_16X16X16F16_e64 <v2>, <v2>, <d>, 0, 0, 0, {MX}",
    f"<v1> = V_ACCVGPR_READ_B32_e64 <a1>, {X}",
    f"<a1> = V_ACCVGPR_WRITE_B32_e64 <v1>, {X}",
    f"<v1> = V_DOT2C_F32_F16_e32 <v1>, <v1>, <d>, {MX}",
]
CDNA2 = [
    *CDNA,
    f"<v2> = V_MFMA_F64_4X4X4F64_vgprcd_e64 <v2>, <v2>, <v2>, 0, 0, 0, {MX}",
    f"<v4> = V_MFMA_F32_16X16X4F32_vgprcd_e64 <v1>, <v1>, <v4>, 0, 0, 0, {MX}",
    f"<v2> = V_LSHLREV_B64_e64 $vgpr15, <v2>, {X}",
    f"<v2> = V_LSHLREV_B64_e64 $vgpr15, <d>, {X}",
]
RDNA = [
    f"V_CMPX_EQ_U32_nosdst_e32 <v1>, <v1>, implicit-def $exec, {X}",
    f"<v1> = V_PERMLANE16_B32_e64 0, <v1>, 0, <s1>, 0, <s1>, <d>, 0, {X}",
    f"<v1> = FLAT_LOAD_DWORD <v2>, 0, 0, implicit $flat_scr, {X}",
    "S_WAITCNT_DEPCTR 65438",
    "S_WAITCNT 0",
]
RDNA3 = [*RDNA, f"EXP 12, <v1>, <v1>, <v1>, <v1>, 0, 0, 15, {X}", "S_SETPRIO 1"]
GFX11 = [*RDNA3, f"<v1> = LDS_PARAM_LOAD 0, 0, 0, implicit $m0, {X}"]
WAVE64 = [
    *GFX11,
    f"<v1> = V_CNDMASK_B32_e64 0, <v1>, 0, <v1>, <s2>, {X}",
    f"<s2> = V_CMP_EQ_U32_e64 <v1>, <v1>, {X}",
    f"<v1> = V_ADD_F32_e32 <v1>, <v1>, {MX}",
]
WMMA, PLAIN = "early-clobber <v8> = V_WMMA_", f"0, 0, 0, 0, {X}"
SCALED_WMMA = (
    f"{WMMA}SCALE_F32_16X16X128_F8F6F4_f4_f4_w32_twoaddr <v8>, <v8>, 0, <d>, <v1>, <v1>, "
    f"4, 4, 0, 0, 0, 0, {PLAIN}"
)
GFX1250 = [
    *RDNA,
    f"<v1>, <v1> = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx1250 <v1>, <v1>, {X}",
    "$sgpr102 = S_MOV_B32 0",
    "<s1> = S_MOV_B32 $src_flat_scratch_base_lo",
    "<s1> = S_GETREG_B32 2, implicit $mode",
]
INTEGER_DOT = f"<v1> = V_DOT4_I32_I8 8, <v1>, 8, <v1>, 8, <v1>, 0, 0, 0, {X}"
POOLS = {
    "gfx600": [],
    "gfx803": GFX9[:3],
    "gfx900": GFX9,
    "gfx900 -mattr=-xnack": GFX9,
    "gfx908": CDNA,
    "gfx90a": CDNA2,
    "gfx942": CDNA2,
    "gfx942 -mattr=-xnack": [*CDNA2, *[INTEGER_DOT] * 6],
    "gfx950": CDNA2,
    "gfx1010": RDNA,
    "gfx1100": GFX11,
    "gfx1100 -mattr=+wavefrontsize64": WAVE64,
    "gfx1150": GFX11,
    "gfx1200": [*RDNA3, f"<v1> = DS_PARAM_LOAD 0, 0, 0, 1, implicit $m0, {X}"],
    "gfx1250": [*GFX1250, f"{WMMA}F32_16X16X32_F16_w32_twoaddr 8, <v8>, 8, <v8>, 8, <d>, {PLAIN}"],
    "gfx1250 -mattr=-xnack": [*RDNA[:3], SCALED_WMMA],
    "gfx1251": [*GFX1250, f"{WMMA}I32_16X16X64_IU8_w32_twoaddr 8, <v8>, 8, <v8>, <d>, {PLAIN}"],
}
LENGTHS = (1, 1, 2, 2, 3, 3, 4, 4, 24)
BRANCHES = [{}, {0: 2}, {1: 1}, {0: 2, 2: 1}, {1: 3, 2: 0}]


def drawn(line, rng):
    registers = []

    def draw(placeholder):
        if placeholder[1] == "d":
            return registers[0]
        width = int(placeholder[2])
        first = rng.randrange(8, 13, min(width, 4 if placeholder[1] == "s" else 2))
        registers.append("$" + "_".join(f"{placeholder[1]}gpr{first + n}" for n in range(width)))
        return registers[-1]

    return re.sub(r"<([vsad])(\d?)>", draw, line)


def random_function(name, pool, rng):
    hand, branches, lines = rng.sample(pool, 6), rng.choice(BRANCHES), []
    for block in range(4):
        lines += [
            f"bb.{block}:",
            *(drawn(rng.choice(hand), rng) for _ in range(rng.choice(LENGTHS))),
        ]
        if block in branches:
            lines.append(f"S_CBRANCH_SCC1 %bb.{branches[block]}, implicit undef $scc")
    return function("\n".join([*lines, "S_ENDPGM 0"]), name)


@needs("llc-22")
@pytest.mark.parametrize("processor", POOLS)
def test_against_llc(processor):
    rng, pool = Random(processor), EVERYWHERE + 2 * POOLS[processor]
    text = run_line(processor, PASS)
    text += "".join(random_function(f"f{n}", pool, rng) for n in range(120))
    predicted = bodies(inserted(text))
    printed = bodies(llc_as_run(text).replace("$vcc_lo", "$vcc"))
    assert printed != bodies(text)
    assert [name for name in printed if predicted[name] != printed[name]] == []


def notes(cpu, code, flags=""):
    text = run_line(cpu, f"{PASS} {flags}") + function(code)
    return [each.message for each in findings(text, "wait-added", "wait-changed", "wait-removed")]


def test_a_note_names_both_instructions_and_both_distances():
    assert notes("gfx900", f"$m0 = S_MOV_B32 0\nS_SENDMSG 1, implicit $m0, {X}") == [
        "`S_NOP 0` added: `S_SENDMSG` comes too soon after `S_MOV_B32` on line 7 writes `$m0`;"
        " 1 wait state must stand between them, and there is none"
    ]


def test_a_note_explains_a_broken_clause():
    loads = """
        $sgpr2 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0
        $sgpr0 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 0, 0
    """
    (note,) = notes("gfx900", loads)
    assert "XNACK" in note
    assert notes("gfx900", loads, "-mattr=-xnack") == []


def test_a_note_explains_a_changed_operand():
    code = f"$vgpr1 = V_MOV_B32_e32 0, {X}\n$vgpr1 = LDS_PARAM_LOAD 0, 0, 15, implicit $m0, {X}"
    (note,) = notes("gfx1100", code)
    assert "must wait for `V_MOV_B32_e32` on line 7" in note


def test_a_check_line_that_misses_the_nop_is_stale():
    code = f"""
        ; CHECK: S_MOV_B32
        ; CHECK-NEXT: S_NOP 1
        $m0 = S_MOV_B32 0
        S_SENDMSG 1, implicit $m0, {X}
    """
    text = run_line("gfx900", PASS, check="") + function(code)
    assert len(findings(text, "stale-check")) == 1
    assert findings(text.replace("S_NOP 1", "S_NOP 0"), "stale-check") == []
