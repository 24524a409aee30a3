"""Looks for cycles when nobody is waiting. Python's own schedule does it in mid-analysis.

A full collection of a large file's analysis takes as long as several keystrokes, and stops every
thread. So it waits for a pause in the typing, unless memory has grown too much.
"""

from __future__ import annotations

import gc
import sys
import time

_SECONDS_OF_A_PAUSE = 2.0
_MOST_NEW_OBJECTS = 60_000
_LOOKS_BEFORE_TENURE = 4
"""Most of what survives one look belongs to the current version, and dies with the next key."""
# Memory in use, over what the last full collection left.
_GROWTH_WORTH_A_PAUSE = 1.03
_MOST_GROWTH = 1.35


class Collector:
    def __init__(self) -> None:
        self._settled_blocks = 0
        self._has_closed_file = False
        self._last_edit = 0.0

    def take_over(self) -> None:
        gc.disable()
        gc.freeze()
        self._collect_all()

    def note_edit(self) -> None:
        self._last_edit = time.monotonic()

    def note_closed_file(self) -> None:
        """Its analysis is old, so only a full collection frees it."""
        self._has_closed_file = True

    def free_closed_files(self) -> None:
        if self._has_closed_file:
            self._collect_all()

    def keep_within_bounds(self) -> None:
        """Does only what cannot wait for a pause."""
        new, looks, _ = gc.get_count()
        if new < _MOST_NEW_OBJECTS:
            return
        # After a file was opened nearly all is new, and one full look is cheaper than two.
        if new < self._settled_blocks // 2:
            gc.collect(1 if looks >= _LOOKS_BEFORE_TENURE else 0)
        if gc.get_count()[0] >= _MOST_NEW_OBJECTS or self._has_grown(_MOST_GROWTH):
            self._collect_all()

    def tick(self, is_idle: bool) -> None:
        """One long analysis is left alone, since nearly all that it makes is still in use."""
        if time.monotonic() < self._last_edit + _SECONDS_OF_A_PAUSE:
            # Each key may cancel the last one's work, so that no report ever comes.
            self.keep_within_bounds()
        elif is_idle and (self._has_closed_file or self._has_grown(_GROWTH_WORTH_A_PAUSE)):
            self._collect_all()

    def _has_grown(self, factor: float) -> bool:
        return sys.getallocatedblocks() >= factor * self._settled_blocks

    def _collect_all(self) -> None:
        gc.collect()
        self._has_closed_file, self._settled_blocks = False, sys.getallocatedblocks()
