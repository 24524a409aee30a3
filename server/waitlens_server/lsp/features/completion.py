"""Completion of mnemonics and wait fields."""

from __future__ import annotations

from lsprotocol import types

from waitlens_server.lsp.document_view import DocumentView, Json

OPTIONS = types.CompletionOptions(trigger_characters=["("])
_KINDS = {
    "mnemonic": types.CompletionItemKind.Keyword.value,
    "wait": types.CompletionItemKind.Value.value,
}


def completions(view: DocumentView, params: types.CompletionParams) -> Json:
    line, column = view.place(params.position)
    text, cursor = view.text.lines[line], view.position(line, column)
    # Editors close a bracket as it is opened, and the completion brings its own.
    after_bracket = view.position(line, column + text.startswith(")", column))
    items = [
        {
            "label": each.text,
            "kind": _KINDS[each.kind],
            "detail": each.detail,
            "sortText": f"{rank:05}",
            "preselect": rank == 0 and each.kind == "wait",
            "textEdit": {
                "range": {
                    "start": view.position(line, each.start),
                    "end": after_bracket if each.text.endswith(")") else cursor,
                },
                "newText": each.text,
            },
        }
        for rank, each in enumerate(view.analysis.completions(view.path, line, text[:column]))
    ]
    return {"isIncomplete": False, "items": items}
