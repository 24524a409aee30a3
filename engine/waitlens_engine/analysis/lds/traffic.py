"""What one block does with LDS, in the roughest terms. It is asked of every block of a kernel."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.lds.events import MARKING, LdsEvent, reader_for
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.opcodes import Access, Unit
from waitlens_engine.isa.registers import M0

_APERTURES = ("shared_base", "src_shared_base")
_PARAMETER = Unit.PARAMETER
_READER = reader_for(frozenset())


class Traffic(NamedTuple):
    kinds: frozenset[LdsEvent] = frozenset()
    """Its different accesses, and the halves of its barriers."""
    accesses: int = 0
    writes_lds: bool = False
    writes_by_flat: bool = False
    orders_otherwise: bool = False
    """Whether it may tell other waves of its progress by more than the workgroup's barrier."""
    hides_code: bool = False


_NONE = Traffic()


def traffic_in(code: Code) -> Traffic:
    return _traffic(code, ()) if code.acting else _NONE


def traffic_with_operands(code: Code) -> Traffic:
    """Where an ALU instruction can take an operand from LDS, the plain ones must be read too."""
    return _traffic(code, [each for each in code.instructions if each.reads & M0 and each.is_plain])


def names_the_aperture(code: Code) -> bool:
    """A FLAT address in LDS is made from it."""
    operands = (operand for each in code.instructions for operand in each.decoded.operands)
    return any(operand.name in _APERTURES for operand in operands)


def _traffic(code: Code, plain: Sequence[Instruction]) -> Traffic:
    accesses, others = [], [*plain]
    for each in code.acting:
        if each.reads_lds or each.writes_lds or each.is_generic:
            accesses.append(each)
        elif each.synchronises or each.opcode.unit is _PARAMETER:
            others.append(each)
    if not (accesses or others):
        return _NONE
    # These answers are the same for all the instructions that share a conduct.
    unlike = {each.conduct: each for each in accesses}.values()
    found = [event for each in (*unlike, *others) for event in _READER.events_of(each)]
    return Traffic(
        frozenset([event for event in found if event.act in MARKING]),
        len(accesses),
        any(each.writes_lds for each in unlike),
        any(each.is_generic and each.access != Access.LOAD for each in unlike),
        any(_orders_otherwise(each) for each in (*unlike, *others) if each.synchronises),
        code.may_write_anything,
    )


def _orders_otherwise(instruction: Instruction) -> bool:
    """Exact counts are worked out only across whole barriers, so a split one counts too."""
    if instruction.hides_code or instruction.barrier_id is not None:
        return True
    return bool(instruction.issues) and not instruction.writes_lds
