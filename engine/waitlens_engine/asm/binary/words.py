"""Turns the `.long` words, and other bytes, that execution can reach into statements."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby

from waitlens_engine.asm.binary.addresses import AddressMap
from waitlens_engine.asm.binary.disassembler import Disassembler, Meaning, disassembler_for
from waitlens_engine.asm.binary.machine_code import LONGEST_INSTRUCTION, ToolError
from waitlens_engine.asm.binary.reach import Reach
from waitlens_engine.asm.expand.operand_cache import OperandCache
from waitlens_engine.asm.expand.output import LARGEST_BLOCK, Data, DecodedWords, Fill
from waitlens_engine.asm.expand.sites import Site
from waitlens_engine.asm.program import GAP, Frame, Passage, Statement
from waitlens_engine.base.options import Host
from waitlens_engine.isa.targets import Target


class WordDecoder:
    """Keeps what the latest version used."""

    def __init__(self, host: Host, target: Target, wave_size: int) -> None:
        self.wave_size = wave_size
        """It decides whether a lane mask is one register or two."""
        self._host = host
        self._target = target
        self._reach = Reach()
        self._decoded: dict[Data, DecodedWords] = {}
        self._filled: dict[Fill, Data] = {}

    def decode(
        self,
        passages: list[Passage],
        declared: Mapping[str, set[str]],
        addresses: Callable[[], AddressMap],
    ) -> tuple[list[Passage], tuple[Passage, str] | None]:
        """The passages with their words decoded, and the first that could not be, with why."""
        runs, others = self._reach.runs(passages, declared)
        replaced: dict[Passage, Passage] = {}
        failure = None
        try:
            replaced |= self._decode_runs(runs, addresses)
            if others and self._reach.counts_bytes(replaced.values()):
                runs += others
                replaced |= self._decode_runs(others, addresses)
        except ToolError as error:
            replaced = {piece: _gap_for(piece) for run in runs for piece in run}
            failure = replaced[runs[0][0]], f"words in this file's code are unchecked: {error}"
        self._filled = {fill: data for fill, data in self._filled.items() if fill in replaced}
        kept = {*replaced, *self._filled.values()}
        self._decoded = {data: each for data, each in self._decoded.items() if data in kept}
        return [replaced.get(passage, passage) for passage in passages], failure

    def _decode_runs(
        self, runs: list[list[Data | Fill]], addresses: Callable[[], AddressMap]
    ) -> Iterator[tuple[Passage, Passage]]:
        known = [[(p, self._bytes_of(p, addresses)) for p in run] for run in runs]
        stretches = [
            [(piece, data) for piece, data in group if data]
            for run in known
            for is_known, group in groupby(run, lambda pair: pair[1] is not None)
            if is_known
        ]
        disassembler = disassembler_for(self._host, self._target, self.wave_size)
        cache = OperandCache({}, self._target)
        self._learn(disassembler, cache, [[data for _, data in each] for each in stretches])
        for stretch in stretches:
            skipped = 0
            for index, (piece, data) in enumerate(stretch):
                passage = self._decoded.get(data)
                if passage is None or passage.borders or skipped:
                    later = stretch[index + 1 : index + 1 + LONGEST_INSTRUCTION]
                    borders = skipped, _start_of([each for _, each in later])
                    if passage is None or passage.borders != borders:
                        passage = self._split(disassembler, cache, data, borders)
                self._decoded[data], skipped = passage, passage.overhang
                yield piece, passage

    def _bytes_of(self, piece: Data | Fill, addresses: Callable[[], AddressMap]) -> Data | None:
        if isinstance(piece, Data):
            return piece
        size = addresses().size_of(piece)
        if size > LARGEST_BLOCK:
            return None
        if piece not in self._filled or len(self._filled[piece].content) != size:
            site = Site(piece.statements[0].line, piece.statements[0].frames)
            data = self._filled[piece] = Data(piece, site)
            data.add([(piece.pattern * size)[:size]], site)
        return self._filled[piece]

    def _learn(
        self, disassembler: Disassembler, cache: OperandCache, stretches: list[list[Data]]
    ) -> None:
        """Asks about all new words at once, and decodes those written one instruction a line."""
        new = [data for stretch in stretches for data in stretch if data not in self._decoded]
        items = set(chain.from_iterable(data.items for data in new))
        meanings = disassembler.meanings
        unknown = sorted(items.difference(meanings))
        if disassembler.are_whole(unknown):
            disassembler.learn(self._host, unknown)
        else:
            streams = (
                b"".join(data.content for data in group)
                for stretch in stretches
                for is_old, group in groupby(stretch, self._decoded.__contains__)
                if not is_old
            )
            disassembler.split(self._host, [(stream, len(stream)) for stream in streams])
        for item in unknown:
            disassembler.meaning(item, cache)
        for data in new:
            self._host.checkpoint()
            if all(map(meanings.__contains__, data.items)):
                self._decoded[data] = _one_a_line(data, meanings)

    def _split(
        self,
        disassembler: Disassembler,
        cache: OperandCache,
        data: Data,
        borders: tuple[int, bytes],
    ) -> DecodedWords:
        skipped, following = borders
        stream = (data.content + following)[skipped:], len(data.content) - skipped
        (encodings,) = disassembler.split(self._host, [stream])
        passage = DecodedWords(data, encodings, borders)
        sites, ends = list(data.sites()), list(accumulate(map(len, data.items)))
        offset, starts = skipped, {0, *ends}
        for encoding in encodings:
            meaning, site = disassembler.meaning(encoding, cache), sites[bisect_right(ends, offset)]
            passage.statements.append(_statement(meaning, site))
            if offset not in starts:
                passage.midline.add(passage.statements[-1])
            offset += len(encoding)
        passage.overhang = offset - len(data.content)
        return passage


def _start_of(following: Sequence[Data]) -> bytes:
    return b"".join(data.content[:LONGEST_INSTRUCTION] for data in following)[:LONGEST_INSTRUCTION]


def _one_a_line(data: Data, meanings: Mapping[bytes, Meaning]) -> DecodedWords:
    passage = DecodedWords(data, data.items, None)
    for (first, frames), items in data.lines:
        passage.statements += [
            Statement(mnemonic, operands, line, frames, dual and _statement(dual, (line, frames)))
            for line, (mnemonic, operands, dual) in enumerate(
                map(meanings.__getitem__, items), first
            )
        ]
    return passage


def _statement(meaning: Meaning, site: tuple[int, tuple[Frame, ...]]) -> Statement:
    mnemonic, operands, dual = meaning
    return Statement(mnemonic, operands, *site, dual and _statement(dual, site))


def _gap_for(piece: Passage) -> Passage:
    statements = [Statement(GAP, (), piece.statements[0].line, piece.statements[0].frames)]
    return Passage(piece.section, piece.labels, statements, piece.origin, piece.alignment)
