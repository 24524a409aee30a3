"""Runs straight code forward, with the instructions that are still too recent for some row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.wait_states import pairs
from waitlens_engine.analysis.wait_states.pairs import PairMember, Watched
from waitlens_engine.analysis.wait_states.profiles import UNKNOWN, Profile
from waitlens_engine.analysis.wait_states.recency import Recency, Recent, Scanned, Shortage
from waitlens_engine.analysis.wait_states.uses import registers_of
from waitlens_engine.analysis.wait_states.windows import Watchlist, Window
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.registers import SCALAR
from waitlens_engine.isa.wait_states.classes import XDL

_EVEN_SGPRS = SCALAR // 15 * 3


_Key: TypeAlias = tuple[Window, int, Watched]
_Ages: TypeAlias = dict[_Key, tuple[int, Instruction]]


def joined(known: Recency, other: Recency) -> Recency:
    """The shorter way into a join decides."""
    ages = _youngest(known.recent)
    stall, follows_xdl = min(known.stall, other.stall), known.follows_xdl and other.follows_xdl
    is_news = any(new[:3] not in ages or new.age < ages[new[:3]][0] for new in other.recent)
    recent = _frozen(_youngest([*known.recent, *other.recent])) if is_news else known.recent
    return Recency(recent, known.primed | other.primed, stall, follows_xdl)


def past_filler(state: Recency, filler: Profile) -> Recency:
    """After an instruction that touches no register."""
    ages = _aged(_youngest(state.recent), filler, 0)
    follows_xdl = state.follows_xdl and not filler.states
    return Recency(_frozen(ages), state.primed, max(state.stall - filler.states, 0), follows_xdl)


class _Timed:
    """Open windows that only wait states close. One clock ages them all.

    They are many, so they are looked at only when an instruction may concern one.
    """

    __slots__ = ("concerns", "entries", "guarded")

    def __init__(self) -> None:
        self.entries: list[tuple[Window, int, int, Instruction]] = []
        """Each with its registers, the clock just after it opened, and its instruction."""
        self.concerns = self.guarded = 0
        """Classes and registers, of closed windows too until the next look."""

    def add(self, window: Window, registers: int, born: int, origin: Instruction) -> None:
        self.entries.append((window, registers, born, origin))
        self.concerns |= window.concerns
        self.guarded |= -1 if registers & window.without_overlap else registers

    def met_by(self, second: Instruction, profile: Profile, clock: int) -> list[Recent]:
        """Gives those that the instruction may end too soon, and drops the closed ones."""
        entries, touches, classes, met = self.entries, second.touches, profile.classes, []
        self.entries, self.concerns, self.guarded = [], 0, 0
        for window, registers, born, origin in entries:
            if clock - born < window.length:
                if window.may_end_in(profile, touches, registers, clock - born):
                    met.append(Recent(window, registers, (), clock - born, origin))
                if classes & window.replaced_by and registers & touches:
                    registers &= ~window.getter(second.decoded)
                if registers:
                    self.add(window, registers, born, origin)
        return met

    def still_open(self, clock: int) -> list[Recent]:
        return [
            Recent(window, registers, (), clock - born, origin)
            for window, registers, born, origin in self.entries
            if clock - born < window.length
        ]


def scan(
    watchlist: Watchlist,
    instructions: Sequence[Instruction],
    profiles: Sequence[Profile],
    state: Recency,
) -> Scanned:
    shortages: list[Shortage] = []
    # Most instructions are the ALUs', and those need not look at the windows that spare them.
    common, rare = _Timed(), _Timed()
    others: _Ages = {}
    for window, registers, between, age, origin in state.recent:
        if window.is_timed:
            (common if window.concerns_any_alu else rare).add(window, registers, -age, origin)
        else:
            others[window, registers, between] = age, origin
    clock, unit_free, after_xdl = 0, state.stall, 0 if state.follows_xdl else -1
    primed, primer = state.primed, watchlist.primer
    for offset, profile in enumerate(profiles):
        instruction, classes = instructions[offset], profile.classes
        if (classes & common.concerns and (instruction.touches | 1) & common.guarded) or (
            classes & rare.concerns and (instruction.touches | 1) & rare.guarded
        ):
            # If an XDL instruction stands just between the two, the second waits for it.
            stall = unit_free - clock if classes & XDL and clock == after_xdl else 0
            for group in (common, rare):
                for recent in group.met_by(instruction, profile, clock):
                    wait = recent.age and stall
                    shortages += shortages_of(recent, offset, instruction.decoded, profile, wait)
        if others:
            touches, decoded = instruction.touches, instruction.decoded
            for key, since in others.items():
                if classes & key[0].concerns and key[1] & (touches | key[0].without_overlap):
                    shortages += shortages_of(Recent(*key, *since), offset, decoded, profile)
            others = _aged(others, profile, instruction.writes)
        if classes & XDL:
            clock = unit_free if unit_free > clock else clock
            unit_free, after_xdl = clock + profile.passes, clock + 1
        elif profile is UNKNOWN:
            common, rare, others = _Timed(), _Timed(), {}
        clock += profile.states
        if primer and instruction.reads & primer.within and primer.admits(classes):
            primed |= _aligned_pairs(registers_of(instruction.decoded, primer))
        for window in watchlist[profile]:
            if not (registers := window.getter(instruction.decoded) & window.within):
                continue
            if window.is_timed:
                group = common if window.concerns_any_alu else rare
                group.add(window, registers, clock, instruction)
            elif registers := registers & primed if window.gap.primer else registers:
                others[window, registers, ()] = 0, instruction
    still = _frozen(others).union(common.still_open(clock), rare.still_open(clock))
    return Scanned(Recency(still, primed, max(unit_free - clock, 0), clock == after_xdl), shortages)


def shortages_of(
    recent: Recent, offset: int, decoded: Decoded, profile: Profile, stall: int = 0
) -> list[Shortage]:
    window, _, between, age, origin = recent
    found = []
    for row in window.rows_ending_in(profile):
        registers = recent.registers & row.first.within
        used = registers_of(decoded, row.second) if registers else 0
        if shared := pairs.shared_registers(row, registers, used):
            first, second = PairMember(window.profile, registers), PairMember(profile, used)
            needed = pairs.needed(row, first, between, second, decoded)
            if age + stall < needed:
                found.append(Shortage(offset, row, origin, shared, needed, age))
    return found


def _aged(ages: _Ages, profile: Profile, writes: int) -> _Ages:
    older: _Ages = {}
    for key, (age, origin) in ages.items():
        window, registers, between = key
        gap = window.gap
        states = pairs.states_in(gap, profile)
        if profile.classes & gap.ended_by or age + states >= window.length:
            continue
        if profile.classes & gap.watched:
            mark = pairs.as_watched(gap, profile, writes)
            # What does not count is noted once in a row, or a loop would never settle.
            if states or between[-1:] != (mark,):
                key = window, registers, (*between, mark)
        if key not in older or age + states < older[key][0]:
            older[key] = age + states, origin
    return older


def _aligned_pairs(sgprs: int) -> int:
    """The hardware tracks what the VALU has read by pairs of SGPRs."""
    return ((sgprs | sgprs >> 2) & _EVEN_SGPRS) * 5


def _youngest(recent: Iterable[Recent]) -> _Ages:
    ages: _Ages = {}
    for window, registers, between, age, origin in recent:
        key = window, registers, between
        if key not in ages or age < ages[key][0]:
            ages[key] = age, origin
    return ages


def _frozen(ages: _Ages) -> frozenset[Recent]:
    return frozenset([Recent(*key, *since) for key, since in ages.items()])
