"""What is wrong with a mnemonic, or keeps its instruction from being judged."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.asm.decode.form import Form, Operands
from waitlens_engine.asm.program import INERT_GAP, UNREAD
from waitlens_engine.ir.decoded import NO_MODIFIERS, Decoded, Flaw
from waitlens_engine.isa import mnemonics
from waitlens_engine.isa.opcodes import Access, Opcode, Transfer, Unit
from waitlens_engine.isa.targets import Target

INDEXING = ("s_set_gpr_idx_on", "s_movrel", "v_movrel", "v_swaprel")
"""These choose registers at run time. Their own operands are still known."""

_TYPED = r".*_(b|f|i|u|bf|fp|iu)\d+(_[a-z0-9]+)?$"


class FlawedForm(Form):
    def __init__(
        self, opcode: Opcode, names: Sequence[str], flaw: Flaw, known: Form | None
    ) -> None:
        """`known` decodes as much of it as is known, if anything is."""
        super().__init__(opcode._replace(transfer=Transfer.NEXT, operation=""), names)
        if not (known or names) and _is_half_typed(opcode.name):
            flaw = Flaw("syntax-error", f"`{opcode.name}` is not a whole instruction.")
        self._flaw = flaw
        self._known = known

    def decode(self, given: Operands, banks: int) -> Decoded:
        if self._known:
            decoded = self._known.decode(given, banks)
        else:
            decoded = Decoded(self.opcode, (), (), NO_MODIFIERS, 0, 0)
        decoded.flaw = self._flaw
        return decoded


def flaw_of(opcode: Opcode, target: Target, bears_on_counters: bool) -> Flaw | None:
    name = opcode.name
    if name.startswith(INDEXING):
        cause = "chooses its registers at run time, so uses of those are not checked"
        return Flaw("not-analysed", f"`{name}` {cause}. Name the registers directly to mend that.")
    if bears_on_counters and mnemonics.is_lacking(name, target):
        cause = f"is not an instruction of {target.name}, so what it does is not known"
        return Flaw("not-analysed", f"`{name}` {cause}. Is the processor right?")
    if mnemonics.is_known(name) or (opcode.unit != Unit.OTHER and _is_plausible(name)):
        return None
    if opcode.unit != Unit.OTHER:
        return Flaw("syntax-error", f"`{name}` is not an instruction.")
    cause = "is neither an instruction nor a macro, so what it does is not known"
    return Flaw("not-analysed", f"`{name}` {cause}. Is an include missing?", name != INERT_GAP)


def fewest_operands(opcode: Opcode) -> int:
    if opcode.unit in (Unit.VECTOR_ALU, Unit.SCALAR_ALU):
        # A lone immediate may be optional.
        fewest = mnemonics.fewest_operands(opcode.name)
        if fewest > 1:
            return fewest
    if opcode.transfer not in (Transfer.NEXT, Transfer.END):
        return 1
    if opcode.access in (Access.LOAD, Access.STORE):
        has_one = "addtid" in opcode.name or "src2" in opcode.name or opcode.unit == Unit.PARAMETER
        return 1 if has_one else 2
    return 0


def _is_half_typed(name: str) -> bool:
    return name not in UNREAD and not mnemonics.is_known(name) and _begins_a_mnemonic(name)


def _is_plausible(name: str) -> bool:
    """Whether an unknown mnemonic looks like one that is newer than LLVM 22."""
    plain = mnemonics.plain_mnemonic(name)
    return bool(re.match(_TYPED, plain)) and not _begins_a_mnemonic(plain, within_a_word=True)


def _begins_a_mnemonic(text: str, within_a_word: bool = False) -> bool:
    return any(
        known.startswith(text) and not (within_a_word and known.startswith(f"{text}_"))
        for known in mnemonics.mnemonics_of(None)
    )
