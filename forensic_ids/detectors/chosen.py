"""The facts of an examiner's own finding, from the flows and records that the examiner chose."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forensic_ids.database import parquet_files
from forensic_ids.detectors.indicators.given import indicators_given
from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.document import Drafts
from forensic_ids.findings.events import Event, Holding, Parties, details, noted
from forensic_ids.findings.records import EXAMINER, MOST_LISTED, Detail, Strength
from forensic_ids.flows.records import FLOWS
from forensic_ids.traffic.content_records import counted_records
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.records_seen import load_with_records
from forensic_ids.traffic.store import RECORD_BITS, Store
from forensic_ids.wording import counted, listed

_FILE = "concat_ws(', ', name, type, format('{:,} bytes', size))"
# What to list of the records: a label, what it holds, and for each kind of record an expression.
_SAID: tuple[tuple[str, Holding, dict[str, str]], ...] = (
    ("Domain names", "names", {"dns": "query", "http": "host", "tls": "server_name"}),
    ("URLs", "urls", {"http": "if(uri LIKE '/%', 'http://' || host || uri, uri)"}),
    ("User agents", "texts", {"http": "user_agent"}),
    ("JA3", "digests", {"tls": "ja3"}),
    ("JA4", "digests", {"tls": "ja4"}),
    ("Files sent", "texts", {"files": f"if(direction = 'upload', {_FILE}, NULL)"}),
    ("Files received", "texts", {"files": f"if(direction = 'download', {_FILE}, NULL)"}),
    ("SHA-256", "digests", {"files": "sha256"}),
    ("Logins accepted", "users", {"logins": 'if(success, "user", NULL)'}),
    ("Logins refused", "users", {"logins": 'if(NOT success, "user", NULL)'}),
    ("Logins of unknown result", "users", {"logins": 'if(success IS NULL, "user", NULL)'}),
    ("Paths", "texts", {"smb": "path", "ftp": "path"}),
    ("Mail from", "users", {"mail": "sender"}),
    ("Mail subjects", "texts", {"mail": "subject"}),
    ("Alerts", "texts", {"alerts": "signature"}),
)


def by_examiner(
    store: Store, members: Path, chosen: Path, strength: Strength, subject: str
) -> Drafts:
    """There is no finding if the exhibits no longer hold any of what was chosen."""
    load_with_records(store)
    _add_members(store, chosen)
    [(connections,)] = store.rows("SELECT count(*) FROM whole_connection")
    kinds = dict(store.rows("SELECT kind, count(*) FROM told GROUP BY kind ORDER BY kind"))
    parts = [counted(connections, "connection")] * bool(connections)
    parts += [counted_records(*it) for it in store.rows(_APART)]

    def headline(parties: Parties) -> str:
        # The ends are the client and the server, whichever way a file or a reply went.
        within = ", in connections" * bool(parties.route and len(parts) > bool(connections))
        return f"The evidence shows {listed(parts)}{within}{parties.route}."

    [(count,)] = store.rows("SELECT count(*) FROM member")
    event = Event(
        0,
        headline,
        [noted("Connections, and records that have none", count)],
        innocent_explanations=[],
        plot="count",
        remarks=["The times and totals are those of whole connections."] * bool(connections),
        kind=EXAMINER,
        stage="examiner",
        details=list(_details(store, set(kinds))),
        relayed=list(kinds) == ["dns"] and not store.rows(_BESIDE_LOOK_UPS),
        stated_strength=strength,
        subject=subject,
    )
    given, further = indicators_given(store)
    findings = describe_events(store, [event] * bool(count), members)
    # A review is bound to the digest, and later evidence must not undo one that withdrew this.
    digest = hashlib.sha256(subject.encode() + chosen.read_bytes()).hexdigest()
    own = (replace(it, indicators=given, further_indicators=further) for it in findings)
    return Drafts([replace(it, digest=digest) for it in own])


_APART = """
SELECT kind, count(*) FROM told ANTI JOIN whole_connection USING (id) GROUP BY kind ORDER BY kind"""
_BESIDE_LOOK_UPS = "FROM member ANTI JOIN told USING (id) LIMIT 1"


def _add_members(store: Store, chosen: Path) -> None:
    """Make `member`, and `told`: the chosen records, and all records of the chosen connections."""
    each = (
        f"""SELECT '{kind}' AS kind, said, id, t FROM {kind}_seen
            WHERE id IN (FROM whole_connection)
                OR said IN (SELECT id FROM chosen WHERE kind = '{kind}')"""
        for kind in LINKED
    )
    store.run(f"""
        CREATE TABLE chosen AS
        SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, kind
        FROM {parquet_files([chosen])} JOIN named USING (evidence);

        CREATE TABLE whole_connection AS
        SELECT id FROM examined SEMI JOIN (
            SELECT coalesce(connection, id) AS id FROM chosen LEFT JOIN pieces USING (id)
            WHERE kind = '{FLOWS.name}') USING (id);

        CREATE TABLE told AS {" UNION ALL ".join(each)};

        CREATE TABLE member AS
        SELECT 0 AS event, id, 0 AS weight FROM (FROM whole_connection UNION SELECT id FROM told);

        CREATE TABLE member_record AS
        SELECT 0 AS event, said, t FROM told WHERE NOT EXISTS (FROM whole_connection)""")


def _details(store: Store, kinds: set[str]) -> Iterator[Detail]:
    for label, holding, columns in _SAID:
        each = [
            f"""SELECT {column} AS value, said FROM {kind}_seen
                SEMI JOIN (FROM told WHERE kind = '{kind}') USING (said)"""
            for kind, column in columns.items()
            if kind in kinds
        ]
        if not each:
            continue
        rows = store.rows(f"""
            SELECT value, count(*) OVER () FROM ({" UNION ALL ".join(each)}) WHERE value <> ''
            GROUP BY value ORDER BY min(said), value LIMIT {MOST_LISTED}""")
        for detail in details((label, holding, (value for value, _ in rows))):
            is_cut = rows[0][1] > len(rows) and holding != "urls"  # those count without a query
            yield replace(detail, total=rows[0][1]) if is_cut else detail
