"""A form is all that a mnemonic and the names among its operands decide.

A kernel has thousands of different lines, but only dozens of forms.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from waitlens_engine.ir.decoded import NO_MODIFIERS, Decoded
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa import registers
from waitlens_engine.isa.opcodes import Opcode
from waitlens_engine.isa.roles import Role

Operands: TypeAlias = tuple[Operand, ...]

DESTINATION_BANK = 3
"""Its field in the immediate of `s_set_vgpr_msb`, after those of src0, src1 and src2."""

_NAMED_OPERANDS = frozenset(
    {"off", "null", "hwreg", "sendmsg", "gpr_idx", "lds_direct", "pops_exiting_wave_id"}
    | {f"{space}_{end}" for space in ("shared", "private") for end in ("base", "limit")}
)
_NAMED_FAMILIES = ("src_", "mrt", "pos", "param", "prim", "dual_src_blend")


class Form:
    def __init__(self, opcode: Opcode, names: Sequence[str]) -> None:
        """`names` has the `Operand.name` of each that is written."""
        self.opcode = opcode
        self.positions = [index for index, name in enumerate(names) if not is_modifier(name)]
        """Of the operands that are no modifiers."""
        self.count = len(self.positions)
        # Of a modifier that is given twice, the assembler keeps the last.
        self.modifiers = {
            name.removesuffix("_sat"): index
            for index, name in enumerate(names)
            if is_modifier(name)
        }
        self._has_modifiers_last = self.positions == list(range(self.count))

    def decode(self, given: Operands, banks: int) -> Decoded:
        """`banks` is the immediate of the last `s_set_vgpr_msb`."""
        raise NotImplementedError

    def split(self, given: Operands) -> tuple[Operands, Mapping[str, Operand]]:
        if not self.modifiers:
            return given, NO_MODIFIERS
        modifiers = {}
        for name, index in self.modifiers.items():
            modifiers[name] = given[index]
        if self._has_modifiers_last:
            return given[: self.count], modifiers
        return tuple([given[index] for index in self.positions]), modifiers


def is_modifier(name: str) -> bool:
    """Of an `Operand.name`."""
    return bool(name) and name not in _NAMED_OPERANDS and not name.startswith(_NAMED_FAMILIES)


def fitted(roles: tuple[Role, ...], count: int) -> tuple[Role, ...]:
    return roles[:count] + (Role.OTHER,) * (count - len(roles))


def bank_fields(results: int) -> tuple[int, ...]:
    """For each operand of an instruction that has its results first."""
    return (DESTINATION_BANK,) * results + (0, 1, 2)


def in_banks(operands: Operands, fields: tuple[int, ...], banks: int) -> Operands:
    """`banks` holds two high bits of a register's number in each field, lowest first."""
    moved = list(operands)
    for index, (operand, field) in enumerate(zip(operands, fields, strict=False)):
        if operand.registers & registers.VECTOR:
            shift = 2 * 256 * (banks >> 2 * field & 3)
            moved[index] = operand._replace(registers=operand.registers << shift)
    return tuple(moved)
