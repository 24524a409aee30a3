"""Turns the `.long` words that execution can reach into statements."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from waitlens_engine.asm import machine_code
from waitlens_engine.asm.chunks import Data, Site
from waitlens_engine.asm.errors import ReadError
from waitlens_engine.asm.lexing import head_of, without_comments
from waitlens_engine.asm.machine_code import LONGEST_INSTRUCTION, ToolError
from waitlens_engine.asm.program import DATA, GAP, Operand, Passage, Statement
from waitlens_engine.options import Host
from waitlens_engine.targets import Target

Evaluate = Callable[[str], tuple[Operand, ...]]

_ENDS_FLOW = ("s_endpgm", "s_branch", "s_setpc_", "s_set_pc_", "s_rfe_", "s_code_end", DATA)
_BRANCHES = ("s_branch", "s_cbranch_", "s_call_")
_INDIRECT_JUMPS = ("s_setpc_", "s_set_pc_", "s_swappc_", "s_swap_pc_", "s_add_pc_")


class Decoded(Passage):
    """The instructions that start in one `Data`."""

    __slots__ = ("overhang", "sizes")

    sizes: list[int]
    overhang: int
    """How far the last one reaches into the next `Data`."""


class _Piece(NamedTuple):
    """One `Data`, with all that its decoding depends on."""

    data: Data
    skipped: int
    following: bytes


class _Jumps(NamedTuple):
    """Where a passage may send execution."""

    targets: frozenset[str]
    mentioned: frozenset[str]
    has_numeric: bool
    has_indirect: bool


class WordDecoder:
    """Keeps what the latest version used."""

    def __init__(self, host: Host, target: Target) -> None:
        self._host = host
        self._target = target
        self._texts: dict[bytes, str] = {}
        self._decoded: dict[_Piece, Decoded] = {}
        self._jumps: dict[Passage, _Jumps] = {}

    def decode(
        self, passages: list[Passage], declared: Mapping[str, set[str]], evaluate: Evaluate
    ) -> tuple[list[Passage], list[tuple[Passage, str]]]:
        """The passages with their words decoded, and those that could not be, with the reason."""
        runs = self._reached_runs(passages, declared)
        replaced: Mapping[Passage, Passage]
        try:
            replaced, failures = self._decode_runs(runs, evaluate), []
        except ToolError as error:
            replaced = {data: _gap_for(data) for run in runs for data in run}
            failures = [(replaced[runs[0][0]], f"words in this file's code are unchecked: {error}")]
        return [replaced.get(passage, passage) for passage in passages], failures

    def _reached_runs(
        self, passages: list[Passage], declared: Mapping[str, set[str]]
    ) -> list[list[Data]]:
        runs = list(_runs(passages, declared))
        if all(run.is_entered for run in runs):
            return [run.pieces for run in runs]
        self._jumps = {each: self._jumps.get(each) or _jumps_of(each) for each in passages}
        jumps = self._jumps.values()
        entered = set[str]().union(*(jump.targets for jump in jumps))
        if any(jump.has_indirect for jump in jumps):
            entered.update(*(jump.mentioned for jump in jumps))
        # Numeric offsets may land anywhere, and the words themselves may hold some.
        anywhere = any(jump.has_numeric for jump in jumps)
        return [
            run.pieces
            for run in runs
            if run.is_entered
            or not entered.isdisjoint(run.labels)
            or (anywhere and not run.is_last)
        ]

    def _decode_runs(self, runs: list[list[Data]], evaluate: Evaluate) -> dict[Passage, Passage]:
        while True:
            decoded: dict[_Piece, Decoded] = {}
            unknown = [self._decode_run(run, decoded, evaluate) for run in runs]
            if not any(unknown):
                break
            asked = [words for words in unknown if words]
            texts = machine_code.disassemble(self._host, self._target, asked)
            # Whatever the tool passed over is no instruction.
            self._texts |= texts | {words[:4]: "" for words in asked if not _first(texts, words, 0)}
            self._decoded |= decoded
        self._decoded = decoded
        if len(self._texts) > 2 * sum(len(passage.sizes) for passage in decoded.values()) + 1000:
            self._texts = {}
        return {piece.data: passage for piece, passage in decoded.items()}

    def _decode_run(
        self, run: list[Data], decoded: dict[_Piece, Decoded], evaluate: Evaluate
    ) -> bytes:
        """Goes as far as the known words allow, and returns those to ask about."""
        content = b"".join(data.content for data in run)
        start = skipped = 0
        for data in run:
            self._host.checkpoint()
            end = start + len(data.content)
            piece = _Piece(data, skipped, content[end : end + LONGEST_INSTRUCTION])
            passage = self._decoded.get(piece) or self._decode_piece(piece, evaluate)
            if isinstance(passage, int):
                # After an edit, only the words nearby are new.
                is_edit = any(key.data is run[-1] and data is not run[-1] for key in self._decoded)
                asked = content[start + passage : end + 4096 if is_edit else None]
                return asked[: len(asked) // 4 * 4]
            decoded[piece], start, skipped = passage, end, passage.overhang
        return b""

    def _decode_piece(self, piece: _Piece, evaluate: Evaluate) -> Decoded | int:
        """Or the offset of the first word that is not known."""
        data, offset = piece.data, piece.skipped
        content = bytes(data.content) + piece.following
        passage = Decoded(data.section, data.labels, [], data.origin, data.alignment)
        passage.sizes = []
        while offset < len(data.content):
            left = len(content) - offset
            encoding = _first(self._texts, content, offset) if left >= 4 else content[offset:]
            if encoding is None:
                return offset
            text, site = self._texts.get(encoding, ""), data.sites[offset // 4]
            passage.statements.append(_statement(text, site, evaluate))
            passage.sizes.append(len(encoding))
            offset += len(encoding)
        passage.overhang = offset - len(data.content)
        return passage


def _first(texts: Mapping[bytes, str], content: bytes, offset: int) -> bytes | None:
    """The bytes of the instruction at this offset. Longest first: a word may be invalid alone."""
    for size in range(LONGEST_INSTRUCTION, 0, -4):
        if (encoding := content[offset : offset + size]) in texts:
            return encoding
    return None


def _statement(text: str, site: Site, evaluate: Evaluate) -> Statement:
    first, _, second = text.partition("::")
    mnemonic, operands = head_of(without_comments(first)[0])
    try:
        dual = _statement(second, site, evaluate) if second else None
        return Statement(mnemonic or DATA, evaluate(operands), *site, dual)
    except ReadError:
        return Statement(DATA, (), *site)


def _gap_for(data: Data) -> Passage:
    statements = [Statement(GAP, (), *data.sites[0])]
    return Passage(data.section, data.labels, statements, data.origin, data.alignment)


class _Run(NamedTuple):
    """Words with no instruction, label or padding between them."""

    pieces: list[Data]
    labels: list[str]
    is_entered: bool
    """Execution falls into it, or it starts a function."""
    is_last: bool


def _runs(passages: Sequence[Passage], declared: Mapping[str, set[str]]) -> Iterator[_Run]:
    sections: dict[str, list[Passage]] = {}
    for passage in passages:
        sections.setdefault(passage.section, []).append(passage)
    for section in sections.values():
        yield from _runs_of_section(section, declared)


def _runs_of_section(passages: list[Passage], declared: Mapping[str, set[str]]) -> list[_Run]:
    runs: list[_Run] = []
    labels: list[str] = []
    falls_in, is_adjacent = True, False
    last = next((each for each in reversed(passages) if each.statements), None)
    for passage in passages:
        labels += passage.labels
        is_adjacent = is_adjacent and not passage.labels and passage.alignment == 1
        if not isinstance(passage, Data):
            if passage.statements:
                falls_in = not passage.statements[-1].mnemonic.startswith(_ENDS_FLOW)
                labels, is_adjacent = [], False
            continue
        kinds = set[str]().union(*(declared.get(label, ()) for label in labels))
        if is_adjacent:
            runs[-1].pieces.append(passage)
        elif "object" not in kinds:
            falls_in = falls_in or bool(kinds)
            runs.append(_Run([passage], labels, falls_in, passage is last))
            is_adjacent = True
        else:
            falls_in = False
        labels = []
    return runs


def _jumps_of(passage: Passage) -> _Jumps:
    targets, mentioned, has_numeric, has_indirect = set(), set(), False, False
    for statement in passage.statements:
        if statement.mnemonic.startswith("s_"):
            labels = [operand.address.label for operand in statement.operands if operand.address]
            mentioned.update(labels)
            has_indirect |= statement.mnemonic.startswith(_INDIRECT_JUMPS)
            if statement.mnemonic.startswith(_BRANCHES):
                targets.update(labels)
                has_numeric |= not labels
    return _Jumps(frozenset(targets), frozenset(mentioned), has_numeric, has_indirect)
