"""Remembers a recursive function's results, however long its chains of calls are."""

from __future__ import annotations

from collections.abc import Hashable
from threading import RLock
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Result = TypeVar("_Result")

_DEEPEST = 12


class _TooDeepError(Exception):
    pass


class OnDemand(Generic[_Key, _Result]):
    """A call that nests too deep is put off: its result is found first, and its callers rerun.

    The function is a subclass's method, since holding a bound one would make a cycle.
    """

    def __init__(self) -> None:
        self._known: dict[_Key, _Result] = {}
        self._wanted: list[_Key] = []
        self._depth = 0
        # Requests on several threads may question one analysis.
        self._lock = RLock()

    def _compute(self, key: _Key) -> _Result:
        raise NotImplementedError

    def _result(self, key: _Key) -> _Result:
        if key not in self._known:
            with self._lock:
                if self._depth:
                    self._find(key)
                else:
                    self._find_from_top(key)
        return self._known[key]

    def _find_from_top(self, key: _Key) -> None:
        self._wanted = [key]
        while self._wanted:
            try:
                self._find(self._wanted[-1])
            except _TooDeepError:
                continue
            self._wanted.pop()

    def _find(self, key: _Key) -> None:
        if self._depth == _DEEPEST:
            self._wanted.append(key)
            raise _TooDeepError
        self._depth += 1
        try:
            self._known[key] = self._compute(key)
        finally:
            self._depth -= 1
