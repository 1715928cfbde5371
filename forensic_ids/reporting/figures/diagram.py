"""Who talked to whom in an incident, as inline SVG in black and grey.

Each pair of ends has a row of its own, so no arrows cross. Text is wrapped by the widths of a
fixed-pitch font, and a row grows to hold it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from markupsafe import Markup

from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding, HostCount
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.grouping import grouped
from forensic_ids.reporting.screen import screen_only
from forensic_ids.wording import account, counted, listed, quoted, size, visible

_WIDTH, _BOX, _PAD, _GAP = 680, 200, 7, 8
_TYPE, _LINE, _PITCH = 10, 13, 6.1
_BOX_CELLS, _LABEL_CELLS = int((_BOX - 2 * _PAD) / _PITCH), int((_WIDTH - 2 * _BOX - 16) / _PITCH)
_MOST_ROWS, _MOST_ON_AN_ARROW, _MOST_IN_A_BOX = 7, 3, 3
_INK, _TINT = "#1b2430", "#e6e9ed"
_MONO = "'fids mono', 'DejaVu Sans Mono', 'Noto Sans Mono', monospace"
_SANS = "'fids sans', 'Noto Sans', 'DejaVu Sans', sans-serif"
_TEXT = Markup(
    '<text x="{:g}" y="{:g}" font-family="{}" font-weight="{}" text-anchor="{}">{}</text>'
)


@dataclass(frozen=True)
class End:
    """One host or several, or the names that lie beyond a resolver or a proxy."""

    lines: tuple[tuple[str, bool], ...]  # each with whether it is bold
    inside: bool = False
    beyond: bool = False

    @property
    def text(self) -> str:
        return ", ".join(text for text, _ in self.lines)


@dataclass(frozen=True)
class Arrow:
    """`near` is drawn on the left."""

    near: End
    far: End
    outward: bool
    findings: list[Finding]

    @property
    def text(self) -> str:
        source, target = (self.near, self.far) if self.outward else (self.far, self.near)
        labels = "; ".join(", ".join(_label(it)) for it in self.findings)
        return f"From {source.text} to {target.text}: {labels}."


@dataclass(frozen=True)
class Diagram:
    svg: Markup
    caption: str


def diagram(findings: Sequence[Finding], hosts: Sequence[str]) -> Diagram:
    """`hosts` are the incident's own, the chief one first. `findings` come most important first."""
    every = _arrows(findings, hosts)
    arrows = [
        Arrow(it.near, it.far, it.outward, it.findings[:_MOST_ON_AN_ARROW])
        for it in every[:_MOST_ROWS]
    ]
    for side in ("far", "near"):  # like ends come together, and share a box
        arrows = [
            it for own in grouped((getattr(it, side), it) for it in arrows).values() for it in own
        ]
    drawn = {finding.id for it in arrows for finding in it.findings}
    return Diagram(
        _svg(arrows), " ".join(_caption(arrows, [it for it in findings if it.id not in drawn]))
    )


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


def _arrows(findings: Sequence[Finding], hosts: Sequence[str]) -> list[Arrow]:
    def nearness(ends: Sequence[HostCount], count: int) -> tuple[bool, bool, int]:
        if count != 1:
            return True, True, 0
        ip = ends[0].ip
        return False, not ends[0].inside, hosts.index(ip) if ip in hosts else len(hosts)

    def ends(it: Finding) -> tuple[End, End, bool]:
        source = _hosts(it.leading_sources, it.source_count)
        if it.relayed:
            return source, _beyond(it), True
        target = _hosts(it.leading_destinations, it.destination_count)
        outward = nearness(it.leading_sources, it.source_count) <= nearness(
            it.leading_destinations, it.destination_count
        )
        return (source, target, True) if outward else (target, source, False)

    return [Arrow(*key, own) for key, own in grouped((ends(it), it) for it in findings).items()]


def _hosts(leading: Sequence[HostCount], count: int) -> End:
    if not leading:
        return End((("address not recorded", False),))
    shown = leading[: _MOST_IN_A_BOX if count <= _MOST_IN_A_BOX else _MOST_IN_A_BOX - 1]
    lines = []
    for it in shown:
        lines.append((it.ip, True))
        if it.name:
            lead = {"looked up": "looked up as ", "claimed": "claimed to be "}
            lines.append((lead.get(it.name_is or "", "") + quoted(it.name, 60), False))
    if count == 1 and (users := leading[0].users):
        lines.append(
            (
                f"logins as {listed((account(it[:30] + '…' * bool(it[30:])) for it in users), 2)}",
                False,
            )
        )
    if count > len(shown):
        lines.append((f"and {counted(count - len(shown), 'other host')}", False))
    return End(tuple(lines), inside=count == len(leading) and all(it.inside for it in leading))


def _beyond(finding: Finding) -> End:
    named = next((it for it in finding.details if it.names), None)
    if not named:
        return End((("far end not recorded", False),), beyond=True)
    shown = named.names[: _MOST_IN_A_BOX if named.total <= _MOST_IN_A_BOX else _MOST_IN_A_BOX - 1]
    lines = [(quoted(it, 60), True) for it in shown]
    if named.total > len(shown) or sum(bool(it.names) for it in finding.details) > 1:
        others = max(named.total, len({n for it in finding.details for n in it.names})) - len(shown)
        lines += [(f"and {counted(others, 'other name')}", False)] * bool(others)
    return End(tuple(lines), beyond=True)


def _label(it: Finding) -> Iterator[str]:
    yield f"{it.id} {KIND_NAMES[it.kind]}"
    ports = counted(it.port_count, "port") if it.dst_port is None else f"port {it.dst_port}"
    service = f"{protocol_name(it.protocol)} {ports if it.port_count else ''}".strip()
    yield ", ".join(filter(None, (counted(it.count, it.unit), service)))
    for volume in it.volumes[:2]:
        ways = ((volume.fwd_bytes, "sent"), (volume.bwd_bytes, "received"))
        if amounts := [f"{size(count)} {way}" for count, way in ways if count is not None]:
            basis = f" ({volume.basis or 'other'} bytes)" * (len(it.volumes) > 1)
            yield ", ".join(amounts) + basis
    if it.relayed:
        yield f"by way of {it.dst_ip or counted(it.destination_count, 'host')}"


def _cells(text: str) -> int:
    """A character outside ASCII may come from another font, and is given room to spare."""
    return sum(
        1
        if c.isascii() or c == "…"
        else 2 + (unicodedata.east_asian_width(c) == "N" and ord(c) > 0x2FF)
        for c in text
    )


def wrapped(text: str, cells: int) -> list[str]:
    """Lines break after a space, a colon or a defanged dot if they can, and else anywhere."""
    lines = [""]
    for word in re.split(r"(?<=[ :])|(?<=\[\.\])", visible(text, kept="")):
        for piece in [word] if _cells(word.rstrip()) <= cells else word:
            if _cells((lines[-1] + piece).rstrip()) > cells:
                lines.append("")
            lines[-1] += piece
    return [it.strip() for it in lines]


def _box_lines(end: End) -> list[tuple[str, bool]]:
    return [(line, bold) for text, bold in end.lines for line in wrapped(text, _BOX_CELLS)]


def _label_lines(finding: Finding) -> list[tuple[str, bool]]:
    labels = enumerate(_label(finding))
    return [(line, not n) for n, text in labels for line in wrapped(text, _LABEL_CELLS)]


def _runs(ends: Sequence[End]) -> Iterator[tuple[End, range]]:
    for end, run in groupby(range(len(ends)), ends.__getitem__):
        rows = list(run)
        yield end, range(rows[0], rows[-1] + 1)


def _svg(arrows: Sequence[Arrow]) -> Markup:
    heights = [
        sum(len(_label_lines(each)) for each in it.findings) * _LINE + 2 * _PAD + _GAP + 4
        for it in arrows
    ]
    boxes = [(1, *run) for run in _runs([it.near for it in arrows])]
    boxes += [(_WIDTH - _BOX - 1, *run) for run in _runs([it.far for it in arrows])]
    for _, end, rows in boxes:
        needed = len(_box_lines(end)) * _LINE + 2 * _PAD + _GAP
        heights[rows[-1]] += max(needed - sum(heights[it] for it in rows), 0)
    tops = list(accumulate(heights, initial=1))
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
