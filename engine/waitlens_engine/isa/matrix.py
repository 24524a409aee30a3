"""Matrix instructions: which unit runs each, and for how long.

The figures are those of the matrix chapters of AMD's CDNA guides and of LLVM's scheduling models.
"""

from __future__ import annotations

from functools import lru_cache

from waitlens_engine.base.enums import Enum, auto
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.opcodes import Opcode
from waitlens_engine.isa.targets import Target

CYCLES_PER_PASS = 4
"""Of an MFMA. A WMMA's pass is one cycle."""

FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")
"""Of a factor of an `f8f6f4` instruction, in the order of their codes."""

_NARROW_FLOATS = ("fp8", "bf8", "f8f6f4", "f4")
_NAME = lazy_pattern(r"v_(s?)(mfma|wmma)c?_(?:scale\d*_)?\w+?_(\d+)x\d+x(\d+)_?(?:\d+b_)?(\w+)")


class MatrixUnit(Enum):
    """The names are AMD's."""

    XDL = auto()
    """An MFMA on narrow types; before gfx940, on single precision too."""
    SGEMM = auto()
    DGEMM = auto()
    WMMA = auto()
    """One that shares the vector ALU."""
    XDL_WMMA = auto()
    """One that runs beside the vector ALU, as on gfx1250."""


class MatrixWork(NamedTuple):
    unit: MatrixUnit
    passes: int
    """How long it holds its unit. It is 0 where that is not published."""
    is_sparse: bool
    has_narrow_floats: bool
    """Whether it is a dense WMMA of gfx1250 on floats of 8 bits or fewer."""


@lru_cache(maxsize=1024)
def matrix_work(
    opcode: Opcode, target: Target, formats: tuple[int, int] = (0, 0), as_llvm_22: bool = False
) -> MatrixWork | None:
    """None for any other instruction. `formats` are the codes of A and B, for `f8f6f4`.

    LLVM 22 takes gfx1250 to be slower on 8-bit and narrower floats than later releases do.
    """
    parts = _NAME.match(opcode.operation)
    if parts is None:
        return None
    sparse, family, rows, depth, factors = parts.groups()
    is_wide = factors.startswith("f8f6f4") and min(formats) < FORMATS.index("fp6")
    is_narrow = target.name == "gfx1250" and not sparse and factors.startswith(_NARROW_FLOATS)
    if family == "mfma":
        unit, passes = _mfma(int(rows), int(depth), factors, is_wide, target)
    elif target.version[:2] == (12, 5) and factors not in ("f32", "f64"):
        unit, passes = MatrixUnit.XDL_WMMA, 16 if factors.startswith("iu") else 8
        if as_llvm_22 or target.name != "gfx1250":
            passes *= 1 + is_wide
        elif factors.startswith("f8f6f4"):
            passes //= 1 + (min(formats) == FORMATS.index("fp4"))
        elif depth == "64" and is_narrow:
            passes //= 2
    else:
        unit, passes = MatrixUnit.WMMA, 0
    return MatrixWork(unit, passes, bool(sparse), is_narrow)


def _mfma(
    rows: int, depth: int, factors: str, is_wide: bool, target: Target
) -> tuple[MatrixUnit, int]:
    if factors == "f64":
        return MatrixUnit.DGEMM, 4 if rows == 4 else 16 if target.version >= (9, 5, 0) else 8
    passes = rows // 2
    if target.version < (9, 4, 0):
        return MatrixUnit.XDL, passes
    if factors == "f32":
        return MatrixUnit.SGEMM, passes
    # gfx940 doubled the rate of all but the instructions that work on several blocks.
    has_blocks = depth <= 4 and factors != "xf32"
    return MatrixUnit.XDL, passes if has_blocks or is_wide else passes // 2
