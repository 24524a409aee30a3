"""Checking many files on all cores, with a progress bar on a terminal."""

from __future__ import annotations

import gc
import multiprocessing
import os
import shutil
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from waitlens_server.cli.report import Report, check_file
from waitlens_server.cli.terminal import CommandError, is_terminal

_BAR_WIDTH = 24


def check_files(paths: Sequence[str], arguments: Namespace, fix: bool) -> list[Report]:
    """In the order of `paths`, whichever finishes first."""
    verb = "Fixing" if fix else "Checking"
    reports: dict[str, Report] = {}
    try:
        _show(_progress(verb, 0, len(paths)))
        for path, report in _as_finished(paths, arguments, fix):
            reports[path] = report
            _show(_progress(verb, len(reports), len(paths)))
    finally:
        _show("")
    return [reports[path] for path in paths]


def _as_finished(
    paths: Sequence[str], arguments: Namespace, fix: bool
) -> Iterator[tuple[str, Report]]:
    workers = max(1, min(len(paths), _cores()))
    deaf = (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(workers, initializer=signal.signal, initargs=deaf) as pool:
        try:
            # A large file started last would leave the other cores idle.
            queue = sorted(paths, key=_size_of, reverse=True)
            jobs = {pool.submit(_check_and_free, path, arguments, fix): path for path in queue}
            yield from ((jobs[job], job.result()) for job in as_completed(jobs))
        except BrokenProcessPool as error:
            raise CommandError("a worker was killed, perhaps for lack of memory") from error
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _check_and_free(path: str, arguments: Namespace, fix: bool) -> Report:
    report = check_file(path, arguments, fix)
    gc.collect()
    return report


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _progress(verb: str, done: int, total: int) -> str:
    filled = _BAR_WIDTH * done // max(total, 1)
    return f"{verb} {'█' * filled}{'░' * (_BAR_WIDTH - filled)} {done}/{total} files"


def _show(line: str) -> None:
    if is_terminal(sys.stderr):
        print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr)
        sys.stderr.flush()
