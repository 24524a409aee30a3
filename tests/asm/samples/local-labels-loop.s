.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.text
pipelined_sum:
    s_load_dwordx4 s[4:7], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    v_mov_b32 v1, 0
    s_waitcnt lgkmcnt(0)
    s_cmp_eq_u32 s6, 0
    s_cbranch_scc1 1f
    s_lshr_b32 s6, s6, 1
1:  global_load_dword v2, v0, s[4:5]
    global_load_dword v3, v0, s[4:5] offset:256
    s_waitcnt vmcnt(1)

    // v2 is ready on entry, but still in flight on the back edge.
1:  v_add_f32 v1, v1, v2
    v_add_u32 v0, 512, v0
    global_load_dword v2, v0, s[4:5]
    s_waitcnt vmcnt(1)
    v_add_f32 v1, v1, v3
    global_load_dword v3, v0, s[4:5] offset:256
    s_sub_u32 s6, s6, 1
    s_cbranch_scc1 1f
    s_branch 1b

    // The last two loads are never consumed.
1:  global_store_dword v0, v1, s[4:5]
    s_endpgm
