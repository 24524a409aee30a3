"""Comments that speak to waitlens, such as `; waitlens: mcpu=gfx942`, in any of its languages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from waitlens_engine.base.tuples import NamedTuple

KEYS = ("ignore", "off", "on", "mcpu", "mattr")

# A list may have spaces. It ends at another directive, or at the plain words of a reason.
_ITEM = r"""(?xi)
    \b(?P<list>ignore) \s* \[ (?P<codes>[^][]*) \]
  | \b(?P<setting>mcpu|mattr) \s* = \s* (?P<value> [\w:+.-]*+ (?:
        (?: \s*,\s* (?= \w*\d | [-+]\w | \w++ \s* (?:,|$) ) | \s+ (?= gfx\d ) | ,(?!\w+[=[]) )
        [\w:+.-]*+
    )*)
"""
# Words may not follow, or "waitlens: off by one" would silence the rest of the file.
_SWITCH = r"(?i)\s*(?P<list>off|on)(?:\s*\[(?P<codes>[^][]*)\])?(?=\s*$|\s*[(:;,#/*]|\s+-)"
_LINES_IN_A_SEARCH = 256


class Directive(NamedTuple):
    key: str
    """One of `KEYS`."""
    values: tuple[str, ...]
    """Rule codes, processors or features."""
    start: int
    end: int


class Comment(NamedTuple):
    directives: tuple[Directive, ...]
    start: int
    """The column after `waitlens:`."""
    stands_alone: bool
    """Nothing but a comment mark comes before `waitlens:` on its line."""
    is_addressed: bool
    """`waitlens:` opens a comment, and so is no mention in the middle of a sentence."""


def comment_on(line: str) -> Comment | None:
    tag = re.search("(?i)waitlens:", line)
    if not tag or not _is_in_comment(line, tag.start()):
        return None
    matches = [re.compile(_SWITCH).match(line, tag.end())]
    matches += re.compile(_ITEM).finditer(line, tag.end())
    opening = line[: tag.start()].rstrip()
    return Comment(
        tuple(_directive(match) for match in matches if match),
        tag.end(),
        stands_alone=not opening.strip(" \t;/#*"),
        is_addressed=opening.endswith((";", "//", "#", "/*")),
    )


def setting(line: str, key: str) -> str | None:
    """The value of `key=value`, with no spaces, if the line gives one."""
    comment = comment_on(line)
    found = [each for each in comment.directives if each.key == key] if comment else []
    return ",".join(found[0].values) if found else None


def lines_naming_us(lines: Sequence[str]) -> Iterator[int]:
    """The numbers of the lines that may hold a comment for waitlens, even a misspelled one."""
    # One search of many lines is far quicker than one of each, if their text stays in the cache.
    for first in range(0, len(lines), _LINES_IN_A_SEARCH):
        some = lines[first : first + _LINES_IN_A_SEARCH]
        if "lens" in "\n".join(some).lower():
            yield from (at for at, line in enumerate(some, first) if "lens" in line.lower())


def _is_in_comment(line: str, column: int) -> bool:
    """A mark inside a string starts no comment."""
    tokens = re.finditer(r'"(?:[^"\\]|\\.)*"?|;|//|#|/\*', line)
    return any(token[0][0] != '"' and token.start() < column for token in tokens)


def _directive(match: re.Match[str]) -> Directive:
    group = "list" if match["list"] else "setting"
    values = (match["codes"] or "") if match["list"] else match["value"].rstrip(".")
    names = tuple(values.lower().replace(",", " ").split())
    return Directive(match[group].lower(), names, match.start(group), match.end())
