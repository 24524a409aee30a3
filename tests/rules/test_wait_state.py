"""`wait-state`: its message, the paths that decide, and edits."""

import random

import pytest

from analysis.checking import PATH, analyse, check, check_fix, fixed_lines, lines_of
from rules.hazardous import (
    ACC_READ,
    CMPX,
    DPP,
    LDS,
    LOAD,
    M0,
    WRITE,
    XDL,
    XDL_OTHER,
    short,
)
from waitlens_engine.base.options import Host, Options
from waitlens_engine.session import Session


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
