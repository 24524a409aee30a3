"""What a row of the table is made of."""

from __future__ import annotations

from collections.abc import Mapping

from waitlens_engine.base.enums import Enum, IntEnum, auto
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa import hardware_registers
from waitlens_engine.isa.registers import BANKS, run
from waitlens_engine.isa.wait_states import classes

SGPRS = run("s", 0, BANKS["s"][1])
# Hardware registers, as `Use.HARDWARE_REGISTER` gives them.
MODE, TRAPSTS = 1 << hardware_registers.MODE, 1 << hardware_registers.TRAPSTS


class Use(IntEnum):
    """Which of an instruction's registers a row is about."""

    NONE = 0
    RESULTS = auto()
    WRITES = auto()
    """The results and the implicit ones."""
    SOURCES = auto()
    """The operands that it reads, with a result that it only updates."""
    READS = auto()
    """The sources and the implicit ones."""
    TOUCHES = auto()
    ACCUMULATOR = auto()
    FACTORS = auto()
    """The sources, less the accumulator."""
    MASK = auto()
    """A carry that comes in, or what `v_cndmask` chooses by."""
    VALUES = auto()
    """The sources, less the mask."""
    FIRST_SOURCE = auto()
    LANE_SELECT = auto()
    ADDRESS = auto()
    DATA = auto()
    HARDWARE_REGISTER = auto()
    """The one that `hwreg` names, as the bit of its number."""


class Side(NamedTuple):
    """One of a row's two instructions."""

    any_of: int
    """Classes."""
    use: Use = Use.NONE
    within: int = -1
    """Only these registers count."""
    none_of: int = 0

    def admits(self, instruction_classes: int) -> bool:
        return bool(instruction_classes & self.any_of) and not instruction_classes & self.none_of


class Interlude(NamedTuple):
    """How the instructions between the two bear on a row. All the fields are classes."""

    counted: int = classes.ANY
    """Those that add to the distance. With `ANY` it is in wait states, so `s_nop 3` adds 4."""
    ended_by: int = 0
    watched: int = 0
    """Those that the row's proviso asks about."""
    replaced_by: int = 0
    """A later one of these that uses the register as the first instruction did takes its place."""
    settled_by: int = 0
    """One of these that overwrites the register waits for the first. llc takes no credit for it."""
    primer: Side | None = None
    """The first instruction's register counts only if such an instruction has read it before."""
    is_clause: bool = False
    """The row holds only where XNACK is on, for two instructions of one clause."""


IN_VALU = Interlude(classes.VALU)
"""The distance is in vector instructions."""


class Proviso(Enum):
    """What else must hold for a row to apply."""

    NONE = auto()
    SAME_REGISTERS = auto()
    OTHER_REGISTERS = auto()
    """The two operands overlap, and are not the same."""
    OTHER_OPCODE = auto()
    PAST_A_WATCHED = auto()
    FEWER_THAN_TWO_WATCHED = auto()
    SPLIT_BY_EXEC = auto()
    """Within two VALU instructions EXEC is written, and then another source of the second
    instruction, which follows that within four."""
    OWN_WAIT_TOO_WEAK = auto()
    """The second instruction's `wait_va_vdst` is above the distance, or a transcendental makes
    the count meaningless."""


class Remedy(Enum):
    """What goes between the two. Each value is the classes of that instruction that matter."""

    S_NOP = classes.SALU
    V_NOP = classes.VALU
    V_MOV = classes.VALU | classes.WORKING_VALU
    S_MOV = classes.SALU | classes.COMPUTING_SALU
    VSCNT = classes.SALU | classes.COUNTER_WAIT | classes.WAITS_VSCNT
    VA_VDST = classes.SALU | classes.WAITS_VA_VDST
    VA_SDST = classes.SALU | classes.WAITS_VA_SDST
    VA_VCC = classes.SALU | classes.WAITS_VA_VCC
    VM_VSRC = classes.SALU | classes.WAITS_VM_VSRC
    SA_SDST = classes.SALU | classes.WAITS_SA_SDST
    BOTH_SDST = VA_SDST | SA_SDST | classes.WAITS_FOR_SGPRS

    @property
    def is_counted(self) -> bool:
        """It only adds to the distance, where the others end the hazard."""
        return self in (Remedy.S_NOP, Remedy.V_NOP)

    @property
    def depctr_fields(self) -> list[str]:
        """Those that it sets to 0, if it is an `s_waitcnt_depctr`."""
        return [name for name, (_, waits) in classes.DEPCTR_FIELDS.items() if self.value & waits]


class Authority(Enum):
    """Where a row comes from."""

    GUIDE = "AMD's ISA guide"
    """Its table "Required Software-inserted Wait States"."""
    MATRIX_GUIDE = "AMD's ISA guide for matrix instructions"
    """The section "Dependency Resolution: Required Independent Instructions"."""
    CDNA5_GUIDE = "AMD's CDNA5 ISA guide"
    """Sections 5.7.2 and 7.12.1."""
    LLVM = "LLVM's hazard recognizer"
    LLVM_SGPR_PASS = "LLVM's amdgpu-wait-sgpr-hazards pass"
    LLVM_WAIT_PASS = "LLVM's si-insert-waitcnts pass"


class Weight(IntEnum):
    """How sure it is that a shortage does harm. The surest comes first."""

    REQUIRED = 0
    WORKAROUND = auto()
    """The distance is that of a fixed sequence, and no register joins the two."""
    MARGIN = auto()
    """llc reads a rule more widely than it need be read, and no guide says that it is wrong."""


class Verdict(Enum):
    """Who reads a row. docs/hardware.md gives the reason wherever they differ."""

    ASSEMBLY = auto()
    LLC_22 = auto()
    LLC_MAIN = auto()


ONLY_ASSEMBLY = (Verdict.ASSEMBLY,)
ONLY_LLC = (Verdict.LLC_22, Verdict.LLC_MAIN)
BEYOND_LLC_22 = (Verdict.ASSEMBLY, Verdict.LLC_MAIN)


class Spacing:
    """One row: `second` must come at least `distance` after `first`, if their registers overlap."""

    def __init__(
        self,
        title: str,
        families: str,
        first: Side,
        second: Side,
        distance: int | Mapping[int, int],
        source: Authority,
        gap: Interlude = Interlude(),  # noqa: B008
        proviso: Proviso = Proviso.NONE,
        remedy: Remedy = Remedy.S_NOP,
        verdicts: tuple[Verdict, ...] = tuple(Verdict),
        wave_size: int | None = None,
        weight: Weight = Weight.REQUIRED,
    ) -> None:
        """A mapping gives the distance for each number of passes of the first instruction."""
        self.title = title
        self.families = families.split()
        self.first, self.second, self.gap = first, second, gap
        self.source, self.proviso, self.remedy = source, proviso, remedy
        self.verdicts, self.wave_size, self.weight = verdicts, wave_size, weight
        self._distance = distance
        self.longest = distance if isinstance(distance, int) else max(distance.values())

    def distance(self, passes: int) -> int:
        return self._distance if isinstance(self._distance, int) else self._distance.get(passes, 0)

    def __repr__(self) -> str:
        return f"Spacing({self.title})"
