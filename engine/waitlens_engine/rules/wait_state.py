"""`wait-state`: two instructions that the hardware does not interlock stand too close."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.wait_states.distances import short_functions
from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import Edit
from waitlens_engine.base.tuples import NamedTuple


class TooClose(NamedTuple):
    finding: Finding
    """Its fix is enough on its own."""
    edit_in_turn: Edit | None
    """What is enough when all the findings are fixed at once, which may be less."""
    shifted: Instruction | None
    """The instruction below that edit, if numeric offsets count across it."""


def close_pairs(
    model: ProgramModel, root: str, is_silenced: Callable[[Finding], bool]
) -> list[TooClose]:
    """One for each expansion that is not silenced. Some are `missing-workaround`."""
    if not (functions := short_functions(model)):
        return []
    from waitlens_engine.rules.wait_state_findings import worded_pairs

    return [TooClose(*each) for each in worded_pairs(model, functions, root, is_silenced)]


def wait_state_findings(pairs: Iterable[TooClose]) -> Iterator[Finding]:
    """The expansions of one line in one call are one finding."""
    groups: dict[object, list[Finding]] = {}
    for pair in pairs:
        groups.setdefault((pair.finding.span, pair.finding.body), []).append(pair.finding)
    for first, *others in groups.values():
        more = f" {len(others) + 1} expansions are at fault." if others else ""
        yield first._replace(message=first.message + more)
