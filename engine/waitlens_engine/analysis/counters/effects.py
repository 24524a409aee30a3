"""What an instruction does to the counters on one target, by the hardware's rules.

docs/hardware.md gives the source of each rule, and our choice where the sources disagree.
"""

from __future__ import annotations

from waitlens_engine.analysis.code.conduct import Conduct, IssueForm
from waitlens_engine.analysis.code.modes import SETTING_MODES, Mode
from waitlens_engine.analysis.counters.queues import Queue, queues_of
from waitlens_engine.ir.decoded import Decoded
from waitlens_engine.isa import events, waits
from waitlens_engine.isa.counters import Counter, Event, Wait, strictest
from waitlens_engine.isa.opcodes import (
    CACHE_OPERATIONS,
    COPIES,
    VECTOR_MEMORY,
    Access,
    Opcode,
    Transfer,
    Unit,
)
from waitlens_engine.isa.registers import EXEC, SCC, VECTOR
from waitlens_engine.isa.roles import Role
from waitlens_engine.isa.targets import Target

FLAT_IS_GLOBAL = "flat-is-global"
"""A feature of our own, by which an author vouches that no FLAT address is in LDS."""

_SIGNALS = ("s_barrier", "s_sendmsg", "s_get_barrier_state", "s_trap")
_DRAINING_XCNT = (
    *("s_barrier_signal", "s_barrier_wait", "s_sendmsg", "s_trap"),
    *("s_setreg", "s_getreg", "s_set_vgpr_msb"),
)
_COUNTED_CACHE_OPERATIONS = ("global_", "buffer_inv", "buffer_wbl2")
_UNTRANSLATED = CACHE_OPERATIONS | {Access.PREFETCH, Access.NONE}
_COHERENT = frozenset({"glc", "dlc", "sc0", "sc1", "scc"})
_SCOPES = ("SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS")
_EXPORT_TARGETS = {"pos": 12, "param": 32}
_ALL = -1
"""As a mask of registers."""
_VALUED = frozenset({"scope", "wait_exp", "wait_va_vdst", "wait_vm_vsrc"})
"""The modifiers whose values bear on a conduct. Of the others, only their presence does."""
_PLAIN = Conduct()


class Effects:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._queues = queues_of(target)
        self._kinds: dict[tuple[object, ...], Conduct] = {}
        # There a scalar load in flight can corrupt vccz, so the waits before such a branch stay.
        has_bug = target.has("read-vccz-bug")
        self._signals = (*_SIGNALS, "s_cbranch_vcc") if has_bug else _SIGNALS
        self._has_xcnt = Counter.X in target.largest
        self._flat_is_global = (
            not target.has("flat-global-insts")
            or target.has("tgsplit")
            or target.has(FLAT_IS_GLOBAL)
        )

    def of(self, decoded: Decoded, mode: Mode, may_reach_lds: bool = False) -> Conduct:
        """`may_reach_lds` is for a FLAT access whose address may come from the LDS aperture."""
        opcode = decoded.opcode
        kind = opcode.name, mode, may_reach_lds, not decoded.writes, *decoded.modifiers
        conduct = self._kinds.get(kind)
        if conduct is None:
            is_plain = not (mode.is_expert or self._concern(opcode))
            conduct = _PLAIN if is_plain else self._conduct(decoded, mode, may_reach_lds)
            if is_plain or not _turns_on_operands(decoded):
                self._kinds[kind] = conduct
        return conduct

    def next_version(self) -> None:
        """A mode may name statements, which must not outlive their version."""
        self._kinds = {}

    def _concern(self, opcode: Opcode) -> bool:
        """Outside expert mode, most ALU instructions have no effects."""
        if opcode.unit == Unit.VECTOR_ALU:
            return self._waits_for_parameters(opcode)
        if opcode.unit != Unit.SCALAR_ALU or opcode.operation in SETTING_MODES:
            return True
        is_signal = opcode.name.startswith(self._signals) or waits.waits_for_all(
            opcode.name, self._target
        )
        return is_signal or self._drains_xcnt(opcode)

    def _conduct(self, decoded: Decoded, mode: Mode, may_reach_lds: bool) -> Conduct:
        opcode, conduct = decoded.opcode, Conduct()
        conduct.is_plain = False
        if opcode.unit in VECTOR_MEMORY:
            self._vector_memory(conduct, decoded, mode, may_reach_lds)
        elif opcode.unit == Unit.DATA_SHARE:
            self._data_share(conduct, decoded)
        elif opcode.unit == Unit.SCALAR_MEMORY:
            self._scalar_memory(conduct, decoded)
        elif opcode.unit == Unit.SCALAR_ALU:
            self._scalar(conduct, decoded)
        elif opcode.unit == Unit.VECTOR_ALU:
            self._vector_alu(conduct, decoded, mode.is_expert)
        elif opcode.unit == Unit.EXPORT:
            self._export(conduct, decoded)
        elif opcode.unit == Unit.PARAMETER:
            self._parameter_load(conduct, decoded)
        elif opcode.event == Event.TENSOR_COPY:
            self._note_access(conduct, decoded, opcode.access)
            self._issue(conduct, decoded, Event.TENSOR_COPY)
        if self._has_xcnt and _is_translated(opcode):
            self._translate(conduct, decoded, mode.replays)
        if mode.is_expert and (event := events.source_event(opcode)):
            self._hold_sources(conduct, event, VECTOR)
        if mode.may_skip and opcode.unit not in (Unit.SCALAR_ALU, Unit.SCALAR_MEMORY):
            for issue in conduct.issues:
                issue.queue = self._queues.skipped[issue.queue.counter]
        return conduct

    def _vector_memory(
        self, conduct: Conduct, decoded: Decoded, mode: Mode, may_reach_lds: bool
    ) -> None:
        opcode = decoded.opcode
        self._note_access(conduct, decoded, decoded.access)
        event = events.memory_event(opcode, bool(decoded.writes))
        if event is None:
            return
        is_generic = opcode.unit == Unit.FLAT and (
            may_reach_lds or not (self._flat_is_global or mode.is_split)
        )
        conduct.is_generic = is_generic
        if not is_generic and self._writes_in_order(opcode):
            conduct.write_order = event
        queue = None
        if opcode.access in CACHE_OPERATIONS:
            if not opcode.name.startswith(_COUNTED_CACHE_OPERATIONS) or "invl2" in opcode.name:
                queue = self._queues.cache
        elif is_generic and self._target.generation < 10:
            queue = self._queues.flat[Counter.LOAD]
        self._issue(conduct, decoded, event, _ALL, queue=queue)
        if opcode.unit == Unit.FLAT:
            self._flat_to_lds(conduct, decoded, is_generic)
        if self._target.has("late-store-data") and opcode.access in (Access.STORE, Access.ATOMIC):
            self._hold_sources(conduct, Event.STORE_DATA, _ALL, is_data=True)

    def _writes_in_order(self, opcode: Opcode) -> bool:
        is_of_two_kinds = opcode.may_be_point_sample and self._target.has("point-sample-accel")
        return self._target.generation < 12 and not is_of_two_kinds

    def _flat_to_lds(self, conduct: Conduct, decoded: Decoded, is_generic: bool) -> None:
        is_ordered = is_generic and self._target.generation >= 10
        queue = None if is_ordered else self._queues.flat[Counter.DS]
        self._issue(conduct, decoded, Event.LDS, _ALL if is_generic else 0, queue=queue)
        for issue in conduct.issues:
            issue.orders = True

    def _data_share(self, conduct: Conduct, decoded: Decoded) -> None:
        opcode = decoded.opcode
        if opcode.name == "ds_nop":
            return
        self._note_access(conduct, decoded, opcode.access)
        if opcode.event == Event.GDS or "gds" in decoded.modifiers:
            conduct.write_order = Event.GDS
            self._issue(conduct, decoded, Event.GDS, _ALL)
            self._hold_sources(conduct, Event.GDS_DATA, VECTOR | EXEC)
        elif opcode.is_async:
            self._issue(conduct, decoded, Event.ASYNC_COPY)
        else:
            conduct.write_order = Event.LDS
            conduct.reads_lds = opcode.access in (Access.LOAD, Access.ATOMIC)
            conduct.writes_lds = opcode.access in (Access.STORE, Access.ATOMIC)
            self._issue(conduct, decoded, Event.LDS, _ALL)

    def _scalar_memory(self, conduct: Conduct, decoded: Decoded) -> None:
        self._note_access(conduct, decoded, decoded.opcode.access)
        self._issue(conduct, decoded, Event.SCALAR_MEMORY, _ALL)
        if conduct.access == Access.NONE:
            conduct.issues[0].orders = True  # a clock: the wait is part of the measurement

    def _scalar(self, conduct: Conduct, decoded: Decoded) -> None:
        opcode = decoded.opcode
        if self._drains_xcnt(opcode):
            self._imply(conduct, {Counter.X: 0})
        if waits.waits_for_all(opcode.name, self._target):
            self._imply(conduct, dict.fromkeys(self._target.largest, 0))
        if opcode.name in ("s_barrier_wait", "s_barrier_signal_isfirst"):
            conduct.barrier_id = _barrier_id(decoded)
        if opcode.name == "s_barrier_wait" and conduct.barrier_id is not None:
            conduct.drains = self._queues.of_event[Event.SCC_WRITE]
        conduct.is_barrier = opcode.name == "s_barrier" or "barrier_signal" in opcode.name
        conduct.synchronises = opcode.name.startswith(self._signals)
        if opcode.event is not None:
            fills = SCC if opcode.event == Event.SCC_WRITE else _ALL
            self._issue(conduct, decoded, opcode.event, fills)
            conduct.issues[0].orders = True

    def _vector_alu(self, conduct: Conduct, decoded: Decoded, is_expert: bool) -> None:
        opcode = decoded.opcode
        if self._waits_for_parameters(opcode):
            count = decoded.number("wait_exp")
            self._imply(conduct, {Counter.EXP: count})
        if is_expert and opcode.event is not None:
            self._alu_result(conduct, decoded, opcode.event)

    def _alu_result(self, conduct: Conduct, decoded: Decoded, event: Event) -> None:
        conduct.spares = Counter.VA_VDST  # the ALU keeps its own instructions in order
        plain = self._queues.of_event.get(Event.ALU_RESULT)
        if plain is None:
            return
        halves = 2 if decoded.opcode.name.startswith("v_wmma_scale") else 1
        for _ in range(halves):
            if event == Event.MATRIX_RESULT:
                self._issue(conduct, decoded, event, holds=VECTOR, queue=plain)
                self._issue(conduct, decoded, event, fills=VECTOR)
            else:
                self._issue(conduct, decoded, event, fills=VECTOR, holds=VECTOR)
        if event != Event.ALU_RESULT:
            for issue in conduct.issues:
                if issue.queue is not plain:
                    issue.stand_in = plain

    def _export(self, conduct: Conduct, decoded: Decoded) -> None:
        target = decoded.operand(Role.TARGET)
        name = target.name.rstrip("0123456789") if target else ""
        event = events.export_event(_EXPORT_TARGETS.get(name, 0))
        self._issue(conduct, decoded, event, holds=VECTOR | EXEC)
        conduct.issues[0].orders = True  # gfx11.5 must wait here to lower its priority

    def _parameter_load(self, conduct: Conduct, decoded: Decoded) -> None:
        conduct.write_order = Event.PARAMETER_LOAD
        self._issue(conduct, decoded, Event.PARAMETER_LOAD, _ALL)
        self._imply(conduct, {Counter.VA_VDST: decoded.number("wait_va_vdst")})
        if not decoded.number("wait_vm_vsrc"):
            self._imply(conduct, {Counter.VM_VSRC: 0})

    def _note_access(self, conduct: Conduct, decoded: Decoded, access: Access) -> None:
        conduct.access = access
        if access in COPIES:
            conduct.writes_lds = access == Access.TO_LDS
            conduct.reads_lds = access == Access.FROM_LDS
        elif access == Access.STORE and self._target.has("waits-before-system-scope-stores"):
            conduct.is_system_store = _scope(decoded) == _SCOPES.index("SCOPE_SYS")
        if access == Access.ATOMIC or access in CACHE_OPERATIONS:
            conduct.synchronises = True
        elif access == Access.STORE:
            conduct.synchronises = _is_coherent(decoded)

    def _issue(
        self,
        conduct: Conduct,
        decoded: Decoded,
        event: Event,
        fills: int = 0,
        holds: int = 0,
        queue: Queue | None = None,
    ) -> None:
        queue = queue or self._queues.of_event.get(event)
        if queue is None:
            return
        issue = IssueForm(event, queue, fills, holds)
        if conduct.access == Access.LOAD:
            issue.orders = event != Event.LDS and _is_coherent(decoded)
        else:
            issue.orders = conduct.access != Access.NONE
        conduct.issues += (issue,)

    def _hold_sources(
        self, conduct: Conduct, event: Event, held: int, is_data: bool = False
    ) -> None:
        """An operation that is finished has read its sources, whichever counter tells of it."""
        if queue := self._queues.of_event.get(event):
            hold = IssueForm(event, queue, holds=held)
            hold.holds_data = is_data
            for issue in conduct.issues:
                is_idle_half = issue.event == Event.LDS and issue is not conduct.issues[0]
                if not is_idle_half and (not issue.holds or issue.queue.counter == Counter.X):
                    issue.releases += (len(conduct.issues),)
            conduct.issues += (hold,)

    def _translate(self, conduct: Conduct, decoded: Decoded, replays: bool) -> None:
        """It may be replayed until its address is translated, so it holds all its sources."""
        event, other_kind = Event.VECTOR_TRANSLATION, Event.SCALAR_TRANSLATION
        if decoded.opcode.unit == Unit.SCALAR_MEMORY:
            event, other_kind = other_kind, event
        conduct.drains = self._queues.of_event[other_kind]
        if event == Event.VECTOR_TRANSLATION:
            conduct.spares = Counter.X
        self._hold_sources(conduct, event, _ALL if replays else 0)
        conduct.issues[-1].orders = not replays

    def _imply(self, conduct: Conduct, wait: Wait) -> None:
        largest = self._target.largest
        stalling = {c: count for c, count in wait.items() if count < largest.get(c, 0)}
        conduct.implied = strictest(conduct.implied or {}, stalling)

    def _drains_xcnt(self, opcode: Opcode) -> bool:
        is_draining = opcode.transfer != Transfer.NEXT or opcode.name.startswith(_DRAINING_XCNT)
        return self._has_xcnt and is_draining

    def _waits_for_parameters(self, opcode: Opcode) -> bool:
        return self._target.generation >= 11 and opcode.name.startswith("v_interp_")


def _turns_on_operands(decoded: Decoded) -> bool:
    names_one = decoded.opcode.unit == Unit.EXPORT or decoded.opcode.name.startswith("s_barrier_")
    return names_one or not _VALUED.isdisjoint(decoded.modifiers)


def _is_translated(opcode: Opcode) -> bool:
    is_uncounted = opcode.is_async or opcode.access in _UNTRANSLATED
    return opcode.unit == Unit.SCALAR_MEMORY or (opcode.unit in VECTOR_MEMORY and not is_uncounted)


def _barrier_id(decoded: Decoded) -> int | None:
    named = decoded.operand(Role.SOURCE0)
    return None if named is None or named.value is None else named.value & 0xFFFF


def _scope(decoded: Decoded) -> int:
    """The index of one of `_SCOPES`, which may be written as a name or as that number."""
    scope = decoded.modifiers.get("scope")
    name = str(scope.arguments[0]).upper() if scope and scope.arguments else ""
    return _SCOPES.index(name) if name in _SCOPES else decoded.number("scope")


def _is_coherent(decoded: Decoded) -> bool:
    modifiers = decoded.modifiers
    return bool(modifiers) and (not _COHERENT.isdisjoint(modifiers) or _scope(decoded) > 0)
