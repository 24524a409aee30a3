"""A block as the screening runs it: the legs of its sketch, and the formulas of their addresses."""

from __future__ import annotations

from typing import TypeAlias

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.lds.events import EventReader
from waitlens_engine.analysis.lds.ranges import Formulas, formulas_of
from waitlens_engine.analysis.lds.sketches import Extent, Leg, needed_for, sketch_of
from waitlens_engine.isa.registers import EXEC
from waitlens_engine.isa.targets import Target

Stage: TypeAlias = tuple[tuple[Leg, ...], Formulas, tuple[Extent, ...]]


class Stager:
    """Throughout, `wanted` are the registers that lead to addresses after the block."""

    __slots__ = ("_code", "_extents", "_needs", "_sketch", "_stages", "_target")

    def __init__(self, code: Code, reader: EventReader, target: Target) -> None:
        self._code = code
        self._target = target
        self._sketch = sketch_of(code, reader)
        self._extents = self._sketch.extents_in(code)
        self._needs: dict[int, tuple[int, list[int]]] = {}
        self._stages: dict[tuple[int, bool], Stage] = {}

    def needs(self, wanted: int) -> tuple[int, list[int]]:
        """The registers at the start, and the offsets of the instructions, that addresses need."""
        needs = self._needs.get(wanted)
        if needs is None:
            needs = self._needs[wanted] = needed_for(self._code, self._sketch.samples, wanted)
        return needs

    def stage(self, wanted: int, ends_in_call: bool) -> Stage:
        stage = self._stages.get((wanted, ends_in_call))
        if stage is None:
            needed, lasting = self.needs(wanted)[1], wanted & EXEC if ends_in_call else wanted
            formulas = formulas_of(self._code, needed, self._sketch.samples, lasting, self._target)
            stage = self._sketch.legs, formulas, self._extents
            self._stages[wanted, ends_in_call] = stage
        return stage
