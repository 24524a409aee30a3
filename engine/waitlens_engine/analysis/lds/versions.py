"""Studies no more of a function than its verdict needs, and only when an edit calls for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, takewhile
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
        if last and self._changes_nothing(last):
            return last._replace(shape=self._flow.shape, codes=self._outline.codes)
        outline, shape, found = self._outline, self._flow.shape, self._blank()
        eventful = sorted(outline.nodes_with(*MARKING), key=shape.rank.__getitem__)
        useful = graph.reachable(shape.incoming, eventful, lambda _: True)
        head = head_of(outline, useful)
        uniformity = Uniformity(outline, head, self._workgroup.varying, self._checkpoint)
        if uniformity.holds:
            screening = Screening(self._workgroup)
            earlier = last.screened if last and last.setting == self._setting else None
            if earlier:
                screening.learn_from(earlier[1])
            suspects = screening.suspects(outline, head, useful, self._checkpoint)
            found = found._replace(screened=(uniformity, screening))
            if suspects is None:
                return found
            # It takes all the accesses to tell how many waves fit into LDS.
            if not self._workgroup.lds_to_fit and suspects <= head:
                eventful = [node for node in eventful if node in suspects]
            if not (outline.is_small or outline.has_copies):
                # Studying the others could only tell why their addresses are unknown.
                provable = screening.provable(outline)
                unplaced = [n for n in eventful if n not in provable and outline.access_count(n)]
                found = found._replace(unplaced=unplaced)
                eventful = [node for node in eventful if node in provable]
                if unplaced and not eventful:
                    return found
        focus = self._few_enough(eventful)
        return self._with_study(found, focus, uniformity.holds)._replace(
            is_partial=len(focus) < len(eventful)
        )

    def in_full(self, last: Studied | None) -> Studied:
        """Places every access, whether it could race or not."""
        if last and self._changes_nothing(last):
            return last._replace(shape=self._flow.shape, codes=self._outline.codes)
        return self._with_study(self._blank(), set(self._flow.shape.order), is_uniform=False)

    def _blank(self) -> Studied:
        return Studied(self._setting, self._flow.shape, _edges_of(self._flow), self._outline.codes)

    def _few_enough(self, nodes: Iterable[int]) -> set[int]:
        """As many of the first of these as can be studied access by access."""
        listed = list(nodes)
        totals = accumulate(map(self._outline.access_count, listed))
        return set(listed[: max(1, len(list(takewhile(MOST_ACCESSES.__ge__, totals))))])

    def _with_study(self, found: Studied, nodes: set[int], is_uniform: bool) -> Studied:
        from waitlens_engine.analysis.lds.plans import Focus
        from waitlens_engine.analysis.lds.study import Student

        focus = Focus(nodes, self._outline.is_small or not is_uniform)
        student = Student(self._outline, self._workgroup, focus, self._checkpoint)
        is_whole = nodes.issuperset(self._outline.nodes_with(*MARKING))
        study = student.study()
        return found._replace(study=study, focus=focus, sliced=student.slice, is_whole=is_whole)

    def _changes_nothing(self, last: Studied) -> bool:
        if last.setting != self._setting:
            return False
        if last.shape is not self._flow.shape and last.edges != _edges_of(self._flow):
            return False
        return all(
            self._is_alike(last, each) for each in differing(last.codes, self._outline.codes)
        )

    def _is_alike(self, last: Studied, index: int) -> bool:
        """Whether an edited block does for LDS just what the old one did."""
        outline = self._outline
        if last.sliced and last.focus and not last.sliced.still_fits(outline, last.focus, index):
            return False
        if last.screened is None:
            return True
        uniformity, screening = last.screened
        new, old = outline.codes[index], last.codes[index]
        return uniformity.still_fits(index, new, old) and screening.still_fits(outline, index)


def _edges_of(flow: Flow) -> object:
    return flow.shape.successors, list(map(attrgetter("branch_to", "exit"), flow.nodes))
