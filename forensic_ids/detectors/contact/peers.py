"""What the evidence shows of a client and the server that it keeps in touch with."""

from dataclasses import dataclass

from forensic_ids.detectors.detector import EverydaySettings, Scene
from forensic_ids.detectors.sql import among, is_address
from forensic_ids.findings.events import details
from forensic_ids.findings.records import MOST_LISTED, Detail
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.traffic.store import SECOND

_LLMNR = 5355  # computers seek names with it, and devices hardly do
_AT_ONCE = SECOND // 2
# A program that gives its own name and posts, or one that is no browser and exchanges data formats
_API_CALL = """(user_agent NOT LIKE 'Mozilla%' AND contains(user_agent, '/')
        OR contains(user_agent, 'Web Services Client')) AND method IN ('POST', 'PUT')
    OR coalesce(user_agent, '') NOT LIKE 'Mozilla%'
        AND regexp_matches(concat(request_type, response_type, response_content), 'json|xml')"""
_LOCAL_PORTS = (  # common only within a site
    *(1400, 2869, 3689, 5357, 7680, 8008, 8009, 8060, 62078),  # devices at home
    *(2404, 4840, 20000, 44818, 47808),  # industrial control
    *(1433, 1521, 2049, 2379, 3260, 3268, 3269, 3306, 5432, 5672, 6379, 9092, 9200, 11211),  # data
)
_FAMILIAR_PORTS = (
    *(20, 21, 22, 23, 25, 37, 43, 110, 119, 143, 465, 554, 587, 843, 873, 989, 990, 993, 995),
    *(7, 69, 111, 113, 135, 139, 179, 445, 514, 515, 548, 631, 636),
    *(2222, 3389, 5900, 5901, 5985, 5986, 6568, 7070, 8040, 8041, 9389),  # administration
    *(5666, 6556, 8530, 8531, 9100, 9997, 10050, 10051),  # monitoring and updates
    *(1723, 1935, 3479, 3480, 3481, 4070, 4244, 5190, 5242, 5349, 8801, 32400),  # calls and media
    *(1119, 3074, 3724, 6881, 25565, *range(27015, 27051), 51413),  # games and file sharing
    *(5229, 5230, 8886),  # push messages
)


def odd_port(everyday: EverydaySettings, outbound: str = "false") -> str:
    """SQL for a `dport` that no common service has. More are odd where the SQL `outbound` holds."""
    usual = (*everyday.web_ports, *everyday.keep_alive_ports, *everyday.housekeeping_udp_ports)
    return f"""(dport > 0 AND NOT {among("dport", (*usual, *_FAMILIAR_PORTS))}
        AND ({outbound} OR dport >= 1024 AND dport NOT IN {_LOCAL_PORTS}))"""


@dataclass(frozen=True)
class Peer:
    """Where the contacts differ, a fact is that of most of them."""

    way: str  # as `in_context` gives it, but outbound where a proxy passes it on
    standing: str
    looked_up: bool | None
    false_claim: bool
    relayed: bool
    protocol: int
    port: int
    odd_port: bool
    service: str | None
    servers: int
    connections: int
    domains: list[str] | None
    names: list[str] | None
    named_servers: int  # those of the `servers` that bear one of the names
    requests: int
    hostless: bool
    by_address: bool
    posing: bool  # a browser's user agent, with no referrer
    from_own_page: bool
    calls_api: bool
    missing_paths: int
    agents: list[str] | None
    rare_agent: bool
    handshakes: int
    nameless: bool
    self_signed: bool
    rare_handshake: bool
    prompted: bool  # to an inside server, just after a third host called the client
    audience: int  # hosts that this service served; between inside hosts, only those inside
    turned_away: int  # hosts that tried this address, and got nothing
    neighbours: int  # other addresses near the server's that served the client
    alike_servers: int  # that served the client on this port
    odd_peers: int  # hosts that the client talked with on odd ports
    client_first: float  # seconds
    client_last: float
    client_connections: int
    client_peers: int  # hosts that it called
    client_servers: int  # those of them that it called for more than housekeeping
    client_is_computer: bool
    port_first: float  # when the client first used this port, on any host
    port_last: float

    @property
    def details(self) -> list[Detail]:
        return details(
            ("Domains", "names", self.domains),
            ("Names", "names", self.names),
            ("User agents", "texts", self.agents),
        )


def _most(condition: str) -> str:
    return f"count(*) FILTER ({condition}) > count(*) / 2"


def _rare(view: str, mark: str) -> str:
    """Events whose mark was seen with no other destination, nor from any other outside host."""
    return f"""
        WITH uses AS (
            SELECT DISTINCT src, dst, {mark} AS mark FROM {view}_seen WHERE mark IS NOT NULL
        ), own AS (
            SELECT DISTINCT event, src, dst, {mark} AS mark FROM peer_{view} WHERE mark IS NOT NULL
        ), spread AS (
            SELECT mark, count(DISTINCT dst) AS servers,
                count(DISTINCT src) FILTER (NOT inside) AS strangers
            FROM uses JOIN host ON host = src GROUP BY mark
        )
        SELECT event FROM (SELECT event, mark, count(*) AS reached FROM own GROUP BY ALL)
        JOIN spread USING (mark) GROUP BY event
        HAVING bool_and(servers <= reached AND strangers <= 1)
            AND (SELECT count(*) FROM spread) > count(*)"""


def peers(scene: Scene, contacts: str) -> dict[int, Peer]:
    """By event, each with one client.

    `contacts` has `event`, `id`, `said`, `t`, `src`, `dst`, `dport`, `protocol`, `name` and
    `relayed`.
    """
    store, odd = scene.store, odd_port(scene.everyday)
    odd_there = odd_port(scene.everyday, "way = 'outbound'")
    chores = f"protocol = {UDP} AND {among('dport', scene.everyday.housekeeping_udp_ports)}"
    for view in ("http", "tls"):
        store.run(f"""
            CREATE OR REPLACE VIEW peer_{view} AS
            SELECT event, r.* FROM {view}_seen r
            JOIN (SELECT event, id FROM {contacts} WHERE said IS NULL) USING (id)
            UNION ALL SELECT event, r.* FROM {view}_seen r
            JOIN (SELECT event, said FROM {contacts}) USING (said)""")
    rows = store.rows(f"""
        WITH own AS (
            SELECT event, min(src) AS src, min(dst) AS dst,
                if({_most("relayed")}, 'outbound', max(way)) AS way,
                quantile_disc(CASE WHEN NOT relayed THEN standing WHEN name IS NULL THEN 'unnamed'
                    ELSE repute(name) END::standing, 0.5)::VARCHAR AS standing,
                bool_or(looked_up) FILTER (NOT relayed) AS looked_up,
                {_most("false_claim")} AS false_claim, {_most("relayed")} AS relayed,
                min(protocol) AS protocol, quantile_disc(dport, 0.5) AS dport,
                {_most(f"{odd_there} AND NOT relayed")} AS odd,
                max(shown_service) AS service,
                count(DISTINCT dst) AS servers, count(DISTINCT id) AS connections,
                list_sort(list(DISTINCT coalesce(public_domain(name), registered_domain(name)))
                    FILTER (name IS NOT NULL)),
                list_sort(list(DISTINCT name) FILTER (name IS NOT NULL))[:{MOST_LISTED}],
                count(DISTINCT dst) FILTER (name IS NOT NULL)
            FROM in_context({contacts}) GROUP BY event
        ), web AS (
            SELECT event, count(*) AS requests, {_most("coalesce(host, '') = ''")} AS hostless,
                {_most(is_address("host"))} AS by_address,
                {_most("user_agent LIKE 'Mozilla/%' AND referrer IS NULL")} AS posing,
                {_most("contains(referrer, '//' || host)")} AS from_own_page,
                {_most(_API_CALL)} AS calls_api,
                count(DISTINCT uri) FILTER (status >= 400) AS missing,
                list_sort(list(DISTINCT user_agent))[:{MOST_LISTED}] AS agents
            FROM peer_http WHERE method IS NOT NULL GROUP BY event
        ), secured AS (
            SELECT event, count(*) AS handshakes,
                {_most(f"coalesce({is_address('server_name')}, true)")}
                    AS nameless,
                bool_or(subject = issuer) AS self_signed
            FROM peer_tls GROUP BY event
        ), prompted AS (
            SELECT event FROM (
                FROM {contacts} SEMI JOIN (FROM own WHERE way = 'internal') USING (event)
            ) c ASOF LEFT JOIN (
                SELECT dst, t, min(src) AS caller FROM placed
                WHERE protocol = {TCP} AND NOT (bare OR reply) AND dst IN (SELECT src FROM own)
                GROUP BY ALL
            ) p ON p.dst = c.src AND c.t >= p.t
            GROUP BY event HAVING {_most(f"c.t - p.t <= {_AT_ONCE} AND caller <> c.dst")}
        ), pairs AS MATERIALIZED (
            SELECT src, dst, dport, protocol, count(*) AS n, min(t) AS first,
                max(t + coalesce(lasted, 0)) AS last,
                bool_or(failed IS NOT true AND probe IS NOT true) AS served
            FROM (FROM placed UNION ALL FROM loose WHERE t IS NOT NULL AND NOT to_group)
            WHERE NOT reply AND (src IN (SELECT src FROM own) OR dst IN (SELECT dst FROM own))
            GROUP BY ALL
        ), near AS (
            SELECT host AS dst, regexp_extract(ip, '^\\w*[.:]\\w*') AS network FROM host
        ), clients AS (
            SELECT src, min(first) / {SECOND} AS first, max(last) / {SECOND} AS last,
                sum(n) FILTER (NOT ({chores})) AS made, count(DISTINCT dst) AS reached,
                count(DISTINCT dst) FILTER (NOT ({chores})) AS used,
                count(DISTINCT dst) FILTER (served AND {odd} AND protocol IN ({TCP}, {UDP}))
                    AS odd_peers
            FROM pairs GROUP BY src
        )
        SELECT own.* EXCLUDE (src, dst),
            coalesce(requests, 0), hostless IS true, by_address IS true, posing IS true,
            from_own_page IS true, calls_api IS true, coalesce(missing, 0), agents,
            event IN ({_rare("http", "user_agent")}),
            coalesce(handshakes, 0), nameless IS true, self_signed IS true,
            event IN ({_rare("tls", "coalesce(ja4, ja3)")}), event IN (FROM prompted),
            coalesce(if(way = 'internal', inside_audience, audience), 0),
            coalesce(turned_away, 0), greatest(neighbours - servers, 0),
            coalesce(alike, 0), coalesce(odd_peers, 0), coalesce(first, 0), coalesce(last, 0),
            coalesce(made, 0), coalesce(reached, 0), coalesce(used, 0),
            src IN (SELECT src FROM examined WHERE dport = {_LLMNR}
                UNION SELECT src FROM http_seen WHERE contains(user_agent, 'Windows NT')),
            coalesce(port_first, 'inf'), coalesce(port_last, 0)
        FROM own LEFT JOIN web USING (event) LEFT JOIN secured USING (event)
        LEFT JOIN clients USING (src) JOIN near USING (dst)
        LEFT JOIN (SELECT dst, dport, count(DISTINCT src) AS audience,
                count(DISTINCT src) FILTER (inside) AS inside_audience
            FROM pairs JOIN host ON host = src WHERE served GROUP BY ALL) USING (dst, dport)
        LEFT JOIN (SELECT dst, count(DISTINCT src) AS turned_away
            FROM pairs WHERE NOT served GROUP BY ALL) USING (dst)
        LEFT JOIN (SELECT src, network, count(DISTINCT dst) AS neighbours
            FROM pairs JOIN near USING (dst) WHERE served GROUP BY ALL) USING (src, network)
        LEFT JOIN (SELECT src, dport, count(DISTINCT dst) FILTER (served) AS alike,
            min(first) / {SECOND} AS port_first, max(last) / {SECOND} AS port_last
            FROM pairs GROUP BY ALL) USING (src, dport)""")
    store.run("DROP VIEW peer_http; DROP VIEW peer_tls")
    return {event: Peer(*facts) for event, *facts in rows}
