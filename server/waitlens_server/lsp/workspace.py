"""Which root each open document is analysed through."""

from __future__ import annotations

import asyncio
from typing import Literal

from waitlens_server.includers import likely_roots
from waitlens_server.lsp.checker import Checker, Snapshot
from waitlens_server.lsp.configuration import Configuration
from waitlens_server.lsp.files import Document, Documents

_WHOLE_PROGRAM_MARKS = (".amdgcn_target", "s_endpgm")


class Workspace:
    """Every open document has a checker. A root that is closed keeps one while it is needed."""

    def __init__(self) -> None:
        self.documents = Documents()
        self.configuration = Configuration()
        self._checkers: dict[str, Checker] = {}
        self._searches: dict[Document, asyncio.Task[None]] = {}
        self._closed_roots: dict[Document, str] = {}

    def open(self, document: Document, folders: list[str]) -> None:
        self.documents.by_uri[document.uri] = document
        self._checker_for(document.path, document.language)
        self.supersede(document)
        if _may_be_included(document) and self.root_of(document).path == document.path:
            self._searches[document] = asyncio.create_task(self._find_root(document, folders))

    def close(self, document: Document) -> None:
        self.supersede(document)
        for other in self.affected_by(document):
            if self.root_of(other).path == document.path:
                self._closed_roots[other] = document.path
        del self.documents.by_uri[document.uri]
        self._closed_roots.pop(document, None)
        if search := self._searches.pop(document, None):
            search.cancel()
        self._drop_unused_checkers()

    def close_all(self) -> None:
        for checker in self._checkers.values():
            checker.close()

    def supersede(self, document: Document) -> None:
        """Stops the work that a change to this document has made useless."""
        for checker in self._checkers.values():
            if checker.path == document.path or checker.includes(document.real_path):
                checker.cancel()

    def affected_by(self, document: Document) -> list[Document]:
        """The open documents whose analysis reads this one, itself among them."""
        return [
            other
            for other in self.documents.by_uri.values()
            if other is document
            or (root := self.root_of(other)).path == document.path
            or root.includes(document.real_path)
        ]

    def root_of(self, document: Document) -> Checker:
        """An open root wins over a closed one. Files that include each other are their own."""
        open_paths = {each.path for each in self.documents.by_uri.values()}
        roots = [
            checker
            for checker in self._checkers.values()
            if checker.includes(document.real_path) and not self._is_included(checker)
        ]
        own = self._checkers[document.path]
        return min(roots, key=lambda root: (root.path not in open_paths, root.path), default=own)

    async def analyzed(self, document: Document) -> tuple[Checker, Snapshot] | None:
        """Waits until the analysis has caught up. None if the document is closed meanwhile."""
        while self.documents.by_uri.get(document.uri) is document:
            if (search := self._searches.get(document)) and not search.done():
                await asyncio.wait([search])
                continue
            checker = self.root_of(document)
            if snapshot := checker.current():
                return checker, snapshot
            await checker.analyze()
        return None

    def _is_included(self, checker: Checker) -> bool:
        real_path = checker.latest.root.real_path if checker.latest else ""
        return any(other.includes(real_path) for other in self._checkers.values())

    async def _find_root(self, document: Document, folders: list[str]) -> None:
        for path in await asyncio.to_thread(likely_roots, document.path, folders):
            self._closed_roots[document] = path
            checker = self._checker_for(path, "asm")
            while not checker.current():
                await checker.analyze()
            if checker.includes(document.real_path):
                break
            del self._closed_roots[document]
        self._drop_unused_checkers()

    def _checker_for(self, path: str, language: Literal["asm", "mir"]) -> Checker:
        if path not in self._checkers:
            checker = Checker(path, language, self.documents, lambda: self.configuration)
            self._checkers[path] = checker
        return self._checkers[path]

    def _drop_unused_checkers(self) -> None:
        used = {each.path for each in self.documents.by_uri.values()}
        for path in self._checkers.keys() - used - set(self._closed_roots.values()):
            self._checkers.pop(path).close()


def _may_be_included(document: Document) -> bool:
    if document.language != "asm" or document.is_untitled:
        return False
    is_whole = any(mark in document.text.content for mark in _WHOLE_PROGRAM_MARKS)
    return not is_whole or document.path.lower().endswith(".inc")
