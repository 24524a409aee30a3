"""Document symbols and folding."""

from __future__ import annotations

from lsprotocol import types

from waitlens_engine.ide.written import Symbol
from waitlens_server.lsp.document_view import DocumentView, Json

_KINDS = {
    "function": types.SymbolKind.Function.value,
    "label": types.SymbolKind.Key.value,
    "constant": types.SymbolKind.Constant.value,
    "macro": types.SymbolKind.Method.value,
    "region": types.SymbolKind.Namespace.value,
}


def symbols(view: DocumentView, params: types.DocumentSymbolParams) -> list[Json]:
    named = [symbol for symbol in _symbols_of(view) if symbol.name]
    if not view.client.nests_symbols:
        return [
            {"name": each.name, "kind": _KINDS[each.kind], "location": view.location(each.span)}
            for each in named
        ]
    outermost: list[Json] = []
    enclosing = [(len(view.text.lines), outermost)]
    for symbol in named:
        while enclosing[-1][0] < _last_line(view, symbol):
            enclosing.pop()
        node = _node(view, symbol)
        enclosing[-1][1].append(node)
        if symbol.kind in ("function", "macro"):
            enclosing.append((symbol.last_line, node["children"]))
    return outermost


def folds(view: DocumentView, params: types.FoldingRangeParams) -> list[Json]:
    stretches = dict.fromkeys(
        (each.span.line, _last_line(view, each)) for each in _symbols_of(view)
    )
    return [{"startLine": first, "endLine": last} for first, last in stretches if last > first]


def _symbols_of(view: DocumentView) -> list[Symbol]:
    own = (symbol for symbol in view.written.symbols() if symbol.span.path == view.path)
    return sorted(own, key=lambda symbol: (symbol.span.line, -symbol.last_line))


def _last_line(view: DocumentView, symbol: Symbol) -> int:
    return min(max(symbol.last_line, symbol.span.line), len(view.text.lines) - 1)


def _node(view: DocumentView, symbol: Symbol) -> Json:
    last = _last_line(view, symbol)
    return {
        "name": symbol.name,
        "kind": _KINDS[symbol.kind],
        "range": {
            "start": view.position(symbol.span.line, 0),
            "end": view.position(last, len(view.text.lines[last])),
        },
        "selectionRange": view.range(symbol.span),
        "children": [],
    }
