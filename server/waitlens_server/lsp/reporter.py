"""Tells the editor of each new analysis: diagnostics, status, progress, and what to ask again."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from typing import NamedTuple
from uuid import uuid4

from lsprotocol import types

from waitlens_server.lsp.configuration import Client
from waitlens_server.lsp.document_view import DocumentView, Json
from waitlens_server.lsp.features.diagnostics import diagnostics
from waitlens_server.lsp.features.targets import status
from waitlens_server.lsp.files import Document
from waitlens_server.lsp.protocol import STATUS, Protocol
from waitlens_server.lsp.workspace import Workspace

_SECONDS_BEFORE_PROGRESS = 0.4


class _Report(NamedTuple):
    serial: int
    """Of the snapshot that it came from."""
    version: int
    items: list[Json]


class Reporter:
    def __init__(self, workspace: Workspace, protocol: Protocol) -> None:
        self.client = Client()
        self._workspace = workspace
        self._protocol = protocol
        self._reports: dict[Document, _Report] = {}
        self._updates: dict[Document, asyncio.Task[None]] = {}
        self._held: set[Document] = set()

    @property
    def is_idle(self) -> bool:
        return not self._updates

    async def view_of(self, document: Document) -> DocumentView | None:
        analyzed = await self._workspace.analyzed(document)
        return analyzed and DocumentView(document, *analyzed, self.client)

    def refresh(self, documents: Iterable[Document]) -> None:
        """Reports on those that are out of date. There is no delay: newer work cancels older."""
        for document in documents:
            if document not in self._updates and self._is_due(document):
                self._updates[document] = asyncio.create_task(self._update(document))

    def refresh_all(self) -> None:
        self.refresh(self._workspace.documents.by_uri.values())

    def hold(self, documents: Iterable[Document]) -> None:
        """Keeps their diagnostics as they are, until they are released."""
        self._held.update(each for each in documents if each in self._reports)

    def release(self, documents: Iterable[Document]) -> None:
        released = self._held.intersection(documents)
        self._held -= released
        self.refresh_all()
        if released and self.client.pulls_diagnostics:
            self._ask_client_to_refresh()

    def saved(self, document: Document) -> None:
        """A save is always answered with diagnostics, even if they are the same."""
        if not self.client.pulls_diagnostics:
            self._reports.pop(document, None)
        self.release(self._workspace.affected_by(document))

    def forget(self, document: Document) -> None:
        self._held.discard(document)
        self._reports.pop(document, None)
        if not self.client.pulls_diagnostics:
            cleared = {"uri": document.uri, "diagnostics": []}
            self._protocol.notify_json(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, cleared)

    async def pull(self, document: Document | None, previous_id: str | None) -> Json:
        report = None
        if document:
            self.refresh([document])
            if update := self._updates.get(document):
                await asyncio.shield(update)
            report = self._reports.get(document)
        if report is None:
            return {"kind": "full", "items": []}
        if str(report.serial) == previous_id:
            return {"kind": "unchanged", "resultId": previous_id}
        return {"kind": "full", "resultId": str(report.serial), "items": report.items}

    def _is_due(self, document: Document) -> bool:
        if document in self._held:
            return False
        report, snapshot = self._reports.get(document), self._workspace.root_of(document).current()
        return report is None or snapshot is None or report.serial != snapshot.serial

    async def _update(self, document: Document) -> None:
        progress = asyncio.create_task(self._show_progress(document))
        try:
            view = await self.view_of(document)
        finally:
            progress.cancel()
            del self._updates[document]
        if view and document not in self._held:
            self._report(document, view)
            # The analysis may have found, or lost, an include that is open.
            self.refresh(
                other
                for other in self._workspace.documents.by_uri.values()
                if other is not document and other.language == document.language == "asm"
            )

    def _report(self, document: Document, view: DocumentView) -> None:
        earlier = self._reports.get(document)
        report = _Report(view.snapshot.serial, view.version, diagnostics(view))
        self._reports[document] = report
        if not self.client.pulls_diagnostics:
            params = {"uri": view.uri, "version": view.version, "diagnostics": report.items}
            self._protocol.notify_json(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
        if self.client.shows_status:
            self._protocol.notify_json(STATUS, status(view))
        # After an edit the client asks again by itself, but it knows of no other cause.
        if earlier and earlier.version == report.version:
            self._ask_client_to_refresh()

    def _ask_client_to_refresh(self) -> None:
        for method in self.client.refreshes:
            self._protocol.send_request(method)

    async def _show_progress(self, document: Document) -> None:
        """Runs until it is cancelled."""
        if not self.client.shows_progress:
            return
        await asyncio.sleep(_SECONDS_BEFORE_PROGRESS)
        token = str(uuid4())
        await self._protocol.send_request_async(
            types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token)
        )
        title = f"Checking waits in {os.path.basename(document.path)}"
        begin = {"token": token, "value": {"kind": "begin", "title": title}}
        self._protocol.notify_json(types.PROGRESS, begin)
        try:
            await asyncio.Future()
        finally:
            self._protocol.notify_json(types.PROGRESS, {"token": token, "value": {"kind": "end"}})
