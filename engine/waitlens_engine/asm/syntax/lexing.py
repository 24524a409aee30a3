"""What the assembler does before it parses: it drops comments and looks at a line's first word.

Macro bodies and skipped conditions go no further, since they need not be valid as written.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.asm.errors import ReadError
from waitlens_engine.base.options import Options
from waitlens_engine.base.patterns import lazy_pattern

STRING = r'"(?:[^"\\]++|\\.)*+"'
LINE_MARKER = rf"\s*#\s*(?:line\s+)?(\d{{1,9}})\s+({STRING})"
"""What a preprocessor leaves to say where the next line came from."""

_HEAD = re.compile(rf"\s*([\w.$]+|{STRING}|)\s*")
"""The first word, and the space around it."""

MNEMONIC = r"(?i:((?:s|v|ds|t?buffer|flat|global|scratch|image)_\w++)(?![.]|[ \t]*[:=]))"
"""A word that looks like one of our instructions, and is no label or symbol."""
JUMPS = ("s_branch", "s_cbranch_", "s_call_", "s_subvector_loop_")
INSTRUCTION_FAMILIES = (
    *("s_", "v_", "ds_", "buffer_", "global_", "flat_", "scratch_", "image_"),
    *("tbuffer_", "lds_", "tensor_", "cluster_", "exp"),
)

_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"f": b"\f"}
_COMMENT_OR_QUOTE = re.compile(r"""[;"']|/[/*]""")
_COMMENT_OR_TEXT = lazy_pattern(rf"{STRING}?|'(?:[^'\\]|\\.)'|(;.*|//.*|/\*.*?\*/)|(/\*.*)")


def without_comments(line: str) -> tuple[str, bool]:
    """The line with its columns kept, and whether it leaves a `/*` open."""
    first = _COMMENT_OR_QUOTE.search(line)
    if first is None:
        return line, False
    if first[0] in (";", "//"):
        return line[: first.start()], False
    if line.lstrip().startswith("#"):
        return line, False
    kept, done, is_open = [], 0, False
    for match in _COMMENT_OR_TEXT.finditer(line, first.start()):
        if match.lastindex:
            kept += [line[done : match.start()], " " * len(match[0])]
            done, is_open = match.end(), match.lastindex == 2
    return ("".join(kept) + line[done:]).rstrip(), is_open


def after_comment(line: str) -> tuple[str, bool]:
    """Like `without_comments`, for a line that starts inside a `/*`."""
    end = line.find("*/")
    return ("", True) if end < 0 else without_comments(" " * (end + 2) + line[end + 2 :])


def head_of(code: str) -> tuple[str, str]:
    """The first word and what follows it."""
    match = _HEAD.match(code)
    assert match
    return match[1], code[match.end() :]


def assigned_in(code: str) -> str:
    """The name of the symbol that the statement assigns, if any."""
    word, rest = head_of(code)
    if word.lower() in (".set", ".equ", ".equiv"):
        return head_of(rest)[0]
    return word if rest[:1] == "=" and rest[:2] != "==" else ""


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def string_bytes(quoted: str) -> bytes:
    """With its escapes replaced. Compilers write the bytes beyond ASCII in octal."""

    def unescaped(match: re.Match[bytes]) -> bytes:
        octal, other = match.groups()
        return bytes([int(octal, 8) & 255]) if octal else _ESCAPES.get(other, other)

    return re.sub(rb"\\(?:([0-7]{1,3})|(.))", unescaped, unquoted(quoted).encode(errors="replace"))


def string_text(quoted: str) -> str:
    return string_bytes(quoted).decode(errors="replace")


def needs_preprocessor(path: str, lines: Sequence[str], options: Options) -> bool:
    """As for compilers, a capital `S` asks for it, unless it would change nothing."""
    if not path.endswith(".S"):
        return False
    return bool(options.defines or re.search(r"#|__|\\\n", "\n".join(lines)))


class Cursor:
    """Hands out the statements of some lines, without their comments."""

    __slots__ = ("is_abandoned", "line", "lines", "position")

    def __init__(self, lines: Sequence[str], position: int = 0) -> None:
        self.lines = lines
        self.position = position
        """Of the next line to read."""
        self.line = position
        """On which the latest statement starts."""
        self.is_abandoned = False

    def abandon(self) -> None:
        self.position, self.is_abandoned = len(self.lines), True

    def take(self) -> str:
        """A statement goes on after a comment that spans lines."""
        self.line = self.position
        self.position += 1
        code, is_open = without_comments(self.lines[self.line])
        return self._take_past_comment(code) if is_open else code

    def _take_past_comment(self, code: str) -> str:
        opening, is_open = self.line, True
        parts = [code] if code.strip() else []
        while is_open:
            if self.position == len(self.lines):
                self.line = opening
                raise ReadError("this comment has no `*/`, so it hides the rest of the file")
            if not parts:
                self.line = self.position
            code, is_open = after_comment(self.lines[self.position])
            if code.strip():
                parts.append(code)
            self.position += 1
        return " ".join(parts)

    def take_body(self, openers: tuple[str, ...], closers: tuple[str, ...]) -> list[str]:
        """The lines up to the closer that matches the latest statement, which has opened them."""
        opening, first, depth = self.line, self.position, 1
        body: list[str] = []
        while self.position < len(self.lines):
            code = self.take()
            word = head_of(code)[0].lower()
            depth += (word in openers) - (word in closers)
            if depth == 0:
                self.line = opening
                return body
            body += [""] * (self.line - first - len(body))
            body.append(code)
        self.line = opening
        raise ReadError(f"this has no `{closers[0]}`, so it hides the rest of the file")

    def take_text(self, closer: str) -> Sequence[str]:
        """The lines up to `closer`, as written, since they are not assembly."""
        first = self.position
        for index in range(first, len(self.lines)):
            if self.lines[index].lstrip().lower().startswith(closer):
                self.position = index + 1
                return self.lines[first:index]
        self.position = len(self.lines)
        raise ReadError(f"this has no `{closer}`, so it hides the rest of the file")
