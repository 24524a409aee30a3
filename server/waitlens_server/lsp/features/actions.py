"""Code actions: one finding's fix, all that the pass does to a function, and all safe fixes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from waitlens_engine.base.findings import Fix
from waitlens_server.lsp.document_view import DocumentView, Json
from waitlens_server.lsp.features import rewrites
from waitlens_server.lsp.features.changes import summary
from waitlens_server.lsp.features.diagnostics import diagnostic
from waitlens_server.lsp.features.shown import findings_shown

_QUICK_FIX = "quickfix"
_FIX_ALL = "source.fixAll.waitlens"
_FIX_ALL_TITLE = "Apply all safe waitlens fixes"
OPTIONS = types.CodeActionOptions(
    code_action_kinds=[_QUICK_FIX, rewrites.KIND, _FIX_ALL], resolve_provider=True
)


async def actions(view: DocumentView, params: types.CodeActionParams) -> list[Json]:
    only = params.context.only
    found = []
    lines = range(params.range.start.line, params.range.end.line + 1)
    is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if _is_asked_for(_QUICK_FIX, only):
        found += await view.checker.answer(_quick_fixes, view, lines)
    if _is_asked_for(rewrites.KIND, only) and not is_automatic:
        found += await rewrites.rewrites(view, params.range)
    if _is_asked_for(_FIX_ALL, only) and _has_safe_fixes(view):
        # Proving the fixes takes several analyses, too many for every move of the cursor.
        if only is None and view.client.resolves_edits:
            found.append({"title": _FIX_ALL_TITLE, "kind": _FIX_ALL, "data": view.deferral()})
        elif only or not is_automatic:
            found.append(await _fix_all(view))
    return found


async def resolve(view: DocumentView, action: types.CodeAction) -> Json:
    if not action.data or action.data.get("snapshot") != view.snapshot.serial:
        raise JsonRpcContentModified
    if lines := action.data.get("renumber"):
        return await rewrites.resolve_renumbering(view, action.title, range(*lines))
    return await _fix_all(view)


def _is_asked_for(kind: str, only: Iterable[str] | None) -> bool:
    prefixes = (getattr(each, "value", each) for each in only or ())
    return not only or any(f"{kind}.".startswith(f"{prefix}.") for prefix in prefixes)


def _quick_fixes(view: DocumentView, lines: range) -> list[Json]:
    return [*_fixes_of_findings(view, lines), *_whole_functions(view, lines)]


def _fixes_of_findings(view: DocumentView, lines: range) -> Iterator[Json]:
    mended: dict[Fix, tuple[DocumentView, list[Json]]] = {}
    for through, finding in zip(*findings_shown(view), strict=True):
        if finding.fix and finding.span.line in lines:
            mended.setdefault(finding.fix, (through, []))[1].append(diagnostic(through, finding))
    for fix, (through, diagnostics) in mended.items():
        is_unsafe = fix.safety == "unsafe"
        title = f"{fix.title} (unsafe)" if is_unsafe else fix.title
        action = through.action(title, _QUICK_FIX, fix.edits)
        yield action | {"diagnostics": diagnostics, "isPreferred": not is_unsafe}


def _whole_functions(view: DocumentView, lines: range) -> Iterator[Json]:
    """Offered on a function's name and on the lines that the pass changes, not on every line."""
    if view.analysis.language != "mir":
        return
    noted = any(
        each.code.startswith("wait-") and each.span.line in lines for each in view.analysis.findings
    )
    for function in view.analysis.functions():
        overlaps = function.span.line < lines.stop and lines.start <= function.last_line
        is_offered = function.span.line in lines or (overlaps and noted)
        if is_offered and (edits := view.analysis.pass_edits(function)):
            title = f"Apply the pass to all of `{function.name}` ({summary(edits)})"
            yield view.action(title, _QUICK_FIX, edits)


def _has_safe_fixes(view: DocumentView) -> bool:
    """Only a root's are proved together: other files may use an include differently."""
    return view.is_root and any(
        each.fix and each.fix.safety == "safe" for each in view.snapshot.findings
    )


async def _fix_all(view: DocumentView) -> Json:
    edits = await view.checker.fixes(view.snapshot, unsafe=False)
    return view.action(_FIX_ALL_TITLE, _FIX_ALL, edits)
