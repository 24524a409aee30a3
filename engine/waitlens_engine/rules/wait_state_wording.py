"""How findings, notes and hover speak of a row of the table of wait states."""

from __future__ import annotations

from waitlens_engine.isa.wait_states import classes
from waitlens_engine.isa.wait_states.terms import Proviso, Spacing, Use

_WRITING = (Use.RESULTS, Use.WRITES)
_NOT_REGISTERS = (Use.NONE, Use.HARDWARE_REGISTER)
_UNITS = {
    classes.ANY: "wait state",
    classes.VALU: "VALU instruction",
    classes.ALU_WRITING_SCALAR: "scalar write",
}


def clash(row: Spacing, registers: str, first: str, second: str) -> str:
    """`second reads v1 too soon after first writes it`. `registers` are those that they share."""
    if row.first.use in _NOT_REGISTERS:
        return f"{second} comes too soon after {first}"
    if row.second.use in _NOT_REGISTERS:
        return f"{second} comes too soon after {first} {_verb(row.first.use)} `{registers}`"
    later, earlier = _verb(row.second.use), _verb(row.first.use)
    return f"{second} {later} `{registers}` too soon after {first} {earlier} it"


def is_distance(row: Spacing) -> bool:
    """Whether a count tells the whole of it."""
    return bool(row.gap.counted) and row.proviso not in _UNCOUNTED


def demand(row: Spacing, needed: int, found: int) -> str:
    """A clause with the distance needed and the distance found."""
    if row.proviso is Proviso.OWN_WAIT_TOO_WEAK:
        return f"its own wait on `va_vdst` is too weak at a distance of {counted(row, found)}"
    if row.gap.is_clause:
        return "they stand in one clause, which the hardware may replay since XNACK is on"
    if not is_distance(row):
        return "nothing between them ends the hazard"
    there = "is none" if not found else "is 1" if found == 1 else f"are {found}"
    return f"{counted(row, needed)} must stand between them, and there {there}"


def counted(row: Spacing, count: int) -> str:
    return f"{count} {_UNITS[row.gap.counted]}{'s' * (count != 1)}"


def citation(row: Spacing) -> str:
    return f"The rule for {row.title} is from {row.source.value}."


_UNCOUNTED = (Proviso.SPLIT_BY_EXEC, Proviso.OWN_WAIT_TOO_WEAK)


def _verb(use: Use) -> str:
    return "writes" if use in _WRITING else "uses" if use is Use.TOUCHES else "reads"
