"""The edits that the benchmark types into the real server."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from bench.editor import Editor, editing

_PLACES = 5
_LOAD = re.compile(r"(?i)\s*(\$\w+ = )?(ds_(read|load)|(global|buffer)_load)")
_SYMBOL = re.compile(r"\.set \w+, *(?=\d)")


def typed_waits(
    waitlens: Sequence[str], path: Path, after_line: Callable[[], None]
) -> tuple[float, float, float]:
    """Types a wait above loads all over the file. Gives the median keystroke, hover and hints."""
    wait = "    S_WAITCNT 3952" if path.suffix == ".mir" else "s_waitcnt vmcnt(0)"
    keystrokes, hovers, hints = [], [], []
    with editing(waitlens, path) as editor:
        for line in reversed(loads_in(path)):
            keystrokes += _typed_line(editor, line, wait)
            # Each is the first question after an edit, so neither warms a cache for the other.
            hints.append(editor.hints(line))
            keystrokes.append(editor.type(line, len(wait), " "))
            hovers.append(editor.hover(line + 1, 8))
            after_line()
    return median(keystrokes), median(hovers), median(hints)


def mixed_edits(editor: Editor, path: Path) -> Iterator[list[float]]:
    """Edits that change more than their own line. Gives the seconds of each line's keys."""
    for number, line in enumerate(loads_in(path)[::-2]):
        if path.suffix == ".mir":
            block = f"bb.{9000 + number}"
            texts = [f"  {block}:", f"    S_CBRANCH_SCC1 %{block}, implicit $scc"]
        else:
            texts = [f"label_{number}:", f"s_cbranch_scc1 label_{number}"]
        for text in texts:
            yield _typed_line(editor, line, text)
    yield list(_edits_at_the_top(editor, path))


def _edits_at_the_top(editor: Editor, path: Path) -> Iterator[float]:
    """Changes the first symbol's value and changes it back, then types a new line above it."""
    lines = _lines_of(path)
    for number, line in enumerate(lines):
        if symbol := _SYMBOL.match(line):
            digit = line[symbol.end()]
            yield editor.type(number, symbol.end(), "2" if digit == "0" else "0", replaced=1)
            yield editor.type(number, symbol.end(), digit, replaced=1)
            break
    yield from _typed_line(editor, 1, "# A note." if path.suffix == ".mir" else ".set fresh, 4")


def _typed_line(editor: Editor, line: int, text: str) -> list[float]:
    opening = editor.type(line, 0, "\n")
    return [opening, *(editor.type(line, column, key) for column, key in enumerate(text))]


def loads_in(path: Path) -> list[int]:
    """The lines of a few loads, spread evenly over the file."""
    loads = [number for number, line in enumerate(_lines_of(path)) if _LOAD.match(line)]
    if not loads:
        raise SystemExit(f"{path}: has no load to type beside")
    return [loads[len(loads) * (2 * n + 1) // (2 * _PLACES)] for n in range(_PLACES)]


def _lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").split("\n")
