"""The profiles of a function's blocks, each kept for as long as edits spare its block."""

from __future__ import annotations

from functools import cache, reduce
from operator import or_
from typing import Final
from weakref import WeakKeyDictionary

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.profiles import KnownProfiles, classes_in, profiler_for
from waitlens_engine.analysis.wait_states.recency import SETTLED, Recency, Recent, Scanned
from waitlens_engine.analysis.wait_states.scan import scan
from waitlens_engine.analysis.wait_states.windows import Watchlist
from waitlens_engine.isa.targets import Target
from waitlens_engine.isa.wait_states.terms import Verdict

_MOST_SCANS: Final = 6


class BlockProfile:
    """It remembers what has been asked of the block."""

    def __init__(self, code: Code, known: KnownProfiles) -> None:
        self.instructions = code.instructions
        self.profiles = known.of_all(code.instructions)
        self.classes = classes_in(self.profiles)
        self.states = sum([profile.states for profile in self.profiles])
        self._scans: dict[tuple[Watchlist, Recency, int], Scanned] = {}
        self._is_short: dict[Watchlist, bool] = {}
        self._open: dict[tuple[Watchlist, int], list[Recent]] = {}

    def scanned(self, watchlist: Watchlist, state: Recency, start: int = 0) -> Scanned:
        """The offsets of its shortages count from `start`."""
        found = self._scans.get((watchlist, state, start))
        if found is None:
            if len(self._scans) >= _MOST_SCANS:
                self._scans = {}
            found = scan(watchlist, self.instructions[start:], self.profiles[start:], state)
            self._scans[watchlist, state, start] = found
        return found

    def is_short_inside(self, watchlist: Watchlist) -> bool:
        """Whether two of its own instructions stand too close."""
        own = watchlist.among(self.classes)
        found = self._is_short.get(own)
        if found is None:
            found = bool(own.rows and scan(own, self.instructions, self.profiles, SETTLED)[1])
            self._is_short[own] = found
        return found

    def open_before(self, watchlist: Watchlist, stop: int) -> list[Recent]:
        """The windows that its instructions before `stop` may have left open."""
        found = self._open.get((watchlist, stop))
        if found is None:
            found, age, longest = [], 0, watchlist.among(self.classes, -1).longest
            for offset in range(stop - 1, -1, -1):
                if age >= longest:
                    break
                profile, first = self.profiles[offset], self.instructions[offset]
                for window in watchlist[profile]:
                    if age < window.length and (used := window.registers_in(first.decoded)):
                        found.append(Recent(window, used, (), age, first))
                age += profile.states
            self._open[watchlist, stop] = found
        return found


class FunctionProfile:
    def __init__(self, model: ProgramModel, flow: Flow) -> None:
        profiler = _block_profiler(model.target)
        self.blocks = flow.column(profiler.block)
        """For each node, by its index."""
        self.classes = reduce(or_, set(flow.column(profiler.classes)))
        profiler.known.clear()


class _BlockProfiler:
    """Its methods are questions for `Flow.column`."""

    def __init__(self, target: Target) -> None:
        self.known = KnownProfiles(profiler_for(target, Verdict.ASSEMBLY))
        self._kept: WeakKeyDictionary[Code, BlockProfile] = WeakKeyDictionary()

    def block(self, code: Code) -> BlockProfile:
        return self._kept.get(code) or self._kept.setdefault(code, BlockProfile(code, self.known))

    def classes(self, code: Code) -> int:
        return self.block(code).classes


_block_profiler = cache(_BlockProfiler)
