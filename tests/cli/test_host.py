import os
import signal
import subprocess

import pytest

from cli.running import MIR, write
from waitlens_server import programs
from waitlens_server.cli.terminal import exit_on_sigterm
from waitlens_server.host import FileHost, language_of


def program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_an_include_loses_its_bom_and_survives_other_encodings():
    assert FileHost().read(str(write("a.inc", b"\xef\xbb\xbfs_nop 0 ; \xe9"))) == "s_nop 0 ; \ufffd"


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_regular_files_are_read(make):
    make("odd")
    with pytest.raises(OSError, match="Not a regular file"):
        FileHost().read("odd")


def test_the_newest_versioned_tool_is_run(tmp_path, monkeypatch):
    for name in ("old/llvm-mc-9", "new/llvm-mc-22", "new/llvm-mca", "llvm-14/bin/llvm-mc"):
        program(name, f'read word; echo {name} "$1" "$word"')
    folders = [str(tmp_path / name) for name in ("llvm-14/bin", "old", "new", "absent")]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    assert FileHost().run("llvm-mc", ["a b"], b"in\n") == (b"new/llvm-mc-22 a b in\n", b"")
    assert FileHost(folders[1]).run("llvm-mc", [], b"")[0].startswith(b"old/")


def test_a_checked_folder_cannot_supply_a_tool(monkeypatch):
    program("llvm-mc", "echo planted")
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    assert FileHost().run("llvm-mc", [], b"") is None


def test_a_signal_that_comes_while_a_tool_starts_stops_the_tool(tmp_path, monkeypatch):
    program("llvm-mc", "exec sleep 5")
    started, start = [], subprocess.Popen

    def start_and_signal(*arguments, **options):
        started.append(start(*arguments, **options))
        signal.raise_signal(signal.SIGTERM)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", start_and_signal)
    with pytest.raises(SystemExit), exit_on_sigterm():
        FileHost(str(tmp_path)).run("llvm-mc", [], b"")
    assert started[0].wait() == -signal.SIGKILL


def test_a_tool_that_hangs_is_stopped(tmp_path, monkeypatch):
    program("llvm-mc", "exec sleep 30")
    monkeypatch.setattr(programs, "TOOL_SECONDS", 0.05)
    output, errors = FileHost(str(tmp_path)).run("llvm-mc", [], b"")
    assert (output, b"timed out" in errors) == (b"", True)


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("t.ll", MIR, "llvm-ir"),
        ("-", "; RUN: llc\ndefine void @f() {", "llvm-ir"),
        ("log", "\n# Machine code for function k: NoPHIs", "mir"),
        ("T.MIR", "", "mir"),
        ("dump.txt", MIR, "mir"),
        ("k.s", MIR, "asm"),
        ("", "s_nop 0", "asm"),
    ],
)
def test_the_name_tells_the_language_or_else_the_text(path, text, language):
    assert language_of(path, text) == language


@pytest.mark.parametrize(
    ("script", "cause"), [("kill -SEGV $$", b"died of signal 11"), ("exit 3", b"status 3")]
)
def test_a_tool_that_fails_in_silence_is_an_error(script, cause, tmp_path):
    program("llvm-mc", f"ulimit -c 0; echo half; {script}")
    output, errors = FileHost(str(tmp_path)).run("llvm-mc", [], b"")
    assert (output, b"error:" in errors, cause in errors) == (b"half\n", True, True)


def test_a_tool_that_prints_without_end_is_stopped(tmp_path, monkeypatch):
    program("llvm-mc", "exec yes")
    monkeypatch.setattr(programs, "LARGEST_OUTPUT", 1 << 20)
    output, errors = FileHost(str(tmp_path)).run("llvm-mc", [], b"")
    assert (output, b"limit of 1 MiB" in errors) == (b"", True)


@pytest.mark.parametrize(("release", "chosen"), [("17.0.0", b"path\n"), ("20", b"rocm\n")])
@pytest.mark.parametrize("is_named", [True, False])
def test_rocms_tools_are_taken_when_they_are_newer(
    release, chosen, is_named, tmp_path, monkeypatch
):
    program("bin/llvm-mc-19", "echo path")
    program("rocm/llvm/bin/llvm-mc", "echo rocm")
    os.makedirs(f"rocm/llvm/lib/clang/{release}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm") if is_named else "")
    monkeypatch.setattr(programs, "USUAL_ROCM", str(tmp_path / ("none" if is_named else "rocm")))
    assert FileHost().run("llvm-mc", [], b"")[0] == chosen


def test_only_clang_is_sought_beyond_the_named_folder(tmp_path, monkeypatch):
    for name in ("clang-22", "llvm-mc"):
        program(f"bin/{name}", "echo found")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    host = FileHost(str(tmp_path / "build"))
    assert (host.run("clang", [], b""), host.run("llvm-mc", [], b"")) == ((b"found\n", b""), None)
