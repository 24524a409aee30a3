"""What the scoreboard records while it runs one block."""

from __future__ import annotations

from waitlens_engine.analysis.code.instruction import Field, Instruction, Issue
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.counters.state import CounterState, Flight
from waitlens_engine.base.tuples import NamedTuple


class Conflict(NamedTuple):
    """An instruction that touches registers which unfinished operations still use."""

    instruction: Instruction
    causes: tuple[Flight, ...]


class BlockRun:
    def __init__(self, entry: CounterState) -> None:
        self.entry = entry
        self.state = entry
        """At the block's end."""
        self.conflicts: list[Conflict] = []
        self.issued: dict[Queue, int] = {}
        """By how much the block ages what is in each queue."""
        self.renewed: set[Issue] = set()
        """Operations that it issues, and whose age does not tell them from an earlier issue."""
        self.needs: dict[Field, int] = {}
        """For each wait, the highest count that covers the uses in this block."""
        self.earlier_needs: dict[Field, int] = {}
        """The part of `needs` that bears on waits which ran before the block."""
        self.loose: list[Instruction] = []
        """Waits with a count that the uses in this block do not call for."""
        self.retired: dict[Field, list[Flight]] = {}
        self.occupied: set[Field] = set()
        """Waits after which the counter may still hold something."""
        self.ordering: set[Instruction] = set()
        """Waits that may order memory for other waves."""
        self.beside_ordering: set[Field] = set()
        """Waits that leave in flight an operation which may order memory."""
        self.beside_memory: set[Field] = set()
        """Waits that meet such an operation, retired or not, which is no plain access to LDS."""
        self.backups: set[tuple[Field, Field]] = set()
        """Pairs of waits, of which the second would retire something if the first did not."""
