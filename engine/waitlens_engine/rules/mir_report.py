"""The findings of one MIR function under one configuration, apart from those on its CHECK lines."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.source import Span
from waitlens_engine.filecheck.results import Result, span_of_line
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.mir.statements import Mistake
from waitlens_engine.passes.pipeline import HAZARD_PASS

if TYPE_CHECKING:
    from waitlens_engine.rules.note_context import NoteGroup


class FunctionReport:
    """It lasts as long as its function is unchanged, though the function may move in its file."""

    def __init__(self, result: Result, is_main: bool, is_dump: bool) -> None:
        self.result = result
        self._is_main, self._is_dump = is_main, is_dump
        self._placed: tuple[tuple[int, bool, bool], list[Finding]] | None = None

    def findings(self, path: str, first: int, with_notes: bool, with_doubts: bool) -> list[Finding]:
        """In the order of their lines. `first` is the line where the function's document starts.

        A doubt is a line that LLVM main may refuse, but that cannot change what the passes do.
        """
        wanted = first, with_notes, with_doubts
        if self._placed is None or self._placed[0] != wanted:
            self._placed = (
                wanted,
                sorted(self._findings(path, *wanted), key=attrgetter("span.line")),
            )
        return self._placed[1]

    @cached_property
    def _notes(self) -> list[NoteGroup]:
        from waitlens_engine.rules.wait_notes import notes

        return notes(self.result.prediction, self.result.symbolic)

    def _findings(
        self, path: str, first: int, with_notes: bool, with_doubts: bool
    ) -> Iterator[Finding]:
        prediction = self.result.prediction
        function, target = prediction.function, prediction.policy.target
        # A line's first mistake usually explains its others.
        for line, mistake in sorted(dict(reversed(prediction.mistakes)).items()):
            if not with_doubts and self._is_doubt(line, mistake):
                continue
            span = Span(path, first + line, mistake.start, mistake.end)
            yield self._refusal(span, mistake, function.name)._replace(function=function.name)
        if prediction.unmodelled:
            line, reason = prediction.unmodelled
            span = span_of_line(path, first, function, line)
            message = f"`{function.name}` gets no prediction: {reason}"
            yield finding(span, "not-analysed", message)._replace(
                function=function.name, target=target.name
            )
        for group in self._notes if with_notes else ():
            yield from group.findings(path, first, function.name, target.name)
        if prediction.is_predicted and target.has("async-copies"):
            from waitlens_engine.fixes.skips_in_mir import MirSkips
            from waitlens_engine.rules.uneven_count import uneven_counts

            yield from (found for found, _ in uneven_counts(MirSkips(prediction, path, first)))

    def _is_doubt(self, line: int, mistake: Mistake) -> bool:
        """Main renames ALU opcodes and changes lists of operands. Only hazards go by those."""
        prediction = self.result.prediction
        effect = prediction.written.get(line)
        if not (self._is_main and mistake.is_version_bound and effect):
            return False
        is_understood = effect.kind.is_alu or describe(effect.instruction.opcode) is not None
        return is_understood and HAZARD_PASS not in prediction.passes

    def _refusal(self, span: Span, mistake: Mistake, name: str) -> Finding:
        """Where the text may be right for another llc than LLVM 22's, the fault may be ours."""
        if self._is_dump:
            reason = "this dump may be from another version of LLVM"
        elif self._is_main and mistake.is_version_bound:
            reason = "the file is spelled for LLVM main, whose table of opcodes may differ"
        else:
            return finding(span, "syntax-error", mistake.message)
        message = f"`{name}` is not checked, since {reason}: {mistake.message}"
        return finding(span, "not-analysed", message)
