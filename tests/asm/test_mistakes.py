"""A bad line gets one finding that names its cause, and spares the rest."""

import pytest

from asm.reading import listing, problems, read
from waitlens_engine.asm.program import GAP, INERT_GAP, UNREAD


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("v_add_f32 v0, v[1:", "a `[` has no `]`"),
        ("s_waitcnt vmcnt(", "a `(` has no `)`"),
        ("s_waitcnt vmcnt()", "takes one number"),
        ("s_waitcnt vmcnt(0) &", "cannot read"),
        ("s_waitcnt vmc", "`vmc` is not defined"),
        ("s_waitcnt vmcnt(n)", "`n` is not defined"),
        ("ds_read_b32 v0, v1 offset:", "cannot read"),
        ("v_mov_b32 v[base], 0", "`--defsym base=…`"),
        ("v_mov_b32 v256, 0", "from `v0` to `v255`"),
        ("s_mov_b32 s[0:4000000000], 0", "out of range"),
        ("v_mov_b32 v[-1], 0", "out of range"),
        ("v_mov_b32 v[3:2], 0", "ends before it starts"),
        ("v_mov_b32 w[3], 0", "no kind of register"),
        ("v_mov_b32 v0, 0x", "not a number"),
        ("v_mov_b32 v0, 1/0", "division by zero"),
        ("v_dual_mov_b32 v0, 0 ::", "must follow `::`"),
        ("x =", "a value is missing"),
        (".set x", "a comma and a value"),
        (".se", "no directive"),
        (".endif", "no `.if`"),
        (".endm", "no `.macro`"),
        (".include", "in quotes"),
        ('.error "too wide"', "too wide"),
        ("first:", "already defined"),
        ("[", "no instruction"),
        ("pair", "needs a value for `a`"),
        ("pair 1, 2, 3", "takes 2"),
        ("pair c=1", "no parameter `c`"),
    ],
)
def test_bad_line(line, cause):
    program = read(f".macro pair a:req, b\n.endm\nfirst: s_nop 1\n{line}\ns_nop 2")
    assert problems(program) == [(4, "syntax-error")]
    assert cause in program.findings[0].message
    assert [text for text in listing(program) if text not in UNREAD] == ["s_nop 1", "s_nop 2"]


@pytest.mark.parametrize(
    ("line", "left"),
    [("v_add_f32 v0, v[", []), ("s_waitcnt vmcnt(", [INERT_GAP]), ("ds_read_b32 v[", [GAP])],
)
def test_only_a_line_that_may_bear_on_waits_leaves_a_gap(line, left):
    assert listing(read(line)) == left


def test_a_half_typed_definition_is_not_reported_again_where_it_is_used():
    assert problems(read(".set base,\nv_mov_b32 v[base], 0")) == [(1, "syntax-error")]


def test_an_undefined_symbol_is_reported_once():
    assert problems(read("v_mov_b32 v[base], 0\nv_mov_b32 v[base+1], 0")) == [(1, "syntax-error")]


@pytest.mark.parametrize(
    "opener", ["/*", ".macro m", ".rept 2", ".irp x, 1", ".if 1", ".if 0", ".amdgpu_metadata"]
)
def test_an_unclosed_block_is_reported_where_it_opens(opener):
    program = read(f"s_nop 1\n{opener}\nlabel:\ns_nop 2\n")
    assert problems(program) == [(2, "syntax-error")]
    assert listing(program)[0] == "s_nop 1"


def test_a_mistake_in_a_macro_stands_at_the_call_and_points_at_the_body():
    (finding,) = read(".macro m n\n.rept 3\nv_mov_b32 v[\\n], 0\n.endr\n.endm\nm 300").findings
    assert (finding.span.line, finding.related[-1].span.line) == (5, 2)
    assert finding.message.endswith("in `m` (line 2), iteration 1")


@pytest.mark.parametrize(
    "unread",
    [
        ".if wide\nbase = 8\n.endif",
        ".if wide\n.else\n.if 1\n.set base, 8\n.endif\n.endif",
        ".if wide\nouter\n.endif",
        ".rept wide\ninner\n.endr",
    ],
)
def test_what_unread_code_may_assign_has_no_value(unread):
    macros = ".macro inner\nbase = base + 8\n.endm\n.macro outer\ninner\n.endm"
    uses = "ds_read_b32 v[base], v0\nds_read_b32 v[other], v0"
    program = read(f"{macros}\nbase = 0\nother = 1\n{unread}\n{uses}")
    assert problems(program) == [(9, "not-analysed")]
    assert listing(program) == [GAP, GAP, "ds_read_b32 v1, v0"]
