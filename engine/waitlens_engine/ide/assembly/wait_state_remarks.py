"""Tells what an `s_nop` or another filler separates, and how much of it is spare."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.wait_states.margins import Margins, Separation
from waitlens_engine.analysis.wait_states.profiles import profiler_for
from waitlens_engine.base.source import Span
from waitlens_engine.ide.view import Remark
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.opcodes import VECTOR_MEMORY, Unit
from waitlens_engine.isa.wait_states.terms import ONLY_ASSEMBLY, Verdict
from waitlens_engine.rules import wait_state_wording as wording

_MOST_PAIRS = 3
_NOPS = ("s_nop", "v_nop")
_CLAUSES = (VECTOR_MEMORY, frozenset({Unit.SCALAR_MEMORY}))


class WaitStateRemarks:
    def __init__(self, model: ProgramModel) -> None:
        self._model = model
        self._required = Margins(model, ONLY_ASSEMBLY)
        self._cautious = Margins(model)

    def hint_level(self, place: Place) -> str:
        return "waits" if place.instruction.opcode.operation in _NOPS else ""

    def remarks(self, places: Sequence[Place]) -> Iterator[Remark]:
        for place in places[:1]:
            decoded = place.instruction.decoded
            if decoded.opcode.operation in _NOPS:
                profile = profiler_for(self._model.target, Verdict.ASSEMBLY).profile(decoded)
                yield self._of_nop(places, profile.states)
            elif decoded.wait is not None and (pairs := _separations(self._cautious, places)):
                text = f"Whatever it waits for, it also separates {_named(pairs[0])}."
                yield Remark(text, related=self._related(pairs))

    def _of_nop(self, places: Sequence[Place], states: int) -> Remark:
        pairs = _separations(self._required, places)
        spare = min(map(self._required.spare_states, places))
        hint = f"{-spare} short" if spare < 0 else f"{spare or 'none'} spare"
        text = f"It fills {states} wait state{'s' * (states > 1)}"
        if pairs:
            row, needed = pairs[0].shortage.row, pairs[0].shortage.needed
            text += f" and separates {_named(pairs[0])}"
            text += f", which need {wording.counted(row, needed)}." if row.gap.counted else "."
            text += f" {_verdict(spare)} {wording.citation(row)}"
        elif purpose := self._other_purpose(places[0]):
            return Remark(f"{text}. No pair needs it, but compilers put one here {purpose}.")
        else:
            text += ", and no pair of instructions needs it to keep their distance."
        kept = min(states, states - min(map(self._cautious.spare_states, places)))
        if spare > 0 and kept > states - spare:
            pairs = _separations(self._cautious, places)
            hint += f", llc keeps {kept}"
            text += (
                f" llc would keep {kept} to separate {_named(pairs[0])}, by a rule for"
                f" {pairs[0].shortage.row.title} that shipped kernels do not follow."
            )
        return Remark(text, hint, "waits", self._related(pairs))

    def _other_purpose(self, place: Place) -> str:
        """A nop that may be a workaround outside the table is not called spare."""
        code, offset, target = place.node.code.instructions, place.offset, self._model.target
        if offset in (0, len(code) - 1):
            return ""
        before, following = code[offset - 1].opcode, code[offset + 1].opcode
        if target.generation >= 11 and following.event == Event.MESSAGE:
            return "before the message that frees the VGPRs"
        is_clause = any({before.unit, following.unit} <= units for units in _CLAUSES)
        is_replayed = target.generation in (8, 9, 10) and not target.has("no-xnack")
        return "to end a clause that XNACK could replay" if is_clause and is_replayed else ""

    def _related(self, pairs: list[Separation]) -> tuple[tuple[Span, str], ...]:
        notes = {}
        for shortage, second in pairs[:_MOST_PAIRS]:
            notes[self._model.span(shortage.origin)] = "begins the hazard"
            notes[self._model.span(second)] = "must not come too soon"
        return tuple(notes.items())


def _separations(margins: Margins, places: Sequence[Place]) -> list[Separation]:
    pairs = [each for place in places for each in margins.separations(place)]
    return sorted(pairs, key=lambda each: -each.shortage.lacking)


def _named(pair: Separation) -> str:
    return f"`{pair.shortage.origin.opcode.name}` from `{pair.second.opcode.name}`"


def _verdict(spare: int) -> str:
    if spare < 0:
        return f"It is {-spare} too short."
    return (
        f"{spare} of its states {'are' if spare > 1 else 'is'} spare."
        if spare
        else "None is spare."
    )
