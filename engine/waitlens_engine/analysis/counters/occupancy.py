"""How many operations a counter may hold, over all the paths to an instruction."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Exit, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.counters.guarded import MOST_AGES, Variants, lowest_variants
from waitlens_engine.analysis.counters.scoreboard import LEFT_BY_CALLS
from waitlens_engine.analysis.values.conditions import ALWAYS, PLAIN_EDGE
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.ir.regions import Problem
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.targets import Target

Extreme: TypeAlias = Callable[[int, int], int]
"""`min` for the fewest on any path, `max` for the most."""
_NEARBY = 16
"""How many blocks a search backward takes in, before the whole function is solved instead."""


class Occupancy:
    """Solves each counter when it is first asked for. It counts no wait that is only assumed."""

    def __init__(self, function: FunctionModel, target: Target) -> None:
        self._function = function
        self._largest = target.largest
        self._at_start: dict[tuple[Counter, Extreme, bool], list[int | None]] = {}

    def before(
        self, node: Node, offset: int, counter: Counter, extreme: Extreme, is_exact: bool
    ) -> int:
        """With `is_exact`, paths that contradict themselves do not count. That takes longer."""
        added, limit = self._effect(node.code, counter, offset)
        if added >= limit:
            return limit
        count = self._solved(counter, extreme, True)[node.index] if is_exact else None
        if count is None:
            count = self._from_nearby(node, counter, extreme)
        if count is None:
            count = self._solved(counter, extreme, False)[node.index] or 0
        return min(count + added, limit)

    def _solved(self, counter: Counter, extreme: Extreme, is_exact: bool) -> list[int | None]:
        key = counter, extreme, is_exact
        if key not in self._at_start:
            solve = self._over_possible_paths if is_exact else self._over_every_path
            self._at_start[key] = solve(counter, extreme)
        return self._at_start[key]

    def _from_nearby(self, node: Node, counter: Counter, extreme: Extreme) -> int | None:
        """The count at the node's start, if the waits of the last few blocks decide it."""
        flow, near = self._function.flow, [node.index]
        starts: dict[int, int] = {}
        for index in near:
            decided = [] if index else [0]
            for source in map(flow.nodes.__getitem__, flow.shape.incoming[index]):
                added, limit = self._effect(source.code, counter, len(source.code.instructions))
                if added >= limit:
                    decided.append(self._after(source, counter, 0))
                elif source.index not in near:
                    near.append(source.index)
                if len(near) + len(decided) > _NEARBY:
                    return None
            if decided:
                starts[index] = reduce(extreme, decided)

        def step(index: int, count: int) -> list[tuple[int, int]]:
            after = self._after(flow.nodes[index], counter, count)
            return [(each, after) for each in flow.nodes[index].successors if each in near]

        return fixed_point(starts, step, extreme, flow.shape.rank.__getitem__)[node.index]

    def _effect(self, code: Code, counter: Counter, stop: int) -> tuple[int, int]:
        """Up to this instruction, the block takes a count `n` to `min(n + added, limit)`."""
        effect = code.counts.get((counter, stop))
        if effect is None:
            # Going backward, nothing earlier matters once the limit is sure to be reached.
            added, limit = 0, self._largest[counter]
            is_whole = stop == len(code.instructions)
            for instruction in reversed(code.acting if is_whole else code.instructions[:stop]):
                if len(issues := instruction.issues) == 1:
                    added += issues[0].queue.counter is counter
                elif issues:
                    added += instruction.raises(counter)
                if (wait := instruction.wait or instruction.implied) and counter in wait:
                    limit = min(limit, wait[counter] + added)
                elif instruction.hides_code:
                    limit = min(limit, added)
                if added >= limit:
                    break
            effect = code.counts[counter, stop] = added, limit
        return effect

    def _after(self, node: Node, counter: Counter, count: int) -> int:
        if node.exit == Exit.CALL and counter not in LEFT_BY_CALLS:
            return 0
        added, limit = self._effect(node.code, counter, len(node.code.instructions))
        return min(count + added, limit)

    def _over_every_path(self, counter: Counter, extreme: Extreme) -> list[int | None]:
        nodes = self._function.flow.nodes

        def step(index: int, count: int) -> list[tuple[int, int]]:
            after = self._after(nodes[index], counter, count)
            return [(successor, after) for successor in nodes[index].successors]

        return self._function.kept.solve((counter, extreme), Problem(0, step, extreme))

    def _over_possible_paths(self, counter: Counter, extreme: Extreme) -> list[int | None]:
        flow, branches = self._function.flow, self._function.branches
        fields = branches.fields
        sign = extreme(-1, 1) * -1  # Counts are kept times this, so that the lowest is the extreme.

        def join(known: Variants, more: Variants) -> Variants:
            both = known | {n: fields.either(known.get(n, ()), c) for n, c in more.items()}
            return lowest_variants(both, MOST_AGES, fields)

        def step(index: int, before: Variants) -> Iterator[tuple[int, Variants]]:
            node = flow.nodes[index]
            after: Variants = {}
            for number, condition in before.items():
                count = sign * self._after(node, counter, sign * number)
                after[count] = (
                    fields.either(after[count], condition) if count in after else condition
                )
            for successor in flow.successors(node):
                edge = branches.edge(node, successor)
                if edge is PLAIN_EDGE:
                    yield successor.index, after
                elif moved := {n: c for n, old in after.items() if (c := fields.along(old, edge))}:
                    yield successor.index, moved

        problem = Problem({0: ALWAYS}, step, join)
        found = self._function.kept.solve((counter, extreme, "possible"), problem, branches)
        return [sign * min(variants) if variants else None for variants in found]
