"""FileCheck's patterns: text with `{{expressions}}` and `[[variables]]` in it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple

_PIECE = lazy_pattern(
    r"\{\{(.*?\}*)\}\}|\[\[(?!\[)((?:\\.|\[[^]]*\]+?|[^]\\[])*+)\]\]|\{\{|\[\[(?!\[)"
)
_VARIABLE = lazy_pattern(r"(\$?[A-Za-z_]\w*)(?::(.*))?")
_NUMERIC = lazy_pattern(
    r"# *(?:%(?P<format>[udxX]) *(?:,|$))? *(?:(?P<name>\$?[A-Za-z_]\w*) *:)? *"
    r"(?P<sum>[-+]? *\$?\w+(?: *[-+] *\$?\w+)*)? *"
)
_TERM = lazy_pattern(r"([-+]?) *(\$?\w+)")
_DIGITS = {"u": "[0-9]+", "d": "-?[0-9]+", "x": "[0-9a-f]+", "X": "[0-9A-F]+"}
_POSIX_TOKEN = lazy_pattern(r"\[\[:[<>]:\]\]|\[\^?\]?(?:\[:\w+:\]|[^]])*\]|\\.|\{\d+(?:,\d*)?\}|.")
_POSIX_EQUIVALENTS = {"(": "(?:", "^": r"(?:^|\G)", "[[:<:]]": r"\m", "[[:>:]]": r"\M"}
_STARTS = ("", "(", "|", "^")


class PatternPiece(NamedTuple):
    kind: Literal["text", "expression", "use", "sum"]
    value: str
    """The text, an expression in Python's dialect, a variable's name, or a sum of numbers."""
    defines: str = ""
    """The variable that takes what it matches. The name of a number starts with `#`."""
    format: str = "u"


class CheckPattern(NamedTuple):
    pieces: tuple[PatternPiece, ...] = ()
    uses: tuple[str, ...] = ()
    """The variables that earlier directives must define."""
    definitions: tuple[str, ...] = ()
    error: str = ""
    """Why FileCheck refuses it, if it does."""
    unread: str = ""
    """The piece that is beyond this reader, if one is."""


class _RefusedError(Exception):
    """Its argument says why FileCheck refuses the pattern."""


@lru_cache(maxsize=16384)
def parsed(text: str) -> CheckPattern:
    pieces: list[PatternPiece] = []
    done = 0
    for found in _PIECE.finditer(text):
        try:
            piece = _piece(found)
        except _RefusedError as error:
            return CheckPattern(error=str(error))
        if piece is None:
            return CheckPattern(unread=found[0])
        pieces += [PatternPiece("text", text[done : found.start()]), piece]
        done = found.end()
    pieces.append(PatternPiece("text", text[done:]))
    uses: list[str] = []
    definitions: list[str] = []
    for piece in pieces:
        uses += [name for name in _used_by(piece) if name not in definitions or name[0] == "#"]
        definitions += [piece.defines] if piece.defines else []
    return CheckPattern(tuple(pieces), tuple(uses), tuple(definitions))


def split_words(text: str) -> list[str]:
    """A blank inside an expression or a variable parts no words."""
    masked = _PIECE.sub(lambda piece: "x" * len(piece[0]), text)
    return [text[word.start() : word.end()] for word in re.finditer(r"\S+", masked)]


def expression_of(pattern: CheckPattern, variables: Mapping[str, str]) -> str:
    """Each definition becomes a group, in order. `variables` must have all that it uses."""
    parts = []
    groups: dict[str, int] = {}
    count = 0
    for piece in pattern.pieces:
        if piece.kind == "expression":
            part = piece.value
        elif piece.kind == "sum":
            part = format(_sum(piece.value, variables), piece.format.replace("u", "d"))
        elif piece.kind == "use" and piece.value in groups:
            part = rf"\{groups[piece.value]}"
        else:
            part = re.escape(piece.value if piece.kind == "text" else variables[piece.value])
        if piece.defines:
            groups[piece.defines] = count = count + 1
        parts.append(
            f"({part})" if piece.defines else part if piece.kind == "text" else f"(?:{part})"
        )
    return "".join(parts)


def captured(pattern: CheckPattern, groups: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """The value of each variable that a match defines. A number is kept in decimal."""
    defining = (piece for piece in pattern.pieces if piece.defines)
    return tuple(
        (piece.defines, str(int(value[:20], 16)) if piece.format in "xX" else value)
        for piece, value in zip(defining, groups, strict=True)
    )


def _piece(found: re.Match[str]) -> PatternPiece | None:
    expression, variable = found.groups()
    if expression is not None:
        return _expression(expression)
    if variable is None:
        raise _RefusedError(f"`{found[0]}` is never closed")
    if named := _VARIABLE.fullmatch(variable):
        if named[2] is None:
            return PatternPiece("use", named[1])
        piece = _expression(named[2]) if named[2] else PatternPiece("expression", "")
        return piece and piece._replace(defines=named[1])
    if number := _NUMERIC.fullmatch(variable):
        name, form = f"#{number['name']}" if number["name"] else "", number["format"] or "u"
        if number["sum"]:
            return PatternPiece("sum", number["sum"], name, form)
        return PatternPiece("expression", _DIGITS[form], name, form)
    if variable.startswith(("#", "@")):
        return None
    raise _RefusedError(f"`{found[0]}` names no variable")


def _expression(posix: str) -> PatternPiece | None:
    """A backslash makes any character literal, and none is special between brackets."""
    parts = []
    depth, previous = 0, ""
    for token in _POSIX_TOKEN.findall(posix):
        repeats = token in "*+?" or (token[0] == "{" and len(token) > 1)
        depth += (token == "(") - (token == ")")
        is_empty = token in "|)" and previous in ("", "(", "|") and previous + token != "()"
        if (
            depth < 0
            or token in ("[", "\\")
            or is_empty
            or (repeats and previous in (*_STARTS, "*"))
        ):
            raise _RefusedError(f"`{posix}` is not a valid regular expression")
        if re.fullmatch(r"\\[1-9]", token):
            return None
        parts.append(token if repeats else _translated(token))
        previous = "*" if repeats else token
    if depth or previous in ("", "|"):
        raise _RefusedError(f"`{posix or '{{}}'}` is not a valid regular expression")
    return PatternPiece("expression", "".join(parts))


def _translated(token: str) -> str:
    if token in _POSIX_EQUIVALENTS or token in ".$|)":
        return _POSIX_EQUIVALENTS.get(token, token)
    if token[0] != "[":
        return re.escape(token[-1])
    members = token[1:-1].replace("\\", "\\\\")
    return rf"(?:(?!\n)[{members}])" if members[0] == "^" else f"[{members}]"


def _used_by(piece: PatternPiece) -> list[str]:
    if piece.kind == "sum":
        return [f"#{term}" for _, term in _TERM.findall(piece.value) if not term[0].isdigit()]
    return [piece.value] if piece.kind == "use" else []


def _sum(text: str, variables: Mapping[str, str]) -> int:
    """Raises `ValueError` for a term that is no number."""
    terms = ((sign, variables.get(f"#{term}", term)) for sign, term in _TERM.findall(text))
    return sum(
        int(term, 16 if "x" in term else 10) * (-1 if sign == "-" else 1) for sign, term in terms
    )
