"""Looks for cycles between keystrokes. Left to itself, Python spends a quarter of each on that."""

from __future__ import annotations

import gc
import time

# Counts of new objects.
_WORTH_A_LOOK = 10_000
_MOST_UNSEEN = 100_000
_FULL_COLLECTIONS_SHARE_OF_TIME = 0.01


class Collector:
    def __init__(self) -> None:
        self.has_closed_file = False
        """Its analysis is old, so only a full collection frees it."""
        self._next_full = 0.0

    def take_over(self) -> None:
        """Python's own schedule remains, for a server that is never idle."""
        gc.freeze()
        gc.set_threshold(_MOST_UNSEEN, 5, 5)

    def collect(self) -> None:
        start, has_new = time.monotonic(), gc.get_count()[0] >= _WORTH_A_LOOK
        if self.has_closed_file or (has_new and start >= self._next_full):
            self.has_closed_file = False
            gc.collect()
            self._next_full = start + (time.monotonic() - start) / _FULL_COLLECTIONS_SHARE_OF_TIME
        elif has_new:
            gc.collect(1)
