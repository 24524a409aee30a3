"""Carries a result on a function's graph from one version to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, TypeVar

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.wait_states.block_profiles import BlockProfile
from waitlens_engine.base.columns import differing, moved
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.regions import Shape

_Result = TypeVar("_Result")


class Outdated(NamedTuple, Generic[_Result]):
    result: _Result
    former: Sequence[int] | None
    """Each node's number in the result, or -1 if it is new. None if no node has moved."""
    changed: set[int]
    """The nodes that have other code or other neighbours now."""


class Shelf(Generic[_Result]):
    """The last version may have been cancelled, so the result on it can be of an older one."""

    def __init__(self) -> None:
        self._latest: tuple[Shape, Sequence[BlockProfile], _Result] | None = None

    def put(self, flow: Flow, blocks: Sequence[BlockProfile], result: _Result) -> None:
        self._latest = flow.shape, blocks, result

    def take(self, flow: Flow, blocks: Sequence[BlockProfile]) -> Outdated[_Result] | None:
        if self._latest is None:
            return None
        shape, old_blocks, result = self._latest
        if shape is flow.shape:
            return Outdated(result, None, set(differing(old_blocks, blocks)))
        if shape is not flow.former_shape or flow.lineage is None:
            return None
        former, rewired = flow.lineage
        return Outdated(result, former, {*rewired, *differing(moved(old_blocks, former), blocks)})
