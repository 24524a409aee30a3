"""In wave64 on gfx11, a write to an SGPR that served as a lane mask must be waited for.

llc puts the wait just after the write, and does not look for the read that it protects.
"""

from __future__ import annotations

import re

from waitlens_engine.analysis.wait_states.uses import GETTERS
from waitlens_engine.isa.registers import BANKS, SPECIAL, VCC, run
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import SGPRS, Remedy, Use
from waitlens_engine.mir.statements import MachineOperand
from waitlens_engine.passes.hazards.listing import ProfiledSlot, SpacedFunction, Workaround, because

_NAMED = SGPRS | run("ttmp", 0, BANKS["ttmp"][1]) | SPECIAL["flat_scratch"]
_SYMBOL = re.compile(r"(@[-\w.$]+|@\"[^\"]*\")(?: ([+-]) (\d+))?")
_BYTES_OF_A_WAIT = 4


class LaneMasks:
    def __init__(self, listing: SpacedFunction) -> None:
        self._listing = listing
        self._all_masks = 0
        for entries in listing.blocks:
            for entry in entries:
                self._all_masks |= _mask(entry)
        self._for_sgprs = listing.depctr_mask(Remedy.BOTH_SDST) & listing.depctr_mask(Remedy.VA_VCC)

    def mend(self, block: int, index: int) -> int:
        listing, entries = self._listing, self._listing.blocks[block]
        entry = entries[index]
        written = next(iter(_scalars(entry, written=True)), 0) & self._all_masks
        if not entry.profile.classes & (c.SALU | c.VALU) or not written:
            return index
        reader, mergeable = self._search(block, index, written)
        if reader is None:
            return index
        remedy = Remedy.VA_VCC if written & VCC else Remedy.VA_SDST
        mask = listing.depctr_mask(remedy if entry.profile.classes & c.VALU else Remedy.SA_SDST)
        for earlier in mergeable:
            mask = _both(mask, earlier.decoded.operands[-1].value or 0)
            listing.remove(earlier, because(Workaround.MERGED))
        why = because(Workaround.LANE_MASK, reader.slot.line)
        entries.insert(index + 1, listing.made(f"S_WAITCNT_DEPCTR {mask}", why, entry.is_bundled))
        self._move_symbols(entries, index + 1)
        return index

    def _search(
        self, block: int, index: int, written: int
    ) -> tuple[ProfiledSlot | None, list[ProfiledSlot]]:
        """The reader, and the waits on the way that nothing has read an SGPR since."""
        blocks, predecessors = self._listing.blocks, self._listing.function.flow.predecessors
        has_read = bool(_scalars(blocks[block][index], written=False))
        mergeable: dict[ProfiledSlot, None] = {}
        work, seen = [(block, index, written)], set[tuple[int, int]]()
        for current, stop, registers in work:
            left = registers
            for at in range(stop)[::-1]:
                entry = blocks[current][at]
                if _mask(entry) & written:
                    return entry, list(mergeable)
                if not entry.profile.states:
                    continue
                if entry.opcode == "S_WAITCNT_DEPCTR":
                    mask = entry.decoded.operands[-1].value or 0
                    is_near = not has_read and current == block and not entry.is_bundled
                    if is_near and mask & self._for_sgprs == self._for_sgprs:
                        mergeable[entry] = None
                has_read = has_read or bool(_scalars(entry, written=False))
                # An earlier write has had its own wait.
                for each in _scalars(entry, written=True):
                    left &= ~each
                if not left:
                    break
            else:
                fresh = [each for each in predecessors[current] if (each, left) not in seen]
                seen.update((each, left) for each in fresh)
                work += [(each, len(blocks[each]), left) for each in fresh]
        return None, []

    def _move_symbols(self, entries: list[ProfiledSlot], added: int) -> None:
        """The offsets in an `S_GETPC_B64` bundle count bytes from its start."""
        start = added
        while entries[start].is_bundled:
            start -= 1
        if start == added or entries[start + 1].opcode != "S_GETPC_B64":
            return
        for at in range(added + 1, len(entries)):
            if not entries[at].is_bundled:
                break
            line = entries[at].instruction.line
            if (moved := _SYMBOL.sub(_farther, line)) != line:
                why = because(Workaround.FARTHER_SYMBOL)
                entries[at] = self._listing.rewritten(entries[at], moved, why)


def _farther(symbol: re.Match[str]) -> str:
    offset = int(f"{symbol[2]}{symbol[3]}" if symbol[3] else 0) + _BYTES_OF_A_WAIT
    return f"{symbol[1]} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else symbol[1]


def _mask(entry: ProfiledSlot) -> int:
    return GETTERS[Use.MASK](entry.decoded) if entry.profile.classes & c.VALU else 0


def _scalars(entry: ProfiledSlot, written: bool) -> list[int]:
    """Of the implicit operands only vcc counts."""
    instruction = entry.instruction
    operands: list[MachineOperand] = [*instruction.results] if written else []
    operands += (each for each in instruction.operands if each.is_written == written)
    found = (each.registers & (VCC if each.is_implicit else VCC | _NAMED) for each in operands)
    return list(filter(None, found))


def _both(mask: int, other: int) -> int:
    """The wait that does the work of two, which has the lower count of each field."""
    bits, _ = c.DEPCTR_FIELDS["va_sdst"]
    return mask & other & ~bits | min(mask & bits, other & bits)
