"""Hover: what a wait retires and for whom, and what is in flight before any instruction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lsprotocol import types

from waitlens_engine.source import Span, indentation
from waitlens_engine.targets import Target
from waitlens_engine.view import InFlight, Pending, Step
from waitlens_engine.waits import describe
from waitlens_server.lsp.document_view import DocumentView, Json
from waitlens_server.lsp.features.wording import amount, code, prose, shortened, some_of

_MOST_STEPS = 6
_MOST_OPERATIONS = 64
_INSTRUCTION_WIDTH = 44


def hover(view: DocumentView, params: types.HoverParams) -> Json | None:
    line, _ = view.place(params.position)
    steps = list(view.analysis.steps(view.path, line, line + 1))
    if not steps:
        return None
    paragraphs = [*_evaluated(steps)]
    waits = [step for step in steps if step.wait is not None]
    for wait in waits[:_MOST_STEPS]:
        paragraphs += _wait(view, wait)
    is_only_waits = all(step.wait is not None for step in steps)
    paragraphs += _counters(view, line, steps[0].target, waits if is_only_waits else [])
    text = view.text.lines[line]
    return {
        "contents": {"kind": "markdown", "value": "\n\n".join(paragraphs)},
        "range": view.range(Span(view.path, line, len(indentation(text)), len(text))),
    }


def _evaluated(steps: Sequence[Step]) -> Iterator[str]:
    """The instructions that the line stands for, if its text does not show them."""
    hidden = [step for step in steps if step.expansion or (step.decoded and step.wait is None)]
    items = [
        f"- {code(step.text)}" + (f" in {prose(step.expansion)}" if step.expansion else "")
        for step in hidden[:_MOST_STEPS]
    ]
    if len(hidden) > _MOST_STEPS:
        items.append(f"- and {len(hidden) - _MOST_STEPS} more")
    if items:
        yield "\n".join(items)


def _wait(view: DocumentView, step: Step) -> Iterator[str]:
    counts = code(describe(step.wait, step.target)) if step.wait else "no counter"
    verb = {"added": "The pass adds a wait", "removed": "The pass removes this wait"}
    heading = f"**{verb.get(step.change, 'Waits')}** for {counts} on {step.target.name}"
    if not step.retires:
        yield f"{heading}."
        return
    yield f"{heading}, which retires:"
    yield _listed([f"{_operation(view, each)}{_needed_by(view, each)}" for each in step.retires])


def _needed_by(view: DocumentView, pending: Pending) -> str:
    uses = view.analysis.first_uses(pending.operation)
    named = (f"{prose(view.line_name(use))} {code(_text_at(view, use))}" for use in uses)
    return f"  \n  needed by {some_of(named, 3)}" if uses else ""


def _text_at(view: DocumentView, span: Span) -> str:
    return shortened(view.line_text(span), _INSTRUCTION_WIDTH)


def _counters(view: DocumentView, line: int, target: Target, waits: list[Step]) -> Iterator[str]:
    """For a line of `waits`, only what they leave in flight: the rest is listed above."""
    retired = {(each.operation.key, each.counter) for wait in waits for each in wait.retires}
    is_empty = True
    for counter in view.analysis.in_flight(view.path, line):
        left = [one for one in counter.pending if (one.operation.key, one.counter) not in retired]
        name = target.counter_names[counter.level.counter]
        if left or not waits:
            is_empty = False
            yield _heading(name, counter, len(left) if waits else None)
        if left:
            yield _listed(
                [f"{code(f'{name}({one.retired_by})')} {_operation(view, one)}" for one in left]
            )
    if is_empty and not waits:
        yield f"Nothing is in flight here on {target.name}."


def _heading(name: str, counter: InFlight, left: int | None) -> str:
    order = f"out of order: {prose(counter.disorder)}" if counter.disorder else "in order"
    if left is not None:
        return f"**{name}**: left in flight, {order}"
    inherited = " (a caller or callee may have left more)" if counter.level.inherited else ""
    return f"**{name}**: {amount(counter.level)} in flight{inherited}, {order}"


def _operation(view: DocumentView, pending: Pending) -> str:
    operation = pending.operation
    place = prose(view.line_name(operation.span))
    parts = [place, code(shortened(operation.text, _INSTRUCTION_WIDTH))]
    if operation.expansion:
        parts.append(f"in {prose(operation.expansion)}")
    if pending.registers:
        parts.append(f"→ {code(pending.registers)}")
    notes = [" and ".join(pending.events), pending.remark]
    return " ".join([*parts, f"({prose('; '.join(filter(None, notes)))})"])


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_OPERATIONS:
        items = [*items[:_MOST_OPERATIONS], f"and {len(items) - _MOST_OPERATIONS} more"]
    return "\n".join(f"- {item}" for item in items)
