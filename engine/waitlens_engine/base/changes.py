"""Which lines an edit changed."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.base.tuples import NamedTuple

_BLOCK = 256
"""Slices compare far faster than single lines."""


class LineChange(NamedTuple):
    """The lines from `first` up to `old_stop` became those from `first` up to `new_stop`."""

    first: int
    old_stop: int
    new_stop: int


_latest: tuple[Sequence[str], Sequence[str], LineChange] = (), (), LineChange(0, 0, 0)
"""Several stages ask about each keystroke, and a search reads all the lines."""


def change_between(old: Sequence[str], new: Sequence[str]) -> LineChange:
    """One that covers every difference, and at most a block of lines more on each side.

    The lines must never change.
    """
    global _latest
    was_old, was_new, change = _latest
    if old is not was_old or new is not was_new:
        change = _search(old, new)
        _latest = old, new, change
    return change


def _search(old: Sequence[str], new: Sequence[str]) -> LineChange:
    shorter = min(len(old), len(new))
    first = 0
    while first + _BLOCK <= shorter and old[first : first + _BLOCK] == new[first : first + _BLOCK]:
        first += _BLOCK
    old_stop, new_stop = len(old), len(new)
    while min(old_stop, new_stop) - _BLOCK >= first and (
        old[old_stop - _BLOCK : old_stop] == new[new_stop - _BLOCK : new_stop]
    ):
        old_stop, new_stop = old_stop - _BLOCK, new_stop - _BLOCK
    return LineChange(first, old_stop, new_stop)
