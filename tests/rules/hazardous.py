"""Instructions that begin or end a hazard, for the tests of wait states."""

from analysis.checking import findings

CMP, CMPX = "v_cmp_eq_u32 vcc, v0, v1", "v_cmpx_eq_u32 vcc, v0, v1"
READLANE, WRITE = "v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, v0"
DPP = "v_mov_b32_dpp v2, v1 row_shr:1"
M0, SETREG = "s_mov_b32 m0, s0", "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0"
STORE = "global_store_dwordx4 v[8:9], v[0:3], off"
DOT = "v_dot2_f32_f16 v1, v2, v3, v1"
XDL2 = "v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]"
XDL = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]"
XDL_OTHER = "v_mfma_f32_16x16x16f16 a[8:11], v[4:5], v[6:7], a[8:11]"
XDL_OVERLAPPING = "v_mfma_f32_16x16x16f16 a[8:11], v[4:5], v[6:7], a[2:5]"
XDL_FACTOR = "v_mfma_f32_16x16x16f16 a[8:11], a[0:1], v[6:7], a[8:11]"
SGEMM = "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]"
DGEMM = "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]"
F8F6F4 = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3]"
ACC_READ, ACC_WRITE = "v_accvgpr_read_b32 v9, a0", "v_accvgpr_write_b32 a0, v9"
TO_FP4 = "v_cvt_scalef32_pk_fp4_f32 v1, v2, v3, v4"
WMMA = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]"
FP8_WMMA = "v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], v[32:39]"
SCALED_WMMA = "v_wmma_scale_f32_16x16x128_f8f6f4 v[32:39], v[0:15], v[16:31], v[32:39], v40, v41"
MIXED_WMMA = "v_wmma_bf16f32_16x16x32_bf16 v[24:27], v[0:7], v[8:15], v[16:23]"
RDNA_WMMA = "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]"
RDNA_FACTOR = "v_wmma_f32_16x16x16_f16 v[24:31], v[16:23], v[8:15], v[24:31]"
WAVE64 = "; waitlens: mattr=+wavefrontsize64"
BRANCH = "s_cbranch_scc0 .L\n.L:"
LOAD, LDS = "global_load_dword v1, v0, s[4:5]", "ds_read_b32 v2, v3"
VA_VDST, VM_VSRC = "s_waitcnt_depctr depctr_va_vdst(0)", "s_waitcnt_depctr depctr_vm_vsrc(0)"
SGPR_READ = "v_add_f32 v0, s4, v0"


def short(cpu, *lines):
    return findings(cpu, "\n".join([*lines, "s_endpgm"]), "wait-state")
