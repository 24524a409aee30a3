"""Tells the editor of each new analysis: diagnostics, status, progress, and what to ask again."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable
from uuid import uuid4

from lsprotocol import types

from waitlens_engine.base.tuples import NamedTuple
from waitlens_server.lsp.configuration import Client
from waitlens_server.lsp.document_view import DocumentView
from waitlens_server.lsp.features.diagnostics import EncodedDiagnostics
from waitlens_server.lsp.features.targets import status
from waitlens_server.lsp.files import OpenDocument
from waitlens_server.lsp.protocol import STATUS, EncodedJson, Protocol
from waitlens_server.lsp.workspace import Workspace

_SECONDS_BEFORE_PROGRESS = 0.4
_SECONDS_TO_ANSWER_A_PULL = 0.001


class _Report(NamedTuple):
    serials: tuple[int, ...]
    """Of the snapshots that it came from."""
    version: int
    diagnostics: EncodedDiagnostics
    result_id: str


class Reporter:
    def __init__(
        self, workspace: Workspace, protocol: Protocol, tidy_up: Callable[[], None]
    ) -> None:
        """`tidy_up` is called after diagnostics have gone out, when a delay hurts least."""
        self.client = Client()
        self._workspace = workspace
        self._protocol = protocol
        self._tidy_up = tidy_up
        self._reports: dict[OpenDocument, _Report] = {}
        self._updates: dict[OpenDocument, asyncio.Task[None]] = {}
        self._edited: set[OpenDocument] = set()
        self._held: set[OpenDocument] = set()
        workspace.on_analysis = self.refresh

    @property
    def is_idle(self) -> bool:
        return not self._updates

    async def view_of(self, document: OpenDocument) -> DocumentView | None:
        views = [
            DocumentView(document, checker, snapshot, self.client, self._workspace, self._tell)
            for checker, snapshot in await self._workspace.analyzed(document)
        ]
        if not views:
            return None
        views[0].others = views[1:]
        return views[0]

    def refresh(self, documents: Iterable[OpenDocument]) -> None:
        """Reports on those that are out of date. There is no delay: newer work cancels older."""
        for document in documents:
            if document not in self._updates and self._is_due(document):
                self._updates[document] = asyncio.create_task(self._update(document))

    def refresh_all(self) -> None:
        self.refresh(self._workspace.documents.by_uri.values())

    def hold(self, document: OpenDocument) -> None:
        """Keeps the diagnostics that an edit to it affects as they are, until it is saved."""
        self._edited.add(document)
        affected = self._workspace.affected_by(document)
        self._held.update(each for each in affected if each in self._reports)

    def release(self, documents: Iterable[OpenDocument]) -> None:
        released = self._held.intersection(documents)
        self._held -= released
        self.refresh_all()
        if released and self.client.pulls_diagnostics:
            self._ask_client_to_refresh()

    def release_saved(self) -> None:
        """Releases what is held for the sake of buffers that equal their files again."""
        for document in [each for each in self._edited if each.is_saved()]:
            self.saved(document)

    def saved(self, document: OpenDocument) -> None:
        """A save is always answered with diagnostics, even if they are the same."""
        self._edited.discard(document)
        if not self.client.pulls_diagnostics:
            self._reports.pop(document, None)
        self.release(self._workspace.affected_by(document))

    def forget(self, document: OpenDocument) -> None:
        self._held.discard(document)
        self._edited.discard(document)
        self._reports.pop(document, None)
        if not self.client.pulls_diagnostics:
            cleared = {"uri": document.uri, "diagnostics": []}
            self._protocol.notify_json(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, cleared)

    async def pull(self, document: OpenDocument | None, previous_id: str | None) -> EncodedJson:
        report = None
        if document:
            self._workspace.roots_of(document)[0].verify()
            self.refresh([document])
            if update := self._updates.get(document):
                await asyncio.shield(update)
            report = self._reports.get(document)
        if report is None:
            return EncodedJson.of({"kind": "full", "items": []})
        if report.result_id == previous_id:
            return EncodedJson.of({"kind": "unchanged", "resultId": previous_id})
        items = report.diagnostics.items
        return EncodedJson.of({"kind": "full", "resultId": report.result_id, "items": items})

    def _tell(self, message: str) -> None:
        shown = {"type": types.MessageType.Info.value, "message": f"waitlens: {message}"}
        self._protocol.notify_json(types.WINDOW_SHOW_MESSAGE, shown)

    def _is_due(self, document: OpenDocument) -> bool:
        if document in self._held:
            return False
        report, roots = self._reports.get(document), self._workspace.roots_of(document)
        serials = tuple(root.current.serial if root.current else -1 for root in roots)
        return report is None or report.serials != serials

    async def _update(self, document: OpenDocument) -> None:
        progress = asyncio.create_task(self._show_progress(document))
        try:
            view = await self.view_of(document)
        finally:
            progress.cancel()
            del self._updates[document]
        if view and document not in self._held:
            self._report(document, view)
        if self.is_idle:
            asyncio.get_running_loop().call_later(_SECONDS_TO_ANSWER_A_PULL, self._tidy_up)

    def _report(self, document: OpenDocument, view: DocumentView) -> None:
        earlier = self._reports.get(document)
        serials = tuple(each.snapshot.serial for each in (view, *view.others))
        diagnostics = EncodedDiagnostics(view, earlier.diagnostics if earlier else None)
        report = _Report(serials, view.version, diagnostics, str(hash(serials)))
        if (
            earlier
            and (earlier.serials[0], earlier.version) == (serials[0], view.version)
            and earlier.diagnostics.items == diagnostics.items
        ):
            # Another root of this include was edited, and nothing that it shows has changed.
            self._reports[document] = earlier._replace(serials=serials)
            return
        self._reports[document] = report
        if not self.client.pulls_diagnostics:
            params = {"uri": view.uri, "version": view.version, "diagnostics": diagnostics.items}
            self._protocol.notify_json(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
        if self.client.shows_status:
            self._protocol.notify_json(STATUS, status(view))
        # After an edit the client asks again by itself, but it knows of no other cause.
        if earlier and earlier.version == report.version:
            self._ask_client_to_refresh()

    def _ask_client_to_refresh(self) -> None:
        for method in self.client.refreshes:
            self._protocol.send_request(method)

    async def _show_progress(self, document: OpenDocument) -> None:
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
