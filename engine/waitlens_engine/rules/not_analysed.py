"""Says where the analysis could not see, so that silence means "checked, and fine"."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.ir.decoded import Flaw
from waitlens_engine.rules.wording import with_body


def blind_spots(model: ProgramModel) -> Iterator[Finding]:
    told: set[object] = set()
    for function in model.functions:
        flow = function.flow
        flawed = [each for node in flow.nodes_where(_is_flawed) for each in node.code.rare]
        faults = [(each, each.flaw) for each in flawed if each.flaw]
        faults += [
            (jump, Flaw("not-analysed", f"What runs after this is not checked: {reason}."))
            for jump, reason in flow.lost.items()
        ]
        for instruction, (code, message, _) in faults:
            # A wrong processor or a missing include would repeat one message on many lines.
            key = message if instruction.hides_code and instruction.flaw else instruction.statement
            if key not in told:
                told.add(key)
                yield _finding(model, instruction, code, message)._replace(function=flow.name)


def _is_flawed(code: Code) -> bool:
    return any(each.flaw for each in code.rare)


def _finding(model: ProgramModel, instruction: Instruction, code: str, message: str) -> Finding:
    found = finding(model.span(instruction), code, message)
    return with_body(model, found, instruction)
