"""The table of wait states: each row's distance and filler, and what stays quiet."""

import pytest

from rules.hazardous import (
    ACC_READ,
    ACC_WRITE,
    BRANCH,
    CMP,
    CMPX,
    DGEMM,
    DOT,
    DPP,
    F8F6F4,
    FP8_WMMA,
    LDS,
    LOAD,
    M0,
    MIXED_WMMA,
    RDNA_FACTOR,
    RDNA_WMMA,
    READLANE,
    SCALED_WMMA,
    SETREG,
    SGEMM,
    SGPR_READ,
    STORE,
    TO_FP4,
    VA_VDST,
    VM_VSRC,
    WAVE64,
    WMMA,
    WRITE,
    XDL,
    XDL2,
    XDL_FACTOR,
    XDL_OTHER,
    XDL_OVERLAPPING,
    short,
)
from waitlens_engine.isa.wait_states import cdna5_rows, gcn_rows, mfma_rows, rdna_rows
from waitlens_engine.isa.wait_states.terms import Verdict

DISTANCES = [
    ("gfx600", READLANE, "s_load_dword s8, s[4:5], 0", 4),
    ("gfx600", "s_mov_b32 s4, 0", "s_buffer_load_dword s8, s[4:7], 0", 4),
    ("gfx803", READLANE, "buffer_load_dword v1, off, s[4:7], 0", 5),
    ("gfx900", READLANE, "v_readlane_b32 s5, v1, s4", 4),
    ("gfx900", CMP, "v_div_fmas_f32 v2, v3, v4, v5", 4),
    ("gfx900", CMP, "v_mov_b32 v2, vccz", 5),
    ("gfx942", READLANE, "v_add_f32 v1, s4, v2", 2),
    ("gfx900", WRITE, DPP, 2),
    ("gfx900", WRITE, "v_add_f32 v2, v1, v3 quad_perm:[0,0,1,1]", 2),
    ("gfx900", CMPX, DPP, 5),
    ("gfx942", WRITE, "v_readfirstlane_b32 s4, v1", 1),
    ("gfx942", CMPX, "v_writelane_b32 v4, s0, 1", 4),
    ("gfx950", WRITE, "v_permlane32_swap_b32 v2, v1", 2),
    ("gfx950", CMPX, "v_permlane32_swap_b32 v2, v3", 4),
    ("gfx942", "v_exp_f32 v1, v0", "v_mov_b32 v2, v1", 1),
    ("gfx942", "v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]", "v_mov_b32 v2, v1", 1),
    ("gfx942", "v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1", "v_mov_b32 v2, v1", 1),
    ("gfx950", f"{TO_FP4} op_sel:[0,0,1,0]", "v_mov_b32 v2, v1", 1),
    ("gfx90a", STORE, WRITE, 1),
    ("gfx942", STORE, WRITE, 2),
    ("gfx942", "buffer_store_dwordx3 v[0:2], off, s[0:3], s4", WRITE, 1),
    ("gfx803", M0, "s_sendmsg sendmsg(MSG_INTERRUPT)", 1),
    ("gfx942", M0, "global_load_lds_dword v[2:3], off", 1),
    ("gfx90a", M0, "buffer_store_lds_dword s[0:3], 0 lds", 1),
    ("gfx90a", M0, "buffer_load_dword v1, s[8:11], 0 offen lds", 1),
    ("gfx900", SETREG, "s_getreg_b32 s1, hwreg(1)", 2),
    ("gfx700", SETREG, SETREG, 1),
    ("gfx900", SETREG, "s_setreg_imm32_b32 0x1801, 0", 2),
    ("gfx900", "s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0", "s_rfe_b64 s[2:3]", 1),
    ("gfx900", "s_setvskip 0, 0", "s_getreg_b32 s1, hwreg(HW_REG_MODE)", 2),
    ("gfx900", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0", WRITE, 2),
    ("gfx908", CMPX, XDL, 4),
    ("gfx908", WRITE, XDL, 2),
    ("gfx908", XDL, XDL_OVERLAPPING, 2),
    ("gfx908", XDL, XDL_FACTOR, 4),
    ("gfx908", XDL, ACC_READ, 10),
    ("gfx908", XDL, ACC_WRITE, 7),
    ("gfx908", XDL_OVERLAPPING, "v_accvgpr_write_b32 a2, 0", 5),
    ("gfx908", ACC_READ, "global_store_dword v[0:1], v9, off", 2),
    ("gfx908", ACC_READ, "ds_read_b32 v1, v9", 2),
    ("gfx908", ACC_WRITE, XDL, 1),
    ("gfx908", ACC_WRITE, ACC_READ, 3),
    ("gfx908", ACC_WRITE, ACC_WRITE, 3),
    ("gfx90a", CMPX, XDL, 4),
    ("gfx90a", WRITE, XDL, 2),
    ("gfx90a", DOT, "v_mov_b32 v2, v1", 3),
    ("gfx90a", DOT, "v_dot2_i32_i16 v4, v2, v3, v1", 3),
    ("gfx90a", DOT, WRITE, 3),
    ("gfx942", XDL2, XDL2, 2),
    ("gfx90a", DGEMM, DGEMM, 4),
    ("gfx90a", XDL, XDL_OVERLAPPING, 8),
    ("gfx942", XDL, XDL_OVERLAPPING, 5),
    ("gfx950", XDL, XDL_OVERLAPPING, 6),
    ("gfx942", XDL, XDL_FACTOR, 7),
    ("gfx90a", XDL, ACC_READ, 11),
    ("gfx942", XDL, ACC_READ, 7),
    ("gfx942", XDL, ACC_WRITE, 7),
    ("gfx942", SGEMM, ACC_READ, 10),
    ("gfx942", "v_mfma_f32_32x32x4_2b_f16 a[0:31], v[0:1], v[2:3], 0", ACC_READ, 19),
    ("gfx950", F8F6F4, ACC_READ, 12),
    ("gfx950", f"{F8F6F4} cbsz:4 blgp:4", ACC_READ, 8),
    ("gfx942", DGEMM, ACC_READ, 6),
    ("gfx942", DGEMM, "ds_write_b32 v5, a0", 9),
    ("gfx942", XDL_OVERLAPPING, "v_accvgpr_write_b32 a2, 0", 3),
    ("gfx942", DGEMM, "v_fma_f64 v[4:5], v[6:7], v[6:7], v[6:7]", 2),
    ("gfx1250", "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 24, 1), 1", "s_set_vgpr_msb 1", 1),
    ("gfx1030", "global_atomic_fmax v[0:1], v2, off", "s_denorm_mode 0", 3),
    (
        "gfx1010",
        "image_sample_d v[20:23], [v0, v2, v4, v6, v8, v9], s[0:7], s[8:11] dmask:15 dim:2D",
        "buffer_load_dword v1, off, s[0:3], 0 offset:4",
        1,
    ),
]


# What comes before, the fillers, and the second instruction.
FILLERS = [
    ("gfx908", f"{WRITE}\n{ACC_READ}", ["s_nop 0"], "ds_write_b32 v5, v1"),
    ("gfx90a", f"v_mov_b32 v6, 0\n{DGEMM}", ["s_nop 0"], "ds_write_b32 v5, v6"),
    ("gfx1010", LOAD, [VM_VSRC], "s_mov_b32 s4, 0"),
    ("gfx1010", "s_load_dword s8, s[4:5], 0", ["s_mov_b32 null, 0"], READLANE),
    (
        "gfx1010",
        "s_mov_b32 s0, exec_lo",
        ["s_waitcnt_depctr depctr_sa_sdst(0)"],
        "v_cmpx_eq_u32 0, v1",
    ),
    ("gfx1010", f"{LDS}\n{BRANCH}", ["s_waitcnt_vscnt null, 0x0"], LOAD),
    ("gfx1010", f"{LOAD}\n{BRANCH}", ["s_waitcnt_vscnt null, 0x0"], LDS),
    (
        "gfx1100",
        "v_cmpx_eq_u32 0, v1\nv_nop",
        ["v_mov_b32 v3, v3"],
        "v_permlane16_b32 v2, v3, s0, s1",
    ),
    ("gfx1100", f"{WRITE}\nv_mov_b32 v5, 0", [VA_VDST], "lds_param_load v1, attr0.x wait_vdst:2"),
    ("gfx1100", "ds_store_b32 v0, v1", [VM_VSRC], "lds_param_load v1, attr0.x"),
    ("gfx1100", "v_exp_f32 v1, v0\ns_nop 7", [VA_VDST], "v_mov_b32 v2, v1"),
    (
        "gfx1100",
        f"{WAVE64}\n{WRITE}\ns_mov_b64 exec, -1\nv_mov_b32 v2, 0",
        [VA_VDST],
        "v_add_f32 v3, v1, v2",
    ),
    ("gfx1100", f"{RDNA_WMMA}\ns_nop 7", ["v_nop"], RDNA_FACTOR),
    (
        "gfx1200",
        f"{SGPR_READ}\ns_mov_b32 s5, 0",
        ["s_wait_alu depctr_sa_sdst(0)"],
        "s_mov_b32 s0, s5",
    ),
    ("gfx1200", f"{SGPR_READ}\n{READLANE}", ["s_wait_alu depctr_va_sdst(0)"], SGPR_READ),
    (
        "gfx1200",
        "v_cndmask_b32 v0, v1, v2, vcc_lo\nv_cmp_eq_u32 vcc_lo, 0, v1",
        ["s_wait_alu depctr_va_vcc(0)"],
        "v_cndmask_b32 v0, v1, v2, vcc_lo",
    ),
    ("gfx1250", "v_exp_f32 v1, v0", ["v_nop"], "v_mov_b32 v2, v1"),
    ("gfx1250", "v_exp_f32 v1, v0", ["v_nop"], "v_mov_b32 v0, 0"),
    ("gfx1250", f"{WMMA}\n{WRITE.replace('v1', 'v40')}", ["v_nop"] * 3, "v_exp_f32 v41, v16"),
    ("gfx1250", WMMA, ["v_nop"] * 4, "v_mov_b32 v16, 0"),
    ("gfx1250", WMMA, ["v_nop"] * 4, WRITE),
    ("gfx1250", WMMA, ["v_nop"] * 5, WMMA.replace("v[0:7]", "v[16:23]")),
    ("gfx1250", FP8_WMMA, ["v_nop"] * 3, "v_mov_b32 v40, v32"),
    ("gfx1251", WMMA, ["v_nop"] * 8, "v_mov_b32 v40, v16"),
    ("gfx1251", FP8_WMMA, ["v_nop"] * 16, "v_mov_b32 v40, v32"),
    ("gfx1250", SCALED_WMMA, ["v_nop"] * 3, WRITE),
    ("gfx1250", MIXED_WMMA, ["v_nop"] * 4, "v_mov_b32 v16, 0"),
    ("gfx1250", WMMA.replace("32_f16", "64_fp8_fp8"), ["v_nop"], "v_mov_b32 v40, v16"),
    *(
        (
            "gfx1250",
            f"s_mov_b32 s{number}, 0",
            ["s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0)"],
            f"s_mov_b32 s0, src_flat_scratch_base_{half}",
        )
        for number, half in ((102, "lo"), (103, "hi"))
    ),
]


# llc keeps these apart, though the hardware may not need it.
MARGINS = [
    ("gfx906", "v_mov_b32 v2, 0", ["s_nop 1"], DPP),
    ("gfx906", "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)", ["s_nop 0"], DPP),
    ("gfx942", "v_mov_b32_sdwa v1, v2 dst_sel:WORD_0", ["s_nop 0"], "v_mov_b32 v2, v1"),
    ("gfx1250", "v_exp_f32 v1, v0\ns_mov_b32 s0, 0", ["v_nop"], "v_mov_b32 v2, v1"),
    ("gfx1250", f"{WMMA}\n" + WMMA.replace("16:23", "24:31"), ["v_nop"] * 3, "v_mov_b32 v40, v16"),
]


@pytest.mark.parametrize(("cpu", "first", "second", "distance"), DISTANCES)
def test_distance(cpu, first, second, distance):
    assert not short(cpu, first, *["s_nop 0"] * distance, second)
    (found,) = short(cpu, first, *["s_nop 0"] * (distance - 1), second)
    assert (found.span.line, found.severity) == (distance, "error")
    assert f": {distance} wait state" in found.message


@pytest.mark.parametrize(("cpu", "before", "fillers", "second"), FILLERS + MARGINS)
def test_filler(cpu, before, fillers, second):
    (found,) = short(cpu, before, second)
    assert found.severity == ("hint" if (cpu, before, fillers, second) in MARGINS else "error")
    assert list(found.fix.edits[0].lines) == fillers
    assert not short(cpu, before, *fillers, second)
    assert short(cpu, before, *fillers[1:], second)


def test_every_rule_has_an_example():
    programs = [(cpu, first, second) for cpu, first, second, _ in DISTANCES]
    programs += [(cpu, before, second) for cpu, before, _, second in FILLERS + MARGINS]
    notes = [short(*program)[0].related[0].message for program in programs]
    rows = (*cdna5_rows.ROWS, *gcn_rows.ROWS, *mfma_rows.ROWS, *rdna_rows.ROWS)
    titles = {row.title for row in rows if Verdict.ASSEMBLY in row.verdicts}
    assert {title for title in titles if not any(f"for {title} is" in n for n in notes)} == set()


@pytest.mark.parametrize(
    ("cpu", "lines"),
    [
        ("gfx1030", [WRITE, DPP]),
        ("gfx942", [XDL, XDL]),
        ("gfx90a", [DOT, DOT]),
        ("gfx900", ["global_store_dwordx2 v[8:9], v[0:1], off", WRITE]),
        ("gfx900", ["buffer_store_dwordx4 v[0:3], off, s[0:3], s4", WRITE]),
        ("gfx900", [SETREG, "s_getreg_b32 s1, hwreg(HW_REG_HW_ID)"]),
        ("gfx1010", [LDS, LOAD]),
        (
            "gfx1100",
            ["v_exp_f32 v1, v0", "v_exp_f32 v2, v0", "v_exp_f32 v3, v0", "v_mov_b32 v2, v1"],
        ),
        ("gfx1100", [WRITE, "v_mov_b32 v5, 0", "lds_param_load v1, attr0.x wait_vdst:1"]),
        ("gfx1200", ["s_mov_b32 s4, 0", SGPR_READ]),
        # Shipped kernels break these rules of LLVM.
        ("gfx906", [WRITE, "v_add_f32_dpp v1, v4, v1 row_mirror"]),
        ("gfx906", [WRITE, "v_xor_b32_dpp v1, v0, v0 quad_perm:[2,3,2,3] bank_mask:4"]),
        ("gfx906", [WRITE, "v_mov_b32 v1, v0 row_shl:4 bank_mask:0x5"]),
        ("gfx950", [f"{TO_FP4} op_sel:[0,0,0,0]", f"{TO_FP4} op_sel:[0,0,1,0]"]),
        ("gfx90a", [CMPX, "buffer_load_dword v1, off, s[4:7], 0"]),
        ("gfx908", [ACC_READ, "ds_write_b32 v0, v9"]),
        ("gfx942", [CMP, "v_cndmask_b32 v2, v3, v4, vcc"]),
        ("gfx942", ["v_pk_add_f32 v[0:1], v[2:3], v[4:5]", WRITE]),
        (
            "gfx942",
            ["v_mov_b32_sdwa v1, v2 dst_sel:WORD_0", "v_mov_b32_sdwa v1, v3 dst_sel:WORD_1"],
        ),
        ("gfx942", [M0, "buffer_load_dword v1, s[8:11], 0 offen lds"]),
        ("gfx942", [READLANE, "s_and_b32 s4, s4, 15", SGPR_READ]),
        ("gfx942", [CMPX, "s_mov_b64 exec, -1", READLANE]),
        ("gfx942", [XDL, XDL_OTHER, XDL_OTHER, ACC_READ]),
        ("gfx942", [WRITE, XDL_OTHER, XDL]),
        ("gfx1100", [WAVE64, "v_exp_f32 v1, v0", "v_mov_b32 v2, v1"]),
        ("gfx1250", ["v_exp_f32 v1, v0", "s_nop 0", "v_mov_b32 v2, v1"]),
        ("gfx1250", [SCALED_WMMA, "v_mov_b32 v40, 0"]),
    ],
)
def test_quiet(cpu, lines):
    assert not short(cpu, *lines)
