"""Which registers of an instruction a row of the table is about."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter

from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.ir.register_fields import selected_field
from waitlens_engine.isa.hardware_registers import MODE
from waitlens_engine.isa.opcodes import Unit, classify
from waitlens_engine.isa.registers import VCC, whole
from waitlens_engine.isa.roles import Role, alu_roles
from waitlens_engine.isa.wait_states.terms import Side, Use

_LAST_RESULT = Role.MASK_RESULT
_MATRIX_ROLES = (Role.RESULT, Role.SOURCE0, Role.SOURCE1, Role.ACCUMULATOR)
# These keep some bits or lanes of their result, though their signatures do not say so.
_KEEPING = ("v_cvt_pk_fp8", "v_cvt_pk_bf8", "v_cvt_sr_", "v_permlane16", "v_permlanex16")


def registers_of(decoded: Decoded, side: Side) -> int:
    return GETTERS[side.use](decoded) & side.within


def _results(decoded: Decoded) -> int:
    if decoded.roles == _MATRIX_ROLES:
        return decoded.operands[0].registers
    found = 0
    for operand, role in zip(decoded.operands, decoded.roles, strict=True):
        if role > _LAST_RESULT:
            break
        found |= operand.registers
    if decoded.dual:
        return found | _results(decoded.dual)
    # An atomic returns its result in its data, and a copy to LDS may name a result that it lacks.
    is_alu = decoded.opcode.unit <= Unit.VECTOR_ALU
    return found if is_alu else (found or decoded.registers(Role.DATA)) & whole(decoded.writes)


def _named_sources(decoded: Decoded, but: Role | None = None) -> int:
    found = 0
    for operand, role in zip(decoded.operands, decoded.roles, strict=True):
        if role > _LAST_RESULT and role is not but:
            found |= operand.registers
    return found


def _sources(decoded: Decoded, but: Role | None = None) -> int:
    found = _named_sources(decoded, but)
    if _updates_result(decoded.opcode.operation):
        found |= decoded.registers(Role.RESULT)
    return found | _sources(decoded.dual, but) if decoded.dual else found


@lru_cache(maxsize=4096)
def _updates_result(operation: str) -> bool:
    opcode = classify(operation)
    is_alu = opcode.unit in (Unit.SCALAR_ALU, Unit.VECTOR_ALU)
    return is_alu and (alu_roles(opcode).updates or operation.startswith(_KEEPING))


def _accumulator_role(decoded: Decoded) -> Role:
    if _updates_result(decoded.opcode.operation):
        return Role.RESULT
    return Role.SOURCE2 if decoded.opcode.operation.startswith("v_dot") else Role.ACCUMULATOR


def _accumulator(decoded: Decoded) -> int:
    if decoded.roles == _MATRIX_ROLES:
        return decoded.operands[3].registers
    return decoded.registers(_accumulator_role(decoded))


def _factors(decoded: Decoded) -> int:
    if decoded.roles == _MATRIX_ROLES:
        return decoded.operands[1].registers | decoded.operands[2].registers
    if decoded.opcode.operation.startswith("v_wmma"):
        # Its scales are no factors, since a prefix reads them before it starts.
        return decoded.registers(Role.SOURCE0) | decoded.registers(Role.SOURCE1)
    if decoded.opcode.operation.startswith(("v_dot", "v_smfmac", "v_swmmac")):
        return _named_sources(decoded, _accumulator_role(decoded))
    return _sources(decoded, Role.ACCUMULATOR)


def _mask(decoded: Decoded) -> int:
    if decoded.opcode.operation.startswith("v_div_fmas"):
        return decoded.reads & VCC
    found = decoded.registers(Role.MASK_SOURCE)
    return found | _mask(decoded.dual) if decoded.dual else found


@lru_cache(maxsize=4096)
def _values(decoded: Decoded) -> int:
    """It is asked of each `v_cndmask` after its comparison, and those lines repeat."""
    return _sources(decoded, Role.MASK_SOURCE)


def _hardware_register(decoded: Decoded) -> int:
    field = selected_field(decoded)
    return 1 << (MODE if field is None else field.register)


GETTERS: dict[Use, Callable[[Decoded], int]] = {
    Use.NONE: lambda decoded: 1,
    Use.RESULTS: _results,
    Use.WRITES: attrgetter("writes"),
    Use.SOURCES: _sources,
    Use.READS: attrgetter("reads"),
    Use.TOUCHES: lambda decoded: decoded.reads | decoded.writes,
    Use.ACCUMULATOR: _accumulator,
    Use.FACTORS: _factors,
    Use.MASK: _mask,
    Use.VALUES: _values,
    Use.FIRST_SOURCE: lambda decoded: decoded.registers(Role.SOURCE0),
    Use.LANE_SELECT: lambda decoded: decoded.registers(Role.LANE_SELECT),
    Use.ADDRESS: lambda decoded: decoded.registers(Role.ADDRESS),
    Use.DATA: lambda decoded: decoded.registers(Role.DATA),
    Use.HARDWARE_REGISTER: _hardware_register,
}
