"""`missing-wait`: an instruction runs while an operation that it depends on may be unfinished."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice

from waitlens_engine.analysis.code.instruction import Instruction, Issue
from waitlens_engine.analysis.counters import witness
from waitlens_engine.analysis.counters.effects import FLAT_IS_GLOBAL
from waitlens_engine.analysis.counters.overtaking import Danger, Overtaking
from waitlens_engine.analysis.counters.state import Flight, wait_for
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.base.findings import Finding, Related, finding
from waitlens_engine.base.source import Span
from waitlens_engine.fixes.pins import PINNED, Pins
from waitlens_engine.fixes.placement import Placer, Repair, last_waits
from waitlens_engine.isa import registers, waits
from waitlens_engine.isa.counters import Counter, Event, Wait
from waitlens_engine.isa.opcodes import Transfer, Unit
from waitlens_engine.rules import hazards, paths, timing_only
from waitlens_engine.rules.hazards import Reported
from waitlens_engine.rules.mistakes import AbsentWait, EarlyUse, early_uses, mistakes
from waitlens_engine.rules.wording import is_written_out, placed, with_body

_REFRESH_VCCZ = "s_mov_b64 vcc, vcc"


def missing_waits(
    model: ProgramModel, seen: list[Overtaking], root: str, is_silenced: Callable[[Finding], bool]
) -> list[Reported]:
    """One for each mistake. An `ignore` silences the use on its own line, and no other."""
    uses = [use for use in early_uses(model, seen) if not is_silenced(_bare(model, use))]
    found = mistakes(model, uses)
    placer = Placer(model, root)
    needs = [_needs_of(model, placer.pins, mistake) for mistake in found]
    on_vccz = {use.place for use in uses if use.danger == Danger.VCCZ}
    repairs = iter(placer.repairs([*chain.from_iterable(needs)], on_vccz) if found else ())
    reported = []
    for mistake, own in zip(found, needs, strict=True):
        model.checkpoint()
        first, *further = islice(repairs, len(own))
        if mistake.uses[0].danger == Danger.VCCZ and isinstance(first, Repair):
            is_pinned = first.shift or placer.pins.hold(own[0][0].node.code.block)
            first = PINNED if is_pinned else first._replace(then=(_REFRESH_VCCZ,))
        flow = mistake.uses[0].place.function.flow
        with model.containing(flow.name, flow.nodes[0].code.block):
            placeable = tuple(
                each for each in further if isinstance(each, Repair) and not each.shift
            )
            told = _finding(model, mistake, wait_for(own[0][1]), first, placeable)
            repair = None if isinstance(first, str) else first
            suspects = tuple(_suspects(mistake))
            reported.append(Reported(told, repair, placeable, suspects, len(mistake.uses)))
    return reported


def _bare(model: ProgramModel, use: EarlyUse) -> Finding:
    instruction = use.place.instruction
    return with_body(model, finding(model.span(instruction), use.code, ""), instruction)


def _needs_of(
    model: ProgramModel, pins: Pins, mistake: AbsentWait
) -> list[tuple[Place, list[Flight]]]:
    """Where its waits go, each with the operations that it is for."""
    first = mistake.uses[0].place
    if len(mistake.uses) > 1 and (
        mistake.takes_one_wait(model)
        or any(pins.hold(use.place.node.code.block) for use in mistake.uses)
    ):
        return [(first, mistake.causes)]
    return [(use.place, use.causes) for use in mistake.uses]


def _suspects(mistake: AbsentWait) -> Iterator[Instruction]:
    """The last waits before the mistake, which may have been meant to cover it."""
    first = mistake.uses[0]
    return (place.instruction for place in last_waits(first.place, first.causes))


def _finding(
    model: ProgramModel,
    mistake: AbsentWait,
    wait: Wait,
    repair: Repair | str,
    further: tuple[Repair, ...],
) -> Finding:
    first, *later = mistake.uses
    place, causes = first.place, first.causes
    instruction, issue = place.instruction, causes[0][0]
    span = _span(model, first)
    fix, remedy = hazards.remedy(model, span, wait, repair)
    earlier = hazards.named(model, issue.instruction, span)
    sentences = [_problem(first.danger, instruction, issue, earlier), _condition(model, first)]
    if first.safe_distance is not None:
        sentences.append(timing_only.excuse(min(use.safe_distance or 0 for use in mistake.uses)))
    sentences.append(remedy)
    if later:
        sentences.append(_others(len(later), bool(further)))
        fix = fix and hazards.extended(model, fix, further)
    if all(_is_lds_half_of_flat(issue) for issue, _ in causes) and model.target.generation >= 9:
        sentences.append(
            f"If no FLAT address is in LDS, say `; waitlens: mattr=+{FLAT_IS_GLOBAL}`."
        )
    path = witness.path_to(model, causes[0], place) if first.danger == Danger.REGISTER else []
    related = (
        *hazards.operations(model, causes),
        *paths.decisions(model, path),
        *(Related(_span(model, use), "also used too early here") for use in later),
    )
    found = finding(span, first.code, " ".join(filter(None, sentences)))._replace(
        function=place.function.flow.name,
        target=model.target.name,
        wait=waits.named(wait, model.target),
        related=related,
        fix=fix,
    )
    return placed(model, found, instruction)


def _others(count: int, need_their_own: bool) -> str:
    uses = "1 later use" if count == 1 else f"{count} later uses"
    if need_their_own:
        return f"The same mistake leaves {uses} uncovered, and a wait before each stalls least."
    return f"That covers {uses} too."


def _condition(model: ProgramModel, hazard: EarlyUse) -> str:
    if any(sighting.danger != Danger.REGISTER for sighting in hazard.sightings):
        return ""
    conflicts: list[tuple[Place, Flight]] = [
        (sighting.place, cause) for sighting in hazard.sightings for cause in sighting.causes
    ]
    words = paths.in_words(hazard.place.function, witness.needed_for(model, conflicts))
    return f"This happens only when {words}." if words else ""


def _problem(danger: Danger, later: Instruction, issue: Issue, earlier: str) -> str:
    if danger == Danger.SCRATCH:
        is_call = issue.instruction.opcode.transfer == Transfer.CALL
        store = f"a scratch store of the function that {earlier} calls" if is_call else earlier
        return f"This gives up the wave's scratch memory while {store} can still be in flight."
    if danger == Danger.VCCZ:
        return f"On this processor, {earlier} can corrupt `vccz` until `vcc` is written after it."
    if danger == Danger.SAME_WORD:
        return f"This store can overtake {earlier}, which reads the same word."
    if danger == Danger.WAVE_SYNC:
        return f"Nothing may run between {earlier} and its wait."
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


def _is_lds_half_of_flat(issue: Issue) -> bool:
    return issue.event == Event.LDS and issue.instruction.opcode.unit == Unit.FLAT


def _span(model: ProgramModel, use: EarlyUse) -> Span:
    """Of the operand at fault. A register that is both read and written is marked where read."""
    instruction = use.place.instruction
    statement, clash = instruction.statement, use.causes[0][0].conflict(instruction)
    for half in filter(None, (statement, statement.dual)):
        sets = [registers.whole(operand.registers) for operand in half.operands]
        faulty = [index for index, each in enumerate(sets) if each & clash]
        if faulty and is_written_out(instruction):
            return model.program.span(instruction.passage, half, faulty[-1])
    return model.span(instruction)
