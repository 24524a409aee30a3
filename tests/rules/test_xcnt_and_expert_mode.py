"""The counters that guard sources and ALU results: xcnt, `vm_vsrc` and `va_vdst`."""

import pytest

from analysis.checking import analyse, check, findings


def test_sources_are_held_until_the_address_is_translated():
    check(
        "gfx1250",
        """
        global_store_b32 v[0:1], v2, off
        global_store_b32 v[4:5], v6, off
        v_mov_b32 v2, 0
        ;         ^^ missing-wait: xcnt(1)
    """,
    )


@pytest.mark.parametrize(
    "between",
    [
        "s_wait_storecnt 0x0",
        "s_load_b32 s2, s[0:1], 0x0",
        "s_barrier_signal -1",
        "s_branch next\nnext:",
        "global_load_b32 v2, v[8:9], off\ns_wait_loadcnt 0x0",
    ],
)
def test_what_ends_a_translation(between):
    check("gfx1250", f"global_store_b32 v[0:1], v2, off\n{between}\nv_mov_b32 v2, 0")


def test_a_scalar_wait_does_not_end_a_vector_translation_at_a_join():
    """llc-22 leaves this wait out, though it adds it when the branch is taken away."""
    check(
        "gfx1250",
        """
        s_load_b32 s0, s[4:5], 0x0
        s_cbranch_scc1 join
        global_store_b32 v0, v1, s[6:7]
        join:
        s_wait_kmcnt 0x0
        v_mov_b32 v1, s0
        ;         ^^ missing-wait: xcnt(0)
    """,
    )


_EXPERT = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2"


_MATRIX = "v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[24:31], v[8:15]"


def test_expert_mode_guards_nothing_between_alu_and_memory():
    check(
        "gfx1200",
        f"""
        v_mov_b32 v4, 0
        ds_store_b32 v0, v4
        {_EXPERT}
        v_mov_b32 v5, 0
        v_add_f32 v6, v5, v5
        ds_store_b32 v0, v5
        ;                ^^ missing-wait: va_vdst(1)
        v_mov_b32 v5, 1
        ;         ^^ missing-wait: vm_vsrc(0)
    """,
    )


def test_a_slow_result_is_not_covered_by_counting_fast_ones():
    check(
        "gfx1250",
        f"""
        {_EXPERT}
        {_MATRIX}
        v_mov_b32 v1, 0
        s_wait_alu depctr_va_vdst(1)
        ds_load_b32 v16, v0
        ds_store_b32 v0, v8
        ;                ^^ missing-wait: va_vdst(0)
    """,
    )


@pytest.mark.parametrize(("count", "errors"), [(1, 0), (2, 1)])
def test_a_slow_result_is_over_when_its_user_is(count, errors):
    text = f"""
        {_EXPERT}
        v_exp_f32 v1, v1
        v_add_f32 v2, v1, v1
        v_mov_b32 v3, 0
        s_wait_alu depctr_va_vdst({count})
        ds_store_b32 v0, v1
    """
    assert len(findings("gfx1250", text, "missing-wait")) == errors


def test_a_scaled_matrix_operation_counts_twice():
    check(
        "gfx1250",
        f"""
        {_EXPERT}
        v_mov_b32 v1, 0
        v_wmma_scale_f32_16x16x128_f8f6f4 v[8:15], v[16:31], v[32:47], v[8:15], v2, v3
        ds_store_b32 v0, v1
        ;                ^^ missing-wait: va_vdst(2)
    """,
    )


def test_a_translated_store_has_read_its_sources():
    store = "global_store_b32 v[0:1], v2, off"
    check("gfx1250", f"{_EXPERT}\n{store}\ns_wait_xcnt 0x0\nv_mov_b32 v2, 0")


@pytest.mark.parametrize(
    ("prologue", "codes"),
    [
        ("s_nop 0", []),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1", ["missing-wait"]),
        ("s_setreg_imm32_b32 1601, 1", ["missing-wait"]),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 1", []),
    ],
)
def test_a_kernel_needs_xcnt_once_it_turns_replay_on(prologue, codes):
    text = f"""
        k:
        {prologue}
        global_store_b32 v[0:1], v2, off
        v_mov_b32 v2, 0
        s_wait_xcnt 0x0
        s_endpgm
        .amdhsa_kernel k
        .end_amdhsa_kernel
    """
    found = [each.code for each in analyse("gfx1250", text).findings if each.span.line < 4]
    assert found == codes
