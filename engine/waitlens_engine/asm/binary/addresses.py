"""Where statements lie in memory, for branches that count bytes and name no label."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate

from waitlens_engine.asm.binary import machine_code
from waitlens_engine.asm.errors import ReadError
from waitlens_engine.asm.expand.listings import listed_size
from waitlens_engine.asm.expand.output import Data, DecodedWords, Fill, FillSize
from waitlens_engine.asm.expand.symbols import Symbols
from waitlens_engine.asm.program import UNREAD, Passage, Statement, by_section
from waitlens_engine.base.options import Host
from waitlens_engine.isa.targets import Target

LineOf = Callable[[Passage, Statement], str]

_UNKNOWN = 1 << 40
"""Stands for bytes of unknown number. No branch reaches across so many."""
_LONGEST_SEARCHED = 256
_ONE_WORD = (
    *("s_nop", "s_wait", "s_endpgm", "s_branch", "s_cbranch_scc", "s_cbranch_vcc"),
    *("s_cbranch_exec", "s_call_", "s_code_end", "s_setprio", "s_sleep", "s_clause", "s_delay_alu"),
)
"""These can carry no literal."""


class AddressMap:
    def __init__(self, passages: Sequence[Passage], offsets: Mapping[Passage, list[int]]) -> None:
        self._offsets = dict(offsets)
        self._starts: dict[Passage, int] = {}
        self._indices: dict[Statement, int] = {}
        address = 0
        for section in by_section(passages):
            address = self._place(section, _beyond(address))
        self._filled = [passage for passage in self._starts if passage.statements]

    def after(
        self, passage: Passage, statement: Statement, distance: int
    ) -> tuple[Passage, Statement] | None:
        end = self._offsets[passage][self._index_of(passage, statement) + 1]
        address = self._starts[passage] + end + distance
        found = self._filled[bisect_right(self._filled, address, key=self._starts.__getitem__) - 1]
        offsets, offset = self._offsets[found], address - self._starts[found]
        index = bisect_left(offsets, offset)
        is_start = index < len(found.statements) and offsets[index] == offset
        return (found, found.statements[index]) if is_start else None

    def _index_of(self, passage: Passage, statement: Statement) -> int:
        if len(passage.statements) <= _LONGEST_SEARCHED:
            return passage.statements.index(statement)
        if statement not in self._indices:
            self._indices |= {each: index for index, each in enumerate(passage.statements)}
        return self._indices[statement]

    def size_of(self, passage: Passage) -> int:
        """A size that is not known is larger than any real one."""
        return self._offsets[passage][-1]

    def _place(self, section: list[Passage], address: int) -> int:
        first, labels = address, Symbols({}, lambda _: None)
        # Padding can be counted only from a start that is itself aligned at least as much.
        known_alignment = _UNKNOWN
        for passage in section:
            if passage.alignment is None or passage.alignment > known_alignment:
                address, known_alignment = _beyond(address), passage.alignment or 4
            else:
                address += -address % passage.alignment
            self._starts[passage] = address
            for label in passage.labels:
                labels.table.values[label] = address - first
            if isinstance(passage, Fill) and passage.size.alignment <= known_alignment:
                self._offsets[passage] = [0, _fill_size(passage.size, address - first, labels)]
            size = self.size_of(passage)
            address += size
            if size >= _UNKNOWN:
                known_alignment = 4
        return address


def _fill_size(size: FillSize, address: int, labels: Symbols) -> int:
    """`labels` has the addresses of those above it in its section."""
    if size.alignment:
        padding = -address % size.alignment
        return padding if padding <= size.longest else 0
    try:
        value = None if size.value is None else labels.value(size.value)
    except ReadError:
        return _UNKNOWN
    count = value - address * size.is_end if isinstance(value, int) else -1
    return count if 0 <= count < _UNKNOWN // 2 else _UNKNOWN


def _beyond(address: int) -> int:
    return (address // _UNKNOWN + 2) * _UNKNOWN


class Sizes:
    """Measures passages, and keeps what the latest version used."""

    def __init__(self, host: Host, target: Target) -> None:
        self._host = host
        self._target = target
        self._offsets: dict[Passage, list[int]] = {}
        """Of each statement in its passage, and of the passage's end."""

    def addresses(self, passages: Sequence[Passage], line_of: LineOf) -> AddressMap:
        offsets = {each: self._offsets[each] for each in passages if each in self._offsets}
        drafts = {each: _draft(each, line_of) for each in passages if each not in offsets}
        texts = {size for draft in drafts.values() for size in draft if isinstance(size, str)}
        measured: dict[str, int] = {}
        if texts:
            with suppress(machine_code.ToolError):
                measured = machine_code.measure(self._host, self._target, sorted(texts))
        for passage, draft in drafts.items():
            sizes = (measured.get(each) if isinstance(each, str) else each for each in draft)
            known = (_UNKNOWN if size is None else size for size in sizes)
            offsets[passage] = list(accumulate(known, initial=0))
        self._offsets = offsets
        return AddressMap(passages, offsets)


def _draft(passage: Passage, line_of: LineOf) -> Sequence[int | str | None]:
    """Each statement's size, or else its text for the assembler to measure."""
    if isinstance(passage, DecodedWords):
        return list(map(len, passage.encodings))
    if isinstance(passage, Data):
        return [len(passage.content)]
    return [_size(passage, each, line_of) for each in passage.statements]


def _size(passage: Passage, statement: Statement, line_of: LineOf) -> int | str | None:
    if statement.mnemonic in UNREAD:
        return None
    if statement.mnemonic.startswith(_ONE_WORD):
        return 4
    return listed_size(line_of(passage, statement)) or spelled(statement)


def spelled(statement: Statement) -> str:
    """In words that the assembler takes on their own, with any label left undefined."""
    text = statement.mnemonic
    for index, operand in enumerate(statement.operands):
        is_modifier = operand.name and operand.name not in ("off", "null")
        if index and statement.mnemonic == "s_delay_alu":
            text += " |"
        elif index and not is_modifier:
            text += ","
        text += f" {'label' if operand.address or operand.text == '?' else operand.text}"
    return f"{text} :: {spelled(statement.dual)}" if statement.dual else text
