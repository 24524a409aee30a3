.amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
.amdhsa_code_object_version 5

.text
.globl warm_cache
.p2align 8
.type warm_cache,@function
warm_cache:                             ; @warm_cache
	s_load_b64 s[4:5], s[0:1], 0x0
	s_wait_kmcnt 0x0
	global_load_b32 v0, v0, s[4:5]      ; result unused
	s_endpgm
.Lfunc_end0:
.size warm_cache, .Lfunc_end0-warm_cache

.section .rodata,"a",@progbits
.p2align 6
.amdhsa_kernel warm_cache
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
	.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
	.amdhsa_wavefront_size32 1
.end_amdhsa_kernel
table:
	.long 0x3f800000, 0xbfc00000

.text
.globl dual_scale
.p2align 8
.type dual_scale,@function
dual_scale:                             ; @dual_scale
; %bb.0:
	s_load_b64 s[4:5], s[0:1], 0x0
	v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 4, v0
	s_wait_kmcnt 0x0
	ds_load_b32 v6, v0
	s_clause 0x2
	global_load_b32 v2, v0, s[4:5]
	global_load_b32 v3, v0, s[4:5] offset:4 th:TH_LOAD_NT
	global_load_b32 v4, v0, s[4:5] offset:8 scope:SCOPE_SYS
	s_wait_loadcnt_dscnt 0x200
	v_dual_mul_f32 v8, v6, v2 :: v_dual_add_f32 v9, v1, v3
	s_wait_loadcnt 0x0
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_fma_f32 v1, -v8, |v9|, v4
	global_store_b32 v0, v1, s[4:5]
	s_endpgm
.Lfunc_end1:
.size dual_scale, .Lfunc_end1-dual_scale

.section .rodata,"a",@progbits
.p2align 6
.amdhsa_kernel dual_scale
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_group_segment_fixed_size 1024
	.amdhsa_next_free_vgpr 10
	.amdhsa_next_free_sgpr 6
	.amdhsa_wavefront_size32 1
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.target: amdgcn-amd-amdhsa--gfx1201
amdhsa.kernels:
  - .name: warm_cache
    .symbol: 'warm_cache.kd'
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 6
    .vgpr_count: 1
    .max_flat_workgroup_size: 64
    .args:
      - { .name: data, .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }
  - .name: dual_scale
    .symbol: dual_scale.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 6
    .vgpr_count: 10
    .max_flat_workgroup_size: 64
    .args:
      - .size: 8
        .offset: 0
        .value_kind: global_buffer
        .address_space: global
...
.end_amdgpu_metadata
