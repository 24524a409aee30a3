"""Reads one file for one target, version after version. An edit costs what it changed.

What only machine code or the C preprocessor needs is imported late, since few files have either.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from waitlens_engine.asm.errors import LimitError
from waitlens_engine.asm.expand.assembler import Assembler
from waitlens_engine.asm.expand.chunk_store import ChunkStore
from waitlens_engine.asm.expand.chunks import Chunk, ReadProblem
from waitlens_engine.asm.expand.sites import Site
from waitlens_engine.asm.kernels import DESCRIPTOR, KernelField, kernels_from, last_kernel_label
from waitlens_engine.asm.program import Origin, Passage
from waitlens_engine.asm.reading import Reading
from waitlens_engine.asm.syntax.lexing import needs_preprocessor
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.source import Span
from waitlens_engine.isa.targets import Target

if TYPE_CHECKING:
    from waitlens_engine.asm.binary.addresses import Sizes
    from waitlens_engine.asm.binary.words import WordDecoder


class Reader:
    _words: WordDecoder | None
    _sizes: Callable[[], Sizes]

    def __init__(self, path: str, host: Host) -> None:
        self._path = path
        self._host = host
        self._kernels = lru_cache(1)(kernels_from)
        self._settings: tuple[Target, tuple[str, ...]] | None = None
        self._store = ChunkStore()

    def move_to(self, path: str) -> None:
        """The next version is another file. The readings so far must no longer be used."""
        self._path = path
        for chunk in self._store.keep(_holds_under_any_path):
            chunk.origin.path = path

    def read(self, lines: Sequence[str], options: Options, target: Target) -> Reading:
        stand_in = target.stand_in
        if self._settings != (stand_in, options.include_dirs):
            self._settings, self._store = (stand_in, options.include_dirs), ChunkStore()
            self._words, self._sizes = None, cache(partial(_sizes, self._host, stand_in))
        assembler = Assembler(self._path, self._host, options, target)
        expanded, sought = lines, frozenset[str]()
        if needs_preprocessor(self._path, lines, options):
            from waitlens_engine.asm.preprocessor import preprocess

            result = preprocess(self._path, lines, options, target, self._host)
            expanded, assembler.headers, sought, failure = result
            if failure:
                return self._refuse(lines, failure, sought)
        try:
            chunks = self._store.read(assembler, expanded)
        except LimitError as error:
            self._store = ChunkStore()
            refusal = finding(Span(self._path, 0, 0, 0), error.code, str(error))
            return self._refuse(lines, refusal, sought)
        reading = Reading(self._path, lines, chunks, options.include_dirs, self._sizes)
        reading.includes |= sought
        reading.macros = assembler.macros.values
        problems = [
            (chunk.origin, problem) for chunk in reading.notable for problem in chunk.problems
        ]
        problems += _unclosed_condition(chunks, len(assembler.mode.conditions))
        problems += self._gather(reading, assembler.passages, stand_in)
        reading.findings = reading.findings_of(problems)
        return reading

    def _gather(
        self, reading: Reading, passages: list[Passage], target: Target
    ) -> Iterator[tuple[Origin, ReadProblem]]:
        """Fills the reading from its chunks."""
        declared = _kinds_declared(reading.notable)
        reading.kernels, reading.wave_size = self._kernels(tuple(_fields(reading)), target)
        reading.functions = {
            label: "kernel" in declared[label]
            for passage in passages
            for label in passage.labels
            if label in declared and "object" not in declared[label]
        }
        outputs = [chunk.output for chunk in reading.notable]
        subsections = {p: n for output in outputs for p, n in output.subsections.items()}
        if subsections:
            passages = sorted(passages, key=lambda passage: subsections.get(passage, 0))
        undecoded = passages
        if any(output.has_bytes for output in outputs):
            from waitlens_engine.asm.binary.words import WordDecoder

            wave_size = reading.wave_size or (64 if target.has("wavefrontsize64") else 32)
            if self._words is None or self._words.wave_size != wave_size:
                self._words = WordDecoder(self._host, target, wave_size)
            addresses = cache(partial(reading.addresses_of, passages))
            passages, failure = self._words.decode(passages, declared, addresses)
            if failure:
                passage, reason = failure
                site = Site(passage.statements[0].line, passage.statements[0].frames)
                yield passage.origin, ReadProblem(site, "not-analysed", reason)
        reading.passages, reading.undecoded = passages, undecoded

    def _refuse(self, lines: Sequence[str], cause: Finding, includes: frozenset[str]) -> Reading:
        reading = Reading(self._path, lines, {}, (), self._sizes)
        reading.findings, reading.includes = [cause], includes
        return reading


def _holds_under_any_path(chunk: Chunk) -> bool:
    """What an include or a line marker names, and what a problem says, may depend on the path."""
    return not (chunk.files or chunk.binaries or chunk.names_sources or chunk.problems)


def _sizes(host: Host, target: Target) -> Sizes:
    from waitlens_engine.asm.binary.addresses import Sizes

    return Sizes(host, target)


def _kinds_declared(chunks: Iterable[Chunk]) -> dict[str, set[str]]:
    declared: dict[str, set[str]] = {}
    for chunk in chunks:
        for name, kind in chunk.declarations:
            declared.setdefault(name, set()).add(kind)
    return declared


def _fields(reading: Reading) -> Iterator[KernelField]:
    """With a name for each code object v2 header that stands further from its label."""
    chunks, starts = list(reading.chunks), list(reading.chunks.values())
    for chunk in reading.notable:
        for field in chunk.fields:
            if field.name == DESCRIPTOR and not field.kernel:
                earlier = reversed(range(bisect_left(starts, reading.chunks[chunk])))
                labels = (last_kernel_label(chunks[index].labels) for index in earlier)
                field = field._replace(kernel=next(filter(None, labels), ""))
            yield field


def _unclosed_condition(
    chunks: Mapping[Chunk, int], depth: int
) -> list[tuple[Origin, ReadProblem]]:
    for chunk in reversed(list(chunks)) if depth else ():
        if site := chunk.opened_conditions.get(depth - 1):
            return [(chunk.origin, ReadProblem(site, "syntax-error", "this has no `.endif`"))]
    return []
