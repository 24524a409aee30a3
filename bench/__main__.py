"""Measures waitlens beside llvm-mc and llc, and prints a Markdown table of ratios and targets.

Whole processes are measured in processor time. Keystrokes, hover and hints go through the real
server and are measured by the clock, so run this on a quiet machine.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.editor import editing
from bench.inputs import PROCESSOR
from bench.process import Cost, cost_of
from bench.typist import loads_in, mixed_edits, typed_waits

_WAITLENS = (sys.executable, "-m", "waitlens_server")
_RUNS = 5
_MEGABYTE = 1e6


class Row(NamedTuple):
    work: str
    ours: str
    base: str
    ratio: float
    limit: float
    aim: float | None = None

    def __str__(self) -> str:
        verdict = "met" if self.ratio <= self.limit else "**missed**"
        figures = f"{self.ours} | {self.base} | {self.ratio:.2f}x | {self.limit:.2g}x"
        aim = f"{self.aim:.2g}x" if self.aim else ""
        return f"| {self.work} | {figures} | {aim} | {verdict} |"


def main() -> None:
    parser = ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="measure these, not generated inputs")
    parser.add_argument("--mcpu", default=PROCESSOR, help="their processor, for llvm-mc and llc")
    parser.add_argument(
        "--earlier", metavar="COMMAND", help="time `check` of the paths beside this other waitlens"
    )
    arguments = parser.parse_args()
    if not (shutil.which("llvm-mc-22") and shutil.which("llc-22")):
        parser.error("llvm-mc-22 and llc-22 must be on PATH")
    # An installed program has its bytecode, so the first run may write it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Work | waitlens | Against | Ratio | Target | Aim | |\n" + "| --- " * 7 + "|")
    if arguments.earlier:
        rows = (_beside_earlier(path, shlex.split(arguments.earlier)) for path in arguments.files)
    else:
        rows = (row for path in arguments.files for row in _beside_peer(path, arguments.mcpu))
    for row in rows if arguments.files else _generated():
        print(row, flush=True)


def _generated() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        # In another process, because a child's peak memory starts at its parent's.
        subprocess.run(
            [sys.executable, "-m", "bench.inputs", name], capture_output=True, check=True
        )
        folder = Path(name)
        for large, small in (("gemm-40000.s", "gemm-4000.s"), ("test-25000.mir", "test-2500.mir")):
            yield from _beside_peer(folder / large, PROCESSOR)
            yield from _growth(folder / large, folder / small)
        yield _one_function(folder / "function-25000.mir")
        yield from _memory(folder / "gemm-100000.s")
        for small in ("gemm-200.s", "test-200.mir"):
            yield _start_up(folder / small, folder / "test-200.mir")


def _beside_peer(path: Path, processor: str) -> Iterator[Row]:
    name, peer, cold = _in_turns(path, processor, lambda: _cold(path, processor, 1), _RUNS)
    keystroke, hover, hints = typed_waits(_WAITLENS, path)
    for work, seconds, limit, aim in (
        (f"`{_command_for(path)}`, cold", cold, 2.5, 1),
        ("Keystroke to diagnostics", keystroke, 0.1, 0.03),
        ("Mixed edits, 95th percentile", mixed_edits(_WAITLENS, path), 0.5, 0.1),
        ("Hover", hover, 0.1, None),
        ("A screen of hints", hints, 0.1, None),
    ):
        base = f"{name} {_ms(peer)}"
        yield Row(f"{work}, {path.name}", _ms(seconds), base, seconds / peer, limit, aim)


def _one_function(path: Path) -> Row:
    (name, peer), (keystroke, _, _) = _peer(path, PROCESSOR), typed_waits(_WAITLENS, path)
    work = f"Keystroke to diagnostics, {path.name}"
    return Row(work, _ms(keystroke), f"{name} {_ms(peer)}", keystroke / peer, 1, 0.1)


def _beside_earlier(path: Path, earlier: list[str]) -> Row:
    ours, theirs = (
        cost_of([*program, "check", str(path)], 1, statuses=(0, 1)).seconds
        for program in (_WAITLENS, earlier)
    )
    return Row(
        f"`check`, {path.name}", _ms(ours), f"earlier {_ms(theirs)}", ours / theirs, 0.5, 0.2
    )


def _growth(large: Path, small: Path) -> Iterator[Row]:
    many, few = _cold(large, PROCESSOR), _cold(small, PROCESSOR)
    work = f"Ten times {small.name}"
    yield Row(f"{work}: time", _ms(many.seconds), _ms(few.seconds), many.seconds / few.seconds, 12)
    sizes = many.peak_bytes, few.peak_bytes
    yield Row(f"{work}: memory", _mb(sizes[0]), _mb(sizes[1]), sizes[0] / sizes[1], 12)


def _memory(path: Path) -> Iterator[Row]:
    with editing(_WAITLENS, path) as editor:
        for line in reversed(loads_in(path)):
            editor.show(line)
            editor.type(line, 0, "s_nop 0\n")
            editor.show(line)
    limit = 300 * _MEGABYTE
    peaks = {"`check`": _cold(path, PROCESSOR, runs=1).peak_bytes, "server": editor.peak_bytes}
    for name, peak in peaks.items():
        yield Row(f"Peak memory, {name}, {path.name}", _mb(peak), _mb(limit), peak / limit, 1, 0.5)


def _start_up(path: Path, mir: Path) -> Row:
    command = [*_WAITLENS, "check", str(path)]
    name, peer, seconds = _in_turns(mir, PROCESSOR, lambda: cost_of(command, 1), 3 * _RUNS)
    return Row(f"`check`, {path.name}", _ms(seconds), f"{name} {_ms(peer)}", seconds / peer, 2.5, 1)


def _in_turns(
    path: Path, processor: str, ours: Callable[[], Cost], runs: int
) -> tuple[str, float, float]:
    """The peer's name, its median and ours. A slow spell of the machine falls on both."""
    turns = [(*_peer(path, processor, 1), ours().seconds) for _ in range(runs)]
    names, theirs, own = zip(*turns, strict=True)
    return names[0], median(theirs), median(own)


def _peer(path: Path, processor: str, runs: int = _RUNS) -> tuple[str, float]:
    if path.suffix == ".mir":
        command = ["llc-22", "-mtriple=amdgcn", "-run-pass=si-insert-waitcnts"]
    else:
        command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-filetype=obj", f"-I{path.parent}"]
    cost = cost_of([*command, f"-mcpu={processor}", "-o", os.devnull, str(path)], runs)
    return command[0], cost.seconds


def _command_for(path: Path) -> str:
    return "insert" if path.suffix == ".mir" else "check"


def _cold(path: Path, processor: str, runs: int = _RUNS) -> Cost:
    command = [*_WAITLENS, _command_for(path), f"--mcpu={processor}", str(path)]
    return cost_of(command, runs, statuses=(0, 1))


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"


def _mb(size: float) -> str:
    return f"{size / _MEGABYTE:.0f} MB"


if __name__ == "__main__":
    main()
