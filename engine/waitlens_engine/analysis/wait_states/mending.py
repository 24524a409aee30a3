"""Chooses the fewest fillers that leave no shortage, going through the code in order.

A filler that is put in for one instruction also serves those after it, so a missing `s_nop` before
a run of reads is one fault.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.wait_states.distances import ShortFunction, on_leaving
from waitlens_engine.analysis.wait_states.profiles import profile_with
from waitlens_engine.analysis.wait_states.recency import SETTLED, Recency, Shortage
from waitlens_engine.analysis.wait_states.scan import joined, past_filler
from waitlens_engine.asm.program import Statement
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.wait_states import classes
from waitlens_engine.isa.wait_states.terms import Remedy, Spacing, Weight


class Filler(NamedTuple):
    remedy: Remedy
    states: int = 1
    """Only `s_nop` and `v_nop` come in greater numbers."""


class Mend(NamedTuple):
    """What one instruction lacks."""

    place: Place
    shortages: list[Shortage]
    """As the code stands, the worst first."""
    alone: list[Filler]
    """What mends them if nothing else is changed."""
    in_turn: list[Filler]
    """What mends them once the instructions before this one are mended, which may be nothing."""


_IsExcused: TypeAlias = Callable[[Instruction, Spacing], bool]
_Mends: TypeAlias = dict[Statement, Mend]


def mends(
    model: ProgramModel, functions: Sequence[ShortFunction], is_excused: _IsExcused
) -> list[Mend]:
    """An excused instruction is left as it is, so it hides no shortage after it."""
    found, leaving = _in_order(model, functions, is_excused)
    if found and any(map(_is_short_in_a_loop, functions)):
        # A filler late in a loop also serves the start of the next trip.
        fewer, _ = _in_order(model, functions, is_excused, leaving)
        found = _served_by_others(found) | fewer if fewer else found
    if not all(_is_required(mend.shortages[0].row) for mend in found.values()):
        # A mild shortage may not hide a required state, though its filler serves both.
        required, _ = _in_order(
            model, functions, lambda second, row: is_excused(second, row) or not _is_required(row)
        )
        found = _served_by_others(required) | found
    return list(found.values())


def _in_order(
    model: ProgramModel,
    functions: Sequence[ShortFunction],
    is_excused: _IsExcused,
    last_trip: Mapping[Flow, dict[int, Recency]] | None = None,
) -> tuple[_Mends, dict[Flow, dict[int, Recency]]]:
    """Also gives the state after each node, once it is mended."""
    found: _Mends = {}
    leaving = {}
    for each in functions:
        flow = each.function.flow
        looping = (last_trip or {}).get(flow, each.survey.leaving)
        with model.containing(flow.name, flow.nodes[0].code.block):
            leaving[flow] = _Mender(each, is_excused, found).run(looping, model.checkpoint)
    return found, leaving


def _is_short_in_a_loop(short: ShortFunction) -> bool:
    shape = short.function.flow.shape
    heads = (shape.regions[shape.region_of[index]][0] for index in short.survey.shortages)
    return any(head in shape.loops.headers for head in heads)


def _served_by_others(found: _Mends) -> _Mends:
    return {statement: mend._replace(in_turn=[]) for statement, mend in found.items()}


def _is_required(row: Spacing) -> bool:
    return row.weight is Weight.REQUIRED


class _Mender:
    def __init__(self, short: ShortFunction, is_excused: _IsExcused, found: _Mends) -> None:
        self._function, self._distances, self._survey = short
        self._is_excused, self._found = is_excused, found
        self._rows = self._distances.watchlist.rows

    def run(
        self, looping: dict[int, Recency], checkpoint: Callable[[], None]
    ) -> dict[int, Recency]:
        """`looping` has the states that back edges bring."""
        flow, (entering, unmended, shortages) = self._distances.flow, self._survey
        mended: dict[int, Recency] = {}
        for index in sorted(entering, key=flow.shape.rank.__getitem__):
            checkpoint()
            node, incoming = flow.nodes[index], flow.shape.incoming[index]
            ahead = [each for each in incoming if each in mended]
            states = [mended[each] for each in ahead]
            behind = [looping[each] for each in incoming if each in entering and each not in mended]
            states += _begun_in_the_loop(behind, [unmended[each] for each in ahead])
            is_entered = not index or len(states) < len(incoming)
            state = reduce(joined, [SETTLED, *states] if is_entered else states)
            if index in shortages or state != entering[index]:
                mended[index] = on_leaving(node, self._mend_node(node, state))
            else:
                mended[index] = unmended[index]
        return mended

    def _mend_node(self, node: Node, state: Recency) -> Recency:
        at_fault: dict[int, list[Shortage]] = {}
        for shortage in self._survey.shortages.get(node.index, ()):
            at_fault.setdefault(shortage.offset, []).append(shortage)
        unmended, done = self._survey.entering[node.index], 0
        for offset, shortages in at_fault.items():
            state = self._distances.scan(node, state, done, offset).after
            unmended = self._distances.scan(node, unmended, done, offset).after
            done = offset
            place = Place(self._function, node, offset)
            row = min(shortages, key=_worst_first).row
            if place.run is not None and not self._is_excused(place.instruction, row):
                state = self._mend(place, shortages, state, unmended)
        return self._distances.scan(node, state, done, None).after

    def _mend(
        self, place: Place, shortages: list[Shortage], state: Recency, unmended: Recency
    ) -> Recency:
        """A subroutine's instruction comes here once for each caller, and gathers their needs."""
        statement = place.instruction.statement
        known = self._found.get(statement) or Mend(place, [], [], [])
        in_turn, state = self._topped_up(place, known.in_turn, state)
        if in_turn:
            alone, _ = self._topped_up(place, known.alone, unmended)
            every = sorted([*known.shortages, *shortages], key=_worst_first)
            place = known.place if every[0] in known.shortages else place
            self._found[statement] = Mend(place, every, alone, in_turn)
        return state

    def _topped_up(
        self, place: Place, fillers: Sequence[Filler], state: Recency
    ) -> tuple[list[Filler], Recency]:
        counts = dict(fillers)
        state = reduce(_past, fillers, state)
        _, node, offset = place
        while shortages := self._distances.scan(node, state, offset, offset + 1).shortages:
            remedy = min((each.row for each in shortages), key=self._rows.index).remedy
            lacking = max(each.lacking for each in shortages if each.row.remedy is remedy)
            filler = Filler(remedy, lacking if remedy.is_counted else 1)
            counts[remedy] = counts.get(remedy, 0) + filler.states if remedy.is_counted else 1
            state = _past(state, filler)
        return [Filler(*each) for each in counts.items()], state


def _begun_in_the_loop(behind: list[Recency], ahead: list[Recency]) -> Iterator[Recency]:
    """What a back edge brings from before the loop has a shorter way in."""
    entered = {(r.window, r.between, r.origin) for state in ahead for r in state.recent}
    for state in behind:
        fresh = (r for r in state.recent if (r.window, r.between, r.origin) not in entered)
        yield state._replace(recent=frozenset(fresh))


def _past(state: Recency, filler: Filler) -> Recency:
    for _ in range(filler.states):
        state = past_filler(state, profile_with(classes.ANY | filler.remedy.value))
    return state


def _worst_first(shortage: Shortage) -> tuple[int, int, int, str]:
    return shortage.row.weight, -shortage.lacking, shortage.found, shortage.row.title
