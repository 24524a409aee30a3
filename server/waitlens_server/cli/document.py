"""A file named on the command line: read with its settings, and written back."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from waitlens_engine.base.source import Edit
from waitlens_engine.ide.view import Analysis
from waitlens_server.cli.arguments import with_flags
from waitlens_server.cli.terminal import CommandError
from waitlens_server.files import CheckedFile, content_of
from waitlens_server.host import LARGEST_FILE, too_large
from waitlens_server.quoting import Quotable
from waitlens_server.settings import settings_for

STDIN = "<stdin>"


class Document(CheckedFile):
    def __init__(
        self,
        path: str,
        arguments: Namespace,
        quotable: Quotable | None = None,
        earlier: Document | None = None,
    ) -> None:
        name = STDIN if path == "-" else path
        settings = settings_for(name)
        self.rules = settings.rules
        self._content = _read_stdin() if path == "-" else content_of(path)
        options = with_flags(settings.options, arguments)
        self._cycle: object = None
        if earlier:
            earlier._cycle = None
        quotable = quotable or quotable_for([name], arguments)
        super().__init__(name, self._content, options, quotable, earlier=earlier)

    def analyze(self) -> Analysis:
        analysis = super().analyze()
        # Freeing a large analysis takes a tenth as long as making it. Only the collector frees a
        # cycle, and `main` does not let that run at exit.
        self._cycle = (self, analysis)
        return analysis

    def save(self) -> None:
        """Writes the edits to disk. It refuses a file that is read-only or no longer as read."""
        from waitlens_server.cli.writing import rewrite

        content = self.text.encode("utf-8", "surrogateescape")
        if content != self._content:
            rewrite(self.path, self._content[:], content)
            self._content = content

    def deliver(self, edits: Sequence[Edit], as_diff: bool) -> None:
        """Prints the edits as a diff, or makes them: in the file, or on standard output for `-`."""
        if self.is_code_object:
            raise CommandError(f"{self.path}: is a code object, which waitlens never changes")
        before = self.text
        self.apply(edits)
        if as_diff:
            from waitlens_server.cli.diff import diff, print_diff

            print_diff(diff(self.path, before, self.text, edits))
        elif self.path == STDIN:
            sys.stdout.write(self.text)
        else:
            self.save()

    def require_lines(self, lines: range | None) -> None:
        """A range may run past the end of the file, but must start in it."""
        if lines is not None and lines.start >= len(self.lines):
            raise CommandError(f"{self.path}: has no line {lines.start + 1}")


def quotable_for(named: Sequence[str], arguments: Namespace) -> Quotable:
    """The current folder, and all that the command line names. Settings can add nothing."""
    return Quotable([os.curdir, STDIN, *named, *arguments.include_dirs])


def _read_stdin() -> bytes:
    content = sys.stdin.buffer.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise too_large(STDIN)
    return content
