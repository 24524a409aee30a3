"""Instructions that can overtake an unfinished operation with which they share no register."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction, Issue
from waitlens_engine.analysis.counters import replay
from waitlens_engine.analysis.counters.block_run import BlockRun
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.counters.queues import queues_of
from waitlens_engine.analysis.counters.state import CounterState, Flight
from waitlens_engine.analysis.model import Place, ProgramModel
from waitlens_engine.analysis.walks import places_ahead, places_behind
from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter, Event
from waitlens_engine.isa.opcodes import Access, Unit
from waitlens_engine.isa.registers import VCC

_DEALLOCATE_VGPRS = ("MSG_DEALLOC_VGPRS", 3)


class Danger(Enum):
    REGISTER = auto()
    """The scoreboard's own conflicts: a register that an operation still fills or reads."""
    SCRATCH = auto()
    """Giving up the VGPRs also gives up the scratch that a store is going to (LLVM's pass)."""
    VCCZ = auto()
    """On gfx6 and gfx7 a scalar load can corrupt vccz, until vcc is written again (LLVM's pass)."""
    SAME_WORD = auto()
    """Scalar and vector memory have their own caches, and keep no order between them."""
    WAVE_SYNC = auto()
    """Only its wait may follow a GWS instruction (AMD's guides, "GWS Programming Restriction")."""


class Overtaking(NamedTuple):
    place: Place
    danger: Danger
    causes: list[Flight]


def sightings_in(model: ProgramModel) -> Iterator[Overtaking]:
    """Of every danger, with the scoreboard's own conflicts."""
    for function in model.functions:
        for node, run in function.runs_where(_has_conflicts):
            for instruction, causes in run.conflicts:
                place = Place(function, node, node.code.block.offsets[instruction.statement])
                yield Overtaking(place, Danger.REGISTER, list(causes))
        with model.containing(function.flow.name, function.flow.nodes[0].code.block):
            yield from list(overtakings(model, function))


def _has_conflicts(run: BlockRun) -> bool:
    return bool(run.conflicts)


def overtakings(model: ProgramModel, function: FunctionModel) -> Iterator[Overtaking]:
    flow, runs = function.flow, function.runs
    found = [_scratch_stores(model, release) for release in _reached(function, _releases_in)]
    found += _stores_of_loaded_words(model, function)
    found += _followers_of_wave_syncs(function)
    for node in flow.nodes_where(_tests_vccz) if model.target.has("read-vccz-bug") else ():
        if node in runs:
            found.append(_vccz_corrupters(Place(function, node, len(node.code.instructions) - 1)))
    return (each for each in found if each.causes)


def _reached(function: FunctionModel, offsets_in: Callable[[Code], list[int]]) -> list[Place]:
    nodes = [node for node in function.flow.nodes_where(offsets_in) if node in function.runs]
    return [Place(function, node, offset) for node in nodes for offset in offsets_in(node.code)]


def _stores_of_loaded_words(model: ProgramModel, function: FunctionModel) -> Iterator[Overtaking]:
    has_store = model.remembered(_has_store)
    stores_over_loads = model.remembered(_stores_over_scalar_loads)
    for node, run in function.runs_where(_may_meet_scalar_loads):
        if not has_store(node.code):
            continue
        for offset, loads in stores_over_loads(node.code, run.entry):
            store = Place(function, node, offset)
            same = [load for load in loads if _reads_what_is_stored(model, load[0], store)]
            yield Overtaking(store, Danger.SAME_WORD, same)


def _followers_of_wave_syncs(function: FunctionModel) -> Iterator[Overtaking]:
    for sync in _reached(function, _wave_syncs_in):
        for place in places_ahead([sync], lambda i: not i.wait or _drains(i, Counter.DS)):
            if not _drains(place.instruction, Counter.DS):
                yield Overtaking(place, Danger.WAVE_SYNC, [(sync.instruction.issues[0], 0)])


def guards_a_store(model: ProgramModel, wait: list[Place], retired: Iterable[Issue]) -> bool:
    """Whether a store of the word that one of these loads reads may follow before its next wait."""
    loads = list(filter(_is_scalar_load, retired))
    starts, seen = wait if loads else [], set[Place]()
    while starts:
        found = places_ahead(starts, lambda i: _is_store(i) or _drains(i, loads[0].queue.counter))
        starts = [place for place in found if place not in seen and _is_store(place.instruction)]
        if any(_reads_what_is_stored(model, load, store) for load in loads for store in starts):
            return True
        seen.update(starts)
    return False


def _releases_in(code: Code) -> list[int]:
    return [code.block.offsets[each.statement] for each in code.rare if _releases_vgprs(each)]


def _wave_syncs_in(code: Code) -> list[int]:
    syncs = (each for each in code.rare if each.issues and each.opcode.name.startswith("ds_gws_"))
    return [code.block.offsets[each.statement] for each in syncs]


def _has_store(code: Code) -> bool:
    return any(map(_is_store, code.acting))


def _may_meet_scalar_loads(run: BlockRun) -> bool:
    """A run knows the queues of all that it is entered with or issues. Theirs is out of order."""
    return any(queue.disorder for queue in run.issued)


def _releases_vgprs(instruction: Instruction) -> bool:
    if instruction.opcode.operation != "s_sendmsg" or not instruction.decoded.operands:
        return False
    message = instruction.decoded.operands[0]
    return (message.arguments or (message.value,))[0] in _DEALLOCATE_VGPRS


def _scratch_stores(model: ProgramModel, release: Place) -> Overtaking:
    if model.target.generation < 11:
        return Overtaking(release, Danger.SCRATCH, [])  # The message meant something else then.
    pending = replay.before([release]).pending
    # LLVM takes scratch stores for a kind of their own, which other stores may overtake.
    causes = [(issue, 0) for issue, _ in pending if issue.event == Event.SCRATCH_STORE]
    # By LLVM's convention, a function that is out of view may return with its stores in flight.
    calls = {n.code.instructions[-1] for n in release.function.flow.nodes if n.exit == Exit.CALL}
    queue = queues_of(model.target).of_event[Event.SCRATCH_STORE]
    for place in places_behind(release, lambda i: i in calls or _drains(i, Counter.STORE)):
        if place.instruction in calls:
            causes.append((Issue(place.instruction, Event.SCRATCH_STORE, queue), 0))
    return Overtaking(release, Danger.SCRATCH, causes)


def _tests_vccz(code: Code) -> bool:
    last = code.instructions[-1] if code.transfer else None
    return last is not None and last.opcode.operation in ("s_cbranch_vccz", "s_cbranch_vccnz")


def _vccz_corrupters(branch: Place) -> Overtaking:
    causes: list[Flight] = []
    for place in places_behind(branch, lambda i: i.writes & VCC or _scalar_loads_of(i)):
        if place.run:
            pending = replay.before([place]).pending
            causes += [flight for flight in pending if _is_scalar_load(flight[0])]
            causes += [(issue, 0) for issue in _scalar_loads_of(place.instruction)]
    return Overtaking(branch, Danger.VCCZ, causes)


def _stores_over_scalar_loads(code: Code, state: CounterState) -> list[tuple[int, list[Flight]]]:
    found = replay.pending_at(code, state, _is_store)
    loads = [(offset, [f for f in pending if _is_scalar_load(f[0])]) for offset, pending in found]
    return [each for each in loads if each[1]]


def _reads_what_is_stored(model: ProgramModel, load: Issue, store: Place) -> bool:
    from waitlens_engine.analysis.values.addresses import share_a_word

    places = model.places(load.instruction.passage, load.instruction.statement)
    return any(
        place.function is store.function and share_a_word(place, store, model.target)
        for place in places
    )


def _scalar_loads_of(instruction: Instruction) -> list[Issue]:
    return list(filter(_is_scalar_load, instruction.issues))


def _is_scalar_load(issue: Issue) -> bool:
    return issue.event == Event.SCALAR_MEMORY and issue.instruction.access == Access.LOAD


def _is_store(instruction: Instruction) -> bool:
    is_write = instruction.access in (Access.STORE, Access.ATOMIC)
    return is_write and instruction.opcode.unit in (Unit.GLOBAL, Unit.FLAT)


def _drains(instruction: Instruction, counter: Counter) -> bool:
    return (instruction.wait or instruction.implied or {}).get(counter) == 0
