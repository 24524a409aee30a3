"""What each edge of a function says about the values that its branches test."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import ne
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.values.cells import Cells
from waitlens_engine.analysis.values.conditions import PLAIN_EDGE, Carried, Edge
from waitlens_engine.analysis.values.constraints import constraints_on
from waitlens_engine.analysis.values.function_values import FunctionValues
from waitlens_engine.analysis.values.ranges import NONZERO, ZERO, Ranges
from waitlens_engine.analysis.values.terms import WORD, Leaf, Term, Value, parts_first, rebuilt
from waitlens_engine.base.columns import differing, moved
from waitlens_engine.isa.registers import SCALAR, VECTOR

_MOST_INHERITED_CUTS = 24
"""A loop's counter would otherwise ask about every number that it passes."""

_Origins: TypeAlias = tuple[frozenset[int], frozenset[int]]
"""The nodes whose instructions give a term's leaves, and the joins that do."""
_NO_NODES = frozenset[int]()


class Branches:
    def __init__(
        self, flow: Flow, earlier: Sequence[Branches], checkpoint: Callable[[], None]
    ) -> None:
        """Those of `earlier` versions, the latest first, only save work."""
        self._shape, self._codes = flow.shape, flow.codes.rows
        self._last_held = 0, self._codes
        """The vector registers and the code of the last version for which it was found to hold."""
        self.values = FunctionValues(flow)
        self._cuts: dict[Term, set[int]] = {}
        self._origins: dict[Term, _Origins] = {}
        self._after_edge: dict[tuple[int, int], dict[Term, Value]] = {}
        self.first_tested_in: dict[Term, Node] = {}
        tested = self._tested_values(flow, checkpoint)
        self._cut_what_merges(tested, checkpoint)
        cuts = [(term, sorted(points)) for term, points in self._cuts.items()]
        alike = (each.cells for each in earlier if each.cells.cuts == cuts)
        known = next((cells for cells in alike if not cells.is_full), None)
        self.cells: Cells = known or Cells(cuts, earlier[0].cells.fields if earlier else None)
        self.fields = self.cells.fields
        self.edges_from = self._edges(flow, tested)
        """For each node, an edge for each successor. None if they are all plain."""

    def holds_for(self, flow: Flow) -> bool:
        """Whether a later version has the same shape, and computes the tested values alike."""
        if flow.shape is not self._shape:
            return False
        vectors, codes = self.values.asked & VECTOR, flow.codes.rows
        followed, held = self._last_held
        for index in differing(held if followed == vectors else self._codes, codes):
            if _bearing(self._codes[index], vectors) != _bearing(codes[index], vectors):
                return False
        self._last_held = vectors, codes
        return True

    def changed_since(self, earlier: Branches, former: Sequence[int] | None) -> list[int]:
        """The nodes whose edges say something else than they did, in the same fields."""
        if earlier is self:
            return []
        return list(compress(count(), map(ne, moved(earlier.edges_from, former), self.edges_from)))

    def edge(self, node: Node, successor: Node) -> Edge:
        edges = self.edges_from[node.index]
        return edges[node.successors.index(successor.index)] if edges else PLAIN_EDGE

    def _tested_values(self, flow: Flow, checkpoint: Callable[[], None]) -> dict[int, Value]:
        """For each node that forks, a value that is not 0 just when its branch is taken."""
        tested, seen = {}, set[Value]()
        for node in [node for node in flow.nodes if node.branch_to is not None]:
            if (local := node.code.values.branch_condition()) is not None:
                checkpoint()
                tested[node.index] = value = self.values.lifted(node.index, local)
                if value not in seen:
                    seen.add(value)
                    for term, allowed in _questions(value):
                        if term not in self._cuts:
                            self._cuts[term], self.first_tested_in[term] = {0, WORD}, node
                        self._cuts[term].update(allowed)
        return tested

    def _cut_what_merges(self, tested: dict[int, Value], checkpoint: Callable[[], None]) -> None:
        """A test of a merged value is also a question about each value that flows into it."""
        values = dict.fromkeys(tested.values())
        questions = dict.fromkeys(question for value in values for question in _questions(value))
        work = deque(questions)
        sources: dict[Term, dict[Value, None]] = {}
        while work:
            checkpoint()
            term, allowed = work.popleft()
            if term not in sources:
                sources[term] = dict.fromkeys(
                    self._brought(term, source, join)
                    for join in sorted(self._origins_of(term)[1])
                    for source in self._shape.incoming[join]
                )
            for brought in sources[term]:
                for constraint in constraints_on(brought, allowed):
                    for question in constraint.items():
                        if question not in questions and self._inherit(*question):
                            questions[question] = None
                            work.append(question)

    def _inherit(self, term: Term, allowed: Ranges) -> bool:
        if term.operator is Leaf.MERGED:
            self._cuts.setdefault(term, {0, WORD})
        cuts = self._cuts.get(term)
        if cuts is None or len(cuts) > _MOST_INHERITED_CUTS:
            return False
        cuts.update(allowed)
        return True

    def _edges(self, flow: Flow, tested: dict[int, Value]) -> list[tuple[Edge, ...] | None]:
        cells = self.cells
        forgotten: dict[int, int] = {}
        merging: dict[int, list[Term]] = {}
        for term in self._cuts:
            written, merged = self._origins_of(term)
            for index in written | merged:
                forgotten[index] = forgotten.get(index, 0) | cells.mask(term)
            for join in merged - written if cells.can_carry(term) else ():
                merging.setdefault(join, []).append(term)

        def edge(node: Node, successor: int) -> Edge:
            if node.index in tested:
                within = NONZERO if successor == node.branch_to else ZERO
                tests = cells.tests(tested[node.index], within)
            elif successor in forgotten:
                tests = PLAIN_EDGE.tests
            else:
                return PLAIN_EDGE
            carried: tuple[Carried, ...] = ()
            for term in merging.get(successor, ()):
                carried += cells.filled(term, self._brought(term, node.index, successor))
            return Edge(tests, forgotten.get(successor, 0), carried)

        edges: list[tuple[Edge, ...] | None] = [None] * len(flow.nodes)
        sources = {source for index in forgotten for source in self._shape.incoming[index]}
        for node in map(flow.nodes.__getitem__, sorted(sources.union(tested))):
            edges[node.index] = tuple([edge(node, successor) for successor in node.successors])
        return edges

    def _origins_of(self, value: Term) -> _Origins:
        origins, node_of = self._origins, self.values.node_of
        for term in () if value in origins else parts_first(value, origins):
            written = merged = _NO_NODES
            if term.operator is Leaf.MERGED:
                merged = frozenset([node_of(term)])
            elif term.operator in (Leaf.OPAQUE, Leaf.PROGRAM_COUNTER):
                written = frozenset([node_of(term)])
            for argument in term.arguments:
                if isinstance(argument, Term):
                    written, merged = written | origins[argument][0], merged | origins[argument][1]
            origins[term] = written, merged
        return origins[value]

    def _brought(self, term: Term, source: int, join: int) -> Value:
        """What a term that merges at the join will be after this edge, in earlier values."""
        at_end = self.values.at_end
        if not term.arguments:
            return at_end(source, term.detail[1])
        done, origins = self._after_edge.setdefault((source, join), {}), self._origins
        # Tested terms share most of their parts, and most parts owe nothing to this join.
        for part in parts_first(term, done, lambda part: join in origins[part][1]):
            if join not in origins[part][1]:
                done[part] = part
            else:
                done[part] = (
                    rebuilt(part, done) if part.arguments else at_end(source, part.detail[1])
                )
        return done[term]


def _questions(tested: Value) -> list[tuple[Term, Ranges]]:
    """What a branch on the value asks of the terms that it is computed from."""
    alternatives = [*constraints_on(tested, NONZERO), *constraints_on(tested, ZERO)]
    return [question for constraint in alternatives for question in constraint.items()]


def _bearing(code: Code, vectors: int) -> list[object]:
    """The instructions that may bear on a branch, if branches depend on these vector registers."""
    decoded = [each.decoded for each in code.instructions]
    feeds_scalars = any(each.writes & SCALAR and each.reads & VECTOR for each in decoded)
    followed = -1 if feeds_scalars or code.writes & vectors else SCALAR
    return [
        (each.opcode, each.operands, each.modifiers, each.dual)
        for each in decoded
        if each.writes & followed or (each.flaw and each.may_write_anything)
    ]
