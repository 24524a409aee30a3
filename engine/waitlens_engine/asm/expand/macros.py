"""Macros: their parameters, how a call is cut into arguments, and substitution in their bodies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from waitlens_engine.asm.errors import LONGEST_LINE, LimitError, ReadError
from waitlens_engine.asm.program import Origin
from waitlens_engine.asm.syntax.lexing import STRING, head_of, unquoted
from waitlens_engine.asm.syntax.operand_parser import shortened
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple

Evaluate = Callable[[str], int]

_TOKEN = lazy_pattern(rf"\s+|{STRING}|'(?:[^'\\]|\\.)'|[\w.$@]+|[=!<>]=|.")
_OPERATORS = frozenset([*"+-~/*.|^&!<>", "==", "!=", "<=", ">="])
_NAMED = lazy_pattern(r"\s*([A-Za-z_.$][\w.$]*)\s*=(?!=)\s*")
_PARAMETER = lazy_pattern(r"[\s,]*([\w.$]+)(?:\s*:\s*(\w+))?(\s*=\s*)?")
_QUOTED = lazy_pattern(r"<((?:[^>!]|!.)*)>\s*")
_REFERENCE = lazy_pattern(r"\\(\(\)|[@+]|[\w.$]+)")
_ALTERNATE_REFERENCE = lazy_pattern(r"\\(\(\)|[@+]|[\w.$]+&?)|[\w.$]+&?")


class Body(NamedTuple):
    """Lines without their comments, and where the first one stands."""

    lines: Sequence[str]
    origin: Origin
    first: int


class Parameter(NamedTuple):
    name: str
    qualifier: str
    default: str


class Macro:
    __slots__ = ("bare_names", "body", "name", "parameters", "references")

    def __init__(self, header: str, body: Body) -> None:
        self.name, rest = head_of(header)
        if not self.name:
            raise ReadError("`.macro` needs a name")
        self.parameters = list(_parameters(rest))
        self.body = body
        self.references = references_in(body.lines)
        # Under `.altmacro`, LLVM 19 began to replace a parameter that has no backslash. A body
        # that writes one with a backslash was made for the older rule, or reads alike under both.
        self.bare_names = {parameter.name for parameter in self.parameters} - self.references

    def bind(self, call: str, evaluate: Evaluate | None) -> dict[str, str]:
        """Each parameter's text. `evaluate` is given under `.altmacro`."""
        values = {parameter.name: parameter.default for parameter in self.parameters}
        scanner, position = _Scanner(call, evaluate), 0
        while scanner.has_more():
            parameter = self._parameter_for(scanner.take_name(), position)
            text = scanner.take_rest() if parameter.qualifier == "vararg" else scanner.take()
            if text is not None:
                values[parameter.name] = text
            position += 1
        for parameter in self.parameters:
            if parameter.qualifier == "req" and not values[parameter.name]:
                raise ReadError(f"`{self.name}` needs a value for `{parameter.name}`")
        return values

    def _parameter_for(self, name: str, position: int) -> Parameter:
        if not name and position < len(self.parameters):
            return self.parameters[position]
        for parameter in self.parameters:
            if parameter.name == name:
                return parameter
        if name:
            raise ReadError(f"`{self.name}` has no parameter `{name}`")
        raise ReadError(f"too many arguments: `{self.name}` takes {len(self.parameters)}")


def references_in(lines: Sequence[str]) -> set[str]:
    """What follows each backslash."""
    return set(_REFERENCE.findall("\n".join(lines)))


def split_arguments(text: str, evaluate: Evaluate | None) -> list[str]:
    scanner, arguments = _Scanner(text, evaluate), []
    while scanner.has_more():
        arguments.append(scanner.take() or "")
    return arguments


def substitute(
    lines: Sequence[str], values: Mapping[str, str], bare_names: set[str] | None = None
) -> list[str]:
    """`bare_names` is given under `.altmacro`, where they need no backslash and `&` joins."""
    longest = max(map(len, values.values()), default=0)

    def replacement(match: re.Match[str]) -> str:
        name = (match[1] or match[0]).removesuffix("&")
        if name == "()":
            return ""
        return values.get(name, match[0]) if match[1] or name in (bare_names or ()) else match[0]

    def substituted(line: str) -> str:
        if longest * (len(line) if bare_names else line.count("\\")) > 100 * LONGEST_LINE:
            raise LimitError("a line grows past {} characters", LONGEST_LINE)
        return pattern.sub(replacement, line)

    pattern = _REFERENCE if bare_names is None else _ALTERNATE_REFERENCE
    return [substituted(line) if bare_names or "\\" in line else line for line in lines]


def _parameters(text: str) -> Iterator[Parameter]:
    position, text = 0, text.rstrip(", \t")
    while position < len(text):
        match = _PARAMETER.match(text, position)
        if match is None or match[2] not in (None, "req", "vararg"):
            raise ReadError(f"`{shortened(text[position:])}` is not a macro's parameter")
        scanner = _Scanner(text, None, match.end())
        default = scanner.take() if match[3] else ""
        position = scanner.position
        yield Parameter(match[1], match[2] or "", default or "")


class _Scanner:
    """Commas part arguments, and so does a space that has no operator beside it."""

    def __init__(self, text: str, evaluate: Evaluate | None, position: int = 0) -> None:
        self._text = text.rstrip()
        self._evaluate = evaluate
        self.position = position

    def has_more(self) -> bool:
        while self._text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.position < len(self._text)

    def take_name(self) -> str:
        """Of `name=`, if that comes next."""
        match = _NAMED.match(self._text, self.position)
        if match is None:
            return ""
        self.position = match.end()
        return match[1]

    def take_rest(self) -> str:
        rest, self.position = self._text[self.position :], len(self._text)
        return rest

    def take(self) -> str | None:
        """The next argument and the comma after it. None if it is left out."""
        argument: str | None
        if self._evaluate and self._text.startswith("%", self.position):
            self.position += 1
            argument = str(self._evaluate("".join(self._take_tokens(_OPERATORS | {"%"}))))
        elif self._evaluate and (quoted := _QUOTED.match(self._text, self.position)):
            self.position = quoted.end()
            argument = re.sub(r"!(.)", r"\1", quoted[1])
        else:
            tokens = self._take_tokens(_OPERATORS)
            argument = "".join(map(unquoted, tokens)) if tokens else None
        self.position += self._text.startswith(",", self.position)
        return argument

    def _take_tokens(self, operators: frozenset[str]) -> list[str]:
        tokens: list[str] = []
        depth, after_space = 0, False
        for match in _TOKEN.finditer(self._text, self.position):
            token = match[0]
            if depth == 0 and token.isspace():
                after_space = bool(tokens) and tokens[-1] not in operators
                continue
            if depth == 0 and (token == "," or (after_space and token not in operators)):
                self.position = match.start()
                return tokens
            depth = max(0, depth + (token == "(") - (token == ")"))
            after_space = False
            tokens.append(token)
        if depth:
            raise ReadError("a `(` has no `)`")
        self.position = len(self._text)
        return tokens
