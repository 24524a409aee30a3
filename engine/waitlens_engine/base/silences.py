"""Which findings comments silence: `ignore[CODE]` on a line, `off` and `on` for a region."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

from waitlens_engine.base.changes import change_between
from waitlens_engine.base.comments import Comment, comment_on, lines_naming_us
from waitlens_engine.base.findings import SEVERITIES, Finding
from waitlens_engine.base.options import Host
from waitlens_engine.base.source import Span, split_lines

UNCHECKED = frozenset({"not-analysed", "unknown-target", "syntax-error", "internal-error"})
"""These say that code went unchecked, so selecting other rules does not silence them."""

_MILDER_FORMS = {"missing-wait": "timing-only", "wait-state": "missing-workaround"}
_EVERY_CODE = frozenset(SEVERITIES) - {"bad-directive", "internal-error"}


def with_kin(codes: Iterable[str]) -> frozenset[str]:
    """To name a rule is to name its milder form too."""
    named = frozenset(codes)
    return named | {milder for code, milder in _MILDER_FORMS.items() if code in named}


class FileComments:
    """The comments of one file, and the lines that each of them covers."""

    def __init__(self, lines: Sequence[str], mentions: list[int]) -> None:
        """`mentions` are the lines that may hold a comment for waitlens."""
        self.lines = lines
        self.mentions = mentions
        self.comments = {n: comment for n in self.mentions if (comment := comment_on(lines[n]))}
        self._region_starts = [0]
        self._region_codes = [frozenset[str]()]
        for number, comment in self.comments.items():
            self._switch(number, comment)

    def switched_off(self, line: int) -> frozenset[str]:
        return self._region_codes[bisect_right(self._region_starts, line) - 1]

    def ignores(self, line: int) -> Iterator[tuple[int, str]]:
        """Each code that is ignored here, with the line of its comment.

        A comment with a line to itself covers the next one, since a CHECK line can hold none.
        """
        number = line
        while True:
            comment = self.comments.get(number)
            if number < line and not (comment and comment.stands_alone):
                return
            for directive in comment.directives if comment else ():
                if directive.key == "ignore":
                    yield from ((number, code) for code in directive.values)
            number -= 1

    def _switch(self, number: int, comment: Comment) -> None:
        for key, codes, _, _ in comment.directives:
            if key in ("off", "on"):
                before = self._region_codes[-1]
                named = with_kin(codes) or (_EVERY_CODE if key == "off" else before)
                self._region_starts.append(number)
                self._region_codes.append(before | named if key == "off" else before - named)


_latest: WeakKeyDictionary[Host, dict[str, FileComments]] = WeakKeyDictionary()
"""The last version of each file. It goes with its host, and so with its session."""


def forget_comments(host: Host) -> None:
    _latest.pop(host, None)


class Silences:
    """The comments of one version of a file, and of its includes, which are read on demand."""

    def __init__(self, root: str, lines: Sequence[str], host: Host) -> None:
        self._root = root
        self._host = host
        self._files = {root: self._comments(root, lines)}

    def covers(self, finding: Finding) -> bool:
        """A comment in a macro's body holds for every call."""
        is_off = (finding.code in self.of(s.path).switched_off(s.line) for s in _spans(finding))
        return any(is_off) or any(self.ignores_of(finding))

    def is_off(self, line: int) -> bool:
        """Whether this line of the root is in a region where every rule is off."""
        return self._files[self._root].switched_off(line) >= _EVERY_CODE

    def ignores_of(self, finding: Finding) -> Iterator[tuple[str, int, str]]:
        """The path, line and code of each `ignore` that silences the finding."""
        for span in _spans(finding):
            for line, code in self.of(span.path).ignores(span.line):
                if finding.code in with_kin([code]):
                    yield span.path, line, code

    def of(self, path: str) -> FileComments:
        if path not in self._files:
            try:
                lines = split_lines(self._host.read(path))
            except OSError:
                lines = []
            self._files[path] = self._comments(path, lines)
        return self._files[path]

    def _comments(self, path: str, lines: Sequence[str]) -> FileComments:
        latest = _latest.setdefault(self._host, {})
        before = latest.get(path)
        if before is None or before.lines is not lines:
            mentions = _mentions_since(before, lines) if before else list(lines_naming_us(lines))
            latest[path] = FileComments(lines, mentions)
        return latest[path]


def _mentions_since(before: FileComments, lines: Sequence[str]) -> list[int]:
    """Only the lines that differ from the earlier version's are searched."""
    first, old_stop, new_stop = change_between(before.lines, lines)
    return [
        *(number for number in before.mentions if number < first),
        *(first + number for number in lines_naming_us(lines[first:new_stop])),
        *(number + new_stop - old_stop for number in before.mentions if number >= old_stop),
    ]


def _spans(finding: Finding) -> Sequence[Span]:
    return (finding.span, finding.body) if finding.body else (finding.span,)
