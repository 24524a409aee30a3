"""Answers for each row of a table, of which an edit changes a few rows.

A loop over the blocks of a large kernel costs milliseconds, whatever it does, since each block must
be fetched from memory. A keystroke cannot afford many such loops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import is_not
from typing import Any, Generic, TypeVar

_Row = TypeVar("_Row")
_Answer = TypeVar("_Answer")


class Columns(Generic[_Row]):
    def __init__(self, rows: Sequence[_Row]) -> None:
        self.rows = rows
        self._columns: dict[Callable[[_Row], Any], list[Any]] = {}
        self._earlier: dict[Callable[[_Row], Any], list[Any]] = {}
        self._former: Sequence[int] | None = None
        self._changed: list[int] = []

    def follow(self, earlier: Columns[_Row], former: Sequence[int] | None) -> None:
        """`former` has each row's earlier index, or -1. Without it, no row has moved."""
        self._earlier, self._former = dict(earlier._columns), former
        self._changed = differing(moved(earlier.rows, former), self.rows)

    def of(self, question: Callable[[_Row], _Answer]) -> Sequence[_Answer]:
        """`question` is a pure function that outlives versions."""
        column = self._columns.get(question)
        if column is None:
            if question in self._earlier:
                column = moved(self._earlier[question], self._former)
                for index in self._changed:
                    column[index] = question(self.rows[index])
            else:
                column = list(map(question, self.rows))
            self._columns[question] = column
        return column


def moved(column: Sequence[_Answer], former: Sequence[int] | None) -> list[_Answer]:
    """An earlier column in the new order. A new row gets another's value, to be replaced."""
    return list(column if former is None else map(column.__getitem__, former))


def differing(old: Sequence[object], new: Sequence[object]) -> list[int]:
    """The indices at which they hold different objects."""
    return list(compress(count(), map(is_not, old, new)))
