"""All that the analyses know of one version of a program, on one target. Rules read this."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from waitlens_engine.analysis.calls.explorer import Terrain
from waitlens_engine.analysis.calls.flow import Flow, Node
from waitlens_engine.analysis.calls.functions import flows
from waitlens_engine.analysis.calls.landings import likely_landings
from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.code.layout import Layout
from waitlens_engine.analysis.code.lowering import Lowering
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.asm.program import Passage, Statement
from waitlens_engine.asm.reading import Reading
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.memo import Memos
from waitlens_engine.base.options import CancelledError, Host
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.targets import Target

if TYPE_CHECKING:
    from waitlens_engine.analysis.counters.occupancy import Extreme, Occupancy

_Made = TypeVar("_Made")
_Subject = TypeVar("_Subject", Flow, FunctionModel)


class Engine:
    """What one target keeps from version to version."""

    layout: Layout
    """That of the version being analysed."""

    def __init__(self, target: Target, wave_size: int) -> None:
        self.lowering = Lowering(target, wave_size)
        self.memos = Memos()
        self.last_layout: Layout | None = None
        self.functions: dict[str, FunctionModel] = {}
        """With `last_layout`, those of the last version that was finished."""
        self._blocks_held: set[Block] = set()

    def release_replaced_blocks(self) -> None:
        """For when no earlier analysis is in use. Each block is in a cycle with its code."""
        blocks = set(self.last_layout.blocks if self.last_layout else ())
        for block in self._blocks_held - blocks:
            block.codes.clear()
        self._blocks_held = blocks

    def position(self, instruction: Instruction) -> tuple[int, int]:
        """It outlives versions, so it can be part of a memo's key."""
        return self.layout.position_of(instruction)

    def next_version(self) -> None:
        self.memos.next_version()
        self.lowering.next_version()


class Place(NamedTuple):
    """An instruction in one node of one function."""

    function: FunctionModel
    node: Node
    offset: int

    @property
    def instruction(self) -> Instruction:
        return self.node.code.instructions[self.offset]

    @property
    def run(self) -> BlockRun | None:
        """None if every path to its node contradicts itself."""
        return self.function.runs.get(self.node)


class ProgramModel:
    def __init__(self, program: Reading, engine: Engine, host: Host) -> None:
        self.program = program
        self.target = engine.lowering.target
        self.wave_size = engine.lowering.wave_size
        """The widest in the file. A node's own is in its mode."""
        self.host = host
        self.checkpoint = host.checkpoint
        self.remembered = engine.memos
        """Gives a pure module-level function the results that the last version asked of it."""
        self._made: dict[Hashable, Any] = {}
        self.functions: list[FunctionModel] = []
        unclaimed: dict[str, FunctionModel] = {}
        if engine.functions:
            from waitlens_engine.analysis.calls import reuse

            unclaimed = reuse.by_new_names(engine.functions, program.functions)
        for flow in self._flows(engine):
            with self.containing(flow.name, flow.nodes[0].code.block):
                earlier = unclaimed.pop(flow.name, None)
                if earlier:
                    flow.identity = earlier.flow.identity
                    reuse.trace_lineage(earlier.flow, flow)
                function = FunctionModel(
                    flow, engine.memos, engine.position, host.checkpoint, earlier
                )
                self.functions.append(function)
        engine.functions = {each.flow.name: each for each in reversed(self.functions)}
        engine.last_layout = self.layout

    def _flows(self, engine: Engine) -> list[Flow]:
        """A jump that counts bytes may land inside a block, which is then cut and explored anew."""
        counted = list(likely_landings(self.program, engine.lowering, engine.memos))
        while True:
            self.failures: list[Finding] = []
            self.layout = engine.layout = Layout(self.program, engine.memos, counted)
            terrain = Terrain(self.layout, engine.lowering, engine.memos, self.checkpoint)
            found = list(flows(terrain, _kept_flows(engine, terrain), self.containing))
            if uncut := [place for flow in found for place in flow.uncut]:
                counted += uncut
            else:
                return found

    @contextmanager
    def containing(self, function: str, entry: Block) -> Iterator[None]:
        """A crash costs one function its findings, and says so."""
        try:
            yield
        except CancelledError:
            raise
        except Exception as error:
            message = f"waitlens failed in this function, so it is unchecked: {error!r}"
            failure = finding(self.block_span(entry), "internal-error", message)
            self.failures.append(failure._replace(function=function))

    def once(self, make: Callable[[ProgramModel, _Subject], _Made], subject: _Subject) -> _Made:
        """What a later analysis makes of one function, kept for as long as this version is."""
        if (make, subject) not in self._made:
            self._made[make, subject] = make(self, subject)
        made: _Made = self._made[make, subject]
        return made

    def span(self, instruction: Instruction) -> Span:
        return self.program.span(instruction.passage, instruction.statement)

    def block_span(self, block: Block) -> Span:
        passage = block.passage
        while not block.statements and not passage.labels and block in self.layout.following:
            block = self.layout.following[block]
            passage = block.passage
        if passage.labels and self.layout.blocks_of[passage][0] is block:
            return self.program.label_span(passage.labels[-1])
        return self.program.span(passage, block.statements[0])

    def count_before(
        self, place: Place, counter: Counter, extreme: Extreme, is_exact: bool = False
    ) -> int:
        """The fewest or the most operations on the counter, as `Occupancy.before` gives them."""
        function, node, offset = place
        return self.once(_occupancy_in, function).before(node, offset, counter, extreme, is_exact)

    def count_range(self, places: Sequence[Place], counter: Counter) -> tuple[int, int]:
        """The fewest and the most at these places, on paths that do not contradict themselves."""
        for is_exact in (False, True):
            fewest = min(self.count_before(place, counter, min, is_exact) for place in places)
            most = max(self.count_before(place, counter, max, is_exact) for place in places)
            if fewest == most:
                break
        return fewest, most

    @cached_property
    def functions_at(self) -> dict[Block, tuple[FunctionModel, ...]]:
        """The functions that run each block."""
        found: dict[Block, tuple[FunctionModel, ...]] = {}
        for function in self.functions:
            blocks = function.flow.indices_of
            shared = {block: (*found[block], function) for block in blocks.keys() & found.keys()}
            found |= dict.fromkeys(blocks, (function,)) | shared
        return found

    def places(self, passage: Passage, statement: Statement) -> list[Place]:
        block = self.layout.block_of(passage, statement)
        return [
            Place(function, node, block.offsets[statement])
            for function in self.functions_at.get(block, ())
            for node in function.flow.nodes_in(block)
        ]

    def position(self, instruction: Instruction) -> tuple[int, int]:
        """Sorts instructions in the program's order."""
        return self.layout.position_of(instruction)


def _occupancy_in(model: ProgramModel, function: FunctionModel) -> Occupancy:
    from waitlens_engine.analysis.counters.occupancy import Occupancy

    return Occupancy(function, model.target)


def _kept_flows(engine: Engine, terrain: Terrain) -> Callable[[str], Flow | None]:
    if engine.last_layout is None:
        return lambda name: None
    from waitlens_engine.analysis.calls.reuse import Succession

    succession, last = Succession(engine.last_layout, terrain), engine.functions
    declared = terrain.layout.program.functions
    return lambda name: (
        succession.carry(last[name].flow) if name in last and name in declared else None
    )
