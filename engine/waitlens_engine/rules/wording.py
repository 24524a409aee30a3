"""How findings and views speak of instructions and places."""

from __future__ import annotations

import os

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.asm.decode.form import is_modifier
from waitlens_engine.base.findings import Finding, Related
from waitlens_engine.base.source import Span


def placed(model: ProgramModel, finding: Finding, instruction: Instruction) -> Finding:
    """Says which instruction a finding is about, where its line does not show that."""
    finding = with_body(model, finding, instruction)
    expansion = model.program.expansion(instruction.passage, instruction.statement)
    decoded = model.program.decoded(instruction.passage, instruction.statement)
    if not expansion and not decoded:
        return finding
    where = f", {expansion}" if expansion else ""
    message = f"{finding.message} The instruction is `{decoded or text_of(instruction)}`{where}."
    return finding._replace(message=message)


def with_body(model: ProgramModel, finding: Finding, instruction: Instruction) -> Finding:
    """Adds the line of the macro's body that the instruction was expanded from, if it was."""
    if not instruction.statement.frames:
        return finding
    body = model.program.spans(instruction.passage, instruction.statement)[-1]
    if body[:2] == model.span(instruction)[:2]:
        return finding
    related = (*finding.related, Related(body, "expanded from this line"))
    return finding._replace(body=body, related=related)


def is_written_out(instruction: Instruction) -> bool:
    """Whether its operands stand where its findings do, and not in a macro's body."""
    return all(frame.kind == "include" for frame in instruction.statement.frames)


def line_of(span: Span, seen_from: Span) -> str:
    elsewhere = "" if span.path == seen_from.path else f" of {os.path.basename(span.path)}"
    return f"line {span.line + 1}{elsewhere}"


def text_of(instruction: Instruction) -> str:
    """With its symbols evaluated."""
    halves = filter(None, (instruction.statement, instruction.statement.dual))
    texts = []
    for half in halves:
        plain = [operand for operand in half.operands if not is_modifier(operand.name)]
        modifiers = [operand.text for operand in half.operands if operand not in plain]
        words = [half.mnemonic, ", ".join(operand.text for operand in plain), *modifiers]
        texts.append(" ".join(filter(None, words)))
    return " :: ".join(texts)
