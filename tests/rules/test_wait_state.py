"""`wait-state`: each row's distance, the paths that decide, the fixes, and what stays quiet."""

import random

import pytest

from analysis.checking import PATH, analyse, check, check_fix, findings, fixed_lines, lines_of
from waitlens_engine.base.options import Host, Options
from waitlens_engine.isa.wait_states import gcn_rows, mfma_rows, rdna_rows
from waitlens_engine.isa.wait_states.terms import Verdict
from waitlens_engine.session import Session

CMP, CMPX = "v_cmp_eq_u32 vcc, v0, v1", "v_cmpx_eq_u32 vcc, v0, v1"
READLANE, WRITE = "v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, v0"
DPP = "v_mov_b32_dpp v2, v1 row_shr:1"
M0, SETREG = "s_mov_b32 m0, s0", "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0"
STORE = "global_store_dwordx4 v[8:9], v[0:3], off"
DOT = "v_dot2_f32_f16 v1, v2, v3, v1"
XDL2 = "v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]"
XDL = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]"
XDL_OTHER = "v_mfma_f32_16x16x16f16 a[8:11], v[4:5], v[6:7], a[8:11]"
XDL_OVERLAPPING = "v_mfma_f32_16x16x16f16 a[8:11], v[4:5], v[6:7], a[2:5]"
XDL_FACTOR = "v_mfma_f32_16x16x16f16 a[8:11], a[0:1], v[6:7], a[8:11]"
SGEMM = "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]"
DGEMM = "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]"
F8F6F4 = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3]"
ACC_READ, ACC_WRITE = "v_accvgpr_read_b32 v9, a0", "v_accvgpr_write_b32 a0, v9"
TO_FP4 = "v_cvt_scalef32_pk_fp4_f32 v1, v2, v3, v4"
WMMA = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]"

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
    ("gfx1030", "global_atomic_fmax v[0:1], v2, off", "s_denorm_mode 0", 3),
    (
        "gfx1010",
        "image_sample_d v[20:23], [v0, v2, v4, v6, v8, v9], s[0:7], s[8:11] dmask:15 dim:2D",
        "buffer_load_dword v1, off, s[0:3], 0 offset:4",
        1,
    ),
]

RDNA_WMMA = "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]"
RDNA_FACTOR = "v_wmma_f32_16x16x16_f16 v[24:31], v[16:23], v[8:15], v[24:31]"
WAVE64 = "; waitlens: mattr=+wavefrontsize64"
BRANCH = "s_cbranch_scc0 .L\n.L:"
LOAD, LDS = "global_load_dword v1, v0, s[4:5]", "ds_read_b32 v2, v3"
VA_VDST, VM_VSRC = "s_waitcnt_depctr depctr_va_vdst(0)", "s_waitcnt_depctr depctr_vm_vsrc(0)"
SGPR_READ = "v_add_f32 v0, s4, v0"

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
]


def short(cpu, *lines):
    return findings(cpu, "\n".join([*lines, "s_endpgm"]), "wait-state")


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
    rows = (*gcn_rows.ROWS, *mfma_rows.ROWS, *rdna_rows.ROWS)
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
    ],
)
def test_quiet(cpu, lines):
    assert not short(cpu, *lines)


def test_message_names_both_instructions_and_both_distances():
    (found,) = short("gfx942", XDL, "s_nop 2", ACC_READ)
    assert found.message == (
        "`v_accvgpr_read_b32` reads `a0` too soon after `v_mfma_f32_16x16x16f16` on line 1 writes"
        " it: 7 wait states must stand between them, and there are 3. Make line 2 `s_nop 6`."
    )


def test_nop_counts_only_the_bits_that_the_hardware_reads():
    assert short("gfx900", CMPX, "s_nop 16", DPP)


def test_one_stalled_mfma_is_not_enough_and_its_wait_absorbs_an_earlier_nop():
    check_fix("gfx942", f"""
      {XDL}
      s_nop 0
      {XDL_OTHER}
    + s_nop 2
      {ACC_READ}
      s_endpgm
    """)  # fmt: skip


def test_the_shorter_way_into_a_join_decides():
    check_fix("gfx900", f"""
      {CMPX}
      s_cbranch_scc0 .Ljoin
      s_nop 7
      .Ljoin:
    + s_nop 3
      {DPP}
      s_endpgm
    """)  # fmt: skip


def test_the_way_round_a_loop_counts():
    check("gfx900", f"""
    .Lloop:
      {DPP}
    ; ^ wait-state
      {WRITE}
      s_cbranch_scc0 .Lloop
      s_endpgm
    """)  # fmt: skip


def test_a_filler_before_a_loop_serves_the_loop_too():
    check_fix("gfx942", f"""
      {XDL}
    + s_nop 6
      {ACC_READ}
      .Lloop:
      v_accvgpr_read_b32 v8, a1
      s_cbranch_scc0 .Lloop
      s_endpgm
    """)  # fmt: skip


def test_a_filler_late_in_a_loop_serves_the_next_trip_too():
    check_fix("gfx942", f"""
      .Lloop:
      v_accvgpr_read_b32 v8, a1
      {XDL}
    + s_nop 6
      {ACC_READ}
      s_cbranch_scc0 .Lloop
      s_endpgm
    """)  # fmt: skip


def test_a_local_call_is_followed():
    check("gfx900", f"""
      {CMPX}
      s_call_b64 s[30:31], .Lsub
      s_endpgm
    .Lsub:
      {DPP}
    ; ^ wait-state
      s_setpc_b64 s[30:31]
    """)  # fmt: skip


def test_a_run_of_reads_is_one_finding_unless_the_first_is_ignored():
    second = "v_accvgpr_read_b32 v8, a1"
    assert [f.span.line for f in short("gfx942", XDL, ACC_READ, second)] == [1]
    ignored = f"{ACC_READ} ; waitlens: ignore[wait-state]"
    found = analyse("gfx942", f"{XDL}\n{ignored}\n{second}\ns_endpgm").findings
    assert [(f.span.line, f.code) for f in found] == [(2, "wait-state")]


def test_the_filler_of_a_margin_hides_no_error_though_it_serves_for_both():
    low = "v_mov_b32_sdwa v5, v6 dst_sel:WORD_0"
    lines = [XDL, "s_nop 3", low, "v_mov_b32 v7, v5", ACC_READ]
    assert [(f.span.line, f.severity) for f in short("gfx942", *lines)] == [
        (3, "hint"),
        (4, "error"),
    ]
    assert fixed_lines("gfx942", lines) == [*lines[:3], "s_nop 0", *lines[3:]]


def test_each_quick_fix_is_enough_alone_and_fixing_all_adds_the_fewest():
    found = short("gfx942", XDL, WRITE, DPP, ACC_READ)
    assert [each.fix.edits[0].lines for each in found] == [("s_nop 1",), ("s_nop 4",)]
    check_fix("gfx942", f"""
      {XDL}
      {WRITE}
    + s_nop 1
      {DPP}
    + s_nop 2
      {ACC_READ}
      s_endpgm
    """)  # fmt: skip


@pytest.mark.parametrize(
    ("written", "longer"),
    [("s_nop 1", "s_nop 5"), ("S_NOP\t0x0 ; why", "S_NOP\t0x5 ; why")],
)
def test_a_nop_between_the_two_is_lengthened_in_its_own_style(written, longer):
    check_fix("gfx942", f"""
      {XDL}
    - {written}
    + {longer}
      s_mov_b32 s0, 0
      {ACC_READ}
      s_endpgm
    """)  # fmt: skip


def test_a_nop_that_is_an_expression_or_is_full_gets_a_neighbour():
    check_fix("gfx950", """
      v_mfma_f32_32x32x4_2b_f16 a[0:31], v[0:1], v[2:3], 0
      s_nop 15
    + s_nop 3
      v_accvgpr_read_b32 v9, a0
      v_cmpx_eq_u32 vcc, v0, v1
      s_nop 1+1
    + s_nop 0
      v_readfirstlane_b32 s4, v0
      s_endpgm
    """)  # fmt: skip


def test_a_body_is_fixed_if_all_its_expansions_agree():
    check_fix("gfx900", r"""
      .macro reduce r
        v_mov_b32 \r, v0
    +   s_nop 1
        v_mov_b32_dpp v9, \r row_shr:1
      .endm
      reduce v1
      reduce v2
      s_endpgm
    """)  # fmt: skip


def test_otherwise_the_filler_goes_above_the_call():
    check_fix("gfx900", r"""
      .macro shift r
        v_mov_b32_dpp v9, \r row_shr:1
      .endm
      shift v2
      v_mov_b32 v1, v0
    + s_nop 1
      shift v1
      s_endpgm
    """)  # fmt: skip


def test_where_an_offset_cannot_be_corrected_a_nop_may_grow_but_none_is_added():
    (pinned,) = short("gfx900", "s_cbranch_scc0 1+2", WRITE, DPP)
    assert pinned.fix is None
    (grown,) = short("gfx900", "s_cbranch_scc0 2+2", WRITE, "s_nop 0", DPP)
    assert grown.fix.edits[0].lines == ("s_nop 1",)


@pytest.mark.parametrize(
    ("cpu", "first", "second"),
    [
        ("gfx900", M0, "s_sendmsg sendmsg(MSG_INTERRUPT)"),
        ("gfx942", M0, "buffer_load_dword v1, s[8:11], 0 offen lds"),
    ],
)
def test_no_fix_deletes_a_wait_that_either_source_needs_as_a_state(cpu, first, second):
    check_fix(cpu, f"{first}\ns_waitcnt lgkmcnt(0)\n{second}\ns_endpgm", unsafe=True)


def test_a_wait_stays_if_the_pair_that_it_separates_begins_in_another_block():
    check_fix("gfx900", f"""
      {CMPX}
      s_cbranch_scc0 .Ljoin
      s_nop 7
      .Ljoin:
      s_nop 2
      s_waitcnt vmcnt(0)
      {DPP}
      s_endpgm
    """, unsafe=True)  # fmt: skip


def test_of_two_idle_waits_one_stays_to_fill_the_state():
    check_fix("gfx900", f"""
      {M0}
      s_waitcnt vmcnt(0)
    - s_waitcnt lgkmcnt(0)
      s_sendmsg sendmsg(MSG_INTERRUPT)
      s_endpgm
    """, unsafe=True)  # fmt: skip


POOLS = {
    "gfx942": [WRITE, DPP, CMPX, XDL, XDL_OTHER, ACC_READ, "s_nop 1", "s_waitcnt lgkmcnt(0)"],
    "gfx1010": [LOAD, LDS, "s_mov_b32 s4, 0", "v_mov_b32 v7, 0", "s_mov_b32 s0, 0"],
}


@pytest.mark.parametrize("cpu", POOLS)
@pytest.mark.parametrize("seed", range(6))
def test_edits_give_what_a_fresh_check_gives(cpu, seed):
    rng = random.Random(seed)
    pool = [*POOLS[cpu], "s_cbranch_scc1 .La", "s_cbranch_execnz .Lb"]
    lines = lines_of(
        ".La:\ns_cbranch_scc0 .Lb\ns_cbranch_vccz .La\n.Lb:\ns_cbranch_execz .Lb\ns_endpgm"
    )
    session, seen = Session(PATH, Host(), "asm"), 0
    for _ in range(40):
        at = rng.randrange(1, len(lines))
        if lines[at] in pool and rng.random() < 0.3:
            del lines[at]
        else:
            lines.insert(at, rng.choice(pool))
        edited = session.analyze(list(lines), Options(mcpu=cpu)).findings
        fresh = analyse(cpu, "\n".join(lines)).findings
        assert [(f.span, f.message) for f in edited] == [(f.span, f.message) for f in fresh]
        seen += sum(each.code == "wait-state" for each in fresh)
    assert seen


@pytest.mark.parametrize("edited", [0, -2])
def test_an_idle_wait_is_judged_again_when_a_neighbouring_block_changes(edited):
    lines = [M0, ".La:", "s_waitcnt vmcnt(0)", ".Lb:", "s_sendmsg sendmsg(1)", "s_endpgm"]
    # The rest keeps the same rows in play, and makes each label begin a block.
    rest = [M0, "s_cbranch_scc0 .La", "s_cbranch_scc0 .Lb", "s_sendmsg sendmsg(1)", "s_endpgm"]
    without = list(lines)
    without[edited] = "s_mov_b32 s1, s0"
    session = Session(PATH, Host(), "asm")
    for version, is_spare in ((without, True), (lines, False), (without, True)):
        found = session.analyze([*version[:-1], *rest], Options(mcpu="gfx900")).findings
        assert any(each.code == "redundant-wait" for each in found) == is_spare
