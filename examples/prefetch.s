; Sums a vector, with one buffer loading while the other is added. Its waits are right.
; See them work with `waitlens explain examples/prefetch.s`, or raise a count and check again.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.set s_input, 4                 ; s[4:5]
.set s_output, 6                ; s[6:7]
.set s_rounds, 8
.set v_offset, 1
.set v_sum, 2
.set v_ping, 4
.set v_pong, 8
.set LOADS, 3                   ; in each buffer
.set STRIDE, 256                ; in bytes: one float for each of the 64 lanes

.macro fetch buffer
  .set i, 0
  .rept LOADS
    global_load_dword v[\buffer+i], v[v_offset], s[s_input:s_input+1] offset:i*STRIDE
    .set i, i+1
  .endr
  v_add_u32 v[v_offset], LOADS*STRIDE, v[v_offset]
.endm

; `newer` loads were issued after this buffer's, and may stay in flight.
.macro accumulate buffer, newer
  .set i, 0
  .rept LOADS
    s_waitcnt vmcnt(\newer+LOADS-1-i)
    v_add_f32 v[v_sum], v[v_sum], v[\buffer+i]
    .set i, i+1
  .endr
.endm

.text
.globl sum
.type sum,@function
sum:
  s_load_dwordx4 s[s_input:s_output+1], s[0:1], 0
  s_load_dword s[s_rounds], s[0:1], 16
  v_lshlrev_b32 v0, 2, v0
  v_mov_b32 v[v_offset], v0
  v_mov_b32 v[v_sum], 0
  s_waitcnt lgkmcnt(0)
  fetch v_ping
.Lround:
  fetch v_pong
  accumulate v_ping, newer=LOADS
  fetch v_ping
  accumulate v_pong, newer=LOADS
  s_sub_u32 s[s_rounds], s[s_rounds], 1
  s_cmp_lg_u32 s[s_rounds], 0
  s_cbranch_scc1 .Lround
  accumulate v_ping, newer=0
  global_store_dword v0, v[v_sum], s[s_output:s_output+1]
  s_endpgm
