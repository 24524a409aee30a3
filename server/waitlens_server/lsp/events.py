"""The messages that change the server's state. They run in order, on the event loop."""

from __future__ import annotations

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.uris import to_fs_path

from waitlens_engine.isa.targets import UnknownTargetError, target_named
from waitlens_server.lsp.checker import UserChoice
from waitlens_server.lsp.configuration import SECTION, client_with, configuration_from, own_settings
from waitlens_server.lsp.document_view import Json
from waitlens_server.lsp.files import OpenDocument
from waitlens_server.lsp.protocol import ChooseTargetParams, EncodedJson
from waitlens_server.lsp.state import Server


def initialize(ls: Server, params: types.InitializeParams) -> None:
    encoding = types.PositionEncodingKind(ls.workspace.position_encoding or "utf-16")
    ls.reporter.client = client_with(params.capabilities, encoding.value)
    # A client gets diagnostics pushed or pulls them, since with both it would show each twice.
    if ls.reporter.client.pulls_diagnostics:
        options = types.DiagnosticOptions(
            identifier="waitlens", inter_file_dependencies=True, workspace_diagnostics=False
        )
        ls.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)(pull_diagnostics)
    ls.initial_settings = own_settings(params.initialization_options) or {}
    _configure(ls, ls.initial_settings)
    ls.start_watching(params.process_id)


def did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    _close(ls, opened.uri)
    ls.collector.free_closed_files()
    language_id = getattr(opened.language_id, "value", opened.language_id)
    document = OpenDocument(opened.uri, opened.version, opened.text, language_id)
    ls.files.open(document)
    ls.reporter.refresh(ls.files.affected_by(document))


def did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    document = ls.document(params.text_document.uri)
    if document is None:
        return
    for change in params.content_changes:
        if isinstance(change, types.TextDocumentContentChangePartial):
            encoding = ls.reporter.client.encoding
            document.edit(document.text.replaced(change.range, change.text, encoding))
        else:
            document.edit(document.text.rewritten(change.text))
    document.version = params.text_document.version
    ls.collector.note_edit()
    ls.files.supersede(document)
    if ls.files.configuration.checks_on_save:
        ls.reporter.hold(document)
        ls.reporter.release_saved()
    ls.reporter.refresh(ls.files.affected_by(document))


def did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        ls.reporter.saved(document)


def did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    _close(ls, params.text_document.uri)


async def did_change_watched_files(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    await ls.notice_changes_on_disk()
    await ls.files.look_for_new_roots(is_urgent=True)


def did_change_folders(ls: Server, params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.files.configure(ls.files.configuration._replace(folders=_folders(ls)))
    ls.reporter.refresh_all()


async def did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    """An editor may send every server the settings of any, or only say that some have changed."""
    settings = own_settings(params.settings)
    if params.settings is None and ls.reporter.client.serves_settings:
        wanted = types.ConfigurationParams([types.ConfigurationItem(section=SECTION)])
        (answer,) = await ls.workspace_configuration_async(wanted)
        settings = own_settings(answer) or {}
    if settings is not None:
        _configure(ls, ls.initial_settings | settings)


def choose_target(ls: Server, params: ChooseTargetParams) -> None:
    document = ls.document(params.text_document.uri)
    if document is None:
        raise JsonRpcInvalidParams("This document is not open.")
    try:
        target_named(params.processor or "generic")
    except UnknownTargetError as error:
        raise JsonRpcInvalidParams(str(error)) from error
    root = ls.files.roots_of(document)[0]
    root.choice = UserChoice(params.processor or None, max(params.configuration, 0))
    root.invalidate()
    ls.reporter.release(ls.files.affected_by(document))


async def pull_diagnostics(ls: Server, params: types.DocumentDiagnosticParams) -> EncodedJson:
    document = ls.document(params.text_document.uri)
    return await ls.reporter.pull(document, params.previous_result_id)


def _close(ls: Server, uri: str) -> None:
    if document := ls.document(uri):
        affected = ls.files.affected_by(document)
        ls.files.close(document)
        ls.reporter.forget(document)
        ls.reporter.release(affected)
        ls.collector.note_closed_file()


def _configure(ls: Server, settings: Json) -> None:
    """A mistake is shown, and the settings stay as they were."""
    try:
        configuration = configuration_from(settings)
    except ValueError as error:
        ls.show_error(str(error))
        configuration = ls.files.configuration
    ls.files.configure(configuration._replace(folders=_folders(ls)))
    ls.reporter.release(ls.files.documents.by_uri.values())


def _folders(ls: Server) -> tuple[str, ...]:
    uris = [*ls.workspace.folders, ls.workspace.root_uri or ""]
    return tuple(filter(None, map(to_fs_path, uris)))
