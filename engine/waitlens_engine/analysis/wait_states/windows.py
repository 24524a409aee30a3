"""The table, arranged for a forward scan: what each kind of instruction makes hazardous."""

from __future__ import annotations

from functools import cache, lru_cache, reduce
from operator import or_

from waitlens_engine.analysis.wait_states.profiles import Profile
from waitlens_engine.analysis.wait_states.uses import GETTERS
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.wait_states.classes import ANY, SALU, VALU
from waitlens_engine.isa.wait_states.terms import Interlude, Proviso, Spacing, Use

_NOT_REGISTERS = (Use.NONE, Use.HARDWARE_REGISTER)


class Window:
    """The rows that one profile begins on the same registers, and that age alike."""

    def __init__(self, profile: Profile, rows: tuple[Spacing, ...]) -> None:
        first, gap = rows[0].first, rows[0].gap
        self.profile, self.gap = profile, gap
        self.getter, self.within = GETTERS[first.use], reduce(or_, [r.first.within for r in rows])
        self.length = max(row.distance(profile.passes) for row in rows)
        self.is_timed = gap._replace(replaced_by=0, settled_by=0) == Interlude()
        """Only wait states close it, so one clock ages all such windows at once."""
        self.replaced_by = gap.replaced_by | gap.settled_by
        self.concerns = reduce(or_, [row.second.any_of for row in rows], self.replaced_by)
        """Classes. No other instruction can break a row or replace the first."""
        self.concerns_any_alu = bool(self.concerns & (SALU | VALU))
        blind = [row.first.within for row in rows if row.second.use in _NOT_REGISTERS]
        self.without_overlap = reduce(or_, blind, 0)
        """With one of these registers, a row applies whatever the second instruction touches."""
        self._rows = rows
        self._ending_in: dict[Profile, list[Spacing]] = {}
        self._reaches: dict[Profile, int] = {}

    def registers_in(self, first: Decoded) -> int:
        return self.getter(first) & self.within

    def may_end_in(self, second: Profile, touches: int, registers: int, age: int) -> bool:
        """A quick test that spares most instructions the rows themselves."""
        reach = self._reaches.get(second)
        if reach is None:
            distances = [row.distance(self.profile.passes) for row in self.rows_ending_in(second)]
            reach = self._reaches[second] = max(distances, default=0)
        return age < reach and bool(registers & touches or registers & self.without_overlap)

    def rows_ending_in(self, second: Profile) -> list[Spacing]:
        rows = self._ending_in.get(second)
        if rows is None:
            rows = [row for row in self._rows if row.second.admits(second.classes)]
            self._ending_in[second] = rows
        return rows


_window = cache(Window)


class Watchlist(dict[Profile, list[Window]]):
    """The windows that each profile opens."""

    # It is a key of other tables, by identity.
    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]

    def __init__(self, rows: tuple[Spacing, ...]) -> None:
        self.rows = rows
        self.primer = next((row.gap.primer for row in rows if row.gap.primer), None)
        """The rows of one processor have the same primer."""
        self.is_bounded = all(row.gap.counted == ANY for row in rows)
        """Whether every window closes within `longest` wait states."""
        self.longest = max((row.longest for row in rows), default=0)
        self._among: dict[tuple[int, int], Watchlist] = {}

    def among(self, firsts: int, others: int | None = None) -> Watchlist:
        """Leaves out the rows that cannot apply to code with only these classes."""
        key = firsts, firsts if others is None else others
        found = self._among.get(key)
        if found is None:
            rows = tuple(row for row in self.rows if _can_apply(row, *key))
            found = self._among[key] = _watchlist(rows)
        return found

    def __missing__(self, profile: Profile) -> list[Window]:
        groups: dict[tuple[Use, Interlude], list[Spacing]] = {}
        for row in self.rows:
            if row.first.admits(profile.classes) and row.distance(profile.passes):
                groups.setdefault((row.first.use, row.gap), []).append(row)
        windows = self[profile] = [_window(profile, tuple(rows)) for rows in groups.values()]
        return windows


_watchlist = lru_cache(maxsize=256)(Watchlist)


def watchlist_for(rows: tuple[Spacing, ...], present: int) -> Watchlist:
    """Of the rows that can apply to code with only these classes."""
    return _watchlist(rows).among(present)


def _can_apply(row: Spacing, firsts: int, others: int) -> bool:
    lacks_watched = row.proviso is Proviso.PAST_A_WATCHED and not others & row.gap.watched
    return bool(firsts & row.first.any_of and others & row.second.any_of) and not lacks_watched
