"""Which registers a memory instruction or an export reads and writes."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import reduce
from operator import or_

from waitlens_engine.asm.decode.form import (
    DESTINATION_BANK,
    Form,
    Operands,
    bank_fields,
    fitted,
    in_banks,
)
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded, access_of
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa import registers
from waitlens_engine.isa.opcodes import COPIES, Access, Opcode, Unit
from waitlens_engine.isa.registers import EXEC, HIGH_HALVES, LOW_HALVES, M0
from waitlens_engine.isa.roles import Role, memory_roles
from waitlens_engine.isa.targets import Target

_DS_WITH_RESULT = ("_rtn", "permute", "swizzle", "append", "consume", "ordered_count")
_FLAT_SCRATCH = registers.SPECIAL["flat_scratch"]


class MemoryForm(Form):
    def __init__(self, opcode: Opcode, names: Sequence[str], target: Target) -> None:
        super().__init__(opcode, names)
        name = opcode.name
        self._access = access = access_of(opcode, self.modifiers)
        self._implicit_reads = _implicit_reads(opcode, access, target)
        if "gds" in self.modifiers or "row_en" in self.modifiers:
            self._implicit_reads |= M0
        # With SRAM ECC, a 16-bit load writes the whole register.
        self._result_half = -1 if target.has("sramecc") else _result_half(name)
        self._stored_half = _stored_half(name) if access == Access.STORE else -1
        self._is_hinted = "th" in self.modifiers and _may_return(opcode)
        self._may_name_result = access == Access.TO_LDS and opcode.unit == Unit.BUFFER
        self._writes_sources = "bvh" in name and self.count > 1
        self._usual = self._arrangement(_returns_data(opcode, self.modifiers))

    def decode(self, given: Operands, banks: int) -> Decoded:
        operands, modifiers = self.split(given)
        arrangement = self._usual
        if self._is_hinted:
            arrangement = self._arrangement(_asks_for_result(modifiers["th"]))
        elif self._may_name_result and _has_unused_result(operands):
            arrangement = self._arrangement(arrangement.returns, (Role.RESULT,))
        roles, returns, result, is_in_place, sources, data = arrangement
        if banks:
            operands = in_banks(operands, _bank_fields(self.opcode, returns), banks)
        reads, writes = self._implicit_reads, 0
        for index in sources:
            reads |= operands[index].registers
        for index in data:
            reads |= operands[index].registers & self._stored_half
        if result is not None:
            writes = operands[result].registers & self._result_half
        elif is_in_place:
            writes = operands[0].registers
            if "cmpswap" in self.opcode.name:
                writes &= writes >> writes.bit_count() // 2  # The comparand is not written back.
        if self._writes_sources:
            writes |= _written_back(self.opcode.name, operands[1])
        return Decoded(self.opcode, operands, roles, modifiers, reads, writes)

    def _arrangement(self, returns: bool, unused: tuple[Role, ...] = ()) -> _Arrangement:
        own = memory_roles(self.opcode, self._access, returns)
        roles = fitted(unused + own, self.count)
        results = [index for index, role in enumerate(roles) if role == Role.RESULT]
        return _Arrangement(
            roles,
            returns,
            results[-1] if returns and results else None,
            returns and Role.RESULT not in own and bool(roles),
            [index for index, role in enumerate(roles) if role not in (Role.RESULT, Role.DATA)],
            [index for index, role in enumerate(roles) if role == Role.DATA],
        )


class _Arrangement(NamedTuple):
    """The roles of the operands, and where those of each kind stand."""

    roles: tuple[Role, ...]
    returns: bool
    """Whether the instruction fills its first operand."""
    result: int | None
    is_in_place: bool
    """What it returns replaces its data."""
    sources: Sequence[int]
    data: Sequence[int]


def _returns_data(opcode: Opcode, modifiers: Container[str]) -> bool:
    if _may_return(opcode):
        return "glc" in modifiers or "sc0" in modifiers
    if opcode.unit == Unit.DATA_SHARE and opcode.access != Access.LOAD:
        return any(part in opcode.name for part in _DS_WITH_RESULT)
    if opcode.unit == Unit.SCALAR_MEMORY and opcode.access == Access.NONE:
        return True
    return opcode.access == Access.LOAD and "lds" not in modifiers


def _may_return(opcode: Opcode) -> bool:
    """Whether a modifier decides it."""
    return opcode.access == Access.ATOMIC and opcode.unit != Unit.DATA_SHARE


def _asks_for_result(hint: Operand) -> bool:
    return "RETURN" in hint.text.upper() or bool((hint.value or 0) & 1)


def _has_unused_result(operands: Operands) -> bool:
    """Older assemblers want a destination before the address of a buffer's copy to LDS."""
    return len(operands) > 1 and not operands[1].registers & registers.SCALAR


def _bank_fields(opcode: Opcode, returns: bool) -> tuple[int, ...]:
    if opcode.unit == Unit.BUFFER or (opcode.is_async and opcode.access == Access.TO_LDS):
        return DESTINATION_BANK, 0
    if opcode.access == Access.STORE and "addtid" in opcode.name:
        return (1,)
    return bank_fields(returns)


def _result_half(name: str) -> int:
    is_narrow = "_d16" in name and not name.endswith(("_xy", "_xyz", "_xyzw"))
    if not is_narrow or ("format" in name and "_hi" not in name):
        return -1
    return HIGH_HALVES if "_hi" in name else LOW_HALVES


def _stored_half(name: str) -> int:
    if "_d16_hi" in name:
        return HIGH_HALVES
    return LOW_HALVES if name.endswith(("_b8", "_b16", "_byte", "_short")) else -1


def _written_back(name: str, address: Operand) -> int:
    """Ray tracing instructions also update some of their sources."""
    if name.startswith("ds_bvh_stack"):
        return address.registers
    is_moved = name.startswith(("image_bvh8", "image_bvh_dual"))
    return reduce(or_, address.members[2:4], 0) if is_moved else 0


def _implicit_reads(opcode: Opcode, access: Access, target: Target) -> int:
    unit, name = opcode.unit, opcode.name
    # From gfx940 and gfx11 on, the hardware sets the scratch base, and no SGPRs hold it.
    has_scratch_base = target.generation < 11 and target.version[:2] not in ((9, 4), (9, 5))
    may_reach_scratch = unit in (Unit.FLAT, Unit.SCRATCH) or name.startswith("s_scratch")
    reads = _FLAT_SCRATCH if has_scratch_base and may_reach_scratch else 0
    if unit in (Unit.SCALAR_MEMORY, Unit.TENSOR):
        return reads
    uses_m0 = (
        (access in COPIES and not opcode.is_async)
        or unit == Unit.PARAMETER
        or name.startswith(("cluster_", "ds_append", "ds_consume"))
        or (unit == Unit.DATA_SHARE and ("addtid" in name or (access and target.generation < 9)))
        or "_block" in name
    )
    return reads | EXEC | (M0 if uses_m0 else 0)
