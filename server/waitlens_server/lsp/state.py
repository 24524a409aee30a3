"""The server object: what it holds, and how it notices changes that no client announces."""

from __future__ import annotations

import asyncio
import logging
import os
from importlib.metadata import version
from json import JSONDecodeError
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcParseError
from pygls.lsp.server import LanguageServer

from waitlens_server.lsp.files import OpenDocument
from waitlens_server.lsp.garbage import Collector
from waitlens_server.lsp.protocol import Protocol
from waitlens_server.lsp.reporter import Reporter
from waitlens_server.lsp.workspace import Workspace

_SECONDS_BETWEEN_LOOKS = 1.0


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__("waitlens", version("waitlens"), protocol_cls=Protocol)
        self.files = Workspace()
        self.initial_settings: dict[str, Any] = {}
        """From `initializationOptions`. Later settings are laid over them."""
        self.collector = Collector()
        self.reporter = Reporter(self.files, self.protocol, self.collector.keep_within_bounds)
        self._searching: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None

    def document(self, uri: str) -> OpenDocument | None:
        return self.files.documents.by_uri.get(uri)

    def start_watching(self, editor_id: int | None) -> None:
        # An editor outside our container has an id that means nothing here.
        watched = editor_id if editor_id and _is_running(editor_id) else None
        self._watching = self._watching or asyncio.create_task(self._watch(watched))

    async def notice_changes_on_disk(self) -> None:
        await self.files.notice_changes_on_disk()
        self.reporter.release_saved()
        self.reporter.refresh_all()

    def show_error(self, message: str) -> None:
        self.window_show_message(
            types.ShowMessageParams(types.MessageType.Error, f"waitlens: {message}")
        )

    def report_server_error(self, error: Exception, source: object) -> None:
        if isinstance(error, JSONDecodeError | UnicodeDecodeError):
            self.protocol.refuse(None, JsonRpcParseError())
        elif not isinstance(error, JsonRpcContentModified):
            logging.getLogger("waitlens").error("%s", getattr(error, "data", None) or repr(error))

    async def _watch(self, editor_id: int | None) -> None:
        """Polls, as not every editor watches files, and none does outside its workspace."""
        while not self.protocol.is_shut_down:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if editor_id and not _is_running(editor_id):
                # Something else holds our input open, and a thread is blocked reading it.
                os._exit(1)
            self.collector.tick(self.reporter.is_idle)
            if self.reporter.is_idle and (self._searching is None or self._searching.done()):
                self._searching = asyncio.create_task(self.files.look_for_new_roots())
            await self.notice_changes_on_disk()


def _is_running(process_id: int) -> bool:
    if os.name != "posix":
        return False
    try:
        os.kill(process_id, 0)
    except OSError:
        return False
    return True
