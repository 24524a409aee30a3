"""Which processors an assembly file is for, and how that is known."""

from __future__ import annotations

import os.path
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from waitlens_engine.asm.choice import declarations
from waitlens_engine.asm.choice.declarations import Claim, NumberedLines, declared_in, notable_lines
from waitlens_engine.asm.choice.searches import LineSearch, occurs
from waitlens_engine.asm.syntax.lexing import MNEMONIC, needs_preprocessor
from waitlens_engine.base.comments import setting
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target, TargetChoice, UnknownTargetError, target_named

if TYPE_CHECKING:
    from waitlens_engine.asm.choice.guess import Guesser
    from waitlens_engine.asm.preprocessor import Preprocessed


class TargetChoices(NamedTuple):
    choices: list[TargetChoice]
    findings: list[Finding]
    foreign: bool = False
    """The file is for another architecture, or holds no code."""
    rivals: Sequence[Target] = ()
    """If the choice is a guess, the others that fit the file as well."""


# Patterns are compiled when they are needed, since most files need few of them.
_OURS = (
    r"\n[ \t]*\.(amdgcn|amdhsa|amdgpu|amd_|hsa_)|elf64-amdgpu",
    rf": *(?i:[sv]_\w+ +[sv][\d\[])|\n[ \t]*{MNEMONIC}",
)
_FOREIGN = (
    r"(?i)\n[ \t]*(\w+:[ \t]*)?(v?mov\w{0,4}|ret[lq]?|add[lqi]?|sub[lq]?|ld[rpw]?|st[rpw]|push[lq]?"
    r"|jmp|call[lq]?|xor[lq]?|bx|blr?|nop|syscall|\.(intel_syntax|arch|syntax|thumb|cpu|code\d\d))\s"
)
_UNJOINED = r"(?i)\n[ \t]*(?!exp)[a-z][a-z\d.]*[ \t]+[^\s:=;/]"
"""An instruction with operands and no `_`, which only our exports are."""
_NO_TARGET = (
    "nothing says which processor this is for; pass `--mcpu`, add a `; waitlens: mcpu=gfx942` "
    "comment, or name it in `waitlens.toml`"
)


class TargetChooser:
    """For one file, version after version."""

    def __init__(self, path: str, host: Host) -> None:
        self._path = path
        self._host = host
        self._search = LineSearch((*declarations.WORDS, "waitlens:"))
        self._includes = declarations.IncludeSearch(path, host)

    def choose(self, lines: Sequence[str], options: Options) -> TargetChoices:
        is_ours = occurs(lines, *_OURS)
        if not is_ours and _is_foreign(lines):
            return TargetChoices([], [], foreign=True)
        notable = [(number, lines[number]) for number in self._search.numbers(lines)]
        comments = [(number, line) for number, line in notable if "waitlens:" in line.lower()]
        commented = [setting(line, "mattr") for _, line in comments]
        features = ",".join(filter(None, [options.configured_features, *commented, options.mattr]))
        if claims := _demanded(comments, options):
            return self._resolved(claims, features, lines)
        declared = declared_in(notable) or self._includes.declared(notable, options.include_dirs)
        code = lines
        if len(declared) != 1 and needs_preprocessor(self._path, lines, options):
            from waitlens_engine.asm.preprocessor import preprocess

            # A C macro may spell the declaration or the code, or an `#if` choose among several.
            expanded = preprocess(self._path, lines, options, None, self._host)
            declared = _declared_after(expanded) or declared
            headers = expanded.headers.values()
            code = [*(expanded.lines or lines), *(line for each in headers for line in each.lines)]
        if claims := self._claims(declared, options):
            return self._resolved(claims, features, lines)
        if names := self._guesser.candidates(self._path, code):
            best, *rivals = (target_named(name, features) for name in names)
            return TargetChoices([TargetChoice(best, "its mnemonics", True)], [], rivals=rivals)
        if not is_ours and not occurs(lines, r"(?i)\.include"):
            return TargetChoices([], [], foreign=True)
        return TargetChoices([], [finding(Span(self._path, 0, 0, 0), "unknown-target", _NO_TARGET)])

    @cached_property
    def _guesser(self) -> Guesser:
        from waitlens_engine.asm.choice.guess import Guesser

        return Guesser()

    def _claims(self, declared: list[Claim], options: Options) -> list[Claim]:
        if options.configured_processors:
            origin = os.path.basename(options.configured_in) or "the settings"
            configured = [Claim(name, origin) for name in options.configured_processors]
            return _reconciled(configured, declared)
        if claims := declared or declarations.named_in(self._path):
            return claims
        default = options.default_processor
        return [Claim(default, "the editor's default")] if default else []

    def _resolved(self, claims: list[Claim], features: str, lines: Sequence[str]) -> TargetChoices:
        choices: dict[Target, TargetChoice] = {}
        findings = []
        for processor, origin, line in claims:
            try:
                target = target_named(processor, features)
            except UnknownTargetError as error:
                span = Span(self._path, line, 0, len(lines[line]))
                findings.append(finding(span, "unknown-target", f"{error} (from {origin})"))
            else:
                choices.setdefault(target, TargetChoice(target, origin))
        return TargetChoices(list(choices.values()), findings)


def _is_foreign(lines: Sequence[str]) -> bool:
    """Of a text with no sign of being ours. A macro's call may look like any instruction."""
    if occurs(lines, _FOREIGN):
        return True
    return occurs(lines, _UNJOINED) and not occurs(lines, r"[.#]include|\.macro|#define")


def _declared_after(expanded: Preprocessed) -> list[Claim]:
    return declared_in(notable_lines(expanded.lines)) or [
        Claim(claim.processor, f"{claim.origin} of {os.path.basename(header.path)}")
        for header in expanded.headers.values()
        for claim in declared_in(notable_lines(header.lines))
    ]


def _demanded(comments: NumberedLines, options: Options) -> list[Claim]:
    """A flag or a comment speaks of this very file, so it overrules what the file declares."""
    if options.mcpu:
        return [Claim(options.mcpu, "--mcpu")]
    return [
        Claim(name, f"the comment on line {number + 1}", number)
        for number, line in comments
        for name in (setting(line, "mcpu") or "").split(",")
        if name
    ]


def _reconciled(configured: list[Claim], declared: list[Claim]) -> list[Claim]:
    """Settings speak of a whole folder. A file that contradicts them is checked for both."""
    spellings = {claim.processor.partition(":")[0]: claim.processor for claim in declared}
    if spellings.keys().isdisjoint(claim.processor.partition(":")[0] for claim in configured):
        return declared + configured
    # A declaration may add features, such as `:xnack+`, to a processor that the settings name.
    return [Claim(spellings.get(name, name), origin) for name, origin, _ in configured]
