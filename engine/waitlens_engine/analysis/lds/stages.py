"""A block as the screening runs it: the legs of its sketch, and the formulas of their addresses."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias
from weakref import WeakValueDictionary

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.lds.events import EventReader
from waitlens_engine.analysis.lds.legs import Leg, Sketch
from waitlens_engine.analysis.lds.ranges import Formulas, formulas_of
from waitlens_engine.analysis.lds.sketches import (
    Extent,
    extents_of,
    follows_its_rhythm,
    needed_for,
    rhythm_of,
    sketch_of,
)
from waitlens_engine.isa.registers import EXEC
from waitlens_engine.isa.targets import Target

Stage: TypeAlias = tuple[tuple[Leg, ...], Formulas, tuple[Extent, ...]]

_by_rhythm: WeakValueDictionary[Hashable, Stager] = WeakValueDictionary()


class Stager:
    """Throughout, `wanted` are the registers that lead to addresses after the block."""

    __slots__ = ("__weakref__", "_code", "_extents", "_needs", "_sketch", "_stages", "_target")

    def __init__(self, code: Code, reader: EventReader, target: Target) -> None:
        self._code = code
        self._target = target
        rhythm = rhythm_of(code, reader)
        twin = _by_rhythm.get(rhythm)
        self._sketch: Sketch = twin._sketch if twin else sketch_of(code, reader)
        if twin is None and follows_its_rhythm(code, reader):
            _by_rhythm[rhythm] = self
        self._extents = extents_of(code, self._sketch)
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
