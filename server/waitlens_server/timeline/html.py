"""A timeline as one self-contained web page, for a browser or an editor's panel."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from html import escape
from importlib.resources import files

from waitlens_server.timeline.lanes import End, Lane, Stroke
from waitlens_server.timeline.model import Section, Timeline
from waitlens_server.timeline.rows import Row

# In pixels. A lane with many tracks draws them closer, down to the narrowest pitch.
_ROW = 20
_WIDEST_PITCH, _NARROWEST_PITCH = 10, 3
_LANE, _LANE_MARGIN, _NAME_LETTER = 120, 10, 7
_MOST_JUMPS = 12

_LEGEND = (
    ("issue", "issued"),
    ("wait", "retired"),
    ("use", "first use"),
    ("hazard", "hazard"),
    ("open", "goes on elsewhere"),
)


def page_of(timeline: Timeline, nonce: str = "") -> str:
    """Only its own style and script can run, so no source text can act in the page."""
    nonce = escape(nonce or secrets.token_hex(16))
    policy = f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'"
    widths = "".join(
        f"#f{number}{{--lanes:{sum(map(_lane_width, section.lanes))}px}}"
        for number, section in enumerate(timeline.sections)
    )
    sections = "".join(_section(section, n) for n, section in enumerate(timeline.sections))
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(os.path.basename(timeline.path))} · waitlens</title>
<style nonce="{nonce}">{_asset("page.css")}:root{{--row:{_ROW}px}}{widths}</style></head>
<body>{_header(timeline)}
<main>{sections or '<p class="empty">No instructions to draw.</p>'}</main>
<script nonce="{nonce}">{_asset("page.js")}</script></body></html>
"""
    return page.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return files("waitlens_server.timeline").joinpath(name).read_text(encoding="utf-8")


def _header(timeline: Timeline) -> str:
    legend = "".join(f'<span class="key {kind}">{words}</span>' for kind, words in _LEGEND)
    faults = {row.line: row for each in timeline.sections for row in each.rows if row.faults}
    jumps = [
        f'<button data-line="{line}" title="{escape(row.fault)}">line {line + 1}</button>'
        for line, row in faults.items()
    ]
    if len(jumps) > _MOST_JUMPS:
        jumps[_MOST_JUMPS:] = [f"and {len(jumps) - _MOST_JUMPS} more"]
    gaps = "".join(
        f'<p class="gap">{escape(os.path.basename(gap.span.path))}:{gap.span.line + 1}: '
        f"{gap.code}: {escape(gap.message)}</p>"
        for gap in timeline.gaps[:_MOST_JUMPS]
    )
    problems = f"<nav>Problems at {' '.join(jumps)}</nav>" if jumps else ""
    title = f"<h1>{escape(os.path.basename(timeline.path))}</h1>"
    return f'<header>{title}<p class="legend">{legend}</p>{problems}{gaps}</header>'


def _section(section: Section, number: int) -> str:
    names, lanes, left = [], [], 0
    for lane in section.lanes:
        opening = f'<g class="lane {lane.counter.name.lower()}" transform="translate({left})">'
        names.append(f'{opening}<text x="{_LANE_MARGIN - 2}" y="18">{lane.name}</text></g>')
        lanes.append(f"{opening}{''.join(_lane(lane, section))}</g>")
        left += _lane_width(lane)
    title = f"<b>{escape(section.name)}</b> <small>{escape(section.target)}</small>"
    return (
        f'<section id="f{number}"><h2><svg width="{left}" height="28">{"".join(names)}</svg>'
        f'{title}</h2><div class="rows">{"".join(map(_row, section.rows))}'
        f'<svg width="{left}" height="{_ROW * len(section.rows)}">{"".join(lanes)}</svg>'
        "</div></section>\n"
    )


def _row(row: Row) -> str:
    step = row.step
    operations = [*row.first_use_of]
    if step:
        operations += [each.operation for each in (*step.retires, *step.touches)]
        operations += [step.operation] if step.operation else []
    keys = " ".join(str(operation.key) for operation in operations)
    tip = "\n".join([*(fault.message for fault in row.faults), step.expansion if step else ""])
    attributes = f'class="row {row.kind}{" hazard" if row.faults else ""}" data-line="{row.line}"'
    attributes += f' data-keys="{keys}"' if keys else ""
    attributes += f' title="{escape(tip.strip())}"' if tip else ""
    fault = f"<strong>{escape(row.fault)}</strong>" if row.faults else ""
    remark = f"<em>{escape(row.remark)}</em>" if row.remark else ""
    code = f"<i>{row.line + 1}</i><code>{escape(row.text)}</code>"
    return f"<div {attributes}>{code}{fault}{remark}</div>\n"


def _pitch(lane: Lane) -> int:
    return max(_NARROWEST_PITCH, min(_WIDEST_PITCH, _LANE // lane.tracks))


def _lane_width(lane: Lane) -> int:
    return max(lane.tracks * _pitch(lane), len(lane.name) * _NAME_LETTER) + 2 * _LANE_MARGIN


def _lane(lane: Lane, section: Section) -> Iterator[str]:
    width, pitch = _lane_width(lane), _pitch(lane)
    yield f'<rect class="band" x="2" width="{width - 4}" height="100%"/>'
    waits = "".join(
        f"M4 {_middle(index)}h{width - 8}"
        for index, row in enumerate(section.rows)
        if row.step and lane.counter in (row.step.wait or ()) and row.kind != "removed"
    )
    yield f'<path class="waits" d="{waits}"/><g stroke-width="{max(1.5, pitch * 0.36):g}">'
    yield from (_stroke(stroke, pitch) for stroke in lane.strokes)
    yield "</g>"


def _stroke(stroke: Stroke, pitch: int) -> str:
    x = _LANE_MARGIN + stroke.track * pitch + pitch // 2
    top, bottom = _middle(stroke.first), _middle(stroke.last)
    size = max(2.0, pitch * 0.4)
    shapes = f'<path class="line" d="M{x} {top}V{bottom}"/>' if top < bottom else ""
    if stroke.stop != "use":
        shapes += _end(stroke.start, x, top, size, outwards=-1)
    shapes += _end(stroke.stop, x, bottom, size, outwards=1)
    kind = {"use": "slack", "hazard": "bar hazard"}.get(stroke.stop, "bar")
    operation = stroke.operation
    tip = escape(f"line {operation.span.line + 1}: {operation.text}")
    data = f'data-keys="{operation.key}" data-line="{operation.span.line}"'
    return f'<g class="{kind}" {data}><title>{tip}</title>{shapes}</g>'


def _end(end: End, x: int, y: int, size: float, outwards: int) -> str:
    if end == "issue":
        return f'<circle cx="{x}" cy="{y}" r="{size:g}"/>'
    half = f"{size + 1:g}"
    outline = {
        "wait": f"M{x - size:g} {y}h{2 * size:g}",
        "open": f"M{x} {y}v{outwards * _ROW // 2}",
        "use": f"M{x} {y}m0 -{half}l{half} {half}l-{half} {half}l-{half} -{half}z",
        "hazard": f"M{x - 4} {y - 4}l8 8m0 -8l-8 8",
    }
    return f'<path class="{end}-end" d="{outline[end]}"/>'


def _middle(index: int) -> int:
    return index * _ROW + _ROW // 2
