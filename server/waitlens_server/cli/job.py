"""Checking one file, and fixing it if asked."""

from __future__ import annotations

import gc
import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from waitlens_engine.base.findings import Finding
from waitlens_engine.base.source import split_lines
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.view import Analysis
from waitlens_server.cli.document import STDIN, Document
from waitlens_server.cli.report import FileReport, is_serious
from waitlens_server.cli.terminal import CommandError, cause_of
from waitlens_server.quoting import Quotable
from waitlens_server.rules import Rules, guess_of, new_error
from waitlens_server.settings import SettingsError


class CheckJob(NamedTuple):
    """What is asked of each file. It can cross between processes."""

    arguments: Namespace
    quotable: Quotable
    named: Quotable
    """Only what the command line names, or what lies in a folder that it names, is ever fixed."""
    fix: bool = False

    def run(
        self, path: str, earlier: Document | None = None
    ) -> tuple[list[FileReport], Document | None]:
        """Also gives the document, for the next file to go on from, unless something failed."""
        reports: list[FileReport] = []
        try:
            document = Document(path, self.arguments, self.quotable, earlier)
            for part in document.parts():
                if reports:
                    gc.collect()
                reports.append(self._check(part))
        except (OSError, CommandError, SettingsError) as error:
            return [FileReport(path, failure=cause_of(error))], None
        except Exception as error:
            failure = f"{path}: waitlens failed: {type(error).__name__}"
            return [FileReport(path, failure=failure)], None
        return reports or [FileReport(path, is_foreign=True)], document

    def _check(self, document: Document) -> FileReport:
        select, ignore = self.arguments.select, self.arguments.ignore
        rules = document.rules.overridden_by(
            Rules(None if select is None else frozenset(select), frozenset(ignore or ()))
        )
        writes_notes = any(map(rules.wants, ("wait-added", "wait-removed", "wait-changed")))
        document.options = document.options._replace(writes_notes=writes_notes)
        found = _report(document, document.analyze(), rules)
        if document.path != STDIN and document.path not in self.named:
            return found._replace(is_unnamed=True)
        try:
            return self._fix(document, rules, found) if self.fix and found.is_fixable else found
        except CommandError as error:
            return found._replace(failure=str(error))

    def _fix(self, document: Document, rules: Rules, found: FileReport) -> FileReport:
        before, unsafe = document.text, self.arguments.unsafe_fixes
        try:
            edits = document.session.fixes(document.lines, document.options, rules.wants, unsafe)
        except Exception as error:
            message = f"{document.path}: not fixed, as waitlens failed: {type(error).__name__}"
            raise CommandError(message) from error
        document.apply(edits)
        if document.text != before:
            left = _report(document, document.analyze(), rules)
            if code := new_error(found.findings, left.findings):
                raise CommandError(f"{document.path}: not fixed, as the fixes would cause a {code}")
            fixed = _taken_away(found.findings, left.findings)
            found = (found if self.arguments.diff else left)._replace(fixed=fixed)
        if self.arguments.diff:
            from waitlens_server.cli.diff import diff

            return found._replace(output=diff(document.path, before, document.text, edits))
        if document.path == STDIN:
            return found._replace(output=document.text)
        document.save()
        return found


def _taken_away(before: Sequence[Finding], after: Sequence[Finding]) -> int:
    gone = Counter(finding.code for finding in before) - Counter(finding.code for finding in after)
    return max(1, gone.total())


def _report(document: Document, analysis: Analysis, rules: Rules) -> FileReport:
    findings = document.findings(analysis, rules)
    return FileReport(
        document.path,
        findings=findings,
        selected=rules.select or frozenset(),
        source=_source_of(findings, document),
        includes=frozenset(map(os.path.realpath, analysis.includes)),
        is_foreign=analysis.language == "other" and not analysis.findings,
        code_object=document.part_name,
        is_binary=document.is_code_object,
        guess=guess_of(analysis),
        silenced=sum(is_serious(each) and rules.wants(each.code) for each in analysis.silenced),
    )


def _source_of(findings: Sequence[Finding], document: Document) -> dict[tuple[str, int], str]:
    places = {place for finding in findings for place in _lines_named(finding)}
    files: dict[str, Sequence[str]] = {}
    for path in {path for path, _ in places}:
        with suppress(OSError, ValueError):
            if path in document.quotable:
                is_root = path == document.path
                files[path] = document.lines if is_root else split_lines(document.host.read(path))
    return {(path, n): files[path][n] for path, n in places if 0 <= n < len(files.get(path, ()))}


def _lines_named(finding: Finding) -> Iterator[tuple[str, int]]:
    path, line, _, _ = finding.span
    # A baseline tells two equal lines apart by their neighbours.
    yield from ((path, number) for number in (line - 1, line, line + 1))
    yield from ((span.path, span.line) for span, _ in finding.related)
    yield from ((source.path, source.line - 1) for source in finding.source)
    for edit in finding.fix.edits if finding.fix else ():
        yield from ((edit.path, number) for number in range(edit.first, edit.stop))
