"""Checking many files on all cores, with a progress bar on a terminal."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence

from waitlens_server.cli.job import CheckJob
from waitlens_server.cli.report import FileReport
from waitlens_server.cli.series import Series, alike_together
from waitlens_server.cli.terminal import is_terminal

_BAR_WIDTH = 24
_LONGEST_BATCH = 16
_BATCHES_A_WORKER = 3
# Windows waits on at most 63 handles, and the pool takes two for itself.
_MOST_WORKERS_ON_WINDOWS = 61


def run_all(job: CheckJob, paths: Sequence[str], jobs: int | None) -> list[FileReport]:
    """In the order of `paths`, whichever finishes first."""
    verb = "Fixing" if job.fix else "Checking"
    reports: dict[str, list[FileReport]] = {}
    try:
        _show(_progress(verb, 0, len(paths)))
        for path, finished in _as_finished(job, paths, worker_count(len(paths), jobs)):
            reports[path] = finished
            _show(_progress(verb, len(reports), len(paths)))
    finally:
        _show("")
    return [report for path in paths for report in reports[path]]


def worker_count(files: int, jobs: int | None) -> int:
    count = min(files, jobs or _cores())
    return min(count, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count


def _as_finished(
    job: CheckJob, paths: Sequence[str], workers: int
) -> Iterator[tuple[str, list[FileReport]]]:
    if workers > 1:
        from waitlens_server.cli.workers import in_workers

        yield from in_workers(job, batches_of(alike_together(paths), workers), workers)
    else:
        series = Series(job)
        yield from ((path, series.check(path)) for path in alike_together(paths))


def batches_of(paths: list[str], workers: int) -> list[list[str]]:
    """Neighbours go to one worker. The last batches are short, so that all finish together."""
    batches, start = [], 0
    while start < len(paths):
        length = min(_LONGEST_BATCH, 1 + (len(paths) - start) // (_BATCHES_A_WORKER * workers))
        batches.append(paths[start : start + length])
        start += length
    return batches


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _progress(verb: str, done: int, total: int) -> str:
    filled = _BAR_WIDTH * done // max(total, 1)
    return f"{verb} {'█' * filled}{'░' * (_BAR_WIDTH - filled)} {done}/{total} files"


def _show(line: str) -> None:
    if is_terminal(sys.stderr):
        print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr)
        sys.stderr.flush()
