"""`waitlens:` comments: what they silence, and when they are reported themselves."""

import random

import pytest

from cli.running import END, LOAD, MIR, TARGET, USE
from waitlens_engine.base.comments import setting
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.silences import Silences
from waitlens_engine.session import Session

OTHER = LOAD.replace("v1,", "v5,") + USE.replace("v1", "v5")


class Files(Host):
    def __init__(self, **texts):
        self.texts = texts

    def read(self, path):
        return self.texts[path] if path in self.texts else super().read(path)


def analysis_of(code, **includes):
    lines = f"{TARGET}{code}{END}".split("\n")
    return Session("k.s", Files(**includes), "asm").analyze(lines, Options())


def found(code, **includes):
    """Lines count from the start of `code`."""
    findings = analysis_of(code, **includes).findings
    return sorted((each.span.line, each.code, each.severity) for each in findings)


def with_comment(line, comment):
    return f"{line.rstrip()} {comment}\n"


@pytest.mark.parametrize(
    "comment",
    [
        "; waitlens: ignore[missing-wait]",
        "// why: waitlens: ignore[ missing-wait ] v[8:9] is never read when n=0",
        "/* WAITLENS: IGNORE[MISSING-WAIT] */",
    ],
)
def test_ignore_covers_its_line(comment):
    assert found(LOAD + with_comment(USE, comment) + OTHER) == [(4, "missing-wait", "error")]


def test_an_ignore_with_a_line_to_itself_covers_the_next():
    code = f"{LOAD}; waitlens: ignore[missing-wait]\n{USE}{OTHER}"
    assert found(code) == [(5, "missing-wait", "error")]


def test_an_ignore_in_a_macro_holds_for_every_call():
    body = with_comment(USE, "; waitlens: ignore[missing-wait]")
    assert found(f".macro use\n{body}.endm\n{LOAD}use\n{LOAD}use\n") == []


@pytest.mark.parametrize("off", ["off", "off -- generated", "OFF[missing-wait]"])
def test_a_region_is_silenced_and_never_fixed(off):
    code = f"; waitlens: {off}\n{LOAD}{USE}; waitlens: on\n{OTHER}"
    assert found(code) == [(6, "missing-wait", "error")]
    assert [each.span.line for each in analysis_of(code).silenced] == [3]
    lines = f"{TARGET}{code}{END}".split("\n")
    edits = Session("k.s", Host(), "asm").fixes(lines, Options(), lambda _: True, unsafe=False)
    assert [edit.first for edit in edits] == [6]


def test_a_load_in_a_region_is_still_followed_out_of_it():
    assert found(f"; waitlens: off\n{LOAD}; waitlens: on\n{USE}") == [(4, "missing-wait", "error")]


def test_a_region_for_one_rule_leaves_the_others_on():
    assert found(f"; waitlens: off[lds-race]\n{LOAD}{USE}") == [(3, "missing-wait", "error")]


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("; waitlens: ignore[missing-wiat]", "`missing-wait`"),
        ("; waitlens: ingore[missing-wait]", "`ignore[CODE, CODE]`"),
        ("; waitlens: ignore", "`ignore[CODE, CODE]`"),
        ("; waitlens: ignore[]", "names nothing"),
        ("; waitlens: ignore[missing-wait", "`ignore[CODE, CODE]`"),
        ("; waitlens: mpcu=gfx90a", "`mcpu=gfx942`"),
        ("; waitlens: mattr=+xnack mpcu=gfx90a", "`mcpu=gfx942`"),
        ("; waitlens: mattr=xnack", "needs a sign"),
        ("; waitlens: off by one", "any reason after"),
        ("; waitlens: disable", "The directives are"),
        ("; waitlens:", "The directives are"),
        ("; waitlens: on", "No `off`"),
        ("; waitlens ignore[missing-wait]", "lacks `waitlens:`"),
        ("; waitlense: off", "lacks `waitlens:`"),
    ],
)
def test_a_misspelled_comment_is_named_and_silences_nothing(comment, advice):
    code = LOAD + with_comment(USE, comment)
    assert found(code) == [(2, "bad-directive", "warning"), (2, "missing-wait", "error")]
    assert advice in analysis_of(code).findings[-1].message


@pytest.mark.parametrize(
    "line",
    ["; checked by waitlens: no problem", "waitlens:", '.ident "; waitlens: off"', "; a lens"],
)
def test_a_mention_is_no_directive(line):
    assert found(f"{line}\n{LOAD}{USE}") == [(3, "missing-wait", "error")]


def test_an_unused_ignore_is_a_hint():
    code = LOAD + with_comment(USE, "; waitlens: ignore[missing-wait, lds-race]")
    (hint,) = analysis_of(code).findings
    assert (hint.code, hint.severity) == ("bad-directive", "hint")
    assert ("lds-race" in hint.message, "missing-wait" in hint.message) == (True, False)
    assert found(code.replace("lds-race", "lds-race, bad-directive")) == []


def test_an_include_is_told_of_a_misspelling_but_not_of_disuse():
    part = "s_nop 0 ; waitlens: ignore[lds-race]\ns_nop 0 ; waitlens: ignore[lds-rase]\n"
    assert found('.include "part"\n', part=part) == [(1, "bad-directive", "warning")]


@pytest.mark.parametrize(
    ("comment", "value"),
    [
        ("mcpu=gfx942, gfx1030", "gfx942,gfx1030"),
        ("mcpu = gfx90a:xnack+ , fiji", "gfx90a:xnack+,fiji"),
        ("mcpu=gfx942 gfx1030", "gfx942,gfx1030"),
        ("mcpu=gfx942, gxf1030 too", "gfx942,gxf1030"),
        ("mcpu=gfx942, since that is what we ship", "gfx942"),
        ("mcpu=gfx942, mattr=+xnack", "gfx942"),
        ("mcpu=gfx942,mattr=+xnack", "gfx942"),
        ("mattr=+xnack, -cumode mcpu=GFX942.", "gfx942"),
    ],
)
def test_a_list_of_processors(comment, value):
    assert setting(f"; waitlens: {comment}", "mcpu") == value


def test_mir_has_the_same_comments():
    def codes(above):
        text = MIR.replace("    $vgpr3", f"    {above}\n    $vgpr3")
        analysis = Session("t.mir", Host(), "mir").analyze(text.split("\n"), Options())
        return sorted(each.code for each in analysis.findings)

    assert codes("; nothing") == ["wait-added"]
    assert codes("; waitlens: ignore[wait-added]") == codes("; waitlens: off") == []
    assert codes("; waitlens: ignore[wait-aded]") == ["bad-directive", "wait-added"]


def test_comments_after_edits_are_those_of_a_fresh_reading():
    chance, host = random.Random(1), Host()
    choices = ["s_nop 0"] * 60 + ["; waitlens: off", "; waitlens: on", "; waitlens: ignore[x]"]
    lines = chance.choices(choices, k=2000)
    for _ in range(200):
        lines, at = lines.copy(), chance.randrange(len(lines) + 1)
        lines[at : at + chance.choice([0, 1, 300])] = chance.choices(
            choices, k=chance.choice([0, 1, 300])
        )
        edited, fresh = (Silences("k.s", lines, each).of("k.s") for each in (host, Host()))
        assert edited.comments == fresh.comments
