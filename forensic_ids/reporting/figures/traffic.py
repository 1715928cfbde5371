"""Figures of findings and of traffic over time."""

import textwrap
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding, Plot
from forensic_ids.reporting.figures.canvas import DARK, LIGHT, WARM, axes, figure, rows_axes

_STRENGTHS = {"high": (DARK, "D"), "medium": (WARM, "s"), "low": (LIGHT, "o")}
_date_number: Any = dates.date2num


def _whole_numbers(plot: Axes) -> None:
    plot.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, min_n_ticks=1))
    plot.yaxis.set_major_formatter(
        ticker.EngFormatter() if plot.get_ylim()[1] >= 1e5 else "{x:,.0f}"
    )


def _clock_axis(plot: Axes, first: datetime, last: datetime) -> None:
    margin = max((last - first) * 0.03, timedelta(seconds=3) - (last - first) / 2)
    low, high = _date_number(first - margin), _date_number(last + margin)
    calendar: Any = dates
    plot.set_xlim(low, high)
    plot.xaxis.set_major_locator(calendar.AutoDateLocator(minticks=3, maxticks=7))
    pattern = "%H:%M:%S" if high - low < 0.01 else "%H:%M" if high - low < 1 else "%m-%d %H:%M"
    plot.xaxis.set_major_formatter(
        calendar.DateFormatter("%Y-%m-%d" if high - low > 6 else pattern)
    )
    if first.tzinfo:
        plot.set_xlabel(f"Time (UTC), from {first.date().isoformat()}")
        return

    # The date on such a clock can be a guess or a stand-in, so days are only counted.
    def numbered(tick: float, _: float) -> str:
        time = calendar.num2date(tick)
        return f"day {(time.date() - first.date()).days + 1}, {time:%H:%M}"

    days = ""
    if high - low >= 1:
        plot.xaxis.set_major_formatter(numbered)
        days = "; the first day is day 1"
    plot.set_xlabel(f"Time (the exhibit’s own clock, read provisionally{days})")


@figure
def timeline(findings: list[Finding]) -> Figure:
    """All of them must have times, on one clock."""
    spans = [(f.first, f.end or f.last or f.first, f) for f in findings if f.first]
    spans.sort(key=lambda span: span[0])
    labels = [f"{finding.id} {KIND_NAMES[finding.kind]}" for *_, finding in spans]
    drawn, plot = rows_axes(labels, row_height=0.18, right=0.35, top=0.26)
    for row, (first, last, finding) in enumerate(spans):
        colour, marker = _STRENGTHS[finding.strength]
        plot.plot(
            _date_number([first, last]), [row, row], color=colour, lw=2.5, marker=marker, ms=4
        )
    for strength, (colour, marker) in _STRENGTHS.items():
        plot.plot([], [], marker, color=colour, ms=4, label=f"{strength} strength")
    plot.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0)
    _clock_axis(plot, spans[0][0], max(last for _, last, _ in spans))
    return drawn


@figure
def activity(first: datetime, step: float, counts: list[int], unit: str = "flow") -> Figure:
    drawn, plot = axes(1.45, left=0.85, right=0.35)
    edges = [first + timedelta(seconds=step * number) for number in range(len(counts) + 1)]
    plot.stairs(counts, _date_number(edges), fill=True, color=DARK)
    plot.set_ylabel(f"{unit.capitalize()}s\nper {step:,g} s")
    plot.grid(axis="y")
    _whole_numbers(plot)
    _clock_axis(plot, edges[0], edges[-1])
    return drawn


@figure
def finding_plot(data: Plot) -> Figure:
    if data.kind == "shap":
        drawn, plot = rows_axes(data.names, row_height=0.19)
        plot.barh(range(len(data.y)), data.y, 0.62, color=[WARM if y > 0 else DARK for y in data.y])
        plot.set_xlabel(data.y_label)
        return drawn
    drawn, plot = axes(1.4, left=0.85, right=0.35, bottom=0.38, top=0.08)
    if data.kind == "activity":
        plot.bar(
            data.x,
            data.y,
            data.step or 1,
            align="edge",
            color=DARK,
            edgecolor="white",
            linewidth=0.3,
        )
    else:
        plot.plot(data.x, data.y, "o", color=DARK, ms=2.6, mew=0, clip_on=False)
    highest, usual = max(data.y, default=1), float(np.median(data.y or [1]))
    if data.kind == "intervals" and min(data.y, default=0) > 0 and highest > 20 * usual:
        plot.set_yscale("log")
        plot.yaxis.set_major_formatter("{x:,g}")
        plot.yaxis.set_minor_formatter(ticker.NullFormatter())
    elif data.kind == "ports" and highest > 2000:
        plot.set_yscale("symlog", linthresh=1, linscale=0.2)
        plot.set_yticks([1, 10, 100, 1000, 10_000], ["1", "10", "100", "1,000", "10,000"])
        plot.set_ylim(0, 80_000)
    else:
        plot.set_ylim(0, highest * 1.08 or 1)
        if highest >= 5 or data.kind != "intervals":
            _whole_numbers(plot)
    plot.xaxis.set_major_formatter("{x:,.10g}")
    plot.set(xlabel=data.x_label, ylabel=textwrap.fill(data.y_label, 18))
    plot.grid(axis="y")
    return drawn
