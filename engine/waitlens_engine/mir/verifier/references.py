"""Holds the names of IR blocks and values in a function against its definition."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.mir.module import Definition
from waitlens_engine.mir.outline import MachineFunction
from waitlens_engine.mir.statements import MachineInstruction, Mistake

_WORD = lazy_pattern(r"[-\w.$]+")
# A number or a quoted name need not be spelled in the IR as it is here.
_PLAIN_NAME = lazy_pattern(r"[A-Za-z_.$][-\w.$]*")
_STAND_IN = "entry"
"""The one block of the function that llc makes up for a file with no IR."""


def missing_from_ir(function: MachineFunction, definition: Definition) -> list[tuple[int, Mistake]]:
    """Only a name that the definition never mentions is certain to be refused."""
    named = [each for each in _ir_names(function) if _PLAIN_NAME.fullmatch(each[2])]
    known = set(_WORD.findall("\n".join(definition.lines) or _STAND_IN)) if named else set()
    return [
        (line, Mistake(start, start + len(name), f"the IR of this function has no `%{name}`"))
        for line, start, name in named
        if name not in known
    ]


def _ir_names(function: MachineFunction) -> Iterator[tuple[int, int, str]]:
    """Each with its line and its column."""
    for block in function.blocks:
        _, label, start = block.label
        name = label.removeprefix("bb.").partition(".")[2]
        yield block.first, start + len(label) - len(name), name
    lines = function.lines
    searched = function.body if "%ir." in "".join(lines) else ()
    for line in [line for line in searched if "%ir." in lines[line]]:
        statement = function.statement_on(line)
        for memory in statement.memory if type(statement) is MachineInstruction else ():
            if memory.pointer.startswith("%ir."):
                start = lines[line].index(memory.pointer) + len("%ir.")
                yield line, start, memory.pointer.removeprefix("%ir.")
