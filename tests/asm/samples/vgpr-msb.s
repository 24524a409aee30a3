.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"

.text
high_registers:
	v_lshlrev_b32_e32 v0, 4, v0
	// Bits 7:6 select the destination bank, 1:0 that of src0, 3:2 that of src1.
	s_set_vgpr_msb 0x40
	ds_load_b32 v2 /*v258*/, v0
	s_set_vgpr_msb 0x4080
	ds_load_b32 v2 /*v514*/, v0 offset:4
	s_set_vgpr_msb 0x8000
	ds_load_b32 v3, v0 offset:8
	// Bank 0: nothing is in flight to this v2.
	v_mov_b32_e32 v2, 1.0
	s_wait_dscnt 0x2
	s_set_vgpr_msb 1
	v_add_f32_e32 v1, v2 /*v258*/, v2
	s_set_vgpr_msb 0x108
	v_add_f32_e32 v1, v1, v2
	s_set_vgpr_msb 0x800
	s_wait_dscnt 0x0
	v_add_f32_e32 v1, v1, v3
	ds_store_b32 v0, v1
	s_endpgm
