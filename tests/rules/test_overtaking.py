"""Missing waits that no register shows."""

import pytest

from analysis.checking import check, check_fix, findings

RELEASE = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
MARK = ";^ missing-wait: "


@pytest.mark.parametrize("release", [RELEASE, "s_sendmsg 3"])
@pytest.mark.parametrize(
    "store", ["scratch_store_b32 off, v2, s32", "s_swappc_b64 s[30:31], s[4:5]"]
)
def test_vgprs_are_not_released_under_a_scratch_store(store, release):
    check("gfx1200", f"{store}\n{release}\n{MARK}storecnt(0)\ns_endpgm")
    check("gfx1200", f"{store}\ns_wait_storecnt 0\n{release}\ns_endpgm")


def test_other_stores_may_outlast_the_vgprs():
    check("gfx1100", f"global_store_b32 v[0:1], v2, off\n{RELEASE}\ns_endpgm")


SCALAR, COMPARE, WAIT = (
    "s_load_dword s4, s[0:1], 0",
    "v_cmp_eq_u32 vcc, 0, v0",
    "s_waitcnt lgkmcnt(0)",
)


@pytest.mark.parametrize(
    ("cpu", "lines", "count"),
    [
        ("gfx700", [SCALAR, COMPARE], 1),
        ("gfx700", [SCALAR, COMPARE, WAIT], 1),
        ("gfx700", [COMPARE, SCALAR, WAIT], 1),
        ("gfx700", [SCALAR, WAIT, COMPARE], 0),
        ("gfx803", [SCALAR, COMPARE], 0),
    ],
)
def test_a_scalar_load_corrupts_vccz_until_vcc_is_written(cpu, lines, count):
    text = "\n".join([*lines, "s_cbranch_vccz done", "done: s_endpgm"])
    assert len(findings(cpu, text, "missing-wait")) == count


def test_the_fix_of_vccz_writes_vcc_again():
    added = f"+ {WAIT}\n+ s_mov_b64 vcc, vcc"
    check_fix(
        "gfx700", f"  {SCALAR}\n  {COMPARE}\n{added}\n  s_cbranch_vccz done\n  done: s_endpgm"
    )


@pytest.mark.parametrize(
    ("store", "count"),
    [
        ("v_mov_b32 v1, 0\nglobal_store_dword v1, v2, s[4:5] offset:16", 1),
        ("v_mov_b32 v1, 4\nglobal_store_dword v1, v2, s[4:5] offset:16", 1),
        ("v_mov_b32 v1, 8\nglobal_store_dword v1, v2, s[4:5] offset:16", 0),
        ("v_mov_b32 v1, 0\nglobal_store_dword v1, v2, s[4:5] offset:12", 0),
        ("v_mov_b32 v1, 0\nglobal_store_dwordx2 v1, v[2:3], s[4:5] offset:12", 1),
        ("v_mov_b32 v1, 0\nglobal_store_dword v1, v2, s[6:7] offset:16", 0),
        ("global_store_dword v1, v2, s[4:5] offset:16", 0),
        ("v_mov_b32 v0, s4\nv_mov_b32 v1, s5\nflat_store_dword v[0:1], v2 offset:16", 1),
        ("v_mov_b32 v0, s4\nv_mov_b32 v1, s7\nflat_store_dword v[0:1], v2 offset:16", 0),
    ],
)
def test_a_store_overtakes_a_scalar_load_of_provably_the_same_word(store, count):
    text = f"s_load_dwordx2 s[8:9], s[4:5], 16\n{store}\ns_endpgm"
    assert len(findings("gfx900", text, "missing-wait")) == count


def test_a_pointer_that_moves_on_is_another_word_in_the_next_trip():
    body = "global_store_dword v1, v2, s[4:5]\ns_waitcnt lgkmcnt(0)\ns_load_dword s8, s[4:5], 0"
    loop = f"v_mov_b32 v1, 0\nloop:\n{body}\n{{}}\ns_cbranch_cdbgsys loop\ns_endpgm"
    assert not findings("gfx900", loop.format("s_add_u32 s4, s4, 4"), "missing-wait")
    assert findings("gfx900", loop.format("s_nop 0"), "missing-wait")


def test_the_wait_before_such_a_store_is_not_needless():
    store = "v_mov_b32 v1, 0\nglobal_store_dword v1, v2, s[4:5]"
    check("gfx900", f"s_load_dword s8, s[4:5], 0\n{WAIT}\n{store}\ns_endpgm", needless=True)


@pytest.mark.parametrize(
    ("cpu", "offset", "count"), [("gfx803", 0x40, 1), ("gfx700", 0x10, 1), ("gfx803", 0x44, 0)]
)
def test_flat_needs_both_counters_where_its_address_is_in_the_lds_aperture(cpu, offset, count):
    text = f"""
        s_load_dword s6, s[4:5], {offset}
        s_waitcnt lgkmcnt(0)
        s_cselect_b32 s6, s6, 0
        v_mov_b32 v1, s6
        later: flat_load_dword v4, v[0:1]
        s_waitcnt vmcnt(0)
        v_mov_b32 v5, v4
        s_endpgm
    """
    assert [each.wait for each in findings(cpu, text, "missing-wait")] == [{"lgkmcnt": 0}] * count


SYNC = "ds_gws_barrier v0 gds"


@pytest.mark.parametrize("cpu", ["gfx700", "gfx90a", "gfx1100"])
def test_a_wave_sync_is_followed_by_its_wait(cpu):
    check(cpu, f"{SYNC}\ns_mov_b32 s0, 0\n{MARK}lgkmcnt(0)\n{WAIT}\ns_nop 0\ns_endpgm")
    check(cpu, f"{SYNC}\ns_waitcnt vmcnt(0)\n{WAIT}\ns_mov_b32 s0, 0\ns_endpgm")


def test_a_wave_sync_that_the_processor_lacks_is_only_not_analysed():
    check("gfx1200", f"{SYNC}\n;^ not-analysed\ns_mov_b32 s0, 0\ns_endpgm")


def test_the_wait_of_a_wave_sync_is_added_and_never_loosened():
    check_fix("gfx90a", f"""
      {SYNC}
    + {WAIT}
      s_mov_b32 s0, 0
      s_endpgm
    """, unsafe=True)  # fmt: skip
