"""Finds in one pass where the jumps that count bytes from an `s_getpc` may land.

A landing inside a block cuts the block, and the function must then be explored anew. Each such
jump may hide the next, so finding them by exploring alone could take one round for each.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, takewhile, zip_longest

from waitlens_engine.analysis.calls.pointers import NO_POINTERS, Counted
from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.lowering import Lowering
from waitlens_engine.analysis.code.modes import Mode, entry_mode
from waitlens_engine.asm.program import Passage, Program, Statement
from waitlens_engine.base.memo import Memos
from waitlens_engine.isa.opcodes import Unit, classify

_LONGEST_SUM = 6
"""In instructions from the `s_getpc` on. Exploring finds where a longer one lands."""


def likely_landings(
    program: Program, lowering: Lowering, memos: Memos
) -> Iterator[tuple[Passage, Statement]]:
    """Where each `s_getpc` points once the instructions after it have added numbers to it."""
    passages = program.passages
    getpcs = memos(_getpcs_in).each(zip(passages))
    for passage, following, starts in compress(zip_longest(passages, passages[1:], getpcs), getpcs):
        for start in starts:
            statements = passage.statements[start : start + _LONGEST_SUM]
            if following:
                statements += following.statements[: _LONGEST_SUM - len(statements)]
            mode = entry_mode(program, "", lowering.wave_size, False)
            for counted in memos(_addresses)(passage, tuple(statements), lowering, mode):
                if found := program.statement_after(*counted):
                    yield found


def _getpcs_in(passage: Passage) -> list[int]:
    mnemonics = [statement.mnemonic for statement in passage.statements]
    names = {name for name in set(mnemonics) if classify(name).operation == "s_getpc_b64"}
    return [index for index, name in enumerate(mnemonics) if name in names] if names else []


def _addresses(
    passage: Passage, statements: tuple[Statement, ...], lowering: Lowering, mode: Mode
) -> list[Counted]:
    from waitlens_engine.analysis.calls.pointer_moves import pointers_after

    arithmetic = list(takewhile(_is_plain_arithmetic, statements))
    held = pointers_after(Block(passage, arithmetic).code(lowering, mode), NO_POINTERS)
    found = (value for _, values in held for value in values)
    return [value for value in found if isinstance(value, Counted) and value.distance]


def _is_plain_arithmetic(statement: Statement) -> bool:
    opcode = classify(statement.mnemonic)
    has_label = any(operand.address for operand in statement.operands)
    return opcode.unit == Unit.SCALAR_ALU and not (opcode.transfer or has_label)
