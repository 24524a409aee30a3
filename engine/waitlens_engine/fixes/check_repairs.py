"""One fix for all the stale checks of a function, proved by matching its result."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from waitlens_engine.base.findings import Fix
from waitlens_engine.base.silences import FileComments
from waitlens_engine.base.source import Edit
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.directives import Check
from waitlens_engine.filecheck.faults import DOUBTS, Amendment, CheckFault
from waitlens_engine.filecheck.inspections import Coverage
from waitlens_engine.filecheck.lit_test import LitTest
from waitlens_engine.filecheck.reading import Chunks, edited
from waitlens_engine.filecheck.subjects import BLANK_PATTERN
from waitlens_engine.filecheck.verdicts import CheckJudge, CheckSection, RunVerdict
from waitlens_engine.fixes.check_amendments import LineAmender
from waitlens_engine.fixes.check_blocks import failing_functions
from waitlens_engine.fixes.check_guards import WithheldError
from waitlens_engine.fixes.check_writer import BlockWriter, note_of, stubs_start


class CheckRemedy(NamedTuple):
    fix: Fix | None
    caveat: str = ""
    """Why there is no fix, or why it is not safe."""


class _Group:
    """The sections, of every RUN line, that must change together. Most are one function's."""

    def __init__(self, first: int, last: int) -> None:
        self.first, self.last = first, last
        self.sections: list[tuple[int, CheckSection]] = []
        """Each with the index of its verdict."""
        self.functions: set[str] = set()


class Repairer:
    def __init__(
        self,
        test: LitTest,
        coverage: Coverage,
        judge: CheckJudge,
        chunks: Chunks,
        verdicts: list[RunVerdict],
    ) -> None:
        self._test, self._coverage, self._judge = test, coverage, judge
        self._chunks, self._verdicts = chunks, verdicts
        self._amender = LineAmender(test, coverage)
        self._stubs = stubs_start(test.lines)

    def remedies(self, mistyped: Sequence[int]) -> dict[str, CheckRemedy]:
        """By function. `mistyped` are the lines that FileCheck does not see as directives."""
        remedies = {group: self._remedy(group, mistyped) for group in self._groups()}
        fixes = {group: remedy.fix for group, remedy in remedies.items() if remedy.fix}
        if fixes:
            remedies |= self._disproved(fixes)
        return {
            section.function: remedy
            for group, remedy in remedies.items()
            for _, section in group.sections
        }

    def _groups(self) -> list[_Group]:
        by_function: dict[str, _Group] = {}
        for index, (_, directives, sections) in enumerate(self._verdicts):
            for section in sections:
                first, last = directives.lines[section.first], directives.lines[section.stop - 1]
                group = by_function.setdefault(section.function, _Group(first, last))
                group.first, group.last = min(group.first, first), max(group.last, last)
                group.sections.append((index, section))
                group.functions.add(section.function)
        merged: list[_Group] = []
        for group in sorted(by_function.values(), key=lambda group: group.first):
            if merged and group.first <= merged[-1].last:
                merged[-1].last = max(merged[-1].last, group.last)
                merged[-1].sections += group.sections
                merged[-1].functions |= group.functions
            else:
                merged.append(group)
        return [group for group in merged if any(s.faults for _, s in group.sections)]

    def _faults(self, group: _Group) -> Iterator[tuple[int, int, Check, CheckFault]]:
        """Each with the index of its verdict, its line and its directive."""
        for index, section in group.sections:
            directives = self._verdicts[index].directives
            for fault in section.faults:
                yield (
                    index,
                    directives.lines[fault.directive],
                    directives.checks[fault.directive],
                    fault,
                )

    def _remedy(self, group: _Group, mistyped: Sequence[int]) -> CheckRemedy:
        try:
            place = bisect_left(mistyped, group.first)
            if place < len(mistyped) and mistyped[place] <= group.last:
                raise WithheldError(f"line {mistyped[place] + 1} is to be mended first")
            for _, line, _, fault in self._faults(group):
                if fault.trouble in DOUBTS:
                    raise WithheldError(f"line {line + 1} cannot be judged")
                if self._is_ignored(line):
                    raise WithheldError(f"it would change line {line + 1}, which is ignored")
            return self._regenerated(group) if self._is_generated(group) else self._amended(group)
        except WithheldError as error:
            return CheckRemedy(None, str(error))

    def _is_ignored(self, line: int) -> bool:
        codes = {
            *self._comments.switched_off(line),
            *(code for _, code in self._comments.ignores(line)),
        }
        return "stale-check" in codes

    def _is_generated(self, group: _Group) -> bool:
        """A check that the script would not write is the author's, even under the note."""
        if not note_of(self._test.lines):
            return False
        for index, section in group.sections:
            directives = self._verdicts[index].directives
            for at in range(section.first, section.stop):
                check, line = directives.checks[at], directives.lines[at]
                is_usual = check.kind in ("", "NEXT", "LABEL") and check.repeats == 1
                is_usual &= not check.has_pieces or check.pattern == BLANK_PATTERN
                is_usual &= self._test.lines[line].lstrip().startswith(";")
                if not is_usual and line < self._stubs:
                    return False
        return True

    def _regenerated(self, group: _Group) -> CheckRemedy:
        """The functions are those that hold the checks, whichever their labels match."""
        compilation = self._coverage.inspections[0].compilation
        last = min(group.last, self._stubs)
        indexes = range(max(0, compilation.index_at(group.first)), compilation.index_at(last) + 1)
        if not indexes:
            raise WithheldError("the file has no function")
        names = [compilation.functions[index].function.name for index in indexes]
        group.functions.update(names)
        edits = tuple(edit for index in indexes for edit in self._writer.edits(index))
        return CheckRemedy(Fix(_title("Rewrite", set(names)), edits, "safe"))

    def _amended(self, group: _Group) -> CheckRemedy:
        wishes: dict[tuple[int, Check], dict[int, Amendment]] = {}
        for index, line, check, fault in self._faults(group):
            if fault.amendment is None:
                raise WithheldError("no small change makes these checks match")
            own = wishes.setdefault((line, check), {})
            own[index] = own.get(index, Amendment()).joined(fault.amendment)
        edits = [
            self._amender.edit(line, check, own) for (line, check), own in sorted(wishes.items())
        ]
        changing = (e for e in edits if list(e.lines) != list(self._test.lines[e.first : e.stop]))
        risk = next(
            (each.risk for own in wishes.values() for each in own.values() if each.risk), ""
        )
        title = _title("Update", group.functions)
        return CheckRemedy(Fix(title, tuple(changing), "unsafe" if risk else "safe"), risk)

    def _disproved(self, fixes: dict[_Group, Fix]) -> dict[_Group, CheckRemedy]:
        """All fixes are tried at once, since no group's lines bear on another's."""
        chunks = edited(self._chunks, (edit for fix in fixes.values() for edit in fix.edits))
        after = self._judge.verdicts(self._test, self._coverage.inspections, chunks)
        failing = failing_functions(after)
        # A repair can spoil another function's checks through a variable.
        spoils_others = bool(failing - failing_functions(self._verdicts))
        emptied = {
            prefix
            for old, new in zip(self._verdicts, after, strict=True)
            if not old.inspection.filecheck.switch("allow-unused-prefixes")
            for prefix in old.directives.prefixes - new.directives.prefixes
        }
        changed = {}
        stubs: list[Edit] | None = None
        for group, fix in fixes.items():
            lost = emptied and emptied & self._prefixes(group)
            if spoils_others or group.functions & failing:
                changed[group] = CheckRemedy(None, "no small change makes these checks match")
            elif lost and not self._is_generated(group):
                changed[group] = CheckRemedy(
                    None, f"it would leave the prefix `{min(lost)}` with no check"
                )
            elif lost and stubs is None:
                used = {prefix for verdict in after for prefix in verdict.directives.prefixes}
                stubs = self._writer.stub_edits(used, keeps_old=True)
                changed[group] = CheckRemedy(fix._replace(edits=(*fix.edits, *stubs)))
        return changed

    def _prefixes(self, group: _Group) -> set[str]:
        return {
            check.prefix
            for index, section in group.sections
            for check in self._verdicts[index].directives.checks[section.first : section.stop]
        }

    @cached_property
    def _writer(self) -> BlockWriter:
        return BlockWriter(self._test, self._coverage, self._judge.reader, self._chunks)

    @cached_property
    def _comments(self) -> FileComments:
        return FileComments(self._test.lines, self._test.comment_lines)


def _title(verb: str, functions: set[str]) -> str:
    return f"{verb} the CHECK lines" + f" of `{min(functions)}`" * (len(functions) == 1)
