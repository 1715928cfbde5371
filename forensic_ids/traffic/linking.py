"""Tying each record to its connection, and setting aside what a second source repeats.

A record from packets belongs to the flow that holds its packet. One from a log belongs to the flow
with its `uid`, or else to the connection that had its ends at its time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from forensic_ids.database import no_rows, parquet_files, sql_list, write_rows
from forensic_ids.flows.records import CONTENT_KINDS, EVIDENCE, RecordKind
from forensic_ids.traffic.content_records import Dissection, RecordCount
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.store import RECORD, Store

_ONE, _OTHER = "hash(src_ip, src_port)", "hash(dst_ip, dst_port)"
_KEY = f"hash(least({_ONE}, {_OTHER}), greatest({_ONE}, {_OTHER}))"  # the same either way round
_OF_CERTIFICATES = ("subject", "issuer", "not_before", "not_after", "certificate_names")
# Zeek writes these sorts of one kind to separate logs, so each sort is compared apart.
_SORTS = {"smb": "action", "logins": "protocol", "files": "protocol", "alerts": "sensor"}
_OF_NO_CONNECTION = ("frames", "certificates", "arp")

_TIE = f"""
CREATE TABLE tied AS
WITH by_packet AS (
    SELECT place, f.id AS flow FROM (FROM said WHERE captured) s ASOF JOIN (
        SELECT id, exhibit, record, protocol, {_KEY} AS ends
        FROM flows SEMI JOIN (FROM origins WHERE captured) USING (exhibit)
    ) f ON s.exhibit = f.exhibit AND s.ends = f.ends AND transport = protocol
        AND s.record >= f.record
), by_uid AS (
    SELECT place, flow FROM said JOIN (
        SELECT uid, min(id) AS flow FROM flows SEMI JOIN (SELECT DISTINCT uid FROM said) USING (uid)
        GROUP BY uid) USING (uid)
)
SELECT kind, place, coalesce(connection, flow) AS id
FROM (FROM by_packet UNION ALL FROM by_uid) JOIN said USING (place) LEFT JOIN pieces ON id = flow;

CREATE TABLE loose AS FROM said ANTI JOIN tied USING (place) WHERE t IS NOT NULL"""
_TIE_BY_TIME = f"""
INSERT INTO tied
SELECT kind, place, id FROM loose s ASOF JOIN (
    SELECT ends, t, min(id) AS id, arg_min(protocol, id) AS protocol,
        max(t + coalesce(microseconds(duration), 0)) AS until
    FROM (SELECT id, epoch_us(time) AS t, duration, protocol, {_KEY} AS ends FROM unnamed)
    SEMI JOIN loose USING (ends) GROUP BY ends, t
) c ON s.ends = c.ends AND s.t + {{skew}} >= c.t
WHERE s.t <= until + {{skew}} AND coalesce(transport = protocol, true)"""

# Reading a capture, Suricata gives what it flushes at the end the time at which it started.
_REDATE = f"""
INSERT INTO redated
SELECT place, began FROM said JOIN (
    SELECT uid, exhibit, {_KEY} AS ends, min(start) AS began FROM flows
    SEMI JOIN (SELECT DISTINCT uid, exhibit FROM said) USING (uid, exhibit) GROUP BY ALL
) USING (uid, exhibit, ends) WHERE t < epoch_us(began) - {{skew}}"""

# Zeek logs a QUIC handshake in quic.log, again after a Retry, and more fully in ssl.log.
_OVER_QUIC = "SELECT uid FROM raw_tls WHERE protocol = 'quic'"
_QUIC_REPEATS = f"""
INSERT INTO repeated SELECT place FROM raw_tls WHERE uid IN ({_OVER_QUIC})
QUALIFY row_number() OVER (PARTITION BY uid, server_name ORDER BY version IS NULL, place) > 1"""

# First, the same line in two files. Then, of what passed between two ends without a pause, the
# source with the most records stands, as far as it reaches in time. One sensor repeats nothing.
_REPEATS = """
INSERT INTO repeated
SELECT place FROM said ANTI JOIN repeated USING (place) WHERE uid IS NOT NULL
QUALIFY exhibit > min(exhibit) OVER (PARTITION BY kind, digest);

INSERT INTO repeated
WITH left_over AS (
    SELECT *, hash(kind, sort, ends) AS key FROM said ANTI JOIN repeated USING (place)
    WHERE t IS NOT NULL
), paused AS (
    SELECT *, t - lag(t) OVER (PARTITION BY key ORDER BY t, place) > {skew} AS is_new
    FROM left_over SEMI JOIN (
        SELECT key FROM left_over GROUP BY key HAVING min(origin) < max(origin)) USING (key)
), bursts AS (
    SELECT *, count(*) FILTER (is_new) OVER (PARTITION BY key ORDER BY t, place) AS burst
    FROM paused
), fullest AS (
    SELECT key, burst, origin, list(DISTINCT uid) AS uids, min(t) AS first, max(t) AS last
    FROM bursts GROUP BY key, burst, origin, captured
    QUALIFY row_number() OVER (
        PARTITION BY key, burst ORDER BY count(*) DESC, captured DESC, origin) = 1
)
SELECT place FROM bursts b JOIN fullest f USING (key, burst)
WHERE b.origin <> f.origin AND NOT coalesce(list_contains(uids, uid), false)
    AND t BETWEEN first - {skew} AND last + {skew}"""


@dataclass(frozen=True)
class Dissected:
    summary: Dissection
    tables: Mapping[str, Sequence[Path]]


def link(store: Store, dissected: Sequence[Dissected], skew: int, out: Path) -> list[RecordCount]:
    """Write each kind's table, and leave a view of it in which `id` is that of the connection."""
    _add_origins(store, dissected)
    sources = {kind: _add_raw(store, kind, dissected) for kind in CONTENT_KINDS.values()}
    given = [kind for kind in sources if sources[kind] and kind.name not in _OF_NO_CONNECTION]
    store.run("""
        CREATE TABLE repeated (place BIGINT);
        CREATE TABLE redated (place BIGINT, began TIMESTAMPTZ)""")
    if any("tls" in it.tables for it in store.exhibits):
        store.run(_QUIC_REPEATS)
    if given:
        store.run(f"CREATE TABLE said AS {' UNION ALL '.join(map(_outline, given))}; {_TIE}")
        if any(it.summary.flows and it.summary.content for it in store.exhibits):
            store.run(_REDATE.format(skew=skew))
        if store.rows("FROM loose LIMIT 1"):
            store.run(_TIE_BY_TIME.format(skew=skew))
        if store.rows("SELECT 1 FROM said GROUP BY kind HAVING min(origin) < max(origin)"):
            store.run(_REPEATS.format(skew=skew))
    else:
        store.run("CREATE TABLE tied (kind VARCHAR, place BIGINT, id BIGINT)")
    counts = []
    for kind in sources:
        store.run(f"CREATE VIEW {kind.name} AS {_linked(store, kind)}")
        if sources[kind] and kind.name in LINKED:
            rows = f"FROM {kind.name}"
            kept = write_rows(
                store.db, out / kind.file, LINKED[kind.name], rows, "exhibit, record, place"
            )
            [(read, linked)] = store.rows(f"""
                SELECT (SELECT count(*) FROM raw_{kind.name}), count(*)
                FROM tied ANTI JOIN repeated USING (place) WHERE kind = '{kind.name}'""")
            unlinked = 0 if kind.name in _OF_NO_CONNECTION else kept - linked
            counts.append(RecordCount(kind.name, kept, read - kept, unlinked))
    return counts


def _add_origins(store: Store, dissected: Sequence[Dissected]) -> None:
    """The captures of one chain are one source."""
    places = {it.evidence: n for n, it in enumerate(store.exhibits)}
    heads = {
        places[it]: places[chain[0]]
        for each in dissected
        for chain in each.summary.chains
        for it in chain
    }
    store.put("heads", exhibit=heads, head=heads.values())
    store.run("""
        CREATE TABLE origins AS
        SELECT evidence, exhibit, coalesce(head, exhibit) AS origin, head IS NOT NULL AS captured
        FROM named LEFT JOIN heads USING (exhibit)""")


def _add_raw(store: Store, kind: RecordKind, dissected: Sequence[Dissected]) -> bool:
    """Make the view of all that was read of a kind. `place` tells its rows from every other."""
    logs = {it.evidence: it.tables[kind.name] for it in store.exhibits if kind.name in it.tables}
    captures = [path for it in dissected for path in it.tables[kind.name]]
    number = list(CONTENT_KINDS.values()).index(kind) * 2
    place = "({}::BIGINT << 56) + (file_index::BIGINT << 36) + file_row_number AS place"
    parts = []
    if logs:
        evidence = f"{sql_list(logs)}[file_index::BIGINT + 1] AS evidence"
        parts.append(
            f"SELECT {place.format(number)}, {evidence}, * FROM {parquet_files(logs.values())}"
        )
    if captures:
        parts.append(f"SELECT {place.format(number + 1)}, * FROM {parquet_files(captures)}")
    rows = " UNION ALL BY NAME ".join(parts)
    rows = rows or no_rows([pa.field("place", pa.int64()), EVIDENCE, *kind.schema])
    store.run(f"CREATE VIEW raw_{kind.name} AS FROM ({rows}) JOIN origins USING (evidence)")
    return bool(parts)


def _outline(kind: RecordKind) -> str:
    fields = ", ".join(f'"{name}"' for name in kind.schema.names if name != "record")
    return f"""
        SELECT '{kind.name}' AS kind, place, exhibit, record, origin, captured, uid,
            epoch_us(time) AS t, {_KEY} AS ends, transport,
            hash({_SORTS.get(kind.name, "0")}) AS sort,
            CASE WHEN uid IS NOT NULL THEN hash({fields}) END AS digest
        FROM raw_{kind.name}"""


def _linked(store: Store, kind: RecordKind) -> str:
    rows = f"raw_{kind.name}"
    if kind.name == "tls":
        filled = [f"coalesce(r.{name}, c.{name}) AS {name}" for name in _OF_CERTIFICATES]
        filled.append(f"if(r.uid IN ({_OVER_QUIC}), 'quic', protocol) AS protocol")
        rows = f"""(SELECT r.* REPLACE ({", ".join(filled)}) FROM raw_tls r LEFT JOIN (
            SELECT DISTINCT ON (certificate) * FROM raw_certificates ORDER BY place
        ) c USING (certificate))"""
    return f"""
        SELECT r.* REPLACE (coalesce(began, time) AS time), id,
            {store.evidence_of("id")} || ':' || {RECORD} AS connection
        FROM {rows} r ANTI JOIN repeated USING (place) LEFT JOIN redated USING (place)
        LEFT JOIN (SELECT place, id FROM tied WHERE kind = '{kind.name}') USING (place)"""
