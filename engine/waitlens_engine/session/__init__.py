"""The way into the engine: one file, analysed version after version."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from waitlens_engine.base.findings import finding
from waitlens_engine.base.options import CancelledError, Host, Options
from waitlens_engine.base.silences import Silences, forget_comments
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.ide.view import Analysis
from waitlens_engine.session.comments import with_comments_applied

if TYPE_CHECKING:
    from waitlens_engine.session.renumbering import Renumbered

LanguageName: TypeAlias = Literal["asm", "mir", "llvm-ir"]


class Language(Protocol):
    """Keeps what one version leaves for the next."""

    def analyze(self, lines: Sequence[str], options: Options) -> Analysis: ...

    def fixes(
        self, lines: Sequence[str], options: Options, wanted: Callable[[str], bool], unsafe: bool
    ) -> list[Edit]: ...


class Session:
    """For one thread at a time. Results never depend on the versions that went before."""

    def __init__(self, path: str, host: Host, language: LanguageName) -> None:
        self._path = path
        self._host = host
        self._language = _language_named(language)(path, host)

    def move_to(self, path: str) -> None:
        """Goes on with another file of assembly. The analyses so far must no longer be used."""
        from waitlens_engine.session.assembly import AssemblyLanguage

        if not isinstance(self._language, AssemblyLanguage):
            raise ValueError("only assembly goes on from one file to another")
        self._path = path
        self._language.move_to(path)
        forget_comments(self._host)

    def analyze(self, lines: Sequence[str], options: Options) -> Analysis:
        """`lines` have no line ends, and must not change afterwards."""
        try:
            analysis = self._language.analyze(lines, options)
            silences = Silences(self._path, lines, self._host)
            return with_comments_applied(analysis, self._path, silences)
        except CancelledError:
            raise
        except Exception as error:
            failed = Analysis()
            message = f"waitlens failed here, so the file is unchecked: {error!r}"
            failed.findings = [finding(Span(self._path, 0, 0, 0), "internal-error", message)]
            return failed

    def fixes(
        self, lines: Sequence[str], options: Options, wanted: Callable[[str], bool], unsafe: bool
    ) -> list[Edit]:
        """Edits to this file that fix all the findings whose codes are wanted, proved together."""
        return self._language.fixes(lines, options, wanted, unsafe)

    def renumber(
        self, lines: Sequence[str], options: Options, only: range | None = None
    ) -> Renumbered:
        """Gives the waits of assembly, or those on these lines, their weakest safe counts."""
        from waitlens_engine.session.assembly import AssemblyLanguage

        if not isinstance(self._language, AssemblyLanguage):
            raise ValueError("only the waits of assembly are renumbered")
        return self._language.renumber(lines, options, only)


def _language_named(language: LanguageName) -> Callable[[str, Host], Language]:
    # Imported late: a check of one small file should not pay for the other languages.
    if language == "mir":
        from waitlens_engine.session.mir import MirLanguage

        return MirLanguage
    if language == "llvm-ir":
        from waitlens_engine.session.llvm_ir import LlvmIrLanguage

        return LlvmIrLanguage
    from waitlens_engine.session.assembly import AssemblyLanguage

    return AssemblyLanguage
