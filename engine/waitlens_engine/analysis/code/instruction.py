"""An assembly instruction, as the counters see it."""

from __future__ import annotations

from waitlens_engine.analysis.code.conduct import Conduct, IssueForm
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.asm.program import Passage, Statement
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.counters import Counter, Event
from waitlens_engine.isa.roles import Role


class Instruction:
    """A decoded instruction at its place.

    It copies the attributes of its `Conduct`, which explains them, since every analysis reads them.
    """

    __slots__ = (
        "access",
        "barrier_id",
        "conduct",
        "decoded",
        "drains",
        "fields",
        "flaw",
        "hides_code",
        "implied",
        "is_barrier",
        "is_generic",
        "is_plain",
        "is_system_store",
        "issues",
        "opcode",
        "passage",
        "reads",
        "reads_lds",
        "spares",
        "statement",
        "synchronises",
        "touches",
        "wait",
        "write_order",
        "writes",
        "writes_lds",
    )

    def __init__(
        self, passage: Passage, statement: Statement, decoded: Decoded, conduct: Conduct
    ) -> None:
        self.passage = passage
        self.statement = statement
        self.decoded = decoded
        self.opcode = decoded.opcode
        self.reads = decoded.reads
        self.writes = decoded.writes
        self.touches = decoded.touches
        self.conduct = conduct
        self.is_plain = conduct.is_plain
        self.wait = conduct.wait
        self.implied = conduct.implied
        self.drains = conduct.drains
        self.write_order = conduct.write_order
        self.spares = conduct.spares
        self.access = conduct.access
        self.reads_lds = conduct.reads_lds
        self.writes_lds = conduct.writes_lds
        self.is_generic = conduct.is_generic
        self.is_barrier = conduct.is_barrier
        self.barrier_id = conduct.barrier_id
        self.is_system_store = conduct.is_system_store
        self.synchronises = conduct.synchronises
        self.hides_code = conduct.hides_code
        self.flaw = conduct.flaw
        self.fields: tuple[Field, ...] = ()
        self.issues: tuple[Issue, ...] = ()
        if conduct.wait:
            for counter, count in conduct.wait.items():
                self.fields += (Field(self, counter, count),)
        elif conduct.issues:
            for form in conduct.issues:
                fills = self.writes if form.fills < 0 else self.writes & form.fills
                holds = form.holds and self.reads & form.holds
                if form.holds_data:
                    holds = decoded.registers(Role.DATA)
                self.issues += (Issue(self, form.event, form.queue, fills, holds, form.orders),)
            if len(conduct.issues) > 1 or form.stand_in:
                self._link_issues(conduct.issues)

    def _link_issues(self, forms: tuple[IssueForm, ...]) -> None:
        for issue, form in zip(self.issues, forms, strict=True):
            for index in form.releases:
                issue.releases += (self.issues[index],)
                issue.guards |= self.issues[index].holds
            if form.stand_in:
                issue.stand_in = Issue(self, issue.event, form.stand_in, issue.fills, issue.holds)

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
        self,
        instruction: Instruction,
        event: Event,
        queue: Queue,
        fills: int = 0,
        holds: int = 0,
        orders: bool = False,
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
        self.orders = orders
        """Whether a wait for it may order memory for other waves."""

    def twin(self) -> Issue:
        """An equal operation with its own identity. Few need one, so the slot starts empty."""
        if not hasattr(self, "_twin"):
            twin = Issue(
                self.instruction, self.event, self.queue, self.fills, self.holds, self.orders
            )
            twin.releases, twin.stand_in, twin.guards = self.releases, self.stand_in, self.guards
            self._twin: Issue = twin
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
