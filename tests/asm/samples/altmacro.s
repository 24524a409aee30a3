.amdgcn_target "amdgcn-amd-amdhsa--gfx906"
.altmacro

.macro name_slot number, reg
    slot_\number = \reg
.endm

.macro fill_slot number
    global_load_dword v[slot_\number], v0, s[4:5] offset:4*\number
.endm

.macro add_slot number
    v_add_f32 v1, v1, v[slot_\number]
.endm

// Fills slots first..last by recursion.
.macro fill_slots first, last
    name_slot \first, %(10 + 2 * \first)
    fill_slot \first
    .if \first - \last
        fill_slots %(\first + 1), \last
    .endif
.endm

.macro verbatim text
    \text
.endm

.text
sum_slots:
    s_load_dwordx2 s[4:5], s[0:1], 0
    verbatim <v_lshlrev_b32 v0, 4, v0>
    v_mov_b32 v1, 0
    s_waitcnt lgkmcnt(0)
    fill_slots 0, 3
    cursor = 0
    s_waitcnt vmcnt(3)
    add_slot %cursor
    add_slot %(cursor + 1)
    s_waitcnt vmcnt(0)
    add_slot 2
    add_slot 3
    global_store_dword v0, v1, s[4:5]
    s_endpgm
.noaltmacro
