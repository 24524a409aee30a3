"""How many operations a counter may hold, over all the paths to an instruction."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heappop, heappush

from waitlens_engine.counters import Counter
from waitlens_engine.hardware.blocks import Code
from waitlens_engine.hardware.flow import Exit, Node
from waitlens_engine.hardware.scoreboard import LEFT_BY_CALLS
from waitlens_engine.hardware.solver import Solution
from waitlens_engine.targets import Target


class Occupancy:
    """Solves each counter when it is first asked for. It counts no wait that is only assumed."""

    def __init__(self, solution: Solution, target: Target) -> None:
        self._solution = solution
        self._largest = target.largest
        self._at_start: dict[Counter, tuple[dict[int, int], dict[int, int]]] = {}

    def before(self, node: Node, index: int, counter: Counter) -> tuple[int, int]:
        """The fewest and the most before the node's instruction of this index."""
        if counter not in self._at_start:
            self._at_start[counter] = self._solve(counter, min), self._solve(counter, max)
        fewest, most = (counts[node.index] for counts in self._at_start[counter])
        added, limit = self._effects(node.code, counter)[index]
        return min(fewest + added, limit), min(most + added, limit)

    def _effects(self, code: Code, counter: Counter) -> list[tuple[int, int]]:
        """Up to each instruction, the block takes a count `n` to `min(n + added, limit)`."""
        if counter in code.counts:
            return code.counts[counter]
        largest = self._largest[counter]
        effects = [(0, largest)]
        for instruction in code.instructions:
            effect = added, limit = effects[-1]
            if not instruction.is_plain:
                wait = instruction.wait or instruction.implied or {}
                limit = 0 if instruction.hides_code else min(limit, wait.get(counter, limit))
                raised = instruction.raises(counter)
                effect = added + raised, min(limit + raised, largest)
            effects.append(effect)
        code.counts[counter] = effects
        return effects

    def _solve(self, counter: Counter, better: Callable[[int, int], int]) -> dict[int, int]:
        nodes, order = self._solution.flow.nodes, self._solution.order
        rank = {index: place for place, index in enumerate(order)}
        counts, work = {0: 0}, [0]
        while work:
            place = heappop(work)
            if work and work[0] == place:
                continue
            node = nodes[order[place]]
            added, limit = self._effects(node.code, counter)[-1]
            if node.exit == Exit.CALL and counter not in LEFT_BY_CALLS:
                limit = 0
            count = min(counts[node.index] + added, limit)
            for successor in node.successors:
                known = counts.get(successor.index)
                if known is None or better(known, count) != known:
                    counts[successor.index] = count
                    heappush(work, rank[successor.index])
        return counts
