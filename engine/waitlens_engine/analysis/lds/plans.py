"""The part of one block that has to be computed: its addresses, and the registers wanted later."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.lds.addresses import LaneReach, reach_of
from waitlens_engine.analysis.lds.events import Act, LdsEvent
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.values.block_values import Written
from waitlens_engine.analysis.values.terms import Leaf, Term, Value, leaf
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import registers
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.opcodes import Access, Unit
from waitlens_engine.isa.roles import Role


class Focus(NamedTuple):
    nodes: Container[int] = ()
    """Those whose accesses are placed. Any other access is only an issue in its queue."""
    follows_all_branches: bool = True
    """Otherwise the branches of other nodes may go either way."""


class Plan(NamedTuple):
    """It is equal to the last version's if the edit changed nothing that bears on LDS."""

    events: tuple[LdsEvent, ...]
    reaches: tuple[LaneReach | None, ...]
    """One for each event."""
    results: tuple[tuple[int, Value], ...]
    """Each wanted register that the block writes."""
    condition: Value | None
    steps: tuple[tuple[Term, tuple[Value, ...]], ...]
    """The terms of all these, each with the parts that it needs and after them."""


class Planner:
    """Most blocks run with every lane active, so the old value of a register does not matter.

    A block is planned in that way until a run shows that it `is_masked`.
    """

    def __init__(self, outline: Outline, focus: Focus, index: int, is_masked: bool) -> None:
        node = self._node = outline.flow.nodes[index]
        self._is_masked = is_masked
        self._follows_branch = node.forks and (focus.follows_all_branches or index in focus.nodes)
        events, offsets = outline.events(index)
        if index not in focus.nodes:
            events = tuple([LdsEvent(Act.ISSUE, e.queue) if e.is_access else e for e in events])
        self.events = events
        self.reaches = tuple(
            reach_of(node.code.values, offset, event) if event.is_access else None
            for event, offset in zip(events, offsets, strict=True)
        )
        self._formulas = list(dict.fromkeys(f for r in self.reaches if r for f in r.formulas))
        self._inputs: dict[Term, int] = {}
        self._calls = node.exit == Exit.CALL
        self.writes = ~registers.EXEC | node.code.writes if self._calls else node.code.writes
        self.address_inputs = self.inputs_of(self._formulas)

    def condition(self) -> Value | None:
        return self._node.code.values.branch_condition() if self._follows_branch else None

    def needs(self, wanted: int) -> int:
        """The registers at the start that give these at the end."""
        written = registers.whole(wanted & self.writes)
        if not written:
            return wanted
        return wanted & ~written | self.inputs_of(map(self._at_end, registers.each(written)))

    def inputs_of(self, formulas: Iterable[Value | None]) -> int:
        inputs, found = self._inputs, 0
        roots = [formula for formula in formulas if isinstance(formula, Term)]
        for term, parts in self._walk(roots, inputs):
            inputs[term] = term.detail if term.operator is Leaf.INPUT else 0
            for part in parts:
                inputs[term] |= 0 if isinstance(part, int) else inputs[part]
        for root in roots:
            found |= inputs[root]
        return found

    def plan(self, wanted: int, decides: bool) -> Plan:
        results = tuple((each, self._at_end(each)) for each in registers.each(wanted & self.writes))
        condition = self.condition() if decides else None
        roots = [*self._formulas, *(value for _, value in results), condition]
        steps = self._walk([root for root in roots if isinstance(root, Term)], {})
        return Plan(self.events, self.reaches, results, condition, tuple(steps))

    def _at_end(self, register: int) -> Value:
        end = len(self._node.code.instructions)
        if self._calls and not register & registers.EXEC:
            return leaf(
                Leaf.OPAQUE, Written(None, end - 1, register), not register & registers.VECTOR
            )
        return self._node.code.values.before(end, register)

    def _walk(
        self, roots: list[Term], known: dict[Term, int]
    ) -> Iterator[tuple[Term, tuple[Value, ...]]]:
        seen: set[Term] = set()
        work: list[tuple[Value, tuple[Value, ...] | None]] = [(root, None) for root in roots]
        while work:
            term, parts = work.pop()
            if isinstance(term, int):
                continue
            if parts is not None:
                yield term, parts
            elif term not in seen and term not in known:
                seen.add(term)
                parts = self._parts(term)
                work += [(term, parts), *((part, None) for part in parts)]

    def _parts(self, term: Term) -> tuple[Value, ...]:
        if term.operator is Operator.MASKED and not self._is_masked:
            return term.arguments[:2]
        return self._load_address(term.detail) if term.operator is Leaf.OPAQUE else term.arguments

    def _load_address(self, written: Written) -> tuple[Value, ...]:
        """All waves get the same value from a scalar load, if they share its address."""
        values = self._node.code.values
        load = values.instructions[written.offset]
        if load.opcode.unit != Unit.SCALAR_MEMORY or load.access != Access.LOAD:
            return ()
        named = (load.operand(role) for role in (Role.BASE, Role.RESOURCE, Role.OFFSET))
        words = (values.read(written.offset, operand) for operand in named if operand)
        return tuple(word for word in words if word is not None)
