"""All that the table asks about an instruction of either language, besides its registers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.wait_states import operand_classes
from waitlens_engine.analysis.wait_states.opcode_classes import opcode_classes
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.matrix import FORMATS, MatrixUnit, MatrixWork, matrix_work
from waitlens_engine.isa.opcodes import Opcode
from waitlens_engine.isa.targets import Target
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.table import longest_nop
from waitlens_engine.isa.wait_states.terms import Verdict


class Profile:
    """`profile_with` makes each once, so a large function has only a few dozen."""

    __slots__ = ("classes", "operation", "passes", "states")

    def __init__(self, classes: int, states: int, passes: int, operation: str) -> None:
        self.classes = classes
        self.states = states
        """How many wait states it fills."""
        self.passes = passes
        self.operation = operation
        """It is kept only for a dot product."""


@cache
def profile_with(classes: int, states: int = 1, passes: int = 0, operation: str = "") -> Profile:
    return Profile(classes, states, passes, operation)


def classes_in(profiles: Iterable[Profile]) -> int:
    found = 0
    for profile in set(profiles):
        found |= profile.classes
    return found


UNKNOWN = profile_with(0)
"""Of a line that could not be read. It may hold any code, so no pair is judged across it."""


class _OpcodeProfile(NamedTuple):
    usual: Profile
    more_classes: Callable[[Decoded], int] | None
    is_irregular: bool
    """The operands decide more than its classes."""


class Profiler:
    def __init__(self, target: Target, verdict: Verdict) -> None:
        self._target = target
        self._verdict = verdict
        self._recipes: dict[str, _OpcodeProfile] = {}
        self.by_opcode: dict[str, Profile] = {}
        """Of the opcodes met so far whose operands decide nothing."""

    def profile(self, decoded: Decoded) -> Profile:
        if decoded.flaw and not decoded.opcode.operation:
            return UNKNOWN
        recipe = self._recipes.get(decoded.opcode.name) or self._recipe(decoded.opcode)
        usual, more_classes, is_irregular = recipe
        if is_irregular:
            usual = self._irregular(decoded, usual)
        more = more_classes(decoded) if more_classes else 0
        if decoded.dual:
            more |= c.DUAL | self.profile(decoded.dual).classes
        if not more:
            return usual
        return profile_with(usual.classes | more, usual.states, usual.passes, usual.operation)

    def _recipe(self, opcode: Opcode) -> _OpcodeProfile:
        classes, work = opcode_classes(opcode), self._work(opcode, (0, 0))
        classes |= _OF_UNIT[work.unit] if work else 0
        operation = opcode.operation if classes & c.DOT else ""
        recipe = self._recipes[opcode.name] = _OpcodeProfile(
            profile_with(classes, 1, work.passes if work else 0, operation),
            operand_classes.finder_for(opcode, classes, self._target),
            opcode.operation == "s_nop" or (work is not None and "f8f6f4" in opcode.operation),
        )
        if opcode.operation and not (recipe.more_classes or recipe.is_irregular):
            self.by_opcode[opcode.name] = recipe.usual
        return recipe

    def _irregular(self, decoded: Decoded, usual: Profile) -> Profile:
        if work := self._work(decoded.opcode, factor_formats(decoded)):
            return profile_with(usual.classes, 1, work.passes)
        count = (decoded.operands[0].value or 0) if decoded.operands else 0
        if self._verdict is Verdict.ASSEMBLY:
            count %= longest_nop(self._target)
        return profile_with(usual.classes, count + 1)

    def _work(self, opcode: Opcode, formats: tuple[int, int]) -> MatrixWork | None:
        return matrix_work(opcode, self._target, formats, self._verdict is Verdict.LLC_22)


profiler_for = cache(Profiler)


class KnownProfiles(dict[Decoded, Profile]):
    """Classifies each distinct instruction once."""

    def __init__(self, profiler: Profiler) -> None:
        self._profile, self._by_opcode = profiler.profile, profiler.by_opcode

    def of_all(self, instructions: list[Instruction]) -> list[Profile]:
        by_opcode = self._by_opcode.get
        return [by_opcode(each.opcode.name) or self[each.decoded] for each in instructions]

    def __missing__(self, decoded: Decoded) -> Profile:
        found = self[decoded] = self._profile(decoded)
        return found


def factor_formats(decoded: Decoded) -> tuple[int, int]:
    """The codes of A and B, as `matrix_work` takes them."""
    return _format(decoded, "cbsz", "matrix_a_fmt"), _format(decoded, "blgp", "matrix_b_fmt")


def _format(decoded: Decoded, of_mfma: str, of_wmma: str) -> int:
    modifier = decoded.modifiers.get(of_mfma) or decoded.modifiers.get(of_wmma)
    if modifier is None or modifier.value is not None:
        return modifier.value or 0 if modifier else 0
    name = modifier.text.lower().rpartition("_")[2]
    return FORMATS.index(name) if name in FORMATS else 0


_OF_UNIT = {
    MatrixUnit.XDL: c.XDL,
    MatrixUnit.SGEMM: c.SGEMM,
    MatrixUnit.DGEMM: c.DGEMM,
    MatrixUnit.WMMA: c.WMMA,
    MatrixUnit.DENSE_XDL_WMMA: c.WMMA | c.DENSE_XDL_WMMA,
    MatrixUnit.NARROW_FLOAT_WMMA: c.WMMA | c.NARROW_FLOAT_WMMA,
    MatrixUnit.SPARSE_XDL_WMMA: c.WMMA | c.SPARSE_XDL_WMMA,
    MatrixUnit.SLOW_XDL_WMMA: c.WMMA | c.SLOW_XDL_WMMA,
}
