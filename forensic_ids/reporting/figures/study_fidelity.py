"""Figures that set synthetic rows beside real ones.

Dots and cells are drawn as strokes of one line, which a PDF renders far faster than markers.
"""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from forensic_ids.flows.catalogue import describe
from forensic_ids.flows.rows import Floats
from forensic_ids.reporting.figures.canvas import DARK, GREY, INK, LIGHT, WARM, WIDTH, figure
from forensic_ids.reporting.figures.study import panel
from forensic_ids.study.distributions import signed_log
from forensic_ids.study.fidelity_records import (
    Components,
    Correlations,
    FidelityStudy,
    MainFeature,
    Points,
)
from forensic_ids.study.sentences import quantity

_SIDES = (("real", DARK), ("synthetic", WARM))
_SHADES = LinearSegmentedColormap.from_list("signed", [WARM, "#ffffff", DARK])
_LEVELS = 5
_LOADINGS = 5


def _short(text: str, width: int) -> str:
    text = "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def _wrapped(key: str, width: int, lines: int) -> str:
    name = _short(describe(key).name, width * lines)
    return textwrap.fill(name, width, max_lines=lines, placeholder="…")


def _named_rows(plot: Axes, labels: list[str]) -> None:
    plot.set_yticks(range(len(labels)), labels, fontsize=6.5, linespacing=0.9)
    plot.set_ylim(len(labels) - 0.4, -0.6)
    plot.tick_params(axis="y", length=0)


def _strokes(x: Floats, y: Floats, length: Floats | float) -> tuple[Floats, Floats]:
    gaps = np.full(len(x), np.nan)
    return np.column_stack([x, x + length, gaps]).ravel(), np.column_stack([y, y, gaps]).ravel()


def _dots(plot: Axes, x: ArrayLike, y: ArrayLike, span: float, colour: str, size: float) -> None:
    strokes = _strokes(np.asarray(x), np.asarray(y), span / 1000)
    plot.plot(*strokes, color=colour, lw=size, solid_capstyle="round", snap=False)


@figure
def dashboard(found: FidelityStudy, most_classes: int) -> Figure:
    classes = sorted(found.balance, key=lambda it: -it.real_rows)[:most_classes]
    height = max(1.1, 0.115 * len(classes))
    drawn = Figure(figsize=(WIDTH, height + 0.6))
    parts = panel(drawn, 0.8, 0.38, 1.7, height)
    bars = parts.barh(
        range(len(found.score_parts)), list(found.score_parts.values()), 0.5, color=DARK
    )
    parts.bar_label(bars, fmt="%.3f", padding=2)
    _named_rows(parts, list(found.score_parts))
    parts.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    parts.set(xlim=(0, 1), title=f"Fidelity score: {found.score:.1f} of 100")

    balance, rows = panel(drawn, 4.5, 0.38, 2.05, height), np.arange(len(classes))
    counts = np.log10(np.maximum([(it.real_rows, it.synthetic_rows) for it in classes], 0.5))
    for side, (name, colour) in enumerate(_SIDES):
        at = rows + 0.4 * side - 0.2
        balance.barh(at, counts[:, side] + 0.3, 0.4, left=-0.3, color=colour, label=name)
    _named_rows(balance, [_short(it.name, 28) for it in classes])
    powers = range(int(counts.max()) + 1)
    balance.set_xticks(powers, [quantity(10.0**power) for power in powers])
    balance.set(title="Class balance", xlim=(-0.3, counts.max() + 0.1), xlabel="Rows (log scale)")
    drawn.legend(loc="lower center", bbox_to_anchor=(0.54, 0), ncols=2, borderaxespad=0)
    return drawn


@figure
def distributions(found: FidelityStudy, features: list[MainFeature]) -> Figure:
    drawn = Figure(figsize=(WIDTH, 0.92 * len(features) + 0.38))
    summaries = {it.feature: it for it in found.features}
    for row, feature in enumerate(features):
        bottom = 0.92 * (len(features) - 1 - row) + 0.42
        histogram, box, pairs = (
            panel(drawn, left, bottom, width, 0.64)
            for left, width in ((1.6, 1.9), (3.7, 1.45), (5.7, 0.9))
        )
        edges, both = signed_log(np.array(feature.edges)), summaries[feature.feature]
        histogram.stairs(feature.real_shares, edges, fill=True, color=LIGHT)
        histogram.stairs(feature.synthetic_shares, edges, color=WARM, lw=1)
        top = max(*feature.real_shares, *feature.synthetic_shares)
        histogram.set_yticks([top], [f"{top:.0%}"])
        for at, (side, colour) in enumerate(((both.real, LIGHT), (both.synthetic, WARM))):
            marks = (side.low_whisker, side.q1, side.median, side.q3, side.high_whisker)
            low, q1, median, q3, high = signed_log(np.array(marks))
            box.plot([low, high], [at, at], color=INK, lw=0.6, zorder=0)
            box.barh(at, q3 - q1, 0.55, left=q1, color=colour)
            box.plot([median, median], [at - 0.28, at + 0.28], color=INK, lw=1)
        box.set(ylim=(1.6, -0.6), yticks=[])
        box.spines["left"].set_visible(False)
        real, made = signed_log(np.array([feature.real_quantiles, feature.synthetic_quantiles]))
        pairs.plot(edges[[0, -1]], edges[[0, -1]], color=GREY, lw=0.6)
        _dots(pairs, real, made, float(np.ptp(edges)), DARK, 2)
        for axis, ticks in (
            (histogram.xaxis, 4),
            (box.xaxis, 3),
            (pairs.xaxis, 2),
            (pairs.yaxis, 2),
        ):
            values = _round_values(edges[0], edges[-1], ticks)
            axis.set_ticks(signed_log(values), list(map(quantity, values)), fontsize=6.5)
        box.set_xlim(histogram.get_xlim())
        unit = describe(feature.feature).unit
        name = _wrapped(feature.feature, 22, 4) + (f"\n[{unit}]" if unit else "")
        drawn.text(0, (bottom + 0.3) / drawn.get_figheight(), name, va="center", fontsize=7)
        if not row:
            for plot, title in ((histogram, "Histogram"), (box, "Box plot"), (pairs, "Q-Q")):
                plot.set_title(title, pad=3)
    pairs.set_xlabel("real", labelpad=1)
    pairs.set_ylabel("synthetic", labelpad=1)
    keys = [Patch(color=LIGHT, label="real"), Patch(color=WARM, label="synthetic")]
    drawn.legend(handles=keys, loc="lower center", ncols=2, borderaxespad=0)
    return drawn


def _round_values(low: float, high: float, most: int) -> Floats:
    """Values of one or two digits, spread over a signed log scale and inside it."""
    places = np.linspace(low, high, 2 * most + 1)[1::2]
    exact = np.sign(places) * np.expm1(np.abs(places))
    for digits in (1, 2, 3):
        values = np.unique([float(f"{value:.{digits}g}") for value in exact])
        if len(values) == most:
            break
    return values


@figure
def correlations(found: Correlations, most_features: int) -> Figure:
    real, made = np.array(found.real), np.array(found.synthetic)
    worst = np.argsort(-np.abs(made - real).max(axis=0), kind="stable")
    shown = np.ix_(*[np.sort(worst[:most_features])] * 2)
    drawn, side = Figure(figsize=(WIDTH, 1.85)), 1.6
    maps = {"Real": real, "Synthetic": made, "Synthetic minus real": made - real}
    for column, (title, matrix) in enumerate(maps.items()):
        plot = panel(drawn, 0.3 + 1.85 * column, 0.03, side, side)
        _cells(plot, matrix[shown], side)
        plot.set(title=title, xticks=[], yticks=[])
    scale = panel(drawn, 5.9, 0.03, 0.12, side)
    _cells(scale, np.linspace(1, -1, 2 * _LEVELS + 1)[:, None], side)
    scale.set_yticks([0, _LEVELS, 2 * _LEVELS], ["1", "0", "−1"])
    scale.set_xticks([])
    scale.yaxis.tick_right()
    return drawn


def _cells(plot: Axes, matrix: Floats, inches: float) -> None:
    levels = np.rint(np.clip(matrix, -1, 1) * _LEVELS)
    for level in np.unique(levels[levels != 0]):
        rows, edges = np.nonzero(np.diff(levels == level, prepend=False, append=False))
        starts, ends = edges.astype(np.float64).reshape(-1, 2).T
        strokes = _strokes(starts, rows[::2].astype(np.float64), ends - starts)
        colour, width = _SHADES(level / _LEVELS / 2 + 0.5), 72 * inches / len(matrix)
        plot.plot(*strokes, color=colour, lw=width, solid_capstyle="butt", snap=False)
    plot.set(xlim=(0, matrix.shape[1]), ylim=(len(matrix) - 0.5, -0.5))
    plot.spines[:].set_visible(True)


@figure
def projections(found: FidelityStudy, pca: Components) -> Figure:
    drawn = Figure(figsize=(WIDTH, 3.55))
    views = {
        "PCA": (
            pca.projection,
            [f"PC{n} ({share:.0%})" for n, share in enumerate(pca.explained, 1)],
        ),
        "t-SNE": (found.tsne, ["", ""]),
    }
    for row, (method, (projection, axis_names)) in enumerate(views.items()):
        if projection is None:
            continue
        sides = (projection.real, projection.synthetic)
        for column, (points, (name, _)) in enumerate(zip(sides, _SIDES, strict=True)):
            plot = panel(drawn, 0.22 + 1.85 * column, 1.98 - 1.73 * row, 1.68, 1.35)
            _scatter(plot, points, sides)
            plot.set_title(f"{method}: {name}", pad=3)
            plot.set_xlabel(axis_names[0], labelpad=2)
            plot.set_ylabel("" if column else axis_names[1], labelpad=2)
    for row, loadings in enumerate(np.array(pca.loadings)):
        plot = panel(drawn, 5.75, 2.08 - 1.73 * row, 0.85, 1.25)
        leading = np.argsort(-np.abs(loadings), kind="stable")[:_LOADINGS]
        plot.barh(range(len(leading)), loadings[leading], 0.55, color=GREY)
        plot.axvline(0, color=INK, lw=0.6)
        plot.locator_params(axis="x", nbins=2)
        _named_rows(plot, [_wrapped(pca.features[at], 36, 2) for at in leading])
        plot.set_title(f"Largest loadings of PC{row + 1}", loc="right", pad=3)
    keys = [Line2D([], [], color=c, marker="o", ms=3, ls="") for c in (DARK, WARM)]
    drawn.legend(keys, ["benign", "attack"], loc="lower left", ncols=2, borderaxespad=0)
    return drawn


def _scatter(plot: Axes, points: Points, sides: tuple[Points, Points]) -> None:
    """One side's points, on a scale that holds both."""
    plot.update_datalim([pair for side in sides for pair in zip(side.x, side.y, strict=True)])
    x, y, is_attack = np.array(points.x), np.array(points.y), np.array(points.is_attack)
    for chosen, colour in ((is_attack, WARM), (~is_attack, DARK)):
        _dots(plot, x[chosen], y[chosen], plot.dataLim.width, colour, 1.8)
    plot.set(xticks=[], yticks=[])
