"""The rows for gfx6 to gfx950, apart from matrix instructions. `s_nop` mends them all."""

from __future__ import annotations

from waitlens_engine.isa.registers import EXEC, M0, SCALAR, VCC, VECTOR, VGPRS
from waitlens_engine.isa.wait_states import classes as c
from waitlens_engine.isa.wait_states.terms import (
    BEYOND_LLC_22,
    MODE,
    ONLY_ASSEMBLY,
    ONLY_LLC,
    TRAPSTS,
    Authority,
    Interlude,
    Side,
    Spacing,
    Use,
    Weight,
)

_CDNA3 = "gfx942 gfx950"
_EARLY_GFX9 = "gfx9 gfx908 gfx90a"
_GFX9 = f"{_EARLY_GFX9} {_CDNA3}"
_FROM_GFX8 = f"gfx8 {_GFX9}"
_GCN = f"gfx6 gfx7 {_FROM_GFX8}"

_GUIDE, _LLVM = Authority.GUIDE, Authority.LLVM

_VALU_WRITES_SCALAR = Side(c.VALU_WRITING_SCALAR, Use.WRITES, SCALAR)
_VALU_WRITES_EXEC = _VALU_WRITES_SCALAR._replace(within=EXEC)
_VALU_WRITES_VCC = _VALU_WRITES_SCALAR._replace(within=VCC)
_VALU_WRITES_VGPR = Side(c.VALU, Use.WRITES, VGPRS)
_SALU_WRITES_M0 = Side(c.SALU, Use.WRITES, M0)
_UNLESS_REWRITTEN = Interlude(settled_by=c.SALU)
_SETREG = Side(c.SETREG, Use.HARDWARE_REGISTER)
_WIDE_STORE = Side(c.WIDE_STORE, Use.DATA)
_OVERWRITES = Side(c.VALU | c.INLINE_ASM, Use.RESULTS, VECTOR)

# fmt: off
ROWS = (
    # Scalar registers that the vector ALU writes.
    Spacing("an SGPR from the VALU to scalar memory", "gfx6",
            _VALU_WRITES_SCALAR, Side(c.SMEM, Use.READS), 4, _LLVM, _UNLESS_REWRITTEN),
    Spacing("a descriptor from the SALU to scalar memory", "gfx6",
            Side(c.SALU, Use.WRITES), Side(c.BUFFER_SMEM, Use.READS), 4, _LLVM),
    Spacing("an SGPR from the VALU to vector memory", _FROM_GFX8,
            _VALU_WRITES_SCALAR, Side(c.VMEM, Use.READS, ~EXEC), 5, _GUIDE, _UNLESS_REWRITTEN),
    Spacing("EXEC from the VALU to vector memory", _FROM_GFX8,
            _VALU_WRITES_EXEC, Side(c.VMEM, Use.READS), 5, _LLVM, verdicts=ONLY_LLC),
    Spacing("an SGPR from the VALU to a lane select", _GCN,
            _VALU_WRITES_SCALAR, Side(c.READ_LANE | c.WRITE_LANE, Use.LANE_SELECT), 4, _GUIDE,
            _UNLESS_REWRITTEN),
    Spacing("vcc from the VALU to `v_div_fmas`", _GCN,
            _VALU_WRITES_VCC, Side(c.DIV_FMAS), 4, _GUIDE, _UNLESS_REWRITTEN),
    Spacing("vcc or EXEC from the VALU to `vccz` or `execz`", _GCN,
            _VALU_WRITES_SCALAR, Side(c.READS_ZERO_FLAG, Use.SOURCES, VCC | EXEC), 5, _GUIDE,
            _UNLESS_REWRITTEN, verdicts=ONLY_ASSEMBLY),
    Spacing("an SGPR from the VALU to the VALU", _CDNA3,
            _VALU_WRITES_SCALAR, Side(c.VALU, Use.VALUES), 2, _GUIDE, _UNLESS_REWRITTEN),
    Spacing("a carry or a mask from the VALU to the VALU", _CDNA3,
            _VALU_WRITES_SCALAR, Side(c.VALU, Use.MASK), 2, _LLVM, verdicts=ONLY_LLC),
    Spacing("vcc from the VALU to an implicit use in the VALU", _CDNA3,
            _VALU_WRITES_VCC, Side(c.VALU, Use.READS), 2, _LLVM, verdicts=ONLY_LLC),

    # Instructions that cross lanes.
    Spacing("a VGPR to DPP", _FROM_GFX8,
            _VALU_WRITES_VGPR, Side(c.DPP, Use.FIRST_SOURCE), 2, _GUIDE, verdicts=ONLY_ASSEMBLY),
    Spacing("a VGPR to the lanes that a DPP shift leaves", _FROM_GFX8,
            _VALU_WRITES_VGPR, Side(c.SHIFT_WITH_GAPS, Use.RESULTS), 2, _LLVM,
            verdicts=ONLY_ASSEMBLY, weight=Weight.MARGIN),
    Spacing("a loaded VGPR to DPP", _FROM_GFX8,
            Side(c.VMEM | c.DS, Use.WRITES, VGPRS), Side(c.DPP, Use.TOUCHES), 2, _LLVM,
            verdicts=ONLY_ASSEMBLY, weight=Weight.MARGIN),
    Spacing("any VGPR of a DPP instruction", _GCN,
            Side(c.ANY, Use.WRITES, VGPRS), Side(c.DPP, Use.TOUCHES), 2, _LLVM, verdicts=ONLY_LLC),
    Spacing("EXEC from the VALU to DPP", _GCN,
            _VALU_WRITES_EXEC, Side(c.DPP), 5, _GUIDE, _UNLESS_REWRITTEN),
    Spacing("a VGPR to `v_readlane`", _CDNA3,
            _VALU_WRITES_VGPR, Side(c.READ_LANE, Use.FIRST_SOURCE), 1, _GUIDE),
    Spacing("EXEC from the VALU to a lane instruction", _CDNA3,
            _VALU_WRITES_EXEC, Side(c.READ_LANE | c.WRITE_LANE), 4, _GUIDE, _UNLESS_REWRITTEN),
    Spacing("a VGPR to `v_permlane`", "gfx950",
            _VALU_WRITES_VGPR, Side(c.PERMUTE_LANES, Use.SOURCES), 2, _GUIDE),
    Spacing("`v_cmpx` to `v_permlane`", "gfx950",
            Side(c.COMPARE_TO_EXEC), Side(c.PERMUTE_LANES), 4, _GUIDE),

    # Results that the vector ALU does not forward.
    Spacing("a transcendental's result", _CDNA3,
            Side(c.TRANSCENDENTAL, Use.RESULTS),
            Side(c.VALU, Use.SOURCES, none_of=c.TRANSCENDENTAL), 1, _GUIDE),
    Spacing("a result that SDWA or `op_sel` shifts", _CDNA3,
            Side(c.PARTIAL_WRITE, Use.RESULTS, VECTOR),
            Side(c.VALU | c.INLINE_ASM, Use.TOUCHES), 1, _GUIDE),
    Spacing("a result in the low bits to a read", _CDNA3,
            Side(c.LOW_PARTIAL_WRITE, Use.RESULTS, VECTOR), Side(c.VALU, Use.SOURCES), 1, _LLVM,
            verdicts=ONLY_ASSEMBLY, weight=Weight.MARGIN),
    Spacing("a packed result, or one in the low bits", _CDNA3,
            Side(c.PACKED | c.LOW_PARTIAL_WRITE, Use.RESULTS),
            Side(c.VALU | c.INLINE_ASM, Use.TOUCHES), 1, _LLVM, verdicts=ONLY_LLC),
    Spacing("a result of inline assembly, which may be shifted", _CDNA3,
            Side(c.INLINE_ASM, Use.WRITES), Side(c.VALU | c.INLINE_ASM, Use.TOUCHES), 1, _LLVM,
            verdicts=ONLY_LLC),

    # A store reads data of more than 64 bits late.
    Spacing("the data of a wide store", f"gfx7 gfx8 {_EARLY_GFX9}",
            _WIDE_STORE, _OVERWRITES, 1, _GUIDE),
    Spacing("the data of a wide store", _CDNA3, _WIDE_STORE, _OVERWRITES, 2, _GUIDE),
    Spacing("the data of a wide store with an SGPR offset", _CDNA3,
            Side(c.WIDE_STORE_BY_SGPR, Use.DATA), _OVERWRITES, 1, _LLVM, verdicts=BEYOND_LLC_22),

    # m0.
    Spacing("m0 to a message or GDS", _FROM_GFX8,
            _SALU_WRITES_M0, Side(c.MESSAGE | c.GDS), 1, _GUIDE),
    Spacing("m0 to an instruction that addresses by it", _GFX9, _SALU_WRITES_M0,
            Side(c.COPY_WITH_LDS | c.ADD_TID | c.INTERPOLATION | c.READS_LDS_DIRECT
                 | c.MOVE_RELATIVE), 1, _GUIDE),
    Spacing("m0 to a buffer load into LDS", _EARLY_GFX9,
            _SALU_WRITES_M0, Side(c.BUFFER_LOAD_TO_LDS), 1, _LLVM),
    Spacing("m0 to a buffer load into LDS", _CDNA3,
            _SALU_WRITES_M0, Side(c.BUFFER_LOAD_TO_LDS), 1, _LLVM, verdicts=ONLY_LLC),

    # Hardware registers.
    Spacing("`s_setreg` to `s_getreg`", _GCN,
            _SETREG, Side(c.GETREG, Use.HARDWARE_REGISTER), 2, _GUIDE),
    Spacing("`s_setreg` to `s_setreg`", "gfx6 gfx7", _SETREG, _SETREG, 1, _LLVM),
    Spacing("`s_setreg` to `s_setreg`", _FROM_GFX8, _SETREG, _SETREG, 2, _GUIDE),
    Spacing("TRAPSTS to `s_rfe`", _FROM_GFX8,
            Side(c.SETREG, Use.HARDWARE_REGISTER, TRAPSTS), Side(c.RETURN_FROM_TRAP), 1, _GUIDE),
    Spacing("`s_setvskip` to `s_getreg` of MODE", _GCN,
            Side(c.SETVSKIP, Use.HARDWARE_REGISTER), Side(c.GETREG, Use.HARDWARE_REGISTER, MODE),
            2, _GUIDE, verdicts=ONLY_ASSEMBLY),
    Spacing("MODE.vskip to a vector instruction", _GCN,
            Side(c.SETS_VSKIP), Side(c.VALU | c.VMEM | c.DS | c.EXPORT), 2, _GUIDE,
            verdicts=ONLY_ASSEMBLY),
)
# fmt: on
