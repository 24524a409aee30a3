"""A function's body as llc prints it after the passes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.filecheck.printing import DOUBT
from waitlens_engine.filecheck.printing.blocks import label_line, live_in_lines, successor_lines
from waitlens_engine.filecheck.printing.instruction import printed_instruction
from waitlens_engine.filecheck.printing.locations import LOCATION, added_locations
from waitlens_engine.filecheck.printing.metadata import MetadataNumbering
from waitlens_engine.isa.targets import Target
from waitlens_engine.mir.masks import write_mask
from waitlens_engine.mir.statements import BundleEnd, MachineInstruction, MachineOperand
from waitlens_engine.passes.draft import NEW, Slot
from waitlens_engine.passes.effects import Effect
from waitlens_engine.passes.prediction import Prediction
from waitlens_engine.passes.spelling import spelled

BLANK = "  "
_NUMBERED = lazy_pattern(r'"[^"]*"|%(bb|stack|fixed-stack)\.(\d{1,18})(?:\.[-\w.$]+)?|!(\d+)\b')


class BodyPrinter:
    def __init__(
        self, prediction: Prediction, symbolic: bool, metadata: MetadataNumbering, simplify: bool
    ) -> None:
        """`simplify` is llc's `-simplify-mir`."""
        self._prediction, self._function = prediction, prediction.function
        self._symbolic, self._metadata, self._simplify = symbolic, metadata, simplify
        self._is_main = bool(prediction.policy.differences)
        self._has_locations = any(LOCATION in line for line in self._function.lines)

    def lines(self) -> list[str]:
        lines: list[str] = []
        function = self._function
        for index, successors in enumerate(self._prediction.flow.successors):
            heading = [
                *successor_lines(function, index, list(successors), self._simplify),
                *live_in_lines(function, index),
            ]
            code = list(self._code(index))
            lines += [BLANK] * bool(index)
            lines += [label_line(function, index), *heading, *[BLANK] * bool(heading and code)]
            lines += code
        return lines

    def _code(self, index: int) -> Iterator[str]:
        block = self._function.blocks[index]
        ends = [
            line
            for line, found in enumerate(block.statements, block.first)
            if type(found) is BundleEnd
        ][::-1]
        placed = list(self._prediction.placed(index))
        locations = (
            added_locations([slot for slot, _ in placed], self._prediction.written)
            if self._has_locations
            else {}
        )
        is_open = False
        for position, (slot, line) in enumerate(placed):
            while ends and ends[-1] < line:
                ends.pop()
                yield from ["    }"] * is_open
                is_open = False
            if not slot.is_removed:
                text = self._text(slot)
                if position in locations:
                    text += _NUMBERED.sub(self._renumbered, locations[position])
                opens = slot.effect.instruction.opens_bundle
                yield ("      " if is_open else "    ") + text + " {" * opens
                is_open = is_open or opens
        yield from ["    }"] * is_open

    def _text(self, slot: Slot) -> str:
        target = self._prediction.policy.target
        if slot.line == NEW:
            return spelled(slot.effect, target, self._symbolic)
        written = self._prediction.written[slot.line]
        text = _printed(slot.effect, written, target, self._symbolic, self._is_main)
        return _NUMBERED.sub(self._renumbered, text) if "%" in text or "!" in text else text

    def _renumbered(self, reference: re.Match[str]) -> str:
        """llc numbers blocks, stack objects and metadata afresh."""
        kind, number, node = reference.groups()
        if node:
            return f"!{self._nodes[node]}" if node in self._nodes else DOUBT + reference[0]
        if kind == "bb":
            return f"%bb.{self._function.index_of.get(int(number), DOUBT + number)}"
        if kind:
            return self._stack_objects.get(f"%{kind}.{number}", DOUBT + reference[0])
        return reference[0]

    @cached_property
    def _nodes(self) -> Mapping[str, str]:
        return self._metadata.numbers(self._function.lines)

    @cached_property
    def _stack_objects(self) -> dict[str, str]:
        """The printed name of each. Fixed objects are numbered from the last one listed."""
        lines, body = self._function.lines, self._function.body
        text = "\n".join([*lines[: body.start], *lines[body.stop :]])
        names = {}
        for key, kind in (("stack", "stack"), ("fixedStack", "fixed-stack")):
            section = re.search(rf"(?m)^{key}: *\n((?:[ #-].*\n|\n)*)", text)
            entries = re.split(r"(?m)^ *- ", section[1])[1:] if section else []
            for place, entry in enumerate(entries if kind == "stack" else entries[::-1]):
                number = re.search(r"\bid: *(\d+)", entry)
                name = re.search(r"""\bname: *['"]?([-\w.$]+)""", entry)
                if number:
                    names[f"%{kind}.{number[1]}"] = (
                        f"%{kind}.{place}{f'.{name[1]}' if name else ''}"
                    )
        return names


@lru_cache(maxsize=4096)
def _printed(effect: Effect, written: Effect, target: Target, symbolic: bool, is_main: bool) -> str:
    """`written` is the instruction as the file has it, and `effect` as the passes leave it."""
    is_wait = effect.wait is not None
    instruction = _wait(effect, written, target, symbolic) if is_wait else effect.instruction
    return printed_instruction(instruction, target.has("wavefrontsize32"), is_main)


def _wait(effect: Effect, written: Effect, target: Target, symbolic: bool) -> MachineInstruction:
    """The pass changes a wait's opcode and mask in place, so its other operands stay."""
    mask = write_mask(effect.kind.wait_instruction, effect.immediate, target, symbolic)
    instruction = (effect if written.wait is None else written).instruction
    operands = list(instruction.operands)
    number = None if mask[0] == "." else int(mask)
    operands[len(instruction.explicit()) - 1] = MachineOperand(mask, number=number)
    return instruction._replace(opcode=effect.instruction.opcode, operands=tuple(operands))
