"""Connections like a shell's: a server calls its client or a third host, or opens a new port."""

from typing import NamedTuple

from forensic_ids.detectors.citing import cite
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.sql import INSIDE_HOSTS, TCP_HEADERS, among
from forensic_ids.detectors.thresholds import Ports
from forensic_ids.findings.events import Event, at_least, at_most, details, limits, noted
from forensic_ids.findings.indicators import CALLED_OUT
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import span

_MOST_CLIENTS, _MOST_USES = 3, 10  # of a port that is no standing service
_MOST_PORTS = 4  # between two hosts; a protocol that deals out ports uses more
_MOST_SESSIONS = 100  # between two hosts, on all such ports together
_SESSION_SECONDS = 10
_STAGE_BYTES = 50_000  # a payload that is sent to the server as the connection opens
_OPTIONS = 16  # bytes, of a handshake
_AT_ONCE = 5  # seconds
_LEFT_OPEN = (53, 80, 443)  # by firewalls, so that shells use them too
_DYNAMIC = 32768
# Printing, media, file sharing and backup, in which a further connection is usual.
_CALLS_BACK = (
    *(113, 512, 513, 514, 515, 548, 554, 631, 1400, 1720, 1723, 2049, 2869, 3689, 5060, 5357),
    *(6881, 7000, 7100, 7680, 8008, 8009, 8060, 9100, 9102, 10050, 17500, 32400, 62078),
)
_MAPPERS = (111, 135)
# A server's only dealings with that host, in which it says more than it is told, but not much
_TO_A_STRANGER = f"""
SELECT o.* FROM odd_session o SEMI JOIN (
    SELECT src, dst FROM placed SEMI JOIN odd_session USING (src, dst)
    GROUP BY ALL HAVING count(*) <= 2) USING (src, dst)
WHERE dport >= 1024 AND uses <= 2 AND two_way AND lasted >= {_SESSION_SECONDS * SECOND}
    AND fwd_bytes BETWEEN 1.5 * bwd_bytes AND {_STAGE_BYTES}
    AND src IN {INSIDE_HOSTS}"""


class _Shell(NamedTuple):
    number: int
    reverse: bool
    client: str
    server: str
    port: int
    first_port: int
    cause: list[int]
    delay: float
    seconds: float | None
    staged: bool
    named: bool
    was_closed: bool
    uses: int
    answers_more: bool
    third: str | None
    twofold: bool | None  # two at once, as when a shell's input and output go apart


def callbacks(scene: Scene, seconds: float, ordinary: Ports) -> list[Event]:
    store = scene.store
    if not store.timed or not _gather(store, ordinary):
        return []
    wait = round(seconds * SECOND)
    reach = 2 * wait  # the time for which the client's connection was open counts too, up to `wait`
    store.run(f"""
        CREATE OR REPLACE TABLE shell AS
        WITH spoken AS (
            SELECT id, service FROM borne WHERE service NOT IN ('', 'failed', 'unknown')
        ), sought AS (
            SELECT *, true AS reverse, dst AS client, src AS server FROM odd_session
            UNION ALL SELECT *, false, src, dst FROM odd_session
            WHERE dport >= 1024 AND dst IN {INSIDE_HOSTS}
            UNION ALL SELECT o.*, true, client, src FROM ({_TO_A_STRANGER}) o JOIN (
                SELECT DISTINCT dst AS src, src AS client FROM placed
                WHERE protocol = {TCP} AND NOT (bare OR reply OR failed)
                QUALIFY count(DISTINCT placed.src) OVER (PARTITION BY dst) <= {_MOST_CLIENTS}
            ) USING (src) WHERE client <> dst
        ), paired AS (
            SELECT s.*, c.id AS cause, first_port, s.t - c.t AS delay,
                reverse AND client <> s.dst AS to_third
            FROM (
                SELECT id, t, src AS client, dst AS server, dport AS first_port, lasted,
                    t // {reach} AS slot
                FROM placed WHERE protocol = {TCP} AND NOT reply AND failed IS NOT true
                    AND dport < {_DYNAMIC} AND (NOT bare OR id IN (SELECT id FROM spoken))
            ) c JOIN (
                SELECT *, unnest([t // {reach} - 1, t // {reach}]) AS slot
                FROM sought WHERE t = first_use
            ) s USING (client, server, slot)
            WHERE delay BETWEEN 1 AND if(to_third, {_AT_ONCE * SECOND},
                {wait} + least(coalesce(c.lasted, 0), {wait}))
            QUALIFY row_number() OVER (
                    PARTITION BY s.id, reverse ORDER BY to_third, delay, cause) = 1
                AND first_port <> dport AND NOT {among("first_port", _CALLS_BACK)}
        ), mapped AS (
            SELECT DISTINCT src, dst, true AS asked_mapper FROM placed
            WHERE {among("dport", _MAPPERS)} AND NOT bare
        )
        SELECT row_number() OVER (ORDER BY p.id, reverse) AS event, p.*,
            own.service IS NOT NULL AS named, coalesce(closed_at < p.t, false) AS was_closed
        FROM paired p LEFT JOIN spoken own USING (id) LEFT JOIN spoken other ON other.id = cause
        LEFT JOIN mapped USING (src, dst) LEFT JOIN (
            SELECT src, dst, dport, min(t) AS closed_at FROM placed
            WHERE outcome = 'rejected' GROUP BY ALL
        ) USING (src, dst, dport)
        WHERE (p.dport >= 1024 OR NOT named AND other.service IS NOT NULL)
            AND NOT (asked_mapper IS true AND (p.dport >= {_DYNAMIC} OR p.dport < 1100))
            AND NOT coalesce(regexp_matches(own.service, 'ftp|rpc|smb|bittorrent|ldap'), false)
            AND (reverse AND NOT to_third OR NOT named AND (was_closed OR p.dport < {_DYNAMIC}
                AND (first_port < 1024 OR {among("first_port", scene.everyday.web_ports)}
                    OR other.service NOT IN ('ssl', 'tls'))))
            AND (first_port <> 21 AND other.service IS DISTINCT FROM 'ftp'
                OR (two_way OR was_closed) AND NOT named AND p.sport <> 20
                    AND lasted >= {_SESSION_SECONDS * SECOND}
                    AND fwd_bytes + bwd_bytes < {_STAGE_BYTES})
        QUALIFY count(*) OVER (PARTITION BY client, server) <= {_MOST_PORTS}
            AND (reverse AND NOT to_third OR NOT bool_or(reverse AND NOT to_third) OVER (
                PARTITION BY p.id));

        CREATE OR REPLACE TABLE found AS
        SELECT min(event) OVER (PARTITION BY client, server, reverse) AS event, o.id
        FROM odd_session o JOIN shell USING (src, dst, dport)""")
    rows = store.rows(f"""
        SELECT min(event) OVER (PARTITION BY client, server, reverse) AS number, reverse,
            c.ip, s.ip, dport, first_port, [t - delay, cause], delay / {SECOND}, longest / {SECOND},
            coalesce(if(reverse, bwd_bytes, fwd_bytes) >= {_STAGE_BYTES}, false), named, was_closed,
            uses, coalesce(bwd_bytes > fwd_bytes, false), if(to_third, d.ip, NULL), twofold
        FROM shell JOIN host c ON c.host = client JOIN host s ON s.host = server
        JOIN host d ON d.host = dst
        QUALIFY row_number() OVER (PARTITION BY client, server, reverse
            ORDER BY to_third, named, longest DESC, event) = 1
        ORDER BY number""")
    shells = map(_Shell._make, rows)
    return [_event(store, it) for it in shells if it.reverse or _is_session(it)]


def _gather(store: Store, ordinary: Ports) -> bool:
    """Make the table `odd_session`, of connections with data to ports that are seldom used."""
    store.run(f"""
        CREATE OR REPLACE TABLE odd_session AS
        WITH served AS NOT MATERIALIZED (
            FROM placed WHERE protocol = {TCP} AND failed IS NOT true AND NOT (bare OR reply)
                AND src <> dst AND NOT {among("dport", ordinary)}
                AND (dport >= 1024
                    OR {among("dport", _LEFT_OPEN)} AND dst IN (SELECT src FROM placed))
        ), seldom AS (
            SELECT dst, dport, count(*) AS uses FROM served GROUP BY ALL
            HAVING uses <= {_MOST_USES} AND count(DISTINCT src) <= {_MOST_CLIENTS}
        )
        SELECT id, t, src, dst, sport, dport, lasted, fwd_bytes, bwd_bytes, uses,
            min(t) OVER port AS first_use, max(lasted) OVER port AS longest,
            count(*) OVER port = 2 AND max(t) OVER port - min(t) OVER port <= {SECOND // 10}
                AND longest >= {SECOND} AS twofold,
            least(fwd_bytes - {TCP_HEADERS} * coalesce(fwd_packets, 1)::DOUBLE,
                bwd_bytes - {TCP_HEADERS} * coalesce(bwd_packets, 1)::DOUBLE)
                > if(basis = 'payload', 0, {_OPTIONS}) AS two_way
        FROM served JOIN seldom USING (dst, dport) WINDOW port AS (PARTITION BY src, dst, dport)
        QUALIFY outcome IS DISTINCT FROM 'partial'
            AND count(*) OVER (PARTITION BY src, dst) <= {_MOST_SESSIONS}""")
    return bool(store.rows("FROM odd_session LIMIT 1"))


def _is_session(shell: _Shell) -> bool:
    is_long = (shell.seconds or 0) >= _SESSION_SECONDS
    return is_long or shell.staged or bool(shell.reverse and shell.twofold)


def _event(store: Store, shell: _Shell) -> Event:
    t, cause = shell.cause
    first = f"{shell.client} connected to TCP port {shell.first_port} of {shell.server}"
    if shell.third:
        then = f"that server connected to port {shell.port} of {shell.third}"
        innocent = "A server that consults another, or two connections that only coincided."
    elif shell.reverse:
        then = f"that server connected back to port {shell.port} of the client"
        innocent = "A protocol or an agent that answers on a connection of its own."
    else:
        then = f"to its port {shell.port}, where no earlier exchange between them is on record"
        innocent = "An application that uses a second port."
    measurements = [
        at_least("Connections with data to that port, from any host", shell.uses, "", (1, 1, None)),
        noted("Time after the client's connection began", shell.delay, "s"),
    ]
    if not (shell.reverse or shell.was_closed):
        measurements[1] = at_most(measurements[1].name, shell.delay, "s", _AT_ONCE)
    if shell.seconds is not None:
        measurements.append(noted("Longest connection", shell.seconds, "s"))
    remarks = [
        f"The client's connection is {cite(store, cause, t)}.",
        "Connections do not show that a command was run, or that one led to the other.",
    ]
    if shell.was_closed and not shell.reverse:
        remarks.append("The server had refused this client on that port before.")
    like_a_shell = shell.was_closed or (shell.uses <= 2 and (shell.staged or shell.answers_more))
    return Event(
        shell.number,
        lambda _: f"{first}, and {span(shell.delay)} later {then}.",
        measurements,
        [innocent, "An administrator's own tool, or an authorised penetration test."],
        None,
        Technique("T1210", "Exploitation of Remote Services"),
        limits(
            (
                True,
                "medium",
                "This rests on the order and timing of connections, and not on what they carried.",
            ),
            (
                not _is_session(shell),
                "low",
                "Nothing shows that the connection was long or carried much data.",
            ),
            (shell.named, "low", "The connection used a recognised protocol."),
            (
                not (shell.reverse or like_a_shell),
                "low",
                "Nothing shows that the port had been closed.",
            ),
        ),
        remarks,
        details=details((CALLED_OUT, "texts", [shell.server] if shell.reverse else None)),
    )
