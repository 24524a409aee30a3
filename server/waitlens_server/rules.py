"""Which rules are reported."""

from __future__ import annotations

from collections.abc import Iterable

from waitlens_engine.base.findings import SEVERITIES, Finding
from waitlens_engine.base.silences import UNCHECKED, with_kin
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.view import Analysis

__all__ = [
    "NAME_THE_PROCESSOR",
    "UNCHECKED",
    "Rules",
    "guess_note",
    "guess_of",
    "known_codes",
    "nearest",
    "new_error",
    "reported",
]

NAME_THE_PROCESSOR = "Name the processor with `--mcpu` or in waitlens.toml."


class Rules(NamedTuple):
    select: frozenset[str] | None = None
    """None stands for every rule."""
    ignore: frozenset[str] = frozenset()

    def wants(self, code: str) -> bool:
        is_selected = self.select is None or code in self.select or code in UNCHECKED
        return is_selected and code not in self.ignore

    def overridden_by(self, other: Rules) -> Rules:
        """A new selection starts afresh; ignored codes add up."""
        return other if other.select is not None else Rules(self.select, self.ignore | other.ignore)


def reported(analysis: Analysis, rules: Rules) -> list[Finding]:
    """The wanted findings. One that holds on only some of the file's processors names them."""
    wanted = set(filter(rules.wants, SEVERITIES))
    findings = list(analysis.findings)
    if len(wanted) < len(SEVERITIES):
        findings = [finding for finding in findings if finding.code in wanted]
    processors = {choice.target.name for choice in analysis.targets}
    if len(processors) < 2:
        return findings
    return [_with_processors(finding, processors) for finding in findings]


def _with_processors(finding: Finding, processors: set[str]) -> Finding:
    names = finding.target.replace(",", " ").split()
    if processors <= set(names) or all(name in finding.message for name in names):
        return finding
    return finding._replace(message=f"{finding.message} (on {', '.join(names)})")


def guess_of(analysis: Analysis) -> str:
    """Such as "gfx942 from its mnemonics", or "" if the processor is known."""
    guesses = (choice for choice in analysis.targets if choice.is_guess)
    return ", ".join(f"{choice.target.name} from {choice.origin}" for choice in guesses)


def guess_note(path: str, guess: str) -> list[Finding]:
    """A guess as a note, for a list of findings. It is no rule, so nothing silences it."""
    message = f"Guessed {guess}. {NAME_THE_PROCESSOR}"
    target = guess.partition(" ")[0]
    note = Finding(Span(path, 0, 0, 0), "guessed-target", "note", message, target=target)
    return [note] if guess else []


def new_error(before: Iterable[Finding], after: Iterable[Finding]) -> str | None:
    """The code of a kind of error that a change brought in."""
    errors = {finding.code for finding in after if finding.severity == "error"}
    return min(errors - {finding.code for finding in before}, default=None)


def known_codes(codes: Iterable[str]) -> frozenset[str]:
    """`all` stands for every code. Raises `ValueError` for one that does not exist."""
    names = frozenset(codes)
    for name in sorted(names - {"all", *SEVERITIES}):
        raise ValueError(f"unknown rule `{name}`; {nearest(name, SEVERITIES)}")
    return frozenset(SEVERITIES) if "all" in names else with_kin(names)


def nearest(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    (match,) = get_close_matches(name, list(known), n=1, cutoff=0)
    return f"the nearest known one is `{match}`"
