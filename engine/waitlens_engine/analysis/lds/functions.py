"""The way in: what is known of each function's use of LDS, kept from version to version."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.lds.outline import Outline
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.asm.kernels import Kernel
from waitlens_engine.isa.counters import Counter, Wait

if TYPE_CHECKING:
    from waitlens_engine.analysis.lds.study import Study
    from waitlens_engine.analysis.lds.versions import Examination, Studied
    from waitlens_engine.analysis.lds.workgroup import Workgroup


_FEW_ACCESSES, _FEW_INSTRUCTIONS = 256, 2000


def lds_of(model: ProgramModel, function: FunctionModel) -> FunctionLds:
    return model.once(FunctionLds, function.flow)


def weakest_count(
    model: ProgramModel, place: Place, counter: Counter, asked: Wait | None
) -> int | None:
    """The highest count of this wait that leaves no race, or None if that is not sure.

    The counter's capacity means that LDS needs no wait here. If the count is wanted only for a
    hint, `asked` is what registers need of the wait, and a study is made only if it may give one.
    """
    lds, capacity = lds_of(model, place.function), model.target.largest[counter]
    sites = lds.sites(place.node.index, place.offset) if lds.may_race else []
    site = next((each for each in sites if lds.event(each).counter == counter), None)
    if site is None:
        return None
    if lds.is_covered(site, counter):
        return capacity
    if not (lds.is_worth_studying(is_thorough=asked is None) and lds.orders_only_by_barriers):
        return None
    if asked is not None and counter not in asked and lds.is_past_all_accesses(site):
        return capacity
    study = lds.whole_study
    return study and study.separations.weakest_count(site, lds.event(site).limit, capacity)


class FunctionLds(Outline):
    """Nothing is studied, or even imported, until it is asked for."""

    def __init__(self, model: ProgramModel, flow: Flow) -> None:
        is_entry = flow.starts_empty or flow.name in model.program.functions
        super().__init__(flow, is_entry, model.target)
        self._remembered = model.remembered
        self._kernel = model.program.kernels.get(flow.name, Kernel())
        self._checkpoint = model.checkpoint
        self.has_failed = False
        """A crash is reported once, though several rules ask for the study."""

    @cached_property
    def may_race(self) -> bool:
        """It takes two kinds of access, and either two waves or a copy."""
        if not self.writes_lds or len(self.accesses) < 2:
            return False
        if self.hides_code and not self.is_small:
            # The gap is reported, and no address is known after it. The last studies are kept.
            self._shelf()
            return False
        kinds = {event.act for event in self.accesses}
        return self.has_copies or (len(kinds) > 1 and self.workgroup.waves > 1)

    @cached_property
    def workgroup(self) -> Workgroup:
        from waitlens_engine.analysis.lds.workgroup import workgroup_of

        wave_size, is_kernel = self.flow.nodes[0].code.mode.wave_size, self.flow.starts_empty
        return workgroup_of(self._kernel, self.target, wave_size, is_kernel, self.has_barrier)

    @cached_property
    def verdict(self) -> Studied:
        """Its study holds only the accesses that might race."""
        shelf = self._shelf()
        studied = shelf["verdict"] = self._examination().for_verdict(shelf.get("verdict"))
        return studied

    def is_worth_studying(self, is_thorough: bool) -> bool:
        """In a large function, a study is not made on the chance that it knows more addresses."""
        screened, study = self.verdict.screened, self.verdict.study
        if study and not study.separations.is_clean:
            return False
        if screened is None or screened[1].knows_all:
            return self.is_small
        return self.access_total <= _FEW_ACCESSES and (is_thorough or self._is_short)

    @cached_property
    def _is_short(self) -> bool:
        return sum(self.flow.column(_length_of)) <= _FEW_INSTRUCTIONS

    @cached_property
    def whole_study(self) -> Study | None:
        """It places every access. None if there are too many of them, or too many paths."""
        if not self.is_small:
            return None
        shelf = self._shelf()
        is_whole = self.may_race and self.verdict.is_whole
        studied = shelf["whole"] = (
            self.verdict if is_whole else self._examination().in_full(shelf.get("whole"))
        )
        return studied.study if studied.study and studied.study.is_complete else None

    def _shelf(self) -> dict[str, Studied]:
        return self._remembered(_latest_studies)(self.flow.identity)

    def _examination(self) -> Examination:
        """It is not kept, since it refers to this, and only the collector could free the two."""
        from waitlens_engine.analysis.lds.versions import Examination

        return Examination(self, self.workgroup, self._checkpoint)


def _length_of(code: Code) -> int:
    return len(code.instructions)


def _latest_studies(function: object) -> dict[str, Studied]:
    """Empty at first. The memo hands the same one to each version of the function."""
    return {}
