"""What a whole process costs."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    """Of processor time, which other work on the machine disturbs least."""
    peak_bytes: int


def cost_of(command: Sequence[str], runs: int, statuses: Sequence[int] = (0,)) -> Cost:
    """The median of several runs. A run that fails must not pass for a fast one."""
    costs = []
    for _ in range(runs):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        costs.append(reap(process))
        if process.returncode not in statuses:
            raise SystemExit(f"`{' '.join(command)}` exited with {process.returncode}")
    return Cost(median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def reap(process: subprocess.Popen[bytes]) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
