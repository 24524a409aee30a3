"""Measures waitlens beside llvm-mc and llc, and prints a Markdown table of ratios and targets.

Whole processes are measured in processor time. Keystrokes, hover and hints go through the real
server and are measured by the clock, so run this on a quiet machine.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.editor import editing
from bench.inputs import PROCESSOR
from bench.process import Cost, cost_of

_WAITLENS = (sys.executable, "-m", "waitlens_server")
_RUNS = 5
_PLACES = 5
_MEGABYTE = 1e6
_LOAD = re.compile(r"(?i)\s*(\$\w+ = )?(ds_(read|load)|(global|buffer)_load)")


class Row(NamedTuple):
    work: str
    ours: str
    base: str
    ratio: float
    limit: float

    def __str__(self) -> str:
        verdict = "met" if self.ratio <= self.limit else "**missed**"
        figures = f"{self.ours} | {self.base} | {self.ratio:.2f}x | {self.limit:.2g}x"
        return f"| {self.work} | {figures} | {verdict} |"


def main() -> None:
    parser = ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="measure these, not generated inputs")
    parser.add_argument("--mcpu", default=PROCESSOR, help="their processor, for llvm-mc and llc")
    arguments = parser.parse_args()
    if not (shutil.which("llvm-mc-22") and shutil.which("llc-22")):
        parser.error("llvm-mc-22 and llc-22 must be on PATH")
    # An installed program has its bytecode, so the first run may write it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Work | waitlens | Against | Ratio | Target | |\n" + "| --- " * 6 + "|")
    given = (row for path in arguments.files for row in _beside_peer(path, arguments.mcpu))
    for row in given if arguments.files else _generated():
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
        yield from _memory(folder / "gemm-100000.s")
        yield from _start_up(folder / "gemm-200.s", folder / "test-200.mir")


def _beside_peer(path: Path, processor: str) -> Iterator[Row]:
    # In turns, so that a slow spell of the machine falls on both.
    turns = [(_peer(path, processor, 1), _cold(path, processor, 1)) for _ in range(_RUNS)]
    (name, _), _ = turns[0]
    peer = median(seconds for (_, seconds), _ in turns)
    cold = median(cost.seconds for _, cost in turns)
    keystroke, hover, hints = _typing(path)
    for work, seconds, limit in (
        (f"`{_command_for(path)}`, cold", cold, 5),
        ("Keystroke to diagnostics", keystroke, 1 / 3),
        ("Hover", hover, 1 / 10),
        ("A screen of hints", hints, 1 / 10),
    ):
        base = f"{name} {_ms(peer)}"
        yield Row(f"{work}, {path.name}", _ms(seconds), base, seconds / peer, limit)


def _growth(large: Path, small: Path) -> Iterator[Row]:
    many, few = _cold(large, PROCESSOR), _cold(small, PROCESSOR)
    work = f"Ten times {small.name}"
    yield Row(f"{work}: time", _ms(many.seconds), _ms(few.seconds), many.seconds / few.seconds, 12)
    sizes = many.peak_bytes, few.peak_bytes
    yield Row(f"{work}: memory", _mb(sizes[0]), _mb(sizes[1]), sizes[0] / sizes[1], 12)


def _memory(path: Path) -> Iterator[Row]:
    with editing(_WAITLENS, path) as editor:
        editor.type(_places(path)[0], 0, "s_nop 0\n")
    limit = 500 * _MEGABYTE
    peaks = {"`check`": _cold(path, PROCESSOR, runs=1).peak_bytes, "server": editor.peak_bytes}
    for name, peak in peaks.items():
        yield Row(f"Peak memory, {name}, {path.name}", _mb(peak), _mb(limit), peak / limit, 1)


def _start_up(assembly: Path, mir: Path) -> Iterator[Row]:
    name, peer = _peer(mir, PROCESSOR)
    for path in (assembly, mir):
        seconds = cost_of([*_WAITLENS, "check", str(path)], 3 * _RUNS).seconds
        yield Row(f"`check`, {path.name}", _ms(seconds), f"{name} {_ms(peer)}", seconds / peer, 3)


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


def _typing(path: Path) -> tuple[float, float, float]:
    """Types a wait, key by key, above loads all over the file. Gives the median of each action."""
    wait = "    S_WAITCNT 3952" if path.suffix == ".mir" else "s_waitcnt vmcnt(0)"
    keystrokes, hovers, hints = [], [], []
    with editing(_WAITLENS, path) as editor:
        for line in reversed(_places(path)):
            keystrokes.append(editor.type(line, 0, "\n"))
            keystrokes += [editor.type(line, column, key) for column, key in enumerate(wait)]
            # Each is the first question after an edit, so neither warms a cache for the other.
            hints.append(editor.hints(line))
            keystrokes.append(editor.type(line, len(wait), " "))
            hovers.append(editor.hover(line + 1, 8))
    return median(keystrokes), median(hovers), median(hints)


def _places(path: Path) -> list[int]:
    with path.open(encoding="utf-8", errors="replace") as file:
        loads = [number for number, line in enumerate(file) if _LOAD.match(line)]
    if not loads:
        raise SystemExit(f"{path}: has no load to type beside")
    return [loads[len(loads) * (2 * n + 1) // (2 * _PLACES)] for n in range(_PLACES)]


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"


def _mb(size: float) -> str:
    return f"{size / _MEGABYTE:.0f} MB"


if __name__ == "__main__":
    main()
