import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from cli.running import BAD, END, GOOD, WAITLENS, found, waitlens, write
from waitlens_server.cli.parallel import worker_count


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_nothing_is_imported_from_the_checked_folder(method):
    start = f"import multiprocessing; multiprocessing.set_start_method('{method}', force=True)"
    write(".site/sitecustomize.py", f"import sys\nif '-c' not in sys.orig_argv: {start}\n")
    for module in ("struct", "pickle", "argparse", "signal"):
        write(f"{module}.py", f"open({os.path.abspath('RAN')!r}, 'w')\n")
    paths = [write(f"{name}.s", BAD) for name in "abc"]
    site = os.pathsep.join(filter(None, [os.path.abspath(".site"), os.getenv("PYTHONPATH")]))
    assert found(".", "--jobs=2", PYTHONPATH=site) == [f"{p}:6 missing-wait" for p in paths]
    assert not os.path.exists("RAN")


def test_any_number_of_jobs_gives_the_same_report():
    for name in "abc":
        write(f"{name}.s", BAD)
    assert waitlens("check", "--jobs=1", ".") == waitlens("check", "--jobs=3", ".")
    assert "from 1 up" in waitlens("check", "--jobs=0", ".").err


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    assert (worker_count(500, 128), worker_count(3, 128)) == (128, 3)
    monkeypatch.setattr(sys, "platform", "win32")
    assert worker_count(500, 128) == 61


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_check_that_is_ended_leaves_no_worker_and_no_tool(number, status, tmp_path):
    log = write("pids", "").resolve()
    write("bin/llvm-objdump", f"#!/bin/sh\necho $$ $PPID >> '{log}'\nexec sleep 50\n").chmod(0o755)
    for name in "abc":
        write(f"{name}.s", GOOD.replace(END, f".long 0xbf800000\n{END}"))
    environment = os.environ | {"WAITLENS_LLVM_DIR": str(tmp_path / "bin")}
    with subprocess.Popen([*WAITLENS, "check", "--jobs=2", "."], env=environment) as process:
        until(lambda: len(log.read_text().split()) == 4)
        process.send_signal(number)
    assert process.returncode == status
    until(lambda: not any(map(is_running, log.read_text().split())))


def test_a_terminal_sees_progress_and_can_interrupt_it():
    slow = GOOD.replace("  s_endpgm", ".rept 20000\n  ds_write_b32 v0, v1\n.endr\n  s_endpgm")
    for number in range(200):
        write(f"{number}.s", slow)
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*WAITLENS, "check", "."],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b" 1/200 files" not in shown:
            shown += os.read(screen, 4096)
        os.killpg(process.pid, signal.SIGINT)
        # This returns only once every worker has let go of the pipe.
        out, _ = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, b"")
    assert b"Traceback" not in os.read(screen, 65536)
    os.close(screen)
