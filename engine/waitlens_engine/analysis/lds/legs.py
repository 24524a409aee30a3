"""The parts of a block's sketch, which `sketches` draws."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from waitlens_engine.analysis.lds.events import Act, LdsEvent
from waitlens_engine.base.tuples import NamedTuple


class Bundle(NamedTuple):
    """Accesses that count as one."""

    act: Act
    queue: int
    """An index among the reader's queues, or -1 if they are over at once."""
    age: int | None
    """At the end of its leg. None if they are over by then."""


class Leg(NamedTuple):
    """Some accesses, then the waits that stood among them, then perhaps the halves of barriers."""

    bundles: tuple[Bundle, ...]
    aging: tuple[tuple[int, int], ...]
    """For each queue, what it adds to the age of an earlier access, and the age that ends one."""
    waits: bool
    leaves_a_write: bool
    """Whether a write follows its last wait."""
    halves: tuple[Act, ...]


class Sample(NamedTuple):
    """The first access of a bundle."""

    event: LdsEvent
    inputs: int
    """The registers that its address may depend on."""


class Sketch(NamedTuple):
    """It leaves out the accesses' offsets, so the blocks of unrolled code can share one."""

    legs: tuple[Leg, ...]
    samples: Mapping[int, Sample]
    """One for each bundle, by its place in the block."""
    members: Sequence[Sequence[int]]
    """For each bundle, the places of all its accesses."""
