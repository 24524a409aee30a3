"""From a statement to a decoded instruction."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from waitlens_engine.asm.decode import flaws
from waitlens_engine.asm.decode.alu import AluForm
from waitlens_engine.asm.decode.flaws import FlawedForm
from waitlens_engine.asm.decode.form import Form
from waitlens_engine.asm.decode.memory import MemoryForm
from waitlens_engine.asm.decode.waits import WaitForm
from waitlens_engine.asm.program import Statement
from waitlens_engine.ir.decoded import Decoded, Flaw
from waitlens_engine.isa import waits
from waitlens_engine.isa.opcodes import Unit, classify
from waitlens_engine.isa.spellings import WITH_CARRY_BEFORE_GFX9
from waitlens_engine.isa.targets import Target

_MOST_FORMS = 1 << 12
"""Each half-typed line makes a new one."""
_name_of = attrgetter("name")


class Decoder:
    def __init__(self, target: Target, wave_size: int) -> None:
        self._target = target
        self._wave_size = wave_size
        self._forms: dict[tuple[str, ...], Form] = {}

    def decode(self, statement: Statement, banks: int) -> Decoded:
        """`banks` is the immediate of the last `s_set_vgpr_msb`."""
        given = statement.operands
        key = statement.mnemonic, *map(_name_of, given)
        form = self._forms.get(key)
        if form is None:
            if len(self._forms) == _MOST_FORMS:
                self._forms.clear()
            form = self._forms[key] = self._form(statement.mnemonic, key[1:])
        decoded = form.decode(given, banks)
        return _joined(decoded, self.decode(statement.dual, banks)) if statement.dual else decoded

    def _form(self, mnemonic: str, names: Sequence[str]) -> Form:
        opcode, target = classify(mnemonic), self._target
        if target.generation < 9 and opcode.operation in WITH_CARRY_BEFORE_GFX9:
            opcode = opcode._replace(operation=WITH_CARRY_BEFORE_GFX9[opcode.operation])
        is_alu = opcode.unit in (Unit.SCALAR_ALU, Unit.VECTOR_ALU)
        is_wait = mnemonic in waits.WAIT_INSTRUCTIONS and not waits.waits_for_all(mnemonic, target)
        flaw = flaws.flaw_of(opcode, target, is_wait or not is_alu)
        if flaw is None and len(names) < (1 if is_wait else flaws.fewest_operands(opcode)):
            flaw = Flaw("syntax-error", f"`{opcode.name}` lacks operands.")
        if flaw:
            is_indexing = opcode.name.startswith(flaws.INDEXING)
            known = AluForm(opcode, names, target, self._wave_size) if is_indexing else None
            return FlawedForm(opcode, names, flaw, known)
        if is_wait:
            return WaitForm(opcode, names, target)
        if is_alu:
            return AluForm(opcode, names, target, self._wave_size)
        return MemoryForm(opcode, names, target)


def _joined(first: Decoded, second: Decoded) -> Decoded:
    first.dual, first.flaw = second, first.flaw or second.flaw
    first.reads |= second.reads
    first.writes |= second.writes
    first.touches |= second.touches
    return first
