"""Who talked to whom in an incident, as inline SVG in black and grey.

Each pair of ends has a row of its own, so no arrows cross. Text is wrapped by the widths of a
fixed-pitch font, and a row grows to hold it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby

from markupsafe import Markup

from forensic_ids.findings.records import Finding
from forensic_ids.grouping import grouped
from forensic_ids.reporting.figures.arrows import Arrow, End, arrows_of, label
from forensic_ids.reporting.screen import screen_only
from forensic_ids.wording import listed, visible

_WIDTH, _TALLEST, _BOX, _PAD, _GAP = 680, 640, 200, 7, 8
_TYPE, _LINE, _PITCH = 10, 13, 6.1
_BOX_CELLS, _LABEL_CELLS = int((_BOX - 2 * _PAD) / _PITCH), int((_WIDTH - 2 * _BOX - 16) / _PITCH)
_MOST_ROWS, _MOST_ON_AN_ARROW = 7, 3
_INK, _TINT = "#1b2430", "#e6e9ed"
_MONO = "'fids mono', 'DejaVu Sans Mono', 'Noto Sans Mono', monospace"
_SANS = "'fids sans', 'Noto Sans', 'DejaVu Sans', sans-serif"
_TEXT = Markup(
    '<text x="{:g}" y="{:g}" font-family="{}" font-weight="{}" text-anchor="{}">{}</text>'
)


@dataclass(frozen=True)
class Diagram:
    svg: Markup
    caption: str


def diagram(findings: Sequence[Finding], hosts: Sequence[str]) -> Diagram:
    """`hosts` are the incident's own, the chief one first. `findings` come most important first."""
    every = [
        replace(it, findings=it.findings[:_MOST_ON_AN_ARROW]) for it in arrows_of(findings, hosts)
    ]
    choices = (_in_order(every[:count]) for count in range(_MOST_ROWS, 1, -1))
    arrows = next((it for it in choices if sum(_heights(it)) <= _TALLEST), every[:1])
    drawn = {finding.id for it in arrows for finding in it.findings}
    undrawn = [it for it in findings if it.id not in drawn]
    return Diagram(_svg(arrows), " ".join(_caption(arrows, undrawn)))


def _in_order(arrows: Sequence[Arrow]) -> list[Arrow]:
    """Like ends come together, so that they can share a box."""
    by_far_end = chain(*grouped((it.far, it) for it in arrows).values())
    return list(chain(*grouped((it.near, it) for it in by_far_end).values()))


def _caption(arrows: Sequence[Arrow], undrawn: Sequence[Finding]) -> Iterator[str]:
    yield (
        "Who talked to whom. An arrow starts at the host that opened the connections, or that the "
        "records give as the sender. “Sent” is along the arrow."
    )
    ends = [end for it in arrows for end in (it.near, it.far)]
    if any(it.inside for it in ends):
        yield "Shaded hosts are inside the network."
    if any(it.beyond for it in ends):
        yield "A dashed box holds what was asked of a resolver or a proxy, which the arrow names."
    if sum(len(it.findings) for it in arrows) > 1:
        yield "Findings can share connections, so their amounts must not be added."
    if undrawn:
        yield f"Not drawn, for want of room: {listed(it.id for it in undrawn)}."


def _cells(text: str) -> int:
    """A character outside the Latin letters may come from a wider font, so it counts twice."""
    return len(text) + sum(c > "\u024f" and c != "…" for c in text)


def _wrapped(text: str, cells: int) -> list[str]:
    """Lines break after a space, a colon or a defanged dot if they can, and else anywhere."""
    lines = [""]
    for word in re.split(r"(?<=[ :])|(?<=\[\.\])", visible(text, kept="")):
        for piece in [word] if _cells(word.rstrip()) <= cells else word:
            if _cells((lines[-1] + piece).rstrip()) > cells:
                lines.append("")
            lines[-1] += piece
    return [it.strip() for it in lines]


def _box_lines(end: End) -> list[tuple[str, bool]]:
    return [(line, bold) for text, bold in end.lines for line in _wrapped(text, _BOX_CELLS)]


def _label_lines(finding: Finding) -> list[tuple[str, bool]]:
    labels = enumerate(label(finding))
    return [(line, not n) for n, text in labels for line in _wrapped(text, _LABEL_CELLS)]


def _runs(ends: Sequence[End]) -> Iterator[tuple[End, range]]:
    for end, run in groupby(range(len(ends)), ends.__getitem__):
        rows = list(run)
        yield end, range(rows[0], rows[-1] + 1)


def _boxes(arrows: Sequence[Arrow]) -> list[tuple[int, End, range]]:
    """Each with its left edge and its rows."""
    sides = ((1, [it.near for it in arrows]), (_WIDTH - _BOX - 1, [it.far for it in arrows]))
    return [(x, *run) for x, ends in sides for run in _runs(ends)]


def _heights(arrows: Sequence[Arrow]) -> list[int]:
    heights = [
        sum(len(_label_lines(each)) for each in it.findings) * _LINE + 3 * _PAD + _GAP
        for it in arrows
    ]
    for _, end, rows in _boxes(arrows):
        needed = len(_box_lines(end)) * _LINE + 2 * _PAD + _GAP
        heights[rows[-1]] += max(needed - sum(heights[it] for it in rows), 0)
    return heights


def _svg(arrows: Sequence[Arrow]) -> Markup:
    boxes, tops = _boxes(arrows), list(accumulate(_heights(arrows), initial=1))
    parts = [_box(x, tops[rows[0]], tops[rows.stop] - _GAP, end) for x, end, rows in boxes]
    parts += [_arrow(it, tops[n], tops[n + 1] - _GAP) for n, it in enumerate(arrows)]
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" class="diagram" viewBox="0 0 {} {}" role="group" '
        'aria-label="{}" font-size="{}" fill="{}">{}</svg>'
    ).format(
        _WIDTH,
        tops[-1] - _GAP + 1,
        visible(" ".join(it.text for it in arrows), kept=""),
        _TYPE,
        _INK,
        Markup().join(parts),
    )


def _lines(
    lines: Sequence[tuple[str, bool]], x: float, top: float, font: str, anchor: str
) -> Markup:
    return Markup().join(
        _TEXT.format(x, top + n * _LINE + _TYPE, font, "bold" if bold else "normal", anchor, text)
        for n, (text, bold) in enumerate(lines)
    )


def _box(x: int, top: int, bottom: int, end: End) -> Markup:
    lines = _box_lines(end)
    fill = _TINT if end.inside else "#fff"
    return Markup(
        f'<g class="end"><rect x="{x}" y="{top}" width="{_BOX}" height="{bottom - top}" rx="4" '
        f'fill="{fill}" stroke="{_INK}"{_dashes(end)}/>{{}}</g>'
    ).format(_lines(lines, x + _PAD, (top + bottom - len(lines) * _LINE) / 2, _MONO, "start"))


def _dashes(end: End) -> str:
    return ' stroke-dasharray="5 3"' * end.beyond


def _arrow(arrow: Arrow, top: float, bottom: float) -> Markup:
    """The labels stand above the line. On a screen, each is a link to its finding's records."""
    labels = [(it.id, _label_lines(it)) for it in arrow.findings]
    y = (top + bottom - sum(len(lines) for _, lines in labels) * _LINE) / 2 - _PAD
    parts = []
    for id, lines in labels:
        opening = Markup('<a href="#records-{}">').format(id)
        text = _lines(lines, _WIDTH / 2, y, _SANS, "middle")
        parts += [screen_only(opening), text, screen_only(Markup("</a>"))]
        y += len(lines) * _LINE
    y += _PAD
    tail, tip = (_BOX + 1, _WIDTH - _BOX - 2)[:: 1 if arrow.outward else -1]
    neck = tip - 10 if arrow.outward else tip + 10
    line = (
        f'<path d="M{tail} {y:g}H{neck}" fill="none" stroke="{_INK}" stroke-width="1.4"'
        f'{_dashes(arrow.far)}/><path class="tip" d="M{tip} {y:g}L{neck} {y - 4.5:g}v9z"/>'
    )
    return Markup('<g class="arrow">{}{}</g>').format(Markup().join(parts), Markup(line))
