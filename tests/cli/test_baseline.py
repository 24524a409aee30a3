import json
import os
import shutil

import pytest

from cli.running import BAD, END, GOOD, LOAD, TARGET, USE, found, waitlens, write

WAIT = "  s_waitcnt vmcnt(0)\n"
VERSION_1 = """\
{"format": "waitlens-baseline", "version": 1, "findings": [
  {"path": "src/k.s", "code": "missing-wait", "function": "kernel", \
"line_hash": "9a586bff5efd62b4", "context_hash": "b2b3ffdf"}
]}
"""


def record(*paths):
    return waitlens("check", *paths, "--write-baseline", "known.json")


def new(*paths):
    return found(*paths, "--baseline", "known.json")


def test_version_1_is_written_and_read_as_ever():
    write("src/k.s", BAD)
    assert record(".") == (0, "Checked 1 file: 1 error.\nWrote 1 finding to known.json.\n", "")
    with open("known.json") as file:
        assert file.read() == VERSION_1
    assert waitlens("check", ".", "--baseline", "known.json") == (
        0,
        "Checked 1 file: no new errors or warnings.\nThe baseline hides 1 error.\n",
        "",
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: f"; moved\n\n{text}",
        lambda text: text.replace("\n", "\r\n").replace("  ", "\t"),
        lambda text: text.replace("v1, v2\n", "v1,v2 ; why\n  s_nop 0\n"),
    ],
)
def test_a_known_finding_stays_hidden_when_its_line_moves(edit):
    write("k.s", BAD)
    record(".")
    write("k.s", edit(BAD))
    assert (len(found(".")), new(".")) == (1, [])


def test_of_two_equal_lines_the_new_one_is_reported():
    write("k.s", f"{TARGET}k:\n{LOAD}{USE}{END}")
    record(".")
    write("k.s", f"{TARGET}k:\n{LOAD}{USE}{WAIT}{LOAD}{USE}{END}")
    assert new(".") == ["k.s:4 missing-wait"]
    write("k.s", f"{TARGET}k:\n{LOAD}{USE}{WAIT}{LOAD}  s_nop 0\n{USE}  s_nop 0\n{END}")
    assert len(new(".")) == 1


def test_another_line_or_another_file_is_new():
    write("k.s", BAD)
    record(".")
    write("k.s", BAD.replace("v3, v1", "v4, v1"))
    write("copy.s", BAD)
    assert new(".") == ["copy.s:6 missing-wait", "k.s:6 missing-wait"]


def test_it_holds_from_any_folder_and_in_another_checkout(monkeypatch):
    write("one/src/k.s", BAD)
    waitlens("check", os.path.abspath("one"), "--write-baseline", "one/known.json")
    shutil.move("one", "two")
    monkeypatch.chdir("two/src")
    assert found("k.s", "--baseline", "../known.json") == []


def test_writing_for_one_file_keeps_the_entries_of_the_others():
    for name in "abc":
        write(f"{name}.s", BAD)
    record(".")
    write("a.s", GOOD)
    os.remove("c.s")
    record("a.s")
    with open("known.json") as file:
        assert [each["path"] for each in json.load(file)["findings"]] == ["b.s"]


def test_it_does_not_hide_that_code_went_unchecked():
    write("k.s", GOOD.replace("v[8:9]", "v[8:9"))
    record(".")
    status, out, _ = waitlens("check", ".", "--baseline", "known.json")
    assert (status, "Some code went unchecked in 1 file." in out) == (0, True)


def test_a_file_with_only_known_findings_is_not_fixed():
    old = write("old.s", BAD)
    record(".")
    added = write("new.s", BAD)
    assert waitlens("check", ".", "--fix", "--baseline", "known.json").status == 0
    assert (old.read_text(), added.read_text()) == (BAD, GOOD)


@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
@pytest.mark.parametrize(
    ("content", "named"),
    [
        (BAD, "is not a waitlens baseline"),
        ('{"version": 1, "findings": []}', "is not a waitlens baseline"),
        (VERSION_1.replace('"version": 1', '"version": 2'), "reads version 1, not 2"),
        (VERSION_1.replace('"code"', '"kode"'), "finding 1 needs"),
    ],
)
def test_another_kind_of_file_is_refused_and_kept(flag, content, named):
    path = write("known.json", content)
    status, _, err = waitlens("check", write("k.s", BAD), flag, path)
    assert (status, named in err, path.read_text()) == (2, True, content)
