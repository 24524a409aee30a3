"""Cuts a function down to the blocks, registers and branches that its LDS accesses depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate

from waitlens_engine.analysis.lds.events import MARKING, Act, LdsEvent
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.lds.plans import Focus, Plan, Planner
from waitlens_engine.analysis.lds.traffic import Traffic
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import graph
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.ir.loops import Loops
from waitlens_engine.isa import registers

END = -1
"""In place of a node, where nothing more bears on LDS."""


class Wanted(NamedTuple):
    """At the end of a node."""

    addresses: int = 0
    """The registers that lead to an address."""
    values: int = 0
    """Those, and the ones that lead to a branch which matters."""
    decides: bool = False
    """Whether its own branch matters."""

    def joined(self, other: Wanted) -> Wanted:
        return Wanted(self[0] | other[0], self[1] | other[1], self[2] or other[2])


class SlicedNode(NamedTuple):
    plan: Plan
    inputs: tuple[int, ...]
    """The registers that are followed at its start."""
    leading_to_addresses: tuple[int, ...]
    """Indices among those."""
    successors: tuple[int, ...]
    """If it has a condition, the first is the one for a branch that is taken."""
    meeting: int
    """Where all the paths from it come together."""
    barriers_before: tuple[int, ...]
    """For each event, how many there are in the block."""


class Slice:
    """Its nodes keep the indices that they have in the whole function."""

    def __init__(
        self,
        nodes: Mapping[int, SlicedNode],
        wanted: Mapping[int, Wanted],
        events: Mapping[int, tuple[LdsEvent, ...]],
        traffic: Sequence[Traffic],
        masked: frozenset[int],
    ) -> None:
        """`events` are those of the nodes that lead to a placed access or a barrier."""
        self.nodes = nodes
        self._masked = masked
        self._wanted = wanted
        self._events = events
        self._traffic = traffic
        self.graph: list[list[int]] = [[] for _ in range(max(nodes) + 1)]
        for index, node in nodes.items():
            self.graph[index] = [each for each in dict.fromkeys(node.successors) if each != END]
        self.incoming = graph.predecessors(self.graph)
        self.loops = Loops(self.graph, self.incoming)
        self.rank = {node: place for place, node in enumerate(self.loops.order)}

    def still_fits(self, outline: Outline, focus: Focus, index: int) -> bool:
        """Whether an edited block does for LDS just what the old one did."""
        if outline.traffic[index].kinds != self._traffic[index].kinds:
            return False
        if index not in self._events:
            return True
        planner = Planner(outline, focus, index, index in self._masked)
        wanted = self._wanted.get(index, Wanted())
        if index in self.nodes:
            return planner.plan(wanted.values, wanted.decides) == self.nodes[index].plan
        return planner.events == self._events[index] and not planner.writes & wanted.values

    def arms(self, branch: int) -> list[set[int]] | None:
        """The nodes of each way out of a branch until they meet, or None if one has a barrier."""
        arms = []
        for start in self.graph[branch]:
            arm, work = set(), [start]
            while work:
                node = work.pop()
                if node != self.nodes[branch].meeting and node not in arm:
                    if any(self.nodes[node].barriers_before[-1:]):
                        return None
                    arm.add(node)
                    work += self.graph[node]
            arms.append(arm)
        return arms


class Slicer:
    def __init__(self, outline: Outline, focus: Focus, checkpoint: Callable[[], None]) -> None:
        flow = self._flow = outline.flow
        self._traffic = outline.traffic
        self._planner_of = partial(Planner, outline, focus)
        self._checkpoint = checkpoint
        self._end = len(flow.nodes)
        barriers = set(outline.nodes_with(Act.SIGNAL, Act.ARRIVAL))
        marked = [n for n in outline.nodes_with(*MARKING) if n in barriers or n in focus.nodes]
        useful = graph.reachable(flow.shape.incoming, [0, *marked], lambda _: True)
        self._graph: list[list[int]] = [[] for _ in range(self._end + 1)]
        for index in useful:
            node = flow.nodes[index]
            ways = sorted(node.successors, key=lambda each: each != node.branch_to)
            # A branch that ends a fragment has no node to fall through to.
            leaves = not ways or (node.forks and len(ways) == 1)
            self._graph[index] = [n if n in useful else self._end for n in ways]
            self._graph[index] += [self._end] * leaves
        self._planners = {index: self._planner_of(index, False) for index in useful}
        self._events = {index: planner.events for index, planner in self._planners.items()}
        self._masked: frozenset[int] = frozenset()
        self._find_post_dominators()
        self._kept = {0, *marked, *self._counting(marked)}
        starts = self._kept | self._endless
        self._wanted = {node: Wanted(decides=node in self._endless) for node in starts}
        self._before: dict[int, tuple[int, int]] = {}
        self._next: dict[int, int] = {}

    def mask(self, nodes: set[int] | None) -> None:
        """Plans these nodes, or all, with the old values of the registers that they write."""
        for index in self._planners if nodes is None else nodes:
            self._planners[index] = self._planner_of(index, True)
        self._masked |= self._planners.keys() if nodes is None else nodes

    def slice(self) -> Slice:
        rank = self._flow.shape.rank
        self._wanted = fixed_point(
            self._wanted, self._step, Wanted.joined, lambda node: -rank[node], self._checkpoint
        )
        self._next = {self._end: END}
        nodes = {node: self._sliced(node) for node in self._kept}
        return Slice(nodes, self._wanted, self._events, self._traffic, self._masked)

    def _counting(self, marked: list[int]) -> list[int]:
        """A wait matters after an access, and also before one if that is a copy."""
        has_copy = any(event.is_copy for node in marked for event in self._events[node])
        after = graph.reachable(self._graph, [0] if has_copy else marked, lambda n: n != self._end)
        return [node for node in after if self._events[node]]

    def _find_post_dominators(self) -> None:
        end = self._end
        leaving = graph.reachable(graph.predecessors(self._graph), [end], lambda _: True)
        self._endless = self._planners.keys() - leaving
        forward = [
            [*each, end] if n in self._endless else each for n, each in enumerate(self._graph)
        ]
        order = graph.reverse_postorder(graph.predecessors(forward), [end])
        self._after = graph.immediate_dominators(forward, order)
        self._deciders: dict[int, list[int]] = {}
        for branch in self._planners:
            for node in forward[branch]:
                while node != self._after[branch]:
                    self._deciders.setdefault(node, []).append(branch)
                    node = self._after[node]

    def _step(self, node: int, wanted: Wanted) -> Iterator[tuple[int, Wanted]]:
        planner = self._planners[node]
        addresses = planner.needs(wanted.addresses) | planner.address_inputs
        values = planner.needs(wanted.values) | addresses
        if wanted.decides:
            values |= planner.inputs_of([planner.condition()])
        self._before[node] = addresses, values
        if wanted.decides or wanted.values & planner.writes:
            self._kept.add(node)
        if node in self._kept:
            yield from ((branch, Wanted(decides=True)) for branch in self._deciders.get(node, ()))
        if values:
            yield from (
                (each, Wanted(addresses, values)) for each in self._flow.shape.incoming[node]
            )

    def _sliced(self, index: int) -> SlicedNode:
        wanted = self._wanted[index]
        plan = self._planners[index].plan(wanted.values, wanted.decides)
        addresses, values = self._before[index]
        inputs = tuple(registers.each(values))
        leading = tuple(place for place, register in enumerate(inputs) if register & addresses)
        meeting = self._next_kept(self._after[index])
        successors = (
            tuple(map(self._next_kept, self._graph[index])) if wanted.decides else (meeting,)
        )
        barriers = accumulate(int(event.act == Act.SIGNAL) for event in plan.events)
        return SlicedNode(plan, inputs, leading, successors, meeting, tuple(barriers))

    def _next_kept(self, node: int) -> int:
        passed = []
        while node not in self._kept and node not in self._next:
            passed.append(node)
            node = self._after[node]
        found = self._next.get(node, node)
        self._next.update(dict.fromkeys(passed, found))
        return found
