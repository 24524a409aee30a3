"""Which counters may hold what a caller, a callee or unread code has left."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import TYPE_CHECKING

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.scoreboard import LEFT_BY_CALLS
from waitlens_engine.ir.regions import Problem
from waitlens_engine.isa.counters import Counter

if TYPE_CHECKING:
    from waitlens_engine.analysis.counters.fixpoint import FunctionModel

_ALL = frozenset(Counter)
_LEAVING = frozenset({Exit.CALL, Exit.UNKNOWN})
_exit_of = attrgetter("exit")
_may_write_anything = attrgetter("may_write_anything")


def inherited_at_starts(function: FunctionModel) -> list[frozenset[Counter] | None]:
    flow, nodes = function.flow, function.flow.nodes
    # Most kernels have no code out of view, and so need no solving.
    never_leaves = _LEAVING.isdisjoint(map(_exit_of, nodes))
    if flow.starts_empty and never_leaves and not any(flow.column(_may_write_anything)):
        return [None] * len(nodes)

    def step(index: int, before: frozenset[Counter]) -> list[tuple[int, frozenset[Counter]]]:
        node = nodes[index]
        if node.exit in _LEAVING:
            after = LEFT_BY_CALLS if node.exit == Exit.CALL else _ALL
        elif before or node.code.may_write_anything:
            after = inherited_after(node.code.acting, before)
        else:
            after = before
        return [(successor, after) for successor in node.successors]

    entry = frozenset() if flow.starts_empty else _ALL
    return function.kept.solve("inherited", Problem(entry, step, frozenset.union))


def inherited_after(
    instructions: Iterable[Instruction], inherited: frozenset[Counter]
) -> frozenset[Counter]:
    for instruction in instructions:
        if instruction.hides_code:
            inherited = _ALL
        elif inherited and instruction.wait and 0 in instruction.wait.values():
            inherited -= {counter for counter, count in instruction.wait.items() if not count}
    return inherited
