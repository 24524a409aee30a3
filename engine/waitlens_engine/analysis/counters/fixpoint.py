"""What is in flight throughout one function: the least fixed point of the scoreboard.

Running a block is a pure function of its code and a state. After an edit, only the blocks whose
text or entry state has changed are run again. Values and conditions are imported late, since
only a conflict needs them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, compress, count, repeat
from operator import is_not, not_
from typing import TYPE_CHECKING, Any, TypeVar

from waitlens_engine.analysis.calls.flow import Exit, Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.inheritance import inherited_after, inherited_at_starts
from waitlens_engine.analysis.counters.kept_solutions import KeptSolutions
from waitlens_engine.analysis.counters.running import run_block
from waitlens_engine.analysis.counters.state import CounterState, Position, join
from waitlens_engine.base.columns import Columns, moved
from waitlens_engine.base.memo import Memos
from waitlens_engine.ir import regions
from waitlens_engine.ir.regions import Lineage, Problem, Solved
from waitlens_engine.isa.counters import Counter

if TYPE_CHECKING:
    from waitlens_engine.analysis.counters.guarded import GuardedState
    from waitlens_engine.analysis.values.branches import Branches
    from waitlens_engine.analysis.values.function_values import FunctionValues

_State = TypeVar("_State")
_UNREACHED = BlockRun(CounterState())


class _ConflictError(Exception):
    """Ends the search that ignores conditions."""


class FunctionModel:
    """One function: its flow graph, its values, and what its blocks do to the counters."""

    def __init__(
        self,
        flow: Flow,
        memos: Memos,
        position: Position,
        checkpoint: Callable[[], None],
        earlier: FunctionModel | None,
        run: Callable[[Code, CounterState, Exit], BlockRun] = run_block,
        needs_conditions: bool = False,
    ) -> None:
        """`earlier` is the last version's function of the same name. It only saves work."""
        self.flow = flow
        self._run = memos(run)
        self._memos, self._position, self._checkpoint = memos, position, checkpoint
        self._solved: dict[Hashable, Solved[Any]] = {}
        self._solved_earlier: dict[Hashable, Solved[Any]] = {}
        self.kept = KeptSolutions(flow.shape, checkpoint)
        self._known_branches: list[Branches] = []
        self._runs = [_UNREACHED] * len(flow.nodes)
        if earlier and flow.lineage:
            self._continue_from(earlier, flow.lineage)
        elif earlier:
            earlier._recall_runs()
        self.guarded: dict[Node, GuardedState] = {}
        """The states with their conditions. It is empty where no path has a conflict."""
        # Conditions cost time and can only take conflicts away, so most functions go without.
        states = None
        with suppress(_ConflictError):
            states = None if needs_conditions else self._over_every_path()
        if states is None:
            guarded_states = self._over_possible_paths(earlier)
            reached = compress(flow.nodes, guarded_states)
            self.guarded = dict(zip(reached, filter(None, guarded_states), strict=True))
            for index in compress(count(), map(not_, guarded_states)):
                self._runs[index] = _UNREACHED
        self._run_columns = Columns(self._runs)
        if earlier and flow.lineage:
            self._run_columns.follow(earlier._run_columns, flow.lineage.former)
        is_reached = map(is_not, self._runs, repeat(_UNREACHED))
        self.runs = dict(compress(zip(flow.nodes, self._runs, strict=True), is_reached))
        """For the nodes that some path can reach."""

    def runs_where(self, question: Callable[[BlockRun], object]) -> list[tuple[Node, BlockRun]]:
        """`question` is a module-level function. After an edit, only new runs are asked."""
        indices = compress(count(), self._run_columns.of(question))
        found = [(self.flow.nodes[index], self._runs[index]) for index in indices]
        return [each for each in found if each[1] is not _UNREACHED]

    @cached_property
    def values(self) -> FunctionValues:
        from waitlens_engine.analysis.values.function_values import FunctionValues

        return FunctionValues(self.flow)

    @cached_property
    def branches(self) -> Branches:
        from waitlens_engine.analysis.values.branches import Branches

        found = next((each for each in self._known_branches if each.holds_for(self.flow)), None)
        if found is None:
            found = Branches(self.flow, self._known_branches, self._checkpoint)
        # A half-typed line often gives way to one like the line before it.
        self._known_branches = [found, *(b for b in self._known_branches if b is not found)][:2]
        return found

    def inherited(self, node: Node, offset: int) -> frozenset[Counter]:
        """The counters that may hold what code out of view has left, before this instruction."""
        before = self._inherited[node.index] or frozenset()
        if not before and not node.code.may_write_anything:
            return before
        return inherited_after(node.code.instructions[:offset], before)

    @cached_property
    def _inherited(self) -> list[frozenset[Counter] | None]:
        return inherited_at_starts(self)

    def _continue_from(self, earlier: FunctionModel, lineage: Lineage) -> None:
        self._solved_earlier = dict(earlier._solved)
        self.kept.follow(earlier.kept, lineage)
        self._runs = moved(earlier._runs, lineage.former)
        # Those of another graph hold all its code, so they go as soon as they are of no use.
        is_wanted = lineage.former is None or "branches" in vars(earlier)
        self._known_branches = earlier._known_branches if is_wanted else []

    def _recall_runs(self) -> None:
        """The memo has lost the runs that the last versions did not need to ask for."""
        remember = self._run.remember
        for node, run in self.runs.items():
            remember(run, node.code, run.entry, node.exit)

    def _solve(
        self, name: Hashable, problem: Problem[_State], altered: Iterable[int] = ()
    ) -> list[_State | None]:
        """The state at each node, by index. It redoes only what differs from the last version.

        These problems fill in the runs as they go, so an older solution, as in `kept`, is no use.
        """
        earlier, shape = self._solved_earlier.get(name), self.flow.shape
        former, changed = self.flow.lineage or (None, ())
        if earlier and former:
            earlier = regions.renumbered(earlier, shape, former)
        redone = chain(changed, altered)
        self._solved[name] = regions.solve(shape, problem, self._checkpoint, earlier, redone)
        return self._solved[name].entering

    def _over_every_path(self) -> list[CounterState | None]:
        nodes, joins, position = self.flow.nodes, self._memos(join), self._position
        run = self._run

        def step(index: int, state: CounterState) -> list[tuple[int, CounterState]]:
            node = nodes[index]
            after = self._runs[index] = run(node.code, state, node.exit)
            if after.conflicts:
                raise _ConflictError
            return [(successor, after.state) for successor in node.successors]

        problem = Problem(CounterState(), step, lambda known, more: joins(known, more, position))
        return self._solve("every path", problem)

    def _over_possible_paths(self, earlier: FunctionModel | None) -> list[GuardedState | None]:
        from waitlens_engine.analysis.counters import guarded
        from waitlens_engine.analysis.values.conditions import ALWAYS, PLAIN_EDGE

        branches, fields, position = self.branches, self.branches.fields, self._position
        nodes, run, name = self.flow.nodes, self._run, ("possible paths", fields)
        altered: list[int] = []
        kept = [_UNREACHED] * len(nodes)
        if earlier and (lineage := self.flow.lineage):
            self._runs = moved(earlier._runs, lineage.former)
            kept = list(self._runs)
            for index in lineage.changed:
                kept[index] = _UNREACHED
            if name in self._solved_earlier:
                altered = branches.changed_since(earlier.branches, lineage.former)
        runs, edges_from, all_plain = self._runs, branches.edges_from, repeat(PLAIN_EDGE)

        def step(index: int, state: GuardedState) -> list[tuple[int, GuardedState]]:
            node, block_run = nodes[index], kept[index]
            # Under other conditions, most blocks still meet the flights that they met before.
            if block_run is _UNREACHED or block_run.entry != state.counters:
                block_run = run(node.code, state.counters, node.exit)
            runs[index] = block_run
            after, edges, leaving = guarded.after_block(state, block_run), edges_from[index], []
            for successor, edge in zip(node.successors, edges or all_plain, strict=False):
                if arriving := after if edge is PLAIN_EDGE else guarded.along(after, edge, fields):
                    leaving.append((successor, arriving))
            return leaving

        entry = guarded.GuardedState(CounterState(), ALWAYS)
        join_guarded = partial(guarded.join_guarded, fields=fields, position=position)
        return self._solve(name, Problem(entry, step, join_guarded), altered)
