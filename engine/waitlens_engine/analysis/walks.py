"""Walks from places in assembly, along every path of their functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.model import Place
from waitlens_engine.ir.walks import first_on_each_path


def places_ahead(
    places: Iterable[Place], stops: Callable[[Instruction], object]
) -> Iterator[Place]:
    """On each path from the places, the first later instruction that `stops`."""
    places = list(places)
    for function in dict.fromkeys(place.function for place in places):
        starts = [(node, offset) for owner, node, offset in places if owner is function]
        for found in first_on_each_path(
            starts, lambda node: node.code.instructions, function.flow.successors, stops
        ):
            yield Place(function, *found)


def places_behind(place: Place, stops: Callable[[Instruction], object]) -> Iterator[Place]:
    """On each path to the place, the last earlier instruction that `stops`."""
    function, *_ = place
    for found in first_on_each_path(
        [(place.node, place.offset)],
        lambda node: node.code.instructions,
        function.flow.predecessors,
        stops,
        backward=True,
    ):
        yield Place(function, *found)


def first_ahead(
    places: Iterable[Place], stops: Callable[[Instruction], object]
) -> Iterator[Instruction]:
    return (place.instruction for place in places_ahead(places, stops))


def last_behind(place: Place, stops: Callable[[Instruction], object]) -> Iterator[Instruction]:
    return (found.instruction for found in places_behind(place, stops))
