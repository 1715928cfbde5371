"""What the traffic shows of a host, a domain, a user or a file, by kind and in order of time."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from forensic_ids.database import objects
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.sought import Sought
from forensic_ids.traffic.store import ADDRESS_TYPES, RECORD, Store

MOST_ROWS = 10_000  # of one kind


@dataclass(frozen=True)
class Opening:
    """One connection, by its time, its ends and its first record."""

    time: datetime
    src_ip: str | None
    dst_ip: str | None
    record: str


@dataclass(frozen=True)
class Totals:
    """Of all the connections of a section. `volumes` has the bytes on each basis."""

    connections: int
    clients: int
    servers: int
    first: Opening | None
    last: Opening | None
    volumes: list[dict[str, Any]]


@dataclass(frozen=True)
class Section:
    """Each row has its `count`, its `first` and `last` time, and the `record` of the first.

    `total` counts the rows that there are, of which `rows` may hold only the earliest.
    """

    kind: str
    title: str
    total: int
    rows: list[dict[str, Any]]
    totals: Totals | None = None


@dataclass(frozen=True)
class _Summing:
    """From `ends` on, the fields name the columns in which each kind of thing is sought."""

    title: str
    view: str
    alike: str
    sums: str = ""
    prepared: str | None = None  # what to read in place of the view
    ends: tuple[str, ...] = ("src_ip", "dst_ip")
    answers: str | None = None
    names: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    mailboxes: str | None = None
    attachments: str | None = None
    resolved: bool = False  # to an address of the domain, though not under its name

    def rows(self, store: Store, sought: Sought) -> str | None:
        """A query for the rows that concern what is sought, unless none can."""
        conditions = [
            *sought.at(*self.ends),
            *(sought.among(self.answers) if self.answers else ()),
            *sought.in_domain(*self.names),
            *_in_any(self.answers, sought.in_domain("it")),
            *_in_any(self.mailboxes, sought.as_mailbox("it")),
            *sought.as_user(*self.users),
            *sought.with_digest(*self.digests),
            *sought.as_file(*self.paths),
            *_in_any(self.attachments, sought.as_file("it")),
        ]
        if self.resolved and sought.domain and "dns" in store.linked:
            addresses = f"SELECT answer {_SECTIONS['resolved'].rows(store, sought)}"
            named = " OR ".join(sought.in_domain("name", "claimed_name"))
            conditions.append(f"dst_ip IN ({addresses}) AND ({named}) IS NOT TRUE")
        if not conditions or not (store.assemblies and self.view in ("connections", *store.linked)):
            return None
        return f"FROM {self.prepared or self.view} WHERE {' OR '.join(conditions)}"


def _in_any(items: str | None, conditions: list[str]) -> list[str]:
    return [f"list_bool_or([{each} FOR it IN {items}])" for each in conditions if items]


_BYTES = ", ".join(f"try_cast(sum({it}) AS BIGINT) AS {it}" for it in ("fwd_bytes", "bwd_bytes"))
_TRAFFIC = f"count(*) FILTER (outcome = 'answered') AS answered, {_BYTES}"
_OF_A_CONNECTION = """time, evidence, record, src_ip, dst_ip, name, claimed_name, protocol,
    dst_port, service, outcome, byte_basis, fwd_bytes, bwd_bytes"""
_FLOWS = "(SELECT *, start AS time FROM flows)"
_LOOK_UPS = "(FROM dns WHERE asked OR protocol = 'dns')"
_ANSWERS = "list_sort(list_distinct(flatten(list(answers)))) AS answers"
_SERVER_IN = r"lower(regexp_extract({}, '^(?:\w+://|\\\\)([^/\\:?#]+)', 1))"  # a URL or a share
_SECTIONS = {
    "sought": _Summing(
        "Who looked it up",
        "dns",
        "src_ip, protocol, query, type, rcode",
        _ANSWERS,
        _LOOK_UPS,
        ends=(),
        answers="answers",
        names=("query",),
    ),
    "resolved": _Summing(
        "What it resolved to",
        "dns",
        "answer",
        "list_sort(list(DISTINCT query)) AS queries",
        f"(SELECT *, unnest(answers) AS answer FROM {_LOOK_UPS} WHERE {ADDRESS_TYPES})",
        ends=(),
        names=("query",),
    ),
    "named": _Summing(
        "Connections made under that name",
        "connections",
        "src_ip, dst_ip, name, claimed_name, protocol, dst_port, service, byte_basis",
        _TRAFFIC,
        ends=(),
        names=("name", "claimed_name"),
    ),
    "unnamed": _Summing(
        "Other connections to the addresses that it resolved to",
        "connections",
        "src_ip, dst_ip, name, claimed_name, protocol, dst_port, service, byte_basis",
        _TRAFFIC,
        ends=(),
        resolved=True,
    ),
    "opened": _Summing(
        "Connections that it opened",
        "connections",
        "dst_ip, name, claimed_name, protocol, dst_port, service, byte_basis",
        _TRAFFIC,
        ends=("src_ip",),
    ),
    "received": _Summing(
        "Connections made to it",
        "connections",
        "src_ip, protocol, dst_port, service, byte_basis",
        _TRAFFIC,
        ends=("dst_ip",),
    ),
    "dns": _Summing(
        "Names that it looked up",
        "dns",
        "protocol, query, type, rcode",
        _ANSWERS,
        _LOOK_UPS,
        ("src_ip",),
    ),
    "http": _Summing(
        "HTTP requests",
        "http",
        "src_ip, dst_ip, method, host, uri, status, user_agent",
        names=("host",),
    ),
    "tls": _Summing(
        "TLS handshakes",
        "tls",
        "src_ip, dst_ip, protocol, server_name, version, ja4",
        names=("server_name",),
        digests=("ja3", "ja4", "certificate"),
    ),
    "files": _Summing(
        "Files",
        "files",
        "src_ip, dst_ip, protocol, direction, name, type, size, complete, sha256",
        # A log may give no source. The name of the file's connection then stands for it.
        prepared="""(FROM files LEFT JOIN (SELECT evidence || ':' || record AS connection,
            coalesce(claimed_name, name) AS server FROM names) USING (connection))""",
        names=(f"coalesce(nullif({_SERVER_IN.format('source')}, ''), server)",),
        digests=("sha256", "sha1", "md5"),
        paths=("name",),
    ),
    "logins": _Summing(
        "Logins",
        "logins",
        "src_ip, dst_ip, protocol, user, domain, success",
        names=("lower(domain)",),
        users=("user",),
    ),
    "ssh": _Summing("SSH sessions", "ssh", "src_ip, dst_ip, client, server"),
    "smb": _Summing(
        "Windows shares and remote calls",
        "smb",
        "src_ip, dst_ip, action, share, path, interface, operation, status",
        names=(_SERVER_IN.format("share"),),
        paths=("path", "new_path"),
        users=("user",),
    ),
    "ftp": _Summing(
        "FTP commands",
        "ftp",
        "src_ip, dst_ip, user, command, path, reply",
        users=("user",),
        paths=("path",),
    ),
    "mail": _Summing(
        "Mail",
        "mail",
        "src_ip, dst_ip, sender, recipients, subject, attachments",
        mailboxes="[sender] || recipients",
        attachments="attachments",
    ),
    "alerts": _Summing("Alerts of a sensor", "alerts", "src_ip, dst_ip, sensor, signature"),
}


def activity(store: Store, sought: Sought) -> list[Section]:
    """The kinds that have any rows."""
    sections = (_section(store, kind, it, sought) for kind, it in _SECTIONS.items())
    return [it for it in sections if it]


def records_of(store: Store, sought: Sought, with_look_ups: bool) -> str:
    """A query for the `evidence` and `record` of the flows in which what is sought appears.

    A record that has no connection stands for itself.
    """
    at_an_end = sought.at("src_ip", "dst_ip")
    parts = [f"SELECT evidence, record FROM {_FLOWS} WHERE {it}" for it in at_an_end]
    parts += [
        f"SELECT evidence, record FROM {view} WHERE connection IS NULL AND {it}"
        for view in LINKED.keys() & store.linked
        for it in at_an_end
    ]
    by_name = replace(sought, tenures=[], network=None)
    if said := [
        f"SELECT coalesce(connection, evidence || ':' || record) AS name {rows}"
        for it in _SECTIONS.values()
        if (with_look_ups or it.view != "dns")
        and not it.resolved
        and (rows := it.rows(store, by_name))
    ]:
        parts.append(f"""(
            WITH said AS MATERIALIZED ({" UNION ".join(said)})
            SELECT split_part(name, ':', 1) AS evidence, split_part(name, ':', 2)::BIGINT AS record
            FROM said UNION ALL
            SELECT {store.evidence_of("id")}, {RECORD} FROM pieces SEMI JOIN said USING (name))""")
    return " UNION ALL ".join(parts) or "SELECT evidence, record FROM flows LIMIT 0"


def _section(store: Store, kind: str, summing: _Summing, sought: Sought) -> Section | None:
    if not (chosen := summing.rows(store, sought)):
        return None
    if is_traffic := summing.view == "connections":
        store.run(f"CREATE OR REPLACE TABLE chosen AS SELECT {_OF_A_CONNECTION} {chosen}")
        chosen = "FROM chosen"
    alike = ", ".join(f'"{name}"' for name in summing.alike.split(", "))
    rows = objects(
        store.db,
        f"""SELECT *, count(*) OVER () AS total FROM (
                SELECT min(time) AS first, max(time) AS last,
                    count(*) AS count, {alike},
                    arg_min(evidence || ':' || record, (time, evidence, record)) AS record,
                    {summing.sums}
                {chosen} GROUP BY {alike})
            ORDER BY first, length(record), record, {alike} LIMIT {MOST_ROWS}""",
    )
    if not (total := max((it.pop("total") for it in rows), default=0)):
        return None
    return Section(kind, summing.title, total, rows, _totals(store) if is_traffic else None)


def _totals(store: Store) -> Totals:
    def opening(order: str) -> Opening | None:
        found = f"""
            SELECT time, src_ip, dst_ip, evidence || ':' || record AS record FROM chosen
            WHERE time IS NOT NULL
            ORDER BY time {order}, evidence {order}, chosen.record {order} LIMIT 1"""
        return next((Opening(**it) for it in objects(store.db, found)), None)

    [(connections, clients, servers)] = store.rows(
        "SELECT count(*), count(DISTINCT src_ip), count(DISTINCT dst_ip) FROM chosen"
    )
    volumes = objects(store.db, f"SELECT byte_basis, {_BYTES} FROM chosen GROUP BY 1 ORDER BY 1")
    return Totals(connections, clients, servers, opening("ASC"), opening("DESC"), volumes)
