"""The benchmark is not timed here, but it must run, and on inputs that are what it says."""

import re
import runpy
import shlex
import subprocess
import sys

from cli.running import ROOT, found, write
from tools import needs

inputs = runpy.run_path(str(ROOT / "bench/inputs.py"))


def test_the_generated_kernel_is_correct_and_full_of_waits(tmp_path):
    text = inputs["gemm"](2000)
    assert found("--ignore=overstrong-wait,redundant-wait", write(tmp_path / "gemm.s", text)) == []
    assert 0.25 < text.count("s_waitcnt") / text.count("\n") < 0.36
    assert len(set(text.splitlines())) > 0.8 * text.count("\n")


def test_its_barriers_are_needed(tmp_path):
    text = inputs["gemm"](2000).replace("s_barrier", "s_nop 0", 8)
    assert found("--select=lds-race", write(tmp_path / "gemm.s", text))


@needs("llvm-mc-22", "llc-22")
def test_a_given_file_is_measured_beside_its_peer(tmp_path):
    test = write(tmp_path / "t.mir", inputs["mir"](200))
    waitlens = shlex.join([sys.executable, "-m", "waitlens_server"])
    command = [sys.executable, "-m", "bench", "--waitlens", waitlens, test]
    table = subprocess.check_output(command, cwd=ROOT, text=True)
    works = re.findall(r"\| (.*), t\.mir \| [\d.]+ ms \| llc-22", table)
    typing = ["Keystroke to diagnostics", "Mixed edits, 95th percentile"]
    assert works == ["`insert`, cold", *typing, "Hover", "A screen of hints"]
