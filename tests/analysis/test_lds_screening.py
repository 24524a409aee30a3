"""The screening spares most kernels a close study, and never hides a race from it."""

import pytest

from analysis.checking import PATH, analyse
from rules.test_lds_race import FENCE, WAVE, codes, kernel, lds
from waitlens_engine.analysis.lds.screening import Screening
from waitlens_engine.analysis.lds.study import Student
from waitlens_engine.base.options import Host, Options
from waitlens_engine.session import Session

ONE_WAVE_SKIPS = f"{WAVE}\ns_cmp_eq_u32 s5, 0\ns_cbranch_scc1 met"


def counted(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or method(*given))
    return calls


@pytest.fixture
def studies(monkeypatch):
    return counted(monkeypatch, Student, "study")


@pytest.mark.parametrize(
    "detour", ["v_mov_b32 v7, 0", "v_cmpx_eq_u32 vcc, 1, v7\nv_mov_b32 v7, 0\ns_mov_b64 exec, -1"]
)
def test_waves_may_part_where_no_address_depends_on_it(detour, studies):
    body = f"{ONE_WAVE_SKIPS}\n{detour}\nmet:\nds_write_b32 v1, v0\nds_read_b32 v3, v2 offset:512"
    assert codes(kernel(body)) == []
    assert not studies


def test_waves_that_part_may_come_back_with_different_buffers():
    """On each path by itself, the write and the read are in different buffers."""
    swap = "v_xor_b32 v1, 512, v1\nv_xor_b32 v2, 512, v2"
    body = f"v_xor_b32 v2, 512, v2\n{ONE_WAVE_SKIPS}\n{swap}\nmet:"
    assert codes(kernel(f"{body}\nds_write_b32 v1, v0\nds_read_b32 v3, v2")) == ["lds-race"]


def test_a_constant_that_only_some_waves_have_set_parts_them_again():
    flag = f"s_mov_b32 s6, 0\n{ONE_WAVE_SKIPS}\ns_mov_b32 s6, 1\nmet:"
    arms = "ds_write_b32 v1, v0\ns_branch end\nother:\nds_read_b32 v3, v2\nend:"
    body = f"{flag}\ns_cmp_eq_u32 s6, 0\ns_cbranch_scc1 other\n{arms}\n{FENCE}"
    assert codes(kernel(body)) == ["lds-race"]


def test_a_wait_that_some_waves_skip_is_missing():
    body = f"ds_write_b32 v1, v0\n{ONE_WAVE_SKIPS}\ns_waitcnt lgkmcnt(0)\nmet:\ns_barrier"
    assert codes(kernel(f"{body}\nds_read_b32 v3, v2")) == ["lds-race"]


def test_a_new_branch_reruns_only_its_own_loop(monkeypatch):
    trip = f"ds_write_b32 v1, v0\n{FENCE}\nds_read_b32 v3, v2\n{FENCE}"
    padding = "\n".join(f"s_movk_i32 s9, {number}" for number in range(200))
    loops = [f"loop{n}:\n{trip}\n{padding}\ns_cbranch_scc1 loop{n}" for n in range(20)]
    lines = kernel("\n".join(["s_cmp_eq_u32 s4, 0", *loops])).split("\n")
    session, runs = Session(PATH, Host(), "asm"), counted(monkeypatch, Screening, "_run")

    def findings():
        found = session.analyze(list(lines), Options(mcpu="gfx942")).findings
        return [each for each in found if each.code.startswith(("lds-", "internal"))]

    assert not findings()
    assert len(runs) > 20
    runs.clear()
    start = lines.index("loop10:")
    lines[start + 1 : start + 1] = ["s_cbranch_scc0 on", "s_nop 0", "on:"]
    assert not findings()
    assert 0 < len(runs) < 8
    write = lines.index("on:") + 1
    lines[write + 1 : write + 2] = ["s_cbranch_scc0 late", "s_waitcnt lgkmcnt(0)", "late:"]
    assert findings() == lds("\n".join(lines)) != []


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("v_mov_b32 v7, 0\nds_read_b32 v3, v2 offset:1024", []),
        ("v_mov_b32 v7, 0\nds_read_b32 v3, v2", ["lds-race"]),
        ("v_mov_b32 v7, 0\nds_read_b32 v3, v4 offset:512", ["lds-race"]),
        ("v_mov_b32 v2, v4\nds_read_b32 v3, v2 offset:512", ["lds-race"]),
    ],
)
def test_blocks_of_one_rhythm_keep_their_own_offsets_and_addresses(second, expected):
    read = "ds_read_b32 v5, v2 offset:512"
    first = f"a:\n{read}\nv_mov_b32 v7, 0\n{read}"
    start = "v_subrev_u32 v4, 512, v2\nds_write_b32 v1, v0"
    assert codes(kernel(f"{start}\n{first}\nb:\n{read}\n{second}\nc:\n{FENCE}")) == expected


def test_a_new_count_is_screened_again():
    session, found = Session(PATH, Host(), "asm"), []
    for count in (0, 1, 2, 0):
        writes = "ds_write_b32 v1, v0\nds_write_b32 v2, v0 offset:512"
        text = kernel(f"{writes}\ns_waitcnt lgkmcnt({count})\ns_barrier\nds_read_b32 v3, v2")
        findings = session.analyze(text.split("\n"), Options(mcpu="gfx942")).findings
        found.append([each.code for each in findings if each.code.startswith("lds-")])
    assert found == [[], [], ["lds-race"], []]


def test_an_access_in_place_of_another_operation_is_studied():
    session, found = Session(PATH, Host(), "asm"), []
    start = f"{ONE_WAVE_SKIPS}\nds_read_b32 v4, v1 offset:512\nmet:\nds_write_b32 v1, v0"
    for middle in ("ds_bpermute_b32 v3, v2, v0", "ds_read_b32 v3, v2"):
        text = kernel(f"{start}\ns_branch on\non:\n{middle}\ns_branch end\nend:\n{FENCE}")
        findings = session.analyze(text.split("\n"), Options(mcpu="gfx942")).findings
        found.append([each.code for each in findings if each.code.startswith("lds-")])
    assert found == [[], ["lds-race"]]


def overstrong(body):
    found = analyse("gfx942", kernel(body)).findings
    return [each.wait for each in found if each.code == "overstrong-wait"]


@pytest.mark.parametrize(("padding", "expected"), [(0, [{"lgkmcnt": 1}]), (2000, [])])
def test_a_long_function_is_not_studied_for_a_hint_on_the_chance_that_unknowns_cancel(
    padding, expected
):
    moved = "v_add_u32 v1, s4, v1\ns_branch back\nback:\nv_subrev_u32 v1, s4, v1"
    writes = "ds_write_b32 v1, v0\nds_write_b32 v1, v0 offset:512"
    rest = "v_mov_b32 v7, 0\n" * padding
    assert overstrong(f"{moved}\n{writes}\n{FENCE}\nds_read_b32 v3, v2\n{rest}") == expected


def test_a_last_wait_needs_no_study(studies):
    body = "ds_write_b32 v1, v0\ns_barrier\nds_read_b32 v3, v2 offset:512\ns_waitcnt lgkmcnt(0)"
    assert not analyse("gfx942", kernel(body)).findings
    assert not studies
