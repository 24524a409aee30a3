.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

// buffer_load_dword with offen and lds set: writes LDS at m0, no register.
.macro dma_word addr, desc
    .long 0xe0511000
    .long (128 << 24) + ((\desc >> 2) << 16) + \addr
.endm

.text
stage_through_lds:
    s_load_dwordx8 s[4:11], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    s_mov_b32 m0, 0
    .long 0xbf8cc07f                    // s_waitcnt lgkmcnt(0)
    buffer_load_dword v2, v0, s[4:7], 0 offen
    dma_word 0, 8
    s_mov_b32 m0, 256
    s_nop 0
    buffer_load_dword v0, s[8:11], s2 offen lds
    // v0 was the address of the transfer, not its destination.
    v_add_u32 v1, 4, v0
    s_cmp_eq_u32 s2, 0
    // Skips three dwords: the move with its literal, and the wait.
    s_cbranch_scc1 3
    v_mov_b32 v1, 0x12345
    s_waitcnt vmcnt(2)
    v_add_u32 v3, v1, v2
    // Other waves read the staged words after the barrier.
    s_waitcnt vmcnt(0)
    s_barrier
    ds_read_b32 v4, v0 offset:256
    s_waitcnt lgkmcnt(0)
    v_add_u32 v3, v3, v4
    buffer_store_dword v3, v0, s[4:7], 0 offen
    s_endpgm
