"""Runs one block over a state: what finishes, what is touched too early, what each wait is for."""

from __future__ import annotations

from operator import itemgetter
from typing import Final

from waitlens_engine.analysis.calls.flow import Exit
from waitlens_engine.analysis.code.instruction import Field, Instruction, Issue
from waitlens_engine.analysis.counters.block_run import Conflict, Recording
from waitlens_engine.analysis.counters.queue_state import QueueState
from waitlens_engine.analysis.counters.queues import Queue
from waitlens_engine.analysis.counters.state import CROWD, CounterState, Flight, Shadow, wait_for
from waitlens_engine.isa.counters import Counter
from waitlens_engine.isa.opcodes import Access

MOST_SHADOWS: Final = 2 * CROWD
"""Following more waits at once would cost the square of their number."""
_MOST_ASSUMED = 64
"""How many operations that an assumed wait retired are kept for hover."""
_AGE: Final = itemgetter(1)
_TO_LDS: Final = Access.TO_LDS

LEFT_BY_CALLS = frozenset({Counter.STORE, Counter.ASYNC, Counter.TENSOR})
"""LLVM's convention has a function wait for all but these, at its entry and before it returns."""


class Scoreboard:
    def __init__(self, state: CounterState) -> None:
        self.record = Recording(state)
        self._was_crowded = state.is_crowded
        self._queues: dict[Queue, QueueState] = {}
        self._queues_on: dict[Counter, list[QueueState]] = {}
        # An operation that has several ages, under different conditions, flies as a twin for each.
        self._originals: dict[Issue, Issue] = {}
        queues = self._queues
        for issue, age in sorted(state.flights, key=_AGE, reverse=True):
            queue, twin = queues.get(issue.queue) or self._queue(issue.queue), issue
            while twin in queue.flying:
                twin = twin.twin()
                self._originals[twin] = issue
            queue.add(twin, -age)
        # These are supersets of the registers at stake, so that most instructions cost one test.
        self._filling = self._holding = 0
        for queue in queues.values():
            self._filling |= queue.filling
            self._holding |= queue.holding
        for shadow, age in state.shadows:
            issue = shadow[0]
            self._queue(issue.queue).shadows[shadow] = -age
            self._filling |= issue.fills
            self._holding |= issue.guards

    def run(self, instructions: list[Instruction]) -> None:
        for after, instruction in enumerate(instructions, 1):
            if instruction.is_plain:
                if instruction.touches & self._filling or instruction.writes & self._holding:
                    self._touch(instruction)
            elif instruction.fields:
                following = instructions[after] if after < len(instructions) else None
                for field in instruction.fields:
                    self._wait(field, following)
            else:
                self._act(instruction)

    def leave(self, last: Instruction | None, way: Exit) -> None:
        if way > Exit.END:
            self._leave_the_graph(last, way)
        elif sum([len(queue.shadows) for queue in self._queues.values()]) > MOST_SHADOWS:
            self._keep_all()

    def _leave_the_graph(self, last: Instruction | None, way: Exit) -> None:
        if way == Exit.RETURN and last:
            causes = [
                (issue, age)
                for issue, age in self._flights()
                if issue.fills | issue.holds and issue.queue.counter < Counter.X
            ]
            self._record_conflict(last, causes)
        self._keep_all()
        if way == Exit.CALL:
            self._forget(frozenset(Counter) - LEFT_BY_CALLS)
        elif way == Exit.UNKNOWN:
            self._forget(frozenset(Counter))

    def pending(self) -> list[Flight]:
        """What is really in flight, with its lowest age. A wait that is assumed retires nothing."""
        ages = dict(self._with_originals(self._flights()))
        for queue in self._queues.values():
            for (issue, field, _), birth in queue.shadows.items():
                if field is None and not queue.is_stale(birth):
                    ages.setdefault(issue, queue.clock - birth)
        return list(ages.items())

    def finish(self) -> Recording:
        flights = frozenset(self._with_originals(self._flights()))
        shadows = [
            (shadow, queue.clock - birth)
            for queue in self._queues.values()
            for shadow, birth in queue.shadows.items()
            if not (queue.is_stale(birth) or self._is_settled(shadow))
        ]
        is_crowded = self._was_crowded and len(flights) > CROWD // 2
        self.record.state = CounterState(flights, frozenset(shadows), is_crowded)
        self.record.issued = {queue: state.clock for queue, state in self._queues.items()}
        return self.record

    def _flights(self) -> list[Flight]:
        return [
            (issue, queue.clock - birth)
            for queue in self._queues.values()
            for issue, birth in queue.flying.items()
        ]

    def _with_originals(self, flights: list[Flight]) -> list[Flight]:
        originals = self._originals
        return [(originals.get(i, i), age) for i, age in flights] if originals else flights

    def _queue(self, queue: Queue) -> QueueState:
        state = self._queues.get(queue)
        if state is None:
            state = self._queues[queue] = QueueState(queue)
            self._queues_on.setdefault(queue.counter, []).append(state)
        return state

    def _act(self, instruction: Instruction) -> None:
        if instruction.implied:
            for counter, count in instruction.implied.items():
                for queue in self._queues_on.get(counter, ()):
                    self._stall(queue, count)
        if instruction.drains and (drained := self._queues.get(instruction.drains)):
            barrier = instruction.barrier_id
            if all(issue.instruction.barrier_id == barrier for issue in drained.flying):
                self._stall(drained, 0)
        if instruction.touches & self._filling or instruction.writes & self._holding:
            self._touch(instruction)
        if instruction.access is _TO_LDS:
            self._keep_lds_accesses()
        if instruction.synchronises:
            self._keep_all()
            if instruction.hides_code:
                self._forget(frozenset(Counter))
        for issue in instruction.issues:
            self._issue(issue)
        if instruction.spares is not None:
            self._follow(instruction, instruction.spares)

    def _follow(self, later: Instruction, counter: Counter) -> None:
        """The hardware orders `later` behind what it clashes with, and so behind all older ones."""
        own = [issue.queue for issue in later.issues if issue.fills]
        for queue in self._queues_on.get(counter, [])[:]:
            flying = queue.flying.items()
            if counter == Counter.X:
                clashes = [birth for issue, birth in flying if issue.holds & later.writes]
                if older := [birth for birth in clashes if birth < queue.clock]:
                    self._take(queue, older[-1])
            elif queue.queue not in own:
                used = [birth for i, birth in flying if i.stand_in and i.fills & later.touches]
                for issue, _ in self._take(queue, used[-1]) if used else ():
                    self._stand_in(issue)

    def _stand_in(self, issue: Issue) -> None:
        if issue.stand_in:
            queue = self._queue(issue.stand_in.queue)
            self.record.renewed.add(issue.stand_in)
            if issue.stand_in in queue.flying:
                queue.remove(issue.stand_in)
            queue.add(issue.stand_in, queue.clock)
            self._filling |= queue.filling
            self._holding |= queue.holding

    def _issue(self, issue: Issue) -> None:
        queue = self._queues.get(issue.queue) or self._queue(issue.queue)
        if issue in queue.flying:
            queue.remove(issue)
        if queue.is_ordered:
            queue.clock += 1
        else:
            self.record.renewed.add(issue)
        queue.add(issue, queue.clock)
        self._filling |= issue.fills
        if issue.guards:
            self._holding |= issue.guards
        if queue.is_stale(next(iter(queue.flying.values()))):
            self._take(queue, queue.clock - issue.queue.capacity)

    def _take(self, queue: QueueState, limit: int) -> list[tuple[Issue, int]]:
        """Removes the operations that were born up to this clock, and gives their births."""
        finished = []
        for entry in queue.flying.items():
            if entry[1] > limit:
                break
            finished.append(entry)
        for issue, _ in finished:
            queue.remove(issue)
            for hold in issue.releases:
                if (other := self._queues.get(hold.queue)) and hold in other.flying:
                    other.remove(hold)
        return self._with_originals(finished) if self._originals else finished

    def _stall(self, queue: QueueState, count: int) -> None:
        """The hardware waits by itself, so no wait instruction is needed for these."""
        if queue.is_ordered or count == 0:
            limit = queue.clock - count
            self._take(queue, limit)
            queue.shadows = {shadow: at for shadow, at in queue.shadows.items() if at > limit}

    def _wait(self, field: Field, following: Instruction | None) -> None:
        record, counter, count = self.record, field.counter, field.count
        for queue in self._queues_on.get(counter, ()):
            if not (queue.flying or queue.shadows):
                continue
            if queue.ordering > queue.ordering_lds:
                record.beside_memory.add(field)
            if queue.is_ordered or count == 0:
                self._retire(queue, field, following)
            if queue.flying or queue.shadows:
                record.occupied.add(field)
            if queue.ordering:
                record.beside_ordering.add(field)
                if not queue.is_ordered:
                    record.ordering.add(field.instruction)  # Its author may count on an order.

    def _retire(self, queue: QueueState, field: Field, following: Instruction | None) -> None:
        clock, limit = queue.clock, queue.clock - field.count
        finished = self._take(queue, limit)
        # Most waits are just as weak as the next instruction allows, and need leave no shadow.
        is_tight = bool(finished) and finished[-1][1] == limit and _uses(following, finished[-1][0])
        if queue.shadows and min(queue.shadows.values()) <= limit:
            finished += self._retire_shadows(queue, field, dict(finished))
        if not finished:
            return
        retired = self.record.retired.setdefault(field, [])
        for issue, birth in finished:
            age = clock - birth
            retired.append((issue, age))
            if issue.orders:
                self.record.ordering.add(field.instruction)
            if not is_tight and (issue.fills or issue.guards):
                queue.shadows[issue, field, age] = birth
        if is_tight:
            self.record.needs[field] = field.count
            self._narrow_filling()

    def _narrow_filling(self) -> None:
        filling = 0
        for queue in self._queues.values():
            if queue.shadows:
                return
            if queue.flying:
                filling = filling | queue.filling if filling else queue.filling
        self._filling = filling

    def _retire_shadows(
        self, queue: QueueState, field: Field, latest: dict[Issue, int]
    ) -> list[tuple[Issue, int]]:
        """Gives those that fall to this wait. `latest` are the births of what it has retired."""
        own, limit = [], queue.clock - field.count
        for shadow in [shadow for shadow, birth in queue.shadows.items() if birth <= limit]:
            birth, (issue, earlier, _) = queue.shadows.pop(shadow), shadow
            if earlier is None or earlier is field:
                # This trip's run of an operation asks more of the wait than an earlier trip's.
                if birth > latest.get(issue, birth - 1):
                    own.append((issue, birth))
            elif not self._is_settled(shadow):
                self.record.backups.add((earlier, field))
        return own

    def _assume(self, causes: list[Flight]) -> None:
        """Goes on as if a missing wait were there, so that one mistake is one conflict."""
        # A late LDS read may be only a warning, and its wait must not hide another kind's error.
        own = {issue.queue for issue, _ in causes if issue.instruction.reads_lds}
        is_lds_only = all(issue.queue in own for issue, _ in causes)
        for counter, count in wait_for(causes).items():
            for queue in self._queues_on.get(counter, ()):
                if queue.queue in own if is_lds_only else queue.is_ordered or count == 0:
                    for issue, birth in self._take(queue, queue.clock - count):
                        if len(queue.shadows) < _MOST_ASSUMED:
                            queue.shadows[issue, None, 0] = birth

    def _record_conflict(self, instruction: Instruction, causes: list[Flight]) -> None:
        # Results come first, since waiting for one also frees that operation's sources.
        named = [cause for cause in causes if not cause[0].holds or cause[0].fills]
        self._assume(named)
        named += [cause for cause in causes if cause[0] in self._queues[cause[0].queue].flying]
        self._assume(named)
        if named:
            self.record.conflicts.append(Conflict(instruction, tuple(self._with_originals(named))))

    def _touch(self, instruction: Instruction) -> None:
        touches, writes = instruction.touches, instruction.writes
        filling = holding = 0
        causes: list[Flight] = []
        for queue in self._queues.values():
            if touches & queue.filling or writes & queue.holding:
                queue.narrow()
                causes += [
                    (issue, queue.clock - birth)
                    for issue, birth in queue.flying.items()
                    if (touches & issue.fills or writes & issue.holds)
                    and issue.conflict(instruction)
                ]
            if queue.flying:
                filling |= queue.filling
                holding |= queue.holding
            for shadow, birth in [*queue.shadows.items()] if queue.shadows else ():
                issue, field, _ = shadow
                if field and (
                    writes & issue.guards or (touches & issue.fills and issue.conflict(instruction))
                ):
                    self._need(queue, shadow, birth)
        # Shadows come in no fixed order, so none is judged settled before all needs are known.
        for queue in self._queues.values():
            for shadow, birth in [*queue.shadows.items()] if queue.shadows else ():
                if self._is_settled(shadow) or queue.is_stale(birth):
                    del queue.shadows[shadow]
                else:
                    filling |= shadow[0].fills
                    holding |= shadow[0].guards
        self._filling, self._holding = filling, holding
        if causes:
            self._record_conflict(instruction, causes)

    def _need(self, queue: QueueState, shadow: Shadow, birth: int) -> None:
        _, field, count = shadow
        if field is not None:
            del queue.shadows[shadow]
            needs = self.record.needs
            if count <= needs.get(field, count) and not queue.is_stale(birth):
                needs[field] = count

    def _keep(self, queue: QueueState, shadow: Shadow, birth: int) -> None:
        """No register shows that the operation must be over here, but its author may know so."""
        self._need(queue, shadow, birth)

    def _keep_all(self) -> None:
        for queue in self._queues.values():
            for shadow, birth in list(queue.shadows.items()):
                self._keep(queue, shadow, birth)

    def _keep_lds_accesses(self) -> None:
        """A copy to LDS may overtake them, and change what they read."""
        for queue in self._queues_on.get(Counter.DS, ()):
            for shadow, birth in list(queue.shadows.items()):
                if shadow[0].instruction.reads_lds:
                    self._keep(queue, shadow, birth)

    def _is_settled(self, shadow: Shadow) -> bool:
        """Whether its wait is already known to be needed at least as much."""
        _, field, count = shadow
        return field is not None and self.record.needs.get(field, count + 1) <= count

    def _forget(self, counters: frozenset[Counter]) -> None:
        for queue in self._queues.values():
            if queue.queue.counter in counters:
                self._stall(queue, 0)


def _uses(later: Instruction | None, issue: Issue) -> bool:
    """Whether only a wait before it keeps it from the operation's result."""
    if later is None or later.wait is not None or later.implied or later.drains:
        return False
    return bool(later.reads & issue.fills) and later.spares is not issue.queue.counter
