"""Processors as data. A new one is one row of `_PROCESSORS`.

Counter widths are those of AMD's ISA guides; features carry LLVM's names (`llc -mattr=help`),
but for `late-store-data`, `read-vccz-bug` and `async-copies`, which LLVM derives from others.
`no-xnack` says that xnack was switched off, which LLVM tells apart from leaving it open.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.counters import Counter, Event


class UnknownTargetError(ValueError):
    """The message names the processor and the nearest known one."""


class Target:
    """One processor with its features. `target_named` makes each once, so `is` compares them."""

    __slots__ = ("counter_names", "counter_of", "features", "largest", "name", "version")

    def __init__(self, name: str, version: tuple[int, int, int], features: frozenset[str]) -> None:
        self.name = name
        self.version = version
        self.features = features
        rows = _counter_rows(version[0], features)
        self.counter_names: Mapping[Counter, str] = {row.counter: row.name for row in rows}
        self.largest: Mapping[Counter, int] = {row.counter: row.largest for row in rows}
        self.counter_of: Mapping[Event, Counter] = {
            event: row.counter for row in rows for event in row.events
        }

    @property
    def generation(self) -> int:
        return self.version[0]

    @property
    def stand_in(self) -> Target:
        """The processor whose tools and rules serve for this one, which is mostly itself."""
        name = _EARLY_STEPPINGS.get(self.name)
        return _target(name, _PROCESSORS[name][0], self.features) if name else self

    @property
    def is_cdna2_or_later(self) -> bool:
        return self.name == "gfx90a" or (9, 4) <= self.version[:2] < (10, 0)

    def has(self, feature: str) -> bool:
        return feature in self.features

    def __repr__(self) -> str:
        return f"Target({self.name})"


class TargetChoice(NamedTuple):
    target: Target
    origin: str
    """Reads after "from": `--mcpu`, `.amdgcn_target on line 1`, `the RUN line on line 2`."""
    is_guess: bool = False


@cache
def target_named(processor: str, features: str = "") -> Target:
    """`processor` may end in `:xnack+`; `features` reads like `-mattr`: `+xnack,-cumode`."""
    name, *suffixes = processor.strip().lower().split(":")
    name = _ALIASES.get(name, name)
    if name not in _PROCESSORS:
        raise UnknownTargetError(_unknown(name))
    version, defaults = _PROCESSORS[name]
    enabled = set(defaults.split())
    switches = [suffix[-1:] + suffix[:-1] for suffix in suffixes] + features.lower().split(",")
    for switch in filter(None, map(str.strip, switches)):
        feature = switch.lstrip("+-")
        if switch.startswith("-"):
            enabled.discard(feature)
            enabled.update(["no-xnack"] * (feature == "xnack"))
        else:
            enabled.discard(_RIVALS.get(feature, ""))
            enabled.add(feature)
    return _target(name, version, frozenset(enabled))


def is_amdgpu_triple(triple: str) -> bool:
    return triple.startswith(("amdgcn", "amdgpu"))


def processor_of_triple(triple: str) -> str:
    """The one that llc takes with no `-mcpu`. In LLVM main, `amdgpu9.42` names gfx942."""
    version = triple.partition("-")[0].removeprefix("amdgcn").removeprefix("amdgpu")
    if not version:
        return "generic-hsa" if "amdhsa" in triple else "generic"
    major, _, minor = version.partition(".")
    if len(minor) == 2:
        return f"gfx{major}{minor}"
    return _FAMILY_TRIPLES.get(version, f"gfx{version.replace('.', '-')}-generic")


def processor_names() -> list[str]:
    return [*_PROCESSORS, *_ALIASES]


_target = cache(Target)


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    (nearest,) = get_close_matches(name, processor_names(), n=1, cutoff=0)
    return f"unknown processor `{name}`; the nearest known one is `{nearest}`"


class _CounterRow(NamedTuple):
    counter: Counter
    name: str
    largest: int
    events: tuple[Event, ...]


def _counter_rows(generation: int, features: frozenset[str]) -> list[_CounterRow]:
    row, E = _CounterRow, Event
    loads = (E.VECTOR_LOAD, E.INVALIDATE)
    images = (E.SAMPLE, E.BVH)
    stores = (E.VECTOR_STORE, E.SCRATCH_STORE)
    shared = (E.LDS, E.GDS)
    scalar = (E.SCALAR_MEMORY, E.MESSAGE, E.SCC_WRITE)
    exports = (E.EXPORT, E.POSITION_EXPORT, E.PARAMETER_EXPORT, E.PARAMETER_LOAD)
    rows = [row(Counter.EXP, "expcnt", 7, (*exports, E.GDS_DATA, E.STORE_DATA))]
    if generation < 10:
        rows += [
            row(Counter.LOAD, "vmcnt", 63 if generation == 9 else 15, loads + images + stores),
            row(Counter.DS, "lgkmcnt", 15, shared + scalar),
        ]
    elif generation < 12:
        rows += [
            row(Counter.LOAD, "vmcnt", 63, loads + images),
            row(Counter.DS, "lgkmcnt", 63, shared + scalar),
            row(Counter.STORE, "vscnt", 63, stores),
        ]
    else:
        results = (E.ALU_RESULT, E.DOUBLE_RESULT, E.TRANSCENDENTAL_RESULT, E.MATRIX_RESULT)
        rows += [
            row(Counter.LOAD, "loadcnt", 63, loads),
            row(Counter.DS, "dscnt", 63, shared),
            row(Counter.STORE, "storecnt", 63, stores),
            row(Counter.SAMPLE, "samplecnt", 63, (E.SAMPLE,)),
            row(Counter.BVH, "bvhcnt", 7, (E.BVH,)),
            row(Counter.KM, "kmcnt", 31, scalar),
            row(Counter.VA_VDST, "va_vdst", 15, results),
            row(Counter.VM_VSRC, "vm_vsrc", 7, (E.LDS_SOURCE, E.FLAT_SOURCE, E.VECTOR_SOURCE)),
        ]
    if "wait-xcnt" in features:
        rows.append(row(Counter.X, "xcnt", 63, (E.VECTOR_TRANSLATION, E.SCALAR_TRANSLATION)))
    if "async-copies" in features:
        rows.append(row(Counter.ASYNC, "asynccnt", 63, (E.ASYNC_COPY,)))
        rows.append(row(Counter.TENSOR, "tensorcnt", 63, (E.TENSOR_COPY,)))
    return sorted(rows)


_RIVALS = {
    "wavefrontsize32": "wavefrontsize64",
    "wavefrontsize64": "wavefrontsize32",
    "xnack": "no-xnack",
}

_ORDERED = "vmem-write-vgpr-in-order"
_GFX6_QUIRKS = "wavefrontsize64 late-store-data read-vccz-bug"
_GFX7_QUIRKS = "wavefrontsize64 flat-address-space read-vccz-bug"
_GFX6 = f"{_GFX6_QUIRKS} {_ORDERED} image-insts gds"
_GFX7 = f"{_GFX7_QUIRKS} {_ORDERED} image-insts gds"
_GCN3 = f"wavefrontsize64 flat-address-space {_ORDERED} scalar-stores"
_GFX8 = f"{_GCN3} image-insts gds"
_GFX9 = f"{_GFX8} flat-global-insts"
_CDNA = f"{_GCN3} flat-global-insts sramecc mai-insts back-off-barrier"
_WAVE32 = "wavefrontsize32 flat-address-space flat-global-insts"
_RDNA = f"{_WAVE32} back-off-barrier image-insts"
_GFX103 = f"{_RDNA} {_ORDERED} gds"
_GFX101 = f"{_GFX103} scalar-stores"
_GFX11 = f"{_GFX103} real-true16 d16-write-vgpr32"
_GFX115 = f"{_GFX11} point-sample-accel"
_GFX12 = f"{_RDNA} d16-write-vgpr32 waits-before-system-scope-stores allocate1_5xvgprs"
_GFX125_ONLY = "wait-xcnt async-copies 1024-addressable-vgprs xnack cumode"
_GFX125 = f"{_WAVE32} d16-write-vgpr32 {_GFX125_ONLY}"

# Processors of one row behave alike. Each one's version is in its name.
_FAMILIES = {
    "gfx600 gfx601 gfx602": _GFX6,
    "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705": _GFX7,
    "gfx801 gfx802 gfx803 gfx805 gfx810": _GFX8,
    "gfx900 gfx902 gfx904 gfx909 gfx90c": _GFX9,
    "gfx906": f"{_GFX9} sramecc",
    "gfx908": f"{_GFX9} sramecc mai-insts",
    "gfx90a": f"{_CDNA} image-insts",
    "gfx940 gfx941 gfx942 gfx950": _CDNA,
    "gfx1010 gfx1011 gfx1012 gfx1013": _GFX101,
    "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036": _GFX103,
    "gfx1100 gfx1101": f"{_GFX11} allocate1_5xvgprs",
    "gfx1102 gfx1103": _GFX11,
    "gfx1150 gfx1152": _GFX115,
    "gfx1151": f"{_GFX115} allocate1_5xvgprs",
    "gfx1153 gfx1154 gfx1170 gfx1171 gfx1172": _GFX11,
    "gfx1200 gfx1201": _GFX12,
    "gfx1250 gfx1251": _GFX125,
    "gfx1310": f"{_RDNA} async-copies",
}
# LLVM dropped these for the processor that shipped with their instruction set.
_EARLY_STEPPINGS = {"gfx940": "gfx942", "gfx941": "gfx942"}
_GENERICS = {
    "generic": ((6, 0, 0), _GFX6_QUIRKS),
    "generic-hsa": ((7, 0, 0), _GFX7_QUIRKS),
    "gfx9-generic": ((9, 0, 0), _GFX9),
    "gfx9-4-generic": ((9, 4, 0), _CDNA),
    "gfx10-1-generic": ((10, 1, 0), _GFX101),
    "gfx10-3-generic": ((10, 3, 0), _GFX103),
    "gfx11-generic": ((11, 0, 3), _GFX11),
    "gfx11-7-generic": ((11, 7, 0), _GFX11),
    "gfx12-generic": ((12, 0, 0), _GFX12),
    "gfx12-5-generic": ((12, 5, 0), _GFX125),
    "gfx13-generic": ((13, 1, 0), _FAMILIES["gfx1310"]),
}
_PROCESSORS = {
    name: ((int(name[3:-2]), int(name[-2]), int(name[-1], 16)), features)
    for names, features in _FAMILIES.items()
    for name in names.split()
} | _GENERICS
_ALIASES = {
    "tahiti": "gfx600",
    "pitcairn": "gfx601",
    "verde": "gfx601",
    "hainan": "gfx602",
    "oland": "gfx602",
    "kaveri": "gfx700",
    "hawaii": "gfx701",
    "kabini": "gfx703",
    "mullins": "gfx703",
    "bonaire": "gfx704",
    "carrizo": "gfx801",
    "iceland": "gfx802",
    "tonga": "gfx802",
    "fiji": "gfx803",
    "polaris10": "gfx803",
    "polaris11": "gfx803",
    "tongapro": "gfx805",
    "stoney": "gfx810",
}
_FAMILY_TRIPLES = {
    "6": "gfx600",
    "7": "gfx700",
    "8": "gfx801",
    "9.5": "gfx9-4-generic",
    "10": "gfx10-1-generic",
}
