"""The wait counters, and the events that raise them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from waitlens_engine.base.enums import IntEnum


class Counter(IntEnum):
    """A counter by its role. `Target.counter_names` has the name that a processor gives it."""

    LOAD = 0  # vmcnt, loadcnt
    EXP = 1
    DS = 2  # lgkmcnt, dscnt
    STORE = 3  # vscnt, storecnt
    SAMPLE = 4
    BVH = 5
    KM = 6
    X = 7
    ASYNC = 8
    TENSOR = 9
    VA_VDST = 10
    VM_VSRC = 11


Wait: TypeAlias = Mapping[Counter, int]
"""Stall until each of these counters is at or below its count."""


def strictest(left: Wait, right: Wait) -> dict[Counter, int]:
    """The one wait that does the work of both."""
    both = dict(left)
    for counter, count in right.items():
        both[counter] = min(count, both.get(counter, count))
    return both


class Event(IntEnum):
    """A kind of unfinished work. `Target.counter_of` says which counter it raises."""

    VECTOR_LOAD = 0
    SAMPLE = 1
    BVH = 2
    INVALIDATE = 3
    VECTOR_STORE = 4
    SCRATCH_STORE = 5
    LDS = 6
    GDS = 7
    SCALAR_MEMORY = 8
    MESSAGE = 9
    SCC_WRITE = 10
    EXPORT = 11
    POSITION_EXPORT = 12
    PARAMETER_EXPORT = 13
    GDS_DATA = 14
    STORE_DATA = 15
    PARAMETER_LOAD = 16
    VECTOR_TRANSLATION = 17
    SCALAR_TRANSLATION = 18
    ASYNC_COPY = 19
    TENSOR_COPY = 20
    ALU_RESULT = 21
    DOUBLE_RESULT = 22
    TRANSCENDENTAL_RESULT = 23
    MATRIX_RESULT = 24
    LDS_SOURCE = 25
    FLAT_SOURCE = 26
    VECTOR_SOURCE = 27

    @property
    def label(self) -> str:
        """The event in a user's words."""
        words = self.name.lower().split("_")
        return " ".join(word.upper() if word in _ACRONYMS else word for word in words)


_ACRONYMS = frozenset({"alu", "bvh", "flat", "gds", "lds", "scc"})
