"""The rows that only gfx1250 and gfx1251 have. Most are for work that runs beside the VALU."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from waitlens_engine.isa.registers import VECTOR, run
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    IN_VALU,
    MODE,
    ONLY_ASSEMBLY,
    ONLY_LLC,
    Authority,
    Interlude,
    Remedy,
    Side,
    Spacing,
    Use,
    Verdict,
    Weight,
)

_CDNA5 = "gfx12.5"
_GUIDE, _LLVM = Authority.CDNA5_GUIDE, Authority.LLVM
# The matrix unit takes one WMMA at a time, so the first has finished once another has begun.
_UNTIL_NEXT_WMMA = Interlude(c.VALU, ended_by=c.XDL_WMMA)

# How many VALU instructions run beside an XDL WMMA, by its passes. The next WMMA comes one later.
_DENSE_SLOTS, _NARROW_FLOAT_SLOTS = {4: 1, 8: 4, 16: 8}, {4: 1, 8: 3}
_SPARSE_SLOTS, _SLOW_SLOTS = {8: 2, 16: 4}, {16: 8, 32: 16}

_row = partial(Spacing, families=_CDNA5, remedy=Remedy.V_NOP)


def _wmma_pairs(
    wmma: int, slots: dict[int, int]
) -> Iterator[tuple[str, Side, Side, dict[int, int]]]:
    result, factors = Side(wmma, Use.RESULTS), Side(wmma, Use.FACTORS, VECTOR)
    reads = Side(c.VALU, Use.SOURCES, none_of=c.WMMA)
    overwrites = reads._replace(use=Use.RESULTS)
    one_more = {passes: count + 1 for passes, count in slots.items()}
    yield "a WMMA's result as a factor", result, Side(c.XDL_WMMA, Use.FACTORS), one_more
    yield "a WMMA's result to a read", result, reads, slots
    yield "a WMMA's result to an overwrite", result, overwrites, slots
    yield "a WMMA's factor to an overwrite", factors, overwrites, slots


def _wmma_rows_of_assembly(
    wmma: int, slots: dict[int, int], source: Authority
) -> Iterator[Spacing]:
    for title, first, second, distance in _wmma_pairs(wmma, slots):
        row = partial(_row, title, first=first, second=second, distance=distance)
        yield row(source=source, gap=_UNTIL_NEXT_WMMA, verdicts=ONLY_ASSEMBLY)
        yield row(source=_LLVM, gap=IN_VALU, verdicts=ONLY_ASSEMBLY, weight=Weight.MARGIN)
    # The guide lacks this row, but its breach gave wrong results (llvm/llvm-project 222932).
    yield _row(
        "a WMMA's separate accumulator to an overwrite",
        first=Side(wmma, Use.ACCUMULATOR, VECTOR),
        second=Side(c.VALU, Use.RESULTS, none_of=c.WMMA),
        distance=slots,
        source=_LLVM,
        gap=_UNTIL_NEXT_WMMA,
        verdicts=ONLY_ASSEMBLY,
    )


def _wmma_rows_of_llc(wmma: int, slots: dict[int, int]) -> Iterator[Spacing]:
    """LLVM 22 overlooks transcendentals, and the results of a dual instruction."""
    for title, first, second, distance in _wmma_pairs(wmma, slots):
        row = partial(_row, title, first=first, distance=distance, source=_LLVM, gap=IN_VALU)
        overlooked = c.TRANSCENDENTAL | c.DUAL * (second.use is Use.RESULTS)
        seen = second._replace(none_of=second.none_of | overlooked)
        yield row(second=seen, verdicts=(Verdict.LLC_22,))
        yield row(second=second, verdicts=(Verdict.LLC_MAIN,))


def _transcendental_rows(title: str, first: Use, second: Side) -> Iterator[Spacing]:
    """One runs beside the next instruction. llc wants that to be the VALU's."""
    row = partial(_row, title, first=Side(c.TRANSCENDENTAL, first), second=second, distance=1)
    idle = Interlude(c.VALU, ended_by=c.IDLE_SALU)
    yield row(source=_GUIDE, verdicts=ONLY_ASSEMBLY)
    yield row(source=_LLVM, gap=idle, verdicts=ONLY_ASSEMBLY, weight=Weight.MARGIN)
    yield row(source=_LLVM, gap=IN_VALU, verdicts=ONLY_LLC)


# fmt: off
ROWS = (
    *_transcendental_rows("a transcendental's result", Use.RESULTS,
                          Side(c.VALU, Use.SOURCES, none_of=c.TRANSCENDENTAL)),
    *_transcendental_rows("a transcendental's source to an overwrite", Use.SOURCES,
                          Side(c.VALU, Use.RESULTS, none_of=c.TRANSCENDENTAL | c.DUAL)),

    *_wmma_rows_of_assembly(c.DENSE_XDL_WMMA, _DENSE_SLOTS, _GUIDE),
    *_wmma_rows_of_assembly(c.NARROW_FLOAT_WMMA, _NARROW_FLOAT_SLOTS, _GUIDE),
    *_wmma_rows_of_assembly(c.SPARSE_XDL_WMMA, _SPARSE_SLOTS, _GUIDE),
    *_wmma_rows_of_assembly(c.SLOW_XDL_WMMA, _SLOW_SLOTS, _LLVM),
    *_wmma_rows_of_llc(c.DENSE_XDL_WMMA | c.NARROW_FLOAT_WMMA, _DENSE_SLOTS),
    *_wmma_rows_of_llc(c.SPARSE_XDL_WMMA, _SPARSE_SLOTS),
    *_wmma_rows_of_llc(c.SLOW_XDL_WMMA, _SLOW_SLOTS),

    # The banks are bits of MODE, and the hardware drops the second write.
    Spacing("`s_setreg` of MODE to `s_set_vgpr_msb`", _CDNA5,
            Side(c.SETREG, Use.HARDWARE_REGISTER, MODE), Side(c.SETS_BANKS), 1, _GUIDE,
            verdicts=ONLY_ASSEMBLY),

    # s102 and s103 are forwarded to a read of the scratch base by mistake.
    *(
        Spacing(f"s{number} to the scratch base", _CDNA5,
                Side(c.ANY, Use.WRITES, run("s", number)), Side(half), 10, _LLVM,
                Interlude(c.ALU_WRITING_SCALAR, c.WAITS_FOR_SGPRS), remedy=Remedy.BOTH_SDST)
        for number, half in ((102, c.READS_SCRATCH_BASE_LOW), (103, c.READS_SCRATCH_BASE_HIGH))
    ),
)
# fmt: on
