"""The events of each block of one function, which is all that can be said without values."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import compress, count
from operator import attrgetter
from typing import Any, TypeVar, TypeVarTuple

from waitlens_engine.analysis.calls.flow import Exit, Flow
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.lds.events import (
    Act,
    BlockEvents,
    EventReader,
    LdsEvent,
    Site,
    events_in,
    reader_for,
)
from waitlens_engine.analysis.lds.traffic import (
    Traffic,
    names_the_aperture,
    traffic_in,
    traffic_with_operands,
)
from waitlens_engine.ir import graph
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.targets import Target

MOST_ACCESSES = 2500
"""No more than this are studied one by one."""
_BARRIERS = (Act.SIGNAL, Act.UNSEEN)

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")


class Outline:
    def __init__(self, flow: Flow, is_entry: bool, target: Target) -> None:
        self.flow = flow
        self.is_entry = is_entry
        """False for code that nothing is known to lead to."""
        self.target = target
        self.codes = flow.codes.rows
        # llvm-mc refuses the operand `lds_direct` on later processors.
        has_operand = target.generation < 11 and not target.is_cdna2_or_later
        self.traffic = flow.column(traffic_with_operands if has_operand else traffic_in)
        self._different: set[Traffic] = set(self.traffic)
        self._answers: Sequence[dict[Hashable, Any]] = flow.column(_no_answers)

    def ask(
        self, index: int, question: Callable[[Code, *_Arguments], _Answer], *arguments: *_Arguments
    ) -> _Answer:
        """A pure function's answer for a node, which is kept until an edit replaces its code."""
        answers, key = self._answers[index], (question, arguments)
        if key not in answers:
            answers[key] = question(self.codes[index], *arguments)
        answer: _Answer = answers[key]
        return answer

    @cached_property
    def writes_lds(self) -> bool:
        """A FLAT store alone is no sign of that, or all unoptimised code would be in doubt."""
        return any(each.writes_lds for each in self._different) or (
            any(each.writes_by_flat for each in self._different)
            and any(self.flow.column(names_the_aperture))
        )

    @cached_property
    def accesses(self) -> frozenset[LdsEvent]:
        """Each kind once."""
        return frozenset([event for event in self._all_kinds if event.is_access])

    @cached_property
    def has_barrier(self) -> bool:
        return any(event.act == Act.SIGNAL for event in self._all_kinds)

    @cached_property
    def has_copies(self) -> bool:
        return any(event.is_copy for event in self.accesses)

    @cached_property
    def access_total(self) -> int:
        return sum(map(attrgetter("accesses"), self.traffic))

    @property
    def is_small(self) -> bool:
        """Whether one study can place all its accesses."""
        return self.access_total <= MOST_ACCESSES

    @property
    def hides_code(self) -> bool:
        return any(each.hides_code for each in self._different)

    @cached_property
    def reader(self) -> EventReader:
        return reader_for(self.accesses)

    @cached_property
    def orders_only_by_barriers(self) -> bool:
        """Otherwise a wait may also serve a flag in memory, a caller or a callee."""
        if any(each.orders_otherwise for each in self._different):
            return False
        return set(map(attrgetter("exit"), self.flow.nodes)) <= {Exit.NOTHING, Exit.END}

    def nodes_with(self, *acts: Act) -> list[int]:
        """Those with an access or a barrier of one of these kinds."""
        wanted = {each for each in self._different if any(e.act in acts for e in each.kinds)}
        return list(compress(count(), map(wanted.__contains__, self.traffic)))

    def events(self, index: int) -> BlockEvents:
        return self.ask(index, events_in, self.reader, self.flow.nodes[index].exit is Exit.CALL)

    def access_count(self, index: int) -> int:
        return self.traffic[index].accesses

    def event(self, site: Site) -> LdsEvent:
        return self.events(site[0]).events[site[1]]

    def offset(self, site: Site) -> int:
        return self.events(site[0]).offsets[site[1]]

    def instruction(self, site: Site) -> Instruction:
        return self.flow.nodes[site[0]].code.instructions[self.offset(site)]

    def sites(self, node: int, offset: int) -> list[Site]:
        """Those of one instruction's events."""
        offsets = self.events(node).offsets
        return [
            (node, i) for i in range(bisect_left(offsets, offset), bisect_right(offsets, offset))
        ]

    def is_covered(self, wait: Site, counter: Counter) -> bool:
        """Whether a later wait of its block does all its work before that can matter to LDS."""
        later, kept = self.events(wait[0]).events, self.event(wait).limit
        for index in range(wait[1] + 1, len(later)):
            event = later[index]
            if event.act in _BARRIERS or (event.is_access and self.has_copies):
                break
            if event.counter == counter and event.limit <= kept:
                return True
            kept += bool(event.queue) and self.reader.has_one_queue
        return False

    def is_past_all_accesses(self, site: Site) -> bool:
        """A copy may be a store to memory too, so it is never taken to be past."""
        node, index = site
        if self.has_copies or any(each.is_access for each in self.events(node).events[index:]):
            return False
        return self._leading_to_accesses.isdisjoint(self.flow.shape.successors[node])

    @cached_property
    def _leading_to_accesses(self) -> set[int]:
        accessing = self.nodes_with(Act.READ, Act.WRITE, Act.ATOMIC)
        return graph.reachable(self.flow.shape.incoming, accessing, lambda _: True)

    @cached_property
    def _all_kinds(self) -> frozenset[LdsEvent]:
        return frozenset().union(*[each.kinds for each in self._different])


def _no_answers(code: Code) -> dict[Hashable, Any]:
    return {}
