"""Importing is most of a small check, so a clean file loads only what it runs."""

import subprocess
import sys

UNNEEDED = (
    *("multiprocessing", "pygls", "subprocess"),
    # From Python 3.14 on, argparse itself loads these.
    *(("ast", "dataclasses") if sys.version_info < (3, 14) else ()),
    "waitlens_engine.analysis.values.branches",
    "waitlens_engine.fixes.placement",
    "waitlens_engine.mir",
    "waitlens_engine.rules.missing_wait",
)


def test_a_clean_kernel_loads_neither_fixes_nor_other_languages(tmp_path):
    kernel = tmp_path / "k.s"
    kernel.write_text(
        "s_load_dword s2, s[0:1], 0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v0, s2\ns_endpgm\n"
    )
    command = [sys.executable, "-X", "importtime", "-m", "waitlens_server", "check"]
    done = subprocess.run([*command, "--mcpu=gfx942", kernel], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "Checked 1 file: no errors or warnings.\n")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "waitlens_engine.analysis.model" in imported
    assert imported.isdisjoint(UNNEEDED)
