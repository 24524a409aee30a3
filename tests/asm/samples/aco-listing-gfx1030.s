BB0:
	s_mov_b32 s0, s3                                            ; be800303
	s_movk_i32 s3, 0x8000                                       ; b0038000
	s_clause 0x1                                                ; bfa10001
	s_load_dwordx8 s[8:15], s[2:3], null                        ; f40c0201 fa000000
	s_load_dwordx4 s[4:7], s[2:3], 0x40                         ; f4080101 fa000040
	s_mov_b32 m0, s0                                            ; befc0300
	v_interp_p1_f32_e32 v2, v0, attr0.x                         ; c8080000
	v_interp_p1_f32_e32 v3, v0, attr0.y                         ; c80c0100
	v_interp_p2_f32_e32 v2, v1, attr0.x                         ; c8090001
	v_interp_p2_f32_e32 v3, v1, attr0.y                         ; c80d0101
	s_waitcnt lgkmcnt(0)                                        ; bf8cc07f
	image_sample v[4:6], v[2:3], s[8:15], s[4:7] dmask:0x7 dim:SQ_RSRC_IMG_2D ; f0800708 00220402
	image_sample  v7, [v3, v2], s[8:15], s[4:7] dmask:0x8 dim:SQ_RSRC_IMG_2D ; f080080a 00220703 00000002
	s_cmp_eq_i32 s1, 0                                          ; bf008001
	s_cbranch_scc1 BB2                                          ; bf850002
BB1:
	s_waitcnt vmcnt(1)                                          ; bf8c3f71
	v_mul_f32_e32 v4, v4, v4                                    ; 10080904
BB2:
	v_cvt_pkrtz_f16_f32_e32 v0, v4, v5                          ; 5e000b04
	s_waitcnt vmcnt(0)                                          ; bf8c3f70
	v_cvt_pkrtz_f16_f32_e32 v1, v6, v7                          ; 5e020f06
	exp mrt0 v0, v0, v1, v1 done compr vm                       ; f8001c0f 00000100
	s_endpgm                                                    ; bf810000
