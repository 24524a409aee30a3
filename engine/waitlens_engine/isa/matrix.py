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
    """The first four names are AMD's."""

    XDL = auto()
    """An MFMA on narrow types; before gfx940, on single precision too."""
    SGEMM = auto()
    DGEMM = auto()
    WMMA = auto()
    """One that shares the vector ALU."""
    DENSE_XDL_WMMA = auto()
    """This and the rest run beside the vector ALU, and each kind leaves it a different share."""
    NARROW_FLOAT_WMMA = auto()
    """A dense one on floats of 8 bits or fewer."""
    SPARSE_XDL_WMMA = auto()
    SLOW_XDL_WMMA = auto()
    """Any of gfx1251."""


class MatrixWork(NamedTuple):
    unit: MatrixUnit
    passes: int
    """How long it holds its unit. It is 0 where that is not published."""


@lru_cache(maxsize=1024)
def matrix_work(
    opcode: Opcode, target: Target, formats: tuple[int, int] = (0, 0), as_llvm_22: bool = False
) -> MatrixWork | None:
    """None for any other instruction. `formats` are the codes of A and B, for `f8f6f4`.

    LLVM 22 has the figures of gfx1250's first stepping, and takes them for gfx1251 too.
    """
    parts = _NAME.match(opcode.operation)
    if parts is None:
        return None
    sparse, family, rows, depth, factors = parts.groups()
    is_mixed, is_integer = factors.startswith("f8f6f4"), factors.startswith("iu")
    is_wide = is_mixed and min(formats) < FORMATS.index("fp6")
    if family == "mfma":
        return _mfma(int(rows), int(depth), factors, is_wide, target)
    if target.version[:2] != (12, 5) or factors in ("f32", "f64"):
        return MatrixWork(MatrixUnit.WMMA, 0)
    unit = MatrixUnit.SPARSE_XDL_WMMA if sparse else MatrixUnit.DENSE_XDL_WMMA
    if as_llvm_22:
        return MatrixWork(unit, 16 if is_integer or is_wide else 8)
    is_narrow = not sparse and factors.startswith(_NARROW_FLOATS)
    is_all_fp4 = is_mixed and min(formats) == FORMATS.index("fp4")
    is_deep = is_narrow and depth == "128" and not is_all_fp4
    if target.name != "gfx1250":
        return MatrixWork(MatrixUnit.SLOW_XDL_WMMA, 32 if is_integer or is_deep else 16)
    if is_narrow:
        return MatrixWork(MatrixUnit.NARROW_FLOAT_WMMA, 8 if is_deep else 4)
    return MatrixWork(unit, 16 if is_integer else 8)


def _mfma(rows: int, depth: int, factors: str, is_wide: bool, target: Target) -> MatrixWork:
    if factors == "f64":
        return MatrixWork(
            MatrixUnit.DGEMM, 4 if rows == 4 else 16 if target.version >= (9, 5, 0) else 8
        )
    passes = rows // 2
    if target.version < (9, 4, 0):
        return MatrixWork(MatrixUnit.XDL, passes)
    if factors == "f32":
        return MatrixWork(MatrixUnit.SGEMM, passes)
    # gfx940 doubled the rate of all but the instructions that work on several blocks.
    has_blocks = depth <= 4 and factors != "xf32"
    return MatrixWork(MatrixUnit.XDL, passes if has_blocks or is_wide else passes // 2)
