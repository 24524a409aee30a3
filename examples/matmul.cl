// The source of matmul.s: C = A * B for n-by-n matrices, in 16-by-16 tiles staged through LDS.

static void barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Unlike the `kernel` keyword, the attribute emits no second, callable copy of the body.
__attribute__((amdgpu_kernel)) void matmul(global const float *a, global const float *b,
                                           global float *c, uint n) {
  local float tile_a[16][17], tile_b[16][17];
  uint x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  uint row = __builtin_amdgcn_workgroup_id_y() * 16 + y;
  uint column = __builtin_amdgcn_workgroup_id_x() * 16 + x;
  float sum = 0;
  for (uint start = 0; start < n; start += 16) {
    tile_a[y][x] = a[row * n + start + x];
    tile_b[y][x] = b[(start + y) * n + column];
    barrier();
    for (uint k = 0; k < 16; k++) sum += tile_a[y][k] * tile_b[k][x];
    barrier();
  }
  c[row * n + column] = sum;
}
