"""Finding and running the user's own LLVM tools and clang."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from glob import escape, glob

from waitlens_server.signals import uninterrupted

TOOL_SECONDS = 60
LARGEST_OUTPUT = 512 << 20
USUAL_ROCM = "/opt/rocm"
# llvm-objdump crashes on some data among code, and a stack trace would take half a second.
_NO_STACK_TRACE = {"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"}


def find_program(tool: str, llvm_dir: str) -> str | None:
    if llvm_dir:
        named = _newest(tool, (llvm_dir,))
        # A build of LLVM often has no clang, and any clang can preprocess.
        if named or tool != "clang":
            return named
    roots = filter(None, (os.environ.get("ROCM_PATH"), USUAL_ROCM))
    rocm = (os.path.join(root, "llvm", "bin") for root in roots)
    return _newest(tool, (*os.get_exec_path(), *rocm))


@cache
def _newest(tool: str, folders: tuple[str, ...]) -> str | None:
    """The newest of `tool` and `tool-NN`, because an old one lacks recent processors."""
    pattern = re.compile(rf"{re.escape(tool)}(-\d+)?(\.exe)?")
    programs = [
        os.path.join(folder, name)
        for folder in folders
        # A relative folder would run a program that lies among the files being checked.
        if os.path.isabs(folder) and os.access(folder, os.R_OK) and os.path.isdir(folder)
        for name in os.listdir(folder)
        if pattern.fullmatch(name) and os.access(os.path.join(folder, name), os.X_OK)
    ]
    return max(programs, key=_release_of, default=None)


def _release_of(program: str) -> float:
    """A build of the user's own shows no release anywhere, and beats all that do."""
    real_path = os.path.realpath(program)
    if found := re.search(r"-(\d+)$", program) or re.search(r"llvm-?(\d+)/", real_path):
        return int(found[1])
    if not re.search(r"/llvm/bin/[^/]+$", real_path):
        return float("inf")
    # ROCm tells its release only by the folder of clang's own headers.
    headers = glob(f"{escape(os.path.dirname(real_path))}/../lib/clang/[0-9]*")
    releases = (int(re.split(r"\D", os.path.basename(folder))[0]) for folder in headers)
    return max(releases, default=float("inf"))


def run_program(program: str, arguments: Sequence[str], stdin: bytes) -> tuple[bytes, bytes]:
    """Its output and errors. However it fails, the errors hold `error:`."""
    try:
        output, errors, failure = _run([program, *arguments], stdin)
    except OSError as error:
        output, errors, failure = b"", b"", f"could not be run: {error.strerror}"
    if failure:
        errors += f"\nerror: `{os.path.basename(program)}` {failure}\n".encode()
    return output, errors


def _run(command: Sequence[str], stdin: bytes) -> tuple[bytes, bytes, str]:
    with (
        tempfile.TemporaryDirectory(prefix="waitlens-") as empty_folder,
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as log,
    ):
        source.write(stdin)
        source.seek(0)
        with ExitStack() as running:
            # A signal between the start and the promise to kill would leave the tool running.
            with uninterrupted():
                process = subprocess.Popen(
                    command,
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=empty_folder,
                    env=os.environ | _NO_STACK_TRACE,
                )
                running.enter_context(process)
                running.callback(process.kill)
            output, failure = _output_of(process)
        log.seek(0)
        errors = log.read(LARGEST_OUTPUT)
    if not failure and process.returncode < 0:
        failure = f"died of signal {-process.returncode}"
    elif not failure and process.returncode and b"error:" not in errors:
        failure = f"exited with status {process.returncode}"
    return output, errors, failure


def _output_of(process: subprocess.Popen[bytes]) -> tuple[bytes, str]:
    """Also why the process has to be stopped, if it has. A C macro can grow without end."""
    pipe, pieces = process.stdout, list[bytes]()
    assert pipe
    # A child of the tool may hold the pipe open after the tool is killed, so a thread reads it.
    handle = os.dup(pipe.fileno())
    reader = threading.Thread(target=_drain, args=(handle, pieces), daemon=True)
    pipe.close()
    reader.start()
    reader.join(TOOL_SECONDS)
    if sum(map(len, pieces)) > LARGEST_OUTPUT:
        return b"", f"printed more than the limit of {LARGEST_OUTPUT >> 20} MiB"
    try:
        process.wait(0 if reader.is_alive() else TOOL_SECONDS)
    except subprocess.TimeoutExpired:
        return b"", f"timed out after {TOOL_SECONDS} seconds"
    return b"".join(pieces), ""


def _drain(handle: int, pieces: list[bytes]) -> None:
    size = 0
    with open(handle, "rb", buffering=0) as pipe:
        while size <= LARGEST_OUTPUT and (piece := pipe.read(1 << 16)):
            pieces.append(piece)
            size += len(piece)
