"""What each edge of a function says about the values that its branches test."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.values import ranges
from waitlens_engine.analysis.values.conditions import PLAIN_EDGE, Carried, Edge, Fields, Test
from waitlens_engine.analysis.values.constraints import Constraint, both, constraints, masked
from waitlens_engine.analysis.values.function_values import FunctionValues
from waitlens_engine.analysis.values.ranges import NONZERO, ZERO, Ranges
from waitlens_engine.analysis.values.terms import WORD, Leaf, Term, Value, parts_first, rebuilt
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.registers import SCALAR, VECTOR

_MOST_INHERITED_CUTS = 24
"""A loop's counter would otherwise ask about every number that it passes."""
_MOST_CARRIED_CELLS = 64

Question: TypeAlias = tuple[Value, Ranges]
"""Whether the value lies in the set."""


class Branches:
    def __init__(
        self,
        flow: Flow,
        fields_of: Callable[[tuple[int, ...]], Fields],
        checkpoint: Callable[[], None],
    ) -> None:
        """`fields_of` makes `Fields`, and gives the same object while the layout stays."""
        self._codes = [node.code for node in flow.nodes]
        self.values = values = FunctionValues(flow)
        self._cuts: dict[Term, set[int]] = {}
        self._origins: dict[Term, tuple[frozenset[int], frozenset[int]]] = {}
        self._tested: dict[tuple[int, bool], Question] = {}
        # Generated code asks the same few questions in thousands of places.
        self._constraints = cache(constraints)
        self._tests = cache(self._make_tests)
        self._cells_filled = cache(self._make_cells_filled)
        self._after_edge: dict[tuple[int, int], dict[Term, Value]] = {}
        self.first_tested_in: dict[Term, Node] = {}
        for node in flow.nodes:
            if node.forks and (local := node.code.values.branch_condition()) is not None:
                checkpoint()
                self._note_branch(node, values.lifted(node.index, local))
        self._cut_what_merges(flow, checkpoint)
        self._terms = list(self._cuts)
        self._index = {term: index for index, term in enumerate(self._terms)}
        self._points = [sorted(cuts) for cuts in self._cuts.values()]
        self.fields = fields_of(tuple(len(points) - 1 for points in self._points))
        self._masks_of: dict[Value, list[Term]] = {}
        self._forgotten = [0] * len(flow.nodes)
        self._merging: dict[int, list[Term]] = {}
        for term in self._terms:
            self._note_term(term)
        self._edges = {
            (node.index, successor.index): self._edge(node, successor)
            for node in flow.nodes
            for successor in flow.successors(node)
        }

    def holds_for(self, flow: Flow) -> bool:
        """Whether a later version, of the same shape, computes the tested values alike."""
        vectors = self.values.asked & VECTOR
        for old, node in zip(self._codes, flow.nodes, strict=True):
            if old is not node.code and _bearing(old, vectors) != _bearing(node.code, vectors):
                return False
        return True

    def edge(self, node: Node, successor: Node) -> Edge:
        return self._edges[node.index, successor.index]

    def _edge(self, node: Node, successor: Node) -> Edge:
        tested = self._tested.get((node.index, successor.index == node.branch_to))
        forgotten = self._forgotten[successor.index]
        if tested is None and not forgotten:
            return PLAIN_EDGE
        tests = PLAIN_EDGE.tests if tested is None else self._tests(*tested)
        carried: tuple[Carried, ...] = ()
        for term in self._merging.get(successor.index, ()):
            carried += self._cells_filled(term, self._brought(term, node.index, successor.index))
        return Edge(tests, forgotten, carried)

    def constraint_of(self, case: int) -> Constraint:
        """The case in terms of values again, the first tested first."""
        found = {}
        while case:
            index = self.fields.index_of_highest(case)
            start, points = self.fields.starts[index], self._points[index]
            cells = range(len(points) - 1)
            left = ((points[n], points[n + 1]) for n in cells if not case >> start + n & 1)
            found[self._terms[index]] = ranges.from_intervals(left)
            case &= (1 << start) - 1
        return dict(reversed(found.items()))

    def _note_branch(self, node: Node, condition: Value) -> None:
        self._tested[node.index, True] = condition, NONZERO
        self._tested[node.index, False] = condition, ZERO
        for allowed in (NONZERO, ZERO):
            for constraint in self._constraints(condition, allowed):
                for term, held in constraint.items():
                    if term not in self._cuts:
                        self._cuts[term], self.first_tested_in[term] = {0, WORD}, node
                    self._cuts[term].update(held)

    def _cut_what_merges(self, flow: Flow, checkpoint: Callable[[], None]) -> None:
        """A test of a merged value is also a question about each value that flows into it."""
        questions = dict.fromkeys(
            question
            for tested in dict.fromkeys(self._tested.values())
            for each in self._constraints(*tested)
            for question in each.items()
        )
        work = deque(questions)
        sources: dict[Term, dict[Value, None]] = {}
        while work:
            checkpoint()
            term, allowed = work.popleft()
            if term not in sources:
                sources[term] = dict.fromkeys(
                    self._brought(term, source, join)
                    for join in sorted(self._origins_of(term)[1])
                    for source in flow.shape.incoming[join]
                )
            for brought in sources[term]:
                for constraint in self._constraints(brought, allowed):
                    for question in constraint.items():
                        if question not in questions and self._inherit(*question):
                            questions[question] = None
                            work.append(question)

    def _inherit(self, term: Term, allowed: Ranges) -> bool:
        if term.operator == Leaf.MERGED:
            self._cuts.setdefault(term, {0, WORD})
        cuts = self._cuts.get(term)
        if cuts is None or len(cuts) > _MOST_INHERITED_CUTS:
            return False
        cuts.update(allowed)
        return True

    def _origins_of(self, value: Term) -> tuple[frozenset[int], frozenset[int]]:
        """The nodes whose instructions give the term's leaves, and the joins that do."""
        origins = self._origins
        for term in parts_first(value, origins):
            written, merged = frozenset[int](), frozenset[int]()
            if term.operator == Leaf.MERGED:
                merged = frozenset([term.detail[0]])
            elif term.operator in (Leaf.OPAQUE, Leaf.PROGRAM_COUNTER):
                written = frozenset([term.detail.node])
            for argument in term.arguments:
                if isinstance(argument, Term):
                    written, merged = written | origins[argument][0], merged | origins[argument][1]
            origins[term] = written, merged
        return origins[value]

    def _brought(self, term: Term, source: int, join: int) -> Value:
        """What the term will be after this edge, in terms of the values before it."""

        def replace(leaf: Term) -> Value:
            is_merged_here = leaf.operator == Leaf.MERGED and leaf.detail[0] == join
            return self.values.at_end(source, leaf.detail[1]) if is_merged_here else leaf

        if not term.arguments:
            return replace(term)
        done, origins = self._after_edge.setdefault((source, join), {}), self._origins
        # Tested terms share most of their parts, and most parts owe nothing to this join.
        for part in parts_first(term, done, lambda part: join in origins[part][1]):
            if join not in origins[part][1]:
                done[part] = part
            else:
                done[part] = rebuilt(part, done) if part.arguments else replace(part)
        return done[term]

    def _note_term(self, term: Term) -> None:
        index = self._index[term]
        written, merged = self._origins_of(term)
        for node in written | merged:
            self._forgotten[node] |= self.fields.mask(index)
        for join in merged - written if len(self._points[index]) <= _MOST_CARRIED_CELLS else ():
            self._merging.setdefault(join, []).append(term)
        if term.operator == Operator.AND and isinstance(term.arguments[1], int):
            self._masks_of.setdefault(term.arguments[0], []).append(term)

    def _make_cells_filled(self, term: Term, brought: Value) -> tuple[Carried, ...]:
        if isinstance(brought, Term) and not brought.arguments and brought not in self._index:
            return ()
        index, filled = self._index[term], []
        for cell, numbers in enumerate(pairwise(self._points[index])):
            ways = self._tests(brought, numbers)
            if all(way.ruled_out for way in ways):
                filled.append((1 << self.fields.starts[index] + cell, ways))
        return tuple(filled)

    def _make_tests(self, value: Value, within: Ranges) -> tuple[Test, ...]:
        tests, alternatives = [], self._constraints(value, within)
        for constraint in (c for each in alternatives for c in self._with_masked(each)):
            ruled_out, fields = 0, []
            for term, allowed in constraint.items():
                if (index := self._index.get(term)) is not None:
                    fields.append(self.fields.mask(index))
                    ruled_out |= fields[-1] & ~self._cells(index, allowed)
            tests.append(Test(ruled_out, tuple(fields)))
        return tuple(tests)

    def _with_masked(self, constraint: Constraint) -> list[Constraint]:
        """A value that is known to be one of a few numbers also decides tests of its bits."""
        found = [constraint]
        for term, allowed in constraint.items():
            for bits in self._masks_of.get(term, ()):
                mask = bits.arguments[1]
                assert isinstance(mask, int)
                found = both(found, [{bits: masked(allowed, mask)}])
        return found

    def _cells(self, index: int, allowed: Ranges) -> int:
        """Those that share a number with the set."""
        points, cells = self._points[index], 0
        for start, stop in ranges.intervals(allowed):
            cells |= (1 << bisect_left(points, stop)) - (1 << bisect_right(points, start) - 1)
        return cells << self.fields.starts[index]


def _bearing(code: Code, vectors: int) -> list[object]:
    """The instructions that may bear on a branch, if branches depend on these vector registers."""
    decoded = [each.decoded for each in code.instructions]
    feeds_scalars = any(each.reads & VECTOR and each.writes & SCALAR for each in decoded)
    followed = -1 if feeds_scalars or code.writes & vectors else SCALAR
    return [
        (each.opcode, each.operands, each.modifiers, each.dual)
        for each in decoded
        if each.writes & followed or each.may_write_anything
    ]
