"""The open documents, and files as an analysis sees them: an open buffer wins over the disk."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Literal

from pygls.uris import from_fs_path, to_fs_path

from waitlens_server.host import FileHost, language_of
from waitlens_server.lsp.text import Text


class Document:
    """A buffer that the editor has open. Only the event loop changes it."""

    def __init__(self, uri: str, version: int, content: str, language_id: str) -> None:
        on_disk = to_fs_path(uri)
        self.uri = uri
        self.is_untitled = not on_disk
        self.path = on_disk or uri
        self.real_path = os.path.realpath(on_disk) if on_disk else uri
        self.language: Literal["asm", "mir"] = (
            "mir" if language_id.endswith("mir") else language_of(self.path, content)
        )
        self.version = version
        self.text = Text.of(content)


class Source:
    """A file as one analysis read it."""

    def __init__(self, path: str, document: Document | None) -> None:
        self.path = path
        self.real_path = document.real_path if document else os.path.realpath(path)
        self.uri = document.uri if document else from_fs_path(os.path.abspath(path)) or path
        self.version = document.version if document else None
        self._buffer = document.text if document else None
        self._stamp = None if document else _stamp_of(path)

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

    def is_unchanged(self, document: Document | None) -> bool:
        """`document` is the one that is now open at this path."""
        if document:
            return document.text is self._buffer
        return self._buffer is None and _stamp_of(self.path) == self._stamp


class Documents:
    def __init__(self) -> None:
        self.by_uri: dict[str, Document] = {}

    def at(self, path: str, real_path: str) -> Document | None:
        """The buffer opened under this name, or else under another name for the same file."""
        # A copy, since analyses ask from their own threads.
        same_file = [each for each in list(self.by_uri.values()) if each.real_path == real_path]
        return min(same_file, key=lambda each: each.path != path, default=None)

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
