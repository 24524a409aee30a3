"""Which code addresses registers may hold, for long branches, calls and returns.

Only the low word of an address is followed.
"""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Hashable
from typing import TypeAlias

from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.asm.program import Passage, Statement
from waitlens_engine.base.enums import Enum
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.operands import Address
from waitlens_engine.isa.registers import lowest


class Counted(NamedTuple):
    """So many bytes after an `s_getpc`."""

    passage: Passage
    origin: Statement
    distance: int


class Distance(NamedTuple):
    """`label - anchor + addend`. With no anchor, the assembler counts from the operand's place."""

    address: Address
    is_absolute_value: bool = False
    """Generators take that, and then add or subtract by the sign."""


class Labelled(NamedTuple):
    """A label, as an absolute address or as a distance that was added to a program counter."""

    address: Address
    base: Counted | None


class After(NamedTuple):
    """A return address: what follows the block that made the call."""

    caller: Block


class Computed(Enum):
    SOMEWHERE = "an address in this file's code, plus something unknown"


Pointer: TypeAlias = Counted | Distance | Labelled | After | Computed | int | None
"""None is any value at all."""
Holder: TypeAlias = tuple[int, int]
"""A register, and for a vector register the lane that a pointer is spilled to."""
Pointers: TypeAlias = frozenset[tuple[Holder, frozenset[Pointer]]]
"""Each holder with the values that it may have. Of other registers nothing is known."""

NO_POINTERS: Pointers = frozenset()
UNKNOWN: frozenset[Pointer] = frozenset({None})


def held_in(pointers: Pointers, pair: int) -> frozenset[Pointer]:
    wanted = lowest(pair), 0
    for holder, values in pointers:
        if holder == wanted:
            return values
    return UNKNOWN


def merged(left: Pointers, right: Pointers) -> Pointers:
    if left == right:
        return left
    known, more = dict(left), dict(right)
    both = ((each, _either(known.get(each), more.get(each))) for each in known.keys() | more.keys())
    return frozenset([(holder, values) for holder, values in both if values != UNKNOWN])


def _either(
    left: frozenset[Pointer] | None, right: frozenset[Pointer] | None
) -> frozenset[Pointer]:
    """Values that differ only by a number become unknown, so that loops settle."""
    if left and left == right:
        return left
    result: set[Pointer] = set() if left and right else {None}
    left, right = left or frozenset(), right or frozenset()
    kinds = Tally(map(_kind, left | right))
    for value in left ^ right:
        if isinstance(value, int) or kinds[_kind(value)] > 1:
            value = Computed.SOMEWHERE if isinstance(value, Counted | Labelled) else None
        result.add(value)
    return left | result


def _kind(value: Pointer) -> Hashable:
    if isinstance(value, Counted):
        return value.origin
    return (value.address.label, value.address.anchor) if isinstance(value, Distance) else value


def origins_in(pointers: Pointers) -> frozenset[Statement]:
    """Each `s_getpc` whose own register still holds an address counted from it."""
    return frozenset(
        value.origin
        for (register, _), values in pointers
        for value in values
        if isinstance(value, Counted) and register == lowest(value.origin.operands[0].registers)
    )


def with_return_address(pointers: Pointers, call: Instruction, caller: Block) -> Pointers:
    link = call.writes
    kept = [entry for entry in pointers if not entry[0][0] & link]
    return frozenset([*kept, ((lowest(link), 0), frozenset([After(caller)]))])


def without(pointers: Pointers, overwritten: int) -> Pointers:
    return frozenset([entry for entry in pointers if not entry[0][0] & overwritten])
