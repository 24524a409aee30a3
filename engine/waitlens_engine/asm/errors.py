"""Why a line could not be read, and the limits that keep any input quick to read."""

from __future__ import annotations

MOST_LINES = 500_000
MOST_PASSAGES = 100_000
"""A label starts one, and so does a line that cannot be read."""
LONGEST_LINE = 20_000
"""In characters, comments aside."""
MOST_EXPANDED_LINES = 500_000
"""Of macros, repeats and includes together. A crowded line counts as several."""
DEEPEST_NESTING = 64
"""Of macros, repeats and includes together. llvm-mc allows 20 macros."""
DEEPEST_CONDITION = 1000
DEEPEST_EXPRESSION = 100


class ReadError(Exception):
    """A mistake in a line. The message is a finding's."""

    code = "syntax-error"


class UndefinedError(ReadError):
    """A symbol has no value. Its definition may stand in code that could not be read."""


class LayoutError(UndefinedError):
    """A value depends on where code lies in memory."""


class UnreadableError(ReadError):
    """The assembler may well accept the line, but something that it needs is not at hand."""

    code = "not-analysed"


class LimitError(UnreadableError):
    """Gives up the whole outermost expansion."""

    def __init__(self, excess: str, limit: int) -> None:
        super().__init__(f"{excess.format(f'{limit:,}')}, the limit, so this code is unchecked")
