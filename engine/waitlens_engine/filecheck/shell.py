"""The part of lit's shell language that RUN lines use: pipes, redirections and flags."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple

_TOKEN = lazy_pattern(r"""\|\||&&|[|;]|[\d&]?>>?(?:&\d)?|<|(?:[^\s|;'"&<>]|'[^']*'|"[^"]*")+""")
_QUOTED = lazy_pattern(r"""'([^']*)'|"([^"]*)\"""")
_REDIRECTION = lazy_pattern(r"[\d&]?>>?|<")
_ASSIGNMENT = lazy_pattern(r"\w+=")
_PIPELINE_ENDS = (";", "&&", "||", "%{", "%}")
_TAKE_A_VALUE = frozenset(
    {
        *("mcpu", "mtriple", "march", "mattr", "run-pass", "passes", "o", "x", "filetype"),
        *("start-before", "start-after", "stop-before", "stop-after", "debug-counter"),
        *("check-prefix", "check-prefixes", "implicit-check-not", "comment-prefixes"),
        *("input-file", "dump-input", "dump-input-context", "dump-input-filter"),
    }
)


class Command(NamedTuple):
    line: int
    program: str
    flags: tuple[tuple[str, str], ...]
    """Each without its dashes, and with its value if it has one."""
    files: tuple[str, ...]
    stdin: str = ""
    stdout: str = ""
    merges_errors: bool = False
    is_negated: bool = False

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.flags if name in names]

    def last(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def switch(self, name: str) -> bool | None:
        """The value of a flag that is on or off, or None if it is not given."""
        value = self.last(name)
        return None if value is None else value.lower() not in ("0", "false")


def pipelines(line: int, text: str) -> Iterator[list[Command]]:
    """Both arms of a `%if` count, since either may run."""
    pipeline: list[list[str]] = [[]]
    for token in [*_TOKEN.findall(text), ";"]:
        if token in _PIPELINE_ENDS:
            yield [_command(line, tokens) for tokens in pipeline if tokens]
            pipeline = [[]]
        elif token == "|":
            pipeline.append([])
        else:
            pipeline[-1].append(token)


def _command(line: int, tokens: list[str]) -> Command:
    words, redirections = [], {}
    rest = iter(tokens)
    for token in rest:
        if _REDIRECTION.fullmatch(token):
            redirections[token.replace(">>", ">")] = _unquoted(next(rest, ""))
        elif token != "2>&1":
            words.append(_unquoted(token))
    start = _program_index(words)
    flags, files = [], []
    rest = iter(words[start + 1 :])
    for word in rest:
        if word.startswith("-") and word != "-":
            name, equals, value = word.lstrip("-").partition("=")
            flags.append((name, value if equals or name not in _TAKE_A_VALUE else next(rest, "")))
        else:
            files.append(word)
    return Command(
        line,
        "".join(words[start : start + 1]).rpartition("/")[2],
        tuple(flags),
        tuple(files),
        stdin=redirections.get("<", ""),
        stdout=next((redirections[key] for key in (">", "1>", "&>") if key in redirections), ""),
        merges_errors="2>&1" in tokens or "&>" in redirections,
        is_negated=words[:start].count("not") % 2 == 1,
    )


def _program_index(words: list[str]) -> int:
    """Skips `not` and `env`, with their arguments."""
    index = 0
    while index < len(words):
        word = words[index]
        if word not in ("not", "env") and not word.startswith("-") and not _ASSIGNMENT.match(word):
            break
        index += 2 if word == "-u" else 1
    return index


def _unquoted(token: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", token)
