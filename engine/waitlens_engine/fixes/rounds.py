"""Changes a file in rounds, and keeps a change only if analysing its result proves it harmless."""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, Protocol, TypeVar

from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.source import Edit
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Wait

MOST_ROUNDS = 100
_MOST_RETRIES = 24
"""How many more analyses one file may cost, to find the good changes of rounds that failed."""

BREAKAGE = ("syntax-error", "not-analysed", "internal-error")
FOR_STATES = ("wait-state", "missing-workaround")
HAZARDS = (*BREAKAGE, "missing-wait", "timing-only", "lds-race", "lds-unverified", *FOR_STATES)


class Judged(Protocol):
    """One version on one target."""

    model: ProgramModel

    def tally(self) -> Tally[str]:
        """How many faults there are of each code, silenced ones too."""


_Report = TypeVar("_Report", bound=Judged)


class Change(NamedTuple):
    edits: tuple[Edit, ...]
    """They are made together or not at all."""
    author_asked: Wait | None = None
    """On a wait that we add or tighten for a register: what was there before. The rest is ours."""


class Line(NamedTuple):
    text: str
    original: int | None = None
    """Its number in the file as it was given, if it is unchanged."""
    author_asked: Wait | None = None


class Rounds(Generic[_Report]):
    def __init__(
        self, path: str, lines: Sequence[str], judge: Callable[[list[str]], list[_Report]]
    ) -> None:
        """`judge` gives one report for each target."""
        self.path = path
        self.lines = [Line(text, number) for number, text in enumerate(lines)]
        self.reports = judge(list(lines))
        self._judge, self._count = judge, len(lines)
        self._retries = _MOST_RETRIES
        self._refused: set[Hashable] = set()

    def attempt(self, changes: Sequence[Change], guarded: Sequence[str]) -> bool:
        """Makes the changes, or some of them, unless that brings more of the guarded findings."""
        own = [c for c in changes if all(edit.path == self.path for edit in c.edits)]
        work = [[change for change in own if self._mark(change) not in self._refused]]
        while work:
            chosen = work.pop()
            lines = _changed(self.lines, chosen)
            texts = [line.text for line in lines]
            if texts == [line.text for line in self.lines]:
                continue
            reports = self._judge(texts)
            if not any(
                new.tally()[code] > old.tally()[code]
                for old, new in zip(self.reports, reports, strict=True)
                for code in guarded
            ):
                self.lines, self.reports = lines, reports
                return True
            self._retries -= 1
            if len(chosen) == 1:
                self._refused.add(self._mark(chosen[0]))
            elif self._retries > 0:
                work += chosen[len(chosen) // 2 :], chosen[: len(chosen) // 2]
        return False

    def trial(self, changes: Sequence[Change]) -> list[_Report]:
        """What the changes would give, without making them."""
        return self._judge([line.text for line in _changed(self.lines, changes)])

    def _mark(self, change: Change) -> Hashable:
        """Tells a change again in a later round, when its lines have moved."""
        return tuple([(self.lines[edit.first][:2], edit.lines) for edit in change.edits])

    def edits(self) -> list[Edit]:
        """All that the rounds have done, against the file as it was given."""
        edits, done = [], 0
        fresh: list[str] = []
        for text, original, _ in (*self.lines, Line("", self._count)):
            if original is None:
                fresh.append(text)
                continue
            if fresh or original > done:
                edits.append(Edit(self.path, done, original, tuple(fresh)))
            done, fresh = original + 1, []
        return edits


def _changed(lines: list[Line], changes: Sequence[Change]) -> list[Line]:
    """A change that overlaps an earlier one is left for a later round."""
    replaced: set[int] = set()
    edits = []
    for change in changes:
        own = [number for edit in change.edits for number in range(edit.first, edit.stop)]
        if replaced.isdisjoint(own):
            replaced.update(own)
            edits += [(edit, change.author_asked) for edit in change.edits]
    result: list[Line] = []
    done = 0
    for edit, asked in sorted(edits, key=lambda each: each[0][1:3]):
        result += lines[done : edit.first]
        result += [Line(text, None, asked) for text in edit.lines]
        done = edit.stop
    return result + lines[done:]
