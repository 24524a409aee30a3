"""What an instruction keeps apart, and by how much.

Every instruction is a wait state, so an idle wait may be what a pair of others needs. Any fix that
deletes, moves or weakens an instruction asks `Margins` first.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.wait_states import pairs
from waitlens_engine.analysis.wait_states.distances import Distances, distances_in, on_leaving
from waitlens_engine.analysis.wait_states.profiles import Profile, profile_with
from waitlens_engine.analysis.wait_states.recency import Recency, Shortage
from waitlens_engine.analysis.wait_states.scan import joined, past_filler, scan
from waitlens_engine.analysis.wait_states.windows import Watchlist
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.dataflow import fixed_point
from waitlens_engine.isa.wait_states import classes
from waitlens_engine.isa.wait_states.terms import Verdict

_STRIDE = 32
_OPENS_NOTHING = Watchlist(())
_ABSENT = profile_with(0, 0)
_WEAK_WAIT = profile_with(classes.ANY | classes.SALU | classes.COUNTER_WAIT)


class Separation(NamedTuple):
    """A pair that would be too close without some instruction."""

    shortage: Shortage
    """As it would be then."""
    second: Instruction


class Margins:
    """One serves many questions about one version."""

    def __init__(self, model: ProgramModel, verdicts: Sequence[Verdict] = tuple(Verdict)) -> None:
        """By default a state is needed if either AMD's guides or LLVM ask for it."""
        self._model = model
        self._verdicts = verdicts
        self._distances: dict[Flow, Distances] = {}
        self._answers = model.remembered(_answers_in)
        self._strides: dict[Node, list[Recency]] = {}

    def is_needed(self, instruction: Instruction, gone: Container[Instruction] = ()) -> bool:
        """Whether deleting it, or moving it away, would take a needed state from some pair.

        `gone` are later instructions that the same fix deletes, so ask from the last to the first.
        """
        places = self._model.places(instruction.passage, instruction.statement)
        return any(self.separations(place, gone) for place in places)

    def needs_its_counts(self, wait: Instruction) -> bool:
        """Whether a hazard ends at this wait that a weaker one would leave standing."""
        places = self._model.places(wait.passage, wait.statement)
        return any(self.separations(place, instead=_WEAK_WAIT) for place in places)

    def spare_states(self, place: Place) -> int:
        """By how many states a nop could be shorter. It is negative if the nop is too short."""
        own = self._distances_of(place).profiles(place.node)[place.offset]
        if not (served := self.separations(place)):
            return own.states
        kept = served[0].shortage.lacking
        # A state does not count if the matrix unit would have stalled for it anyway.
        while kept < own.states and self.separations(place, (), profile_with(own.classes, kept)):
            kept += 1
        return own.states - kept

    def separations(
        self, place: Place, gone: Container[Instruction] = (), instead: Profile = _ABSENT
    ) -> list[Separation]:
        """The tightest comes first."""
        distances, node, offset = self._distances_of(place), place.node, place.offset
        if not distances.may_separate(node, offset, gone):
            return []
        answers = self._answers(node.code, distances.watchlist, distances.entering(node))
        if not gone and (offset, instead) in answers:
            return answers[offset, instead]
        own = distances.profiles(node)[offset]
        before = self._before(distances, node, offset)
        served = frozenset(
            each
            for each in before.recent
            if own.classes & each.window.gap.ended_by & ~instead.classes
            or pairs.states_in(each.window.gap, own) > pairs.states_in(each.window.gap, instead)
        )
        state = past_filler(before._replace(recent=served), instead)
        found, leaves_block = _followed(distances, node, offset + 1, state, gone)
        found.sort(key=lambda each: (-each.shortage.lacking, each.shortage.found))
        if not (gone or leaves_block):
            answers[offset, instead] = found
        return found

    def _distances_of(self, place: Place) -> Distances:
        flow = place.function.flow
        if flow not in self._distances:
            self._distances[flow] = distances_in(self._model, flow, self._verdicts)
        return self._distances[flow]

    def _before(self, distances: Distances, node: Node, offset: int) -> Recency:
        """States are kept at strides, so that many questions about a long block stay cheap."""
        # The list is taken out while it grows, so that no other thread extends it too.
        states = self._strides.pop(node, None) or [distances.entering(node)]
        while len(states) <= offset // _STRIDE:
            stop = len(states) * _STRIDE
            states.append(distances.scan(node, states[-1], stop - _STRIDE, stop).after)
        self._strides[node] = states
        stride = offset // _STRIDE
        return distances.scan(node, states[stride], stride * _STRIDE, offset).after


def _answers_in(
    code: Code, watchlist: Watchlist, entering: Recency
) -> dict[tuple[int, Profile], list[Separation]]:
    """Holds the separations that end inside a block, which outlast edits elsewhere."""
    return {}


def _followed(
    distances: Distances, node: Node, start: int, state: Recency, gone: Container[Instruction]
) -> tuple[list[Separation], bool]:
    """Runs on until the windows of `state` have closed, and tells if any outlasted the block."""
    found: dict[tuple[Node, int], list[Separation]] = {}
    open_at_end: list[Node] = []

    def step(point: tuple[Node, int], state: Recency) -> Iterator[tuple[tuple[Node, int], Recency]]:
        node, start = point
        stop = start + _STRIDE
        code = node.code.instructions[start:stop]
        profiles = distances.profiles(node)[start:stop]
        profiles = [_ABSENT if i in gone else p for i, p in zip(code, profiles, strict=True)]
        after, shortages = scan(_OPENS_NOTHING, code, profiles, state)
        found[point] = [Separation(each, code[each.offset]) for each in shortages]
        if stop < len(node.code.instructions):
            yield from [((node, stop), after)] if after.recent else ()
        elif after.recent:
            open_at_end.append(node)
            if on_leaving(node, after).recent:
                yield from (((each, 0), after) for each in distances.flow.successors(node))

    if state.recent:
        rank = distances.flow.rank
        fixed_point({(node, start): state}, step, joined, lambda point: rank(point[0]))
    return [each for separations in found.values() for each in separations], bool(open_at_end)
