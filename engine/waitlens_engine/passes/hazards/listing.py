"""A function while the hazard pass works on it, with each instruction classified."""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.analysis.wait_states.profiles import Profile, profile_with, profiler_for
from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.wait_states import classes
from waitlens_engine.isa.wait_states.terms import Remedy, Spacing, Verdict
from waitlens_engine.mir import opcode_flags as flags
from waitlens_engine.mir.decoding import decoded_from
from waitlens_engine.mir.masks import IDLE_DEPCTR
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.mir.reader import LineReader
from waitlens_engine.mir.statements import MachineInstruction
from waitlens_engine.passes.draft import NEW, Motive, Reason, Slot
from waitlens_engine.passes.effects import Effect, effect_of
from waitlens_engine.passes.policy import Policy
from waitlens_engine.passes.work import DraftFunction, UnpredictableError

TRANSPARENT = profile_with(0, 0)
"""Of a bundle's head, and of an instruction that is removed."""

_HOLD_CNT = 0x80  # of `S_WAITCNT_DEPCTR`, from gfx10.3 on


class TooSoon(NamedTuple):
    """Why the pass acts on a row of the table, for the wording of its note."""

    row: Spacing
    first: str
    second: str
    """Both are opcodes."""
    registers: int
    needed: int
    found: int


class Workaround(Enum):
    """Why the pass acts where it counts no distance."""

    CLAUSE = auto()
    LANE_MASK = auto()
    MERGED = auto()
    FARTHER_SYMBOL = auto()
    EXPORT_PRIORITY = auto()
    SHIFT_AMOUNT = auto()
    STATUS_READ = auto()
    ASYNC_ARRIVAL = auto()
    MODE_WRITE = auto()
    NO_RECENT_USE = auto()


class ProfiledSlot:
    """One slot of a draft."""

    __slots__ = ("cleared", "decoded", "is_bundled", "profile", "slot")

    def __init__(self, slot: Slot, decoded: Decoded, profile: Profile, is_bundled: bool) -> None:
        self.slot = slot
        self.decoded = decoded
        self.profile = profile
        self.is_bundled = is_bundled
        self.cleared: set[tuple[Spacing, int]] | None = None
        """Rows and registers for which a search from here has left no hazard standing."""

    @property
    def instruction(self) -> MachineInstruction:
        return self.slot.effect.instruction

    @property
    def opcode(self) -> str:
        return self.slot.effect.instruction.opcode


class SpacedFunction:
    def __init__(self, function: DraftFunction) -> None:
        self.function = function
        self.policy = function.policy
        self.target = function.policy.target
        self.verdict = Verdict.LLC_MAIN if function.policy.differences else Verdict.LLC_22
        self._profiler = profiler_for(self.target, self.verdict)
        self._known: dict[Effect, tuple[Decoded, Profile]] = {}
        self.blocks = [
            [self._entry(slot, slot.line in function.bundled) for slot in draft]
            for draft in function.drafts
        ]

    def write_back(self) -> None:
        for draft, entries in zip(self.function.drafts, self.blocks, strict=True):
            draft[:] = [e.slot for e in entries if not (e.slot.is_removed and e.slot.line == NEW)]

    def made(self, text: str, reason: Reason, is_bundled: bool) -> ProfiledSlot:
        return self._entry(Slot(NEW, _effect_of(text, self.policy), (reason,)), is_bundled)

    def rewritten(self, entry: ProfiledSlot, line: str, reason: Reason) -> ProfiledSlot:
        slot = Slot(entry.slot.line, _effect_of(line, self.policy), (*entry.slot.reasons, reason))
        return self._entry(slot, entry.is_bundled)

    def remove(self, entry: ProfiledSlot, reason: Reason) -> None:
        entry.slot = entry.slot._replace(reasons=(reason,), is_removed=True)
        entry.profile = TRANSPARENT

    def with_operand(
        self, entry: ProfiledSlot, name: str, value: int, reason: Reason
    ) -> ProfiledSlot:
        """The entry itself, if its operand of this name has the value already."""
        instruction, description = entry.instruction, describe(entry.opcode)
        operand = instruction.named(name)
        if description is None or operand is None or operand.number == value:
            return entry
        position = (description.position_of(name) or 0) - len(instruction.results)
        return self.rewritten(entry, instruction.with_operand(position, str(value)), reason)

    def depctr_mask(self, remedy: Remedy) -> int:
        mask = IDLE_DEPCTR & ~_HOLD_CNT if self.target.version < (10, 3, 0) else IDLE_DEPCTR
        for field in remedy.depctr_fields:
            mask &= ~classes.DEPCTR_FIELDS[field][0]
        return mask

    def _entry(self, slot: Slot, is_bundled: bool) -> ProfiledSlot:
        known = self._known.get(slot.effect)
        if known is None:
            decoded = decoded_from(slot.effect.instruction, self.target)
            known = decoded, self._profile(slot.effect.instruction.opcode, decoded)
            self._known[slot.effect] = known
        return ProfiledSlot(
            slot, known[0], TRANSPARENT if slot.is_removed else known[1], is_bundled
        )

    def _profile(self, opcode: str, decoded: Decoded) -> Profile:
        if opcode == "BUNDLE":
            return TRANSPARENT
        if opcode.startswith("INLINEASM"):
            return profile_with(classes.ANY | classes.INLINE_ASM, 0)
        profile, description = self._profiler.profile(decoded), describe(opcode)
        if description and description.has(flags.META):
            return profile_with(profile.classes, 0)
        if opcode.startswith("V_DUAL_"):
            return profile_with(profile.classes | classes.DUAL)
        return profile


def because(detail: TooSoon | Workaround, line: int = NEW) -> Reason:
    return Reason(Motive.HAZARD, line=line, detail=(detail,))


@lru_cache(maxsize=1024)
def _effect_of(line: str, policy: Policy) -> Effect:
    (instruction,) = LineReader(lambda: None).statements([line])
    if not isinstance(instruction, MachineInstruction):
        raise UnpredictableError(NEW, f"the hazard pass would write `{line.strip()}`")
    return effect_of(instruction, policy)
