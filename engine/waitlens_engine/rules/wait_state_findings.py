"""Words the shortages of wait states as findings, each with its fix."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.distances import ShortFunction
from waitlens_engine.analysis.wait_states.mending import Mend, mends
from waitlens_engine.base.findings import Finding, Fix, Related, finding
from waitlens_engine.base.source import Edit
from waitlens_engine.fixes import nops
from waitlens_engine.fixes.nops import NopPlacer, NopSite
from waitlens_engine.isa import registers
from waitlens_engine.isa.wait_states.terms import Spacing, Weight
from waitlens_engine.rules import wait_state_wording as wording
from waitlens_engine.rules.wording import line_of, placed, text_of, with_body

_MOST_RELATED = 4
_ONLY_A_MARGIN = "llc keeps this margin, though the hardware may not need it."


def worded_pairs(
    model: ProgramModel,
    functions: Sequence[ShortFunction],
    root: str,
    is_silenced: Callable[[Finding], bool],
) -> Iterator[tuple[Finding, Edit | None, Instruction | None]]:
    """Gives the fields of `TooClose`."""

    def is_excused(second: Instruction, row: Spacing) -> bool:
        return is_silenced(with_body(model, finding(model.span(second), _code(row), ""), second))

    found = mends(model, functions, is_excused)
    for mend, site in zip(found, NopPlacer(model, root).sites(found), strict=True):
        model.checkpoint()
        if isinstance(site, str) or not mend.in_turn:
            yield _finding(model, mend, site), None, None
        else:
            edit = nops.edit_at(model, site, mend, mend.in_turn)
            yield _finding(model, mend, site), edit, site.shift and site.shift.anchor


def _code(row: Spacing) -> str:
    return "missing-workaround" if row.weight is Weight.WORKAROUND else "wait-state"


def _finding(model: ProgramModel, mend: Mend, site: NopSite | str) -> Finding:
    second, worst = mend.place.instruction, mend.shortages[0]
    span = model.span(second)
    first = f"`{worst.origin.opcode.name}` on {line_of(model.span(worst.origin), span)}"
    names = registers.names(worst.registers)
    clash = wording.clash(worst.row, names, first, f"`{second.opcode.name}`")
    fix, advice = _remedy(model, mend, site)
    is_margin = worst.row.weight is Weight.MARGIN
    advice = f"{_ONLY_A_MARGIN} {advice}" if is_margin else advice
    message = f"{clash}: {wording.demand(worst.row, worst.needed, worst.found)}. {advice}"
    found = finding(span, _code(worst.row), message)
    found = found._replace(
        severity="hint" if is_margin else found.severity,
        function=mend.place.function.flow.name,
        target=model.target.name,
        related=tuple(_firsts(model, mend)),
        fix=fix,
    )
    return placed(model, found, second)


def _firsts(model: ProgramModel, mend: Mend) -> Iterator[Related]:
    rows = {each.origin: each.row for each in reversed(mend.shortages)}
    for origin in list(dict.fromkeys(each.origin for each in mend.shortages))[:_MOST_RELATED]:
        note = f"The hazard begins at `{text_of(origin)}`. {wording.citation(rows[origin])}"
        yield Related(model.span(origin), note)


def _remedy(model: ProgramModel, mend: Mend, site: NopSite | str) -> tuple[Fix | None, str]:
    fillers = _listed(nops.spelled(model, mend, mend.alone))
    if isinstance(site, str):
        return None, f"It needs {fillers} first. There is no automatic fix: {site}."
    edits = (
        nops.edit_at(model, site, mend, mend.alone),
        *(site.shift.offsets if site.shift else ()),
    )
    if site.nop is None:
        advice = f"Add {fillers} before {site.landmark or 'this instruction'}."
        title = f"Add {fillers.replace('`', '')}"
        if count := len(edits) - 1:
            numbers = f"{count} numeric offset{'s' * (count > 1)}"
            title += f", and correct {numbers}"
            advice += f" That moves code, so {numbers} must change too."
        return Fix(title, edits, "safe"), advice
    longer = " ".join(nops.lengthened(model, site.nop, mend.alone[0].states).split())
    where = line_of(site.span, model.span(mend.place.instruction))
    return Fix(f"Lengthen the nop to {longer}", edits, "safe"), f"Make {where} `{longer}`."


def _listed(texts: list[str]) -> str:
    """A filler that is repeated is named once, with its count."""
    counts = {text: texts.count(text) for text in texts}
    return " and ".join(f"{n} `{text}`" if n > 1 else f"`{text}`" for text, n in counts.items())
