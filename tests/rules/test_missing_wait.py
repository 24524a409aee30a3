"""One family of hazards a test, most beside a near miss that must stay quiet."""

import pytest

from analysis.checking import PATH, check, findings
from asm.reading import Files
from tools import needs
from waitlens_engine.base.options import Options
from waitlens_engine.isa.targets import processor_names, target_named
from waitlens_engine.session import Session


def test_a_partial_wait_retires_only_the_older_load():
    check(
        "gfx942",
        """
        global_load_dword v1, v[8:9], off
        global_load_dword v2, v[8:9], off
        s_waitcnt vmcnt(1)
        v_add_f32 v3, v1, v2
        ;                 ^^ missing-wait: vmcnt(0)
        v_add_f32 v4, v2, v2
    """,
    )


def test_one_finding_holds_all_the_counters():
    check(
        "gfx942",
        """
        global_load_dword v1, v[8:9], off
        global_load_dword v2, v[8:9], off
        ds_read_b32 v3, v8
        v_add_f32 v4, v1, v3
        ;             ^^ missing-wait: vmcnt(1) lgkmcnt(0)
    """,
    )


@pytest.mark.parametrize("cpu", processor_names())
def test_every_processor_finds_a_scalar_load_in_flight(cpu):
    generation = target_named(cpu).generation
    counter = "kmcnt" if generation >= 12 else "lgkmcnt"
    check(
        cpu,
        f"""
        s_load_{"b32" if generation >= 11 else "dword"} s2, s[0:1], 0
        s_mov_b32 s3, s2
        ;             ^^ missing-wait: {counter}(0)
    """,
    )


def test_scalar_loads_finish_in_any_order():
    check(
        "gfx900",
        """
        s_load_dword s2, s[0:1], 0
        s_load_dword s3, s[0:1], 4
        s_waitcnt lgkmcnt(1)
        s_mov_b32 s4, s2
        ;             ^^ missing-wait: lgkmcnt(0)
    """,
    )


def test_lds_reads_keep_their_order_among_scalar_loads():
    check(
        "gfx900",
        """
        ds_read_b32 v1, v0
        s_load_dword s2, s[0:1], 0
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        v_mov_b32 v3, v2
        ;             ^^ missing-wait: lgkmcnt(0)
    """,
    )


@pytest.mark.parametrize(("cpu", "count"), [("gfx900", 1), ("gfx1030", 0)])
def test_stores_count_on_vmcnt_before_gfx10(cpu, count):
    check(
        cpu,
        f"""
        global_load_dword v1, v[8:9], off
        global_store_dword v[8:9], v2, off
        v_mov_b32 v3, v1
        ;             ^^ missing-wait: vmcnt({count})
    """,
    )


def test_only_loads_of_one_kind_overwrite_each_other_in_order():
    check(
        "gfx1100",
        """
        global_load_b32 v1, v[8:9], off
        global_load_b32 v1, v[8:9], off
        image_sample v1, v[2:3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
        ;            ^^ missing-wait: vmcnt(0)
    """,
    )


def test_gfx12_loads_never_overwrite_in_order():
    check(
        "gfx1200",
        """
        global_load_b32 v1, v[8:9], off
        global_load_b32 v1, v[8:9], off
        ;               ^^ missing-wait: loadcnt(0)
    """,
    )


@pytest.mark.parametrize(("cpu", "count"), [("gfx1100", 0), ("gfx1150", 1)])
def test_a_point_sample_is_of_two_kinds(cpu, count):
    sample = "image_sample v1, v[2:3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D\n"
    assert len(findings(cpu, sample * 2, "missing-wait")) == count


def test_gfx12_counts_samples_and_rays_apart():
    check(
        "gfx1200",
        """
        image_sample v1, [v2, v3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
        image_bvh_intersect_ray v[4:7], [v9, v10, v[11:13], v[14:16], v[17:19]], s[4:7]
        s_wait_loadcnt 0x0
        v_add_f32 v0, v1, v4
        ;^ missing-wait: samplecnt(0) bvhcnt(0)
    """,
    )


def test_an_atomic_fills_a_register_only_if_it_returns():
    check(
        "gfx90a",
        """
        buffer_atomic_add v1, off, s[0:3], 0
        buffer_atomic_cmpswap v[2:3], off, s[0:3], 0 glc
        v_add_u32 v4, v1, v3
        v_mov_b32 v4, v2
        ;             ^^ missing-wait: vmcnt(0)
    """,
    )


_FLAT = "flat_load_dword v1, v[8:9]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1"


def test_flat_needs_both_counters():
    (found,) = findings("gfx900", _FLAT, "missing-wait")
    assert found.wait == {"lgkmcnt": 0}
    assert "mattr=+flat-is-global" in found.message


def test_flat_is_global_on_gfx8_or_by_the_author_s_word():
    check("gfx803", _FLAT)
    check("gfx900", f"; waitlens: mattr=+flat-is-global\n{_FLAT}")


@pytest.mark.parametrize(("behind", "count"), [(14, 1), (15, 0)])
def test_a_full_counter_stalls_issue(behind, count):
    text = "ds_read_b32 v1, v0\n" + "ds_read_b32 v2, v0\n" * behind + "v_mov_b32 v3, v1"
    assert len(findings("gfx900", text, "missing-wait")) == count


@pytest.mark.parametrize(
    ("load", "use"),
    [
        ("s_load_dwordx2 vcc, s[0:1], 0", "v_div_fmas_f32 v0, v1, v2, v3"),
        ("s_load_dwordx2 vcc, s[0:1], 0", "s_cbranch_vccz end"),
        ("s_load_dwordx2 vcc, s[0:1], 0", "v_cmp_eq_u32 v0, v1"),
        ("s_load_dword ttmp4, s[0:1], 0", "s_mov_b32 s2, ttmp4"),
        ("s_memtime s[2:3]", "s_mov_b32 s4, s3"),
        ("ds_read_b32 v1, v0", "v_fmac_f32 v1, v2, v3"),
        ("ds_read_b32 a3, v0", "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]"),
        ("ds_bpermute_b32 v1, v0, v2", "v_readfirstlane_b32 s0, v1"),
    ],
)
def test_implicit_and_rare_operands(load, use):
    check("gfx90a", f"{load}\n{use}\n;^ missing-wait: lgkmcnt(0)\nend:\ns_endpgm")


def test_either_half_of_a_dual_instruction():
    check(
        "gfx1100",
        """
        ds_load_b32 v3, v0
        v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v3
        ;                                           ^^ missing-wait: lgkmcnt(0)
    """,
    )


def test_the_other_half_of_a_register_is_free_to_a_store_but_not_to_the_alu():
    check(
        "gfx1200",
        """
        ds_load_u16_d16_hi v1, v0
        ds_store_b16 v0, v1
        v_mov_b16 v2.l, v1.l
        ;               ^^^^ missing-wait: dscnt(1)
    """,
    )


def test_two_loads_may_fill_the_halves_of_one_register():
    check("gfx1200", "global_load_d16_b16 v1, v[2:3], off\nglobal_load_d16_hi_b16 v1, v[4:5], off")


def test_high_register_banks():
    check(
        "gfx1250",
        """
        s_set_vgpr_msb 0x40
        ds_load_b32 v1, v0
        s_set_vgpr_msb 0x4000
        v_mov_b32 v2, v1
        s_set_vgpr_msb 1
        v_mov_b32 v2, v1
        ;^ missing-wait: dscnt(0)
    """,
    )


@needs("llvm-objdump-22")
def test_the_banks_outlast_words_that_cannot_be_decoded():
    unknown = ".long 0xffffffff, 0xffffffff"
    lines = ["s_set_vgpr_msb 0x40", unknown, "s_nop 0", unknown, "ds_load_b32 v1, v0"]
    lines += ["v_mov_b32 v2, v1", "s_set_vgpr_msb 1", "v_mov_b32 v2, v1", "s_endpgm"]
    found = Session(PATH, Files(with_tools=True), "asm").analyze(lines, Options(mcpu="gfx1250"))
    places = [(each.span.line, each.code) for each in found.findings]
    assert places == [(1, "not-analysed"), (7, "missing-wait")]


def test_an_export_holds_its_data_but_not_what_is_off():
    check(
        "gfx900",
        """
        exp mrt0 v1, off, off, off done
        v_mov_b32 v0, 0
        v_mov_b32 v1, 0
        ;         ^^ missing-wait: expcnt(0)
    """,
    )


def test_gds_holds_its_sources():
    check(
        "gfx900",
        """
        ds_add_u32 v0, v1 gds
        v_mov_b32 v1, 0
        ;         ^^ missing-wait: expcnt(0)
    """,
    )


@pytest.mark.parametrize(("cpu", "count"), [("gfx600", 1), ("gfx700", 0)])
def test_gfx6_reads_store_data_late(cpu, count):
    text = "buffer_store_dword v1, off, s[0:3], 0\nv_mov_b32 v1, 0"
    assert len(findings(cpu, text, "missing-wait")) == count


def test_an_interpolation_carries_its_own_wait():
    check(
        "gfx1100",
        """
        lds_param_load v1, attr0.x wait_vdst:15
        lds_param_load v2, attr0.y wait_vdst:15
        v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1
        v_interp_p10_f32 v4, v2, v0, v2 wait_exp:7
        ;^ missing-wait: expcnt(0)
    """,
    )


def test_messages_and_barriers_with_results():
    check(
        "gfx1200",
        """
        s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL)
        s_mov_b32 s1, s0
        ;             ^^ missing-wait: kmcnt(0)
        s_barrier_signal_isfirst -1
        s_cselect_b32 s2, 1, 0
        ;^ missing-wait: kmcnt(0)
        s_barrier_signal_isfirst -1
        s_barrier_wait -1
        s_cselect_b32 s2, 1, 0
    """,
    )


def test_the_old_wait_drains_everything_on_gfx12():
    check(
        "gfx1200", "s_load_b32 s4, s[0:1], 0\ns_waitcnt vmcnt(3)\ns_mov_b32 s5, s4", needless=True
    )


def test_only_a_split_work_group_has_no_lds_for_flat():
    kernels = [
        f"k{n}:\n{_FLAT}\ns_endpgm\n.amdhsa_kernel k{n}\n.amdhsa_tg_split {n}\n.end_amdhsa_kernel\n"
        for n in (0, 1)
    ]
    assert [f.function for f in findings("gfx90a", "".join(kernels), "missing-wait")] == ["k0"]
