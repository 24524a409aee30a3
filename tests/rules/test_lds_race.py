"""`lds-race` and `lds-unverified`, by the shape of the code."""

import pytest

from analysis.checking import PATH, analyse, check, check_fix, findings, lines_of
from waitlens_engine.base.options import Host, Options
from waitlens_engine.session import Session

OWN_AND_NEIGHBOUR = "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 0x100, v1"
"""v1 is each work-item's own word, and v2 that of the same lane of the next wave."""
WAVE = "v_readfirstlane_b32 s5, v0\ns_lshr_b32 s5, s5, 6"
FENCE = "s_waitcnt lgkmcnt(0)\ns_barrier"
COPY = "global_load_lds_dword v[8:9], off"


def kernel(body, metadata=".reqd_workgroup_size: [128, 1, 1]"):
    entry = f"amdhsa.kernels:\n  - .symbol: k.kd\n    {metadata}"
    code = "\n".join(line.strip() for line in lines_of(body))
    function = f"k:\n{OWN_AND_NEIGHBOUR}\n{code}\ns_endpgm"
    return f"{function}\n.amdgpu_metadata\n{entry}\n.end_amdgpu_metadata"


def lds(text, cpu="gfx942"):
    found = analyse(cpu, text).findings
    return [each for each in found if each.code.startswith(("lds-", "internal"))]


def codes(text, cpu="gfx942"):
    return [each.code for each in lds(text, cpu)]


def test_the_message_gives_the_witness_and_the_weakest_count():
    body = "ds_write_b32 v1, v0\nds_write_b32 v1, v0 offset:512\ns_barrier\nds_read_b32 v3, v2"
    (found,) = lds(kernel(body))
    assert found.message == (
        "Wave 0 writes bytes 0 to 255 on line 4, and wave 1 reads them on line 7. The write can"
        " still be in flight at this barrier. Add `s_waitcnt lgkmcnt(1)` before this instruction."
    )
    assert [related.span.line for related in found.related] == [3, 6]


def test_a_fragment_may_end_in_the_branch_of_its_loop():
    trip = f"ds_write_b32 v1, v0\n{{}}\nds_read_b32 v3, v2\n{FENCE}\ns_sub_u32 s4, s4, 1"
    loop = f".globl k\nk:\n{OWN_AND_NEIGHBOUR}\nloop:\n{trip}\ns_cbranch_scc0 loop"
    assert codes(loop.format("s_barrier")) == ["lds-race"]
    assert codes(loop.format(FENCE)) == []


def test_the_fix_tightens_the_wait_before_the_barrier():
    check_fix(
        "gfx942",
        """
          v_lshlrev_b32 v1, 2, v0
          v_xor_b32 v2, 0x100, v1
          ds_write_b32 v1, v0
        - s_waitcnt lgkmcnt(1)
        + s_waitcnt lgkmcnt(0)
          s_barrier
          ds_read_b32 v3, v2
          s_endpgm
    """,
    )


@pytest.mark.parametrize(
    "body",
    [
        "ds_write_b32 v1, v0\nds_read_b32 v3, v1",
        f"ds_write_b32 v1, v0\ns_barrier\nds_read_b32 v3, v2 offset:512\n{FENCE}\n"
        "ds_read_b32 v4, v2",
        "ds_write_b32 v1, v0\nds_write_b32 v2, v0\nds_read_b32 v3, v1 offset:512",
        "ds_add_u32 v1, v0\nds_add_u32 v2, v0\nds_read_b32 v3, v1 offset:512",
        "v_mov_b32 v4, 0x7fff0000\nds_write_b32 v4, v0\nds_read_b32 v3, v4",
        "v_lshlrev_b32 v4, 3, v0\nv_xor_b32 v5, 0x204, v4\nds_write_b32 v4, v0\nds_read_b32 v3, v5",
    ],
    ids=["private", "meant", "writes", "atomics", "out of range", "interleaved"],
)
def test_these_do_not_race(body):
    assert codes(kernel(body)) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ds_write_b32 v1, v0", "ds_read_b32 v3, v2"),
        ("ds_read_b32 v3, v2", "ds_write_b32 v1, v0"),
        ("ds_add_u32 v1, v0", "ds_read_b32 v3, v2"),
        ("ds_write2st64_b32 v1, v0, v0 offset0:8 offset1:4", "ds_read_b32 v3, v2 offset:1024"),
        ("ds_write_b8 v1, v0 offset:3", "ds_read_b32 v3, v2"),
    ],
)
def test_a_missing_barrier_is_only_suggested(first, second):
    (found,) = lds(kernel(f"{first}\ns_waitcnt lgkmcnt(0)\n{second}"))
    assert (found.span.line, found.fix) == (5, None)
    assert found.message.endswith("It needs a barrier first.")


@pytest.mark.parametrize(("limit", "expected"), [(64, []), (65, ["lds-race"])])
def test_exec_decides_which_lanes_count(limit, expected):
    body = f"""
        v_cmp_gt_u32 vcc, {limit}, v0
        s_and_saveexec_b64 s[8:9], vcc
        ds_write_b32 v1, v0
        s_or_b64 exec, exec, s[8:9]
        v_or_b32 v4, 0x100, v1
        ds_read_b32 v3, v4
    """
    assert codes(kernel(body)) == expected


@pytest.mark.parametrize(("value", "expected"), [(1024, []), (0, ["lds-race"])])
def test_lanes_that_a_write_leaves_alone_keep_their_address(value, expected):
    body = f"""
        v_mov_b32 v4, {value}
        v_cmp_gt_u32 vcc, 64, v0
        s_and_saveexec_b64 s[8:9], vcc
        s_cbranch_execz join
        v_mov_b32 v4, 2048
        join:
        s_or_b64 exec, exec, s[8:9]
        ds_write_b32 v1, v0
        ds_read_b32 v3, v4
    """
    assert codes(kernel(body)) == expected


@pytest.mark.parametrize(("other", "expected"), [("v1", []), ("v2", ["lds-race"])])
def test_an_unknown_base_that_all_waves_share_cancels(other, expected):
    body = (
        f"v_add_u32 v4, s4, v1\nv_add_u32 v5, s4, {other}\nds_write_b32 v4, v0\nds_read_b32 v3, v5"
    )
    assert codes(kernel(body)) == expected


@pytest.mark.parametrize(("flag", "expected"), [(1, []), (0, ["lds-race"])])
def test_branches_on_one_condition_go_together(flag, expected):
    body = f"""
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc1 unwritten
        ds_write_b32 v1, v0
        unwritten:
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc{flag} unfenced
        {FENCE}
        unfenced:
        ds_read_b32 v3, v2
    """
    assert codes(kernel(body)) == expected


def test_one_missing_barrier_is_one_finding_that_names_its_path():
    body = f"""
        ds_read_b32 v3, v2
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc1 unfenced
        {FENCE}
        unfenced:
        ds_write_b32 v1, v0
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 end
        ds_write_b32 v1, v3
        end:
    """
    (found,) = lds(kernel(body))
    assert (found.span.line, found.wait) == (9, {"lgkmcnt": 0})
    assert [(each.span.line, each.message) for each in found.related] == [
        (3, "reads LDS here"),
        (5, "on the way, this branch is taken"),
    ]


@pytest.mark.parametrize(("odd", "expected"), [(1, []), (0, ["lds-race"] * 2)])
def test_the_exit_of_an_unrolled_loop_tells_whether_its_bound_is_odd(odd, expected):
    def half(offset):
        count = "s_add_u32 s6, s6, 1\ns_cmp_lt_i32 s6, s4\ns_cbranch_scc0 after"
        return f"{FENCE}\nds_write_b32 v1, v0 offset:{offset}\n{count}"

    body = f"""
        s_mov_b32 s6, 0
        s_cmp_lt_u32 s4, 1
        s_cbranch_scc1 after
        loop:
        {half(0)}
        {half(512)}
        s_branch loop
        after:
        s_and_b32 s7, s4, 1
        s_cmp_eq_u32 s7, {odd}
        s_cbranch_scc1 other
        ds_read_b32 v3, v2
        s_endpgm
        other:
        ds_read_b32 v3, v2 offset:512
    """
    assert codes(kernel(body)) == expected


@pytest.mark.parametrize("limit", [16, 64])
def test_the_arms_of_an_if_may_give_an_address_between_them(limit):
    body = f"""
        v_cmp_gt_u32 vcc, {limit}, v0
        s_and_saveexec_b64 s[8:9], vcc
        s_xor_b64 s[8:9], exec, s[8:9]
        v_mov_b32 v4, v2
        s_andn2_saveexec_b64 s[8:9], s[8:9]
        s_cbranch_execz join
        v_mov_b32 v4, v1
        join:
        s_or_b64 exec, exec, s[8:9]
        ds_write_b32 v1, v0
        ds_read_b32 v3, v4
    """
    assert codes(kernel(body)) == ["lds-race"]


def test_a_copy_over_the_waves_own_read_and_under_it():
    check(
        "gfx950",
        """
        s_mov_b32 m0, 0
        v_mov_b32 v4, 1008
        ds_read_b32 v5, v4
        global_load_lds_dwordx4 v[2:3], off
        ;^ lds-race: lgkmcnt(0)
        s_movk_i32 m0, 0x1000
        s_nop 0
        global_load_lds_dword v[2:3], off
        ds_read_b32 v6, v4 offset:16
        ds_read_b32 v7, v4 offset:12
        ;^ lds-race: vmcnt(1)
        s_endpgm
    """,
    )


@pytest.mark.parametrize(("offset", "expected"), [(2156, ["lds-race"]), (256, []), (2176, [])])
def test_a_tensor_copy_fills_its_padded_tile(offset, expected):
    text = f"""
        s_mov_b32 s0, 1
        s_mov_b32 s1, 0
        s_mov_b32 s8, 0x7510000
        s_lshr_b32 s11, s20, 16
        s_bitset1_b32 s11, 22
        s_mov_b32 s12, 16
        tensor_load_to_lds s[0:3], s[8:15]
        v_mov_b32 v1, {offset}
        ds_load_b32 v2, v1
        s_endpgm
    """
    assert codes(text, "gfx1250") == expected


def test_a_flat_address_in_the_aperture_is_placed():
    body = "s_mov_b64 s[8:9], src_shared_base\nv_mov_b32 v4, v1\nv_mov_b32 v5, s9"
    body += "\nflat_store_dword v[4:5], v0"
    assert codes(kernel(f"{body}\nds_read_b32 v3, v1")) == []
    assert codes(kernel(f"{body}\nds_read_b32 v3, v2")) == ["lds-race"]


@pytest.mark.parametrize(
    ("cpu", "read"), [("gfx900", "v_mov_b32 v3, lds_direct"), ("gfx1100", "lds_direct_load v3")]
)
def test_a_direct_load_reads_the_word_at_m0(cpu, read):
    for m0, expected in ((8, ["lds-race"]), (4096, [])):
        assert codes(kernel(f"ds_write_b32 v1, v0\ns_mov_b32 m0, {m0}\n{read}"), cpu) == expected


@pytest.mark.parametrize(
    "arithmetic",
    [
        "v_mul_lo_u16 v4, 4, v0",
        "v_lshlrev_b32_sdwa v4, 2, v0 dst_sel:DWORD dst_unused:UNUSED_PAD src1_sel:BYTE_0",
        "v_mad_u64_u32 v[4:5], s[8:9], v0, 4, 0",
        "v_bitop3_b32 v4, v2, s6, v0 bitop3:0x3c",
        "v_perm_b32 v4, v0, v1, s7",
    ],
)
def test_other_ways_to_a_work_items_own_word(arithmetic):
    body = f"s_movk_i32 s6, 0x100\ns_mov_b32 s7, 0x0c0c0100\n{arithmetic}\nds_write_b32 v4, v0"
    assert codes(kernel(f"{body}\nds_read_b32 v3, v1"), "gfx950") == []
    assert codes(kernel(f"{body}\nds_read_b32 v3, v2"), "gfx950") == ["lds-race"]


def test_a_skipped_barrier_wait():
    body = "ds_store_b32 v1, v0\ns_wait_dscnt 0\ns_barrier_signal -1"
    body += "\ns_cbranch_scc1 end\ns_barrier_wait -1"
    (found,) = lds(kernel(f"{body}\nds_load_b32 v3, v2\nend:"), "gfx1200")
    assert (found.span.line, found.code) == (5, "lds-race")
    assert "skips its `s_barrier_wait`" in found.message


@pytest.mark.parametrize(("target", "expected"), [("end", []), ("skip", ["lds-race"])])
def test_waves_may_end_early_but_not_go_round_a_barrier(target, expected):
    body = f"""
        {WAVE}
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u32 s5, 1
        s_cbranch_scc1 {target}
        s_barrier
        skip:
        ds_read_b32 v3, v1
        end:
    """
    assert codes(kernel(body)) == expected


def test_two_copies_of_a_loop_must_have_the_same_barriers():
    def loop(label, barriers):
        count = f"s_add_u32 s6, s6, 1\ns_cmp_lt_i32 s6, s4\ns_cbranch_scc1 {label}"
        accesses = f"ds_write_b32 v1, v0\n{FENCE}\nds_read_b32 v3, v2\ns_waitcnt lgkmcnt(0)"
        return f"{label}:\n{accesses}\n{barriers}\n{count}\ns_endpgm"

    def both(barriers):
        parting = f"{WAVE}\ns_mov_b32 s6, 0\ns_cmp_eq_u32 s5, 0\ns_cbranch_scc0 second"
        return kernel(f"{parting}\n{loop('first', 's_barrier')}\n{loop('second', barriers)}")

    assert codes(both("s_barrier")) == []
    assert any("Only some waves reach" in each.message for each in lds(both("s_nop 0")))


UNKNOWN = "global_load_dword v4, v[8:9], off\ns_waitcnt vmcnt(0)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("ds_write_b32 v4, v0\ns_barrier\nds_read_b32 v3, v2", ["lds-race"]),
        (
            "ds_write_b32 v4, v0\ns_waitcnt lgkmcnt(1)\ns_barrier\nds_read_b32 v3, v2",
            ["lds-unverified"],
        ),
        ("ds_write_b32 v4, v0\nds_read_b32 v3, v2", ["lds-unverified"]),
        (f"ds_write_b32 v4, v0\n{FENCE}\nds_read_b32 v3, v2", []),
        ("v_and_b32 v4, 0xfc, v4\nds_write_b32 v4, v0\nds_read_b32 v3, v2 offset:256", []),
        (f"s_mov_b32 m0, 0\n{COPY}\nds_read_b32 v3, v4", ["lds-unverified"]),
        (
            f"s_mov_b32 m0, 0\nloop:\nds_read_b32 v3, v4\n{FENCE}\n{COPY}\n"
            "s_barrier\ns_cbranch_scc1 loop",
            ["lds-race"],
        ),
        (
            "ds_write_b32 v1, v0\ns_swappc_b64 s[30:31], s[4:5]\n"
            "v_mov_b32 v2, 0\nds_read_b32 v3, v2",
            ["lds-unverified"],
        ),
    ],
)
def test_unknown_addresses_warn_only_in_the_plainest_shapes(body, expected):
    assert codes(kernel(f"{UNKNOWN}\n{body}")) == expected


@pytest.mark.parametrize(
    ("copy", "counter"),
    [
        ("global_load_async_to_lds_b32 v1, v[2:3], off", "asynccnt"),
        ("tensor_load_to_lds s[0:3], s[4:11]", "tensorcnt"),
    ],
)
def test_a_copy_with_no_wait_since_the_entry(copy, counter):
    check("gfx1250", f"{copy}\nds_load_b32 v5, v4\n;^ lds-race: {counter}(0)\ns_endpgm")
    text = f"{copy}\n{copy}\ns_wait_{counter} 0x1\nds_load_b32 v5, v4\ns_endpgm"
    assert findings("gfx1250", text, "lds-race") == []


def test_one_cause_is_one_hint():
    body = f"{UNKNOWN}\nds_write_b32 v4, v0\nds_write_b32 v4, v0 offset:4\nds_read_b32 v3, v2"
    (found,) = lds(kernel(body))
    assert found.message.endswith(
        "its address depends on `v4`, which is loaded on line 4. The same holds for 1 more access."
    )


def test_the_arms_of_a_branch_on_loaded_data_may_run_at_once():
    arms = (
        "s_cbranch_vccz other\nds_write_b32 v1, v0\ns_branch end\nother:\nds_read_b32 v3, v2\nend:"
    )
    assert codes(kernel(f"{UNKNOWN}\nv_cmp_eq_u32 vcc, 0, v4\n{arms}")) == ["lds-unverified"]
    assert codes(kernel(f"v_cmp_eq_u32 vcc, 0, s4\n{arms}")) == []


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        (".max_flat_workgroup_size: 256", []),
        (".max_flat_workgroup_size: 512", ["lds-race"]),
        (".max_flat_workgroup_size: 1024", ["lds-unverified"]),
        (".max_flat_workgroup_size: 1024\n    .group_segment_fixed_size: 2048", []),
    ],
)
def test_the_workgroups_size_comes_from_the_metadata(metadata, expected):
    assert (
        codes(kernel("ds_write_b32 v1, v0\nds_read_b32 v3, v1 offset:1024", metadata)) == expected
    )


def test_with_no_metadata_only_a_barrier_suggests_several_waves():
    text = f"{OWN_AND_NEIGHBOUR}\nds_write_b32 v1, v0\nds_read_b32 v3, v2\n{{}}\ns_endpgm"
    assert codes(text.format("s_nop 0")) == []
    assert codes(text.format("s_barrier")) == ["lds-race"]


def test_an_edit_gives_what_a_fresh_analysis_does():
    lines = kernel(f"ds_write_b32 v1, v0\n{FENCE}\nnext:\nds_read_b32 v3, v2\ns_nop 0").split("\n")
    session, options = Session(PATH, Host(), "asm"), Options(mcpu="gfx942")
    edits = [
        (4, "s_nop 0"),
        (0, "k:\ns_nop 0"),
        (3, "v_xor_b32 v2, 0, v1"),
        (3, "v_mov_b32 v2, v9"),
    ]
    edits += [(5, "s_waitcnt lgkmcnt(0)"), (9, "ds_write_b32 v1, v0"), (9, "s_nop 1")]
    seen = []
    for index, text in [(0, "k:"), *edits]:
        lines[index : index + 1] = text.split("\n")
        found = [f for f in session.analyze(list(lines), options).findings if f.code[:4] == "lds-"]
        assert found == lds("\n".join(lines))
        seen.append("".join(each.code[4] for each in found))
    assert seen == ["", "r", "r", "", "r", "", "u", ""]


@pytest.mark.parametrize(
    ("wait", "expected"),
    [("lgkmcnt(1)", {"lds-unverified"}), ("vmcnt(0)", {"lds-race", "lds-unverified"})],
)
def test_a_very_large_function_with_unknown_addresses_still_shows_the_plainest_shape(
    wait, expected
):
    many = "".join(f"ds_read_b32 v3, v9 offset:{4 * n}\n" for n in range(1300))
    body = f"{many}a:\n{many}b:\nds_write_b32 v8, v0\ns_waitcnt {wait}\ns_barrier"
    assert set(codes(kernel(f"{body}\nds_read_b32 v3, v9"))) == expected
