"""Edits that fill missing wait states, in the file's own style."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.mending import Filler, Mend
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.fixes.pins import PINNED
from waitlens_engine.fixes.placement import Placer, Shift, Stretch
from waitlens_engine.fixes.wait_edits import insert_above, replace, source_of, written_span
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.registers import VGPRS
from waitlens_engine.isa.wait_states.table import longest_nop
from waitlens_engine.isa.wait_states.terms import Remedy

_LITERAL_NOP = re.compile(r"(?i)(s_nop\s+)(0x[\da-f]+|0|[1-9]\d*)")
_NO_ROOM = "the two stand in one `s_clause` or `s_getpc` sequence"
_IN_BODY = "the expansions of this line need different fillers"
_BANKED = "`s_set_vgpr_msb` could turn that move into a copy between banks"
_FIXED_TEXTS = {
    Remedy.V_NOP: "v_nop",
    Remedy.S_MOV: "s_mov_b32 null, 0",
    Remedy.VSCNT: "s_waitcnt_vscnt null, 0x0",
}


class NopSite(NamedTuple):
    """Where the fillers of one instruction go."""

    span: Span
    nop: Instruction | None = None
    """The `s_nop` at the span, if that is lengthened. Otherwise they go above the span."""
    landmark: str = ""
    """What they go before, if that is not the instruction itself."""
    shift: Shift | None = None
    """With the corrections that the fillers of `Mend.alone` call for."""


def spelled(model: ProgramModel, mend: Mend, fillers: Sequence[Filler]) -> list[str]:
    texts: list[str] = []
    longest = longest_nop(model.target)
    for remedy, states in fillers:
        if remedy is Remedy.S_NOP:
            texts += (f"s_nop {min(left, longest) - 1}" for left in range(states, 0, -longest))
        elif remedy is Remedy.V_MOV:
            operands = mend.place.instruction.decoded.operands
            names = [each.text for each in operands[::-1] if each.registers & VGPRS] or ["v0"]
            texts.append(f"v_mov_b32 {names[0]}, {names[0]}")
        elif fields := remedy.depctr_fields:
            wait = "s_wait_alu" if model.target.generation >= 12 else "s_waitcnt_depctr"
            texts.append(" ".join([wait, *(f"depctr_{field}(0)" for field in fields)]))
        else:
            texts += [_FIXED_TEXTS[remedy]] * states
    return texts


def edit_at(model: ProgramModel, site: NopSite, mend: Mend, fillers: Sequence[Filler]) -> Edit:
    if site.nop and (longer := lengthened(model, site.nop, fillers[0].states)):
        return replace(model, site.span, longer)
    return insert_above(model, site.span, spelled(model, mend, fillers))


def lengthened(model: ProgramModel, nop: Instruction, states: int) -> str:
    """Nothing, if its count is an expression or has no room for so many more."""
    parts = _LITERAL_NOP.fullmatch(source_of(model, written_span(model, nop)))
    if parts is None or (count := int(parts[2], 0) + states) >= longest_nop(model.target):
        return ""
    return parts[1] + (hex(count) if "x" in parts[2].lower() else str(count))


class NopPlacer:
    def __init__(self, model: ProgramModel, root: str) -> None:
        self._model, self._root = model, root
        self._placer = Placer(model, root)
        self._stretch = cache(Stretch)
        self._statements_at = cache(model.program.statements_at)

    def sites(self, mends: Sequence[Mend]) -> list[NopSite | str]:
        """For each, its site or the reason why there is none."""
        choices = [list(self._choices(mend)) for mend in mends]
        asked: dict[Span, list[list[str]]] = {}
        for mend, sites in zip(mends, choices, strict=True):
            for site in sites:
                if isinstance(site, NopSite) and site.landmark != _MACRO_CALL:
                    asked.setdefault(site.span, []).append(spelled(self._model, mend, mend.in_turn))
        agreed = {span for span, texts in asked.items() if self._suits_all(span, texts)}

        def is_usable(site: NopSite | str) -> bool:
            return isinstance(site, str) or site.landmark == _MACRO_CALL or site.span in agreed

        return [next(filter(is_usable, sites), _IN_BODY) for sites in choices]

    def _suits_all(self, span: Span, asked: list[list[str]]) -> bool:
        """An edit of a macro's body changes all its expansions, and other files may have more."""
        expansions = self._statements_at(span.path, span.line, span.line + 1)
        if all(frame.kind == "include" for _, each in expansions for frame in each.frames):
            return len(expansions) == 1
        is_alike = len(asked) == len(expansions) and all(each == asked[0] for each in asked)
        return is_alike and span.path == self._root

    def _choices(self, mend: Mend) -> Iterator[NopSite | str]:
        """The best comes first. A reason ends them."""
        model, (function, node, offset) = self._model, mend.place
        stretch = self._stretch(function.flow, node)
        second = stretch.start + offset
        firsts = [stretch.index_of.get(each.origin.statement, -1) for each in mend.shortages]
        floor = max([-1, *(first for first in firsts if first < second)]) + 1
        # States before an MFMA that waits for the matrix unit would only shorten its wait.
        for index in range(max(floor, second - _NEAR), second):
            if stretch.instructions[index].opcode.event == Event.MATRIX_RESULT:
                floor = index + 1 if model.target.has("mai-insts") else floor
        remedies = [filler.remedy for filler in mend.alone]
        if remedies == [Remedy.S_NOP]:
            for nop in reversed(stretch.instructions[max(floor, second - _NEAR) : second]):
                if nop.opcode.operation == "s_nop" and lengthened(model, nop, mend.alone[0].states):
                    yield NopSite(written_span(model, nop), nop)
                    break
        if Remedy.V_MOV in remedies and _may_be_banked(mend):
            yield _BANKED
        index = stretch.outside_sequences(second)
        anchor = stretch.instructions[index]
        landmark = "" if index == second else f"`{anchor.opcode.name}`"
        site = NopSite(written_span(model, anchor), None, landmark)
        yield self._above(mend, stretch, index, site) if index >= floor else _NO_ROOM
        line = model.span(anchor)
        _, first = self._statements_at(line.path, line.line, line.line + 1)[0]
        index = stretch.index_of.get(first, -1)
        labels = stretch.instructions[0].passage.labels if index == 0 else ()
        has_label = any(model.program.label_span(name)[:2] == line[:2] for name in labels)
        if index >= floor and not has_label and index == stretch.outside_sequences(index):
            yield self._above(mend, stretch, index, NopSite(line, None, _MACRO_CALL))

    def _above(self, mend: Mend, stretch: Stretch, index: int, site: NopSite) -> NopSite | str:
        pins, block = self._placer.pins, stretch.block_at(index)
        if not pins.hold(block):
            return site
        if pins.hold_for_firmware(block):
            return PINNED
        # Every filler is one word long.
        anchor, words = stretch.instructions[index], len(spelled(self._model, mend, mend.alone))
        offsets = self._placer.retargeter.edits({anchor: words})
        if offsets is None:
            return PINNED
        return site._replace(shift=Shift(anchor, words, tuple(offsets)))


_MACRO_CALL = "the macro call"
_NEAR = 20  # instructions, which is the longest distance of any row


def _may_be_banked(mend: Mend) -> bool:
    code = mend.place.node.code
    return bool(code.mode.banks) or any(
        each.opcode.operation == "s_set_vgpr_msb" for each in code.instructions
    )
