"""Putting together the records that describe one flow. DuckDB spills to disk if it must."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from forensic_ids.database import Database, batches_of, database, in_equal_parts, parquet_files
from forensic_ids.flows.protocols import TCP
from forensic_ids.flows.rows import Floats
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.arrays import Categories, floats_of, present
from forensic_ids.readers.logs import outcomes
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.writing import write_table

REPLY_SLACK_SECONDS = 5

_SPAN = 500_000
_GROUP_ROWS = 1 << 16
# What a dialect may leave out. A `_settled` record has its own outcome, and is never paired.
_OPTIONAL = """
    NULL::SMALLINT AS fwd_flags, NULL::SMALLINT AS bwd_flags, NULL::VARCHAR AS stage,
    NULL::VARCHAR AS _scope, NULL::DOUBLE AS _blocked, NULL::DOUBLE AS _settled
"""
_ENDS = """
    least(concat(src_ip, ' ', src_port), concat(dst_ip, ' ', dst_port)) || ' ' ||
    greatest(concat(src_ip, ' ', src_port), concat(dst_ip, ' ', dst_port))
"""

# A run is the records between two endpoints that follow one another with no pause. Two records
# are a pair if they are the only ones of a run, or the only ones with their exact times in it.
_PAIRS = f"""
CREATE TEMP TABLE places AS
WITH records AS (
    SELECT record, epoch_us(clock) AS began, began + coalesce(duration * 1e6, 0)::BIGINT AS ended,
        concat_ws(' ', {_ENDS}, protocol, _scope) AS ends,
        concat(src_ip, ' ', src_port) < concat(dst_ip, ' ', dst_port) AS upward,
        coalesce(fwd_flags & 18 = 2, false) AS opens, src_port, _blocked
    FROM unjoined
    WHERE bwd_packets IS NULL AND bwd_bytes IS NULL AND stage IS NULL
        AND _settled IS DISTINCT FROM 1
        AND clock IS NOT NULL AND src_ip IS NOT NULL AND dst_ip IS NOT NULL
), paused AS (
    SELECT *, coalesce(began > {REPLY_SLACK_SECONDS}000000 + max(ended) OVER (
        PARTITION BY ends ORDER BY began, record ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), true) AS after_pause
    FROM records
), runs AS (
    SELECT *, arg_max(record, began) FILTER (after_pause) OVER (
        PARTITION BY ends ORDER BY began, record ROWS UNBOUNDED PRECEDING
    ) AS run
    FROM paused
)
SELECT record, run, upward, opens, src_port, began, ended, _blocked,
    count(*) OVER (PARTITION BY run) AS run_size,
    sum(upward::INTEGER) OVER (PARTITION BY run) BETWEEN 1 AND run_size - 1 AS two_way
FROM runs;

CREATE TEMP TABLE pairs AS
SELECT arg_min(record, rank) AS opening, arg_max(record, rank) AS reply
FROM (
    SELECT *, (NOT opens, CASE WHEN getvariable('exact') THEN began ELSE 0 END,
        -coalesce(src_port, 0), record) AS rank
    FROM places WHERE two_way
)
GROUP BY run, CASE WHEN run_size > 2 THEN (began, ended) END
HAVING count(*) = 2 AND sum(upward::INTEGER) = 1 AND max(_blocked) IS DISTINCT FROM 1;

CREATE TEMP TABLE flows AS
SELECT least(record, reply) AS first, record AS opening, reply,
    reply IS NULL AND two_way AS unsure, two_way IS NOT NULL AS placed
FROM (SELECT record FROM unjoined ANTI JOIN pairs ON record = reply)
LEFT JOIN pairs ON record = opening
LEFT JOIN places USING (record);
"""


def join_records(
    unjoined: Path, destination: Path, schema: pa.Schema, plan: Plan, scratch: Path
) -> tuple[int, list[str]]:
    """Returns the number of flows, and notes on what was done."""
    with database(scratch, [unjoined], memory_limit="2GB") as db:
        db.execute(f"""
            CREATE VIEW unjoined AS FROM {parquet_files([unjoined])}
            UNION ALL BY NAME SELECT {_OPTIONAL} WHERE false""")
        join = _join_replies if plan.dialect.joining == "replies" else _join_alerts
        parts, notes = join(db, schema, plan)
        fitted = (part.select(schema.names).cast(schema) for part in parts)
        return write_table(destination, schema, in_equal_parts(fitted, _GROUP_ROWS)), notes


def _rows(db: Database, query: str) -> Iterator[pa.Table]:
    """Whole rows are too wide to sort at once, so the query takes one span of records at a time."""
    [(last,)] = db.sql("SELECT coalesce(max(record), 0) FROM unjoined").fetchall()
    for first in range(1, last + 1, _SPAN):
        span = query.replace("$span", f"{first} AND {first + _SPAN - 1}")
        yield from map(pa.table, batches_of(db, span))


def _count(db: Database, rows: str) -> int:
    return int(db.sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


def _replacements(changes: dict[str, str], schema: pa.Schema) -> str:
    return ", ".join(
        f'{value} AS "{name}"' for name, value in changes.items() if name in schema.names
    )


def _join_replies(
    db: Database, schema: pa.Schema, plan: Plan
) -> tuple[Iterator[pa.Table], list[str]]:
    db.execute(f"SET VARIABLE exact = {plan.dialect.time_resolution is None}")
    db.execute(_PAIRS)
    span = """CASE WHEN b.record IS NULL THEN a.duration * 1e6 ELSE greatest(
        epoch_us(a.clock) + round(a.duration * 1e6), epoch_us(b.clock) + round(b.duration * 1e6)
    ) - epoch_us(least(a.clock, b.clock)) END"""
    changes = {
        "record": "first",
        "last_record": "CASE WHEN b.record IS NOT NULL THEN greatest(a.record, b.record) END",
        "duration": f"round({span}) / 1e6",
        feature_column(plan.key_for("duration") or ""): f"round({span})",
        "bwd_flags": "b.fwd_flags",
        **{
            name: f"CASE WHEN b.clock < a.clock THEN b.{name} ELSE a.{name} END"
            for name in ("start", "clock", "start_as_written")
        },
    }
    counts = ("{}_packets", f"{{}}_{plan.byte_basis}_bytes")
    for name in ("{}_packets", "{}_bytes", *map(feature_column, counts)):
        if (forward := name.format("fwd")) in schema.names:
            changes[name.format("bwd")] = f'coalesce(b."{forward}", a."{name.format("bwd")}")'
    query = f"""
        SELECT a.* REPLACE ({_replacements(changes, schema)}),
            unsure::DOUBLE AS _unsure, placed::DOUBLE AS _placed
        FROM (FROM flows WHERE first BETWEEN $span)
        JOIN unjoined a ON a.record = opening
        LEFT JOIN (
            FROM unjoined SEMI JOIN (FROM flows WHERE first BETWEEN $span) ON record = reply
        ) b ON b.record = reply
        ORDER BY first
    """
    pairs = _count(db, "pairs")
    unsure = _count(db, "places WHERE two_way") - 2 * pairs
    sees_replies = bool(
        pairs or unsure or _count(db, "unjoined WHERE bwd_packets > 0 OR bwd_bytes > 0")
    )
    notes = []
    if pairs:
        notes.append(f"Pairs of one-way records that were joined into one flow each: {pairs:,}.")
    if not sees_replies:
        notes.append("No record has a reply; the exporter may have seen only one direction.")
    if unsure:
        notes.append(
            f"Records that could not be paired with one certain reply ({unsure:,}) stay one-way "
            "flows, whose source is the sender. Their connections hold both directions."
        )
    return (_with_outcome(part, sees_replies) for part in _rows(db, query)), notes


def _with_outcome(part: pa.Table, sees_replies: bool) -> pa.Table:
    """The lack of a reply says something only if the exporter is known to record replies."""

    def column(name: str) -> Floats:
        return floats_of(part[name].combine_chunks())

    sent, replies, forward = column("fwd_packets"), column("bwd_packets"), column("fwd_flags")
    backward = np.where(
        np.isnan(column("last_record")),
        outcomes.reply_flags(forward, sent, replies),
        column("bwd_flags"),
    )
    if sees_replies:
        # Beyond a few retries, TCP does not go on sending unless it is answered somehow.
        lone = (column("_placed") == 1) & ~(
            (column("protocol") == TCP) & (sent > outcomes.MOST_SYN_TRIES)
        )
        replies = np.where(np.isnan(replies) & lone, 0, replies)
    own = Categories.of(part["outcome"].combine_chunks())
    settled = (column("_settled") == 1) | present(part["stage"].combine_chunks())
    outcome = outcomes.unless(
        outcomes.from_flags(column("protocol"), forward, backward, replies),
        *((settled & own.where(name.__eq__), name) for name in outcomes.OUTCOMES),
        (settled, None),
        (column("_blocked") == 1, "rejected"),
        (column("_unsure") == 1, "partial"),
    )
    return part.set_column(part.schema.get_field_index("outcome"), "outcome", outcome.to_arrow())


def _join_alerts(
    db: Database, schema: pa.Schema, plan: Plan
) -> tuple[Iterator[pa.Table], list[str]]:
    """An alert whose flow was not logged stands in for it, with the counts that it had by then."""
    db.execute(f"""
        CREATE TEMP VIEW events AS
        SELECT *, concat_ws(' ', coalesce(_flow_id, 'line ' || record), {_ENDS}) AS _flow
        FROM unjoined;
        CREATE TEMP TABLE alerted AS
        SELECT _flow, max(record) AS latest,
            array_to_string(list_sort(list(DISTINCT alerts)), chr(10)) AS signatures
        FROM events WHERE _is_alert = 1 GROUP BY _flow;
        CREATE TEMP TABLE unlogged AS
        SELECT latest FROM alerted ANTI JOIN (FROM events WHERE _is_alert = 0) USING (_flow);
    """)
    changes = {"alerts": "nullif(signatures, '')"}
    for one, other in (("src_ip", "dst_ip"), ("src_port", "dst_port")):
        changes[one] = f"CASE WHEN _to_client = 1 THEN {other} ELSE {one} END"
        changes[other] = f"CASE WHEN _to_client = 1 THEN {one} ELSE {other} END"
    changes[feature_column("dst_port")] = changes["dst_port"]
    changes["outcome"] = "CASE WHEN _is_alert = 0 THEN outcome END"
    query = f"""
        SELECT events.* REPLACE ({_replacements(changes, schema)})
        FROM events LEFT JOIN alerted USING (_flow)
        WHERE record BETWEEN $span AND (_is_alert = 0 OR record IN (FROM unlogged))
        ORDER BY record
    """
    notes = []
    if alerts := _count(db, "unjoined WHERE _is_alert = 1"):
        notes.append(f"Suricata's own alerts ({alerts:,}) are kept with their flows.")
    if unlogged := _count(db, "unlogged"):
        notes.append(
            f"Flows known only from an alert ({unlogged:,}) have the counts that it gives, and "
            "may have gone on afterwards."
        )
    return _rows(db, query), notes
