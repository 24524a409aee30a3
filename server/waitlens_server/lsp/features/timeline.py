"""The timeline of one function, as text for a split or as a page for a panel."""

from __future__ import annotations

from bisect import bisect_right

from waitlens_server.lsp.document_view import DocumentView, Json
from waitlens_server.lsp.protocol import TimelineParams
from waitlens_server.timeline.html import page_of
from waitlens_server.timeline.model import timeline_of
from waitlens_server.timeline.text import rows_of


def timeline(view: DocumentView, params: TimelineParams) -> Json:
    drawn = timeline_of(view.analysis, view.path, view.text.lines, params.line)
    if params.format == "html":
        content: Json = {"html": page_of(drawn)}
    else:
        content = {"rows": [{"line": row.line, "pieces": row.pieces} for row in rows_of(drawn)]}
    first, stop = _lines_with_same_timeline(view, params.line)
    return content | {"firstLine": first, "lastLine": stop - 1}


def _lines_with_same_timeline(view: DocumentView, line: int) -> tuple[int, int]:
    """Lines between two functions go with the one above, and the first takes those before it."""
    starts = [each.span.line for each in view.analysis.functions() if each.span.path == view.path]
    bounds = [0, *starts[1:], len(view.text.lines)]
    following = bisect_right(bounds, line, 1, len(bounds) - 1)
    return bounds[following - 1], bounds[following]
