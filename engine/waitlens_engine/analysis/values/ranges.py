"""Sets of 32-bit numbers, each as the sorted points where membership changes.

`(3, 5, 9, WORD)` holds 3, 4, and all from 9 up. The empty tuple is the empty set.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from waitlens_engine.analysis.values.terms import WORD

Ranges: TypeAlias = tuple[int, ...]

ANY: Ranges = (0, WORD)
ZERO: Ranges = (0, 1)
NONZERO: Ranges = (1, WORD)


def only(number: int) -> Ranges:
    return number, number + 1


def intervals(ranges: Ranges) -> Iterator[tuple[int, int]]:
    return zip(ranges[::2], ranges[1::2], strict=True)


def from_intervals(parts: Iterable[tuple[int, int]]) -> Ranges:
    points: list[int] = []
    for start, stop in sorted(part for part in parts if part[0] < part[1]):
        if points and start <= points[-1]:
            points[-1] = max(points[-1], stop)
        else:
            points += start, stop
    return tuple(points)


def holds(ranges: Ranges, number: int) -> bool:
    return bisect_right(ranges, number) % 2 == 1


def size(ranges: Ranges) -> int:
    return sum(ranges[1::2]) - sum(ranges[::2])


def complement(ranges: Ranges) -> Ranges:
    return tuple(sorted({*ranges} ^ {0, WORD}))


def union(left: Ranges, right: Ranges) -> Ranges:
    return from_intervals([*intervals(left), *intervals(right)])


def intersection(left: Ranges, right: Ranges) -> Ranges:
    if right == ANY:
        return left
    if len(left) == 2 == len(right):
        start, stop = max(left[0], right[0]), min(left[1], right[1])
        return (start, stop) if start < stop else ()
    return complement(union(complement(left), complement(right)))


def plus(ranges: Ranges, addend: int) -> Ranges:
    if ranges == ANY:
        return ANY
    if len(ranges) == 2:
        start = (ranges[0] + addend) % WORD
        stop = start + ranges[1] - ranges[0]
        return (start, stop) if stop <= WORD else (0, stop - WORD, start, WORD)
    parts = []
    for start, stop in intervals(ranges):
        moved = (start + addend) % WORD
        end = moved + stop - start
        parts += [(moved, min(end, WORD)), (0, end - WORD)]
    return from_intervals(parts)


def negated(ranges: Ranges) -> Ranges:
    # Inverting the bits mirrors the set, and negating adds one to that.
    return plus(tuple(WORD - point for point in reversed(ranges)), 1)
