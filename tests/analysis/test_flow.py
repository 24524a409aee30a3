"""Branches, loops, calls, and the paths that cannot run."""

import pytest

from analysis.checking import PATH, analyse, check, findings
from tools import needs
from waitlens_engine.analysis.calls.flow import Node
from waitlens_engine.analysis.counters.scoreboard import Scoreboard
from waitlens_engine.base.options import Options
from waitlens_engine.session import Session
from waitlens_server.host import FileHost

LOAD = "global_load_dword v1, v[8:9], off"


def test_a_load_comes_round_a_loop():
    check(
        "gfx942",
        f"""
        loop:
        v_mov_b32 v2, v1
        ;             ^^ missing-wait: vmcnt(0)
        {LOAD}
        s_cbranch_vccnz loop
        s_endpgm
    """,
    )


def test_the_path_with_the_fewest_younger_loads_decides():
    check(
        "gfx942",
        f"""
        {LOAD}
        s_cbranch_vccnz join
        global_load_dword v2, v[8:9], off
        join:
        global_load_dword v3, v[8:9], off
        s_waitcnt vmcnt(2)
        v_mov_b32 v4, v1
        ;             ^^ missing-wait: vmcnt(1)
    """,
    )


def repeated_test(between="s_nop 0", second="s_cmp_eq_u32 s0, 0"):
    return f"""
        s_cmp_eq_u32 s0, 0
        s_cbranch_scc1 skipped
        {LOAD}
        skipped:
        {between}
        {second}
        s_cbranch_scc0 waited
        v_mov_b32 v1, 0
        waited:
        s_endpgm
    """


@pytest.mark.parametrize(
    "second", ["s_cmp_eq_u32 s0, 0", "s_cmp_lt_u32 s0, 1", "s_cmpk_eq_u32 s0, 0"]
)
def test_a_repeated_test_rules_a_path_out(second):
    check("gfx942", repeated_test(second=second))


@pytest.mark.parametrize(
    "text",
    [repeated_test(between="s_add_u32 s0, s0, 1"), repeated_test(second="s_cmp_eq_u32 s0, 1")],
)
def test_another_test_does_not_and_the_path_is_shown(text):
    (found,) = findings("gfx942", text, "missing-wait")
    assert [(each.span.line, each.message) for each in found.related] == [
        (2, "loaded here"),
        (6, "then this branch is not taken"),
    ]


def test_too_many_paths_are_merged_and_stay_sound():
    forks = [
        f"s_cmp_eq_u32 s{n}, 0\ns_cbranch_scc1 a{n}\nds_read_b32 v{10 + n}, v0\na{n}:\n"
        for n in range(30)
    ]
    tests = [f"s_cmp_eq_u32 s{n}, 0\ns_cbranch_scc1 b{n}\ns_nop 0\nb{n}:\n" for n in range(30)]
    text = "".join([*forks, *tests, "v_mov_b32 v1, v39\ns_endpgm"])
    assert [found.wait for found in findings("gfx942", text, "missing-wait")] == [{"lgkmcnt": 0}]


def test_a_long_branch_is_followed():
    check(
        "gfx942",
        f"""
        {LOAD}
        s_getpc_b64 s[4:5]
        here:
        s_add_u32 s4, s4, (far - here) & 4294967295
        s_addc_u32 s5, s5, (far - here) >> 32
        s_setpc_b64 s[4:5]
        s_waitcnt vmcnt(0)
        far:
        v_mov_b32 v2, v1
        ;             ^^ missing-wait: vmcnt(0)
        s_endpgm
    """,
    )


def test_a_subroutine_that_branches_back_is_not_copied_for_each_order_of_calls(monkeypatch):
    made, make = [], Node.__init__
    monkeypatch.setattr(Node, "__init__", lambda *given: made.append(make(*given)))
    calls = "s_cbranch_vccz 1f\ns_call_b64 s[30:31], routine\n1:\n" * 5
    routine = f"routine:\n{LOAD}\ns_cbranch_scc1 top\ns_waitcnt vmcnt(0)\ns_setpc_b64 s[30:31]"
    use = "v_mov_b32 v2, v1\n;^ missing-wait: vmcnt(0)"
    check("gfx942", f"top:\n{use}\n{calls}s_endpgm\n{routine}")
    assert 0 < len(made) < 300


def test_a_subroutine_returns_to_its_own_caller():
    check(
        "gfx942",
        f"""
        s_call_b64 s[4:5], routine
        v_mov_b32 v2, v1
        {LOAD}
        s_call_b64 s[4:5], routine
        v_mov_b32 v3, v1
        ;             ^^ missing-wait: vmcnt(0)
        s_endpgm
        routine:
        v_mov_b32 v5, 0
        s_setpc_b64 s[4:5]
    """,
    )


@pytest.mark.parametrize("size", [2, 8])
def test_every_function_that_a_pointer_may_hold_is_checked_at_every_call(size):
    choices = [
        f"s_getpc_b64 s[6:7]\ns_add_u32 s6, s6, f{n}+4\ns_cbranch_vccz chosen\n"
        for n in range(size)
    ]
    calls = f"chosen:\ns_swappc_b64 s[4:5], s[6:7]\n{LOAD}\ns_swappc_b64 s[4:5], s[6:7]\ns_endpgm\n"
    bodies = [f"f{n}:\nv_mov_b32 v2, v{2 - (n == 1)}\ns_setpc_b64 s[4:5]\n" for n in range(size)]
    text = "".join([*choices, calls, *bodies])
    (found,) = analyse("gfx942", text).findings
    assert text.split("\n")[found.span.line] == "v_mov_b32 v2, v1"


def test_a_function_must_return_with_its_results_in():
    check(
        "gfx942",
        f"""
        {LOAD}
        s_setpc_b64 s[30:31]
        ;^ missing-wait: vmcnt(0)
    """,
    )


def test_a_callee_out_of_view_waits_for_everything():
    check("gfx942", f"{LOAD}\ns_swappc_b64 s[30:31], s[4:5]\nv_mov_b32 v2, v1\ns_endpgm")


@pytest.mark.parametrize(
    "hidden",
    [
        "s_setpc_b64 s[4:5]",
        "s_branch nowhere",
        "v_movrels_b32 v0, v1",
        "my_macro v0",
        "s_wait_loadcnt 0",
        "buffer_gl0_inv",
    ],
)
def test_what_hides_code_is_told(hidden):
    check("gfx900", f"s_mov_b64 s[4:5], s[0:1]\n{hidden}\n;^ not-analysed\ns_endpgm")


@pytest.mark.parametrize(
    "half", ["global_loa", "v_add_f32 v1, v3,", "s_waitcnt vmcnt(64)", "s_waitcnt"]
)
def test_a_half_typed_line_spares_the_rest(half):
    check(
        "gfx942",
        f"""
        {LOAD}
        {half}
        ;^ syntax-error
        v_mov_b32 v2, v1
        ;             ^^ missing-wait: vmcnt(0)
    """,
    )


def test_deep_and_irreducible_graphs_converge():
    count = 1200
    nest = [f"l{n}:\ns_cbranch_vccz l{n * 7919 % count}\n" for n in range(count)]
    text = "".join([f"{LOAD}\n", *nest, "v_mov_b32 v2, v1\ns_endpgm"])
    assert [found.code for found in analyse("gfx942", text).findings] == ["missing-wait"]


def test_a_crash_costs_one_function(monkeypatch):
    run = Scoreboard.run

    def crashing(scoreboard, instructions):
        if instructions and instructions[0].opcode.name == "s_sleep":
            raise ZeroDivisionError
        return run(scoreboard, instructions)

    monkeypatch.setattr(Scoreboard, "run", crashing)
    check(
        "gfx942",
        f"""
        .globl one, two
        one:
        ;^ internal-error
        s_sleep 1
        s_barrier
        s_endpgm
        two:
        {LOAD}
        v_mov_b32 v2, v1
        ;             ^^ missing-wait: vmcnt(0)
        s_endpgm
    """,
    )


@needs("llvm-mc-22")
def test_calls_made_by_hand_return_to_their_own_place():
    call = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, 12\ns_addc_u32 s5, s5, 0\ns_branch routine"
    use = "v_mov_b32 v2, v1"
    lines = [*call.split("\n"), use, LOAD, *call.split("\n"), use, "s_endpgm"]
    lines += ["routine:", "s_setpc_b64 s[4:5]"]
    found = Session(PATH, FileHost(), "asm").analyze(lines, Options(mcpu="gfx942")).findings
    assert [(each.span.line, each.code) for each in found] == [(10, "missing-wait")]


def test_a_load_on_the_path_of_an_unknown_address_does_not_reach_the_known_one():
    check(
        "gfx942",
        f"""
        s_getpc_b64 s[4:5]
        s_add_u32 s4, s4, known + 4
        s_cbranch_vccz jump
        {LOAD}
        s_mov_b32 s4, s0
        jump:
        s_setpc_b64 s[4:5]
        ;^ not-analysed
        known:
        v_mov_b32 v2, v1
        s_endpgm
    """,
    )


@pytest.mark.parametrize(("constant", "errors"), [(-1, 0), (1, 1)])
def test_a_test_may_be_repeated_on_a_copy_less_a_constant(constant, errors):
    text = repeated_test("s_mov_b32 s5, s0\ns_sub_i32 s5, s5, 1", f"s_cmp_eq_i32 s5, {constant}")
    assert len(findings("gfx942", text, "missing-wait")) == errors


def test_code_past_an_unknown_jump_is_not_taken_to_replay():
    jump = "s_mov_b64 s[4:5], s[0:1]\ns_setpc_b64 s[4:5]\n;^ not-analysed"
    check("gfx1250", f"{jump}\nglobal_store_b32 v[0:1], v2, off\nv_mov_b32 v2, 0\ns_endpgm")


@pytest.mark.parametrize(("jump", "errors"), [("s_nop 0", 0), ("s_cbranch_vccz inside", 1)])
def test_a_copy_is_followed_past_a_label_that_has_no_other_way_in(jump, errors):
    between = f"{jump}\ns_mov_b32 s5, s0\ninside:\ns_sub_i32 s5, s5, 1"
    text = repeated_test(between, "s_cmp_eq_i32 s5, -1")
    assert len(findings("gfx942", text, "missing-wait")) == errors
