"""What descriptors and metadata say of each kernel."""

import pytest

from asm.reading import problems, read
from waitlens_engine.asm.kernels import Kernel

DESCRIPTORS = """
a: s_endpgm
b: s_endpgm
lds = 4096
.amdhsa_kernel a
  .amdhsa_group_segment_fixed_size 2 * lds
  .amdhsa_user_sgpr_dispatch_ptr 1
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 3
  .amdhsa_system_sgpr_workgroup_id_z 1
  .amdhsa_enable_private_segment a.private_size > 0
  .amdhsa_system_vgpr_workitem_id 1
  .amdhsa_tg_split 1
.end_amdhsa_kernel
.amdhsa_kernel b
  .amdhsa_user_sgpr_count 4
.end_amdhsa_kernel
"""
METADATA = """
.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .name: in
    .max_flat_workgroup_size: 256
    .symbol: b.kd
    .wavefront_size: 64
  - .group_segment_fixed_size: 1
    .reqd_workgroup_size:
      - 64
      - 2
      - 1
    # .max_flat_workgroup_size: 64
    .symbol: 'a.kd'
...
.end_amdgpu_metadata
"""


@pytest.mark.parametrize("text", [DESCRIPTORS + METADATA, METADATA + DESCRIPTORS])
def test_descriptors_and_metadata_in_either_order(text):
    program = read(text)
    assert problems(program) == []
    sgprs = {
        "dispatch_ptr": range(2),
        "kernarg_segment_ptr": range(2, 4),
        "kernarg_preload": range(4, 7),
        "workgroup_id_x": range(7, 8),
        "workgroup_id_z": range(8, 9),
    }
    assert program.kernels == {
        "a": Kernel(None, True, (64, 2, 1), None, 2, 8192, sgprs),
        "b": Kernel(64, False, None, 256, 1, 0, {"workgroup_id_x": range(4, 5)}),
    }


def test_code_object_v2():
    program = read(
        """
        k:
        .Lfunc_begin0:
        .amd_kernel_code_t
            enable_sgpr_kernarg_segment_ptr = 1
            compute_pgm_rsrc2_tgid_y_en = 1 // only y
            enable_vgpr_workitem_id = 2
            wavefront_size = 6
            workgroup_group_segment_byte_size = 1 << 10
        .end_amd_kernel_code_t
        s_endpgm
        .amd_amdgpu_hsa_metadata
        { Version: [ 1, 0 ], Kernels:
          - { Name: k, SymbolName: 'k@kd', Attrs: { ReqdWorkGroupSize: [ 128, 1, 1 ] }
              CodeProps: { MaxFlatWorkGroupSize: 128 } } }
        .end_amd_amdgpu_hsa_metadata
        """,
        "gfx900",
    )
    sgprs = {"kernarg_segment_ptr": range(2), "workgroup_id_y": range(2, 3)}
    assert program.kernels == {"k": Kernel(64, False, (128, 1, 1), 128, 3, 1024, sgprs)}


def test_what_is_not_stated_or_not_known_stays_open():
    text = ".amdhsa_kernel k\n.amdhsa_group_segment_fixed_size later\n.end_amdhsa_kernel"
    assert read(text).kernels["k"].lds_size is None
    assert read(METADATA).kernels["b"] == Kernel(64, max_workgroup_size=256)


def test_each_kernel_has_its_own_wave_size():
    kernel = ".amdhsa_kernel {}\n.amdhsa_wavefront_size32 {}\n.end_amdhsa_kernel\n"
    program = read(kernel.format("wide", 0) + kernel.format("narrow", 1), "gfx1030")
    assert [each.wave_size for each in program.kernels.values()] == [64, 32]
    assert program.wave_size == 64
