"""Flows that the model called malicious, grouped into a bounded number of events."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.detection.findings.events import Event, Limit, Parties, at_least, noted
from forensic_ids.detection.findings.store import BATCH, Store
from forensic_ids.detection.findings.wording import counted

MOST_EVENTS = 100
_FEW = 5
_FLOWS = (1, 10, None)
_MEDIAN_SCORE = (None, 0.9, None)


def malicious_flows(scores: Path) -> pa.Table:
    """A store's selection. A flow that the model learned from is never cited as its detection."""
    parts, offset = [], 0
    with pq.ParquetFile(scores) as table:
        for batch in table.iter_batches(BATCH):
            malicious = pc.equal(batch["verdict"].cast(pa.string()), "malicious")
            cited = pc.and_not(malicious, batch["learned"]).fill_null(False)
            columns = {
                "position": np.arange(offset, offset + len(batch)),
                "score": batch["score"].cast(pa.float64()),
                "attack_type": batch["attack_type"].cast(pa.string()),
            }
            parts.append(pa.table(columns).filter(cited))
            offset += len(batch)
    return pa.concat_tables(parts)


def flagged_events(store: Store) -> list[Event]:
    """By type and pair of hosts; by one host if it has many partners; by port if there are none.

    Past `MOST_EVENTS`, the smallest groups of each type become one.
    """
    store.run(f"""
        CREATE TABLE member AS
        WITH typed AS (
            SELECT id, src, dst, coalesce(attack_type, '') AS type,
                CASE WHEN src < 0 AND dst < 0 THEN dport ELSE -1 END AS port,
                CASE WHEN src < 0 AND dst < 0 THEN exhibit ELSE -1 END AS file
            FROM flow
        ), pairs AS (
            SELECT type, file, src, dst, port, count(*) AS flows,
                count(*) OVER (PARTITION BY type, file, src) > {_FEW} AS fans_out,
                count(*) OVER (PARTITION BY type, file, dst) > {_FEW} AS fans_in,
                flows >= 0.1 * sum(flows) OVER (PARTITION BY type, file) AS leads
            FROM typed GROUP BY type, file, src, dst, port
        ), keyed AS (
            SELECT *, CASE WHEN fans_in AND NOT fans_out THEN -2 ELSE src END AS a,
                CASE WHEN fans_out THEN -2 ELSE dst END AS b,
                CASE WHEN fans_out AND NOT leads THEN -2 ELSE port END AS c
            FROM pairs
        ), groups AS (
            SELECT type, file, a, b, c,
                row_number() OVER (ORDER BY sum(flows) DESC, type, file, a, b, c) AS place,
                CASE WHEN place <= {MOST_EVENTS} THEN place
                    ELSE -dense_rank() OVER (ORDER BY type) END AS event
            FROM keyed GROUP BY type, file, a, b, c
        )
        SELECT event, id FROM typed JOIN keyed USING (type, file, src, dst, port)
        JOIN groups USING (type, file, a, b, c)""")
    return [
        _event(*row)
        for row in store.rows("""
            SELECT event, min(attack_type), count(*), median(score), min(score), max(src) >= 0,
                CASE WHEN min(dport) = max(dport) THEN nullif(min(dport), -1) END
            FROM member JOIN flow USING (id) GROUP BY event ORDER BY event""")
    ]


def _event(
    number: int,
    attack_type: str | None,
    flows: int,
    median: float,
    lowest: float,
    addressed: bool,
    port: int | None,
) -> Event:
    def headline(who: Parties) -> str:
        where = "" if port is None else f" to port {port}"
        where = f" from {who.source} to {who.service}" if addressed else where
        named = f"as most like “{attack_type}”" if attack_type else "but could not name a type"
        return f"The model flagged {counted(flows, 'flow')}{where}, {named}."

    limits = [Limit("medium", "It rests on the model alone.")]
    if number < 0:
        limits.append(Limit("low", "These are many small groups, listed as one."))
    return Event(
        number,
        "model",
        headline,
        [
            at_least("Flows flagged", flows, "", _FLOWS),
            at_least("Median score", median, "", _MEDIAN_SCORE),
            noted("Lowest score", lowest),
        ],
        [
            "Ordinary traffic of a kind that the reference lacks, or holds only among its attacks.",
            "The model's false alarms, which grow with the number of flows that it judges.",
        ],
        "flows",
        limits=limits,
        remarks=["The model judges each flow alone. Its score is no probability of an attack."],
        attack_type=attack_type,
    )
