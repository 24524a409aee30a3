"""What a file says of its kernels, in descriptors, code object v2 headers and YAML metadata.

The order and sizes of the preset registers are those of LLVM's AMDGPUUsage, "Initial Kernel
Execution State".
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Reversible, Sequence

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target


class Kernel(NamedTuple):
    """What its descriptor and the metadata say. None is what they leave open."""

    wave_size: int | None = None
    is_split: bool = False
    """The waves of a workgroup may run on different compute units: `tg_split`."""
    required_workgroup_size: tuple[int, int, int] | None = None
    max_workgroup_size: int | None = None
    """Of all dimensions together."""
    workitem_dimensions: int | None = None
    """How many of the work-item ids x, y and z are set on entry."""
    lds_size: int | None = None
    """The static part, in bytes. A launch may add to it."""
    sgprs: Mapping[str, range] | None = None
    """The numbers of those set on entry, by names such as `dispatch_ptr` and `workgroup_id_x`."""


class KernelField(NamedTuple):
    """One statement about a kernel. Its name is that of an `.amdhsa_` directive, if one exists."""

    kernel: str
    """Empty for the kernel that was last named."""
    name: str
    value: int | None
    """None if it could not be evaluated."""


DESCRIPTOR = "descriptor"
"""The name of the field that opens a descriptor, whose other fields then have their defaults."""

USER_SGPRS = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
SYSTEM_SGPRS = (
    "workgroup_id_x",
    "workgroup_id_y",
    "workgroup_id_z",
    "workgroup_info",
    "private_segment_wavefront_offset",
)
V2_FIELDS = {
    **{f"enable_sgpr_{name}": f"user_sgpr_{name}" for name in USER_SGPRS},
    **{f"enable_sgpr_{name}": f"system_sgpr_{name}" for name in SYSTEM_SGPRS},
    **{f"compute_pgm_rsrc2_tgid_{x}_en": f"system_sgpr_workgroup_id_{x}" for x in "xyz"},
    "compute_pgm_rsrc2_tg_size_en": "system_sgpr_workgroup_info",
    "compute_pgm_rsrc2_scratch_en": "enable_private_segment",
    "enable_sgpr_private_segment_wave_byte_offset": "enable_private_segment",
    "compute_pgm_rsrc2_user_sgpr": "user_sgpr_count",
    "user_sgpr_count": "user_sgpr_count",
    "compute_pgm_rsrc2_tidig_comp_cnt": "system_vgpr_workitem_id",
    "enable_vgpr_workitem_id": "system_vgpr_workitem_id",
    "workgroup_group_segment_byte_size": "group_segment_fixed_size",
    "enable_wavefront_size32": "wavefront_size32",
    "wavefront_size": "wavefront_size",
}
"""The name here of each field of `.amd_kernel_code_t` that matters."""

_METADATA_FIELDS = {
    "wavefrontsize": "wavefront_size",
    "groupsegmentfixedsize": "group_segment_fixed_size",
    "maxflatworkgroupsize": "max_flat_workgroup_size",
    "reqdworkgroupsize": "reqd_workgroup_size",
}
"""By their keys in lower case without `_`, which is alike in every version of the metadata."""
_KEY = (
    r"(?i)\b(symbol(?:name)?|wavefront_?size|group_?segment_?fixed_?size"
    r"|max_?flat_?work_?group_?size|reqd_?work_?group_?size)['\"]?[ \t]*:"
    r"((?:\s*-[ \t]+\w+){3}|\s*\[[^][]*\]|[^\n,}#]*)"
)
_NO_KERNEL = "<no kernel>"
_WAVE_SIZES: Mapping[int | None, int] = {5: 32, 6: 64, 32: 32, 64: 64}
"""Code object v2's header gives the exponent."""


def metadata_fields(lines: Sequence[str]) -> Iterator[KernelField]:
    """Only a few keys are sought, so the rest may be half-typed, or no valid YAML at all."""
    text = re.sub(r"(?m)(?:^|[ \t])(?:#|//|;).*", "", "\n".join(lines))
    first = re.search(r"(?i)kernels['\"]?:\s*?(\n[ \t]*- )", text)
    for entry in text[first.start(1) :].split(first[1]) if first else [text]:
        pairs = [(key.lower().replace("_", ""), value) for key, value in re.findall(_KEY, entry)]
        symbols = [value.strip(" \t'\"") for key, value in pairs if key.startswith("symbol")]
        # PAL's metadata, for one, has no entry for each kernel. Its wave size still holds.
        kernel = symbols[0] if len(symbols) == 1 else _NO_KERNEL
        kernel = kernel[:-3] if kernel.endswith((".kd", "@kd")) else kernel
        for key, value in pairs:
            if name := _METADATA_FIELDS.get(key):
                names = [name + x for x in "xyz"] if name.startswith("reqd") else [name]
                for each, word in zip(names, re.findall(r"[\w.]+", value), strict=False):
                    yield KernelField(kernel, each, _integer(word))


def _integer(word: str) -> int | None:
    try:
        return int(word, 0)
    except ValueError:
        return None


def last_kernel_label(labels: Reversible[str]) -> str:
    """A compiler puts local labels between a kernel's own and its header."""
    return next((name for name in reversed(labels) if not name.startswith(".L")), "")


def kernels_from(
    fields: Iterable[KernelField], target: Target
) -> tuple[dict[str, Kernel], int | None]:
    """Each kernel by its name, and the widest wave that anything states."""
    stated: dict[str, dict[str, int | None]] = {}
    latest = _NO_KERNEL
    for kernel, name, value in fields:
        latest = (kernel or _NO_KERNEL) if name == DESCRIPTOR else latest
        values = stated.setdefault(kernel or latest, {})
        # The hardware obeys the descriptor, so the metadata only fills in for it.
        if values.get(name) is None or not (kernel or value is None):
            values[name] = value
    kernels = {name: _kernel(values, target) for name, values in stated.items()}
    widest = max((kernel.wave_size or 0 for kernel in kernels.values()), default=0)
    kernels.pop(_NO_KERNEL, None)
    return kernels, widest or None


def _kernel(values: Mapping[str, int | None], target: Target) -> Kernel:
    has_descriptor = DESCRIPTOR in values
    is_wave32 = values.get("wavefront_size32")
    wave_size = _WAVE_SIZES.get(values.get("wavefront_size"))
    x, y, z = (values.get(f"reqd_workgroup_size{axis}") for axis in "xyz")
    last_dimension = values.get("system_vgpr_workitem_id", 0 if has_descriptor else None)
    return Kernel(
        wave_size=wave_size if is_wave32 is None else 32 if is_wave32 else 64,
        is_split=values.get("tg_split", int(target.has("tgsplit"))) != 0,
        required_workgroup_size=(x, y, z) if x and y and z else None,
        max_workgroup_size=values.get("max_flat_workgroup_size") or None,
        workitem_dimensions=None if last_dimension is None else min(last_dimension, 2) + 1,
        lds_size=values.get("group_segment_fixed_size", 0 if has_descriptor else None),
        sgprs=_preset_sgprs(values, target) if has_descriptor else None,
    )


def _preset_sgprs(values: Mapping[str, int | None], target: Target) -> dict[str, range] | None:
    if any(value is None for name, value in values.items() if "_sgpr_" in name):
        return None
    sizes = {name: size for name, size in USER_SGPRS.items() if values.get(f"user_sgpr_{name}")}
    if preloaded := values.get("user_sgpr_kernarg_preload_length"):
        sizes["kernarg_preload"] = preloaded
    sgprs: dict[str, range] = {}
    number = 0
    for name, size in sizes.items():
        sgprs[name] = range(number, number + size)
        number += size
    number = max(number, values.get("user_sgpr_count") or 0)
    enabled = {
        "system_sgpr_workgroup_id_x": 1,
        "system_sgpr_private_segment_wavefront_offset": values.get("enable_private_segment"),
        **values,
    }
    for name in SYSTEM_SGPRS:
        # From gfx12 on the ids stand in trap registers, and from gfx940 on scratch needs no offset.
        is_elsewhere = (
            target.generation >= 12
            if name.startswith("workgroup")
            else target.generation >= 11 or (9, 4) <= target.version[:2] < (10, 0)
        )
        if enabled.get(f"system_sgpr_{name}") and not is_elsewhere:
            sgprs[name] = range(number, number + 1)
            number += 1
    return sgprs
