"""Which registers an ALU instruction reads and writes."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.asm.decode.form import Form, Operands, bank_fields, fitted, in_banks
from waitlens_engine.ir.decoded import NO_MODIFIERS, Decoded
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa import registers
from waitlens_engine.isa.opcodes import Opcode
from waitlens_engine.isa.roles import RESULTS, Role, alu_roles
from waitlens_engine.isa.spellings import WITH_CARRY_BEFORE_GFX9
from waitlens_engine.isa.targets import Target

_MASKS = (Role.MASK_RESULT, Role.MASK_SOURCE)
_HIGH_LANES = registers.SPECIAL["vcc_hi"] | registers.SPECIAL["exec_hi"]
_VCC = {32: Operand("vcc_lo", registers.SPECIAL["vcc_lo"]), 64: Operand("vcc", registers.VCC)}


class AluForm(Form):
    def __init__(
        self, opcode: Opcode, names: Sequence[str], target: Target, wave_size: int
    ) -> None:
        super().__init__(opcode, names)
        roles, updates, reads, writes = alu_roles(opcode)
        names = [names[index] for index in self.positions]
        masks = [index for index, role in enumerate(roles) if role in _MASKS]
        results = sum(role in RESULTS for role in roles)
        self._vcc = _VCC[wave_size]
        self._left_out: list[int] = []
        """Where the text leaves out vcc."""
        if masks and self.count == len(roles) - len(masks):
            if writes & registers.EXEC and target.generation >= 10:
                roles, results = roles[1:], 0  # From gfx10 on, `v_cmpx` writes only EXEC.
            else:
                self._left_out = masks
        elif opcode.operation in WITH_CARRY_BEFORE_GFX9 and self.count == 4:
            roles, results = (*RESULTS, Role.SOURCE0, Role.SOURCE1), 2
        for index in self._left_out:
            names.insert(index, "")
        indices = tuple(range(len(names)))
        self._roles = fitted(roles, len(names))
        self._results, self._sources = indices[:results], indices[0 if updates else results :]
        if any(names[index].endswith("lds_direct") for index in self._sources):
            reads |= registers.M0
        lanes = -1 if wave_size == 64 else ~_HIGH_LANES
        self._implicit = reads & lanes, writes & lanes
        self._bank_fields = bank_fields(1 if "swap" in opcode.name else results)
        self._writes_whole = target.has("d16-write-vgpr32")

    def decode(self, given: Operands, banks: int) -> Decoded:
        operands, modifiers = self.split(given) if self.modifiers else (given, NO_MODIFIERS)
        for index in self._left_out:
            operands = (*operands[:index], self._vcc, *operands[index:])
        if banks:
            operands = in_banks(operands, self._bank_fields, banks)
        reads, writes = self._implicit
        for index in self._results:
            writes |= operands[index].registers
        for index in self._sources:
            reads |= operands[index].registers
        if self._writes_whole:
            reads, writes = registers.whole(reads), registers.whole(writes)
        return Decoded(self.opcode, operands, self._roles, modifiers, reads, writes)
