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


def change_between(old: Sequence[str], new: Sequence[str]) -> LineChange:
    """One that covers every difference, and at most a block of lines more on each side."""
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
