"""FileCheck's verdict on a whole test. Labels cut it into sections, which are matched apart."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

from waitlens_engine.base.memo import Memo
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.check_flags import (
    CheckFlags,
    check_flags,
    defined_variables,
    prefixes_of,
)
from waitlens_engine.filecheck.directives import Check
from waitlens_engine.filecheck.faults import Amendment, CheckFault, Trouble
from waitlens_engine.filecheck.inspections import Inspection
from waitlens_engine.filecheck.lit_test import LitTest
from waitlens_engine.filecheck.matching import Excerpt, Outcome, match_section
from waitlens_engine.filecheck.patterns import parsed
from waitlens_engine.filecheck.printing import UNPREDICTED
from waitlens_engine.filecheck.printing.output import FilePrinter, PrintedFile, printed_name
from waitlens_engine.filecheck.reading import CheckList, CheckReader, Chunks
from waitlens_engine.filecheck.searching import Hit, Searcher, UnreadPatternError


class _MatchInputs:
    """What one section's outcome depends on. It is far quicker to compare than to hash whole."""

    def __init__(
        self,
        checks: tuple[Check, ...],
        excerpt: Excerpt,
        flags: CheckFlags,
        variables: tuple[tuple[str, str], ...],
    ) -> None:
        self.arguments = checks, excerpt, flags, variables
        self._hash = hash((checks[-1:], len(checks), len(excerpt.text)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _MatchInputs) and self.arguments == other.arguments

    def outcome(self) -> Outcome:
        return match_section(*self.arguments)


_Matcher: TypeAlias = Callable[[_MatchInputs], Outcome]


class CheckSection(NamedTuple):
    """A label and the directives up to the next one."""

    function: str
    """The one in which its output starts."""
    first: int
    stop: int
    """Its directives, by their indexes."""
    faults: list[CheckFault]
    is_judged: bool = True


class RunVerdict(NamedTuple):
    inspection: Inspection
    directives: CheckList
    sections: list[CheckSection]


class CheckJudge:
    """Keeps what it printed and matched in one version of a file for the next."""

    def __init__(self, reader: CheckReader) -> None:
        self.reader = reader
        self._printer = FilePrinter()
        self._sections = Memo(_MatchInputs.outcome)

    def verdicts(
        self, test: LitTest, inspections: Sequence[Inspection], chunks: Chunks
    ) -> list[RunVerdict]:
        """`chunks` may differ from the test's lines in their comments."""
        found = []
        for inspection in inspections:
            compilation, filecheck = inspection
            directives = self.reader.read(chunks, prefixes_of(filecheck))
            sections = []
            if directives.checks:
                printed = self._printer.printed(
                    test.path, test.module, compilation, check_flags(filecheck)
                )
                sections = _FileWalk(self._sections, inspection, directives, printed).sections()
            found.append(RunVerdict(inspection, directives, sections))
        return found

    def next_version(self) -> None:
        self._printer.next_version()
        self._sections.next_version()


class _FileWalk:
    def __init__(
        self, match: _Matcher, inspection: Inspection, directives: CheckList, printed: PrintedFile
    ) -> None:
        self._match, self._compilation = match, inspection.compilation
        self._directives, self._checks, self._printed = directives, directives.checks, printed
        self._flags = check_flags(inspection.filecheck)
        self._variables = defined_variables(inspection.filecheck)
        self._searcher = Searcher(printed.text, self._flags)
        self._position = 0
        self._is_lost = False
        """The function that the directives are for was not found, or has no prediction."""

    def sections(self) -> list[CheckSection]:
        sections = []
        first, opening = 0, CheckSection(self._function_at(0), 0, 0, [])
        for index in [*self._directives.labels, len(self._checks)]:
            start = self._position
            hit, faults = self._label(index) if index < len(self._checks) else (None, [])
            if opening.is_judged and (first < index or self._flags.forbidden):
                opening.faults.extend(self._faults(first, index, start, hit))
            if opening.first < index or opening.faults:
                sections.append(opening._replace(stop=index))
            if any(fault.trouble == Trouble.TOO_SLOW for fault in (*opening.faults, *faults)):
                rest = CheckSection(
                    self._function_checked_by(index), index, len(self._checks), faults, False
                )
                return [*sections, rest] if index < len(self._checks) else sections
            first = index + 1
            function = self._function_at(hit.end) if hit else self._function_checked_by(index)
            opening = CheckSection(function, index, index, faults, is_judged=hit is not None)
            self._position = hit.end if hit else start
        return sections

    def _label(self, index: int) -> tuple[Hit | None, list[CheckFault]]:
        label = self._checks[index]
        is_name = "name:" in label.text
        if label.error or (self._is_lost and not is_name):
            return None, []
        try:
            hit = self._searcher.find(label, self._position, None, {})
            is_above = not hit and is_name and self._searcher.find(label, 0, None, {})
        except UnreadPatternError as error:
            return None, [CheckFault(index, Trouble.UNREAD, (str(error),))]
        except TimeoutError:
            return None, [CheckFault(index, Trouble.TOO_SLOW)]
        gap = self._searcher.find_text(UNPREDICTED, self._position)
        if not is_name and gap >= 0 and (hit is None or gap < hit.start):
            self._is_lost = True
            return None, [CheckFault(index, Trouble.UNPREDICTED)]
        self._is_lost = is_name and hit is None
        if hit:
            return hit, []
        if is_above:
            return None, [CheckFault(index, Trouble.OUT_OF_ORDER)]
        return None, [
            CheckFault(index, Trouble.GONE, (), self._renaming(index) if is_name else None)
        ]

    def _renaming(self, index: int) -> Amendment | None:
        """The function that the label stands by may have been renamed, if no label names it."""
        placed = self._compilation.function_checked_at(self._directives.lines[index])
        if placed is None or placed.function.name in self._labelled:
            return None
        anchor = "{{$}}" * self._checks[index].pattern.endswith("{{$}}")
        return Amendment(instead=(("LABEL", f"name: {printed_name(placed.function)}{anchor}"),))

    @cached_property
    def _labelled(self) -> set[str]:
        return {function_named_by(self._checks[index]) for index in self._directives.labels}

    def _faults(self, first: int, stop: int, start: int, closing: Hit | None) -> list[CheckFault]:
        text = self._printed.text
        end = closing.end if closing else len(text)
        if not closing and stop < len(self._checks):
            # The next label is missing, so the section is taken to end with its function.
            ending = text.find("\n...\n", max(start, *self._printed.starts[:1], 0))
            end = ending + 1 if ending >= 0 else end
        gap = text.find(UNPREDICTED, start, end)
        end, is_cut = (gap, True) if gap >= 0 else (end, False)
        checks = tuple(self._checks[first : stop + (closing is not None and not is_cut)])
        doubts = self._printed.doubts
        overlapping = doubts[
            bisect_right(doubts, start, key=lambda each: each[1]) : bisect_left(
                doubts, (end + 1, 0)
            )
        ]
        relative = tuple((max(0, a - start), min(b, end) - start) for a, b in overlapping)
        excerpt = Excerpt(text[start:end], relative, is_cut)
        variables = self._variables_for(checks, first)
        outcome = self._match(_MatchInputs(checks, excerpt, self._flags, variables))
        self._variables.update(outcome.variables)
        last = max(0, min(stop, len(self._checks) - 1))
        return [
            fault._replace(directive=min(max(0, first + fault.directive), last))
            for fault in outcome.faults
        ]

    def _variables_for(self, checks: tuple[Check, ...], first: int) -> tuple[tuple[str, str], ...]:
        """Only those that it uses, so that a change elsewhere does not make it match again."""
        if self._flags.scoped_variables and first:
            self._variables = {k: v for k, v in self._variables.items() if k.lstrip("#")[0] == "$"}
        if not self._variables:
            return ()
        patterns = [check.pattern for check in checks if "[[" in check.text] + [
            *self._flags.forbidden
        ]
        names = {name for pattern in patterns for name in parsed(pattern).uses}
        return tuple(
            (name, self._variables[name]) for name in sorted(names) if name in self._variables
        )

    def _function_at(self, position: int) -> str:
        index = max(0, bisect_right(self._printed.starts, position) - 1)
        return "".join(self._printed.names[index : index + 1])

    def _function_checked_by(self, index: int) -> str:
        if index == len(self._checks):
            return ""
        placed = self._compilation.function_checked_at(self._directives.lines[index])
        return placed.function.name if placed else ""


def function_named_by(label: Check) -> str:
    """The name after `name:`, without any expression around it."""
    name = label.text.partition("name:")[2].replace("{{ *}}", "").partition("{{")[0]
    return name.strip(" \t'")
