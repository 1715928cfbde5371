"""The most unusual flows of an exhibit, each explained by its exact SHAP values."""

import math
from pathlib import Path

import numpy as np

from forensic_ids.detection.anomalies import DEPTH, TREES, Forest, fit_forest, measure, values_at
from forensic_ids.detection.behaviour.settings import AnomalySettings
from forensic_ids.detection.findings.events import Event, Limit, Parties, at_least, noted
from forensic_ids.detection.findings.model import Plot
from forensic_ids.detection.findings.wording import counted, size, span
from forensic_ids.flows.rows import Floats

_NAMES = {
    "duration": "duration",
    "fwd_packets": "packets sent",
    "bwd_packets": "packets received",
    "fwd_bytes": "bytes sent",
    "bwd_bytes": "bytes received",
    "f.fwd": "largest packet sent",
    "f.bwd": "largest packet received",
}
_WORDED = 3


def shap_values(forest: Forest, values: Floats) -> tuple[float, Floats]:
    """The expected path length, and what each of one flow's features adds to it.

    These are TreeSHAP's values. With seven features at most, every coalition can be enumerated.
    """
    point, count = forest.encode(values[None])[0], len(values)
    coalitions = np.arange(1 << count)
    known = (coalitions[:, None] >> np.arange(count) & 1).astype(bool)
    tree, node = np.arange(TREES), np.ones(TREES, np.int64)
    reach = np.ones((TREES, len(coalitions)))
    for _ in range(DEPTH):
        feature, cover = forest.feature[tree, node], forest.cover[tree, node]
        taken = 2 * node + (point[feature] > forest.threshold[tree, node])
        parent, side = np.nonzero(forest.cover[tree[:, None], 2 * node[:, None] + np.arange(2)])
        tree, node = tree[parent], 2 * node[parent] + side
        followed, share = node == taken[parent], forest.cover[tree, node] / cover[parent]
        reach = reach[parent] * np.where(
            known.T[feature[parent]], followed[:, None], share[:, None]
        )
    worth = (reach * forest.length[tree, node - (1 << DEPTH), None]).sum(axis=0) / TREES

    weights = np.array([1 / (count * math.comb(count - 1, others)) for others in range(count)])
    shap = np.empty(count)
    for column in range(count):
        without = coalitions[~known[:, column]]
        gain = worth[without | 1 << column] - worth[without]
        shap[column] = (weights[known[without].sum(axis=1)] * gain).sum()
    return float(worth[0]), shap


def leads(flows: Path, settings: AnomalySettings, seed: int) -> list[Event]:
    """Each event's `number` is its flow's position in the table. Equal scores give one lead."""
    forest = fit_forest(flows, seed)
    if forest is None:
        return []
    lengths = measure(flows, forest)
    total, positions = len(lengths), []
    for _ in range(settings.leads_per_exhibit):
        shortest = int(np.argmin(lengths))
        if np.isinf(lengths[shortest]) or forest.score(lengths[shortest]) < settings.least_score:
            break
        positions.append(shortest)
        lengths[lengths == lengths[shortest]] = np.inf
    positions.sort()
    rows = values_at(flows, forest.columns, np.array(positions, np.int64))
    return [_lead(forest, *pair, total, settings) for pair in zip(positions, rows, strict=True)]


def _lead(
    forest: Forest, position: int, values: Floats, total: int, settings: AnomalySettings
) -> Event:
    base, shap = shap_values(forest, values)
    length = forest.path_lengths(values[None])[0]
    if not math.isclose(base + shap.sum(), length, abs_tol=1e-9):
        raise ArithmeticError("the SHAP values do not add up to the path length")
    order = np.argsort(-np.abs(shap), kind="stable")
    names = [_NAMES.get(column) or _NAMES[column[:5]] for column in forest.columns]
    telling = [at for at in order if shap[at] < 0 and not math.isnan(values[at])][:_WORDED]

    def written(at: int, value: float) -> str:
        if forest.columns[at] == "duration":
            return span(value)
        return counted(round(value), "packet") if "packets" in names[at] else size(round(value))

    def headline(who: Parties) -> str:
        why = "".join(f", most of all for its {names[at]}" for at in telling[:1])
        return f"Flow {who.flow}{who.route} is unusual in its exhibit{why}."

    return Event(
        position,
        "anomaly",
        headline,
        [
            at_least(
                "Anomaly score", float(forest.score(length)), "", (settings.least_score, None, None)
            ),
            noted("Mean path length of this flow", length, "splits"),
            noted("Expected path length", base, "splits"),
            noted("Flows ranked", total),
        ],
        [
            "Any rare but ordinary use: a large download, an update, a long session or a call.",
            "Every exhibit has a most unusual flow, whether or not it holds an attack.",
        ],
        Plot(
            "shap",
            "The bars add up to the expected path length less this flow's. The fewer splits an "
            "Isolation Forest needs to set a flow apart, the more unusual it is.",
            "Feature",
            "Splits saved (SHAP)",
            [],
            [-float(shap[at]) for at in order],
            names=[names[at] for at in order],
        ),
        limits=[Limit("low", "Being unusual is a reason to look, and no sign of an attack.")],
        remarks=[
            f"{names[at].capitalize()}: {written(at, values[at])}, against a median of "
            f"{written(at, forest.medians[at])} in a sample of the exhibit. This shortened the "
            f"path by {-shap[at]:.2f} splits (SHAP)."
            for at in telling
        ],
    )
