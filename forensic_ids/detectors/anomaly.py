"""The most unusual flows of an exhibit, each explained by its exact SHAP values."""

import math
from pathlib import Path

import numpy as np

from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.events import Event, Limit, Parties, at_least, noted
from forensic_ids.findings.records import ANOMALY, Drafts, Plot
from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.rows import Floats
from forensic_ids.model.isolation_forest import Forest, fit_forest, measure, shap_values, values_at
from forensic_ids.traffic.loading import load_flows
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted, size, span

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


def by_anomaly(store: Store, members: Path, settings: AnomalySettings, seed: int) -> Drafts:
    [exhibit] = store.exhibits  # so an id is a record
    events = leads(exhibit.tables[FLOWS.name], settings, seed)
    records = [event.number for event in events]
    store.put("member", event=records, id=records, weight=records)
    load_flows(store, only="member")
    return Drafts(describe_events(store, events, members))


def leads(flows: Path, settings: AnomalySettings, seed: int) -> list[Event]:
    """Each event's `number` is its flow's record. Equal scores give one lead."""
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
    rows = values_at(flows, ["record", *forest.columns], np.array(positions, np.int64))
    return [_lead(forest, int(row[0]), row[1:], total, settings) for row in rows]


def _lead(
    forest: Forest, record: int, values: Floats, total: int, settings: AnomalySettings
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
        record,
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
        kind=ANOMALY,
    )
