"""The shortages of one function, over all its paths."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Sequence
from functools import cached_property
from typing import Final

from waitlens_engine.analysis.calls.flow import Exit, Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.block_profiles import FunctionProfile
from waitlens_engine.analysis.wait_states.profiles import Profile
from waitlens_engine.analysis.wait_states.scan import (
    SETTLED,
    Recency,
    Scanned,
    Shortage,
    joined,
    scan,
)
from waitlens_engine.analysis.wait_states.screen import Screen
from waitlens_engine.analysis.wait_states.windows import Watchlist, watchlist_for
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import regions
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa.targets import Target
from waitlens_engine.isa.wait_states.table import replay_rows_for, replays, rows_for
from waitlens_engine.isa.wait_states.terms import ONLY_ASSEMBLY, Verdict

_LOOK_BACK: Final = 40
"""The longest window, and the longest stall of the matrix unit before it, with room to spare."""


class Survey(NamedTuple):
    """The nodes that bear on a function's shortages. No window of the others reaches one."""

    entering: dict[int, Recency]
    leaving: dict[int, Recency]
    shortages: dict[int, list[Shortage]]
    """Only of the nodes that have some."""


class ShortFunction(NamedTuple):
    """A function in which some state is lacking."""

    function: FunctionModel
    distances: Distances
    survey: Survey


def short_functions(model: ProgramModel) -> list[ShortFunction]:
    found = []
    for function in model.functions:
        flow = function.flow
        with model.containing(flow.name, flow.nodes[0].code.block):
            distances = distances_in(model, flow, ONLY_ASSEMBLY)
            if (survey := distances.survey()).shortages:
                found.append(ShortFunction(function, distances, survey))
    return found


def distances_in(model: ProgramModel, flow: Flow, verdicts: Sequence[Verdict]) -> Distances:
    function = model.once(FunctionProfile, flow)
    rows = rows_for(model.target, flow.nodes[0].code.mode.wave_size, *verdicts)
    if _may_replay(model.target, flow):
        rows += replay_rows_for(model.target)
    watchlist = watchlist_for(rows, function.classes)
    kind = NearDistances if watchlist.is_bounded else FarDistances
    return kind(model, flow, function, watchlist)


def _may_replay(target: Target, flow: Flow) -> bool:
    """On gfx1250 a kernel must also ask for it, as it must for xcnt to matter."""
    return replays(target) and (not target.has("wait-xcnt") or any(flow.column(_has_replay_mode)))


def _has_replay_mode(code: Code) -> bool:
    return code.mode_after.replays


class Distances(ABC):
    """The state of the scan at any place of one function."""

    def __init__(
        self, model: ProgramModel, flow: Flow, function: FunctionProfile, watchlist: Watchlist
    ) -> None:
        self.flow, self.watchlist = flow, watchlist
        self._model, self._function = model, function

    @abstractmethod
    def entering(self, node: Node) -> Recency: ...

    @abstractmethod
    def survey(self) -> Survey: ...

    def may_separate(self, node: Node, offset: int, gone: Container[Instruction]) -> bool:
        """If not, no pair needs this instruction, even once those that are gone are deleted."""
        return True

    def profiles(self, node: Node) -> list[Profile]:
        return self._function.blocks[node.index].profiles

    def scan(self, node: Node, state: Recency, start: int, stop: int | None) -> Scanned:
        """Part of a node. The offsets of its shortages count from `start`."""
        code = node.code.instructions[start:stop]
        return scan(self.watchlist, code, self.profiles(node)[start:stop], state)


class NearDistances(Distances):
    """Where every window is short, a state follows from the code just before it."""

    def __init__(
        self, model: ProgramModel, flow: Flow, function: FunctionProfile, watchlist: Watchlist
    ) -> None:
        super().__init__(model, flow, function, watchlist)
        self._screen = Screen(flow, function.blocks, watchlist)
        self._entering: dict[int, Recency] = {}

    def entering(self, node: Node) -> Recency:
        if node.index not in self._entering:
            self._entering[node.index] = self._solved_around([node.index])[node.index]
        return self._entering[node.index]

    def may_separate(self, node: Node, offset: int, gone: Container[Instruction]) -> bool:
        return self._screen.may_separate(node.index, offset, gone)

    def survey(self) -> Survey:
        suspects, blocks = self._suspects(), self._function.blocks
        entering = self._solved_around(suspects)
        scans = {at: blocks[at].scanned(self.watchlist, entering[at]) for at in suspects}
        shortages = {at: each.shortages for at, each in scans.items() if each.shortages}
        near = [*shortages, *self._screen.behind(shortages, _LOOK_BACK)]
        return Survey(
            {at: entering[at] for at in near},
            {at: self._leaving(at, entering[at]) for at in near},
            shortages,
        )

    def _suspects(self) -> set[int]:
        """While edits keep the graph's shape, only the code around them is screened again."""
        latest = self._model.remembered(_latest_suspects)(self.flow.shape, self.watchlist)
        checkpoint = self._model.checkpoint
        if latest:
            function, suspects = latest[0]
            changed = self._function.changed_since(function)
            origins = {*changed, *self._screen.behind(changed, self.watchlist.longest)}
            suspects = suspects.difference(changed) | self._screen.suspects(origins, checkpoint)
        else:
            suspects = self._screen.suspects(range(len(self.flow.nodes)), checkpoint)
        latest[:] = [(self._function, suspects)]
        return suspects

    def _solved_around(self, nodes: Collection[int]) -> dict[int, Recency]:
        """The states at these nodes are exact, and those at the nodes before them may not be."""
        near, incoming = {*nodes, *self._screen.behind(nodes, _LOOK_BACK)}, self.flow.shape.incoming

        def step(index: int, state: Recency) -> list[tuple[int, Recency]]:
            inside = [each for each in self.flow.nodes[index].successors if each in near]
            after = self._leaving(index, state) if inside else state
            return [(each, after) for each in inside]

        starts = {at: SETTLED for at in near if not (at and near.issuperset(incoming[at]))}
        rank = self.flow.shape.rank.__getitem__
        return fixed_point(starts, step, joined, rank, self._model.checkpoint)

    def _leaving(self, index: int, state: Recency) -> Recency:
        block = self._function.blocks[index]
        start = max(len(block.profiles) - _LOOK_BACK, 0)
        after = block.scanned(self.watchlist, SETTLED if start else state, start).after
        return on_leaving(self.flow.nodes[index], after)


class FarDistances(Distances):
    """Where a hazard lasts until some instruction ends it, the whole function is solved."""

    def entering(self, node: Node) -> Recency:
        return self._solution.solved.entering[node.index] or SETTLED

    def survey(self) -> Survey:
        _, solved, scans = self._solution
        shortages = {at: each.shortages for at, each in scans.items() if each.shortages}
        nodes = self.flow.nodes if shortages else []
        return Survey(
            {node.index: solved.entering[node.index] or SETTLED for node in nodes},
            {node.index: on_leaving(node, scans[node.index].after) for node in nodes},
            shortages,
        )

    @cached_property
    def _solution(self) -> _Solution:
        """Only the loops and blocks that an edit has reached are solved again."""
        shape, blocks = self.flow.shape, self._function.blocks
        latest = self._model.remembered(_latest_solution)(shape, self.watchlist)
        earlier = latest[0] if latest else None
        scans = dict(earlier.scans) if earlier else {}

        def step(index: int, state: Recency) -> list[tuple[int, Recency]]:
            node = self.flow.nodes[index]
            scans[index] = blocks[index].scanned(self.watchlist, state)
            after = on_leaving(node, scans[index].after)
            return [(successor, after) for successor in node.successors]

        problem = regions.Problem(SETTLED, step, joined)
        known = earlier.solved if earlier else None
        changed = self._function.changed_since(earlier.function) if earlier else []
        solved = regions.solve(shape, problem, self._model.checkpoint, known, changed)
        solution = _Solution(self._function, solved, scans)
        latest[:] = [solution]
        return solution


class _Solution(NamedTuple):
    function: FunctionProfile
    solved: regions.Solved[Recency]
    scans: dict[int, Scanned]


def on_leaving(node: Node, state: Recency) -> Recency:
    """A callee that is out of view runs for an unknown time."""
    return SETTLED._replace(primed=state.primed) if node.exit == Exit.CALL else state


def _latest_suspects(
    shape: regions.Shape, watchlist: Watchlist
) -> list[tuple[FunctionProfile, set[int]]]:
    """A place for the latest result on a graph, which lasts while edits keep its shape."""
    return []


def _latest_solution(shape: regions.Shape, watchlist: Watchlist) -> list[_Solution]:
    return []
