"""The most unusual connections, each explained by its exact SHAP values."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from forensic_ids.database import batches_of
from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.document import Drafts
from forensic_ids.findings.events import Event, Limit, Parties, at_least, noted
from forensic_ids.findings.records import ANOMALY, Plot
from forensic_ids.flows.rows import Floats
from forensic_ids.model.isolation_forest import (
    COUNTS,
    LEAVES,
    TREES,
    Forest,
    as_values,
    fit_on_sample,
    shap_values,
)
from forensic_ids.traffic.loading import load
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted, size, span

_NAMES = {
    "duration": "duration",
    "fwd_packets": "packets sent",
    "bwd_packets": "packets received",
    "fwd_bytes": "bytes sent",
    "bwd_bytes": "bytes received",
}
_WORDED = 3
_METHOD = (
    "The connections were split into smaller and smaller groups at random, many times over (an "
    "Isolation Forest). The fewer splits it takes to set one apart, the more unusual it is."
)


def by_anomaly(store: Store, members: Path, settings: AnomalySettings, seed: int) -> Drafts:
    """Connections are ranked among those whose bytes are counted in the same way."""
    events: list[Event] = []
    for basis, total in store.rows("""
        SELECT coalesce(byte_basis, ''), count(*) FROM connections GROUP BY 1 ORDER BY 1"""):
        if total >= settings.least_flows:
            rows = f"connections WHERE coalesce(byte_basis, '') = '{basis}'"
            events += _leads(store, rows, total, settings, seed)
    ids = [event.number for event in events]
    store.put("member", event=ids, id=ids, weight=[0] * len(ids))
    store.run("CREATE TABLE leads AS FROM connections SEMI JOIN member USING (id)")
    load(store, "leads")
    return Drafts(describe_events(store, events, members))


def _leads(
    store: Store, rows: str, total: int, settings: AnomalySettings, seed: int
) -> Iterator[Event]:
    """Each event's `number` is its connection's id. Equal scores give one lead."""
    # The sample goes by what each connection is, so that the order of the records does not matter.
    counts = ", ".join(COUNTS)
    drawn = f"hash({seed}, clock, src_port, dst_port, {counts}, if(clock IS NULL, id, 0))"
    query = f"SELECT {counts} FROM {rows} ORDER BY {drawn}, id LIMIT {TREES * LEAVES}"
    sample = as_values(pa.table(store.db.sql(query)))
    forest = fit_on_sample(sample.__getitem__, list(COUNTS), len(sample), seed)
    if forest is None:
        return
    shortest: dict[float, tuple[int, int, Floats]] = {}
    query = f"SELECT {', '.join(forest.columns)}, coalesce(epoch_us(clock), 0) AS t, id FROM {rows}"
    for batch in batches_of(store.db, query):
        values, t, ids = as_values(batch.select(forest.columns)), batch["t"], batch["id"]
        lengths = forest.path_lengths(values)
        unusual = lengths[forest.score(lengths) >= settings.least_score]
        for length in np.unique(unusual)[: settings.leads_per_exhibit].tolist():
            alike = np.flatnonzero(lengths == length)
            at = alike[np.lexsort((ids.to_numpy()[alike], t.to_numpy()[alike]))[0]]
            found = t[at].as_py(), ids[at].as_py(), values[at].copy()
            shortest[length] = min(shortest.get(length, found), found, key=lambda it: it[:2])
    for length in sorted(shortest)[: settings.leads_per_exhibit]:
        yield _lead(forest, *shortest[length][1:], total, settings)


def _lead(
    forest: Forest, number: int, values: Floats, total: int, settings: AnomalySettings
) -> Event:
    base, shap = shap_values(forest, values)
    length = forest.path_lengths(values[None])[0]
    if not math.isclose(base + shap.sum(), length, abs_tol=1e-9):
        raise ArithmeticError("the SHAP values do not add up to the path length")
    order = np.argsort(-np.abs(shap), kind="stable")
    names = [_NAMES[column] for column in forest.columns]
    telling = [at for at in order if shap[at] < 0 and not math.isnan(values[at])][:_WORDED]

    def written(at: int, value: float) -> str:
        if forest.columns[at] == "duration":
            return span(value)
        return counted(round(value), "packet") if "packets" in names[at] else size(round(value))

    def headline(who: Parties) -> str:
        why = "".join(f", most of all for its {names[at]}" for at in telling[:1])
        return f"Connection {who.flow}{who.route} is unusual in this evidence{why}."

    return Event(
        number,
        headline,
        [
            at_least(
                "Anomaly score", float(forest.score(length)), "", (settings.least_score, None, None)
            ),
            noted("Random splits that set it apart, on average", length, "splits"),
            noted("Random splits that a connection is expected to take", base, "splits"),
            noted("Connections ranked", total),
        ],
        [
            "Any rare but ordinary use: a large download, an update, a long session or a call.",
            "All evidence has a most unusual connection, whether or not it holds an attack.",
        ],
        Plot(
            "shap",
            "Each bar is how much one measure made this connection unusual (its SHAP value). The "
            "bars add up to how many fewer splits than expected it took to set it apart.",
            "Measure",
            "Contribution to being unusual",
            [],
            [-float(shap[at]) for at in order],
            names=[names[at] for at in order],
        ),
        limits=[Limit("low", "Being unusual is a reason to look, but is not a sign of an attack.")],
        remarks=[
            _METHOD,
            *(
                f"Its value for {names[at]} is {written(at, values[at])}, against a median of "
                f"{written(at, forest.medians[at])} in a sample of the evidence. For that reason "
                f"it took {-shap[at]:.2f} fewer splits."
                for at in telling
            ),
        ],
        kind=ANOMALY,
    )
