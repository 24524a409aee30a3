"""Worker processes that import nothing from the checked folder, and never outlive their parent."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, chdir

from waitlens_server.cli.job import CheckJob
from waitlens_server.cli.report import FileReport
from waitlens_server.cli.series import Series
from waitlens_server.cli.terminal import TERMINATED, CommandError, exit_on_sigterm

_series: Series
"""A worker's own. Its job is sent to it once."""


def in_workers(
    job: CheckJob, batches: Sequence[list[str]], count: int
) -> Iterator[tuple[str, list[FileReport]]]:
    here = os.getcwd()
    with ExitStack() as stack:
        try:
            # Python starts a worker with `-c`, which imports from the current folder first.
            with chdir(os.path.dirname(os.__file__)):
                pool = ProcessPoolExecutor(count, initializer=_start, initargs=(job, here))
                stack.enter_context(pool)
                futures = {pool.submit(_run, paths): paths for paths in batches}
            for each in as_completed(futures):
                yield from zip(futures[each], each.result(), strict=True)
        except BrokenProcessPool as error:
            raise CommandError("a worker was killed, perhaps for lack of memory") from error
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _start(job: CheckJob, folder: str) -> None:
    global _series
    _series = Series(job)
    os.chdir(folder)
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run(paths: list[str]) -> list[list[FileReport]]:
    try:
        with exit_on_sigterm():
            return list(map(_series.check, paths))
    except SystemExit:
        # Any tool has now been stopped. The pool would catch this, and go on to the next file.
        os._exit(TERMINATED)
