"""The count that each wait needs if every use is served by the nearest wait before it.

That is how people number waits by hand. It takes one run of the scoreboard, in which the chosen
waits ignore their present counts.
"""

from __future__ import annotations

from collections.abc import Container

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Field, Instruction
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.counters.queue_state import QueueState
from waitlens_engine.analysis.counters.running import run_on
from waitlens_engine.analysis.counters.scoreboard import Scoreboard
from waitlens_engine.analysis.counters.state import CounterState, Shadow
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.memo import Memos


def nearest_counts(
    model: ProgramModel, free: Container[Field], tightenable: Container[Field]
) -> dict[Field, int]:
    """`tightenable` waits still retire what they do now. A wait that no use needs is left out."""

    def run(code: Code, state: CounterState, way: Exit) -> BlockRun:
        return run_on(_Probe(state, free, tightenable), code, state, way)

    counts: dict[Field, int] = {}
    for function in model.functions:
        # The probe meets no conflict, so it would otherwise number waits for impossible paths too.
        probed = FunctionModel(
            function.flow,
            Memos(),
            model.position,
            model.checkpoint,
            None,
            run,
            needs_conditions=True,
        )
        for each in probed.runs.values():
            for field, count in each.needs.items():
                counts[field] = min(count, counts.get(field, count))
    return counts


class _Probe(Scoreboard):
    def __init__(
        self, state: CounterState, free: Container[Field], tightenable: Container[Field]
    ) -> None:
        super().__init__(state)
        self._free, self._tightenable = free, tightenable

    def _wait(self, field: Field, following: Instruction | None) -> None:
        if field not in self._free:
            super()._wait(field, None)
            if field not in self._tightenable:
                return
        for queue in self._queues_on.get(field.counter, ()):
            # All that is unfinished, or that an earlier chosen wait took on, now falls to this one.
            taken = self._take(queue, queue.clock)
            for shadow in [each for each in queue.shadows if self._is_open(each)]:
                taken.append((shadow[0], queue.shadows.pop(shadow)))
            for issue, birth in taken:
                if (issue.fills or issue.guards) and not queue.is_stale(birth):
                    queue.shadows[issue, field, queue.clock - birth] = birth

    def _is_open(self, shadow: Shadow) -> bool:
        _, field, age = shadow
        if field is None or self._is_settled(shadow):
            return False
        return field in self._free or (field in self._tightenable and age < field.count)

    def _need(self, queue: QueueState, shadow: Shadow, birth: int) -> None:
        if shadow in queue.shadows:
            super()._need(queue, shadow, birth)
            # The use proves the older operations of an ordered queue finished too.
            for older, at in list(queue.shadows.items()):
                if at < birth and queue.is_ordered:
                    del queue.shadows[older]

    def _keep(self, queue: QueueState, shadow: Shadow, birth: int) -> None:
        """A barrier keeps what a wait covers today. It asks for nothing more."""
        _, field, age = shadow
        if field and age >= field.count:
            self._need(queue, shadow, birth)
