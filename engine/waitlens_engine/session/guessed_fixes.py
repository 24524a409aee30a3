"""On a guessed processor, a fix or a `wait-state` error must hold for every candidate."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from waitlens_engine.asm.syntax.lexing import head_of
from waitlens_engine.base.findings import Finding, Fix
from waitlens_engine.fixes.rounds import FOR_STATES
from waitlens_engine.isa.mnemonics import is_lacking
from waitlens_engine.isa.targets import Target
from waitlens_engine.rules.report import Report

_WITHHELD = "There is no automatic fix, because it depends on the processor, which is only a guess."


def _needs_vetting(finding: Finding) -> bool:
    return bool(finding.fix) or finding.code in FOR_STATES


def agreed(findings: Sequence[Finding], candidates: Callable[[], list[Report]]) -> list[Finding]:
    """`candidates` judges the file on each processor, the guessed one first.

    A hint's fix is simply withheld: a guess is no ground for taking a wait away, and most files
    have such hints, so each would be judged many times over.
    """
    is_needed = any(finding.severity != "hint" and _needs_vetting(finding) for finding in findings)
    reports = candidates() if is_needed else []
    targets = [report.model.target for report in reports]
    by_line = [{(f.span[:2], f.code): f for f in report.findings} for report in reports]

    def vetted(finding: Finding) -> Finding:
        if finding.severity == "hint":
            return finding._replace(fix=None)
        versions = [each.get((finding.span[:2], finding.code)) for each in by_line]
        if finding.code in FOR_STATES and None in versions:
            # Most distances belong to one family, so a wrong guess would raise many false alarms.
            spared = reports[versions.index(None)].processor
            doubt = f"This holds on {finding.target}, which is only a guess, but not on {spared}."
            finding = finding._replace(severity="hint", message=f"{finding.message} {doubt}")
        if not finding.fix:
            return finding
        if fix := _fix_for_all(versions, targets):
            return finding._replace(fix=fix)
        return finding._replace(fix=None, message=f"{finding.message} {_WITHHELD}")

    return [vetted(finding) if _needs_vetting(finding) else finding for finding in findings]


def _fix_for_all(versions: Sequence[Finding | None], targets: Sequence[Target]) -> Fix | None:
    """`versions` is the finding on each target, where it has one."""
    for finding in versions:
        if (
            finding
            and finding.fix
            and all(_mends(finding, finding.fix, other) for other in versions)
            and _assembles(finding.fix, targets)
        ):
            return finding.fix
    return None


def _mends(finding: Finding, fix: Fix, other: Finding | None) -> bool:
    if other is None:
        # Only an unsafe fix may take away what this processor needs.
        return fix.safety != "unsafe"
    if other.fix is None:
        return False
    if other.fix.edits == fix.edits:
        return True
    is_same_place = [edit[:3] for edit in fix.edits] == [edit[:3] for edit in other.fix.edits]
    if not (fix.safety == "safe" and is_same_place and finding.wait and other.wait):
        return False
    return all(finding.wait.get(name, count + 1) <= count for name, count in other.wait.items())


def _assembles(fix: Fix, targets: Sequence[Target]) -> bool:
    mnemonics = {head_of(line)[0].lower() for edit in fix.edits for line in edit.lines}
    return not any(is_lacking(mnemonic, target) for mnemonic in mnemonics for target in targets)
