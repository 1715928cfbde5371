"""Port scans: many ports asked, and nothing exchanged with them."""

from typing import Annotated

from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.episodes import NO_TIMES, episodes
from forensic_ids.detectors.thresholds import Levels, Seconds, Shares, about
from forensic_ids.findings.events import Event, at_least, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.wording import listed

SERVICE_DISCOVERY = Technique("T1046", "Network Service Discovery")
TRACEROUTE = f"protocol = {UDP} AND dport BETWEEN 33434 AND 33534"
_CLIENT_PORTS = 32768
AUTHORISED = "An authorised vulnerability scan, inventory or monitoring system."
FORGED = "A forged or shared source address: a decoy, or a gateway with other hosts behind it."


class PortScan(Detector, frozen=True):
    name, sought = "Port scan", "port scans"
    stage = "probing"
    needs = ("ports",)
    turn = 10

    ports: Annotated[Levels, about("probed on one host")] = (10, 25, 100)
    failed_share: Annotated[Shares, about("refused, or with no reply")] = (0.3, 0.5, 0.7)
    pause_seconds: Annotated[Seconds, about("a longer silence ends the event")] = 14_400

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        enough = f"count(DISTINCT dport) >= {self.ports[0]}"
        episodes(
            store,
            "tried",
            f"""SELECT id, t, src, dst, dport, protocol, failed, outcome FROM unexplained
                WHERE coalesce(probe, failed IS NULL) AND dport >= 0 AND NOT reply
                    AND NOT ({TRACEROUTE})""",
            "src, dst",
            self.pause_seconds,
            enough,
        )
        if not store.rows("FROM tried LIMIT 1"):
            return []
        # A port tried far more often than the rest belongs to another story, such as a flood.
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
                        >= {self.failed_share[0]}
                ) USING (event)""",
            "src",
            self.pause_seconds,
        )

        def scan(
            number: int,
            ports: int,
            lowest: int,
            failed: float | None,
            hosts: int,
            accepted: list[int] | None,
            inside: bool,
            all_udp: bool,
        ) -> Event:
            measurements = [at_least("Most ports probed on one host", ports, "", self.ports)]
            if failed is not None:
                name = "Probes refused, or with no reply on record"
                measurements.append(at_least(name, failed, "share", self.failed_share))
            answered = listed([str(port) for port in sorted(accepted or [])], 12)
            noun = "port" if len(accepted or []) == 1 else "ports"
            return Event(
                number,
                lambda who: f"{who.source} probed {who.service}.",
                [*measurements, noted("Hosts probed", hosts)],
                [
                    AUTHORISED,
                    "A program that searches a range of ports for its peer, or is blocked by a "
                    "firewall, as passive FTP, calls and games can be.",
                    FORGED,
                ],
                "ports",
                SERVICE_DISCOVERY if inside else Technique("T1595", "Active Scanning"),
                limits(
                    (failed is None, "medium", "The records do not show whether a port answered."),
                    (not store.timed, "medium", NO_TIMES),
                    (
                        lowest >= _CLIENT_PORTS,
                        "low",
                        "Every port lies in the range that clients use, so these may be late "
                        "replies.",
                    ),
                    (
                        all_udp and lowest >= 1024,
                        "low",
                        "Every port is a high UDP port, as when a call or a game seeks a way "
                        "through a gateway.",
                    ),
                ),
                [f"A probe was accepted on TCP {noun} {answered}."] if answered else [],
                attempts_only=True,
            )

        return [
            scan(*row)
            for row in store.rows(f"""
                SELECT event, max(ports), min(dport), count_if(failed) / nullif(count(failed), 0),
                    count(DISTINCT dst),
                    list(DISTINCT dport) FILTER (outcome = 'answered' AND protocol = {TCP}),
                    bool_or(inside), bool_and(protocol = {UDP})
                FROM found JOIN host ON host = src GROUP BY event ORDER BY event""")
        ]
