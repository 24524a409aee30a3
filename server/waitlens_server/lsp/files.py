"""The open documents, and files as an analysis sees them: an open buffer wins over the disk."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

from pygls.uris import from_fs_path, to_fs_path

from waitlens_engine.base.grammars import Grammar
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.session import LanguageName
from waitlens_server.host import FileHost, language_of
from waitlens_server.lsp.text import Text


class OpenDocument:
    """A buffer that the editor has open. Only the event loop changes it."""

    def __init__(self, uri: str, version: int, content: str, language_id: str) -> None:
        on_disk = to_fs_path(uri)
        self.uri = uri
        self.is_untitled = not on_disk
        self.path = on_disk or uri
        self.real_path = os.path.realpath(on_disk) if on_disk else uri
        self.language: LanguageName = (
            "mir" if language_id.endswith("mir") else language_of(self.path, content)
        )
        self.version = version
        self.text = Text.of(content)
        grammar: Grammar = "amdgpu_asm" if self.language == "asm" else "amdgpu_mir"
        self.tree = SyntaxTree(grammar, self.text.lines)
        self._on_disk: Source | None = None

    def edit(self, text: Text) -> None:
        """The tree is edited now, and reparsed when something asks it."""
        self.text, self.tree = text, self.tree.edited(text.lines, text.change)

    def is_saved(self) -> bool:
        """An editor that reloads a file from the disk announces a change, and no save."""
        if self._on_disk is None or not self._on_disk.is_unchanged(None):
            self._on_disk = Source(self.path, None)
        saved, lines = self._on_disk.text.lines, self.text.lines
        # Neovim ends the last line, whether the file does or not.
        return self._on_disk.exists and (lines == saved or lines == [*saved, ""])


class Source:
    """A file as one analysis read it."""

    def __init__(self, path: str, document: OpenDocument | None) -> None:
        self.path = path
        self.real_path = document.real_path if document else os.path.realpath(path)
        self.uri = document.uri if document else from_fs_path(os.path.abspath(path)) or path
        self.version = document.version if document else None
        self._buffer = document.text if document else None
        self.open_tree = document.tree if document else None
        self._stamp = None if document else _stamp_of(path)
        self.exists = bool(document or self._stamp)

    @cached_property
    def content(self) -> str:
        """Raises `OSError`."""
        return self._buffer.content if self._buffer else FileHost().read(self.path)

    @cached_property
    def text(self) -> Text:
        try:
            return self._buffer or Text.of(self.content)
        except OSError:
            return Text.of("")

    @cached_property
    def tree(self) -> SyntaxTree:
        """Only assembly includes other files."""
        return self.open_tree or SyntaxTree("amdgpu_asm", self.text.lines)

    def is_unchanged(self, document: OpenDocument | None) -> bool:
        """`document` is the one that is now open at this path."""
        if document:
            return document.text is self._buffer
        return self._buffer is None and _stamp_of(self.path) == self._stamp


class Documents:
    def __init__(self) -> None:
        self.by_uri: dict[str, OpenDocument] = {}
        # Analyses read these from their own threads, so each is replaced and never changed.
        self._by_real_path: dict[str, tuple[OpenDocument, ...]] = {}

    def add(self, document: OpenDocument) -> None:
        self.by_uri[document.uri] = document
        self._by_real_path[document.real_path] = (*self.at_real_path(document.real_path), document)

    def remove(self, document: OpenDocument) -> None:
        del self.by_uri[document.uri]
        if others := [each for each in self._by_real_path[document.real_path] if each != document]:
            self._by_real_path[document.real_path] = tuple(others)
        else:
            del self._by_real_path[document.real_path]

    def with_texts(self, texts: Mapping[Source, str]) -> Documents:
        """A copy in which these files are open with other texts."""
        copy, replaced = Documents(), {source.real_path for source in texts}
        for source, text in texts.items():
            language = self.by_uri[source.uri].language if source.uri in self.by_uri else "asm"
            copy.add(OpenDocument(source.uri, 0, text, language))
        for document in self.by_uri.values():
            if document.real_path not in replaced:
                copy.add(document)
        return copy

    def at_real_path(self, real_path: str) -> Sequence[OpenDocument]:
        return self._by_real_path.get(real_path, ())

    def at(self, path: str, real_path: str) -> OpenDocument | None:
        """The buffer opened under this name, or else under another name for the same file."""
        return min(self.at_real_path(real_path), key=lambda each: each.path != path, default=None)

    def source(self, path: str) -> Source:
        is_uri = path in self.by_uri
        return Source(path, self.at(path, path if is_uri else os.path.realpath(path)))

    def is_unchanged(self, source: Source) -> bool:
        return source.is_unchanged(self.at(source.path, source.real_path))


def _stamp_of(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # A device's time changes as it is used, but it is never read.
    return status.st_ino, status.st_size, status.st_mtime_ns if os.path.isfile(path) else 0
