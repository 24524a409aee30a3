"""The lines that head a block: its label, successors and live-ins."""

from __future__ import annotations

import re
from collections.abc import Iterator

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.filecheck.printing import DOUBT
from waitlens_engine.mir import opcode_flags
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.mir.outline import MachineBlock, MachineFunction
from waitlens_engine.mir.statements import LiveIns, MachineInstruction, Successors

_CERTAINTY = 1 << 31
_ATTRIBUTES = (
    *("%ir-block", "machine-block-address-taken", "ir-block-address-taken", "landing-pad"),
    *("inlineasm-br-indirect-target", "ehfunclet-entry", "align", "call-frame-size"),
)
_IDLE_ATTRIBUTES = ("align 1", "call-frame-size 0")
_SUCCESSOR = lazy_pattern(r"%bb\.\d[-\w.$]*(?: *\( *(0[xX][0-9a-fA-F]{1,8}|\d{1,10}) *\))?")
_LIVE_IN = lazy_pattern(r"(\$\w+)(?: *: *(0[xX][0-9a-fA-F]{1,16}|\d{1,20}))?")
_ALL_LANES = (1 << 64) - 1


def label_line(function: MachineFunction, index: int) -> str:
    block = function.blocks[index]
    name = block.label.name.removeprefix("bb.").lstrip("0123456789")
    listed = re.search(r"\((.*)\) *:", function.lines[block.first].partition(";")[0])
    attributes = [" ".join(each.split()) for each in listed[1].split(",")] if listed else []
    kept = []
    for attribute in sorted(attributes, key=_rank):
        if named := re.fullmatch(r'%ir-block\.(?:"(.*)"|(\D.*))', attribute):
            name = f".{named[1] or named[2]}"
        elif attribute not in _IDLE_ATTRIBUTES:
            kept.append(DOUBT * (_rank(attribute) == len(_ATTRIBUTES)) + attribute)
    return f"  bb.{index}{name}{' (' + ', '.join(kept) + ')' if kept else ''}:"


def successor_lines(
    function: MachineFunction, index: int, successors: list[int], is_simplified: bool
) -> Iterator[str]:
    """The line is left out where a reader would guess it: if it is empty, or on request."""
    block = function.blocks[index]
    weights = [
        _number(found[1] or "0")
        for text in _texts(function, block, Successors)
        for found in _SUCCESSOR.finditer(text)
    ]
    shares = _shares(weights if len(weights) == len(successors) else [0] * len(successors))
    is_even = is_simplified and _shares(shares) == _shares([1] * len(shares))
    is_guessable = block.listed_successors() is None or successors == _guessed(function, index)
    if not is_guessable or (successors and not is_even):
        parts = (
            f"%bb.{successor}" + ("" if is_even else f"({share:#010x})")
            for successor, share in zip(successors, shares, strict=True)
        )
        yield f"    successors: {', '.join(parts)}".rstrip()


def live_in_lines(function: MachineFunction, index: int) -> Iterator[str]:
    parts = []
    for text in _texts(function, function.blocks[index], LiveIns):
        for name, written in _LIVE_IN.findall(text):
            lanes = _number(written) if written else _ALL_LANES
            parts.append(name if lanes == _ALL_LANES else f"{name}:0x{lanes:016X}")
    if parts:
        yield f"    liveins: {', '.join(parts)}"


def _rank(attribute: str) -> int:
    places = (place for place, key in enumerate(_ATTRIBUTES) if attribute.startswith(key))
    return next(places, len(_ATTRIBUTES))


def _texts(function: MachineFunction, block: MachineBlock, kind: type) -> Iterator[str]:
    for line, statement in enumerate(block.statements, block.first):
        if type(statement) is kind:
            yield function.lines[line].partition(";")[0]
        elif type(statement) is MachineInstruction:
            return


def _number(text: str) -> int:
    return int(text, 16 if text[:2].lower() == "0x" else 10)


def _shares(weights: list[int]) -> list[int]:
    """Each is a fraction of 2^31, rounded to the nearest."""
    weights = weights if any(weights) else [1] * len(weights)
    total = sum(weights)
    return [(weight * _CERTAINTY + total // 2) // total for weight in weights]


def _guessed(function: MachineFunction, index: int) -> list[int]:
    """The blocks that a block names, and then the next one unless it ends in a barrier."""
    code = [each for _, each in function.blocks[index].instructions()]
    named = [
        function.index_of[operand.block]
        for instruction in code
        if "%bb." in instruction.line
        for operand in instruction.operands
        if operand.block in function.index_of
    ]
    last = next((each for each in reversed(code) if not each.opcode.startswith("DBG_")), None)
    description = describe(last.opcode) if last else None
    falls_through = not (description and description.has(opcode_flags.BARRIER))
    following = [index + 1] * (falls_through and index + 1 < len(function.blocks))
    return list(dict.fromkeys(named + following))
