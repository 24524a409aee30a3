"""How a missing wait is worded, counted and silenced."""

from analysis.checking import check, findings


def test_the_message_names_the_register_the_load_and_the_weak_wait():
    text = "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v2, v1"
    (found,) = findings("gfx942", text, "missing-wait")
    assert found.message == (
        "`v1` may not be loaded yet: `ds_read_b32` on line 1 can still be in flight. "
        "It needs `s_waitcnt lgkmcnt(0)`: the wait on line 2 is too weak."
    )
    assert [(each.span.line, each.message) for each in found.related] == [(0, "loaded here")]


def test_the_iterations_of_one_line_are_one_finding():
    text = """
        ds_read_b32 v0, v8
        ds_read_b32 v1, v8
        .irp n, 0, 1
        v_mov_b32 v4, v\\n
        .endr
    """
    (found,) = findings("gfx942", text, "missing-wait")
    assert found.wait == {"lgkmcnt": 0}
    assert found.message.endswith("in iteration 2. 2 expansions are at fault.")


def test_a_comment_silences_its_line():
    check("gfx942", "ds_read_b32 v1, v0\nv_mov_b32 v2, v1 ; waitlens: ignore[missing-wait]")


def test_only_so_many_expansions_are_worded():
    text = ".rept 1000\nds_read_b32 v0, v1\nv_mov_b32 v2, v0\n.endr"
    (found,) = findings("gfx942", text, "missing-wait")
    assert found.message.endswith("256 or more expansions are at fault.")
