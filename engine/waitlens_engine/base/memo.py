"""Keeps results from one version of a file to the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import compress, count, repeat
from operator import is_
from typing import Any, Generic, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Memo(Generic[*Arguments, Result]):
    """A pure function that remembers only what the last version asked, so memory stays flat."""

    def __init__(self, function: Callable[[*Arguments], Result]) -> None:
        self._function = function
        self._current: dict[Hashable, Result] = {}
        self._previous: dict[Hashable, Result] = {}

    def __call__(self, *arguments: *Arguments) -> Result:
        result = self._current.get(arguments)
        if result is None:
            result = self._previous.get(arguments)
            if result is None:
                result = self._function(*arguments)
            self._current[arguments] = result
        return result

    def each(self, arguments: Iterable[tuple[*Arguments]]) -> list[Result]:
        """The result for each, far quicker than a loop where the last version asked for most."""
        keys = list(arguments)
        results: list[Any] = list(map(self._previous.get, keys))
        for index in compress(count(), map(is_, results, repeat(None))):
            results[index] = self(*keys[index])
        self._current.update(zip(keys, results, strict=True))
        return results

    def remember(self, result: Result, *arguments: *Arguments) -> None:
        self._previous[arguments] = result

    def next_version(self) -> None:
        self._previous, self._current = self._current, {}


class Memos:
    """A memo for each module-level function that is asked for."""

    def __init__(self) -> None:
        self._memos: dict[Callable[..., Any], Memo[*tuple[Any, ...], Any]] = {}

    def __call__(self, function: Callable[[*Arguments], Result]) -> Memo[*Arguments, Result]:
        if function not in self._memos:
            self._memos[function] = Memo(function)
        return self._memos[function]

    def next_version(self) -> None:
        for memo in list(self._memos.values()):
            memo.next_version()
