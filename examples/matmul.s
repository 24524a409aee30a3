; What clang 22 makes of matmul.cl, with one planted mistake: a count was raised by one.
;   clang-22 -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -fno-ident -S matmul.cl
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
	.text
	.protected	matmul                  ; -- Begin function matmul
	.globl	matmul
	.p2align	8
	.type	matmul,@function
matmul:                                 ; @matmul
; %bb.0:
	s_load_dword s10, s[0:1], 0x18
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_load_dwordx2 s[8:9], s[0:1], 0x10
	s_lshl_b32 s0, s2, 4
	v_and_b32_e32 v4, 0x3ff, v0
	s_mov_b32 s1, 0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s10, 0
	v_mov_b32_e32 v1, 0
	s_cbranch_scc1 .LBB0_4
; %bb.1:
	v_bfe_u32 v0, v0, 10, 10
	v_lshl_add_u32 v2, s3, 4, v0
	v_mul_lo_u32 v5, s10, v2
	s_movk_i32 s2, 0x44
	v_lshlrev_b32_e32 v2, 2, v4
	v_mul_u32_u24_e32 v6, 0x44, v0
	v_mad_u32_u24 v7, v0, s2, v2
	v_mul_lo_u32 v0, v0, s10
	v_add_u32_e32 v8, 0x440, v2
	v_add3_u32 v2, v4, v0, s0
	s_lshl_b32 s2, s10, 4
	v_add_u32_e32 v10, v4, v5
	v_mov_b32_e32 v9, 0
.LBB0_2:                                ; =>This Inner Loop Header: Depth=1
	v_add_u32_e32 v0, s1, v10
	v_mov_b32_e32 v3, v1
	v_lshl_add_u64 v[12:13], v[0:1], 2, s[4:5]
	v_lshl_add_u64 v[14:15], v[2:3], 2, s[6:7]
	global_load_dword v0, v[12:13], off
	global_load_dword v3, v[14:15], off
	s_add_i32 s1, s1, 16
	v_add_u32_e32 v2, s2, v2
	s_cmp_ge_u32 s1, s10
	s_waitcnt vmcnt(1)
	ds_write_b32 v7, v0
	s_waitcnt vmcnt(0)
	ds_write_b32 v7, v3 offset:1088
	s_waitcnt lgkmcnt(0)
	s_barrier
	ds_read2_b32 v[12:13], v8 offset1:17
	ds_read2_b32 v[14:15], v8 offset0:34 offset1:51
	ds_read2_b32 v[16:17], v8 offset0:68 offset1:85
	ds_read2_b32 v[18:19], v6 offset1:1
	ds_read2_b32 v[20:21], v6 offset0:2 offset1:3
	ds_read2_b32 v[22:23], v6 offset0:4 offset1:5
	ds_read2_b32 v[24:25], v6 offset0:6 offset1:7
	ds_read2_b32 v[26:27], v8 offset0:102 offset1:119
	ds_read2_b32 v[28:29], v8 offset0:136 offset1:153
	ds_read2_b32 v[30:31], v8 offset0:170 offset1:187
	ds_read2_b32 v[32:33], v8 offset0:204 offset1:221
	ds_read2_b32 v[34:35], v6 offset0:8 offset1:9
	ds_read2_b32 v[36:37], v6 offset0:10 offset1:11
	ds_read2_b32 v[38:39], v6 offset0:12 offset1:13
	ds_read2_b32 v[40:41], v6 offset0:14 offset1:15
	ds_read2_b32 v[42:43], v8 offset0:238 offset1:255
	s_waitcnt lgkmcnt(12)
	v_fmac_f32_e32 v9, v18, v12
	v_fmac_f32_e32 v9, v19, v13
	s_waitcnt lgkmcnt(11)
	v_fmac_f32_e32 v9, v20, v14
	v_fmac_f32_e32 v9, v21, v15
	s_waitcnt lgkmcnt(10)
	v_fmac_f32_e32 v9, v22, v16
	v_fmac_f32_e32 v9, v23, v17
	s_waitcnt lgkmcnt(9)
	v_fmac_f32_e32 v9, v24, v26
	v_fmac_f32_e32 v9, v25, v27
	s_waitcnt lgkmcnt(4)
	v_fmac_f32_e32 v9, v34, v28
	v_fmac_f32_e32 v9, v35, v29
	s_waitcnt lgkmcnt(3)
	v_fmac_f32_e32 v9, v36, v30
	v_fmac_f32_e32 v9, v37, v31
	s_waitcnt lgkmcnt(2)
	v_fmac_f32_e32 v9, v38, v32
	v_fmac_f32_e32 v9, v39, v33
	s_waitcnt lgkmcnt(0)
	v_fmac_f32_e32 v9, v40, v42
	v_fmac_f32_e32 v9, v41, v43
	s_barrier
	s_cbranch_scc0 .LBB0_2
; %bb.3:
	v_mov_b32_e32 v1, v9
	s_branch .LBB0_5
.LBB0_4:
	v_mov_b32_e32 v5, 0
.LBB0_5:
	v_mov_b32_e32 v2, s8
	v_mov_b32_e32 v3, s9
	v_add3_u32 v4, s0, v4, v5
	v_mov_b32_e32 v5, 0
	v_lshl_add_u64 v[2:3], v[4:5], 2, v[2:3]
	global_store_dword v[2:3], v1, off
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel matmul
		.amdhsa_group_segment_fixed_size 2176
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 28
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 1
		.amdhsa_next_free_vgpr 44
		.amdhsa_next_free_sgpr 11
		.amdhsa_accum_offset 44
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	matmul, .Lfunc_end0-matmul
                                        ; -- End function
	.set matmul.num_vgpr, 44
	.set matmul.num_agpr, 0
	.set matmul.numbered_sgpr, 11
	.set matmul.num_named_barrier, 0
	.set matmul.private_seg_size, 0
	.set matmul.uses_vcc, 0
	.set matmul.uses_flat_scratch, 0
	.set matmul.has_dyn_sized_stack, 0
	.set matmul.has_recursion, 0
	.set matmul.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 508
; TotalNumSgprs: 17
; NumVgprs: 44
; NumAgprs: 0
; TotalNumVgprs: 44
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 2176 bytes/workgroup (compile time only)
; SGPRBlocks: 2
; VGPRBlocks: 5
; NumSGPRsForWavesPerEU: 17
; NumVGPRsForWavesPerEU: 44
; AccumOffset: 44
; Occupancy: 8
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 1
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 10
; COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT: 0
	.text
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 0
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 0
	.set amdgpu.max_num_named_barrier, 0
	.text
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .is_const:       true
        .offset:         0
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .address_space:  global
        .is_const:       true
        .offset:         8
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         16
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .offset:         24
        .size:           4
        .type_name:      uint
        .value_kind:     by_value
    .group_segment_fixed_size: 2176
    .kernarg_segment_align: 8
    .kernarg_segment_size: 28
    .language:       OpenCL C
    .language_version:
      - 2
      - 0
    .max_flat_workgroup_size: 256
    .name:           matmul
    .private_segment_fixed_size: 0
    .sgpr_count:     17
    .sgpr_spill_count: 0
    .symbol:         matmul.kd
    .uses_dynamic_stack: false
    .vgpr_count:     44
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
