"""The rows of a large table in text. A check reads few of them, so few are ever split off."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

_PAGE_BYTES = 4096


class Rows:
    def __init__(self, content: bytes, start: int, stop: int) -> None:
        """The rows are the lines of `content[start:stop]`, which ends with a line's end."""
        self._content = content
        self._starts, self._first_rows = [start], [0]
        while start < stop:
            end = content.index(b"\n", min(start + _PAGE_BYTES, stop - 1)) + 1
            self._first_rows.append(self._first_rows[-1] + content.count(b"\n", start, end))
            self._starts.append(start := end)
        self._pages: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return self._first_rows[-1]

    def __getitem__(self, row: int) -> str:
        page = bisect_right(self._first_rows, row) - 1
        if page not in self._pages:
            start, stop = self._starts[page : page + 2]
            self._pages[page] = self._content[start:stop].decode("ascii").splitlines()
        return self._pages[page][row - self._first_rows[page]]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


def sections_in(content: bytes) -> Iterator[Rows]:
    """A blank line parts each from the next."""
    start = 0
    while start < len(content):
        stop = content.find(b"\n\n", start) + 1 or len(content)
        yield Rows(content, start, stop)
        start = stop + 1
