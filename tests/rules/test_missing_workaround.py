"""`missing-workaround`: the nops of llc's fixed sequences."""

import pytest

from analysis.checking import check, check_fix

EXPORT = "exp mrt0 v0, v1, v2, v3 done"
GDS = "ds_gws_barrier v0 gds\ns_waitcnt lgkmcnt(0)"


def test_the_end_after_a_gds_wait():
    check("gfx900", f"{GDS}\ns_endpgm\n; ^ missing-workaround")


def test_a_lowered_priority_gets_its_two_nops_before_the_end():
    check_fix("gfx1150", f"""
      {EXPORT}
      s_setprio 0
    + s_nop 1
      s_endpgm
    """)  # fmt: skip


def test_and_before_it_is_raised_again():
    check_fix("gfx1150", f"""
      {EXPORT}
      s_setprio 0
      s_waitcnt_expcnt null, 0
    + s_nop 1
      s_setprio 2
      s_endpgm
    """)  # fmt: skip


@pytest.mark.parametrize(
    ("cpu", "before"),
    [
        ("gfx900", f"{GDS}\nv_mov_b32 v1, 0"),
        ("gfx900", "ds_write_b32 v0, v1 gds\ns_waitcnt lgkmcnt(0)"),
        ("gfx1150", EXPORT),
        ("gfx1100", f"{EXPORT}\ns_setprio 0"),
    ],
)
def test_quiet(cpu, before):
    check(cpu, f"{before}\ns_endpgm")


@pytest.mark.parametrize("code", ["missing-workaround", "wait-state"])
def test_either_code_silences_it(code):
    check("gfx900", f"{GDS}\ns_endpgm ; waitlens: ignore[{code}]")
