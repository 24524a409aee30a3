"""The field of a hardware register that `s_setreg` or `s_getreg` names."""

from __future__ import annotations

from zlib import crc32

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa.hardware_registers import NUMBERS

_COUNT = 64


class RegisterField(NamedTuple):
    register: int
    """A name that is not in `NUMBERS` gets a number of its own, above those of the encoding."""
    bits: range


def selected_field(decoded: Decoded) -> RegisterField | None:
    """None for any other instruction."""
    operation = decoded.opcode.operation
    position = int(operation.startswith("s_getreg"))
    if not operation.startswith(("s_setreg", "s_getreg")) or len(decoded.operands) <= position:
        return None
    operand = decoded.operands[position]
    packed = operand.value or 0
    register, *field = operand.arguments or (packed & 63, packed >> 6 & 31, (packed >> 11 & 31) + 1)
    if isinstance(register, str):
        name = register.upper().removeprefix("HW_REG_").removeprefix("WAVE_")
        register = NUMBERS.get(name) or _COUNT + crc32(name.encode()) % 1024
    match field:
        case [int(first), int(count)]:
            return RegisterField(register % 2048, range(first, first + count))
    return RegisterField(register % 2048, range(32))
