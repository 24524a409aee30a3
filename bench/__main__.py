"""Measures waitlens beside llvm-mc and llc, and prints a Markdown table of ratios and targets.

It first installs this checkout into a scratch environment, since only such an install is compiled.
Whole processes are measured in processor time. Keystrokes, hover and hints go through the real
server and are measured by the clock, so run this on a quiet machine.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.inputs import PROCESSOR
from bench.rows import Command, Row, beside_earlier, beside_peer, generated


def main() -> None:
    parser = ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="measure these, not generated inputs")
    parser.add_argument("--mcpu", default=PROCESSOR, help="their processor, for llvm-mc and llc")
    parser.add_argument(
        "--waitlens", metavar="COMMAND", type=shlex.split, help="measure this, and install nothing"
    )
    parser.add_argument(
        "--earlier",
        metavar="COMMAND",
        type=shlex.split,
        help="time `check` of the paths beside this other waitlens",
    )
    arguments = parser.parse_args()
    if not (shutil.which("llvm-mc-22") and shutil.which("llc-22")):
        parser.error("llvm-mc-22 and llc-22 must be on PATH")
    with TemporaryDirectory() as scratch:
        waitlens = arguments.waitlens or _installed_in(Path(scratch))
        if sys.platform == "linux" and not arguments.earlier:
            # Each core of a shared machine has slow spells of its own, so both sides get one core.
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print("| Work | waitlens | Against | Ratio | Target | Aim | |\n" + "| --- " * 7 + "|")
        for row in _rows(waitlens, arguments):
            print(row, flush=True)


def _installed_in(folder: Path) -> Command:
    checkout = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", checkout], check=True)
    return [str(folder / "bin/waitlens")]


def _rows(waitlens: Command, arguments: Namespace) -> Iterator[Row]:
    if not arguments.files:
        yield from generated(waitlens)
    for path in arguments.files:
        if arguments.earlier:
            yield beside_earlier(waitlens, path, arguments.earlier)
        else:
            yield from beside_peer(waitlens, path, arguments.mcpu)


if __name__ == "__main__":
    main()
