"""An assembly instruction, as the counters see it."""

from __future__ import annotations

from copy import copy

from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.asm.program import Passage, Statement
from waitlens_engine.ir.decoded import Decoded, Flaw
from waitlens_engine.isa.counters import Counter, Event, Wait
from waitlens_engine.isa.opcodes import Access


class Instruction:
    """A decoded instruction at its place, with its effects.

    Most instructions are plain: they only touch registers, and keep the defaults below.
    """

    is_plain = True
    wait: Wait | None = None
    fields: tuple[Field, ...] = ()
    implied: Wait | None = None
    """What the hardware waits for before it runs this."""
    drains: Queue | None = None
    """A queue that the hardware empties before it runs this."""
    issues: tuple[Issue, ...] = ()
    write_order: Event | None = None
    """Instructions that share one write their results in order."""
    spares: Counter | None = None
    """A counter whose hazards the hardware guards this instruction from."""
    access = Access.NONE
    reads_lds = False
    writes_lds = False
    is_generic = False
    """Whether it is a FLAT access that may reach LDS."""
    is_barrier = False
    barrier_id: int | None = None
    """The barrier that a split signal or wait names, if it is a constant."""
    is_system_store = False
    synchronises = False
    """Other waves may take it as a sign that earlier loads are over."""
    hides_code = False
    flaw: Flaw | None = None
    """What keeps it from being judged."""

    def __init__(self, passage: Passage, statement: Statement, decoded: Decoded) -> None:
        self.passage = passage
        self.statement = statement
        self.decoded = decoded
        self.opcode = decoded.opcode
        self.reads = decoded.reads
        self.writes = decoded.writes
        self.touches = decoded.reads | decoded.writes

    def raises(self, counter: Counter) -> int:
        """By how much. It may stand in several of the counter's queues, but is counted once."""
        queues = [issue.queue for issue in self.issues if issue.queue.counter == counter]
        return len(queues) if len(queues) < 2 else queues.count(queues[0])


class Field:
    """One count of a wait instruction."""

    __slots__ = ("count", "counter", "instruction")

    def __init__(self, instruction: Instruction, counter: Counter, count: int) -> None:
        self.instruction = instruction
        self.counter = counter
        self.count = count


class Issue:
    """One instruction's place in one queue."""

    __slots__ = (
        "_twin",
        "event",
        "fills",
        "guards",
        "holds",
        "instruction",
        "orders",
        "queue",
        "releases",
        "stand_in",
        "write_order",
    )

    def __init__(
        self, instruction: Instruction, event: Event, queue: Queue, fills: int = 0, holds: int = 0
    ) -> None:
        self.instruction = instruction
        self.event = event
        self.queue = queue
        self.fills = fills
        """Registers that it may yet write."""
        self.holds = holds
        """Registers that it may yet read."""
        self.releases: tuple[Issue, ...] = ()
        """The instruction's holds on other counters, which are over once this is."""
        self.stand_in: Issue | None = None
        """For a slow ALU result: its place among plain ones, once one of those has used it."""
        self.guards = holds
        """Its own holds and those that it releases."""
        self.write_order = instruction.write_order
        self.orders = False
        """Whether a wait for it may order memory for other waves."""

    def twin(self) -> Issue:
        """An equal operation with its own identity. Few need one, so the slot starts empty."""
        if not hasattr(self, "_twin"):
            self._twin: Issue = copy(self)
        return self._twin

    def conflict(self, later: Instruction) -> int:
        """The registers that `later` must leave alone while this is unfinished."""
        if later.spares is self.queue.counter:
            return 0
        clash = later.reads & self.fills
        if self.write_order is None or self.write_order is not later.write_order:
            clash |= later.writes & (self.fills | self.holds)
        elif self.queue.counter != Counter.VM_VSRC:
            clash |= later.writes & self.holds
        return clash
