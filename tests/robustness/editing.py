"""Holds a session that sees version after version of a file against a fresh one."""

import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from asm.reading import Files
from robustness.watchdog import note_progress
from waitlens_engine.base.changes import LineChange
from waitlens_engine.base.options import CancelledError
from waitlens_engine.base.source import edit_lines
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.session import Session

PATHS = {"asm": "k.s", "mir": "k.mir", "llvm-ir": "k.ll"}
SCREEN_LINES = 80


class Buffer(Files):
    """A file in an editor, whose tree is edited with each change."""

    def __init__(self, lines, language, options):
        super().__init__()
        self.path, self.options = PATHS[language], options
        self.version = SyntaxTree("amdgpu_asm" if language == "asm" else "amdgpu_mir", lines)
        self.session = Session(self.path, self, language)
        self._checkpoints_left = None

    def tree(self, path):
        return self.version if path == self.path else None

    def checkpoint(self):
        if self._checkpoints_left is not None:
            self._checkpoints_left -= 1
            if self._checkpoints_left < 0:
                raise CancelledError

    def change_to(self, lines):
        old = self.version.lines
        first = _equal_lines(old, lines)
        kept = _equal_lines(old[first:][::-1], lines[first:][::-1])
        change = LineChange(first, len(old) - kept, len(lines) - kept)
        self.version = self.version.edited(lines, change)

    def analyze(self):
        return self.session.analyze(self.version.lines, self.options)

    def analyze_until(self, checkpoints):
        """As when the next key comes before the analysis has ended."""
        self._checkpoints_left = checkpoints
        with suppress(CancelledError):
            self.analyze()
        self._checkpoints_left = None

    def fixes(self, unsafe):
        return self.session.fixes(self.version.lines, self.options, lambda code: True, unsafe)


def edit_and_compare(versions, language, options, random):
    """Some versions are cancelled, and views and fixes are asked of only some, as in an editor.

    Each version is left in the current folder, so that a failure can be looked into.
    """
    edited, earlier = Buffer([""], language, options), None
    for number, lines in enumerate(versions):
        Path(f"{number}-{edited.path}").write_text("\n".join(lines), errors="surrogateescape")
        note_progress()
        edited.change_to(lines)
        if random.random() < 0.15:
            edited.analyze_until(int(2 ** random.uniform(0, 10)) - 1)
            continue
        fresh = Buffer(lines, language, options)
        analysis, expected = edited.analyze(), fresh.analyze()
        _check_findings(analysis.findings, edited.path, lines)
        assert list(analysis.findings) == list(expected.findings), f"version {number}"
        first = random.randrange(max(1, len(lines) - SCREEN_LINES // 2))
        screen = range(max(0, first - SCREEN_LINES // 2), min(first + SCREEN_LINES, len(lines)))
        # A request may still be reading the last analysis, which the new one must not disturb.
        if earlier:
            kept, its_twin, *place = earlier
            assert _views(kept, *place) == _views(its_twin, *place), f"before version {number}"
        earlier = None
        if (roll := random.random()) < 0.3:
            views = _views(analysis, edited.path, edited.version, screen)
            assert views == _views(expected, edited.path, fresh.version, screen), number
        elif roll < 0.4:
            earlier = analysis, expected, edited.path, fresh.version, screen
        elif roll < 0.45:
            unsafe = random.random() < 0.5
            assert edited.fixes(unsafe) == fresh.fixes(unsafe), f"version {number}"


def _equal_lines(one, other):
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def _check_findings(findings, path, lines):
    assert [each for each in findings if each.code == "internal-error"] == []
    for span in (each.span for each in findings if each.span.path == path):
        assert 0 <= span.start <= span.end <= len(lines[span.line]), (span, lines[span.line])


def _views(analysis, path, tree, screen):
    """All that hints, hover and navigation tell of these lines."""
    lines, bounds = tree.lines, (screen.start, screen.stop)
    steps = list(analysis.steps(path, *bounds))
    places = [(number, len(lines[number]) // 2) for number in screen[::7]]
    written = analysis.written(path, lambda name: tree if name == path else _tree_of(name))
    # A tree recovers from errors in ways that depend on its history, so these are not compared.
    written.symbols()
    for place in places[:3]:
        for ask in (written.completions, written.signature, written.definitions):
            ask(*place)
    answers = [
        *analysis.functions(),
        *steps,
        *analysis.steps_by_line(path, *bounds, ("waits", "counters")),
        *written.registers_in_flight(*bounds),
        *analysis.stalls(path, *bounds),
        edit_lines(lines, analysis.pass_edits()),
        *(analysis.first_uses(step.operation) for step in steps if step.operation),
        *(analysis.in_flight(path, line) for line, _ in places),
        *(analysis.origins(path, *place) for place in places),
    ]
    # These numbers only tell operations and blocks apart within one analysis.
    return [re.sub(r"\b(key|block)=\d+", "", repr(each)) for each in answers]


def _tree_of(include):
    return SyntaxTree("amdgpu_asm", Files().read(include).split("\n"))
