import os
import subprocess

import pytest

from cli.running import BAD, GOOD, MIR, NEEDLESS, waitlens, write
from tools import needs

SAVED_FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "latin-1 on the fixed line": lambda text: text.replace(")\n", ") ; caf\udce9\n"),
    "form feed": lambda text: text.replace("kernel:", "kernel: ; \f\u2028"),
}


@pytest.mark.parametrize("saved", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_fix_changes_only_the_count(saved):
    path = write("mon noyau é.s", saved(BAD))
    status, out, _ = waitlens("check", "--fix", path)
    assert path.read_bytes() == write("expected", saved(GOOD)).read_bytes()
    assert (status, out.splitlines()[0]) == (0, "Fixed 1 finding in 1 file.")


def test_a_fix_keeps_the_mode_and_the_link():
    real = write("real/k.s", BAD)
    real.chmod(0o750)
    os.symlink("real/k.s", "link.s")
    waitlens("check", "--fix", "link.s")
    assert (real.read_text(), real.stat().st_mode & 0o777) == (GOOD, 0o750)
    assert (os.path.islink("link.s"), os.listdir("real")) == (True, ["k.s"])


def test_a_file_with_nothing_to_fix_is_not_written():
    path = write("k.s", GOOD)
    os.utime(path, (1, 1))
    waitlens("check", "--fix", "--unsafe-fixes", path)
    assert path.stat().st_mtime == 1


def test_loosening_is_opt_in():
    path = write("k.s", NEEDLESS)
    waitlens("check", "--fix", path)
    assert path.read_text() == NEEDLESS
    waitlens("check", "--fix", "--unsafe-fixes", path)
    assert path.read_text().count("s_waitcnt") == 1


def test_an_ignored_rule_is_not_fixed():
    path = write("k.s", BAD)
    waitlens("check", "--fix", "--ignore=missing-wait", path)
    assert path.read_text() == BAD


@needs("git")
@pytest.mark.parametrize("saved", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_diff_changes_nothing_and_applies(saved):
    path = write("k.s", saved(BAD))
    status, out, err = waitlens("check", "--diff", path)
    assert (status, err.splitlines()[0]) == (1, "Would fix 1 finding in 1 file.")
    assert path.read_bytes() == write("before", saved(BAD)).read_bytes()
    subprocess.run(["git", "apply", "-p0", write("patch", out)], check=True, capture_output=True)
    assert path.read_bytes() == write("after", saved(GOOD)).read_bytes()


@pytest.mark.parametrize("given", [BAD, GOOD], ids=["bad", "good"])
def test_fixing_standard_input_is_a_filter(given):
    assert waitlens("check", "--fix", "-", stdin=given)[:2] == (0, GOOD)


def test_fix_leaves_the_instructions_of_a_mir_test():
    path = write("t.mir", MIR)
    waitlens("check", "--fix", "--unsafe-fixes", path)
    assert path.read_text() == MIR


def test_insert_keeps_every_other_byte():
    given = "\ufeff" + MIR.replace("---", "# caf\udce9\n---").replace("\n", "\r\n")
    expected = given.replace("    $vgpr3", "    S_WAITCNT 3952\r\n    $vgpr3")
    assert waitlens("insert", write("t.mir", given)) == (0, expected, "")


def test_insert_follows_the_flags_over_the_run_line():
    out = waitlens("insert", "--diff", "--mcpu=gfx1200", "-", stdin=MIR).out
    assert "+    S_WAIT_LOADCNT 0" in out.splitlines()


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("gfx942", "gfx924", "unknown-target"), ("$vgpr3 =", "$vgpr3 = = (", "syntax-error")],
)
def test_insert_prints_nothing_that_may_be_wrong(old, new, code):
    status, out, err = waitlens("insert", write("t.mir", MIR.replace(old, new)))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert code in err
