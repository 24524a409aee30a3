.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

; Macro names may begin with a dot or look like an instruction.
.macro .fetch dst:req, addr=0, width=x2, regs=2, off=0
    global_load_dword\width v[\dst:\dst+\regs-1], v[\addr], s[4:5] offset:0+\off
.endm

.macro s_settle vm=63, lgkm=15
    s_waitcnt vmcnt(\vm) & lgkmcnt(\lgkm)
.endm

.macro add_unless_zero bank, index, flag
    s_cmp_eq_u32 s\flag, 0
    s_cbranch_scc1 .Lskip_\@
    v_add_f32 v1, v1, v[\bank\()_base+\index]
.Lskip_\@:
.endm

.macro emit op, operands:vararg
    \op \operands
.endm

.macro add_pair bank flag
    add_unless_zero \bank, 0, \flag
    add_unless_zero \bank 1 \flag
.endm

left_base = 4
right_base = 6
extra_base = 8

.text
accumulate:
    emit s_load_dwordx4, s[4:7], s[0:1], 0
    v_lshlrev_b32 v0, 5, v0
    v_mov_b32 v1, 0
    s_settle , 0
    .fetch left_base
    .fetch off=8, dst=right_base
    .fetch extra_base, , x4, 4, 16
    s_settle vm=2
    add_pair left, 6
    s_settle lgkm=0
    add_unless_zero right, 1, 7
    s_settle 0
    add_pair extra, 6
    global_store_dword v0, v1, s[4:5]
    s_endpgm
