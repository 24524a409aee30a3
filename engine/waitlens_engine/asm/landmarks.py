"""Where conditions, fixed places and assignments ran. Only fixes and navigation ask."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from waitlens_engine.asm.arms import conditions_in, directive_of
from waitlens_engine.asm.expand.chunks import Chunk
from waitlens_engine.asm.expand.sites import Mark, Site
from waitlens_engine.asm.program import Origin, Passage, Statement
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple

if TYPE_CHECKING:
    from waitlens_engine.asm.reading import Reading


class Landmark(NamedTuple):
    """Where a directive ran."""

    spans: Sequence[Span]
    """As `Program.spans` gives them, so the last is the directive's own line."""
    section: str
    following: tuple[Passage, Statement] | None
    """The first statement that was assembled after it in its section."""


class Arm(NamedTuple):
    """One arm of a condition. One in a macro or a repeat gives its arms each time it runs."""

    condition: Landmark
    """Of its `.if`, and the same object for all the arms of that."""
    path: str
    lines: range
    """Those between its directive and the next. A missing `.else` is an arm with none."""
    is_taken: bool


class Landmarks:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def arms(self) -> Iterator[Arm]:
        reading = self._reading

        @cache
        def written(path: str) -> dict[int, list[int]]:
            return conditions_in(reading.lines(path), ".") | conditions_in(reading.lines(path), "#")

        taken = {self._run_of(c.origin, site) for c in reading.notable for site in c.taken_arms}
        for chunk in reading.notable:
            for mark in chunk.conditions:
                condition = self._landmark(chunk, mark)
                run, path, line = self._run_of(chunk.origin, mark.site)
                # A macro's argument may be what spells the `.if`, and then its end is not known.
                directives = written(path).get(line, [line, len(reading.lines(path))])
                arms = [
                    Arm(condition, path, range(first + 1, stop), (run, path, first) in taken)
                    for first, stop in pairwise(directives)
                ]
                yield from arms
                if directive_of(reading.text(path, directives[-2]))[1:] != "else":
                    nothing = range(directives[-1], directives[-1])
                    yield Arm(condition, path, nothing, not any(arm.is_taken for arm in arms))

    def fixed_places(self) -> Iterator[Landmark]:
        chunks = self._reading.notable
        return (self._landmark(chunk, mark) for chunk in chunks for mark in chunk.fixed_places)

    def assignment_in_effect(self, name: str, path: str, line: int) -> Span | None:
        reading, now = self._reading, self._first_run(path, line)
        found = [
            (chunk.origin, site)
            for chunk in reading.chunks
            for each, site in chunk.all_assignments
            if each == name
        ]
        earlier = [each for each in found if now is None or self._order(*each) < now]
        if not found:
            return None
        spans = reading.site_spans(*(earlier[-1] if earlier else found[0]))
        # A macro may assign the symbol that its call names.
        spelled = [span for span in spans if name in reading.text(span.path, span.line)]
        return reading.name_span(*(spelled or spans)[-1][:2], name)

    def _first_run(self, path: str, line: int) -> tuple[int, ...] | None:
        """Its place in the order in which lines ran. None if it is not known to have run."""
        reading = self._reading
        sites = [
            (passage.origin, Site(statement.line, statement.frames))
            for passage, statement in reading.statements_at(path, line, line + 1)
        ]
        for chunk in reading.chunks:
            sites += [(chunk.origin, site) for _, site in chunk.all_assignments]
            sites += [(chunk.origin, mark.site) for mark in chunk.conditions]
        runs = [
            self._order(origin, Site(first, frames[:depth]))
            for origin, (first, frames) in sites
            for depth in range(len(frames) + 1)
            if reading.place(origin, first, frames[:depth]) == (path, line)
        ]
        through_includes = (
            (*self._order(chunk.origin, site), 0, line)
            for chunk in reading.chunks
            for site, included in chunk.inclusions
            if included == path
        )
        return min(runs, default=(line,) if path == reading.path else next(through_includes, None))

    def _order(self, origin: Origin, site: Site) -> tuple[int, ...]:
        """Sites sort by this in the order in which they ran."""
        place = self._reading.place
        order = [place(origin, site.line, ())[1]]
        for frame in site.frames:
            order += [frame.iteration, place(origin, site.line, [frame])[1]]
        return tuple(order)

    def _run_of(self, origin: Origin, site: Site) -> tuple[object, str, int]:
        """What all the lines of one expansion share, then the site's own path and line."""
        frames = site.frames
        run = (origin, site.line, frames[:-1], frames[-1].iteration) if frames else None
        return run, *self._reading.place(origin, site.line, frames)

    def _landmark(self, chunk: Chunk, mark: Mark) -> Landmark:
        index, offset = self._first_passages[chunk] + mark.passage, mark.statement
        passages = self._in_text_order
        if index < len(passages) and offset >= len(passages[index].statements):
            index, offset = index + 1, 0
        filled = self._filled.get(mark.section, [])
        later = bisect_left(filled, index)
        passage = passages[filled[later]] if later < len(filled) else None
        following = (passage, passage.statements[offset]) if passage else None
        return Landmark(self._reading.site_spans(chunk.origin, mark.site), mark.section, following)

    @cached_property
    def _in_text_order(self) -> list[Passage]:
        reading = self._reading
        decoded = dict(zip(reading.undecoded, reading.passages, strict=True))
        return [decoded[passage] for chunk in reading.chunks for passage in chunk.passages]

    @cached_property
    def _filled(self) -> dict[str, list[int]]:
        """For each section, the indices of its passages that have statements."""
        filled: dict[str, list[int]] = {}
        for index, passage in enumerate(self._in_text_order):
            if passage.statements:
                filled.setdefault(passage.section, []).append(index)
        return filled

    @cached_property
    def _first_passages(self) -> dict[Chunk, int]:
        chunks = self._reading.chunks
        counts = accumulate((len(chunk.passages) for chunk in chunks), initial=0)
        return dict(zip(chunks, counts, strict=False))
