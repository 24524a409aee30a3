"""What instructions do to the counters, apart from their places and their registers."""

from __future__ import annotations

from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.ir.decoded import Flaw
from waitlens_engine.isa.counters import Counter, Event, Wait
from waitlens_engine.isa.opcodes import Access


class Conduct:
    """Instructions of one opcode share it, and all plain ones do. Once made, it never changes."""

    def __init__(self) -> None:
        self.is_plain = True
        """Most instructions only touch registers, and keep all these defaults."""
        self.wait: Wait | None = None
        self.implied: Wait | None = None
        """What the hardware waits for before it runs this."""
        self.drains: Queue | None = None
        """A queue that the hardware empties before it runs this."""
        self.issues: tuple[IssueForm, ...] = ()
        self.write_order: Event | None = None
        """Instructions that share one write their results in order."""
        self.spares: Counter | None = None
        """A counter whose hazards the hardware guards this instruction from."""
        self.access = Access.NONE
        self.reads_lds = False
        self.writes_lds = False
        self.is_generic = False
        """Whether it is a FLAT access that may reach LDS."""
        self.is_barrier = False
        self.barrier_id: int | None = None
        """The barrier that a split signal or wait names, if it is a constant."""
        self.is_system_store = False
        self.synchronises = False
        """Other waves may take it as a sign that earlier loads are over."""
        self.hides_code = False
        self.flaw: Flaw | None = None
        """What keeps it from being judged."""


class IssueForm:
    """What makes an `Issue` of an instruction. Its masks choose among that one's registers."""

    __slots__ = ("event", "fills", "holds", "holds_data", "orders", "queue", "releases", "stand_in")

    def __init__(self, event: Event, queue: Queue, fills: int = 0, holds: int = 0) -> None:
        self.event = event
        self.queue = queue
        self.fills = fills
        """A mask of what the instruction writes."""
        self.holds = holds
        """A mask of what it reads."""
        self.holds_data = False
        """It holds the whole of the operands that the instruction sends."""
        self.orders = False
        self.releases: tuple[int, ...] = ()
        """Indices among the instruction's issues."""
        self.stand_in: Queue | None = None
