"""What a block does that bears on LDS: accesses, the waits that end them, and barriers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.conduct import Conduct
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.base.enums import IntEnum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import registers
from waitlens_engine.isa.counters import Counter, Event
from waitlens_engine.isa.opcodes import COPIES, Access, Unit

_WORKGROUP_BARRIER = -1
_SIGNALS = ("s_barrier_signal", "s_barrier_signal_isfirst")
_DIRECT_OPERANDS = ("lds_direct", "src_lds_direct")
_CARRYING = (Counter.LOAD, Counter.DS, Counter.EXP, Counter.ASYNC, Counter.TENSOR)
"""The counters on which an access to LDS can stand."""
_MOST_CONDUCTS = 2048
"""Each version of a file makes new ones, and a reader outlives them."""


class Act(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC = 2
    ISSUE = 3
    """Any other operation, which ages those before it in its queue."""
    WAIT = 4
    SIGNAL = 5
    """The first half of a barrier. `s_barrier` is both halves."""
    ARRIVAL = 6
    """The second half, where the wave stalls until all have signalled."""
    UNSEEN = 7
    """Code that may order waves in a way that is not followed: a call, or a named barrier."""


MARKING = frozenset({Act.READ, Act.WRITE, Act.ATOMIC, Act.SIGNAL, Act.ARRIVAL})
"""A block with none of these matters only for what it does to those that have one."""


class LdsEvent(NamedTuple):
    """It does not name its instruction, so it stays equal across edits."""

    act: Act
    queue: Queue | None = None
    """Of an issue or an access. A direct read by an ALU instruction is over at once."""
    counter: Counter | None = None
    limit: int = 0
    """The count of a wait."""
    is_copy: bool = False
    is_flat: bool = False

    @property
    def is_access(self) -> bool:
        return self.act <= Act.ATOMIC

    @property
    def noun(self) -> str:
        """What users call this access."""
        return "copy" if self.is_copy else ("read", "write", "update")[self.act]


class BlockEvents(NamedTuple):
    events: tuple[LdsEvent, ...]
    offsets: tuple[int, ...]
    """Of each event's instruction in the block."""


Site: TypeAlias = tuple[int, int]
"""An event, by the index of its node and its index among the node's events."""

_CALL_EVENTS = (*(LdsEvent(Act.WAIT, None, c) for c in _CARRYING), LdsEvent(Act.UNSEEN))
"""Code that is out of view may wait for anything."""


class EventReader:
    """Of issues and waits, it gives only those that bear on the queues of a function's accesses."""

    def __init__(self, accesses: frozenset[LdsEvent]) -> None:
        self.queues = tuple({event.queue for event in accesses if event.queue})
        self.has_one_queue = len(self.queues) == 1 and not any(e.is_copy for e in accesses)
        """Then all the accesses of one wave keep their order."""
        self.operand_mask = registers.M0 if LdsEvent(Act.READ) in accesses else 0
        """A plain instruction has no events, unless it reads one of these registers."""
        self._known: dict[Conduct, tuple[LdsEvent, ...]] = {}

    def events_of(self, instruction: Instruction) -> tuple[LdsEvent, ...]:
        """A kernel has only a few forms of access and wait, which it repeats thousands of times."""
        events = self._known.get(instruction.conduct)
        if events is None:
            events = tuple(_events_of(instruction, self.queues))
            if not turns_on_operands(instruction):
                if len(self._known) > _MOST_CONDUCTS:
                    self._known = {}
                self._known[instruction.conduct] = events
        return events


def turns_on_operands(instruction: Instruction) -> bool:
    """Those of a barrier or of a direct read say more than the instruction's conduct does."""
    if instruction.is_plain:
        return True
    is_counted = instruction.wait is not None or (
        instruction.issues and not instruction.synchronises
    )
    return bool(instruction.decoded.operands) and not is_counted


reader_for = lru_cache(maxsize=32)(EventReader)


def events_in(code: Code, reader: EventReader, ends_in_call: bool) -> BlockEvents:
    pairs = [
        (event, offset)
        for offset, instruction in enumerate(code.instructions)
        if not instruction.is_plain or instruction.reads & reader.operand_mask
        for event in reader.events_of(instruction)
    ]
    if ends_in_call:
        pairs += [(event, len(code.instructions) - 1) for event in _CALL_EVENTS]
    return BlockEvents(tuple([event for event, _ in pairs]), tuple([at for _, at in pairs]))


def _events_of(instruction: Instruction, queues: tuple[Queue, ...]) -> Iterator[LdsEvent]:
    counters = {queue.counter for queue in queues}
    for wait in filter(None, (instruction.wait, instruction.implied)):
        yield from (LdsEvent(Act.WAIT, None, c, n) for c, n in wait.items() if c in counters)
    access = _access_of(instruction)
    for queue in (issue.queue for issue in instruction.issues if issue.queue in queues):
        if not queue.disorder and not (access and access.queue is queue):
            yield LdsEvent(Act.ISSUE, queue)
    if access:
        yield access
    if instruction.hides_code:
        yield from _CALL_EVENTS
    elif instruction.opcode.operation.startswith(("s_barrier", "ds_atomic_")):
        yield from _barrier_events(instruction)


def _barrier_events(instruction: Instruction) -> Iterator[LdsEvent]:
    name, operands = instruction.opcode.operation, instruction.decoded.operands
    barrier = operands[0].value if operands else None
    is_workgroups = barrier is not None and (barrier - _WORKGROUP_BARRIER) & 0xFFFF == 0
    if name == "s_barrier":
        yield from (LdsEvent(Act.SIGNAL), LdsEvent(Act.ARRIVAL))
    elif is_workgroups and name in _SIGNALS:
        yield LdsEvent(Act.SIGNAL)
    elif is_workgroups and name == "s_barrier_wait":
        yield LdsEvent(Act.ARRIVAL)
    elif name.startswith("ds_atomic_"):
        yield from _CALL_EVENTS  # A barrier in LDS is signalled when earlier copies are over.
    else:
        yield LdsEvent(Act.UNSEEN)


_ACTS = {
    Access.LOAD: Act.READ,
    Access.FROM_LDS: Act.READ,
    Access.STORE: Act.WRITE,
    Access.TO_LDS: Act.WRITE,
    Access.ATOMIC: Act.ATOMIC,
}


def _access_of(instruction: Instruction) -> LdsEvent | None:
    issues, opcode = instruction.issues, instruction.opcode
    if not issues:
        # Before gfx11, an ALU instruction can take an operand from LDS.
        is_direct = any(each.name in _DIRECT_OPERANDS for each in instruction.decoded.operands)
        return LdsEvent(Act.READ) if is_direct else None
    if opcode.operation == "lds_direct_load":
        return LdsEvent(Act.READ, issues[0].queue)
    act = _ACTS.get(instruction.access)
    if act is None:
        return None
    if instruction.access in COPIES:
        return LdsEvent(act, issues[0].queue, is_copy=True)
    if opcode.unit == Unit.DATA_SHARE or instruction.is_generic:
        for issue in issues:
            if issue.event == Event.LDS:
                return LdsEvent(act, issue.queue, is_flat=instruction.is_generic)
    return None
