.amdgcn_target "amdgcn-amd-amdhsa--gfx900"

# Each stage loads two words and consumes the older one.
.macro stage
    global_load_dword v2, v0, s[4:5]
    global_load_dword v3, v0, s[4:5] offset:4
    ds_read_b32 v4, v0
.endm

AHEAD = 1

.text
spellings:
    S_LOAD_DWORDX2 s[4:5], s[0:1], 0
    V_MOV_B32 v1, 0
    S_WAITCNT 0

    stage
    s_waitcnt vmcnt(1) & lgkmcnt(0)
    v_fma_f32 v1, v2, v4, v1

    stage
    s_waitcnt lgkmcnt(0), vmcnt(1)
    v_fma_f32 v1, v2, v4, v1

    stage
    s_waitcnt vmcnt (2 * AHEAD - 1) expcnt(7) lgkmcnt(0)
    v_fma_f32 v1, v2, v4, v1

    stage
    s_waitcnt AHEAD | (7 << 4)
    v_fma_f32 v1, v2, v4, v1

    stage
    s_waitcnt vmcnt_sat(100) & lgkmcnt_sat(0)
    v_add_f32 v1, v1, v4
    s_waitcnt 0x0f71
    v_add_f32 v1, v1, v2

    stage
    // Bits 15:14 are the high bits of the vector memory count.
    s_waitcnt 0x4070
    v_add_f32 v1, v1, v4
    V_ADD_F32 v1, v1, v2
    s_waitcnt vmcnt(0)&lgkmcnt(0)
    global_store_dword v0, v1, s[4:5]
    s_endpgm
