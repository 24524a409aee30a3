"""Says where the analysis could not see, so that silence means "checked, and fine"."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.findings import Finding, finding
from waitlens_engine.hardware.instruction import Instruction
from waitlens_engine.hardware.solved import Solved
from waitlens_engine.hardware.wording import body_lines


def blind_spots(solved: Solved) -> Iterator[Finding]:
    told: set[object] = set()
    for solution in solved.solutions:
        flow = solution.flow
        faults = [(i, i.fault) for node in flow.nodes for i in node.code.faulty if i.fault]
        faults += [
            (jump, ("not-analysed", f"What runs after this is not checked: {reason}."))
            for jump, reason in flow.lost.items()
        ]
        for instruction, (code, message) in faults:
            # A wrong processor or a missing include would repeat one message on many lines.
            key = message if instruction.hides_code and instruction.fault else instruction.statement
            if key not in told:
                told.add(key)
                yield _finding(solved, instruction, code, message)._replace(function=flow.name)


def _finding(solved: Solved, instruction: Instruction, code: str, message: str) -> Finding:
    found = finding(solved.span(instruction), code, message)
    return found._replace(related=tuple(body_lines(solved, instruction)))
