"""One instruction of either language, apart from its place. Equal lines share one."""

from __future__ import annotations

from collections.abc import Container, Mapping

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa.counters import Wait
from waitlens_engine.isa.opcodes import Access, Opcode
from waitlens_engine.isa.roles import Role

NO_MODIFIERS: Mapping[str, Operand] = {}


class Flaw(NamedTuple):
    """Why an instruction cannot be judged, as the code and the message of a finding."""

    code: str
    message: str
    may_write: bool = True
    """False if code that is not analysed is still known to leave the registers alone."""


class Decoded:
    """It never changes once its maker hands it out, and compares by identity."""

    __slots__ = (
        "dual",
        "flaw",
        "modifiers",
        "opcode",
        "operands",
        "reads",
        "roles",
        "touches",
        "wait",
        "writes",
    )

    def __init__(
        self,
        opcode: Opcode,
        operands: tuple[Operand, ...],
        roles: tuple[Role, ...],
        modifiers: Mapping[str, Operand],
        reads: int,
        writes: int,
    ) -> None:
        self.opcode = opcode
        self.operands = operands
        """In the assembler's order, without modifiers, and with a vcc that was left out put in."""
        self.roles = roles
        """One for each operand."""
        self.modifiers = modifiers
        """By their names in assembly: `offset`, `glc`, `op_sel`, `row_shr`, `dst_sel`."""
        self.reads = reads
        """All the registers that it reads, the implicit ones too."""
        self.writes = writes
        self.touches = reads | writes
        self.dual: Decoded | None = None
        """The second half of `a :: b`. The first half's registers are those of both."""
        self.wait: Wait | None = None
        """The counts of a wait instruction."""
        self.flaw: Flaw | None = None

    @property
    def access(self) -> Access:
        return access_of(self.opcode, self.modifiers)

    @property
    def may_write_anything(self) -> bool:
        """Code that could not be followed may. A line with a mistake is left out instead."""
        return self.flaw is not None and self.flaw.code == "not-analysed" and self.flaw.may_write

    def operand(self, role: Role) -> Operand | None:
        """The first that has this role."""
        return self.operands[self.roles.index(role)] if role in self.roles else None

    def registers(self, *roles: Role) -> int:
        """Those of all the operands that have one of these roles."""
        found = 0
        for operand, role in zip(self.operands, self.roles, strict=True):
            if role in roles:
                found |= operand.registers
        return found

    def number(self, modifier: str, default: int = 0) -> int:
        """The value of a modifier such as `offset:16`."""
        found = self.modifiers.get(modifier)
        return default if found is None or found.value is None else found.value


def access_of(opcode: Opcode, modifiers: Container[str]) -> Access:
    """Before gfx940, a modifier turns a load into a copy to LDS."""
    return Access.TO_LDS if "lds" in modifiers and opcode.access == Access.LOAD else opcode.access
