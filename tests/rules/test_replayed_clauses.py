"""`wait-state` in a run of memory instructions that XNACK may replay."""

import pytest

from analysis.checking import check_fix, findings

XNACK = "gfx90a:xnack+"
LOAD = "global_load_dword v0, v[2:3], off"
OVERWRITES_ADDRESS = "global_load_dword v2, v[4:5], off"
IN_PLACE, SCALAR = "s_load_dwordx2 s[0:1], s[0:1], 0", "s_load_dword s8, s[4:5], 0"
STORE = "global_store_dword v[6:7], v8, off"


def severities(cpu, *lines):
    return [f.severity for f in findings(cpu, "\n".join([*lines, "s_endpgm"]), "wait-state")]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([LOAD, OVERWRITES_ADDRESS], ["error"]),
        ([LOAD, *["global_load_dword v1, v[6:7], off"] * 6, OVERWRITES_ADDRESS], ["error"]),
        ([IN_PLACE, SCALAR], ["error"]),
        ([SCALAR, IN_PLACE], ["error"]),
        ([LOAD, STORE], ["hint"]),
        ([IN_PLACE], []),
        ([IN_PLACE, LOAD], []),
        ([LOAD, "v_mov_b32 v9, 0", OVERWRITES_ADDRESS], []),
        ([LOAD, SCALAR, OVERWRITES_ADDRESS], []),
    ],
)
def test_clause(lines, expected):
    assert severities(XNACK, *lines) == expected


@pytest.mark.parametrize(
    ("cpu", "is_on"),
    [("gfx90a", False), ("gfx90a:xnack-", False), ("gfx902", True), ("gfx902:xnack-", False)],
)
def test_xnack_must_be_on(cpu, is_on):
    assert severities(cpu, LOAD, OVERWRITES_ADDRESS) == ["error"] * is_on


def test_a_gfx1250_kernel_must_ask_for_replay():
    descriptor = ".amdhsa_kernel k\n.end_amdhsa_kernel\nk:"
    asks = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1"
    clause = "s_load_b64 s[0:1], s[0:1], 0", "s_load_b32 s8, s[4:5], 0"
    assert severities("gfx1250", descriptor, *clause) == []
    assert severities("gfx1250", descriptor, asks, *clause) == ["error"]


def test_the_fix_ends_the_clause():
    check_fix(XNACK, f"""
      {LOAD}
    + s_nop 0
      {OVERWRITES_ADDRESS}
      s_endpgm
    """)  # fmt: skip


def test_an_idle_wait_that_ends_the_clause_stays():
    check_fix(XNACK, f"{LOAD}\ns_waitcnt lgkmcnt(0)\n{OVERWRITES_ADDRESS}\ns_endpgm", unsafe=True)
