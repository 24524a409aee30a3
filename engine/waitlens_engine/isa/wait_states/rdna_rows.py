"""The rows for gfx10 and later, which interlock nearly everything. Most of these are errata."""

from __future__ import annotations

from waitlens_engine.isa.registers import EXEC, SCALAR, VCC, VGPRS
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    IN_VALU,
    ONLY_ASSEMBLY,
    ONLY_LLC,
    SGPRS,
    Authority,
    Interlude,
    Proviso,
    Remedy,
    Side,
    Spacing,
    Use,
    Verdict,
)

MOST_VALU_IN_FLIGHT = 15

_GFX11 = "gfx11 gfx11.5"
_FROM_GFX11 = f"{_GFX11} gfx12 gfx12.5 gfx13"
_LLVM = Authority.LLVM
_MEMORY = c.VMEM | c.DS
_DRAINS_VALU = _MEMORY | c.EXPORT | c.WAITS_VA_VDST
_TO_LDS, _NOT_TO_LDS = Side(c.DS | c.COPY), Side(c.VMEM, none_of=c.COPY)

_PAST_A_BRANCH = Interlude(0, _MEMORY | c.WAITS_VSCNT, watched=c.BRANCH)
_VALU_READS = Side(c.VALU, Use.SOURCES, SGPRS | VCC)
_FLUSHES_SGPRS = c.BUFFER | c.IMAGE | c.SMEM


def _until(ended_by: int) -> Interlude:
    """No distance is enough: the hazard lasts until one of these."""
    return Interlude(0, ended_by)


# fmt: off
ROWS = (
    Spacing("a long image instruction to a buffer instruction", "gfx10.1",
            Side(c.LONG_IMAGE), Side(c.UNALIGNED_BUFFER), 1, _LLVM),
    Spacing("a floating-point atomic to `s_denorm_mode`", "gfx10.1 gfx10.3",
            Side(c.FLOAT_ATOMIC), Side(c.DENORM_MODE), 3, _LLVM,
            Interlude(ended_by=c.VALU | c.COUNTER_WAIT)),
    Spacing("an SGPR that vector memory reads, to a scalar overwrite", "gfx10.1",
            Side(_MEMORY, Use.READS, SCALAR), Side(c.SALU | c.SMEM, Use.RESULTS), 1, _LLVM,
            _until(c.VALU | c.WAITS_FOR_ALL | c.WAITS_VM_VSRC), remedy=Remedy.VM_VSRC),
    Spacing("`v_cmpx` to `v_permlane`", f"gfx10.1 {_FROM_GFX11}",
            Side(c.COMPARE_TO_EXEC), Side(c.PERMUTE_LANES), 1, _LLVM,
            _until(c.WORKING_VALU), remedy=Remedy.V_MOV),
    Spacing("an SGPR that scalar memory reads, to an overwrite by the VALU", "gfx10.1",
            Side(c.SMEM, Use.READS), Side(c.VALU, Use.WRITES, SCALAR), 1, _LLVM,
            _until(c.COMPUTING_SALU | c.WAITS_LGKMCNT), remedy=Remedy.S_MOV),
    Spacing("a read of EXEC to an overwrite by the VALU", "gfx10.1",
            Side(c.ANY, Use.READS, EXEC, none_of=c.VALU), Side(c.VALU, Use.WRITES), 1, _LLVM,
            _until(c.VALU_WRITING_SGPR | c.WAITS_SA_SDST), remedy=Remedy.SA_SDST),
    Spacing("LDS to vector memory, across a branch", "gfx10.1", _TO_LDS, _NOT_TO_LDS, 1,
            _LLVM, _PAST_A_BRANCH, Proviso.PAST_A_WATCHED, Remedy.VSCNT),
    Spacing("vector memory to LDS, across a branch", "gfx10.1", _NOT_TO_LDS, _TO_LDS, 1,
            _LLVM, _PAST_A_BRANCH, Proviso.PAST_A_WATCHED, Remedy.VSCNT),

    # A parameter load writes its VGPR without looking at older instructions.
    Spacing("a VGPR of the VALU to a parameter load", _FROM_GFX11,
            Side(c.VALU, Use.TOUCHES, VGPRS), Side(c.PARAMETER_LOAD, Use.RESULTS),
            MOST_VALU_IN_FLIGHT, _LLVM, Interlude(c.VALU, _DRAINS_VALU, watched=c.TRANSCENDENTAL),
            Proviso.OWN_WAIT_TOO_WEAK, Remedy.VA_VDST),
    Spacing("a VGPR of vector memory to a parameter load", _FROM_GFX11,
            Side(_MEMORY, Use.TOUCHES, VGPRS),
            Side(c.PARAMETER_LOAD, Use.RESULTS, none_of=c.WAITS_VM_VSRC), 1, _LLVM,
            _until(c.VALU | c.EXPORT | c.WAITS_FOR_ALL | c.WAITS_VM_VSRC), remedy=Remedy.VM_VSRC),

    # Results that the vector ALU forwards wrongly.
    *(
        Spacing("two sources from either side of a write to EXEC", _GFX11,
                Side(c.VALU, Use.WRITES, VGPRS), Side(c.VALU, Use.SOURCES), 8, _LLVM,
                Interlude(c.VALU, ended_by, watched=c.VALU | c.SALU_WRITING_EXEC),
                Proviso.SPLIT_BY_EXEC, Remedy.VA_VDST, verdicts, wave_size=64)
        for ended_by, verdicts in ((_DRAINS_VALU | c.WMMA, ONLY_ASSEMBLY), (_DRAINS_VALU, ONLY_LLC))
    ),
    *(
        Spacing("a transcendental's result", "gfx11",
                Side(c.TRANSCENDENTAL, Use.RESULTS, VGPRS), Side(c.VALU, Use.SOURCES), 6, _LLVM,
                Interlude(c.VALU, _DRAINS_VALU, watched=c.TRANSCENDENTAL),
                Proviso.FEWER_THAN_TWO_WATCHED, Remedy.VA_VDST, verdicts, wave_size)
        for wave_size, verdicts in ((32, tuple(Verdict)), (64, ONLY_LLC))
    ),

    # WMMA.
    Spacing("a WMMA's result as a factor", _FROM_GFX11,
            Side(c.WMMA, Use.RESULTS), Side(c.WMMA, Use.FACTORS), 1, _LLVM, IN_VALU,
            remedy=Remedy.V_NOP),

    # Once the VALU has read an SGPR, a later write of it is not interlocked.
    Spacing("an SGPR that the VALU has read, from the SALU", "gfx12",
            Side(c.SALU, Use.RESULTS), Side(c.SALU | c.VALU, Use.SOURCES), 1,
            Authority.LLVM_SGPR_PASS,
            Interlude(0, _FLUSHES_SGPRS | c.WAITS_SA_SDST, primer=_VALU_READS),
            remedy=Remedy.SA_SDST, verdicts=ONLY_ASSEMBLY),
    Spacing("an SGPR that the VALU has read, from the VALU", "gfx12",
            Side(c.VALU, Use.RESULTS, SGPRS), Side(c.VALU, Use.SOURCES), 1,
            Authority.LLVM_SGPR_PASS,
            Interlude(0, _FLUSHES_SGPRS | c.WAITS_VA_SDST | c.SALU_READING_SGPR,
                      primer=_VALU_READS),
            remedy=Remedy.VA_SDST, verdicts=ONLY_ASSEMBLY),
    Spacing("vcc that the VALU has read, from the VALU", "gfx12",
            Side(c.VALU, Use.RESULTS, VCC), Side(c.VALU, Use.READS), 1, Authority.LLVM_SGPR_PASS,
            Interlude(0, _FLUSHES_SGPRS | c.WAITS_VA_VCC | c.SALU_READING_VCC, primer=_VALU_READS),
            remedy=Remedy.VA_VCC, verdicts=ONLY_ASSEMBLY),
)
# fmt: on
