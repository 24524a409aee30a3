"""A rough account of a block's accesses, and of the few instructions that their addresses need.

Between two barriers, all the accesses through one address register count as one. It covers every
byte from their lowest to their highest, and is in flight for as long as the last of them.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import reduce
from operator import attrgetter, or_
from typing import TypeAlias

from waitlens_engine.analysis.code.blocks import Code
from waitlens_engine.analysis.code.instruction import Instruction
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.lds.addresses import offsets_of
from waitlens_engine.analysis.lds.events import Act, EventReader, LdsEvent, turns_on_operands
from waitlens_engine.analysis.lds.legs import Bundle, Leg, Sample, Sketch
from waitlens_engine.isa import registers
from waitlens_engine.isa.arithmetic import arithmetic_table
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import COPIES
from waitlens_engine.isa.registers import M0
from waitlens_engine.isa.roles import Role

_IMPLIED = M0 | registers.EXEC
_ANY_AGE = 1 << 16
# The loop over all instructions would spend a quarter of its time looking these up.
_READ, _ISSUE, _ADDRESS, _LDS_ADDRESS = Act.READ, Act.ISSUE, Role.ADDRESS, Role.LDS_ADDRESS
_conduct_of = attrgetter("conduct")

Extent: TypeAlias = tuple[int, int]
"""The lowest and the highest offset of a bundle's accesses."""


def extents_of(code: Code, sketch: Sketch) -> tuple[Extent, ...]:
    instructions, extents = code.instructions, []
    for members in sketch.members:
        offsets = [each for at in members for each in offsets_of(instructions[at].decoded)]
        extents.append((min(offsets), max(offsets)))
    return tuple(extents)


def rhythm_of(code: Code, reader: EventReader) -> Hashable:
    """All that a block's sketch depends on, provided that it `follows_its_rhythm`."""
    addresses = [
        _address_of(each)
        for each in code.acting
        if each.reads_lds or each.writes_lds or each.is_generic
    ]
    sources = reduce(or_, set(addresses), _IMPLIED) & code.writes if addresses else 0
    moves = [
        (offset, each.writes & sources)
        for offset, each in enumerate(code.instructions if sources else ())
        if each.writes & sources
    ]
    return reader, *map(_conduct_of, code.instructions), *addresses, *moves


def follows_its_rhythm(code: Code, reader: EventReader) -> bool:
    return not (reader.operand_mask or any(map(turns_on_operands, code.acting)))


def _address_of(access: Instruction) -> int:
    decoded = access.decoded
    role, roles = _LDS_ADDRESS if access.access in COPIES else _ADDRESS, decoded.roles
    return decoded.operands[roles.index(role)].registers if role in roles else 0


def sketch_of(code: Code, reader: EventReader) -> Sketch:
    """With several queues, or copies, it matters which accesses a wait stands between."""
    legs: list[Leg] = []
    samples: dict[int, Sample] = {}
    members: list[list[int]] = []
    bundles: dict[Hashable, _Gathered] = {}
    issued: dict[Queue | None, int] = {}
    waited: Counter | None = None
    sources = version = kept = 0
    has_written = False
    events_of, merges_waits, mask = reader.events_of, reader.has_one_queue, reader.operand_mask
    for offset, instruction in enumerate(code.instructions):
        if not instruction.is_plain or (mask and instruction.reads & mask):
            for event in events_of(instruction):
                act, queue, counter, limit, _, _ = event
                if counter is not None:
                    if waited is None or limit < kept:
                        waited, kept = counter, limit
                    if merges_waits:
                        has_written = False
                        continue
                if act > _ISSUE:
                    halves = () if counter is not None else (act,)
                    if issued or waited is not None or not legs:
                        leg = _leg(reader, bundles, issued, (waited, kept), has_written, halves)
                        legs.append(leg)
                        bundles, issued, waited, has_written = {}, {}, None, False
                    else:
                        legs[-1] = Leg(*legs[-1][:-1], legs[-1].halves + halves)
                    continue
                count = issued[queue] = issued.get(queue, 0) + 1
                if queue is not None:
                    kept += 1
                if act is _ISSUE:
                    continue
                if act is not _READ:
                    has_written = True
                address = _address_of(instruction)
                key = instruction.opcode.name, queue, address, version
                gathered = bundles.get(key)
                if gathered is None:
                    gathered = bundles[key] = _Gathered(event)
                    members.append(gathered.members)
                    samples[offset] = Sample(event, address | instruction.reads & _IMPLIED)
                    sources |= address | _IMPLIED
                gathered.members.append(offset)
                gathered.last_issue = count
        if instruction.writes & sources:
            sources, version = 0, version + 1
    if issued or waited is not None:
        legs.append(_leg(reader, bundles, issued, (waited, kept), has_written, ()))
    return Sketch(tuple(legs), samples, members)


class _Gathered:
    """A bundle whose leg has yet to end."""

    __slots__ = ("event", "last_issue", "members")

    def __init__(self, event: LdsEvent) -> None:
        self.event = event
        self.last_issue = 0
        self.members: list[int] = []


def _leg(
    reader: EventReader,
    gathered: Mapping[Hashable, _Gathered],
    issued: Mapping[Queue | None, int],
    wait: tuple[Counter | None, int],
    leaves_a_write: bool,
    halves: tuple[Act, ...],
) -> Leg:
    waited, kept = wait
    aging, bundles = [], []
    for queue in reader.queues:
        count, last = issued.get(queue, 0), kept if queue.counter is waited else _ANY_AGE
        is_full_first = count and queue.capacity < last
        aging.append((0 if queue.disorder else count, queue.capacity if is_full_first else last))
    for each in gathered.values():
        index, age = -1, None
        if own := each.event.queue:
            index = reader.queues.index(own)
            age = 0 if own.disorder else issued[own] - each.last_issue
            if own.counter is waited and age >= kept:
                age = None
        bundles.append(Bundle(each.event.act, index, age))
    return Leg(tuple(bundles), tuple(aging), waited is not None, leaves_a_write, halves)


def needed_for(code: Code, samples: Mapping[int, Sample], wanted: int) -> tuple[int, list[int]]:
    """The registers at the start, and the offsets of the instructions, that lead to addresses.

    `wanted` are the registers that do so after the block.
    """
    anywhere = wanted
    for sample in samples.values():
        anywhere |= sample.inputs
    if not anywhere & code.writes:
        return anywhere, list(samples)
    table, offsets, offset = arithmetic_table(), [], len(code.instructions)
    for instruction in reversed(code.instructions):
        offset -= 1
        if instruction.writes & wanted:
            decoded, writes = instruction.decoded, registers.whole(instruction.writes)
            row = table.get(decoded.opcode.operation)
            is_partial = row and (row.is_narrow or decoded.modifiers)
            wanted = wanted & ~writes | (
                registers.whole(decoded.reads) if row or decoded.dual else 0
            )
            wanted |= writes if is_partial else 0
        elif offset not in samples:
            continue
        if offset in samples:
            wanted |= samples[offset].inputs
        offsets.append(offset)
    return wanted, offsets[::-1]
