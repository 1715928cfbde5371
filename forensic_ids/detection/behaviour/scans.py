"""Port scans and host sweeps: many places asked, and nothing exchanged with them."""

from forensic_ids.detection.behaviour.episodes import NO_TIMES, among, episodes
from forensic_ids.detection.behaviour.settings import BehaviourSettings
from forensic_ids.detection.findings.events import Event, at_least, at_most, limits, noted
from forensic_ids.detection.findings.model import Technique
from forensic_ids.detection.findings.store import ICMP, SECOND, TCP, UDP, Store
from forensic_ids.detection.findings.wording import listed

_SERVICE_DISCOVERY = Technique("T1046", "Network Service Discovery")
_TRACEROUTE = f"protocol = {UDP} AND dport BETWEEN 33434 AND 33534"
_CLIENT_PORTS = 32768
_AUTHORISED = "An authorised vulnerability scan, inventory or monitoring system."
_FORGED = "A forged or shared source address: a decoy, or a gateway with other hosts behind it."


def port_scans(store: Store, settings: BehaviourSettings) -> list[Event]:
    rule = settings.port_scan
    enough = f"count(DISTINCT dport) >= {rule.ports[0]}"
    episodes(
        store,
        "tried",
        f"""SELECT id, t, src, dst, dport, protocol, failed, outcome FROM unexplained
            WHERE coalesce(probe, failed IS NULL) AND dport >= 0 AND NOT reply
                AND NOT ({_TRACEROUTE})""",
        "src, dst",
        rule.pause_seconds,
        enough,
    )
    # A port that is tried far more often than the rest belongs to another story, such as a flood.
    store.run("""
        CREATE OR REPLACE TABLE tried AS FROM tried SEMI JOIN (
            SELECT event, dport FROM tried GROUP BY event, dport
            QUALIFY count(*) <= 20 * median(count(*)) OVER (PARTITION BY event)
        ) USING (event, dport)""")
    episodes(
        store,
        "found",
        f"""SELECT * EXCLUDE (event) FROM tried JOIN (
                SELECT event, count(DISTINCT dport) AS ports FROM tried GROUP BY event
                HAVING {enough} AND coalesce(count_if(failed) / nullif(count(failed), 0), 1)
                    >= {rule.failed_share[0]}
            ) USING (event)""",
        "src",
        rule.pause_seconds,
    )

    def scan(
        number: int,
        ports: int,
        lowest: int,
        failed: float | None,
        hosts: int,
        accepted: list[int] | None,
        private: bool,
    ) -> Event:
        measurements = [at_least("Most ports probed on one host", ports, "", rule.ports)]
        if failed is not None:
            name = "Probes refused, or with no reply on record"
            measurements.append(at_least(name, failed, "share", rule.failed_share))
        answered = listed([str(port) for port in sorted(accepted or [])], 12)
        return Event(
            number,
            "port_scan",
            lambda who: f"{who.source} probed {who.service}.",
            [*measurements, noted("Hosts probed", hosts)],
            [
                _AUTHORISED,
                "A program that searches a range of ports for its peer, or is blocked by a "
                "firewall, as passive FTP, calls and games can be.",
                _FORGED,
            ],
            "ports",
            _SERVICE_DISCOVERY if private else Technique("T1595", "Active Scanning"),
            limits(
                (failed is None, "medium", "The records do not show whether a port answered."),
                (store.times == "none", "medium", NO_TIMES),
                (
                    lowest >= _CLIENT_PORTS,
                    "low",
                    "Every port lies in the range that clients use, so these may be late replies.",
                ),
            ),
            [f"TCP ports that accepted a probe: {answered}."] if answered else [],
        )

    return [
        scan(*row)
        for row in store.rows(f"""
            SELECT event, max(ports), min(dport), count_if(failed) / nullif(count(failed), 0),
                count(DISTINCT dst),
                list(DISTINCT dport) FILTER (outcome = 'answered' AND protocol = {TCP}),
                bool_or(private)
            FROM found JOIN host ON host = src GROUP BY event ORDER BY event""")
    ]


def host_sweeps(store: Store, settings: BehaviourSettings) -> list[Event]:
    rule, everyday = settings.host_sweep, settings.everyday
    keys = "src, protocol, dport"
    episodes(
        store,
        "found",
        f"""SELECT id, t, {keys}, dst, sport, failed FROM unexplained
            WHERE probe AND NOT reply AND NOT ({_TRACEROUTE})
                AND NOT (outcome IS NOT DISTINCT FROM 'partial'
                    AND {among("dport", everyday.web_ports)})""",
        keys,
        rule.pause_seconds,
        f"count(DISTINCT dst) >= {rule.hosts[0]}",
    )
    # A host with which the source also did business then, give or take a minute, was not probed.
    store.run(f"""
        CREATE OR REPLACE TABLE served AS
        WITH spans AS (
            SELECT event, {keys}, min(t) AS first, max(t) AS last FROM found GROUP BY ALL)
        SELECT DISTINCT event, dst FROM (
            SELECT {keys}, dst, t + {60 * SECOND} AS t
            FROM unexplained SEMI JOIN spans USING ({keys}) WHERE NOT probe AND NOT failed
        ) f ASOF JOIN spans s
            ON f.src = s.src AND f.protocol = s.protocol AND f.dport = s.dport AND f.t >= s.first
        WHERE f.t <= s.last + {120 * SECOND};
        CREATE OR REPLACE TABLE found AS FROM found ANTI JOIN served USING (event, dst)""")

    def sweep(
        number: int,
        protocol: int,
        port: int,
        private: bool,
        hosts: int,
        networks: int,
        silent: int,
        attempts: float,
        others: int,
    ) -> Event:
        routine = protocol == UDP and port in everyday.housekeeping_udp_ports
        common = routine or protocol in ICMP or port in everyday.web_ports
        low, medium, high = rule.hosts
        remarks, least_silent = [], None
        if common and networks > hosts / 4:
            low *= everyday.factor if routine or protocol in ICMP else 1
            medium, high = medium * everyday.factor, high * everyday.factor
            least_silent = rule.hosts[0]  # browsers open spare connections, and never use them
            remarks = ["Ordinary use of this service reaches scattered hosts, so it takes more."]
        technique = Technique("T1595.001", "Active Scanning: Scanning IP Blocks")
        if private:
            by_ping = Technique("T1018", "Remote System Discovery")
            technique = by_ping if protocol in ICMP else _SERVICE_DISCOVERY
        return Event(
            number,
            "host_sweep",
            lambda who: f"{who.source} probed {who.service}.",
            [
                at_least("Hosts probed", hosts, "", (low, medium, high)),
                at_least(
                    "Hosts only probed, of all that it contacted on this service",
                    hosts / (hosts + others),
                    "share",
                    rule.probed_share,
                ),
                at_least("Hosts that refused or were silent", silent, "", (least_silent, 0, 0)),
                at_most("Attempts on each host (median)", attempts, "", rule.attempts_per_host),
            ],
            [
                _AUTHORISED,
                "A host that has lost its route or is blocked by a firewall, and keeps trying.",
                "File sharing, or a search for printers and other devices.",
                _FORGED,
            ],
            "hosts",
            technique,
            limits((store.times == "none", "medium", NO_TIMES)),
            remarks,
        )

    return [
        sweep(*row)
        for row in store.rows(f"""
            WITH targets AS (
                SELECT event, {keys}, dst, bool_and(failed) AS silent,
                    CASE WHEN protocol = {TCP} THEN count(DISTINCT sport) ELSE count(*) END AS tries
                FROM found GROUP BY event, {keys}, dst
            ), others AS (SELECT event, count(*) AS others FROM served GROUP BY event)
            SELECT event, protocol, dport, s.private, count(*),
                count(DISTINCT regexp_replace(d.ip, '[0-9a-f]*$', '')),
                count(*) FILTER (silent IS NOT false), median(tries), coalesce(others, 0)
            FROM targets JOIN host s ON s.host = src JOIN host d ON d.host = dst
            LEFT JOIN others USING (event)
            GROUP BY event, protocol, dport, s.private, others
            HAVING count(*) >= {rule.hosts[0]} ORDER BY event""")
    ]
