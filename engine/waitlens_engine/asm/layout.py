"""Where statements lie in memory, for branches that count bytes and name no label."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from waitlens_engine.asm import machine_code
from waitlens_engine.asm.chunks import Data
from waitlens_engine.asm.program import DATA, GAP, Passage, Statement
from waitlens_engine.asm.words import Decoded
from waitlens_engine.options import Host
from waitlens_engine.targets import Target

ListedSize = Callable[[Passage, Statement], int | None]

_APART = 1 << 40
"""Added to addresses after bytes of unknown number, so that no distance spans them."""


class Sizes:
    """Of the instructions of each passage. It keeps what the latest version used."""

    def __init__(self, host: Host, target: Target) -> None:
        self._host = host
        self._target = target
        self._of_text: dict[str, int | None] = {}
        self._of_passage: dict[Passage, Sequence[int | None]] = {}

    def of(
        self, passages: Sequence[Passage], listed_size: ListedSize
    ) -> dict[Passage, Sequence[int | None]]:
        known = self._of_passage
        drafts = {each: _draft(each, listed_size) for each in passages if each not in known}
        texts = {size for draft in drafts.values() for size in draft if isinstance(size, str)}
        measured = {text: self._of_text[text] for text in texts if text in self._of_text}
        if unmeasured := sorted(texts - measured.keys()):
            with suppress(machine_code.ToolError):
                measured |= machine_code.measure(self._host, self._target, unmeasured)
        sizes = {each: known[each] for each in passages if each in known}
        for passage, draft in drafts.items():
            sizes[passage] = [measured.get(s) if isinstance(s, str) else s for s in draft]
        self._of_text, self._of_passage = measured, sizes
        return sizes


def _draft(passage: Passage, listed_size: ListedSize) -> Sequence[int | str | None]:
    """Each statement's size, or else its text for the assembler to measure."""
    if isinstance(passage, Decoded):
        return passage.sizes
    if isinstance(passage, Data):
        return [len(passage.content)]
    return [
        None if each.mnemonic in (GAP, DATA) else listed_size(passage, each) or _spelled(each)
        for each in passage.statements
    ]


def _spelled(statement: Statement) -> str:
    text = statement.mnemonic
    for index, operand in enumerate(statement.operands):
        is_modifier = operand.name and operand.name not in ("off", "null")
        if index and statement.mnemonic == "s_delay_alu":
            text += " |"
        elif index and not is_modifier:
            text += ","
        text += f" {'label' if operand.address or operand.text == '?' else operand.text}"
    return f"{text} :: {_spelled(statement.dual)}" if statement.dual else text


class Layout:
    def __init__(self, passages: Sequence[Passage], sizes: dict[Passage, Sequence[int | None]]):
        self._ends: dict[Statement, int] = {}
        self._starts: dict[int, tuple[Passage, Statement]] = {}
        for passage, statement, start, end in _addresses(passages, sizes):
            self._starts[start] = passage, statement
            self._ends[statement] = end

    def after(self, statement: Statement, distance: int) -> tuple[Passage, Statement] | None:
        return self._starts.get(self._ends[statement] + distance)


def _addresses(
    passages: Sequence[Passage], sizes: dict[Passage, Sequence[int | None]]
) -> Iterator[tuple[Passage, Statement, int, int]]:
    sections: dict[str, list[Passage]] = {}
    for passage in passages:
        sections.setdefault(passage.section, []).append(passage)
    address = 0
    for section in sections.values():
        # Padding can be counted only from a start that is itself aligned at least as much.
        address, aligned_to = (address // _APART + 2) * _APART, _APART
        for passage in section:
            alignment = passage.alignment
            if alignment is None or alignment > aligned_to:
                address, aligned_to = (address // _APART + 2) * _APART, alignment or 4
            else:
                address += -address % alignment
            for statement, size in zip(passage.statements, sizes[passage], strict=True):
                start = address
                if size is None:
                    address, aligned_to = (address // _APART + 2) * _APART, 4
                else:
                    address += size
                yield passage, statement, start, address
