"""One version of a file as it was read: the `Program`, and where each of its parts is written."""

from __future__ import annotations

import os.path
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from waitlens_engine.asm.expand.chunks import Chunk, ReadProblem
from waitlens_engine.asm.expand.macros import Macro
from waitlens_engine.asm.expand.output import DecodedWords
from waitlens_engine.asm.expand.sites import Site
from waitlens_engine.asm.kernels import Kernel
from waitlens_engine.asm.program import DATA, Frame, Origin, Passage, Statement
from waitlens_engine.asm.syntax.columns import code_columns, operand_columns
from waitlens_engine.base.findings import Finding, Related, SourceLine, finding
from waitlens_engine.base.source import Span, split_lines

if TYPE_CHECKING:
    from waitlens_engine.asm.binary.addresses import AddressMap, Sizes
    from waitlens_engine.asm.landmarks import Arm, Landmark, Landmarks
    from waitlens_engine.asm.line_index import LineIndex
    from waitlens_engine.asm.sources.markers import SourceMap

_MOST_FINDINGS = 1000


class Reading:
    """A `program.Program`."""

    passages: Sequence[Passage] = ()
    undecoded: Sequence[Passage] = ()
    """The passages as their chunks have them, before words became instructions."""
    macros: Mapping[str, Macro | None] = {}
    findings: Sequence[Finding] = ()
    functions: Mapping[str, bool] = {}
    kernels: Mapping[str, Kernel] = {}
    wave_size: int | None = None

    def __init__(
        self,
        path: str,
        lines: Sequence[str],
        chunks: Mapping[Chunk, int],
        include_dirs: Sequence[str],
        sizes: Callable[[], Sizes],
    ) -> None:
        self.path = path
        self.chunks = chunks
        """Each with its first line."""
        self.include_dirs = include_dirs
        self.notable = [chunk for chunk in chunks if chunk.is_notable]
        """The few that give more than passages, labels and symbols."""
        including = [chunk for chunk in self.notable if chunk.files or chunk.binaries]
        self.files = {path: text for chunk in including for path, text in chunk.files.items()}
        self.includes = frozenset(self.files).union(*(chunk.binaries for chunk in including))
        self._lines = {path: lines}
        self._starts = {chunk.origin: start for chunk, start in chunks.items()}
        self._sizes = sizes
        self._source_maps: dict[str, SourceMap] = {}

    def span(self, passage: Passage, statement: Statement, operand: int | None = None) -> Span:
        frames = statement.frames
        depth = _depth_outside_macros(frames)
        path, line = self.place(passage.origin, statement.line, frames[:depth])
        text = self.text(path, line)
        if operand is not None and depth == len(frames):
            is_second = "::" in text and statement.dual is None
            columns = operand_columns(text, is_second)
            if len(columns) == len(statement.operands) > operand:
                return Span(path, line, *columns[operand])
        return Span(path, line, *code_columns(text))

    def spans(self, passage: Passage, statement: Statement) -> Sequence[Span]:
        return self.site_spans(passage.origin, Site(statement.line, statement.frames))

    def site_spans(self, origin: Origin, site: Site) -> list[Span]:
        depths = range(len(site.frames) + 1)
        places = [self.place(origin, site.line, site.frames[:depth]) for depth in depths]
        return [Span(*place, *code_columns(self.text(*place))) for place in places]

    def expansion(self, passage: Passage, statement: Statement) -> str:
        return self._describe(statement.frames)

    def decoded(self, passage: Passage, statement: Statement) -> str:
        if not isinstance(passage, DecodedWords) or statement.mnemonic == DATA:
            return ""
        from waitlens_engine.asm.binary.addresses import spelled

        return spelled(statement)

    def label_span(self, label: str) -> Span:
        origin, site = self._labels[label]
        path, line = self.place(
            origin, site.line, site.frames[: _depth_outside_macros(site.frames)]
        )
        return self.name_span(path, line, label.partition("#")[0])

    def name_span(self, path: str, line: int, name: str) -> Span:
        """Of the name, or of the whole statement if the line does not spell it out."""
        text = self.text(path, line)
        start = text.find(name)
        columns = (start, start + len(name)) if start >= 0 else code_columns(text)
        return Span(path, line, *columns)

    def lines(self, path: str) -> Sequence[str]:
        if path not in self._lines:
            self._lines[path] = split_lines(self.files.get(path) or "")
        return self._lines[path]

    def text(self, path: str, line: int) -> str:
        lines = self.lines(path)
        return lines[line] if 0 <= line < len(lines) else ""

    def statements_at(self, path: str, first: int, stop: int) -> list[tuple[Passage, Statement]]:
        return self._index.statements_at(path, first, stop)

    def statement_after(
        self, passage: Passage, statement: Statement, distance: int
    ) -> tuple[Passage, Statement] | None:
        return self._addresses.after(passage, statement, distance)

    @cached_property
    def arms(self) -> Sequence[Arm]:
        return list(self._landmarks.arms())

    @cached_property
    def fixed_places(self) -> Sequence[Landmark]:
        return list(self._landmarks.fixed_places())

    def assignment_in_effect(self, name: str, path: str, line: int) -> Span | None:
        """The last that ran before the line first did, or else the first of all."""
        return self._landmarks.assignment_in_effect(name, path, line)

    def code_of(self, arm: Arm) -> Sequence[str]:
        from waitlens_engine.asm.arms import with_macro_bodies

        lines = self.lines(arm.path)[arm.lines.start : arm.lines.stop]
        return with_macro_bodies(lines, self.macros)

    def include_sites(self) -> Iterator[tuple[Span, str]]:
        """The line of each include that ran, with the path that it found."""
        for chunk in self.chunks:
            for site, path in chunk.inclusions:
                yield self.site_spans(chunk.origin, site)[-1], path

    @property
    def _landmarks(self) -> Landmarks:
        """They are not kept, since a cycle would leave each version to the collector."""
        from waitlens_engine.asm.landmarks import Landmarks

        return Landmarks(self)

    @cached_property
    def names_sources(self) -> bool:
        return any(chunk.names_sources for chunk in self.notable)

    def source_of(self, span: Span) -> tuple[SourceLine, ...]:
        """Where the author wrote it, if a compiler or a preprocessor says."""
        if span.path not in self._source_maps:
            from waitlens_engine.asm.sources.markers import SourceMap

            places = ((self.place(o, *site), name) for name, (o, site) in self._labels.items())
            labels = sorted((line, name) for (path, line), name in places if path == span.path)
            functions = [line for line, name in labels if name in self.functions]
            self._source_maps[span.path] = SourceMap(self.lines(span.path), labels, functions)
        return self._source_maps[span.path].source_of(span.line)

    def findings_of(self, problems: Sequence[tuple[Origin, ReadProblem]]) -> list[Finding]:
        """At most one a line."""
        found: dict[tuple[str, int], Finding] = {}
        reported = set()
        for origin, (site, code, message, is_reported_once) in problems:
            if is_reported_once and message in reported:
                continue
            reported.add(message)
            spans = self.site_spans(origin, site)
            depth = _depth_outside_macros(site.frames)
            if where := self._describe(site.frames):
                message = f"{message}, {where}"
            related = tuple(Related(span, "expanded from here") for span in spans[depth + 1 :])
            made = finding(spans[depth], code, message)._replace(related=related)
            found.setdefault(made.span[:2], made)
            if len(found) == _MOST_FINDINGS:
                break
        return list(found.values())

    def place(self, origin: Origin, line: int, frames: Sequence[Frame]) -> tuple[str, int]:
        """The path and line of the innermost frame."""
        if frames:
            return frames[-1].origin.path, self._line_of(frames[-1])
        return self.path, self._starts[origin] + line

    def _line_of(self, frame: Frame) -> int:
        return self._starts.get(frame.origin, 0) + frame.line

    def _describe(self, frames: Sequence[Frame]) -> str:
        parts: list[str] = []
        for frame in frames:
            if frame.kind == "repeat":
                parts.append(f"{'' if parts else 'in '}iteration {frame.iteration}")
            elif frame.kind == "macro":
                path = frame.origin.path
                file = "" if path == self.path else f" of {os.path.basename(path)}"
                parts.append(f"in `{frame.name}` (line {self._line_of(frame) + 1}{file})")
        return ", ".join(parts if len(parts) <= 6 else [*parts[:3], "…", *parts[-2:]])

    @cached_property
    def _index(self) -> LineIndex:
        from waitlens_engine.asm.line_index import LineIndex

        return LineIndex(self.path, self.chunks, self.passages)

    @cached_property
    def _labels(self) -> dict[str, tuple[Origin, Site]]:
        return {
            label: (chunk.origin, site)
            for chunk in self.chunks
            for label, site in chunk.labels.items()
        }

    @cached_property
    def _addresses(self) -> AddressMap:
        return self.addresses_of(self.passages)

    def addresses_of(self, passages: Sequence[Passage]) -> AddressMap:
        return self._sizes().addresses(passages, self._own_line)

    def _own_line(self, passage: Passage, statement: Statement) -> str:
        """Empty for a statement of an expansion."""
        return (
            "" if statement.frames else self.text(*self.place(passage.origin, statement.line, ()))
        )


def _depth_outside_macros(frames: Sequence[Frame]) -> int:
    return next((depth for depth, frame in enumerate(frames) if frame.kind == "macro"), len(frames))
