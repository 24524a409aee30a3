"""A file as the command line and the Python interface hold it: decoded, analysed and edited."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

from waitlens_engine.base.findings import Finding, SourceLine
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import Edit, edit_lines, edit_text, split_lines
from waitlens_engine.ide.view import Analysis
from waitlens_engine.session import LanguageName, Session
from waitlens_server.host import INCLUDE_SUFFIXES, LARGEST_FILE, FileHost, language_of, read_bytes
from waitlens_server.objects.magic import is_binary
from waitlens_server.quoting import Quotable, discreet
from waitlens_server.rules import Rules, reported

if TYPE_CHECKING:
    from mmap import mmap

    from waitlens_server.objects.listings import ObjectListing

_BOM = "\ufeff"
_MAGIC_BYTES = 32
_FIRST_WORD = r"(?m)^[\ufeff \t]*(?:[\w.$]+:[ \t]*)?(\.?\w+)\b(?![ \t]*[(=,])"
_DIRECTIVES = (".amd", ".hsa", ".macro", ".include", ".long")


def content_of(path: str) -> bytes | mmap:
    """A library may be far larger than any text, and little of it is read, so it is mapped."""
    if os.path.isfile(path) and os.path.getsize(path) > LARGEST_FILE:
        with open(path, "rb") as file:
            if is_binary(path, file.read(_MAGIC_BYTES)):
                from mmap import ACCESS_READ, mmap

                return mmap(file.fileno(), 0, access=ACCESS_READ)
    return read_bytes(path)


class CheckedFile:
    def __init__(
        self,
        path: str,
        content: bytes | mmap,
        options: Options,
        quotable: Quotable,
        language: LanguageName | None = None,
        earlier: CheckedFile | None = None,
    ) -> None:
        """Raises `OSError` for content that is neither text nor a code object.

        It takes over the work done on `earlier`, which must no longer be used.
        """
        self.path, self.options, self.quotable = path, options, quotable
        self.is_code_object = is_binary(path, content[:_MAGIC_BYTES])
        self.text = "" if self.is_code_object else _text_of(content[:], path)
        self.language = language or language_of(path, self.text)
        self.lines: Sequence[str] = split_lines(self.text.removeprefix(_BOM))
        if earlier and earlier.language == self.language == "asm":
            self.host: FileHost = earlier.host
            self.session: Session = earlier.session
            self.host.paths_read.clear()
            self.session.move_to(path)
        else:
            self.host = FileHost()
            self.session = Session(path, self.host, self.language)
        self._listings: list[ObjectListing] = []
        """Of a binary, the first two, which tell whether it has several."""
        if self.is_code_object:
            from waitlens_server.objects.listings import listings_in

            self._later_listings = listings_in(path, content, self.host, options)
            self._hold(list(islice(self._later_listings, 2)))

    @property
    def part_name(self) -> str:
        return self._listings[0].name if self._listings else ""

    def parts(self) -> Iterator[Self]:
        """The file itself, which for a binary becomes each of its code objects in turn."""
        if not self.is_code_object:
            yield self
            return
        for listing in chain(self._listings, self._later_listings):
            self._hold([listing])
            yield self

    def analyze(self) -> Analysis:
        if len(self._listings) > 1:
            reason = "holds several code objects, and this command takes one"
            raise OSError(errno.EINVAL, reason, self.path)
        if self._listings:
            analysis = self._listings[0].analyze()
        elif self.is_code_object or self._is_c_include():
            return Analysis()
        else:
            analysis = self.session.analyze(self.lines, self.options)
        read = self.host.paths_read
        return discreet(analysis, self.path, self.lines, self.quotable, self.host, read)

    def findings(self, analysis: Analysis, rules: Rules) -> list[Finding]:
        """The wanted ones in order, this file's own first."""
        findings = [
            each._replace(source=tuple(map(_shortened, each.source))) if each.source else each
            for each in reported(analysis, rules)
        ]
        return sorted(findings, key=lambda each: (each.span.path != self.path, each.span))

    def masked(self, code: str, analysis: Analysis) -> str:
        """Text that came from the engine by another way than `analysis`, made fit to print."""
        from waitlens_server.quoting.analysis import DiscreetAnalysis

        return analysis.mask.code(code) if isinstance(analysis, DiscreetAnalysis) else code

    def apply(self, edits: Sequence[Edit]) -> None:
        """Changes the text here, and nothing on disk."""
        body = self.text.removeprefix(_BOM)
        if "\r" in body:
            edited = edit_text(body, edits)
            self.lines = split_lines(edited)
        else:
            self.lines = edit_lines(self.lines, edits)
            edited = "\n".join(self.lines)
        self.text = edited if body == self.text else _BOM + edited

    def _hold(self, listings: list[ObjectListing]) -> None:
        self._listings = listings
        self.lines = listings[0].lines if listings else [""]

    def _is_c_include(self) -> bool:
        """Most `.inc` files in a project are C, whose names look like ours but are no mnemonics."""
        if not self.path.lower().endswith(INCLUDE_SUFFIXES):
            return False
        from waitlens_engine.isa.mnemonics import is_known

        words = set(re.findall(_FIRST_WORD, self.text.lower()))
        return not any(word.startswith(_DIRECTIVES) or is_known(word) for word in words)


def _text_of(content: bytes, path: str) -> str:
    if b"\0" in content:
        raise OSError(errno.EINVAL, "holds NUL bytes, so it is not UTF-8 text", path)
    return content.decode("utf-8", "surrogateescape")


def _shortened(source: SourceLine) -> SourceLine:
    """Compilers record absolute paths."""
    path = source.path.removeprefix(os.path.join(os.getcwd(), ""))
    return source._replace(path=path.removeprefix("./"))
