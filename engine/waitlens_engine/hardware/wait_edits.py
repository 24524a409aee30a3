"""Edits that add, change or delete waits, in the file's own style."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine import waits
from waitlens_engine.counters import Wait, strictest
from waitlens_engine.hardware.instruction import Instruction
from waitlens_engine.hardware.solved import Solved
from waitlens_engine.source import Edit, Span

_LITERAL = r"(?i)s_wait\w+\s+((null\s*,\s*)?(0x[\da-f]+|\d+)|(\w+cnt\s*\(\s*\d+\s*\)[\s&,]*)+)"


def source_of(solved: Solved, span: Span) -> str:
    return solved.program.text(span.path, span.line)[span.start : span.end]


def written_span(solved: Solved, instruction: Instruction) -> Span:
    """Where its text stands: in a macro's body, if it comes from one."""
    return solved.program.spans(instruction.passage, instruction.statement)[-1]


def is_rewritable(solved: Solved, wait: Instruction) -> bool:
    """Counts that are expressions belong to their author, and ALU waits hold more than ours."""
    text = source_of(solved, written_span(solved, wait))
    return wait.opcode.name not in waits.ALU_WAITS and bool(re.fullmatch(_LITERAL, text))


def insert_above(solved: Solved, span: Span, instructions: Sequence[str]) -> Edit:
    line = solved.program.text(span.path, span.line)
    before = line[: span.start]
    indent = re.sub(r"[^\t]", " ", before)
    added = tuple(indent + instruction for instruction in instructions)
    if before.isspace() or not before:
        return Edit(span.path, span.line, span.line, added)
    # A label stays above the wait, so that branches to it wait too.
    lines = (before.rstrip(), *added, indent + line[span.start :])
    return Edit(span.path, span.line, span.line + 1, lines)


def replace(solved: Solved, span: Span, text: str) -> Edit:
    """With no text, the line goes too unless it has a label or a comment."""
    line = solved.program.text(span.path, span.line)
    rest = line[span.end :]
    changed = line[: span.start] + (text + rest if text else rest.lstrip())
    lines = (changed if text else changed.rstrip(),) if changed.strip() else ()
    return Edit(span.path, span.line, span.line + 1, lines)


def rewrite(solved: Solved, instruction: Instruction, wait: Wait) -> Edit:
    span = written_span(solved, instruction)
    return replace(solved, span, respelled(solved, instruction, wait) if wait else "")


def respelled(solved: Solved, instruction: Instruction, wait: Wait) -> str:
    target, name = solved.target, instruction.opcode.name
    written = source_of(solved, written_span(solved, instruction))
    if name.endswith("cnt_dscnt") and len(wait) == 1:
        ((name, _),) = waits.instructions_for(wait, target)
    text = waits.spell(name, wait, target)
    if separator := re.search(r"\)\s*[&,]\s*", written):
        text = text.replace(") ", separator[0])
    if len(wait) == 1 and re.search(r"[\s,]\d+$", written):
        text = re.sub(r"0x\w+$", lambda number: str(int(number[0], 16)), text)
    mnemonic, _, operands = text.partition(" ")
    gap = re.split(r"\S+", written)[1]
    return (mnemonic.upper() if written.startswith("S_WAIT") else mnemonic) + gap + operands


def tighten_or_add(
    solved: Solved, span: Span, neighbours: Sequence[Instruction], wait: Wait
) -> list[tuple[Edit, Instruction | None]]:
    """Puts `wait` just above the span. Each edit comes with the neighbour that it tightens."""
    edits: list[tuple[Edit, Instruction | None]] = []
    left = dict(wait)
    for neighbour in neighbours:
        fields = waits.counters_in(neighbour.opcode.name, solved.target)
        if share := {counter: left.pop(counter) for counter in fields if counter in left}:
            tighter = strictest(neighbour.wait or {}, share)
            edits.append((rewrite(solved, neighbour, tighter), neighbour))
    if left:
        edits.append((insert_above(solved, span, waits.assembly_for(left, solved.target)), None))
    return edits
