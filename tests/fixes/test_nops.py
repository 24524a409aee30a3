"""Where a fix puts its wait states, and which ones no fix takes away."""

import pytest

from analysis.checking import check_fix
from rules.hazardous import ACC_READ, CMPX, DPP, M0, WRITE, XDL, short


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
