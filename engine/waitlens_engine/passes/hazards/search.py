"""Looks back from an instruction for the hazards that llc sees.

llc does not always find the shortest path. It goes depth first and enters a block only once, and
of several matrix instructions it goes by the one that it met last. Its output shows both.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache

from waitlens_engine.analysis.wait_states import pairs
from waitlens_engine.analysis.wait_states.pairs import PairMember, Watched
from waitlens_engine.analysis.wait_states.profiles import Profile
from waitlens_engine.analysis.wait_states.uses import registers_of
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import Interlude, Proviso, Side, Spacing, Use
from waitlens_engine.passes.hazards.listing import ProfiledSlot, SpacedFunction, TooSoon

# How far llc looks decides which blocks it enters. It cuts gfx950's rows of 20 short.
_MATRIX_REACH, _ACCUMULATOR_REACH, _GFX908_REACH = 19, 15, 18
_ON_EVERY_PATH = (Proviso.PAST_A_WATCHED, Proviso.FEWER_THAN_TWO_WATCHED, Proviso.SPLIT_BY_EXEC)


class Inquiry(NamedTuple):
    """The rows that one search settles."""

    rows: tuple[Spacing, ...]
    first: Side
    second: Side
    gap: Interlude
    reach: int


class Sighting(NamedTuple):
    first: ProfiledSlot
    why: TooSoon


class _Trail(NamedTuple):
    """The nearest first instruction on each path that was taken."""

    hits: list[tuple[int, ProfiledSlot, Watched]]
    matrices: list[ProfiledSlot]
    """All the MFMAs that the search passed, in its order."""
    watched: list[ProfiledSlot]


@lru_cache(maxsize=4096)
def inquiries_for(rows: tuple[Spacing, ...], second: Profile) -> list[Inquiry]:
    groups: dict[object, list[Spacing]] = {}
    for row in rows:
        if row.second.admits(second.classes):
            key = (row.gap, row.first.use, row.second.use) if row.gap.replaced_by else row
            groups.setdefault(key, []).append(row)
    return [_inquiry(tuple(group), second) for group in groups.values()]


def _inquiry(rows: tuple[Spacing, ...], second: Profile) -> Inquiry:
    row = rows[0]
    first, gap, reach = row.first, row.gap, row.longest
    if gap.replaced_by:
        first = Side(gap.replaced_by, first.use)
        reach = _MATRIX_REACH if first.use is Use.RESULTS else _ACCUMULATOR_REACH
    elif row.families == ["gfx908"] and first.use is Use.RESULTS:
        reach = _GFX908_REACH
    elif second.classes & c.MFMA and row.second.use is Use.SOURCES and "gfx90a" in row.families:
        reach = _MATRIX_REACH
    if row.proviso is Proviso.OWN_WAIT_TOO_WEAK:
        gap = gap._replace(ended_by=gap.ended_by & ~c.WAITS_VA_VDST)
    return Inquiry(rows, first, row.second, gap, reach)


class Search:
    """For the instruction at one index of a block."""

    def __init__(self, listing: SpacedFunction, block: int, index: int) -> None:
        self._listing, self._block, self._index = listing, block, index
        self._second = listing.blocks[block][index]

    def worst(self, inquiry: Inquiry) -> Sighting | None:
        """The pair that lacks most, if any lacks a state."""
        if inquiry.gap.counted == c.ANY:
            nearby, dependent = self._classes_in_reach
            needs_overlap = inquiry.second.use not in (Use.NONE, Use.HARDWARE_REGISTER)
            if not inquiry.first.any_of & (dependent if needs_overlap else nearby):
                return None
        found = [
            sighting
            for used in self._operands(inquiry)
            if (sighting := self._judge(inquiry, used, self._walk(inquiry, used)))
        ]
        return max(found, key=lambda each: each.why.needed - each.why.found, default=None)

    def nearest(self, inquiry: Inquiry) -> tuple[int, ProfiledSlot | None]:
        """The distance to the nearest first instruction, or 0 if a watched one is as near."""
        trail = self._walk(inquiry, registers_of(self._second.decoded, inquiry.second))
        if trail.watched:
            return 0, trail.hits[0][1] if trail.hits else trail.watched[0]
        found, first, _ = min(trail.hits, key=_distance, default=(inquiry.reach, None, ()))
        return found, first

    @cached_property
    def _classes_in_reach(self) -> tuple[int, int]:
        """Of the last instructions, and of those of them that share a written register with it.

        Most searches are spared by this. Near the start of a block, it has every class.
        """
        entries, second = self._listing.blocks[self._block], self._second.decoded
        touched, nearby, dependent, found = second.reads | second.writes, 0, 0, 0
        for at in range(self._index)[::-1]:
            profile, first = entries[at].profile, entries[at].decoded
            nearby |= profile.classes
            if first.writes & touched or first.reads & second.writes:
                dependent |= profile.classes
            found += profile.states
            if found >= _MATRIX_REACH:
                return nearby, dependent
        return -1, -1

    def _operands(self, inquiry: Inquiry) -> Iterator[int]:
        """llc searches anew for each operand, if it counts wait states."""
        decoded, row = self._second.decoded, inquiry.rows[0]
        left = registers_of(decoded, inquiry.second)
        is_by_operand = row.gap.counted == c.ANY and row.second.use not in (Use.NONE, Use.TOUCHES)
        if left and is_by_operand and row.second.use is not Use.HARDWARE_REGISTER:
            named = dict.fromkeys(each.registers for each in decoded.operands)
            for registers in [each for each in named if each and each & left == each]:
                left &= ~registers
                yield registers
        if left:
            yield left

    def _walk(self, inquiry: Inquiry, used: int) -> _Trail:
        row, gap, blocks = inquiry.rows[0], inquiry.gap, self._listing.blocks
        predecessors = self._listing.function.flow.predecessors
        trail = _Trail([], [], [])
        # Where few instructions count, a search would be long if it did not stop at the last one.
        is_long = gap.counted != c.ANY and row.proviso is Proviso.NONE
        question = row, used
        entered: set[object] = set()
        work: list[tuple[int, int | None, int, Watched]] = [(self._block, self._index, 0, ())]
        while work:
            block, index, found, between = work.pop()
            if index is None:
                key = (block, found, between) if row.proviso in _ON_EVERY_PATH else block
                if key in entered:
                    continue
                entered.add(key)
            entries = blocks[block]
            for at in range(len(entries) if index is None else index)[::-1]:
                entry = entries[at]
                profile = entry.profile
                if profile.classes & c.MFMA:
                    trail.matrices.append(entry)
                if row.proviso is Proviso.OWN_WAIT_TOO_WEAK and profile.classes & gap.watched:
                    trail.watched.append(entry)
                if self._is_first(inquiry, entry, used, between):
                    trail.hits.append((found, entry, between))
                    break
                states = pairs.states_in(gap, profile)
                found += states
                if profile.classes & gap.ended_by or found >= inquiry.reach:
                    break
                if is_long and entry.cleared and question in entry.cleared:
                    break
                if profile.classes & gap.watched:
                    mark = pairs.as_watched(gap, profile, entry.decoded.writes)
                    between = (mark, *between) if states or between[:1] != (mark,) else between
            else:
                work += [(each, None, found, between) for each in reversed(predecessors[block])]
        if is_long:
            self._second.cleared = {question, *(self._second.cleared or ())}
        return trail

    def _is_first(self, inquiry: Inquiry, entry: ProfiledSlot, used: int, between: Watched) -> bool:
        if not inquiry.first.admits(entry.profile.classes):
            return False
        row, registers = inquiry.rows[0], registers_of(entry.decoded, inquiry.first)
        if not pairs.shared_registers(row, registers, used):
            return False
        if row.proviso in (Proviso.NONE, Proviso.OWN_WAIT_TOO_WEAK) or inquiry.gap.replaced_by:
            return True
        return self._needed(row, PairMember(entry.profile, registers), between, used) > 0

    def _needed(self, row: Spacing, first: PairMember, between: Watched, used: int) -> int:
        second = self._second
        return pairs.needed(row, first, between, PairMember(second.profile, used), second.decoded)

    def _judge(self, inquiry: Inquiry, used: int, trail: _Trail) -> Sighting | None:
        if not trail.hits:
            return None
        found, nearest, between = min(trail.hits, key=_distance)
        decisive = nearest
        if inquiry.gap.replaced_by:
            is_matrix = self._second.profile.classes & c.MFMA
            decisive = trail.matrices[-1] if is_matrix else trail.hits[-1][1]
        profile = decisive.profile
        if inquiry.rows[0].families == ["gfx908"] and profile.classes & c.MFMA:
            profile = max((each.profile for each in trail.matrices), key=lambda p: p.passes)
        first = PairMember(profile, registers_of(decisive.decoded, inquiry.first))
        rows = [row for row in inquiry.rows if row.first.admits(profile.classes)]
        needs = {row: self._needed(row, first, between, used) for row in rows}
        row = max(needs, key=needs.__getitem__, default=None)
        if row is None or needs[row] <= found:
            return None
        shared = pairs.shared_registers(row, registers_of(nearest.decoded, inquiry.first), used)
        why = TooSoon(row, nearest.opcode, self._second.opcode, shared, needs[row], found)
        return Sighting(nearest, why)


def _distance(hit: tuple[int, ProfiledSlot | None, Watched]) -> int:
    return hit[0]
