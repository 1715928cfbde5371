"""Host sweeps: one service asked of many hosts, and nothing exchanged with them."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated

from forensic_ids.detectors.contact.check_ins import LONGEST_LIST
from forensic_ids.detectors.detector import Detector, Scene, Search
from forensic_ids.detectors.episodes import NO_TIMES, episodes
from forensic_ids.detectors.repeats import by_source
from forensic_ids.detectors.scans.arp_sweep import arp_sweeps
from forensic_ids.detectors.scans.port_scan import AUTHORISED, FORGED, SERVICE_DISCOVERY, TRACEROUTE
from forensic_ids.detectors.sql import among
from forensic_ids.detectors.thresholds import Levels, Positive, Seconds, Shares, about
from forensic_ids.findings.events import Event, Parties, at_least, at_most, limits
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import ANY_ICMP, TCP, UDP, protocol_name
from forensic_ids.traffic.store import SECOND

_PEER_PORTS = 10
_SHARING_PORTS = (6881, 6969, 7680, 8333, 30303, 51413)  # where peer-to-peer software seeks peers


class HostSweep(Detector, frozen=True):
    name, sought = "Host sweep", "sweeps"
    stage = "probing"
    needs = ("a record of replies",)
    turn = 40

    hosts: Annotated[Levels, about("probed on one port")] = (5, 20, 100)
    probed_share: Annotated[Shares, about("of the hosts contacted on that port")] = (0.4, 0.6, 0.8)
    attempts_per_host: Annotated[Positive, about("more looks like retrying, and stays low")] = 4
    pause_seconds: Seconds = 3_600

    def searches(self) -> Iterable[tuple[int, Search]]:
        by_arp = partial(
            arp_sweeps, hosts=self.hosts, attempts=self.attempts_per_host, pause=self.pause_seconds
        )
        return [(self.turn, self.find), (self.turn, by_arp)]

    def find(self, scene: Scene) -> list[Event]:
        store, everyday = scene.store, scene.everyday
        keys = "src, protocol, dport"
        episodes(
            store,
            "found",
            f"""SELECT id, t, {keys}, dst, sport, failed FROM unexplained
                WHERE probe AND NOT reply AND NOT ({TRACEROUTE})
                    AND NOT (outcome IS NOT DISTINCT FROM 'partial'
                        AND {among("dport", everyday.web_ports)})""",
            keys,
            self.pause_seconds,
            f"count(DISTINCT dst) >= {self.hosts[0]}",
        )
        if not store.rows("FROM found LIMIT 1"):
            return []
        # A host was not probed if it was called by name, or served the source then, give or take
        # a minute.
        store.run(f"""
            CREATE OR REPLACE TABLE served AS
            WITH spans AS (
                SELECT event, {keys}, min(t) AS first, max(t) AS last FROM found GROUP BY ALL)
            SELECT DISTINCT event, dst FROM (
                SELECT {keys}, dst, t + {60 * SECOND} AS t
                FROM unexplained SEMI JOIN spans USING ({keys}) WHERE NOT probe AND NOT failed
            ) f ASOF JOIN spans s
                ON f.src = s.src AND f.protocol = s.protocol AND f.dport = s.dport
                    AND f.t >= s.first
            WHERE f.t <= s.last + {120 * SECOND}
            UNION SELECT event, dst FROM in_context(found) WHERE way = 'outbound' AND looked_up;
            CREATE OR REPLACE TABLE found AS FROM found ANTI JOIN served USING (event, dst)""")
        # In file sharing a few ports are popular, but most peers have one of their own.
        hour = f"t // {3600 * SECOND}"
        store.run(f"""
            CREATE OR REPLACE TABLE peers AS
            WITH hours AS (
                SELECT DISTINCT event, src, {hour} AS hour FROM found WHERE dport >= 1024
            ), lone AS (
                SELECT src, {hour} AS hour, dport, min(dst) AS dst
                FROM unexplained SEMI JOIN hours USING (src) WHERE dport >= 1024 AND NOT reply
                GROUP BY ALL HAVING min(dst) = max(dst)
            )
            SELECT event, sum(hosts) AS peer_ports FROM hours
            JOIN (SELECT src, hour, count(DISTINCT dst) AS hosts FROM lone GROUP BY ALL)
                USING (src, hour)
            GROUP BY event""")

        def sweep(
            number: int,
            protocol: int,
            port: int,
            inside: bool,
            hosts: int,
            networks: int,
            silent: int,
            attempts: float,
            others: int,
            peer_ports: int,
            inward: bool,
        ) -> Event | None:
            routine = protocol == UDP and port in everyday.housekeeping_udp_ports
            common = routine or protocol in ANY_ICMP or port in everyday.web_ports
            low, medium, high = self.hosts
            sharing = port >= 1024 and not inward and peer_ports >= max(_PEER_PORTS, hosts / 3)
            if sharing and hosts < medium:
                return None
            remarks, least_silent = [], None
            if common and networks > hosts / 4:
                low *= everyday.factor if routine or protocol in ANY_ICMP else 1
                medium, high = medium * everyday.factor, high * everyday.factor
                least_silent = self.hosts[0]  # browsers open spare connections, and never use them
                remarks = [
                    "Ordinary use of this service also reaches scattered hosts, so the thresholds "
                    "are higher."
                ]
            technique = Technique("T1595.001", "Active Scanning: Scanning IP Blocks")
            if inside:
                by_ping = Technique("T1018", "Remote System Discovery")
                technique = by_ping if protocol in ANY_ICMP else SERVICE_DISCOVERY
            way = f" over {protocol_name(protocol)}" * (protocol >= 0)
            if port >= 0:
                way = f" on {protocol_name(protocol)} port {port}" if way else f" on port {port}"
            return Event(
                number,
                lambda who: f"{who.source} probed {who.target}{way}.",
                [
                    at_least("Hosts probed", hosts, "", (low, medium, high)),
                    at_least(
                        "Share of the hosts contacted on this service that were only probed",
                        hosts / (hosts + others),
                        "share",
                        self.probed_share,
                    ),
                    at_least(
                        "Hosts that refused, or have no reply on record",
                        silent,
                        "",
                        (least_silent, 0, 0),
                    ),
                    at_most("Attempts on each host (median)", attempts, "", self.attempts_per_host),
                ],
                [
                    AUTHORISED,
                    "A host that has lost its route or is blocked by a firewall, and keeps trying.",
                    "File sharing, or a search for printers and other devices.",
                    FORGED,
                ],
                "hosts",
                technique,
                limits(
                    (not store.timed, "medium", NO_TIMES),
                    (
                        port in _SHARING_PORTS,
                        "low",
                        "Peer-to-peer software seeks peers on this port.",
                    ),
                    (
                        sharing,
                        "low",
                        "The source also tried many other hosts, each on a high port of its own, "
                        "as file sharing does.",
                    ),
                ),
                remarks,
                attempts_only=True,
            )

        # A short list of outside servers, each tried again and again, is left to the beacon rule.
        events = (
            (source, sweep(*row))
            for source, *row in store.rows(f"""
                WITH targets AS (
                    SELECT event, {keys}, dst, bool_and(failed) AS silent,
                        CASE WHEN protocol = {TCP} THEN count(DISTINCT sport) ELSE count(*) END
                            AS tries
                    FROM found GROUP BY event, {keys}, dst
                ), others AS (SELECT event, count(*) AS others FROM served GROUP BY event)
                SELECT src, event, protocol, dport, s.inside, count(*),
                    count(DISTINCT regexp_replace(d.ip, '[0-9a-f]*$', '')),
                    count(*) FILTER (silent IS NOT false), median(tries), coalesce(others, 0),
                    coalesce(peer_ports, 0), bool_or(d.inside)
                FROM targets JOIN host s ON s.host = src JOIN host d ON d.host = dst
                LEFT JOIN others USING (event) LEFT JOIN peers USING (event)
                GROUP BY src, event, protocol, dport, s.inside, others, peer_ports
                HAVING count(*) >= {self.hosts[0]} AND NOT (
                    count(*) <= {LONGEST_LIST} AND median(tries) > {self.attempts_per_host}
                    AND protocol = {TCP} AND NOT bool_or(d.inside))
                ORDER BY event""")
        )
        return by_source(store, ((n, it) for n, it in events if it), "sweep", _of_several)


def _of_several(count: int, who: Parties) -> str:
    return f"{who.source} probed {who.target} in {count:,} sweeps, each for one service."
