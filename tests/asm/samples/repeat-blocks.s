.amdgcn_target "amdgcn-amd-amdhsa--gfx908"

ROWS = 4

.text
reduce_rows:
    v_lshlrev_b32 v0, 2, v0
    v_mov_b32 v1, 0
    s_mov_b32 m0, -1

    // Rows land in v8..v11.
    row = 0
    .rept ROWS
        ds_read_b32 v[8+row], v0 offset:256*row
        row = row + 1
    .endr

    // Biases land in v20, v21 and v22.
    .irpc digit, 012
        ds_read_b32 v2\digit, v0 offset:1024+4*\digit
    .endr

    // Each step retires one more row.
    pending = ROWS + 3
    .irp reg, v8, v9, v10, v11
        pending = pending - 1
        s_waitcnt lgkmcnt(pending)
        v_add_f32 v1, v1, \reg
    .endr

    .rept ROWS / 8
        s_waitcnt lgkmcnt(0)
    .endr
    v_add_f32 v1, v1, v20
    s_waitcnt lgkmcnt(0)
    v_fma_f32 v1, v1, v21, v22
    ds_write_b32 v0, v1
    s_endpgm
