"""`waitlens check`: finds the roots, checks and fixes them, and prints the outcome."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from waitlens_server.cli.document import quotable_for
from waitlens_server.cli.job import CheckJob
from waitlens_server.cli.paths import Selection, select_files
from waitlens_server.cli.report import FileReport, is_serious, without_repeats
from waitlens_server.cli.terminal import CLEAN, COULD_NOT_RUN, FINDINGS, Palette, complain
from waitlens_server.quoting import Quotable

if TYPE_CHECKING:
    from waitlens_server.cli.baseline import Baseline


def run(arguments: Namespace) -> int:
    baseline = _baseline(arguments)
    selection = select_files(arguments.paths, arguments.force_exclude, arguments.gitignore)
    job = CheckJob(arguments, quotable_for(arguments.paths, arguments), Quotable(arguments.paths))
    reports = without_repeats([*selection.reports, *_check_roots(selection, job, baseline)])
    if arguments.write_baseline:
        from waitlens_server.cli.baseline import write_baseline

        reports = write_baseline(arguments.write_baseline, reports)
    _print_output(reports, arguments)
    is_stdout_taken = arguments.diff or (arguments.fix and "-" in arguments.paths)
    _print_findings(reports, selection, arguments, sys.stderr if is_stdout_taken else sys.stdout)
    sys.stdout.flush()
    failures = dict.fromkeys(report.failure for report in reports if report.failure)
    for failure in failures:
        complain(failure)
    if failures:
        return COULD_NOT_RUN
    findings = (finding for report in reports for finding in report.findings)
    return FINDINGS if any(map(is_serious, findings)) else CLEAN


def _baseline(arguments: Namespace) -> Baseline | None:
    """A wrong file is refused now, and not after a long check."""
    if not (arguments.baseline or arguments.write_baseline):
        return None
    from waitlens_server.cli.baseline import Baseline, replaceable_baseline

    if arguments.write_baseline:
        replaceable_baseline(arguments.write_baseline)
        return None
    return Baseline.read(arguments.baseline)


def _check_roots(
    selection: Selection, job: CheckJob, baseline: Baseline | None
) -> list[FileReport]:
    def unknown(reports: list[FileReport]) -> list[FileReport]:
        return [baseline.applied_to(each) for each in reports] if baseline else reports

    fixing = job._replace(fix=job.arguments.fix or job.arguments.diff)
    if selection.paths == ["-"] or (len(selection.paths) == 1 and not baseline):
        return unknown(fixing.run(selection.paths[0])[0])
    # Only an analysis tells which files are includes, and those must not be fixed on their own.
    roots = unknown(_roots_among(_run_all(job, selection.paths), selection))
    if not fixing.fix:
        return roots
    faulty = [report.path for report in roots if report.findings and report.is_fixable]
    fixed = {report.path: report for report in unknown(_run_all(fixing, faulty))}
    return [fixed.get(report.path, report) for report in roots]


def _run_all(job: CheckJob, paths: Sequence[str]) -> list[FileReport]:
    from waitlens_server.cli.parallel import run_all

    return run_all(job, paths, job.arguments.jobs)


def _roots_among(reports: Sequence[FileReport], selection: Selection) -> list[FileReport]:
    """Files that include each other both stay, or neither would be reported."""
    confirmed = [report for report in reports if selection.is_wanted(report)]
    includes = {os.path.realpath(report.path): report.includes for report in confirmed}
    included = {
        path
        for root, paths in includes.items()
        for path in paths
        if root not in includes.get(path, ())
    }
    return [report for report in confirmed if os.path.realpath(report.path) not in included]


def _print_output(reports: Sequence[FileReport], arguments: Namespace) -> None:
    output = "".join(report.output for report in reports)
    if arguments.diff:
        from waitlens_server.cli.diff import print_diff

        print_diff(output)
    else:
        sys.stdout.write(output)


def _print_findings(
    reports: Sequence[FileReport], selection: Selection, arguments: Namespace, stream: TextIO
) -> None:
    from waitlens_server.cli import summary

    paint, form = Palette(stream), arguments.output_format
    if form in ("text", "concise"):
        if arguments.statistics:
            stream.write(summary.statistics(reports, paint))
        elif not arguments.diff:
            from waitlens_server.cli.text import concise_text, findings_text

            stream.write((findings_text if form == "text" else concise_text)(reports, paint))
        stream.write(summary.summary(reports, selection, arguments, paint))
        return
    from waitlens_server.cli.formats import FORMATS

    stream.write(FORMATS[form](reports))
    if arguments.statistics:
        sys.stderr.write(summary.statistics(reports, Palette(sys.stderr)))
