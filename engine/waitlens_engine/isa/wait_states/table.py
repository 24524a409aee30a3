"""The rows of the table that hold on one processor."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from waitlens_engine.isa.targets import Target
from waitlens_engine.isa.wait_states.terms import Spacing, Verdict

_APUS_THAT_REPLAY = ("gfx801", "gfx810", "gfx902")
"""They share the host's page tables, so XNACK is on unless it is turned off."""

# The processors of a family share their rows. Each begins at this version.
FAMILIES = {
    "gfx6": (6, 0, 0),
    "gfx7": (7, 0, 0),
    "gfx8": (8, 0, 0),
    "gfx9": (9, 0, 0),
    "gfx908": (9, 0, 8),
    "gfx90a": (9, 0, 10),
    "gfx942": (9, 4, 0),
    "gfx950": (9, 5, 0),
    "gfx10.1": (10, 1, 0),
    "gfx10.3": (10, 3, 0),
    "gfx11": (11, 0, 0),
    "gfx11.5": (11, 5, 0),
    "gfx12": (12, 0, 0),
    "gfx12.5": (12, 5, 0),
    "gfx13": (13, 0, 0),
}


def family_of(target: Target) -> str:
    if target.generation == 9 and not target.has("mai-insts"):
        return "gfx9"
    return [name for name, first in FAMILIES.items() if first <= target.version][-1]


def replays(target: Target) -> bool:
    """Whether XNACK is on. Elsewhere it is off by default, and shipped kernels count on that."""
    return target.has("xnack") or (target.name in _APUS_THAT_REPLAY and not target.has("no-xnack"))


@cache
def rows_for(target: Target, wave_size: int, *verdicts: Verdict) -> tuple[Spacing, ...]:
    """Those of any of the verdicts, in the order in which llc applies their remedies."""
    family = family_of(target)
    return tuple(
        row
        for row in _candidates(target)
        if family in row.families
        and row.wave_size in (None, wave_size)
        and any(verdict in row.verdicts for verdict in verdicts)
    )


@cache
def replay_rows_for(target: Target) -> tuple[Spacing, ...]:
    """Those that assembly needs too where XNACK is on."""
    from waitlens_engine.isa.wait_states import replay_rows

    return tuple(row for row in replay_rows.ROWS if family_of(target) in row.families)


def _candidates(target: Target) -> Iterator[Spacing]:
    """A run loads only the part of the table that its processor needs."""
    from waitlens_engine.isa.wait_states import workaround_rows

    if target.generation >= 10:
        from waitlens_engine.isa.wait_states import rdna_rows

        yield from rdna_rows.ROWS
        if family_of(target) == "gfx12.5":
            from waitlens_engine.isa.wait_states import cdna5_rows

            yield from cdna5_rows.ROWS
    else:
        from waitlens_engine.isa.wait_states import gcn_rows, mfma_rows

        yield from (*gcn_rows.ROWS, *mfma_rows.ROWS)
    yield from workaround_rows.ROWS


def longest_nop(target: Target) -> int:
    """The most wait states of one `s_nop`. The hardware ignores its immediate's higher bits."""
    return 128 if target.generation >= 12 else 16 if target.generation >= 8 else 8
