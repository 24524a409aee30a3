"""Checks files one after another, each as the next version of the one before it.

The kernels of a library are near copies of each other, so most of the work on one serves the next.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Sequence

from waitlens_server.cli.document import Document
from waitlens_server.cli.job import CheckJob
from waitlens_server.cli.report import FileReport

# Since the last search for cycles, which also pays for all that is still in use.
_MOST_NEW_OBJECTS = 400_000
_MOST_BYTES_READ = 32 << 20


class Series:
    def __init__(self, job: CheckJob) -> None:
        self._job = job
        self._last: Document | None = None
        self._bytes_read = 0

    def check(self, path: str) -> list[FileReport]:
        # The last file's analysis is still in use, and may have an object for each character.
        spare = gc.get_count()[0] - (len(self._last.text) if self._last else 0)
        if spare > _MOST_NEW_OBJECTS or self._bytes_read > _MOST_BYTES_READ:
            gc.collect()
            self._bytes_read = 0
        self._bytes_read += _size_of(path)
        reports, self._last = self._job.run(path, self._last)
        return reports


def alike_together(paths: Sequence[str]) -> list[str]:
    """Near copies have nearly one size. A large file started last would leave other cores idle."""
    return sorted(paths, key=_size_of, reverse=True)


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
