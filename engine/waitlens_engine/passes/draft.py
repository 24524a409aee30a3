"""A function while the passes work on it: its instructions, and why each is as it is."""

from __future__ import annotations

from typing import TypeAlias

from waitlens_engine.base.enums import IntEnum, auto
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter
from waitlens_engine.passes.effects import Effect

NEW = -1
"""The line of an instruction that a pass added."""


class Motive(IntEnum):
    """Why a pass added, changed or removed an instruction."""

    # A wait is needed, for the operation on the reason's line.
    READ = auto()
    OVERWRITE = auto()
    COPY_TO_LDS = auto()
    ASYNC_MARK = auto()
    SCALAR_READ = auto()
    GDS_ORDER = auto()
    # A wait is needed by a fixed rule.
    ENTRY = auto()
    RETURN = auto()
    BARRIER = auto()
    INVALIDATE = auto()
    END_OF_GEOMETRY = auto()
    EXEC_WRITE = auto()
    VCCZ = auto()
    SCC = auto()
    LOOP = auto()
    FORCED = auto()
    PRECISE = auto()
    AFTER_GDS = auto()
    # The legalizer adds it for the fence or access on the reason's line.
    RELEASE = auto()
    ACQUIRE = auto()
    TOTAL_ORDER = auto()
    VOLATILE = auto()
    SYSTEM_STORE = auto()
    NO_REPLAY = auto()
    # The wait on the reason's line asked for it.
    WRITTEN = auto()
    KEPT = auto()
    # A wait is gone.
    IDLE = auto()
    IDLE_SO_FAR = auto()
    MERGED = auto()
    NO_COPY = auto()
    BETWEEN_ATOMICS = auto()
    # Another instruction is added or changed.
    VCCZ_REFRESH = auto()
    SCALAR_STORES = auto()
    EXPERT_ON = auto()
    EXPERT_OFF = auto()
    VGPR_RELEASE = auto()
    GDS_BEFORE_END = auto()
    PROLOGUE = auto()
    CACHE_POLICY = auto()
    UNCHANGING = auto()
    FENCE = auto()
    UNPACKED = auto()
    HAZARD = auto()


class Reason(NamedTuple):
    motive: Motive
    counter: Counter | None = None
    line: int = NEW
    registers: int = 0
    disorder: str = ""
    """Why the count had to be 0, if it had to."""
    awaited: int = NEW
    """Of a soft wait that is kept: the line of the last operation that it retires."""
    detail: tuple[object, ...] = ()
    """A record of the pass's own, with what else the wording of its notes needs."""


class Slot(NamedTuple):
    """Lines count from the start of the function's document."""

    line: int
    effect: Effect
    reasons: tuple[Reason, ...] = ()
    is_removed: bool = False
    asked: tuple[Reason, ...] = ()
    """Why the legalizer added it. Later passes replace `reasons`, and leave these."""


Draft: TypeAlias = list[Slot]
"""One block. A removed instruction keeps its slot."""


def added(effect: Effect, motive: Motive, counter: Counter | None = None) -> Slot:
    return Slot(NEW, effect, (Reason(motive, counter),))


def removed(slot: Slot, *reasons: Reason) -> Draft:
    """The slot stays behind if a note will need it: if the file or the legalizer put it there."""
    if slot.line == NEW and not slot.asked:
        return []
    return [Slot(slot.line, slot.effect, reasons, True, slot.asked)]


class Demand:
    """A wait that is being put together, with the reason for each count."""

    __slots__ = ("counts", "reasons")

    def __init__(self) -> None:
        self.counts: dict[Counter, int] = {}
        self.reasons: dict[Counter, Reason] = {}

    def require(self, counter: Counter, count: int, reason: Reason) -> None:
        if count < self.counts.get(counter, count + 1):
            self.counts[counter] = count
            self.reasons[counter] = reason

    def drain(self, counters: list[Counter], motive: Motive, line: int = NEW) -> None:
        for counter in counters:
            self.require(counter, 0, Reason(motive, counter, line))

    def include(self, other: Demand) -> None:
        for counter, count in other.counts.items():
            self.require(counter, count, other.reasons[counter])

    def take(self, counters: list[Counter]) -> tuple[dict[Counter, int], tuple[Reason, ...]]:
        """Removes these counters from the demand, and returns their counts and reasons."""
        share = {
            counter: self.counts.pop(counter) for counter in counters if counter in self.counts
        }
        return share, tuple(self.reasons[counter] for counter in share)
