"""Hover and hints on `s_nop`."""

import pytest

from analysis.checking import PATH, analyse

MFMA = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]"
OTHER = "v_mfma_f32_16x16x16f16 a[8:11], v[4:5], v[6:7], a[8:11]"
READ = "v_accvgpr_read_b32 v9, a0"


def remark_on_second(*lines, cpu="gfx942"):
    (step,) = analyse(cpu, "\n".join([*lines, "s_endpgm"])).steps(PATH, 1, 2)
    (remark,) = (each for each in step.remarks if "separate" in each.text or "fills" in each.text)
    return remark


@pytest.mark.parametrize(
    ("lines", "hint"),
    [
        ([MFMA, "s_nop 9", READ], "3 spare"),
        ([MFMA, "s_nop 6", READ], "none spare"),
        ([MFMA, "s_nop 4", READ], "2 short"),
        ([MFMA, "s_nop 3"], "4 spare"),
        ([MFMA, "s_nop 6", "s_cbranch_scc0 .L", "s_nop 7", ".L:", READ], "1 spare"),
        # The second MFMA would wait three states for the first in any case.
        ([MFMA, "s_nop 6", OTHER, READ], "1 spare"),
        (["v_cmp_eq_u32 vcc, 0, v1", "s_nop 1", "v_cndmask_b32 v2, 0, v4"], "2 spare, llc keeps 2"),
    ],
)
def test_hint(lines, hint):
    assert remark_on_second(*lines).hint == hint


def test_hover_says_what_it_separates():
    remark = remark_on_second(MFMA, "s_nop 9", READ)
    assert remark.text.startswith(
        "It fills 10 wait states and separates `v_mfma_f32_16x16x16f16` from `v_accvgpr_read_b32`,"
        " which need 7 wait states. 3 of its states are spare."
    )
    assert [span.line for span, _ in remark.related] == [0, 2]


def test_a_nop_that_may_end_a_clause_is_not_called_spare():
    load = "global_load_dword v0, v[2:3], off"
    remark = remark_on_second(load, "s_nop 0", "global_load_dword v2, v[4:5], off")
    assert not remark.hint
    assert "XNACK" in remark.text


def test_a_wait_that_fills_a_state_says_so():
    remark = remark_on_second("s_mov_b32 m0, 0", "s_waitcnt vmcnt(0)", "s_sendmsg sendmsg(1)")
    assert "separates `s_mov_b32` from `s_sendmsg`" in remark.text


def test_a_nop_that_ends_a_hazard_names_no_distance():
    lines = "global_load_dword v1, v0, s[4:5]", "v_nop", "s_mov_b32 s4, 0"
    remark = remark_on_second(*lines, cpu="gfx1010")
    assert "separates `global_load_dword` from `s_mov_b32`. None is spare." in remark.text
