"""`system-store`: a store of system scope may be seen before earlier loads are finished."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Issue
from waitlens_engine.analysis.counters import replay
from waitlens_engine.analysis.counters.state import CounterState, Flight, wait_for
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.base.findings import Finding
from waitlens_engine.fixes.placement import Placer
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Access
from waitlens_engine.rules import hazards
from waitlens_engine.rules.hazards import Reported
from waitlens_engine.rules.wording import placed


def system_stores(model: ProgramModel, root: str) -> Iterator[Reported]:
    found = list(_overtaking_stores(model))
    repairs = Placer(model, root).repairs(found) if found else []
    for (place, causes), repair in zip(found, repairs, strict=True):
        span, wait = model.span(place.instruction), wait_for(causes)
        fix, remedy = hazards.remedy(model, span, wait, repair, "unsafe")
        earlier = hazards.named(model, causes[0][0].instruction, span)
        finding = Finding(
            span,
            "system-store",
            "hint",
            f"This system-scope store may be seen before {earlier} is finished. {remedy}",
            place.function.flow.name,
            model.target.name,
            waits.named(wait, model.target),
            tuple(hazards.operations(model, causes)),
            fix,
        )
        finding = placed(model, finding, place.instruction)
        yield Reported(finding, None if isinstance(repair, str) else repair)


def _overtaking_stores(model: ProgramModel) -> Iterator[tuple[Place, list[Flight]]]:
    """A store is passed over if earlier ones were reported for all that it overtakes."""
    stores_in = model.remembered(_stores_in)
    reported: set[Issue] = set()
    for function in model.functions:
        for node in sorted(function.runs, key=function.flow.rank):
            for offset, causes in stores_in(node.code, function.runs[node].entry):
                if any(issue not in reported for issue, _ in causes):
                    reported.update(issue for issue, _ in causes)
                    yield Place(function, node, offset), hazards.tightest_first(model, causes)


def _stores_in(code: Code, state: CounterState) -> list[tuple[int, list[Flight]]]:
    if not any(each.is_system_store for each in code.acting):
        return []
    found = replay.pending_at(code, state, lambda each: each.is_system_store)
    return [(offset, [f for f in pending if _must_come_first(f[0])]) for offset, pending in found]


def _must_come_first(issue: Issue) -> bool:
    is_load_or_atomic = issue.instruction.access in (Access.LOAD, Access.ATOMIC)
    is_to_memory = issue.queue.counter not in (Counter.DS, Counter.EXP)
    return is_load_or_atomic and is_to_memory and not issue.holds
