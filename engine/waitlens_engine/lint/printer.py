"""A function as llc would print it, as nearly as matters to the CHECK lines of waits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from waitlens_engine.compiler.draft import NEW
from waitlens_engine.compiler.effects import Effect
from waitlens_engine.compiler.traits import Role
from waitlens_engine.compiler.verdict import Verdict
from waitlens_engine.lint.directives import comparable
from waitlens_engine.mir.spelling import spelled
from waitlens_engine.mir.statements import BundleEnd

_CERTAIN = 1 << 31
_BLOCK = re.compile(r"(?<=bb\.)\d{1,18}")


class Line(NamedTuple):
    text: str
    """With its runs of blanks made one space, as FileCheck sees it."""
    effect: Effect | None = None
    is_wait: bool = False
    """It is a wait, or something else that the passes add."""
    written: str = ""
    """Of another instruction that the passes change: its text before."""


Printed: TypeAlias = tuple[Line, ...]
BLANK = Line(" ")
UNPREDICTED = Line("\0")
"""Stands for the body of a function that has no verdict."""


def printed(verdict: Verdict, symbolic: bool) -> Printed:
    function = verdict.function
    lines = [Line("---"), Line(f"name: {function.name}"), Line("alignment: 1"), Line("body: |")]
    for index in range(len(function.blocks)):
        lines += [BLANK] * bool(index)
        lines += _heading(verdict, index)
        lines += _code(verdict, index, symbolic)
    return (*lines, Line("..."))


def _heading(verdict: Verdict, index: int) -> Iterator[Line]:
    block, successors = verdict.function.blocks[index], verdict.flow.successors[index]
    label = verdict.function.lines[block.first].partition(";")[0]
    yield Line(_canonical(label, verdict))
    live_ins = block.live_ins()
    if successors:
        share = (_CERTAIN + len(successors) // 2) // len(successors)
        yield Line(" successors: " + ", ".join(f"%bb.{each}({share:#010x})" for each in successors))
    if live_ins:
        yield Line(" liveins: " + ", ".join(live_ins))
    if (successors or live_ins) and any(not slot.is_removed for slot in verdict.drafts[index]):
        yield BLANK


def _code(verdict: Verdict, index: int, symbolic: bool) -> Iterator[Line]:
    block = verdict.function.blocks[index]
    ends = [
        at for at, found in enumerate(block.statements, block.first) if type(found) is BundleEnd
    ]
    for slot, line in verdict.placed(index):
        while ends and ends[0] < line:
            ends.pop(0)
            yield Line(" }")
        if not slot.is_removed:
            effect = slot.effect
            text = _canonical(spelled(effect, verdict.policy.target, symbolic), verdict)
            is_wait = slot.line == NEW or effect.wait is not None or effect.role == Role.WAIT
            old = effect if is_wait else verdict.written[line]
            written = "" if old is effect else _canonical(old.instruction.text, verdict)
            yield Line(text, effect, is_wait, written)
    yield from (Line(" }") for _ in ends)


def _canonical(text: str, verdict: Verdict) -> str:
    """llc numbers blocks in their order."""
    if "bb." in text:
        places = verdict.function.index_of
        text = _BLOCK.sub(lambda number: str(places.get(int(number[0]), number[0])), text)
    return " " + comparable(text)
