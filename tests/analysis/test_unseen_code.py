"""Code that is easy to overlook is followed, or else said to be unchecked."""

import pytest

from analysis.checking import analyse, check, findings

LOAD = "global_load_dword v1, v[8:9], off"
USE = "v_add_f32 v3, v1, v0\n;^ missing-wait: vmcnt(0)"
SAFE_USE = "v_add_f32 v3, v1, v0"
ENTRY_WAIT = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
ADDRESS_OF_F = "s_getpc_b64 s[4:5]\np: s_add_u32 s4, s4, f-p\ns_addc_u32 s5, s5, 0"


def program(*lines):
    return "\n".join(lines)


@pytest.mark.parametrize(
    "jump",
    [
        "here: s_getpc_b64 s[4:5]\ns_sub_u32 s4, s4, (here+4)-loop",
        "s_getpc_b64 s[4:5]\nhere: s_sub_u32 s4, s4, here-loop",
        "s_getpc_b64 s[4:5]\nhere: s_add_u32 s4, s4, loop-here",
        "s_getpc_b64 s[4:5]\ns_add_i32 s6, loop, 4\ns_abs_i32 s6, s6\ns_sub_u32 s4, s4, s6",
    ],
)
def test_a_long_branch_backward_closes_a_loop(jump):
    check("gfx942", program("k: s_nop 0", "loop:", USE, LOAD, jump, "s_setpc_b64 s[4:5]"))


@pytest.mark.parametrize("distance", ["f-p+8", "f-p-4"])
def test_a_jump_beside_its_label_is_not_taken_for_the_label(distance):
    jump = f"s_getpc_b64 s[4:5]\np: s_add_u32 s4, s4, {distance}\ns_setpc_b64 s[4:5]"
    check("gfx942", program("k:", jump, ";^ not-analysed", "f: s_nop 0", "s_endpgm"))


@pytest.mark.parametrize("transfer", ["s_swappc_b64 s[30:31], s[4:5]", "s_setpc_b64 s[4:5]"])
@pytest.mark.parametrize(
    ("entry", "use"),
    [("s_nop 0", USE), (ENTRY_WAIT.replace("vmcnt(0)", "vmcnt(1)"), USE), (ENTRY_WAIT, SAFE_USE)],
)
def test_a_callee_by_relocation_is_entered_unless_it_waits_for_all(transfer, entry, use):
    address = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12"
    callee = program(".type f,@function", "f:", entry, use, "s_setpc_b64 s[30:31]")
    check("gfx942", program(callee, ".globl k", "k:", LOAD, address, transfer, "s_endpgm"))


def test_a_pointer_is_followed_through_the_lanes_of_a_register():
    spills = "v_writelane_b32 v40, s4, 0\nv_writelane_b32 v40, s9, 1\ns_mov_b32 s4, 0"
    call = "later: v_readlane_b32 s4, v40, 0\ns_swappc_b64 s[20:21], s[4:5]"
    callee = program("f:", LOAD, "s_setpc_b64 s[20:21]")
    check("gfx942", program("k:", ADDRESS_OF_F, spills, call, USE, "s_endpgm", callee))


@pytest.mark.parametrize(
    "detour",
    ["s_add_u32 s4, s4, s6", "v_mov_b32 v9, s4\ns_not_b64 exec, exec\nv_readfirstlane_b32 s4, v9"],
)
def test_a_call_that_may_land_anywhere_in_the_file_is_not_analysed(detour):
    call = "s_swappc_b64 s[20:21], s[4:5]\n;^ not-analysed"
    callee = "f: s_nop 0\ns_setpc_b64 s[20:21]"
    check("gfx942", program("k:", LOAD, ADDRESS_OF_F, detour, call, "s_endpgm", callee))


def test_a_return_address_may_go_through_memory():
    callee = "f: s_load_dwordx2 s[30:31], s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_setpc_b64 s[30:31]"
    check("gfx942", program("k:", LOAD, "s_call_b64 s[30:31], f", USE, "s_endpgm", callee))


def test_undeclared_kernels_may_share_their_tail():
    first = program("a:", LOAD, "s_waitcnt vmcnt(0)", "tail:", USE, "s_endpgm")
    check("gfx942", program(first, "b:", LOAD, "s_branch tail"))


def test_an_undeclared_kernel_may_call_a_declared_function():
    callee = program(".type f,@function", "f:", LOAD, "s_setpc_b64 s[20:21]")
    check("gfx942", program("k: s_call_b64 s[20:21], f", USE, "s_endpgm", callee))


def test_dead_code_does_not_lead_into_live_code():
    check("gfx942", program("k: s_branch tail", LOAD, "tail:", SAFE_USE, "s_endpgm"))


@pytest.mark.parametrize(("end", "use"), [("", USE), (".Lfunc_end0:", SAFE_USE)])
def test_a_kernel_falls_into_the_next_unless_the_compiler_ended_it(end, use):
    descriptor = ".rodata\n.amdhsa_kernel b\n.end_amdhsa_kernel"
    check(
        "gfx942",
        program(".globl a", "a:", LOAD, end, ".globl b", "b:", use, "s_endpgm", descriptor),
    )


def test_a_label_named_like_a_functions_end_stops_nothing():
    check("gfx942", program("k:", LOAD, ".Lfunc_end:", USE, "s_endpgm"))


def test_of_a_repeated_count_the_last_holds():
    check("gfx942", program(LOAD, "s_waitcnt vmcnt(0) vmcnt(63)", USE))
    check("gfx942", program(LOAD, "s_waitcnt vmcnt(63) vmcnt(0)", SAFE_USE))


@pytest.mark.parametrize(("bits", "count"), [("s2, 0", 1), ("2, 1", 1), ("2, 0", 0), ("0, s2", 0)])
def test_what_vskip_may_skip_does_not_count_behind_a_load(bits, count):
    skipped = f"s_setvskip {bits}\nglobal_store_dword v[8:9], v2, off\ns_setvskip 0, 0"
    text = program(LOAD, skipped, "s_waitcnt vmcnt(1)", SAFE_USE)
    assert len(findings("gfx900", text, "missing-wait")) == count


def test_scratch_accesses_read_flat_scratch():
    load = "s_load_dwordx2 flat_scratch, s[0:1], 0"
    check("gfx900", program(load, "scratch_load_dword v1, v0, off", ";^ missing-wait: lgkmcnt(0)"))


@pytest.mark.parametrize(("cpu", "count"), [("gfx942", 1), ("gfx90a:sramecc-", 0), ("gfx900", 0)])
def test_with_sram_ecc_a_half_load_writes_the_whole_register(cpu, count):
    text = "global_load_short_d16 v1, v[2:3], off\nds_read_u16_d16_hi v1, v4"
    assert len(findings(cpu, text, "missing-wait")) == count


@pytest.mark.parametrize(("barrier", "count"), [("-1", 0), ("0xffff", 0), ("-3", 1)])
def test_only_its_own_barriers_wait_finishes_a_write_of_scc(barrier, count):
    text = f"s_barrier_signal_isfirst -1\ns_barrier_wait {barrier}\ns_cselect_b32 s0, 1, 0"
    assert len(findings("gfx1250", text, "missing-wait")) == count


@pytest.mark.parametrize(
    ("value", "codes"), [("2", ["missing-wait"]), ("0", []), ("s5", ["not-analysed"])]
)
def test_the_scheduling_mode_may_come_from_a_register(value, codes):
    mode = f"s_mov_b32 s4, {value}\ns_setreg_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), s4"
    text = program(mode, "v_mov_b32 v1, 0", "ds_store_b32 v0, v1", "s_endpgm")
    both = ("missing-wait", "not-analysed")
    assert [code for code in both if findings("gfx1200", text, code)] == codes


@pytest.mark.parametrize(
    ("line", "is_followed"),
    [("s_waitcnt v", True), ("global_store_dword v[", True), ("s_load_dword s[", False)],
)
def test_a_pointer_outlasts_an_unread_line_that_can_write_no_register(line, is_followed):
    call = program("k:", ADDRESS_OF_F, line, LOAD, "s_swappc_b64 s[20:21], s[4:5]", "s_endpgm")
    found = analyse("gfx942", program(call, "f:", SAFE_USE, "s_setpc_b64 s[20:21]")).findings
    rest = "missing-wait" if is_followed else "not-analysed"
    assert [each.code for each in found][:2] == ["syntax-error", rest]
