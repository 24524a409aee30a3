"""The operations of one queue while a block runs."""

from __future__ import annotations

from waitlens_engine.analysis.code.instruction import Issue
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.counters.state import Shadow


class QueueState:
    """Its operations stand oldest first. An operation's birth is the clock at its issue."""

    __slots__ = (
        "_are_disjoint",
        "clock",
        "filling",
        "flying",
        "holding",
        "is_ordered",
        "ordering",
        "ordering_lds",
        "queue",
        "shadows",
    )

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.is_ordered = not queue.disorder
        self.clock = 0
        self.flying: dict[Issue, int] = {}
        self.shadows: dict[Shadow, int] = {}
        self.ordering = self.ordering_lds = 0
        """How many of those in flight may order memory, and how many of these write only LDS."""
        self.filling = self.holding = 0
        """Supersets of the registers that those in flight fill and guard."""
        self._are_disjoint = True
        """No two fill the same register, so each can take its own out of `filling`."""

    def is_stale(self, birth: int) -> bool:
        """Whether the counter has filled since, which proves an operation finished."""
        return self.clock - birth >= self.queue.capacity

    def add(self, issue: Issue, birth: int) -> None:
        self.flying[issue] = birth
        if issue.orders:
            self.ordering += 1
            self.ordering_lds += issue.instruction.writes_lds and self.is_ordered
        if fills := issue.fills:
            if fills & self.filling:
                self._are_disjoint = False
            self.filling |= fills
        if issue.guards:
            self.holding |= issue.guards

    def remove(self, issue: Issue) -> None:
        del self.flying[issue]
        if issue.orders:
            self.ordering -= 1
            self.ordering_lds -= issue.instruction.writes_lds and self.is_ordered
        if self._are_disjoint and issue.fills:
            self.filling ^= issue.fills

    def narrow(self) -> None:
        """Makes the supersets exact."""
        filling = holding = 0
        self._are_disjoint = True
        for issue in self.flying:
            if issue.fills & filling:
                self._are_disjoint = False
            filling |= issue.fills
            holding |= issue.guards
        self.filling, self.holding = filling, holding
