"""The functions of a program whose LDS accesses the screen did not clear."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.lds.functions import FunctionLds, lds_of
from waitlens_engine.analysis.model import ProgramModel

if TYPE_CHECKING:
    from waitlens_engine.analysis.lds.study import Study


def is_lds_clear(model: ProgramModel) -> bool:
    """Whether nothing is left to say of races, or of doubts about them."""
    return not any(studies(model)) and not any(with_unplaced_accesses(model))


def with_unplaced_accesses(model: ProgramModel) -> Iterator[tuple[FunctionModel, FunctionLds]]:
    """Those that are too large to study, and whose addresses are not all known outright."""
    for function in model.functions:
        lds = lds_of(model, function)
        if not lds.has_failed and lds.may_race and not lds.is_small and lds.verdict.unplaced:
            yield function, lds


def studies(model: ProgramModel) -> Iterator[tuple[FunctionModel, Study | None]]:
    """Of the functions that could race. None stands for one with too many paths."""
    for function in model.functions:
        lds, found = lds_of(model, function), []
        if not lds.has_failed:
            lds.has_failed = True
            with model.containing(function.flow.name, function.flow.nodes[0].code.block):
                is_studied = lds.may_race and not _is_stray(model, function) and lds.verdict.sliced
                found = [(function, lds.verdict.study)] if is_studied else []
                lds.has_failed = False
        yield from found


def _is_stray(model: ProgramModel, function: FunctionModel) -> bool:
    """Nothing leads to it, and it runs into code that is checked as part of a function."""
    blocks = (node.code.block for node in function.flow.nodes)
    is_entry = lds_of(model, function).is_entry
    return not is_entry and any(model.functions_at[block][0] is not function for block in blocks)
