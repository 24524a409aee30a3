"""The rows for MFMA and dot products, on gfx908 to gfx950. A mapping goes by the first's passes."""

from __future__ import annotations

from waitlens_engine.isa.registers import EXEC, VECTOR, VGPRS
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    ONLY_ASSEMBLY,
    ONLY_LLC,
    Authority,
    Interlude,
    Proviso,
    Side,
    Spacing,
    Use,
)

_CDNA3 = "gfx942 gfx950"
_FROM_CDNA2 = f"gfx90a {_CDNA3}"
_GUIDE, _LLVM = Authority.MATRIX_GUIDE, Authority.LLVM
_SAME, _OVERLAPPING = Proviso.SAME_REGISTERS, Proviso.OTHER_REGISTERS

_MEMORY = c.VMEM | c.DS | c.EXPORT
_ACCVGPR = c.ACCVGPR_READ | c.ACCVGPR_WRITE
_AGPRS = VECTOR & ~VGPRS

# The matrix unit finishes instructions in order, so the last one to use a register decides.
_IN_ORDER = Interlude(replaced_by=c.MFMA)
_UNLESS_REWRITTEN = Interlude(settled_by=c.SALU)
_LAST_DOT = Interlude(replaced_by=c.DOT)

_MFMA = Side(c.MFMA, Use.RESULTS)
_XDL = Side(c.XDL, Use.RESULTS)
_SGEMM = Side(c.SGEMM, Use.RESULTS)
_DGEMM = Side(c.DGEMM, Use.RESULTS)
_DOT = Side(c.DOT, Use.RESULTS)
_ACCVGPR_WRITE = Side(c.ACCVGPR_WRITE, Use.RESULTS)
_ACCVGPR_READ = Side(c.ACCVGPR_READ, Use.SOURCES)

_AS_FACTOR = Side(c.MFMA, Use.FACTORS)
_READ = Side(c.VALU | _MEMORY, Use.SOURCES, none_of=c.MFMA)
_OVERWRITTEN = Side(c.VALU | _MEMORY, Use.RESULTS, none_of=c.MFMA)


def _as_accumulator(of: int) -> Side:
    return Side(of, Use.ACCUMULATOR)


def _source(families: str) -> Authority:
    """The figures that only gfx90a or gfx950 has are LLVM's."""
    return _GUIDE if "gfx942" in families else _LLVM


def _result_rows(families: str, first: Side, distance: dict[int, int]) -> list[Spacing]:
    """Nothing forwards a result, except to an accumulator. All else waits until it is written."""
    uses = {"as a factor": _AS_FACTOR, "to a read": _READ, "to an overwrite": _OVERWRITTEN}
    source = _source(families)
    return [
        Spacing(f"an MFMA's result {use}", families, first, second, distance, source, _IN_ORDER)
        for use, second in uses.items()
    ]


def _overlap_row(families: str, first: Side, second: int, distance: dict[int, int]) -> Spacing:
    title, side = "an MFMA's result as part of an accumulator", _as_accumulator(second)
    return Spacing(
        title, families, first, side, distance, _source(families), _IN_ORDER, _OVERLAPPING
    )


# fmt: off
_GFX908_ROWS = (
    Spacing("EXEC from the VALU to the matrix unit", "gfx908",
            Side(c.VALU_WRITING_SCALAR | c.INLINE_ASM, Use.WRITES, EXEC),
            Side(c.MFMA | c.ACCVGPR_WRITE), 4, _LLVM, _UNLESS_REWRITTEN),
    Spacing("a VGPR to the matrix unit", "gfx908",
            Side(c.VALU | c.INLINE_ASM, Use.WRITES, VGPRS),
            Side(c.MFMA | c.ACCVGPR_WRITE, Use.SOURCES), 2, _LLVM),
    Spacing("an MFMA's result as part of an accumulator", "gfx908",
            _MFMA, _as_accumulator(c.MFMA), 2, _LLVM, proviso=_OVERLAPPING),
    Spacing("an MFMA's result as a factor", "gfx908", _MFMA, _AS_FACTOR, 4, _LLVM),
    Spacing("an MFMA's result to a read", "gfx908",
            _MFMA, _ACCVGPR_READ, {2: 4, 8: 10, 16: 18}, _LLVM),
    Spacing("an MFMA's result to an overwrite", "gfx908",
            _MFMA, _ACCVGPR_WRITE, {2: 1, 8: 7, 16: 15}, _LLVM),
    Spacing("an MFMA's accumulator to an overwrite", "gfx908",
            _as_accumulator(c.MFMA), _ACCVGPR_WRITE, {8: 5, 16: 13}, _LLVM),
    Spacing("`v_accvgpr_write` to an accumulator", "gfx908",
            _ACCVGPR_WRITE, _as_accumulator(c.MFMA), 1, _LLVM),
    Spacing("`v_accvgpr_write` to a factor or a read", "gfx908",
            _ACCVGPR_WRITE, Side(c.MFMA | c.ACCVGPR_READ, Use.FACTORS, _AGPRS), 3, _LLVM),
    Spacing("`v_accvgpr_write` to an overwrite", "gfx908",
            _ACCVGPR_WRITE, _ACCVGPR_WRITE, 3, _LLVM),
    *(
        Spacing("`v_accvgpr_read` to memory", "gfx908", Side(c.ACCVGPR_READ, Use.WRITES, VGPRS),
                Side(second, use, none_of=c.COPY | c.GDS | c.ADD_TID), 2, _LLVM, verdicts=verdicts)
        for second, use, verdicts in (
            (c.VMEM | c.DS, Use.SOURCES, ONLY_LLC),
            (c.VMEM, Use.SOURCES, ONLY_ASSEMBLY),
            (c.DS, Use.ADDRESS, ONLY_ASSEMBLY),
        )
    ),
    Spacing("a VGPR to memory, past an AGPR move", "gfx908",
            Side(c.VALU, Use.WRITES, VGPRS, none_of=c.MFMA | _ACCVGPR),
            Side(c.VMEM | c.DS, Use.SOURCES, none_of=c.COPY | c.GDS | c.ADD_TID), 2, _LLVM,
            Interlude(watched=_ACCVGPR), Proviso.PAST_A_WATCHED),
)

ROWS = (
    *_GFX908_ROWS,
    Spacing("EXEC from the VALU to the matrix unit", _FROM_CDNA2,
            Side(c.VALU_WRITING_SCALAR, Use.WRITES, EXEC), Side(c.MFMA), 4, _GUIDE,
            _UNLESS_REWRITTEN),
    Spacing("a VGPR to the matrix unit", _FROM_CDNA2,
            Side(c.VALU, Use.WRITES, VECTOR, none_of=c.MFMA | c.DOT),
            Side(c.MFMA, Use.SOURCES), 2, _GUIDE),

    # Dot products forward a result only to the accumulator of the same opcode.
    Spacing("a dot product's result", _FROM_CDNA2,
            _DOT, _READ._replace(use=Use.FACTORS), 3, _GUIDE, _LAST_DOT),
    Spacing("a dot product's result to another opcode", _FROM_CDNA2,
            _DOT, _as_accumulator(c.DOT), 3, _GUIDE, _LAST_DOT, Proviso.OTHER_OPCODE),
    Spacing("a dot product's result to an overwrite", _FROM_CDNA2,
            _DOT, _OVERWRITTEN, 3, _GUIDE, _LAST_DOT, Proviso.OTHER_OPCODE),

    # A result as the next accumulator.
    Spacing("a short MFMA's result as the next accumulator", _CDNA3,
            _MFMA, _as_accumulator(c.MFMA), {2: 2}, _GUIDE, _IN_ORDER, _SAME),
    Spacing("a short MFMA's result as the next accumulator", _FROM_CDNA2,
            _DGEMM, _as_accumulator(c.DGEMM), {4: 4}, _GUIDE, _IN_ORDER, _SAME),
    _overlap_row("gfx90a", _XDL, c.XDL, {2: 2, 8: 8, 16: 16}),
    _overlap_row("gfx90a", _XDL, c.DGEMM, {2: 3, 8: 9, 16: 17}),
    _overlap_row("gfx942", _XDL, c.MFMA, {2: 3, 4: 5, 8: 9, 16: 17}),
    _overlap_row("gfx950", _XDL, c.XDL, {2: 4, 4: 6, 8: 10, 16: 18}),
    _overlap_row("gfx950", _XDL, c.SGEMM | c.DGEMM, {2: 3, 4: 6, 8: 10, 16: 18}),
    _overlap_row(_CDNA3, _SGEMM, c.SGEMM | c.DGEMM, {2: 2, 4: 4, 8: 8, 16: 16}),
    _overlap_row(_FROM_CDNA2, _DGEMM, c.SGEMM | c.DGEMM, {4: 4, 8: 9, 16: 17}),

    # Any other use of a result.
    *_result_rows("gfx90a gfx942", _XDL, {2: 5, 4: 7, 8: 11, 16: 19}),
    *_result_rows("gfx950", _XDL, {2: 5, 4: 8, 8: 12, 16: 20}),
    *_result_rows(_CDNA3, _SGEMM, {2: 4, 4: 6, 8: 10, 16: 18}),
    Spacing("an MFMA's result as a factor", _FROM_CDNA2,
            _DGEMM, _AS_FACTOR, {4: 6, 8: 11, 16: 19}, _GUIDE, _IN_ORDER),
    Spacing("an MFMA's result to a read", _FROM_CDNA2,
            _DGEMM, Side(c.VALU, Use.SOURCES, none_of=c.MFMA | _MEMORY), {4: 6, 8: 11, 16: 19},
            _GUIDE, _IN_ORDER),
    Spacing("an MFMA's result to memory", _FROM_CDNA2,
            _DGEMM, Side(_MEMORY, Use.SOURCES), {4: 9, 8: 18, 16: 18}, _GUIDE, _IN_ORDER),
    Spacing("an MFMA's result to an overwrite", _FROM_CDNA2,
            _DGEMM, _OVERWRITTEN, {4: 6, 8: 11, 16: 11}, _GUIDE, _IN_ORDER),

    # An accumulator is read pass by pass.
    Spacing("an MFMA's accumulator to an overwrite", _FROM_CDNA2,
            _as_accumulator(c.XDL), _OVERWRITTEN, {2: 1, 4: 3, 8: 7, 16: 15}, _GUIDE,
            Interlude(replaced_by=c.XDL)),

    # Double precision shares hardware with the vector ALU.
    Spacing("a double-precision MFMA to `v_fma_f64`", _FROM_CDNA2,
            Side(c.DGEMM), Side(c.FMA_F64), 2, _LLVM),
    Spacing("a VGPR to memory, past a double-precision MFMA", "gfx90a",
            Side(c.VALU, Use.WRITES, VECTOR), Side(c.VMEM | c.DS, Use.SOURCES), 2, _LLVM,
            Interlude(watched=c.DGEMM), Proviso.PAST_A_WATCHED),
)
# fmt: on
