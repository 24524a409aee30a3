"""Lines share their forms and their conduct only where their operands make no difference."""

from waitlens_engine.analysis.code.lowering import Lowering
from waitlens_engine.analysis.code.modes import Mode
from waitlens_engine.asm.reader import Reader
from waitlens_engine.base.options import Host, Options
from waitlens_engine.isa import registers
from waitlens_engine.isa.counters import Counter, Event
from waitlens_engine.isa.targets import target_named


def lowered(cpu, *lines):
    target = target_named(cpu)
    (passage,) = Reader("k.s", Host()).read(lines, Options(), target).passages
    return Lowering(target, 64).lower(passage, passage.statements, Mode(64)).instructions


def test_loads_of_one_kind_fill_their_own_registers():
    loads = lowered("gfx942", "ds_read_b32 v1, v0 offset:4", "ds_read_b32 v2, v0 offset:8")
    assert [registers.names(each.issues[0].fills) for each in loads] == ["v1", "v2"]
    assert [each.decoded.number("offset") for each in loads] == [4, 8]


def test_the_value_of_a_modifier_tells_instructions_apart():
    store = "global_store_b32 v0, v1, s[0:1] scope:SCOPE_{}"
    stores = lowered("gfx1200", store.format("SYS"), store.format("CU"))
    assert [each.is_system_store for each in stores] == [True, False]
    atomic = "global_atomic_add_u32 v2, v0, v1, s[0:1] th:TH_ATOMIC_{}"
    atomics = lowered("gfx1200", atomic.format("RETURN"), atomic.format("NT"))
    assert [each.issues[0].queue.counter for each in atomics] == [Counter.LOAD, Counter.STORE]


def test_a_barrier_and_an_export_go_by_what_they_name():
    barriers = lowered("gfx1200", "s_barrier_wait 1", "s_barrier_wait 2")
    assert [each.barrier_id for each in barriers] == [1, 2]
    exports = lowered("gfx900", "exp pos0 v0, v0, v0, v0", "exp mrt0 v0, v0, v0, v0")
    assert [each.issues[0].event for each in exports] == [Event.POSITION_EXPORT, Event.EXPORT]


def test_a_modifier_may_stand_before_an_operand():
    (load,) = lowered("gfx900", "tbuffer_load_format_x v1, off, s[0:3], dfmt:15, nfmt:2, s9")
    assert [each.text for each in load.decoded.operands] == ["v1", "off", "s[0:3]", "s9"]
    assert registers.names(load.reads) == "exec, s[0:3], s9"
