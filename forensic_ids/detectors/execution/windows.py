"""Programs, services, tasks and calls with which one Windows host makes another act."""

from itertools import groupby
from typing import NamedTuple

from forensic_ids.detectors.citing import cite
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import episodes
from forensic_ids.detectors.execution.acts import ACTS, ADMIN_SHARE, OPENING, REPLICATION, WRITING
from forensic_ids.detectors.sql import PLACED, distinct_values
from forensic_ids.findings.events import Event, at_least, details, limits
from forensic_ids.flows.protocols import TCP
from forensic_ids.grouping import grouped
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted, listed

_HOUR = 3_600 * SECOND
_PAUSE = 86_400
_MOST_APART = 5  # a client's targets, beyond which they are one event
_MOST_OPENED = 3  # programs; a file manager opens all those in a folder
_SHARE = r"^\\\\[^\\]+\\[^\\]+"
_WSMAN = r"method = 'POST' AND regexp_matches(uri, '(?i)^/wsman/?(\?|$)')"
# Where its requests cannot be read. Many clients of one server are forwarding their event logs.
_WSMAN_PORT = f"""
SELECT -1 AS said, id, t, src, dst, sport, 'wsman port' AS action, 'SUCCESS' AS status
FROM unexplained ANTI JOIN http_tied USING (id)
WHERE dport IN (5985, 5986) AND protocol = {TCP} AND NOT (failed OR bare)
    AND least(fwd_bytes, bwd_bytes) >= 5000
QUALIFY count(DISTINCT src) OVER (PARTITION BY dst) <= 2"""
# A service that is only a command never reports that it has started.
_UNCLEAR = "('ANSWERED', 'SERVICE_REQUEST_TIMEOUT', '0x00000103')"


class _Seen(NamedTuple):
    """One kind of act in one event."""

    act: int
    records: int
    done: int
    refused: int
    statuses: list[str] | None
    first: list[int]


class _Visit(NamedTuple):
    number: int
    hours: int
    paths: list[str] | None
    shares: list[str] | None
    users: list[str] | None
    digests: list[str] | None


def remote_actions(scene: Scene, routine_hours: float) -> list[Event]:
    store = scene.store
    if not store.rows(f"""
        SELECT 1 FROM (SELECT *, true AS on_admin_share, false AS is_program FROM smb)
        WHERE {" OR ".join(f"({it.shown_by})" for it in ACTS)}
        UNION ALL SELECT 1 FROM files WHERE protocol = 'smb' AND direction = 'upload'
        UNION ALL SELECT 1 FROM examined WHERE dport IN (5985, 5986) AND NOT bare
        UNION ALL SELECT 1 FROM http WHERE {_WSMAN} LIMIT 1"""):
        return []
    _classify(store)
    if not store.rows("FROM remote_act LIMIT 1"):
        return []
    rows = f"""SELECT *, if(count(DISTINCT dst) OVER (PARTITION BY src) > {_MOST_APART}, -1, dst)
        AS target FROM remote_act"""
    episodes(store, "found", rows, "src, target", _PAUSE)
    seen: dict[int, list[_Seen]] = grouped(
        (number, _Seen(*row))
        for number, *row in store.rows(f"""
            SELECT event, act, count(*), count(*) FILTER (status = 'SUCCESS'),
                count(*) FILTER (status <> 'SUCCESS' AND status NOT IN {_UNCLEAR}),
                list(DISTINCT status ORDER BY status)
                    FILTER (status NOT IN ('SUCCESS', 'ANSWERED')),
                min([t, if(said < 0, id, said)]) AS first
            FROM found GROUP BY event, act ORDER BY event, first, act""")
    )
    lists = map(distinct_values, ("path", "share", '"user"', "sha256"))
    visits = store.rows(f"""
        SELECT event, count(DISTINCT t // {_HOUR}), {", ".join(lists)}
        FROM found GROUP BY event ORDER BY event""")
    return [_event(store, it, seen[it.number], routine_hours) for it in map(_Visit._make, visits)]


def _classify(store: Store) -> None:
    """Make the table `remote_act`.

    A record that names no share is on an administrative one if its connection used no other disk.
    A host is taken for a domain controller if it serves Kerberos, LDAP or replication, or asks for
    replication under a machine's account.
    """
    acts = " ".join(f"WHEN {it.shown_by} THEN {n}" for n, it in enumerate(ACTS))
    is_admin = f"regexp_matches(share, '{ADMIN_SHARE}')"
    store.run(f"""
        CREATE OR REPLACE TABLE remote_act AS
        WITH disks AS (
            SELECT src, dst, sport, CASE WHEN bool_and({is_admin}) THEN true
                WHEN NOT bool_or({is_admin}) THEN false END AS all_admin
            FROM smb_seen WHERE NOT regexp_matches(share, '(?i)ipc\\$$')
                AND share_type IS DISTINCT FROM 'pipe' AND coalesce(status, 'SUCCESS') = 'SUCCESS'
            GROUP BY ALL
        ), carried AS (
            SELECT said, id, t, src, dst, sport, 'write' AS action, name, sha256,
                nullif(regexp_extract(source, '{_SHARE}'), '') AS share,
                regexp_replace(coalesce(source, name), '{_SHARE}.', '') AS path,
                regexp_matches(type, 'dosexec|executable') AS is_program
            FROM files_seen WHERE protocol = 'smb' AND direction = 'upload'
        ), records AS (
            SELECT said, id, t, src, dst, sport, action, share, path, interface, operation, "user",
                status, is_program, sha256
            FROM (SELECT *, parse_filename(path, 'both_slash') AS name FROM smb_seen) LEFT JOIN (
                SELECT id, name, action, bool_or(is_program) AS is_program, min(sha256) AS sha256
                FROM carried GROUP BY ALL
            ) USING (id, name, action)
            UNION ALL BY NAME
            SELECT * EXCLUDE (name) FROM carried
            ANTI JOIN (FROM smb_tied WHERE action = 'write') USING (id)
            UNION ALL BY NAME
            SELECT said, id, t, src, dst, sport, 'wsman' AS action,
                if(status = 200, 'SUCCESS', NULL) AS status
            FROM http_seen WHERE {_WSMAN} AND coalesce(status, 200) IN (200, 500)
            UNION ALL BY NAME ({_WSMAN_PORT})
        ), acts AS (
            SELECT *, CASE {acts} END AS act FROM (
                SELECT *, coalesce({is_admin}, all_admin) AS on_admin_share
                FROM records LEFT JOIN disks USING (src, dst, sport)
            ) WHERE act IS NOT NULL AND {PLACED} AND src <> dst
            QUALIFY count(*) OVER (PARTITION BY src, dst, act, t // {60 * SECOND})
                >= {[it.per_minute for it in ACTS]}[act + 1]
        )
        SELECT said, id, t, src, dst, act, share, "user", status, sha256,
            if(action = 'call', NULL, path) AS path
        FROM acts WHERE act <> {ACTS.index(REPLICATION)} OR src NOT IN (
            SELECT dst FROM placed WHERE dport IN (88, 389, 3268) AND NOT (failed OR bare)
            UNION SELECT dst FROM smb_seen WHERE interface IN ('drsuapi', 'netlogon')
            UNION SELECT dst FROM logins_seen WHERE protocol = 'kerberos'
        ) AND id NOT IN (SELECT id FROM logins_tied WHERE suffix("user", '$'))""")


def _told(acts: list[_Seen]) -> str:
    """The acts in their order. Neighbours with the same outcome share a verb."""

    def verb(seen: _Seen) -> str:
        if seen.done:
            return ""
        return "was refused when it asked to " if seen.refused == seen.records else "asked to "

    phrases = []
    for opening, alike in groupby(acts, verb):
        own = [ACTS[it.act] for it in alike]
        phrases += [opening + listed(it.asked for it in own)] if opening else [i.done for i in own]
    return listed(phrases)


def _outcome(store: Store, seen: _Seen) -> str:
    t, first = seen.first
    counts = {
        "carried out": seen.done,
        "refused": seen.refused,
        "with no clear result on record": seen.records - seen.done - seen.refused,
    }
    results = listed(f"{count:,} {result}" for result, count in counts.items() if count)
    said = f" The server replied {listed(seen.statuses)}." if seen.statuses else ""
    asking = f"{counted(seen.records, 'record')} of a request to {ACTS[seen.act].asked}"
    return f"The evidence holds {asking}: {results}. The first is {cite(store, first, t)}.{said}"


def _event(store: Store, visit: _Visit, seen: list[_Seen], routine_hours: float) -> Event:
    if any(ACTS[it.act] is WRITING for it in seen):
        seen = [it for it in seen if ACTS[it.act] is not OPENING]
    telling = [it for it in seen if ACTS[it.act].telling]
    browses = [ACTS[it.act] for it in seen] == [OPENING] and len(visit.paths or ()) > _MOST_OPENED
    passed = [it for it in seen if it.refused < it.records]
    remarks = [_outcome(store, it) for it in seen]
    innocent = [
        "An administrator at work, or a tool that deploys software, takes inventory or backs up.",
        "An authorised penetration test.",
    ]
    if any(ACTS[it.act] is REPLICATION for it in seen):
        remarks.append("Nothing in the evidence shows the client to be a domain controller.")
        innocent.append("A domain controller, or a service that synchronises the directory.")
    return Event(
        visit.number,
        lambda who: f"{who.source} {_told(seen)} on {who.target}.",
        [at_least("Kinds of remote action", len(seen), "", (1, 1, 2))],
        innocent,
        "count",
        ACTS[(telling or seen)[-1].act].technique,
        limits(
            (not telling, "low", "Windows computers also do this by themselves."),
            (browses, "low", "Many programs were only opened, as when a folder is displayed."),
            (not passed, "medium", "The server refused every request."),
            (
                visit.hours >= routine_hours,
                "low",
                f"It recurs in {visit.hours:,} different hours, as routine management does.",
            ),
        ),
        [
            *remarks,
            "fids does not read the contents of these requests, so it does not say what was to be "
            "run.",
        ],
        details=details(
            ("Files and pipes", "texts", visit.paths),
            ("Shares", "texts", visit.shares),
            ("Accounts", "users", visit.users),
            ("SHA-256", "digests", visit.digests),
        ),
        attempts_only=not passed,
    )
