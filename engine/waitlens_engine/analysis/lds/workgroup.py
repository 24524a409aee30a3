"""The shape of a workgroup, and what its registers hold when a kernel starts.

The source is LLVM's AMDGPUUsage, "Initial Kernel Execution State".
"""

from __future__ import annotations

from waitlens_engine.analysis.values.lanes_tables import Tables
from waitlens_engine.analysis.values.terms import ONES, Value
from waitlens_engine.asm.kernels import Kernel
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import registers
from waitlens_engine.isa.targets import Target

_LARGEST = 1024
"""A compiler states this as the maximum when the author has stated nothing."""
USUAL_SIZE = 256
"""What is assumed of a workgroup with barriers, if nothing says how large it is."""
_MOST_USER_SGPRS = 16
_EXEC_WORDS = (registers.SPECIAL["exec_lo"], registers.SPECIAL["exec_hi"])
_ID_REGISTERS = tuple(registers.run("v", axis) for axis in range(3))
ID_BITS = 10
WAVE_ID, WAVE_ID_SHIFT = registers.run("ttmp", 8), 25  # from gfx12 on
_WORKGROUP_IDS = registers.run("ttmp", 7) | registers.run("ttmp", 9)
_PER_WAVE_SGPRS = ("workgroup_info", "private_segment_wavefront_offset")


class Workgroup(NamedTuple):
    wave_size: int
    size: int
    """The most work-items that it may have."""
    sure_size: int
    """A race among more work-items than this is only a doubt."""
    shape: tuple[int, int, int] | None
    """None if the work-item ids are not known."""
    dimensions: int = 1
    packs_ids: bool = False
    has_wave_id: bool = False
    shared_sgprs: int = 0
    preset: int = registers.VECTOR | registers.SCALAR
    """The registers that may mean anything on entry."""
    lds_to_fit: int = 0
    """The size of LDS, if the waves that would overrun it are taken not to exist."""
    is_taken_for_a_row: bool = False
    """It has y or z ids, and no stated shape. A row fits if no address depends on those ids."""

    @property
    def waves(self) -> int:
        return -(-self.size // self.wave_size)

    @property
    def varying(self) -> int:
        """The registers that may differ from wave to wave on entry."""
        is_ragged = self.size % self.wave_size != 0
        shared = self.shared_sgprs & ~WAVE_ID | (0 if is_ragged else registers.EXEC)
        return self.preset & ~shared

    @property
    def ids(self) -> tuple[int, ...]:
        """The registers that hold work-item ids."""
        return _ID_REGISTERS[: 1 if self.packs_ids else self.dimensions]

    def known_on_entry(self, tables: Tables, register: int) -> Value | None:
        if register in _EXEC_WORDS:
            lane_counts = [self.size - wave * self.wave_size for wave in range(self.waves)]
            masks = [(1 << min(count, self.wave_size)) - 1 for count in lane_counts]
            shift = 32 * _EXEC_WORDS.index(register)
            return tables.of_waves([mask >> shift & ONES for mask in masks])
        if self.shape is None or self.is_taken_for_a_row or register not in self.ids:
            return None
        x, y, _ = self.shape
        items = range(self.waves * self.wave_size)
        ids = [(item % x, item // x % y, item // (x * y)) for item in items]
        if self.packs_ids:
            return tables.of_lanes([i | j << ID_BITS | k << 2 * ID_BITS for i, j, k in ids])
        return tables.of_lanes([each[self.ids.index(register)] for each in ids])


def workgroup_of(
    kernel: Kernel, target: Target, wave_size: int, is_kernel: bool, has_barrier: bool
) -> Workgroup:
    wave_size = kernel.wave_size or wave_size
    shape, lds_to_fit = kernel.required_workgroup_size, 0
    if shape:
        size = sure_size = min(shape[0] * shape[1] * shape[2], _LARGEST)
    else:
        size = min(
            kernel.max_workgroup_size or (USUAL_SIZE if has_barrier else wave_size), _LARGEST
        )
        sure_size = size if size < _LARGEST else USUAL_SIZE if has_barrier else wave_size
        lds_to_fit = kernel.lds_size or 0
        shape = size, 1, 1
    if not is_kernel:
        return Workgroup(wave_size, size, sure_size, None, has_wave_id=target.generation >= 12)
    shared = registers.run("s", 0, _MOST_USER_SGPRS) if kernel.sgprs is None else 0
    preset = registers.VECTOR | registers.SCALAR if kernel.sgprs is None else 0
    for name, numbers in (kernel.sgprs or {}).items():
        preset |= registers.run("s", numbers[0], len(numbers))
        shared |= 0 if name in _PER_WAVE_SGPRS else registers.run("s", numbers[0], len(numbers))
    return Workgroup(
        wave_size,
        size,
        sure_size,
        shape,
        kernel.workitem_dimensions or 1,
        target.is_cdna2_or_later or target.generation >= 11,
        target.generation >= 12,
        shared | _WORKGROUP_IDS | WAVE_ID * (target.generation >= 12),
        preset | sum(_ID_REGISTERS) | registers.EXEC | WAVE_ID,
        lds_to_fit,
        not kernel.required_workgroup_size and (kernel.workitem_dimensions or 1) > 1,
    )
