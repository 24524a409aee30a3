.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

.text
apply_activation:
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshlrev_b32 v0, 4, v0

    // Address of the subroutine, kept in s[12:13].
    s_getpc_b64 s[12:13]
.Lanchor:
    s_add_u32 s12, s12, clamp_first-.Lanchor
    s_addc_u32 s13, s13, 0

    s_call_b64 s[14:15], fetch_three
    s_swappc_b64 s[14:15], s[12:13]

    // Long branch: the bare label is resolved relative to its literal.
    s_getpc_b64 s[8:9]
    s_add_i32 s10, label_Finish, 0x4
    s_add_u32 s8, s8, s10
    s_addc_u32 s9, s9, 0
    s_setpc_b64 s[8:9]

fetch_three:
    s_waitcnt lgkmcnt(0)
    global_load_dword v2, v0, s[4:5]
    global_load_dword v3, v0, s[4:5] offset:4
    global_load_dword v4, v0, s[4:5] offset:8
    s_setpc_b64 s[14:15]

clamp_first:
    s_waitcnt vmcnt(2)
    v_max_f32 v2, 0, v2
    s_setpc_b64 s[14:15]

label_Finish:
    v_mul_f32 v1, 2.0, v2
    v_add_f32 v1, v1, v3
    s_waitcnt vmcnt(0)
    v_add_f32 v1, v1, v4
    global_store_dword v0, v1, s[4:5]
    s_endpgm
