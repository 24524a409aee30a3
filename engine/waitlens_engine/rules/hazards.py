"""What the rules that ask for a wait share: their remedy, their related places, their repeats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.state import Flight
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding, Fix, Related, Safety
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.fixes.wait_edits import tighten_or_add
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Counter, Wait
from waitlens_engine.isa.targets import Target
from waitlens_engine.rules.wording import line_of

if TYPE_CHECKING:
    from waitlens_engine.fixes.placement import Repair

MOST_EXPANSIONS = 256
"""Of one line of a body, in one call. The others show once these are fixed."""
_MOST_CAUSES = 4


class Reported(NamedTuple):
    finding: Finding
    repair: Repair | None
    further: tuple[Repair, ...] = ()
    """Those of later uses, where a mistake takes several waits."""
    suspects: tuple[Instruction, ...] = ()
    """The last waits before it, which may have been meant to cover it."""
    uses: int = 1

    def waits_at_fault(self, target: Target) -> Iterator[Instruction]:
        """They may be too weak, so they must not be called needless."""
        yield from self.suspects
        for repair in (self.repair, *self.further) if self.repair else ():
            for wait in repair.neighbours:
                if not repair.wait.keys().isdisjoint(waits.counters_in(wait.opcode.name, target)):
                    yield wait


def once_a_line(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Of the expansions of one line in one call, the one that needs the strictest wait."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.span, finding.code, finding.body), []).append(finding)
    for group in groups.values():
        worst = min(group, key=lambda finding: min((finding.wait or {}).values(), default=0))
        if len(group) > 1:
            count = f"{len(group)}{' or more' * (len(group) >= MOST_EXPANSIONS)}"
            worst = worst._replace(message=f"{worst.message} {count} expansions are at fault.")
        yield worst


def named(model: ProgramModel, operation: Instruction, seen_from: Span) -> str:
    """Such as "`ds_read_b32` on line 4"."""
    return f"`{operation.opcode.name}` on {line_of(model.span(operation), seen_from)}"


def remedy(
    model: ProgramModel, span: Span, wait: Wait, repair: Repair | str, safety: Safety = "safe"
) -> tuple[Fix | None, str]:
    """The fix, and the sentences that describe it. A string is the reason why there is none."""
    needed = waits.assembly_for(wait if isinstance(repair, str) else repair.wait, model.target)
    if isinstance(repair, str):
        return None, f"It needs {_listed(needed)} first. There is no automatic fix: {repair}."
    edits = tighten_or_add(model, repair.above, repair.neighbours, repair.wait, repair.then)
    counts, spelled = waits.describe(repair.wait, model.target), _listed([*needed, *repair.then])
    title = f"Wait for {counts}"
    advice = f"Add {spelled} before {repair.reason or 'this instruction'}."
    if len(edits) == 1 and (weak := edits[0][1]):
        title = f"Tighten the wait to {counts}"
        advice = f"It needs {spelled}: the wait on {line_of(model.span(weak), span)} is too weak."
    offsets = repair.shift.offsets if repair.shift else ()
    if offsets:
        numbers = "1 numeric offset" if len(offsets) == 1 else f"{len(offsets)} numeric offsets"
        title = f"{title}, and correct {numbers}"
        advice = f"{advice} That moves code, so {numbers} must change too."
    return Fix(title, (*(edit for edit, _ in edits), *offsets), safety), advice


def extended(model: ProgramModel, fix: Fix, further: Sequence[Repair]) -> Fix:
    """With the edits of these repairs, but for those that would change a line twice."""
    edits = {edit[:3]: edit for edit in fix.edits}
    for repair in further:
        for edit, _ in tighten_or_add(model, repair.above, repair.neighbours, repair.wait):
            edits.setdefault(edit[:3], edit)
    title = f"{fix.title}, and before each later use" if further else fix.title
    return Fix(title, tuple(edits.values()), fix.safety)


def _listed(instructions: Iterable[str]) -> str:
    return " and ".join(f"`{text}`" for text in instructions)


def operations(model: ProgramModel, causes: Sequence[Flight]) -> Iterator[Related]:
    """The first few of the unfinished operations, as related places."""
    issues = {issue.instruction: issue for issue, _ in reversed(causes)}
    for instruction in list(dict.fromkeys(issue.instruction for issue, _ in causes))[:_MOST_CAUSES]:
        issue = issues[instruction]
        if issue.fills:
            verb = "written" if issue.queue.counter == Counter.VA_VDST else "loaded"
        else:
            verb = "read" if issue.holds else "issued"
        expansion = model.program.expansion(instruction.passage, instruction.statement)
        yield Related(model.span(instruction), f"{verb} here{expansion and ', '}{expansion}")


def tightest_first(model: ProgramModel, causes: Iterable[Flight]) -> list[Flight]:
    """Each operation once, with its lowest age."""
    ages = dict(sorted(causes, key=lambda cause: -cause[1]))
    return sorted(
        ages.items(),
        key=lambda cause: (cause[0].queue.counter, cause[1], model.position(cause[0].instruction)),
    )
