"""What the scoreboard records while it runs one block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

from waitlens_engine.analysis.code.instruction import Field, Instruction, Issue
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.counters.state import CounterState, Flight
from waitlens_engine.base.tuples import NamedTuple

_NOTHING: Mapping[Any, Any] = {}


class Conflict(NamedTuple):
    """An instruction that touches registers which unfinished operations still use."""

    instruction: Instruction
    causes: tuple[Flight, ...]


class BlockRun:
    """The defaults are those of a block that leaves the counters alone, as most do."""

    conflicts: Sequence[Conflict] = ()
    issued: Mapping[Queue, int] = _NOTHING
    """By how much the block ages what is in each queue."""
    renewed: Set[Issue] = frozenset()
    """Operations that it issues, and whose age does not tell them from an earlier issue."""
    needs: Mapping[Field, int] = _NOTHING
    """For each wait, the highest count that covers the uses in this block."""
    earlier_needs: Mapping[Field, int] = _NOTHING
    """The part of `needs` that bears on waits which ran before the block."""
    loose: Sequence[Instruction] = ()
    """Waits with a count that the uses in this block do not call for."""
    retired: Mapping[Field, Sequence[Flight]] = _NOTHING
    occupied: Set[Field] = frozenset()
    """Waits after which the counter may still hold something."""
    ordering: Set[Instruction] = frozenset()
    """Waits that may order memory for other waves."""
    beside_ordering: Set[Field] = frozenset()
    """Waits that leave in flight an operation which may order memory."""
    beside_memory: Set[Field] = frozenset()
    """Waits that meet such an operation, retired or not, which is no plain access to LDS."""
    backups: Set[tuple[Field, Field]] = frozenset()
    """Pairs of waits, of which the second would retire something if the first did not."""

    def __init__(self, entry: CounterState) -> None:
        self.entry = entry
        self.state = entry
        """At the block's end."""


class Recording(BlockRun):
    """A run while the scoreboard fills it."""

    def __init__(self, entry: CounterState) -> None:
        self.entry = self.state = entry
        self.conflicts: list[Conflict] = []
        self.renewed: set[Issue] = set()
        self.needs: dict[Field, int] = {}
        self.earlier_needs: dict[Field, int] = {}
        self.loose: list[Instruction] = []
        self.retired: dict[Field, list[Flight]] = {}
        self.occupied: set[Field] = set()
        self.ordering: set[Instruction] = set()
        self.beside_ordering: set[Field] = set()
        self.beside_memory: set[Field] = set()
        self.backups: set[tuple[Field, Field]] = set()
