"""What each register holds inside one block, in terms of the registers at the block's start.

Nothing is worked out until it is asked for. A register is one 32-bit register, as a set.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from waitlens_engine.analysis.values.on_demand import OnDemand
from waitlens_engine.analysis.values.terms import ONES, Leaf, Term, Value, apply, leaf
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa.arithmetic import Formula, Operator, arithmetic_table
from waitlens_engine.isa.formulas import parsed
from waitlens_engine.isa.opcodes import Unit
from waitlens_engine.isa.registers import EXEC, LOW_HALVES, SCC, SPECIAL, VECTOR, lowest, whole
from waitlens_engine.isa.roles import SOURCES, Role

_EXEC_LO, _EXEC_HI = SPECIAL["exec_lo"], SPECIAL["exec_hi"]
_ROLES = {"a": SOURCES[0], "b": SOURCES[1], "c": SOURCES[2], "d": Role.RESULT}
_IGNORING_EXEC = ("v_readlane_b32", "v_readfirstlane_b32", "v_writelane_b32")
_SELECTORS = {"a": "src0_sel", "b": "src1_sel"}
_SELECTIONS = {
    **{f"BYTE_{byte}": (8 * byte, 0xFF) for byte in range(4)},
    **{"WORD_0": (0, 0xFFFF), "WORD_1": (16, 0xFFFF), "DWORD": (0, ONES)},
}
_SMALLEST_INLINE_CONSTANT = -16
# Each branch is taken if its register is 0, or if it is not.
_BRANCHES = {
    **{"s_cbranch_scc0": ("scc", True), "s_cbranch_scc1": ("scc", False)},
    **{"s_cbranch_vccz": ("vcc", True), "s_cbranch_vccnz": ("vcc", False)},
    **{"s_cbranch_execz": ("exec", True), "s_cbranch_execnz": ("exec", False)},
}


class Written(NamedTuple):
    """One register, as one instruction leaves it."""

    node: int | None
    """Tells the nodes of a function apart. It is None within one block."""
    offset: int
    register: int


class _NoFormulaError(Exception):
    pass


def input_of(register: int) -> Term:
    return leaf(Leaf.INPUT, register, not register & VECTOR)


class BlockValues(OnDemand[tuple[int, int, bool], Value]):
    """An offset is the index of an instruction. The block's length stands for its end."""

    def __init__(
        self, instructions: Sequence[Decoded], wave_size: int, clears_high_half: bool = False
    ) -> None:
        """Before gfx10, a 16-bit result clears the rest of its register."""
        super().__init__()
        self._clears_high_half = clears_high_half
        self.instructions = instructions
        self._is_wide = wave_size == 64
        # An instruction that cannot be judged may write any register.
        self._writes = [
            -1 if each.flaw and each.may_write_anything else each.writes for each in instructions
        ]
        self._writers: dict[int, list[int]] = {}

    def of(self, instructions: Sequence[Decoded]) -> BlockValues:
        """Those of other instructions, on the same processor."""
        return BlockValues(instructions, 64 if self._is_wide else 32, self._clears_high_half)

    def before(self, offset: int, register: int) -> Value:
        """In every lane, active or not."""
        writer = self.last_writer(offset, register)
        return input_of(register) if writer < 0 else self._result((writer, register, True))

    def read(self, offset: int, operand: Operand, word: int = 0) -> Value | None:
        """A word of an operand, in the lanes that are active at this instruction.

        None for what is no plain integer: a float, a half register, `-v1` or `vccz`.
        """
        if operand.registers:
            register = lowest(operand.registers) << 2 * word
            is_plain = operand.text[0].isalpha() and not operand.text.endswith((")", "z"))
            is_whole = operand.registers & register == register
            return self.in_active_lanes(offset, register) if is_plain and is_whole else None
        if operand.address:
            return None if word else leaf(Leaf.LABEL, operand.address)
        if operand.name == "null":
            return 0
        if operand.name.endswith(("_base", "_limit")):
            return leaf(Leaf.NAMED, (operand.name.removeprefix("src_"), word))
        if operand.name or operand.value is None:
            return None
        # How a negative literal is widened depends on the instruction.
        is_sure = not word or operand.value >= _SMALLEST_INLINE_CONSTANT
        return operand.value >> 32 * word & ONES if is_sure else None

    def in_active_lanes(self, offset: int, register: int) -> Value:
        writer = self.last_writer(offset, register)
        if writer > self.last_writer(offset, EXEC):
            return self._result((writer, register, False))
        return self.before(offset, register)

    def mask(self, offset: int, low: int) -> tuple[Value, Value]:
        """The two words of a lane mask, by its first register."""
        return self.before(offset, low), self.before(offset, low << 2) if self._is_wide else 0

    def active(self, offset: int) -> Value:
        """1 in the lanes that run this instruction, and 0 in the others."""
        return apply(Operator.LANE_BIT, *self.mask(offset, _EXEC_LO))

    def branch_condition(self) -> Value | None:
        """A value that is not 0 just when the block's last instruction, a branch, is taken."""
        end = len(self.instructions) - 1
        if end < 0 or self.instructions[end].opcode.operation not in _BRANCHES:
            return None
        name, if_zero = _BRANCHES[self.instructions[end].opcode.operation]
        if name == "scc":
            tested = self.before(end, SCC)
        else:
            tested = apply(Operator.OR, *self.mask(end, lowest(SPECIAL[name])))
        return apply(Operator.EQUAL, tested, 0) if if_zero else tested

    def last_writer(self, offset: int, registers: int) -> int:
        """The last instruction before this one that writes any of the registers, or -1."""
        writers = self._writers.get(registers)
        if writers is None:
            writers = [index for index, writes in enumerate(self._writes) if writes & registers]
            self._writers[registers] = writers
        earlier = bisect_left(writers, offset)
        return writers[earlier - 1] if earlier else -1

    def _compute(self, key: tuple[int, int, bool]) -> Value:
        offset, register, in_every_lane = key
        instruction = self.instructions[offset]
        if in_every_lane:
            written = self._result((offset, register, False))
            if not register & VECTOR or instruction.opcode.operation in _IGNORING_EXEC:
                return written
            kept = self._in_inactive_lanes(offset, register)
            return apply(Operator.MASKED, self.active(offset), written, kept)
        if instruction.dual and instruction.dual.writes & register:
            instruction = instruction.dual
        try:
            return self._by_formula(offset, instruction, register)
        except _NoFormulaError:
            return leaf(Leaf.OPAQUE, Written(None, offset, register), not register & VECTOR)

    def _in_inactive_lanes(self, offset: int, register: int) -> Value:
        """Earlier writes under the same EXEC left those lanes alone too."""
        since = self.last_writer(offset, EXEC)
        while (writer := self.last_writer(offset, register)) > since:
            if self.instructions[writer].opcode.operation in _IGNORING_EXEC:
                break
            offset = writer
        return self.before(offset, register)

    def _by_formula(self, offset: int, instruction: Decoded, register: int) -> Value:
        operation = instruction.opcode.operation
        results = instruction.registers(Role.RESULT)
        if operation == "s_getpc_b64" and register == lowest(results):
            return leaf(Leaf.PROGRAM_COUNTER, Written(None, offset, register))
        row = arithmetic_table().get(operation)
        if row is None or instruction.flaw or not _are_followed(instruction.modifiers):
            raise _NoFormulaError
        if register & results and (row.is_narrow or "dst_sel" in instruction.modifiers):
            return self._partly_written(offset, instruction, register)
        if whole(results) != results:
            raise _NoFormulaError
        if register & EXEC and row.exec:
            formula = row.exec if register == _EXEC_LO else row.exec_hi
        elif register & results:
            formula = row.result if register == lowest(results) else row.result_hi
        elif register == SCC:
            formula = row.scc
        elif instruction.opcode.unit == Unit.VECTOR_ALU:
            masks = instruction.registers(Role.MASK_RESULT)
            word = int(register != lowest(masks if register & masks else EXEC))
            bits = self._evaluate(row.mask, offset, instruction)
            active = self.mask(offset, _EXEC_LO)[word]
            return apply(Operator.AND, apply(Operator.BALLOT, bits, word), active)
        else:
            raise _NoFormulaError
        return self._evaluate(formula, offset, instruction)

    def _partly_written(self, offset: int, instruction: Decoded, register: int) -> Value:
        operation, modifiers = instruction.opcode.operation, instruction.modifiers
        row, results = arithmetic_table()[operation], instruction.registers(Role.RESULT)
        is_kept = not self._clears_high_half or operation == "v_mad_u16"
        shift, bits = 0 if results & LOW_HALVES else 16, 0xFFFF if row.is_narrow else ONES
        if "dst_sel" in modifiers:
            shift, selected = _SELECTIONS[_keyword(modifiers["dst_sel"])]
            unused = _keyword(modifiers["dst_unused"]) if "dst_unused" in modifiers else "PRESERVE"
            bits, is_kept = bits & selected, unused.endswith("PRESERVE") and selected != ONES
            if unused.endswith("SEXT"):
                raise _NoFormulaError
        result = apply(Operator.AND, self._evaluate(row.result, offset, instruction), bits)
        old = self.in_active_lanes(offset, register) if is_kept else 0
        rest = apply(Operator.AND, old, ONES ^ bits << shift)
        return apply(Operator.OR, apply(Operator.SHIFT_LEFT, result, shift), rest)

    def _evaluate(self, formula: str, offset: int, instruction: Decoded) -> Value:
        if not formula:
            raise _NoFormulaError
        return self._value_of(parsed(formula), offset, instruction)

    def _value_of(self, part: Formula, offset: int, instruction: Decoded) -> Value:
        if isinstance(part, tuple):
            return apply(part[0], *[self._value_of(each, offset, instruction) for each in part[1]])
        value = part if isinstance(part, int) else self._named(part, offset, instruction)
        if value is None:
            raise _NoFormulaError
        return value

    def _named(self, name: str, offset: int, instruction: Decoded) -> Value | None:
        stem, word = name.removesuffix("_hi"), int(name.endswith("_hi"))
        if stem == "scc":
            return self.before(offset, SCC)
        if stem == "exec":
            return self.mask(offset, _EXEC_LO)[word]
        if stem == "bitop3":
            return instruction.number(stem)
        if stem == "lane":
            return leaf(Leaf.LANE, None, is_uniform=False)
        if stem == "r":
            row = arithmetic_table()[instruction.opcode.operation]
            return self._evaluate(row.result_hi if word else row.result, offset, instruction)
        operand = instruction.operand(_ROLES.get(stem, Role.MASK_SOURCE))
        if operand is None and stem == "b":
            operand = instruction.operand(Role.LANE_SELECT)
        if operand is None:
            return None
        if stem == "mask":
            low = lowest(operand.registers)
            return apply(Operator.LANE_BIT, *self.mask(offset, low)) if low else None
        if instruction.opcode.operation in _IGNORING_EXEC and operand.registers & VECTOR:
            is_first_active = instruction.opcode.operation == "v_readfirstlane_b32"
            if not is_first_active:
                return self.before(offset, lowest(operand.registers))
        if operand.registers.bit_count() == 1 and operand.text.endswith((".l", ".h")):
            value = self.in_active_lanes(offset, lowest(operand.registers))
            return _selected(value, "WORD_0" if operand.registers & LOW_HALVES else "WORD_1")
        found = self.read(offset, operand, word)
        selector = instruction.modifiers.get(_SELECTORS.get(stem, ""))
        return found if found is None or selector is None else _selected(found, _keyword(selector))


def _are_followed(modifiers: Mapping[str, Operand]) -> bool:
    """SDWA's selections are, and DPP and clamping are not."""
    return all(
        _keyword(modifier) in _SELECTIONS
        if name in ("dst_sel", *_SELECTORS.values())
        else name in ("bitop3", "dst_unused")
        for name, modifier in modifiers.items()
    )


def _keyword(modifier: Operand) -> str:
    return modifier.text.partition(":")[2].strip().upper()


def _selected(value: Value, selection: str) -> Value:
    shift, bits = _SELECTIONS[selection]
    return apply(Operator.AND, apply(Operator.SHIFT_RIGHT, value, shift), bits)
