"""`lds-unverified`: an LDS access could race, and what would decide that is not known."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.analysis.lds.functions import FunctionLds, lds_of
from waitlens_engine.analysis.lds.results import Doubt, Omission
from waitlens_engine.analysis.lds.studies import studies, with_unplaced_accesses
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.base.findings import Finding, Related, finding
from waitlens_engine.rules import hazards
from waitlens_engine.rules.lds_wording import VERBS, origin_span, origin_text
from waitlens_engine.rules.wording import placed

_TOO_MANY_PATHS = "This function has too many paths, so not all are checked for LDS races."
_TOO_MANY = "This function has too many LDS accesses that may race, so only the first are checked."
_UNPLACED = (
    "Up to {} LDS accesses from here on could race, since their addresses are not known outright."
    " The function is too large to study them one by one."
)
_UNPAIRED = (
    "Groups of waves run different code, and it is not known that they all reach this barrier."
    " Races are checked only on the paths where their barriers pair up."
)


def unverified_accesses(model: ProgramModel) -> Iterator[Finding]:
    yield from _of_studies(model)
    for function, lds in with_unplaced_accesses(model):
        nodes = lds.verdict.unplaced
        first = next(i for i, event in enumerate(lds.events(nodes[0]).events) if event.is_access)
        message = _UNPLACED.format(sum(map(lds.access_count, nodes)))
        found = finding(model.span(lds.instruction((nodes[0], first))), "lds-unverified", message)
        yield found._replace(function=function.flow.name, target=model.target.name)


def _of_studies(model: ProgramModel) -> Iterator[Finding]:
    for function, study in studies(model):
        flow, lds = function.flow, lds_of(model, function)
        found = []
        is_complete = study and study.is_complete
        if not is_complete or lds.verdict.is_partial:
            entry = model.block_span(flow.nodes[0].code.block)
            found.append(
                finding(entry, "lds-unverified", _TOO_MANY if is_complete else _TOO_MANY_PATHS)
            )
        if study:
            found += [_finding(model, lds, doubt) for doubt in study.doubts]
            barriers = [lds.instruction(d.barrier) for d in study.desertions if not d.is_sure]
            found += [finding(model.span(each), "lds-unverified", _UNPAIRED) for each in barriers]
        for each in {(each.span, each.message): each for each in found}.values():
            yield each._replace(function=flow.name, target=model.target.name)


def _finding(model: ProgramModel, lds: FunctionLds, doubt: Doubt) -> Finding:
    access, other = lds.instruction(doubt.access.site), lds.instruction(doubt.other.site)
    span, cause = model.span(access), doubt.cause
    related = [Related(model.span(other), f"{VERBS[doubt.other.event.act]} LDS here")]
    if cause is None:
        size = lds.workgroup.sure_size
        reason = f" if the workgroup has more than {size} work-items, and its size is not stated"
    elif isinstance(cause, Omission):
        reason = ": only a call or a named barrier could order them, and those are not followed"
    else:
        what = "which lanes run it" if doubt.access.footprint.has_known_address else "its address"
        reason = f": {what} depends on {origin_text(model, lds, cause, span)}"
        related.append(Related(origin_span(model, lds, cause), "the unknown value"))
    message = f"This could race in LDS with {hazards.named(model, other, span)}{reason}."
    if more := len(doubt.sites) - 1:
        message += f" The same holds for {more} more access{'es' * (more > 1)}."
    found = finding(span, "lds-unverified", message)._replace(related=tuple(related))
    return placed(model, found, access)
