"""The shortages of one function, over all its paths."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Sequence
from functools import cached_property
from itertools import compress, count
from typing import Final

from waitlens_engine.analysis.calls.flow import Exit, Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.block_profiles import FunctionProfile
from waitlens_engine.analysis.wait_states.profiles import Profile
from waitlens_engine.analysis.wait_states.recency import SETTLED, Recency, Scanned, Shortage
from waitlens_engine.analysis.wait_states.scan import joined, scan
from waitlens_engine.analysis.wait_states.screen import Screen
from waitlens_engine.analysis.wait_states.shelves import Shelf
from waitlens_engine.analysis.wait_states.windows import Watchlist, watchlist_for
from waitlens_engine.base.columns import moved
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
        if gone:
            return self._screen.may_separate(node.index, offset, gone)
        answers = self._separating.setdefault(node.index, {})
        if offset not in answers:
            answers[offset] = self._screen.may_separate(node.index, offset, ())
        return answers[offset]

    @cached_property
    def _separating(self) -> dict[int, dict[int, bool]]:
        """What `may_separate` has said, by node and offset. It outlasts edits that are far away."""
        flow, blocks = self.flow, self._function.blocks
        shelf = self._model.remembered(_shelf_of_answers)(flow.identity, self.watchlist)
        outdated = shelf.take(flow, blocks)
        kept = {}
        if outdated and outdated.former is None:
            kept = outdated.result.copy()
            for index in self._screen.around(outdated.changed):
                kept.pop(index, None)
        shelf.put(flow, blocks, kept)
        return kept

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
        """Only the code around an edit is screened again."""
        flow, blocks, screen = self.flow, self._function.blocks, self._screen
        shelf = self._model.remembered(_shelf_of_suspects)(flow.identity, self.watchlist)
        if outdated := shelf.take(flow, blocks):
            suspects, former, changed = outdated
            if former and suspects:
                suspects = set(compress(count(), map(suspects.__contains__, former)))
            origins = {*changed, *screen.behind(changed, self.watchlist.longest)}
            suspects = suspects - changed | screen.suspects(origins, self._model.checkpoint)
        else:
            suspects = screen.suspects(range(len(blocks)), self._model.checkpoint)
        shelf.put(flow, blocks, suspects)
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
        solved, scans, is_short = self._solution
        shortages = {at: scans[at].shortages for at in compress(count(), is_short)}
        nodes = self.flow.nodes if shortages else []
        return Survey(
            {node.index: solved.entering[node.index] or SETTLED for node in nodes},
            {node.index: on_leaving(node, scans[node.index].after) for node in nodes},
            shortages,
        )

    @cached_property
    def _solution(self) -> _Solution:
        """Only the loops and blocks that an edit has reached are solved again."""
        flow, blocks = self.flow, self._function.blocks
        shelf = self._model.remembered(_shelf_of_solutions)(flow.identity, self.watchlist)
        if outdated := shelf.take(flow, blocks):
            earlier, former, changed = outdated
            known = earlier.solved
            known = regions.renumbered(known, flow.shape, former) if former else known
            scans, is_short = moved(earlier.scans, former), moved(earlier.is_short, former)
        else:
            known, changed = None, set()
            scans, is_short = [Scanned(SETTLED, [])] * len(blocks), [False] * len(blocks)

        def step(index: int, state: Recency) -> list[tuple[int, Recency]]:
            node = flow.nodes[index]
            after, shortages = scans[index] = blocks[index].scanned(self.watchlist, state)
            is_short[index], after = bool(shortages), on_leaving(node, after)
            return [(successor, after) for successor in node.successors]

        problem = regions.Problem(SETTLED, step, joined)
        solved = regions.solve(flow.shape, problem, self._model.checkpoint, known, changed)
        solution = _Solution(solved, scans, is_short)
        shelf.put(flow, blocks, solution)
        return solution


class _Solution(NamedTuple):
    """The lists go by the nodes' indices."""

    solved: regions.Solved[Recency]
    scans: list[Scanned]
    is_short: list[bool]


def on_leaving(node: Node, state: Recency) -> Recency:
    """A callee that is out of view runs for an unknown time."""
    return SETTLED._replace(primed=state.primed) if node.exit == Exit.CALL else state


def _shelf_of_suspects(function: object, watchlist: Watchlist) -> Shelf[set[int]]:
    return Shelf()


def _shelf_of_answers(function: object, watchlist: Watchlist) -> Shelf[dict[int, dict[int, bool]]]:
    return Shelf()


def _shelf_of_solutions(function: object, watchlist: Watchlist) -> Shelf[_Solution]:
    return Shelf()
