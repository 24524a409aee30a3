"""Finds cheaply where a state may be lacking, so that the exact scan runs only there.

It serves where every window closes after so many states, as before gfx10. It takes no credit for
a stall of the matrix unit or for a register that is written again, so it may only err on the side
of suspicion.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Sequence

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.wait_states.block_profiles import BlockProfile
from waitlens_engine.analysis.wait_states.recency import Recent
from waitlens_engine.analysis.wait_states.scan import shortages_of
from waitlens_engine.analysis.wait_states.windows import Watchlist
from waitlens_engine.ir.graph import Graph


class Screen:
    def __init__(self, flow: Flow, blocks: Sequence[BlockProfile], watchlist: Watchlist) -> None:
        self._flow, self._blocks, self._watchlist = flow, blocks, watchlist

    def suspects(self, origins: Iterable[int], checkpoint: Callable[[], None]) -> set[int]:
        """The nodes where a pair that begins in one of these nodes may end too soon."""
        found: set[int] = set()
        for index in origins:
            checkpoint()
            block = self._blocks[index]
            if block.is_short_inside(self._watchlist):
                found.add(index)
            end = len(block.profiles)
            if recent := block.open_before(self._watchlist, end):
                found.update(self._reached_too_soon(recent, index, end))
        return found

    def may_separate(self, index: int, offset: int, gone: Container[Instruction]) -> bool:
        """Whether some pair may be too close without this instruction, and those that are gone."""
        block, watchlist = self._blocks[index], self._watchlist
        recent = block.open_before(watchlist, offset)
        if offset < watchlist.longest:
            gaps = self.behind([index], watchlist.longest - offset)
            recent = recent + [
                Recent(window, registers, (), age + gap + offset, origin)
                for earlier, gap in gaps.items()
                for window, registers, _, age, origin in self._open_after(earlier)
                if age + gap + offset < window.length
            ]
        return bool(recent and self._reached_too_soon(recent, index, offset + 1, gone))

    def behind(self, nodes: Iterable[int], reach: int) -> dict[int, int]:
        """The nodes that end within so many states before one of these, and the fewest between."""
        return self._within(nodes, reach, self._flow.shape.incoming)

    def around(self, nodes: Collection[int]) -> set[int]:
        """These nodes, and those that a window can join to one of them."""
        reach, successors = self._watchlist.longest, self._flow.shape.successors
        return {*nodes, *self.behind(nodes, reach), *self._within(nodes, reach, successors)}

    def _within(self, nodes: Iterable[int], reach: int, edges: Graph) -> dict[int, int]:
        gaps: dict[int, int] = {}
        work = [(index, 0) for index in nodes]
        for index, gap in work:
            for other in edges[index]:
                if gap < gaps.get(other, reach):
                    gaps[other] = gap
                    work.append((other, gap + self._blocks[other].states))
        return gaps

    def _open_after(self, index: int) -> list[Recent]:
        block = self._blocks[index]
        return block.open_before(self._watchlist, len(block.profiles))

    def _reached_too_soon(
        self, recent: Sequence[Recent], index: int, start: int, gone: Container[Instruction] = ()
    ) -> list[int]:
        """Follows open windows from an offset of a node until they have closed."""
        reach = concerns = guarded = 0
        for window, registers, _, age, _ in recent:
            if window.length - age > reach:
                reach = window.length - age
            concerns |= window.concerns
            guarded |= -1 if registers & window.without_overlap else registers
        found: list[int] = []
        gaps: dict[int, int] = {}
        work = [(index, start, 0)]
        for index, start, gap in work:
            block = self._blocks[index]
            for offset in range(start, len(block.profiles)):
                profile, second = block.profiles[offset], block.instructions[offset]
                if profile.classes & concerns and (guarded < 0 or second.touches & guarded):
                    found += [index] * _may_clash(recent, gap, block, offset)
                if second not in gone:
                    gap += profile.states
                if gap >= reach:
                    break
            else:
                for successor in self._flow.shape.successors[index]:
                    if gap < gaps.get(successor, reach):
                        gaps[successor] = gap
                        work.append((successor, 0, gap))
        return found


def _may_clash(recent: Sequence[Recent], gap: int, block: BlockProfile, offset: int) -> bool:
    profile, second = block.profiles[offset], block.instructions[offset]
    for window, registers, _, age, origin in recent:
        if window.may_end_in(profile, second.touches, registers, age + gap):
            # One watched instruction satisfies each proviso that asks about those in between.
            aged = Recent(window, registers, ((window.gap.watched, 0),), age + gap, origin)
            if shortages_of(aged, offset, second.decoded, profile):
                return True
    return False
