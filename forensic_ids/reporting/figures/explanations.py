"""Figures of SHAP values and of error rates."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from forensic_ids.model.explanation.records import FlowExplanation, GlobalExplanation, Swarm
from forensic_ids.model.records import Rate
from forensic_ids.reporting.figures.canvas import DARK, GREY, INK, LIGHT, WARM, figure, rows_axes

_BARS, _STEPS = 12, 6
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
_SHADES = (("low value", "#f2c57c", "v"), ("middle", GREY, "s"), ("high value", DARK, "^"))


@figure
def waterfall(flow: FlowExplanation) -> Figure:
    shown, others = flow.contributions[:_STEPS], flow.contributions[_STEPS:]
    steps = [(f"{part.name}: {part.value}", part.shap) for part in shown]
    if rest := flow.rest_features + len(others):
        steps.append((f"{rest} more", flow.rest + sum(part.shap for part in others)))
    drawn, plot = rows_axes([label for label, _ in steps], row_height=0.17, top=0.2)
    pushes = np.array([push for _, push in steps])
    ends = flow.base + pushes[::-1].cumsum()[::-1]
    starts = ends - pushes
    colours = [WARM if push > 0 else DARK for push in pushes]
    plot.barh(range(len(steps)), pushes, left=starts, height=0.62, color=colours)
    low, high = min(*starts, *ends, 0), max(*starts, *ends, 0)
    span = high - low or 1
    for row, (push, edge) in enumerate(zip(pushes, np.maximum(starts, ends), strict=True)):
        label = f"{push:+.2f}".replace("-", "−")
        plot.text(edge + 0.015 * span, row, label, va="center", fontsize=7, bbox=_BACKING)
    plot.axvline(0, color=INK, linewidth=0.6, linestyle=":")
    plot.set_xlim(low - 0.04 * span, high + 0.16 * span)
    plot.set_title(
        f"From the base, {flow.base:.2f}, to the output, {flow.margin:.2f}".replace("-", "−"),
        loc="left",
    )
    plot.set_xlabel("Log-odds of attack (flagged above 0)")
    return drawn


@figure
def importance(explanation: GlobalExplanation) -> Figure:
    leading = explanation.importance[:_BARS]
    labels = [each.name + (" †" if each.shortcut else "") for each in leading]
    drawn, plot = rows_axes(labels, row_height=0.24)
    rows = np.arange(len(leading))
    plot.barh(rows - 0.19, [each.synthetic for each in leading], 0.38, color=DARK)
    plot.barh(rows + 0.19, [each.real for each in leading], 0.38, color=LIGHT)
    keys = (("trained on synthetic rows", DARK), ("trained on real rows", LIGHT))
    plot.legend(handles=[Patch(color=c, label=name) for name, c in keys], loc="lower right")
    plot.set_xlabel("Mean absolute SHAP value (log-odds)")
    return drawn


@figure
def beeswarm(swarms: list[Swarm]) -> Figure:
    drawn, plot = rows_axes([swarm.name for swarm in swarms], row_height=0.27, top=0.28)
    shap = np.array([swarm.shap for swarm in swarms])
    shades = np.minimum(np.array([swarm.rank for swarm in swarms]) * 3, 2).astype(int)
    heights = np.arange(len(swarms))[:, None] + np.array(
        [_spread(row, np.ptp(shap)) for row in shap]
    )
    for shade, (name, colour, marker) in enumerate(_SHADES):
        at = shades == shade
        plot.plot(shap[at], heights[at], marker, color=colour, ms=2.4, mew=0, label=name)
    plot.axvline(0, color=INK, linewidth=0.6, linestyle=":")
    plot.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, markerscale=2, borderpad=0)
    plot.set_xlabel("SHAP value (log-odds; right is towards attack)")
    return drawn


def _spread(values: np.ndarray, span: float) -> np.ndarray:
    """Stack points of nearly equal value outwards from the row's middle."""
    bins = np.round(values / (span or 1) * 90).astype(int)
    places = np.array([np.sum(bins[:at] == bins[at]) for at in range(len(bins))])
    offsets = np.ceil(places / 2) * np.where(places % 2, 1, -1)
    return np.asarray(offsets * min(0.06, 0.38 / max(np.abs(offsets).max(), 1)))


@figure
def recall(by_class: dict[str, Rate]) -> Figure:
    measured = {name: rate for name, rate in by_class.items() if rate.total}
    labels = [f"{name} ({rate.count:,} of {rate.total:,})" for name, rate in measured.items()]
    drawn, plot = rows_axes(labels, row_height=0.19)
    value, low, high = 100 * np.array([(r.value, r.low, r.high) for r in measured.values()]).T
    plot.hlines(range(len(measured)), low, high, color=LIGHT, linewidth=3)
    plot.plot(value, range(len(measured)), "o", color=DARK, ms=4, clip_on=False)
    plot.set_xlim(0, 101)
    plot.set_xlabel("Held-out rows flagged (%), with the 95% interval")
    return drawn
