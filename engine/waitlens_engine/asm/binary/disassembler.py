"""Cuts machine code into instructions, and asks LLVM about each distinct one only once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence

from waitlens_engine.asm.binary import machine_code
from waitlens_engine.asm.binary.lengths import words_in
from waitlens_engine.asm.binary.machine_code import LONGEST_INSTRUCTION, SEPARATOR, ToolError
from waitlens_engine.asm.errors import ReadError
from waitlens_engine.asm.expand.operand_cache import OperandCache
from waitlens_engine.asm.program import DATA
from waitlens_engine.asm.syntax.lexing import head_of
from waitlens_engine.base.options import Host
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa.targets import Target

_SIZES = tuple(range(4, LONGEST_INSTRUCTION + 1, 4))
_MOST_ROUNDS = 12
_MOST_REMEMBERED = 200_000
_MOST_SHARED = 8


class Meaning(NamedTuple):
    """What the bytes of an instruction stand for."""

    mnemonic: str
    operands: tuple[Operand, ...] = ()
    dual: Meaning | None = None


class Disassembler:
    """It only ever learns facts, so files and threads may share one."""

    def __init__(self, target: Target, wave_size: int) -> None:
        self.texts: dict[bytes, str] = {}
        """Of each instruction, by its bytes."""
        self.meanings: dict[bytes, Meaning] = {}
        """Of those that `meaning` was asked about, and that are whole whatever follows them."""
        self._target = target
        self._wave_size = wave_size
        self._guessed: set[bytes] = set()
        self._asked: set[bytes] = set()
        """Words that were asked about with all that follows them, so the answer is final."""
        self._sizes: dict[bytes, int] = {}

    def split(
        self, host: Host, streams: Sequence[tuple[bytes, int]], as_listed: bool = False
    ) -> list[list[bytes]]:
        """The instructions that start before the given offset of each stream.

        One that LLVM refuses is missing from `texts`. It keeps its length, since its later words
        may look like other instructions. Only `as_listed` by llvm-objdump is it a single word.
        """
        results: list[list[bytes]] = [[] for _ in streams]
        pending: Iterable[int] = range(len(streams))
        for _ in range(_MOST_ROUNDS):
            guesses: dict[bytes, None] = {}
            doubts: dict[bytes, None] = {}
            unfinished = []
            for index in pending:
                host.checkpoint()
                results[index], is_sure = self._split(*streams[index], as_listed, guesses, doubts)
                unfinished += [] if is_sure else [index]
            if not unfinished:
                return results
            self._ask(host, list(guesses), list(doubts))
            pending = unfinished
        raise ToolError("too few of the words are instructions")

    def texts_of(self, listed: Sequence[bytes]) -> Iterator[str]:
        """Empty for data, and for all that starts within a refused instruction."""
        refused = 0
        for index, encoding in enumerate(listed):
            if refused <= 0 and encoding not in self.texts:
                refused = self._size(b"".join(listed[index : index + 2])[:8])
            yield "" if refused > 0 else self.texts[encoding]
            refused -= len(encoding)

    def are_whole(self, encodings: Iterable[bytes]) -> bool:
        """Whether each looks like one whole instruction."""
        return all(self._size(each[:8]) == len(each) for each in encodings)

    def learn(self, host: Host, whole: Iterable[bytes]) -> None:
        if new := [each for each in whole if each not in self.texts and each not in self._guessed]:
            self._ask(host, new, [])

    def meaning(self, encoding: bytes, cache: OperandCache) -> Meaning:
        found = self.meanings.get(encoding)
        if found is None and encoding in self.texts:
            found = _meaning(self.texts[encoding], cache)
            if self.are_whole([encoding]):
                self.meanings[encoding] = found
        return found or Meaning(DATA)

    def _split(
        self,
        content: bytes,
        stop: int,
        as_listed: bool,
        guesses: dict[bytes, None],
        doubts: dict[bytes, None],
    ) -> tuple[list[bytes], bool]:
        texts, sizes = self.texts, self._sizes
        encodings, offset, is_sure = [], 0, True
        while offset < stop:
            start = content[offset : offset + 8]
            size = sizes.get(start) or self._size(start)
            encoding = content[offset : offset + size]
            if encoding not in texts:
                window = content[offset : offset + LONGEST_INSTRUCTION]
                if len(encoding) == size and encoding not in self._guessed:
                    guesses[encoding], is_sure = None, False
                elif window in self._asked:
                    known = (window[:size] for size in _SIZES if window[:size] in texts)
                    encoding = next(known, window[:4] if as_listed else encoding)
                else:
                    doubts[window], encoding, is_sure = None, window[:4], False
            encodings.append(encoding)
            offset += len(encoding)
        return encodings, is_sure

    def _size(self, start: bytes) -> int:
        second, first = divmod(int.from_bytes(start, "little"), 1 << 32)
        size = self._sizes[start] = 4 * words_in(first, second, self._target)
        return size

    def _ask(self, host: Host, guesses: list[bytes], doubts: list[bytes]) -> None:
        # A wrong guess may swallow the start of what follows it, so the guesses go last.
        samples = [window[: len(window) // 4 * 4] + SEPARATOR for window in doubts] + guesses
        self.texts |= machine_code.disassemble(host, self._target, self._wave_size, samples)
        self._guessed.update(guesses)
        self._asked.update(doubts)

    @property
    def is_full(self) -> bool:
        return len(self._sizes) + len(self._asked) > _MOST_REMEMBERED


_shared: dict[Hashable, Disassembler] = {}


def disassembler_for(host: Host, target: Target, wave_size: int) -> Disassembler:
    """The kernels of one library have most of their instructions in common."""
    key = host.toolchain if host.toolchain is not None else host, target, wave_size
    found = _shared.get(key)
    if found is None or found.is_full:
        if len(_shared) >= _MOST_SHARED:
            _shared.clear()
        found = _shared[key] = Disassembler(target, wave_size)
    return found


def _meaning(text: str, cache: OperandCache) -> Meaning:
    first, _, second = text.partition("::")
    mnemonic, operands = head_of(first)
    dual = _meaning(second, cache) if second else None
    if dual and dual.mnemonic == DATA:
        return dual
    try:
        return Meaning(mnemonic, cache.evaluate(operands.rstrip()), dual)
    except ReadError:
        return Meaning(DATA)
