"""The rows for the nops in two fixed sequences, which llc writes outside its count of states."""

from __future__ import annotations

from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    ONLY_ASSEMBLY,
    Authority,
    Interlude,
    Proviso,
    Side,
    Spacing,
    Weight,
)

_WITH_GDS = "gfx6 gfx7 gfx8 gfx9 gfx908 gfx90a gfx942 gfx950 gfx10.1 gfx10.3 gfx11 gfx11.5"
_LOWERED = Interlude(watched=c.LOWERS_PRIORITY)

# fmt: off
ROWS = (
    # The sequence is the instruction, its wait and one nop (llvm/llvm-project 131338).
    Spacing("the end of the program after a GDS instruction", _WITH_GDS,
            Side(c.ALWAYS_GDS), Side(c.END), 2, Authority.LLVM_WAIT_PASS,
            Interlude(watched=c.COUNTER_WAIT), Proviso.PAST_A_WATCHED,
            verdicts=ONLY_ASSEMBLY, weight=Weight.WORKAROUND),

    # It is the export, `s_setprio 0`, a wait unless the program ends, and two nops.
    *(
        Spacing("the lowered priority after an export", "gfx11.5",
                Side(c.EXPORT), Side(second), distance, Authority.LLVM,
                _LOWERED, Proviso.PAST_A_WATCHED, verdicts=ONLY_ASSEMBLY, weight=Weight.WORKAROUND)
        for second, distance in ((c.END, 3), (c.RAISES_PRIORITY, 4))
    ),
)
# fmt: on
