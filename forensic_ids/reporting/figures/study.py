"""Figures of the validation study's classifiers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forensic_ids.reporting.figures.canvas import DARK, GREY, INK, LIGHT, WARM, WIDTH, figure
from forensic_ids.reporting.sentences import SCENARIOS as SCENARIO_NAMES
from forensic_ids.study.records import (
    DETECTOR,
    FALSE_ALARM_RATES,
    RECALLS,
    SCENARIOS,
    SampleCount,
    Study,
)
from forensic_ids.study.sentences import CLASSIFIER_NAMES

_LINES = dict(
    zip(
        CLASSIFIER_NAMES,
        ((INK, "-"), (DARK, "--"), (LIGHT, "-"), (WARM, "-"), (WARM, ":"), (GREY, "-.")),
        strict=True,
    )
)


def panel(drawn: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """One plot of several, placed in inches."""
    tall = drawn.get_figheight()
    return drawn.add_axes((left / WIDTH, bottom / tall, width / WIDTH, height / tall))


@figure
def curves(study: Study) -> Figure:
    drawn = Figure(figsize=(WIDTH, 3.5))
    found = [it for it in study.performance if it.curves]
    # The rare low points are cut off, so that the curves can be told apart where they differ.
    low_recall, low_precision = (
        min(0.98, float(np.quantile([getattr(it.curves, side) for it in found], 0.04)))
        for side in ("recall", "precision")
    )
    for column, scenario in enumerate(SCENARIOS):
        roc, other = (panel(drawn, 0.6 + 2.1 * column, low, 1.68, 1.1) for low in (2.18, 0.62))
        for it in found:
            if it.scenario == scenario and it.curves:
                colour, dashes = _LINES[it.classifier]
                style = {
                    "color": colour,
                    "ls": dashes,
                    "lw": 1.3 if it.classifier == DETECTOR else 1,
                }
                label = CLASSIFIER_NAMES[it.classifier]
                roc.plot(np.log10(FALSE_ALARM_RATES), it.curves.recall, label=label, **style)  # type: ignore[arg-type]
                other.plot(RECALLS, it.curves.precision, **style)  # type: ignore[arg-type]
        roc.set_xticks(range(-3, 1), ["0.1%", "1%", "10%", "100%"])
        roc.set(title=SCENARIO_NAMES[scenario], xlabel="False alarms", xlim=(-3, 0))
        other.set_xticks([0.25, 0.5, 0.75, 1], ["0.25", "0.5", "0.75", "1"])
        other.set(xlabel="Recall")
        for plot, low, name in ((roc, low_recall, "Recall"), (other, low_precision, "Precision")):
            plot.set_ylim(low, 1 + (1 - low) * 0.04)
            plot.locator_params(axis="y", nbins=4)
            plot.grid()
            if column:
                plot.tick_params(labelleft=False)
            else:
                plot.set_ylabel(name)
    drawn.legend(*roc.get_legend_handles_labels(), loc="lower center", ncols=6, borderaxespad=0)
    return drawn


@figure
def sample_counts(runs: list[SampleCount]) -> Figure:
    drawn = Figure(figsize=(WIDTH, 1.85))
    counts = sorted({it.count for it in runs})
    grown_to = max(it.grown_to or 0 for it in runs)
    titles = ["Real rows alone", f"Grown to {grown_to:,} rows by the generator"]
    for column, title in enumerate(titles[: 1 + bool(grown_to)]):
        plot = panel(drawn, 0.6 + 3.15 * column, 0.42, 2.8, 1.2)
        shown = [it for it in runs if (it.grown_to or it.count) == grown_to] if column else []
        recalls: dict[str, dict[int, float]] = {}
        for run in shown or [it for it in runs if not it.grown_to]:
            for each in run.classes:
                if each.recall:
                    recalls.setdefault(each.name, {})[run.count] = each.recall.mean
        for by_count in recalls.values():
            marker = "." if len(by_count) == 1 else ""
            plot.plot(
                np.log(list(by_count)), list(by_count.values()), marker + "-", c=LIGHT, lw=0.7
            )
        if whole := [list(it.values()) for it in recalls.values() if len(it) == len(counts)]:
            plot.plot(np.log(counts), np.mean(whole, axis=0), "o-", color=DARK, ms=3, lw=1.4)
        plot.set_xticks(np.log(counts), [f"{it:,}" for it in counts])
        plot.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
        plot.set(title=title, xlabel="Real training rows of each attack class", ylim=(-0.03, 1.05))
        plot.set_ylabel("" if column else "Recall")
        plot.grid()
    return drawn
