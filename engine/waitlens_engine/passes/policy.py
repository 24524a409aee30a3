"""How one function is compiled, and where LLVM main parts from LLVM 22."""

from __future__ import annotations

from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter, Event
from waitlens_engine.isa.targets import Target


class Difference(Enum):
    """The rules that LLVM main has and LLVM 22 lacks. docs/passes.md gives each one's source."""

    SOFT_WAITS_SURVIVE_LOOPS = auto()
    GLOBAL_COPIES_SKIP_LGKMCNT = auto()
    CACHE_OPERATIONS_COUNT = auto()
    ALU_SOURCES_ARE_GUARDED = auto()
    COPIES_ARE_NOT_ALU = auto()
    SOURCES_IMPLIED_BY_ONE_COUNTER = auto()
    SCALED_MATRIX_COUNTS_TWICE = auto()
    CONTROL_DRAINS_XCNT = auto()
    ATOMICS_SHARE_XCNT_WAIT = auto()
    PARTLY_USED_LDS_READS_FLUSH = auto()
    HALVES_ARE_APART = auto()
    ASYNC_COPIES_COUNT = auto()
    KERNEL_PROLOGUE = auto()
    NAKED_FUNCTIONS_SKIP_ENTRY = auto()
    SCOPES_MERGE = auto()
    CACHE_CODE_IS_AWAITED = auto()
    UNCHANGING_MEMORY_IS_MARKED = auto()
    TGSPLIT_IS_AN_ATTRIBUTE = auto()


DIFFERENCES: dict[str, frozenset[Difference]] = {"22": frozenset(), "main": frozenset(Difference)}


class Policy(NamedTuple):
    """All that decides where waits go, besides the function's own instructions."""

    target: Target
    differences: frozenset[Difference] = frozenset()
    unoptimized: str = ""
    """Why soft waits are kept, if they are: `-O0` or `optnone`."""
    is_kernel: bool = False
    is_naked: bool = False
    has_calls: bool = False
    expert_mode: bool = False
    dynamic_vgprs: bool = False
    no_flat_scratch: bool = False
    force_zero: bool = False
    force_load_zero: bool = False
    expand_for_profiling: bool = False
    is_for_graphics: bool = False
    """The triple names PAL or Mesa as the system."""
    skips_invalidates: bool = False
    convention: str = ""
    """The function's calling convention, such as `amdgpu_ps`, if it names one of AMDGPU's."""
    ignores_tgsplit: bool = False
    """LLVM main heeds only the function's attribute, and not the target's feature."""

    @property
    def splits_workgroups(self) -> bool:
        """With tgsplit, the waves of a workgroup may run on any CUs, and it has no LDS."""
        return self.target.has("tgsplit") and not self.ignores_tgsplit

    @property
    def has_split_counters(self) -> bool:
        """One wait instruction a counter, as from gfx12."""
        return Counter.KM in self.target.largest

    @property
    def scalar_counter(self) -> Counter:
        return self.target.counter_of[Event.SCALAR_MEMORY]

    def everything(self, stores: bool = False) -> list[Counter]:
        """The counters of a blanket wait."""
        spared = {Counter.X, Counter.ASYNC, Counter.TENSOR}
        if not stores:
            spared.add(Counter.STORE)
        if not self.expert_mode:
            spared |= {Counter.VA_VDST, Counter.VM_VSRC}
        return [counter for counter in self.target.largest if counter not in spared]
