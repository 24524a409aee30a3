"""The rows of the benchmark's table."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

from bench.editor import editing
from bench.inputs import PROCESSOR
from bench.process import Cost, cost_of
from bench.typist import loads_in, mixed_edits, typed_waits

Command: TypeAlias = Sequence[str]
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


class Peer:
    """The LLVM tool that a user would run instead.

    It is timed in turns with our own work, so that a slow spell of the machine falls on both.
    """

    def __init__(self, path: Path, processor: str) -> None:
        if path.suffix == ".mir":
            tool = ["llc-22", "-mtriple=amdgcn", "-run-pass=si-insert-waitcnts"]
        else:
            tool = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-filetype=obj", f"-I{path.parent}"]
        self._command = [*tool, f"-mcpu={processor}", "-o", os.devnull, str(path)]
        self._seconds: list[float] = []

    def take_turn(self) -> None:
        self._seconds.append(cost_of(self._command, 1).seconds)

    def in_turns_with(self, ours: Callable[[], Cost], runs: int) -> float:
        """Our median."""
        seconds = []
        for _ in range(runs):
            self.take_turn()
            seconds.append(ours().seconds)
        return median(seconds)

    def slow_key_of(self, lines: Iterable[list[float]]) -> float:
        """The 95th percentile, at the machine's median speed.

        Otherwise it would pick the keys of a slow spell. The turns around a line tell its speed.
        """
        ratios = []
        self.take_turn()
        for keys in lines:
            self.take_turn()
            ratios += [seconds / mean(self._seconds[-2:]) for seconds in keys]
        return quantiles(ratios, n=20)[-1] * median(self._seconds)

    def row(self, work: str, seconds: float, limit: float, aim: float | None = None) -> Row:
        theirs = median(self._seconds)
        base = f"{self._command[0]} {_ms(theirs)}"
        return Row(work, _ms(seconds), base, seconds / theirs, limit, aim)


def generated(waitlens: Command) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        # In another process, because a child's peak memory starts at its parent's.
        subprocess.run(
            [sys.executable, "-m", "bench.inputs", name], capture_output=True, check=True
        )
        folder = Path(name)
        for large, small in (("gemm-40000.s", "gemm-4000.s"), ("test-25000.mir", "test-2500.mir")):
            yield from beside_peer(waitlens, folder / large, PROCESSOR)
            yield from _growth(waitlens, folder / large, folder / small)
        yield _one_function(waitlens, folder / "function-25000.mir")
        yield from _memory(waitlens, folder / "gemm-100000.s")
        for small in ("gemm-200.s", "test-200.mir"):
            yield _start_up(waitlens, folder / small, folder / "test-200.mir")


def beside_peer(waitlens: Command, path: Path, processor: str) -> Iterator[Row]:
    peer = Peer(path, processor)
    cold = peer.in_turns_with(lambda: _cold(waitlens, path, processor, 1), 2 * _RUNS)
    yield peer.row(f"`{_command_for(path)}`, cold, {path.name}", cold, 2.5, 1)
    typing_peer, mixed_peer = Peer(path, processor), Peer(path, processor)
    keystroke, hover, hints = typed_waits(waitlens, path, typing_peer.take_turn)
    with editing(waitlens, path) as editor:
        mixed = mixed_peer.slow_key_of(mixed_edits(editor, path))
    yield typing_peer.row(f"Keystroke to diagnostics, {path.name}", keystroke, 0.1, 0.03)
    yield mixed_peer.row(f"Mixed edits, 95th percentile, {path.name}", mixed, 0.5, 0.1)
    yield typing_peer.row(f"Hover, {path.name}", hover, 0.1)
    yield typing_peer.row(f"A screen of hints, {path.name}", hints, 0.1)


def _one_function(waitlens: Command, path: Path) -> Row:
    peer = Peer(path, PROCESSOR)
    keystroke, _, _ = typed_waits(waitlens, path, peer.take_turn)
    return peer.row(f"Keystroke to diagnostics, {path.name}", keystroke, 1, 0.1)


def beside_earlier(waitlens: Command, path: Path, earlier: Command) -> Row:
    ours, theirs = (
        cost_of([*program, "check", str(path)], 1, statuses=(0, 1)).seconds
        for program in (waitlens, earlier)
    )
    return Row(
        f"`check`, {path.name}", _ms(ours), f"earlier {_ms(theirs)}", ours / theirs, 0.5, 0.2
    )


def _growth(waitlens: Command, large: Path, small: Path) -> Iterator[Row]:
    many, few = _cold(waitlens, large, PROCESSOR), _cold(waitlens, small, PROCESSOR)
    work = f"Ten times {small.name}"
    yield Row(f"{work}: time", _ms(many.seconds), _ms(few.seconds), many.seconds / few.seconds, 12)
    sizes = many.peak_bytes, few.peak_bytes
    yield Row(f"{work}: memory", _mb(sizes[0]), _mb(sizes[1]), sizes[0] / sizes[1], 12)


def _memory(waitlens: Command, path: Path) -> Iterator[Row]:
    with editing(waitlens, path) as editor:
        for line in reversed(loads_in(path)):
            editor.show(line)
            editor.type(line, 0, "s_nop 0\n")
            editor.show(line)
    limit = 300 * _MEGABYTE
    peaks = {
        "`check`": _cold(waitlens, path, PROCESSOR, runs=1).peak_bytes,
        "server": editor.peak_bytes,
    }
    for name, peak in peaks.items():
        yield Row(f"Peak memory, {name}, {path.name}", _mb(peak), _mb(limit), peak / limit, 1, 0.5)


def _start_up(waitlens: Command, path: Path, mir: Path) -> Row:
    peer, command = Peer(mir, PROCESSOR), [*waitlens, "check", str(path)]
    seconds = peer.in_turns_with(lambda: cost_of(command, 1), 6 * _RUNS)
    return peer.row(f"`check`, {path.name}", seconds, 2.5, 1)


def _command_for(path: Path) -> str:
    return "insert" if path.suffix == ".mir" else "check"


def _cold(waitlens: Command, path: Path, processor: str, runs: int = _RUNS) -> Cost:
    command = [*waitlens, _command_for(path), f"--mcpu={processor}", str(path)]
    return cost_of(command, runs, statuses=(0, 1))


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"


def _mb(size: float) -> str:
    return f"{size / _MEGABYTE:.0f} MB"
