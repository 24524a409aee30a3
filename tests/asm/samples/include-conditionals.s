.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
.include "include-conditionals.inc"
.include "include-conditionals.inc"

// Both can be overridden with --defsym.
fallback use_bias, 1
fallback serialize, 0

.take_vgprs value
.take_vgprs bias
.take_vgprs scale

.text
scale_value:
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshlrev_b32 v0, 4, v0
    s_waitcnt lgkmcnt(0)
    load_word value, 0
    // On this target a store does not advance vmcnt.
    global_store_dword v0, v0, s[4:5] offset:12
// A true comparison evaluates to -1.
.if (use_bias != 0) == -1
    load_word bias, 4, glc
.else
    v_mov_b32 v[bias], 0
.endif
    load_word scale, 8
.if serialize
    drain always
.else
    drain
.endif
    v_mul_f32 v1, 2.0, v[value]
    drain always
    v_fma_f32 v1, v1, v[scale], v[bias]
    global_store_dword v0, v1, s[4:5]
    s_waitcnt_vscnt null, 0
    s_endpgm
