.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

/******************************************/
/* Register assignments                   */
/******************************************/
.set sgprArgs, 0
.set sgprDesc, 4
.set vgprSerial, 0
.set vgprOffset, 1
.set vgprTileBase, 8
.set vgprTile, vgprTileBase+0
vgprSum = 2
.equ TILE_REGS, 4

.text
.globl sum_tiles
.p2align 8
.type sum_tiles,@function
sum_tiles:
s_load_dwordx4 s[sgprDesc:sgprDesc+3], s[sgprArgs:sgprArgs+1], 0x0
v_lshlrev_b32 v[vgprOffset], 0x6, v[vgprSerial]    // 64 bytes per lane
s_waitcnt lgkmcnt(0)                               // descriptor

label_Fetch:  /// three tiles
buffer_load_dwordx4 v[vgprTile+0:vgprTile+0+3], v[vgprOffset], s[sgprDesc:sgprDesc+3], 0 offen offset:0
.set vgprTile, vgprTile+TILE_REGS
buffer_load_dwordx4 v[vgprTile+0:vgprTile+0+3], v[vgprOffset], s[sgprDesc:sgprDesc+3], 0 offen offset:4*TILE_REGS
.set vgprTile, vgprTile+TILE_REGS
buffer_load_dwordx4 v[vgprTile+0:vgprTile+0+3], v[vgprOffset], s[sgprDesc:sgprDesc+3], 0, offen offset:8*TILE_REGS

.set vgprTile, vgprTileBase
s_waitcnt vmcnt(2)                                 // first tile
v_add_f32 v[vgprSum], v[vgprTile+0], /* last lane word */ v[vgprTile+3]
v_accvgpr_write acc0, v[vgprSum]
/* The names move on to the second tile.
s_waitcnt vmcnt(0)
*/
vgprTile = vgprTileBase + (1 << 2)
v_add_f32 v[vgprSum], v[vgprTile+0], v[vgprTile+3]
s_waitcnt 0
v_mfma_f32_4x4x1_16b_f32 acc[0:3], v[vgprSum], v[vgprTile+TILE_REGS], 0
buffer_store_dword v[vgprSum], v[vgprOffset], s[sgprDesc:sgprDesc+3], 0 offen
s_endpgm
.set vgprTile, UNDEF
