"""From statements to instructions, each with its effects under the mode that it runs in."""

from __future__ import annotations

from typing import TypeAlias

from waitlens_engine.analysis.code.conduct import Conduct
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.modes import SETTING_MODES, Mode, mode_after
from waitlens_engine.analysis.counters.effects import Effects
from waitlens_engine.asm.decode.decoder import Decoder
from waitlens_engine.asm.decode.flaws import INDEXING
from waitlens_engine.asm.program import UNREAD, Passage, Statement
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded, Flaw
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa.counters import Event
from waitlens_engine.isa.opcodes import Unit
from waitlens_engine.isa.targets import Target

_Line: TypeAlias = tuple[Decoded, Conduct, bool, tuple[Operand, ...]]
"""What equal statements share, whether they are rare, and their operands, to keep those alive."""


class Lowered(NamedTuple):
    instructions: list[Instruction]
    acting: list[Instruction]
    """Those that are not plain."""
    rare: list[Instruction]
    """Those that are flawed, signal, set a mode, or compute with an address of code."""
    mode_after: Mode


class Lowering:
    def __init__(self, target: Target, wave_size: int) -> None:
        self.target = target
        self.wave_size = wave_size
        """For functions that do not state their own."""
        self._decoders = {size: Decoder(target, size) for size in (32, 64)}
        self._effects = Effects(target)
        self._lines: dict[Mode, dict[tuple[str, int], _Line]] = {}

    def lower(self, passage: Passage, statements: list[Statement], mode: Mode) -> Lowered:
        instructions, acting, rare = [], [], []
        known, singled_out = self._lines.setdefault(mode, {}), mode.flat_to_lds
        for statement in statements:
            if statement.dual or (singled_out and statement in singled_out):
                line = self._line(statement, mode, statement in singled_out)
            else:
                # The reader gives equal lines one tuple, and its identity is far quicker to hash.
                key = statement.mnemonic, id(statement.operands)
                line = known.get(key) or known.setdefault(key, self._line(statement, mode, False))
            decoded, conduct, is_rare, _ = line
            instruction = Instruction(passage, statement, decoded, conduct)
            instructions.append(instruction)
            if not conduct.is_plain:
                acting.append(instruction)
            if is_rare:
                rare.append(instruction)
                if decoded.opcode.operation in SETTING_MODES:
                    mode = mode_after(instructions, mode)
                    known = self._lines.setdefault(mode, {})
        return Lowered(instructions, acting, rare, mode)

    def next_version(self) -> None:
        self._lines = {}
        self._effects.next_version()

    def _line(self, statement: Statement, mode: Mode, may_reach_lds: bool) -> _Line:
        decoded = self._decoders[mode.wave_size].decode(statement, mode.banks)
        if decoded.flaw:
            return decoded, _flawed(decoded, decoded.flaw), True, statement.operands
        if decoded.wait is None:
            conduct = self._effects.of(decoded, mode, may_reach_lds)
        else:
            conduct = Conduct()
            conduct.is_plain, conduct.wait = False, decoded.wait
        opcode = decoded.opcode
        is_rare = opcode.event is Event.GDS or (
            opcode.unit is Unit.SCALAR_ALU
            and (
                conduct.synchronises or opcode.operation in SETTING_MODES or takes_address(decoded)
            )
        )
        return decoded, conduct, is_rare, statement.operands


def takes_address(decoded: Decoded) -> bool:
    return decoded.opcode.operation == "s_getpc_b64" or bool(labels_in(decoded))


def labels_in(decoded: Decoded) -> list[str]:
    """Those whose addresses a scalar instruction computes with."""
    labels = []
    if decoded.opcode.unit is Unit.SCALAR_ALU and not decoded.opcode.transfer:
        for operand in decoded.operands:
            if address := operand.address:
                labels += [address.label, address.anchor] if address.anchor else [address.label]
    return labels


def _flawed(decoded: Decoded, flaw: Flaw) -> Conduct:
    name, conduct = decoded.opcode.name, Conduct()
    conduct.is_plain = False
    conduct.synchronises = True
    conduct.hides_code = flaw.code == "not-analysed" and not name.startswith(INDEXING)
    # The reader reports gaps, and the flow graph reports data that a path reaches.
    conduct.flaw = None if name in UNREAD else flaw
    return conduct
