"""Half-typed, oddly saved and oversized files."""

import pytest

from mir.fixtures import source
from mir.harness import EXAMPLES, analyze, codes, findings, fixed, function, inserted, marked
from waitlens_engine.mir.syntax import LONGEST_LINE
from waitlens_engine.passes.waitcnt import wait_pass
from waitlens_engine.session.mir import MOST_CONFIGURATIONS, MOST_LINES


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_truncation_is_ordinary_input(name):
    text = EXAMPLES[name]
    for length in range(len(text)):
        found = analyze(text[:length]).findings
        assert "internal-error" not in [each.code for each in found], length
        errors = [each.message for each in found if each.code == "syntax-error"]
        assert len([each for each in errors if "no block" not in each]) <= 1, length


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("$vgpr9 = ", "$vgpr9 ="),
        ("$vgpr9 = V_MOV_B32_e32 $vgp", "$vgp"),
        ("$vgpr1_vgpr3 = V_MOV_B64_e32 0", "$vgpr1_vgpr3"),
        ("$vgpr9 = DS_READ_B32 $vgpr0 :: (load (s32", None),
        ("S_BRANCH %bb.7", "%bb.7"),
        ("S_WAITCNT", "S_WAITCNT"),
    ],
)
def test_half_typed_line_is_one_error_and_spares_the_rest(line, place):
    text = source("gfx942", f"load 4\nuse 4\n{line}\nbb.1:\nS_ENDPGM 0")
    note, error = analyze(text).findings
    assert (note.code, error.code, error.span.line) == ("wait-added", "syntax-error", 8)
    assert place is None or marked(text, error.span) == place


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("    ", "  \t").replace(", ", ",\t").replace(": S_", ":\tS_"),
    "no final newline": str.rstrip,
    "other scripts": lambda text: text.replace("S_ENDPGM 0\n", "S_ENDPGM 0 ; конец 終 😀\n"),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", EXAMPLES)
def test_file_as_people_save_it(name, how):
    def summary(text):
        return [(each.span.line, each.code, each.message) for each in analyze(text).findings]

    text = EXAMPLES[name].replace("-NEXT: S_WAITCNT 3952", "-NEXT: S_WAITCNT 3953")
    assert summary(SAVED[how](text)) == summary(text)


def test_edits_keep_crlf():
    text = EXAMPLES["lds-direct-wait.mir"]
    assert inserted(SAVED["CRLF"](text)) == SAVED["CRLF"](inserted(text))
    assert fixed(SAVED["CRLF"](text.replace("3953", "3954"))) == SAVED["CRLF"](text)


@pytest.mark.parametrize(
    "text",
    [
        "\n" * MOST_LINES,
        source("gfx942", "S_NOP 0").partition("---")[0] * (MOST_CONFIGURATIONS + 1),
        source("gfx942", "S_NOP " + "0" * LONGEST_LINE),
    ],
    ids=["lines", "RUN lines", "line length"],
)
def test_passing_a_limit_is_a_finding(text):
    (refusal,) = analyze(text).findings
    assert "limit" in refusal.message


def test_deep_irreducible_flow_converges():
    blocks = [f"bb.{n}:\nuse 4\nload 4\nmaybe_to {1 + n * 7 % 1499}" for n in range(1, 1500)]
    text = source("gfx942", "\n".join(["load 4\nmaybe_to 700", *blocks]))
    assert len(findings(text, "wait-added")) == 1499


def test_failure_costs_only_its_function(monkeypatch):
    def fail_on_barriers(work):
        if work.drafts[0][0].effect.instruction.opcode == "S_BARRIER":
            raise ValueError("planted")
        run(work)

    run = wait_pass.run
    monkeypatch.setattr(wait_pass, "run", fail_on_barriers)
    text = source("gfx942", "load 4\nuse 4") + function("S_BARRIER", "g")
    assert codes(text) == ["wait-added", "internal-error"]
