"""Keeps the chunks of a file from one version to the next, and finds those that still hold."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat

from waitlens_engine.asm import errors
from waitlens_engine.asm.errors import LimitError
from waitlens_engine.asm.expand.assembler import Assembler
from waitlens_engine.asm.expand.chunks import Chunk
from waitlens_engine.asm.expand.symbols import Definition
from waitlens_engine.base.changes import change_between
from waitlens_engine.base.tuples import NamedTuple

_MOST_CANDIDATES = 16
"""Of the chunks that start alike. Trying them all would take quadratic time."""


class _Version(NamedTuple):
    """A reading that was finished."""

    lines: Sequence[str] = ()
    initial: Mapping[str, Definition | None] = {}
    """The symbols that it started with."""
    chunks: Sequence[Chunk] = ()
    starts: Sequence[int] = (0,)
    """The first line of each chunk, then the number of lines."""


class ChunkStore:
    def __init__(self) -> None:
        self._last = _Version()
        self._loose: list[Chunk] = []
        """Any other chunks, such as those of a reading that was cancelled since."""

    def keep(self, is_kept: Callable[[Chunk], bool]) -> list[Chunk]:
        self._loose = list(filter(is_kept, [*self._last.chunks, *self._loose]))
        self._last = _Version()
        return self._loose

    def read(self, assembler: Assembler, lines: Sequence[str]) -> dict[Chunk, int]:
        """The chunks of this version, each with its first line."""
        if len(lines) > errors.MOST_LINES:
            raise LimitError("the file has more than {} lines", errors.MOST_LINES)
        initial = dict(assembler.symbols.table.values)
        if initial != self._last.initial:
            self.keep(lambda _: True)
        recall = _Recall(assembler, lines, self._last, list(self._loose))
        while recall.start < len(lines):
            if not (recall.replay_run() or recall.replay_one()):
                assembler.host.checkpoint()
                # A new chunk is filed at once, so that a cancelled reading was not in vain.
                self._loose.append(chunk := assembler.read_chunk(lines, recall.start))
                recall.add(chunk, None)
            if max(len(recall.chunks), len(assembler.passages)) > errors.MOST_PASSAGES:
                excess = "the file has more than {} labels or unreadable lines"
                raise LimitError(excess, errors.MOST_PASSAGES)
        starts = [*recall.chunks.values(), recall.start]
        self._last, self._loose = _Version(lines, initial, list(recall.chunks), starts), []
        return recall.chunks


class _Recall:
    """Follows the last reading beside this one.

    Their symbols and macros can differ only where their chunks did. So a run of chunks whose text
    the edit spared is checked against those few names alone.
    """

    def __init__(
        self, assembler: Assembler, lines: Sequence[str], last: _Version, loose: Sequence[Chunk]
    ) -> None:
        self.chunks: dict[Chunk, int] = {}
        """Those that this reading has so far. None can stand in it twice."""
        self.start = 0
        """The first line that they do not cover."""
        self._assembler = assembler
        self._lines = lines
        self._last = last
        self._loose = loose
        self._change = change_between(last.lines, lines)
        self._position = 0
        """In the last reading, after the latest chunk that both have in the same order."""
        self._unmatched: list[Chunk] = []
        """This reading's chunks since that one."""
        self._doubted: set[str] = set()
        """The names whose values may have differed between the readings, just after it."""
        self._spare: dict[tuple[str, ...], list[tuple[Chunk, int | None]]] | None = None

    def replay_run(self) -> bool:
        """Replays the chunks that came next in the last reading, as far as nothing has changed."""
        position, doubted = self._position, self._doubted
        run: list[Chunk] = []
        stop = position if self._unmatched else self._spared()
        for chunk in map(self._last.chunks.__getitem__, range(position, stop)):
            if not chunk.is_self_contained or (doubted and chunk.needs.any_of(doubted)):
                break
            run.append(chunk)
        if not run or run[0].needs.mode != self._assembler.mode:
            return False
        self._assembler.replay(run)
        self._position += len(run)
        starts = self._last.starts[position : self._position + 1]
        shift = self.start - starts[0]
        self.chunks.update(zip(run, map(shift.__add__, starts), strict=False))
        self.start = starts[-1] + shift
        return True

    def replay_one(self) -> bool:
        """Replays any chunk whose text and needs are those of this place."""
        for chunk, position in self._candidates():
            if self._assembler.can_replay(chunk, self._lines, self.start):
                self._assembler.replay([chunk])
                self.add(chunk, position)
                return True
        return False

    def add(self, chunk: Chunk, position: int | None) -> None:
        """`position` is the one that it had in the last reading, if any."""
        self.chunks[chunk] = self.start
        self.start += chunk.length
        if position is None or position < self._position:
            self._unmatched.append(chunk)
            return
        if self._unmatched or position > self._position:
            passed = self._last.chunks[self._position : position]
            self._doubted |= _written_differently(self._unmatched, passed)
        self._position, self._unmatched = position + 1, []

    def _spared(self) -> int:
        """The position up to which the last reading's text stands here unchanged."""
        first, old_stop, new_stop = self._change
        old_start = self._last.starts[self._position]
        if old_start >= old_stop and self.start - old_start == new_stop - old_stop:
            return len(self._last.chunks)
        # The line after a chunk decided where it ends, so that must be unchanged too.
        return max(bisect_left(self._last.starts, first) - 1, 0) if self.start == old_start else 0

    def _candidates(self) -> Iterator[tuple[Chunk, int | None]]:
        if self._position < len(self._last.chunks):
            yield self._last.chunks[self._position], self._position
        if self._spare is None:
            self._spare = {}
            ahead = zip(self._last.chunks[self._position :], count(self._position), strict=False)
            for candidate in reversed([*ahead, *zip(self._loose, repeat(None))]):
                self._spare.setdefault(candidate[0].first_lines, []).append(candidate)
        alike = self._spare.get(tuple(self._lines[self.start : self.start + 2]), [])
        index, tried = len(alike), 0
        while index and tried < _MOST_CANDIDATES:
            index -= 1
            if alike[index][0] in self.chunks:
                del alike[index]
            else:
                tried += 1
                yield alike[index]


def _written_differently(ours: Iterable[Chunk], theirs: Iterable[Chunk]) -> set[str]:
    """The symbols and macros that two stretches of chunks may leave with different values."""
    one, other = _written(ours), _written(theirs)
    unequal = {key for key in one.keys() & other.keys() if one[key] != other[key]}
    return {name for name, _ in unequal | (one.keys() ^ other.keys())}


def _written(chunks: Iterable[Chunk]) -> dict[tuple[str, bool], object]:
    """By the name, and whether it is a macro's."""
    written: dict[tuple[str, bool], object] = {}
    for chunk in chunks:
        written.update(((name, False), each) for name, each in chunk.needs.symbols.written.items())
        written.update(((name, True), each) for name, each in chunk.needs.macros.written.items())
    return written
