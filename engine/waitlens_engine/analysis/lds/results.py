"""What a study of LDS finds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.lds.events import Site
from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple

if TYPE_CHECKING:
    from waitlens_engine.analysis.lds.touches import Touch
    from waitlens_engine.analysis.values.lanes_traits import Birthplace


class Omission(IntEnum):
    """What is missing between two accesses."""

    WAIT_BEFORE_BARRIER = 0
    WAIT = 1
    """They are one wave's, and a copy keeps no order with its other accesses."""
    BARRIER_WAIT = 2
    """A signal stands between them, but not the wait that completes the barrier."""
    BARRIER = 3
    UNSEEN = 4
    """Only code that is not followed could order them."""


class Witness(NamedTuple):
    earlier_wave: int
    later_wave: int
    runs: list[tuple[int, int]]
    """The bytes that both touch, as the first and last of each run."""


class Unfinished(NamedTuple):
    site: Site
    queue: Queue
    age: int


class Decision(NamedTuple):
    node: int
    is_taken: bool


class Race(NamedTuple):
    gap: Omission
    earlier: Touch
    later: Touch
    witness: Witness | None
    """None if an address is unknown, and the shape of the code alone condemns it."""
    flights: tuple[Unfinished, ...]
    """What a wait must finish: the youngest racing access of each queue."""
    barrier: Site | None
    decisions: tuple[Decision, ...]
    """On a way from the earlier access to the later."""

    @property
    def site(self) -> Site:
        """Where something must be added."""
        is_at_barrier = self.gap == Omission.WAIT_BEFORE_BARRIER
        return self.barrier if self.barrier and is_at_barrier else self.later.site


class Doubt(NamedTuple):
    access: Touch
    other: Touch
    cause: Birthplace | Omission | None
    """What is unknown. `Omission.UNSEEN` is code out of view, and None is the workgroup's size."""
    sites: set[Site]
    """All the accesses that are in doubt for that cause."""
