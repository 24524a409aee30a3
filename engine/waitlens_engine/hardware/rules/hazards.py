"""`missing-wait`, `lds-race` and `system-store`: something runs before what it needs is over."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from waitlens_engine import registers, waits
from waitlens_engine.counters import Counter
from waitlens_engine.findings import SEVERITIES, Finding, Fix, Related, Safety
from waitlens_engine.hardware.flow import Node
from waitlens_engine.hardware.instruction import Instruction, Issue
from waitlens_engine.hardware.placement import Placer, Repair
from waitlens_engine.hardware.scoreboard import Cause, wait_for
from waitlens_engine.hardware.solved import Place, Solved
from waitlens_engine.hardware.wait_edits import tighten_or_add
from waitlens_engine.hardware.walks import path_between
from waitlens_engine.hardware.wording import body_lines, line_of, text_of
from waitlens_engine.isa.opcodes import Transfer
from waitlens_engine.source import Span

_MOST_CAUSES = 4
_MOST_DECISIONS = 12


class Reported(NamedTuple):
    finding: Finding
    repair: Repair | None


def hazards(solved: Solved, root: str) -> list[Reported]:
    found = _collect(solved)
    if not found:
        return []
    repairs = Placer(solved, root).repairs(list(found.values()))
    reported = []
    for ((_, code), (place, causes)), repair in zip(found.items(), repairs, strict=True):
        solved.checkpoint()
        flow = place.solution.flow
        with solved.containing(flow.name, flow.nodes[0].code.block):
            finding = _finding(solved, place, code, causes, repair)
            reported.append(Reported(finding, None if isinstance(repair, str) else repair))
    return reported


def _collect(solved: Solved) -> dict[tuple[object, str], tuple[Place, list[Cause]]]:
    """One entry for each statement and code, with the causes from all paths, tightest first."""
    ages: dict[tuple[object, str], dict[Issue, int]] = {}
    places: dict[tuple[object, str], tuple[int, Place]] = {}
    for solution in solved.solutions:
        for visit in (visit for visits in solution.visits for visit in visits):
            for instruction, code, causes in visit.outcome.hazards:
                key = instruction.statement, code
                known = ages.setdefault(key, {})
                known.update((issue, min(age, known.get(issue, age))) for issue, age in causes)
                tightest = min(age for _, age in causes)
                if key not in places or tightest < places[key][0]:
                    offset = visit.node.code.block.offsets[instruction.statement]
                    places[key] = tightest, Place(solution, visit.node, offset)

    def rank(cause: Cause) -> tuple[int, int, tuple[int, int]]:
        issue, age = cause
        return issue.queue.counter, age, solved.position(issue.instruction)

    return {key: (places[key][1], sorted(known.items(), key=rank)) for key, known in ages.items()}


def _finding(
    solved: Solved, place: Place, code: str, causes: list[Cause], repair: Repair | str
) -> Finding:
    instruction, target = place.instruction, solved.target
    issue, age = causes[0]
    wait = wait_for(causes)
    clash = issue.conflict(instruction) if code == "missing-wait" else 0
    span = _span(solved, instruction, clash)
    earlier = (
        f"`{issue.instruction.opcode.name}` on {line_of(solved.span(issue.instruction), span)}"
    )
    message = f"{_PROBLEMS[code](instruction, issue, earlier)} {_remedy(solved, wait, repair)}"
    if expansion := solved.program.expansion(instruction.passage, instruction.statement):
        message += f" The instruction is `{text_of(instruction)}`, {expansion}."
    fix = None
    if isinstance(repair, Repair):
        edits = tighten_or_add(solved, repair.above, repair.neighbours, repair.wait)
        verb = "Tighten the wait to" if all(neighbour for _, neighbour in edits) else "Wait for"
        title = f"{verb} {waits.describe(repair.wait, target)}"
        safety: Safety = "unsafe" if code == "system-store" else "safe"
        fix = Fix(title, tuple(edit for edit, _ in edits), safety)
    starts = solved.places(issue.instruction.passage, issue.instruction.statement)
    related = (
        *_operations(solved, causes),
        *_decisions(solved, path_between(issue, starts, place, age)),
        *body_lines(solved, instruction),
    )
    name, counts = place.solution.flow.name, waits.named(wait, target)
    return Finding(span, code, SEVERITIES[code], message, name, target.name, counts, related, fix)


def _register_problem(later: Instruction, issue: Issue, earlier: str) -> str:
    clash = issue.conflict(later)
    if not clash:
        held = registers.names(issue.fills | issue.holds)
        return (
            f"The function returns while {earlier} may still use `{held}`, and callers do not wait."
        )
    if read := later.reads & issue.fills:
        state = "written" if issue.queue.counter == Counter.VA_VDST else "loaded"
        return (
            f"`{registers.names(read)}` may not be {state} yet: {earlier} can still be in flight."
        )
    verb = "write" if clash & issue.fills else "read"
    return f"`{registers.names(clash)}` is overwritten while {earlier} may still {verb} it."


def _lds_problem(later: Instruction, issue: Issue, earlier: str) -> str:
    if later.is_barrier:
        return f"Other waves may pass this barrier before {earlier} has written to LDS."
    verb = "writes" if later.writes_lds else "reads"
    return (
        f"This {verb} LDS while the copy {earlier} can still be in flight, and may share its bytes."
    )


def _system_store_problem(later: Instruction, issue: Issue, earlier: str) -> str:
    return f"This system-scope store may be seen before {earlier} is finished."


_PROBLEMS = {
    "missing-wait": _register_problem,
    "lds-race": _lds_problem,
    "system-store": _system_store_problem,
}


def _remedy(solved: Solved, wait: dict[Counter, int], repair: Repair | str) -> str:
    needed = wait if isinstance(repair, str) else repair.wait
    spelled = " and ".join(f"`{text}`" for text in waits.assembly_for(needed, solved.target))
    if isinstance(repair, str):
        return f"It needs {spelled} first. There is no automatic fix: {repair}."
    return f"Add {spelled} before {repair.reason or 'this instruction'}."


def _span(solved: Solved, instruction: Instruction, clash: int) -> Span:
    """Of the operand at fault. A register that is both read and written is marked where read."""
    statement = instruction.statement
    for half in filter(None, (statement, statement.dual)):
        faulty = [
            i
            for i, operand in enumerate(half.operands)
            if registers.whole(operand.registers) & clash
        ]
        if faulty and not statement.frames:
            return solved.program.span(instruction.passage, half, faulty[-1])
    return solved.span(instruction)


def _operations(solved: Solved, causes: list[Cause]) -> Iterator[Related]:
    issues = {issue.instruction: issue for issue, _ in reversed(causes)}
    for instruction in list(dict.fromkeys(issue.instruction for issue, _ in causes))[:_MOST_CAUSES]:
        issue = issues[instruction]
        if issue.fills:
            verb = "written" if issue.queue.counter == Counter.VA_VDST else "loaded"
        else:
            verb = "read" if issue.holds else "issued"
        expansion = solved.program.expansion(instruction.passage, instruction.statement)
        yield Related(solved.span(instruction), f"{verb} here{expansion and ', '}{expansion}")


def _decisions(solved: Solved, path: list[Node]) -> list[Related]:
    decisions = []
    for node, successor in pairwise(path):
        if node.code.transfer == Transfer.CONDITIONAL and node.taken:
            words = (
                "this branch is taken" if successor is node.taken else "this branch is not taken"
            )
        elif node.code.transfer in _TRANSFER_WORDS:
            words = _TRANSFER_WORDS[node.code.transfer]
        else:
            continue
        decisions.append(Related(solved.span(node.code.instructions[-1]), f"then {words}"))
    half = _MOST_DECISIONS // 2
    if (left_out := len(decisions) - _MOST_DECISIONS) > 0:
        summary = Related(decisions[half].span, f"then {left_out} more branches, from this one on")
        decisions[half:-half] = [summary]
    return decisions


_TRANSFER_WORDS = {
    Transfer.BRANCH: "this branch is taken",
    Transfer.JUMP: "this jump is made",
    Transfer.CALL: "this call is made",
}
