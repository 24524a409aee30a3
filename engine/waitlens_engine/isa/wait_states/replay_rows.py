"""The rows for XNACK. After a page fault the hardware replays a whole clause, which is a run of
memory instructions of one kind, so none of them may overwrite what another has read.
"""

from __future__ import annotations

from functools import partial

from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    ONLY_ASSEMBLY,
    Authority,
    Interlude,
    Side,
    Spacing,
    Use,
    Weight,
)

_GCN = "gfx8 gfx9 gfx908 gfx90a gfx942 gfx950"
_NO_CLAUSE = c.ARITHMETIC | c.SALU | c.DS | c.EXPORT


def _clause_rows(families: str, kind: int, other: int) -> list[Spacing]:
    row = partial(
        Spacing,
        families=families,
        distance=1,
        source=Authority.LLVM,
        gap=Interlude(0, _NO_CLAUSE | other, is_clause=True),
        verdicts=ONLY_ASSEMBLY,
    )
    load, in_place = Side(kind, Use.WRITES), Side(c.OVERWRITES_OWN_SOURCE, none_of=other)
    title = "a clause that overwrites its sources"
    return [
        # llc lets a load overwrite the source of a store that comes before it.
        row(title, first=Side(kind, Use.READS, none_of=c.STORE), second=load),
        row(title, first=load, second=Side(kind, Use.READS)),
        row(title, first=in_place._replace(use=Use.WRITES), second=Side(kind)),
        row(title, first=load, second=in_place),
        # A replay does harm only if the two have the same address.
        row(
            "a store in a clause of loads",
            first=load,
            second=Side(c.STORE, none_of=other),
            weight=Weight.MARGIN,
        ),
    ]


ROWS = (
    *_clause_rows(f"{_GCN} gfx10.1 gfx12.5", c.SMEM, c.VMEM),
    *_clause_rows(_GCN, c.VMEM, c.SMEM),
)
