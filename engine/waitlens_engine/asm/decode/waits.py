"""The counts of a wait instruction."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.asm.decode.form import Form, Operands, fitted
from waitlens_engine.ir.decoded import Decoded, Flaw
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Opcode
from waitlens_engine.isa.roles import Role
from waitlens_engine.isa.targets import Target


class WaitForm(Form):
    def __init__(self, opcode: Opcode, names: Sequence[str], target: Target) -> None:
        super().__init__(opcode, names)
        self._roles = fitted((Role.SOURCE0, Role.SOURCE1), self.count)
        self._target = target

    def decode(self, given: Operands, banks: int) -> Decoded:
        operands, modifiers = self.split(given)
        reads = operands[0].registers if operands else 0
        decoded = Decoded(self.opcode, operands, self._roles, modifiers, reads, 0)
        try:
            decoded.wait = _counts(decoded, self._target)
        except ValueError as error:
            decoded.flaw = Flaw("syntax-error", str(error))
        return decoded


def _counts(wait: Decoded, target: Target) -> dict[Counter, int]:
    name = wait.opcode.name
    if not wait.modifiers:
        immediate = wait.operands[-1].value
        if immediate is None:
            raise ValueError(f"The count of `{name}` is not a constant.")
        # A register's value is added to the count, so with one nothing is certain.
        return {} if wait.reads else waits.decode(name, immediate, target)
    if wait.operands:
        raise ValueError(f"`{wait.operands[0].text}` is not a count that `{name}` takes.")
    counts = {}
    for field, operand in wait.modifiers.items():
        counter = waits.field_names(name, target).get(field)
        if counter is None and name in waits.ALU_WAITS:
            continue
        if counter is None or operand.value is None:
            raise ValueError(f"`{operand.text}` is not a count that `{name}` takes.")
        largest = target.largest[counter]
        if 0 <= operand.value < largest:
            counts[counter] = operand.value
        elif operand.value != largest and not operand.name.endswith("_sat"):
            raise ValueError(f"`{operand.text}` is out of range: the counter holds {largest}.")
    return counts
