"""`redundant-wait` and `overstrong-wait`."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.slack import Slack, SlackFinder
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding, Fix, Related
from waitlens_engine.fixes import wait_edits
from waitlens_engine.isa import registers, waits
from waitlens_engine.rules.wording import with_body

if TYPE_CHECKING:
    from waitlens_engine.fixes.loosening import Limits

_MOST_FREED = 4
_Line: TypeAlias = tuple[str, int]


def needless_waits(
    model: ProgramModel, root: str, half_typed: Container[str]
) -> Iterator[tuple[Finding, list[Instruction]]]:
    """Each with the expansions of its wait.

    Functions that are `half_typed` get none, since the unreadable line may be what needs a wait.
    """
    finder = SlackFinder(model)
    loose = list(finder.all(skipped=half_typed))
    if not loose:
        return
    # Of a doubled wait, the idle one is the needless one.
    idle = {slack.wait for slack in loose if slack.is_idle}
    doubled = {first for first, second in finder.backups() if second in idle}
    by_line: dict[_Line, list[Slack]] = {}
    for slack in loose:
        if slack.wait not in doubled:
            by_line.setdefault(_line_of(model, slack.wait), []).append(slack)
    from waitlens_engine.fixes.loosening import Limits

    limits = Limits(model)
    for line, group in by_line.items():
        model.checkpoint()
        if _holds_for_every_expansion(model, line, group, root) and not any(
            limits.keeps_apart(slack.wait, is_deletion=not slack.weakest) for slack in group
        ):
            yield _kept_finding(model, line, group, limits), [slack.wait for slack in group]


def _line_of(model: ProgramModel, instruction: Instruction) -> _Line:
    """Where its text stands: in a macro's body, if it comes from one."""
    statement = instruction.statement
    return model.program.place(instruction.passage.origin, statement.line, statement.frames)


def _holds_for_every_expansion(
    model: ProgramModel, line: _Line, group: list[Slack], root: str
) -> bool:
    first, (path, number) = group[0].wait, line
    if not first.statement.frames:
        return True
    if path != root:
        return False  # other files may include it where it is needed
    is_alike = all(
        (slack.weakest, slack.wait.wait) == (group[0].weakest, first.wait) for slack in group
    )
    return is_alike and len(group) == len(model.program.statements_at(path, number, number + 1))


def _kept_finding(model: ProgramModel, line: _Line, group: list[Slack], limits: Limits) -> Finding:
    """A large kernel has hundreds of these hints, and most keys change and move none of them."""
    slack = group[0]
    obstacles = (limits.obstacle(other.place, is_deletion=not slack.weakest) for other in group)
    obstacle = next(filter(None, obstacles), "")
    named = [slack.wait, *(issue.instruction for issue, _ in slack.freed)]
    if len(group) > 1 or any(each.statement.frames for each in named):
        return _finding(model, group, obstacle)
    facts = slack.wait, tuple(slack.weakest.items()), slack.is_idle, tuple(slack.freed), obstacle
    places = slack.place.function.flow.name, line, *[_line_of(model, each) for each in named[1:]]
    kept = model.remembered(_finding_made_for)(facts, places)
    if not kept:
        kept.append(_finding(model, group, obstacle))
    return kept[0]


def _finding_made_for(facts: Hashable, places: Hashable) -> list[Finding]:
    """Empty at first. The memo hands the same list to each version with these facts."""
    return []


def _finding(model: ProgramModel, group: list[Slack], obstacle: str) -> Finding:
    slack, target = group[0], model.target
    wait = slack.wait
    is_idle = all(other.is_idle for other in group)
    freed = sorted({issue.instruction for issue, _ in slack.freed}, key=model.position)
    if is_idle:
        message = f"This wait can never stall: {_idleness(model, wait)}."
    elif slack.weakest:
        message = f"`{waits.describe(slack.weakest, target)}` covers all that is used"
        message += f", and would leave {_left(slack)} in flight." if freed else "."
    else:
        message = "Nothing that this waits for is used before another wait covers it."
        message += f" Without it, {_left(slack)} would stay in flight." if freed else ""
    if any(age + 1 == issue.queue.capacity for issue, age in slack.freed):
        message += " Older operations are over already, since a full counter stalls issue."
    fix = None
    if obstacle:
        message += f" There is no automatic fix: {obstacle}."
    elif wait_edits.is_rewritable(model, wait):
        counts = waits.describe(slack.weakest, target)
        title = f"Loosen the wait to {counts}" if counts else "Delete the wait"
        fix = Fix(title, (wait_edits.rewrite(model, wait, slack.weakest),), "unsafe")
    related = [Related(model.span(other), "need not be over yet") for other in freed[-_MOST_FREED:]]
    found = Finding(
        model.span(wait),
        "redundant-wait" if is_idle else "overstrong-wait",
        "hint",
        message,
        slack.place.function.flow.name,
        target.name,
        None if is_idle else waits.named(slack.weakest, target),
        tuple(related),
        fix,
    )
    return with_body(model, found, wait)


def _idleness(model: ProgramModel, wait: Instruction) -> str:
    names = model.target.counter_names
    reasons = [
        f"{names[field.counter]} is " + (f"at most {field.count}" if field.count else "0")
        for field in wait.fields
    ]
    return f"{' and '.join(reasons)} here on every path" if reasons else "it allows every count"


def _left(slack: Slack) -> str:
    count = len({issue.instruction for issue, _ in slack.freed})
    filled = 0
    for issue, _ in slack.freed:
        filled |= issue.fills
    if not filled:
        return "one more operation" if count == 1 else f"{count} more operations"
    names = registers.names(filled).split(", ")
    listed = ", ".join(names[:_MOST_FREED]) + (", …" if len(names) > _MOST_FREED else "")
    return f"{'the load' if count == 1 else f'{count} loads'} into `{listed}`"
