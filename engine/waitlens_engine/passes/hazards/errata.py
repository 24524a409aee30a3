"""The workarounds of the hazard pass that are no distance between two instructions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from waitlens_engine.ir.register_fields import selected_field
from waitlens_engine.isa import hardware_registers
from waitlens_engine.isa.wait_states.table import family_of
from waitlens_engine.isa.wait_states.terms import Remedy
from waitlens_engine.passes.hazards.export_priority import ExportPriority
from waitlens_engine.passes.hazards.lane_masks import LaneMasks
from waitlens_engine.passes.hazards.listing import SpacedFunction, Workaround, because
from waitlens_engine.passes.hazards.shift_amounts import ShiftAmounts

Erratum: TypeAlias = Callable[[int, int], int]
"""It takes an instruction's block and index, and gives the index that it has afterwards."""

# STATUS, STATE_PRIV, EXCP_FLAG_PRIV and EXCP_FLAG_USER.
_CHANGED_BY_THE_VALU = (hardware_registers.STATUS, 4, 17, 18)


def errata_of(listing: SpacedFunction, space: Erratum) -> list[Erratum]:
    """`space` is the whole pass on one instruction."""
    target, family = listing.target, family_of(listing.target)
    errata: list[Erratum] = []
    if family == "gfx90a":
        errata.append(ShiftAmounts(listing, space).mend)
    if target.generation == 11 and target.has("wavefrontsize64"):
        errata.append(LaneMasks(listing).mend)
    if target.version[:2] == (11, 5) or target.name == "gfx11-generic":
        errata.append(ExportPriority(listing).mend)
    if family == "gfx12.5":
        errata.append(partial(_surround, listing))
    return errata


def _surround(listing: SpacedFunction, block: int, index: int) -> int:
    """A few instructions of gfx1250 get fillers whatever stands around them."""
    entries = listing.blocks[block]
    entry = entries[index]
    field = selected_field(entry.decoded)
    if entry.opcode == "DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64":
        why = because(Workaround.ASYNC_ARRIVAL)
        before = [f"S_WAITCNT_DEPCTR {listing.depctr_mask(Remedy.VM_VSRC)}"]
        entries.insert(index + 1, listing.made(before[0], why, entry.is_bundled))
    elif field and entry.opcode.startswith("S_GETREG") and field.register in _CHANGED_BY_THE_VALU:
        why, before = because(Workaround.STATUS_READ), ["S_WAITCNT_DEPCTR 0"]
    elif entry.opcode.startswith("S_SETREG") and field == (hardware_registers.MODE, range(1)):
        why, before = because(Workaround.MODE_WRITE), ["V_NOP_e32 implicit $exec"] * 2
    else:
        return index
    entries[index:index] = [listing.made(text, why, entry.is_bundled) for text in before]
    return index + len(before)
