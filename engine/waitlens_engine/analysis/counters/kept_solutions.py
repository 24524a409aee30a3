"""Keeps solutions across the versions that do not ask for them.

An editor asks for hints after only some keys. The next request then goes on from the last solution,
and redoes what all the edits since then have reached.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from itertools import compress, count
from typing import TYPE_CHECKING, Any, TypeVar

from waitlens_engine.base.columns import moved
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir import regions
from waitlens_engine.ir.regions import Lineage, Problem, Shape, Solved

if TYPE_CHECKING:
    from waitlens_engine.analysis.values.branches import Branches

_State = TypeVar("_State")
_MOST_VERSIONS = 100


class _Kept(NamedTuple):
    solved: Solved[Any]
    branches: Branches | None
    edits: tuple[Lineage, ...] = ()
    """Those since it was solved, oldest first."""

    def has_fields_of(self, branches: Branches | None) -> bool:
        """Conditions in other fields mean something else."""
        own = self.branches
        return not (branches and own) or branches.fields.starts == own.fields.starts


class KeptSolutions:
    """Those of one version of a function."""

    def __init__(self, shape: Shape, checkpoint: Callable[[], None]) -> None:
        self._shape, self._checkpoint = shape, checkpoint
        self._kept: dict[Hashable, _Kept] = {}

    def follow(self, earlier: KeptSolutions, lineage: Lineage) -> None:
        # The copy comes first, since a request on another thread may be adding to them.
        for name, kept in earlier._kept.copy().items():
            if len(kept.edits) < _MOST_VERSIONS:
                self._kept[name] = kept._replace(edits=(*kept.edits, lineage))

    def solve(
        self, name: Hashable, problem: Problem[_State], branches: Branches | None = None
    ) -> list[_State | None]:
        """Problems of one name must be the same but for the nodes' code and their `branches`."""
        earlier, changed = None, list[int]()
        if (kept := self._kept.get(name)) and kept.has_fields_of(branches):
            earlier, changed = self._brought_forward(kept, branches)
        solved = regions.solve(self._shape, problem, self._checkpoint, earlier, changed)
        self._kept[name] = _Kept(solved, branches)
        return solved.entering

    def _brought_forward(
        self, kept: _Kept, branches: Branches | None
    ) -> tuple[Solved[Any], list[int]]:
        """The solution in today's numbering, and the nodes at which it may no longer hold."""
        former, changed = reduce(_in_one_step, kept.edits, Lineage(None, ()))
        solved = regions.renumbered(kept.solved, self._shape, former) if former else kept.solved
        if branches and kept.branches:
            return solved, [*changed, *branches.changed_since(kept.branches, former)]
        return solved, list(changed)


def _in_one_step(first: Lineage, second: Lineage) -> Lineage:
    if second.former is None:
        return Lineage(first.former, list({*first.changed, *second.changed}))
    changed = compress(count(), map(set(first.changed).__contains__, second.former))
    # A node that is new has the number -1, which picks the last of these.
    former: Sequence[int] = (
        second.former if first.former is None else moved([*first.former, -1], second.former)
    )
    return Lineage(former, list({*changed, *second.changed}))
