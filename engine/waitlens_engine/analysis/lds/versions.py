"""Studies no more of a function than its verdict needs, and only when an edit calls for it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.lds.events import MARKING
from waitlens_engine.analysis.lds.outline import MOST_ACCESSES, Outline
from waitlens_engine.analysis.lds.screening import Screening, head_of
from waitlens_engine.analysis.lds.uniformity import Uniformity
from waitlens_engine.analysis.lds.workgroup import Workgroup
from waitlens_engine.base.columns import differing
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import graph
from waitlens_engine.ir.regions import Shape

if TYPE_CHECKING:
    from waitlens_engine.analysis.lds.plans import Focus
    from waitlens_engine.analysis.lds.slicing import Slice
    from waitlens_engine.analysis.lds.study import Study


class Studied(NamedTuple):
    setting: object
    """All but the graph and the blocks' code that the rest depends on."""
    shape: Shape
    edges: object
    codes: Sequence[Code]
    screened: tuple[Uniformity, Screening] | None = None
    focus: Focus | None = None
    sliced: Slice | None = None
    """None if the screening has cleared the function."""
    study: Study | None = None
    """Also None if there are too many paths to follow."""
    is_partial: bool = False
    """Whether some accesses that might race were too many to be studied."""
    unplaced: Sequence[int] = ()
    """In a very large function, the nodes that are suspect only for their unknown addresses."""
    is_whole: bool = False
    """Whether the study places every access."""


class Examination:
    """One version of one function."""

    def __init__(
        self, outline: Outline, workgroup: Workgroup, checkpoint: Callable[[], None]
    ) -> None:
        self._outline = outline
        self._flow = outline.flow
        self._workgroup = workgroup
        self._checkpoint = checkpoint
        self._setting = workgroup, outline.is_entry, outline.flow.starts_empty, outline.reader

    def for_verdict(self, last: Studied | None) -> Studied:
        return (last and self._carried(last)) or self._screened(last)

    def _screened(self, last: Studied | None) -> Studied:
        outline, shape, found = self._outline, self._flow.shape, self._blank()
        eventful = sorted(outline.nodes_with(*MARKING), key=shape.rank.__getitem__)
        useful = graph.reachable(shape.incoming, eventful, lambda _: True)
        head = head_of(outline, useful)
        uniformity = Uniformity(outline, head, self._workgroup.varying, self._checkpoint)
        if not uniformity.holds:
            return self._with_study(found, eventful, is_uniform=False)
        screening = Screening(outline, self._workgroup, head, useful, self._checkpoint)
        earlier = last.screened if last and last.setting == self._setting else None
        detours = uniformity.detours.values()
        if screening.clears(earlier and earlier[1]) and all(
            screening.agree_at(detour.meeting, detour.writes) for detour in detours
        ):
            return found._replace(screened=(uniformity, screening))
        if detours:
            # A study of the suspects alone would take all the waves to go the same way.
            return self._with_study(found, eventful, is_uniform=False)
        found, suspects = found._replace(screened=(uniformity, screening)), screening.suspects()
        # It takes all the accesses to tell how many waves fit into LDS.
        if not self._workgroup.lds_to_fit and suspects <= head:
            eventful = [node for node in eventful if node in suspects]
        if not (outline.is_small or outline.has_copies):
            # Studying the others could only tell why their addresses are unknown.
            provable = screening.provable()
            unplaced = [n for n in eventful if n not in provable and outline.access_count(n)]
            found = found._replace(unplaced=unplaced)
            eventful = [node for node in eventful if node in provable]
            if unplaced and not eventful:
                return found
        return self._with_study(found, eventful, is_uniform=True)

    def in_full(self, last: Studied | None) -> Studied:
        """Places every access, whether it could race or not."""
        carried = last and self._carried(last)
        return carried or self._with_study(self._blank(), self._flow.shape.order, is_uniform=False)

    def _blank(self) -> Studied:
        return Studied(self._setting, self._flow.shape, _edges_of(self._flow), self._outline.codes)

    def _with_study(self, found: Studied, wanted: Sequence[int], is_uniform: bool) -> Studied:
        """It places the accesses of as many of the first `wanted` nodes as it can."""
        from waitlens_engine.analysis.lds.plans import Focus
        from waitlens_engine.analysis.lds.study import Student

        outline = self._outline
        fitting = bisect_right(list(accumulate(map(outline.access_count, wanted))), MOST_ACCESSES)
        nodes = set(wanted[: max(1, fitting)])
        focus = Focus(nodes, outline.is_small or not is_uniform)
        student = Student(outline, self._workgroup, focus, self._checkpoint)
        study = student.study()
        return found._replace(
            study=study,
            focus=focus,
            sliced=student.slice,
            is_partial=len(nodes) < len(wanted),
            is_whole=nodes.issuperset(outline.nodes_with(*MARKING)),
        )

    def _carried(self, last: Studied) -> Studied | None:
        """The last result, if the edited blocks do for LDS what the old ones did, or as well."""
        outline, shape = self._outline, self._flow.shape
        if last.setting != self._setting:
            return None
        if last.shape is not shape and last.edges != _edges_of(self._flow):
            return None
        edited = differing(last.codes, outline.codes)
        sliced, focus = last.sliced, last.focus
        if sliced and focus and not all(sliced.still_fits(outline, focus, n) for n in edited):
            return None
        carried = last._replace(shape=shape, codes=outline.codes)
        if last.screened is None:
            return carried
        uniformity, screening = last.screened
        if not all(uniformity.still_fits(n, outline.codes[n], last.codes[n]) for n in edited):
            return None
        unlike = [index for index in edited if not screening.still_fits(outline, index)]
        if not unlike:
            return carried
        heir = None if sliced or last.unplaced else screening.with_other_counts(outline, unlike)
        if heir and heir.clears(screening):
            return carried._replace(screened=(uniformity, heir))
        return None


def _edges_of(flow: Flow) -> object:
    return flow.shape.successors, list(map(attrgetter("branch_to", "exit"), flow.nodes))
