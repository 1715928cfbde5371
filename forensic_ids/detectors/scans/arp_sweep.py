"""Sweeps by ARP: a host that asks for address after address of its own network."""

from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import episodes
from forensic_ids.detectors.scans.port_scan import AUTHORISED
from forensic_ids.detectors.sql import PLACED
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.findings.events import Event, at_least, at_most, limits, noted
from forensic_ids.findings.records import Technique

_DENSE = 0.5  # of the addresses between the lowest and the highest that were asked for
_ROUNDS = 3  # a source that sweeps more often does so on a timer


def arp_sweeps(scene: Scene, hosts: Levels, attempts: float, pause: float) -> list[Event]:
    """Replies are often out of the sensor's sight, so only addresses with no sign of life count."""
    store, least = scene.store, hosts[1]
    if not store.has_content or not store.rows("FROM arp LIMIT 1"):
        return []
    episodes(
        store,
        "found",
        f"""SELECT id, said, t, src, dst, dst_ip FROM arp_seen
            WHERE operation = 'request' AND src <> dst AND {PLACED}""",
        "src",
        pause,
        f"count(DISTINCT dst) >= {least}",
    )

    def sweep(
        number: int, asked: int, silent: int, tries: float, dense: float, rounds: int, router: bool
    ) -> Event:
        return Event(
            number,
            lambda who: f"{who.source} asked by ARP for {asked:,} addresses of the local network.",
            [
                at_least(
                    "Addresses asked for that show no activity in the evidence",
                    silent,
                    "",
                    (least, least, hosts[2]),
                ),
                noted("Addresses asked for", asked),
                at_least(
                    "Share of the range from the lowest to the highest that was asked for",
                    dense,
                    "share",
                    (None, _DENSE, _DENSE),
                ),
                at_most("Requests for each address (median)", tries, "", 2 * attempts),
            ],
            [
                AUTHORISED,
                "A router, or an app that searches for printers and other devices.",
            ],
            "hosts",
            Technique("T1018", "Remote System Discovery"),
            limits(
                (True, "medium", "Ordinary software also searches the local network."),
                (router, "low", "The source seems to be a router, which asks on behalf of others."),
                (rounds > _ROUNDS, "low", "The source does this again and again, as on a timer."),
            ),
            attempts_only=True,
        )

    return [
        sweep(*row)
        for row in store.rows(f"""
            WITH living AS (
                SELECT src AS dst FROM arp_seen UNION SELECT src FROM examined
                UNION SELECT dst FROM examined WHERE NOT failed
            ), targets AS (
                SELECT event, src, dst, count(*) AS tries, dst IN (FROM living) AS alive,
                    regexp_extract(dst_ip, '.*\\.') AS network,
                    try_cast(split_part(dst_ip, '.', 4) AS INTEGER) AS place
                FROM found GROUP BY event, src, dst, dst_ip
            ), ranges AS (
                SELECT event, sum(width) AS width FROM (
                    SELECT event, max(place) - min(place) + 1 AS width
                    FROM targets GROUP BY event, network) GROUP BY event
            )
            SELECT event, count(*), count(*) FILTER (NOT alive) AS silent, median(tries),
                coalesce(count(*) / width, 0), count(*) OVER (PARTITION BY src),
                src IN (SELECT host FROM host WHERE ip IN (SELECT unnest(routers) FROM dhcp)
                    OR regexp_matches(ip, '\\.(1|254)$') AND host IN (
                        SELECT dst FROM arp_seen WHERE operation = 'request' AND src <> dst
                        GROUP BY dst HAVING count(DISTINCT src) > 1
                        UNION SELECT dst FROM examined WHERE dport = 53 AND NOT failed))
            FROM targets JOIN ranges USING (event) GROUP BY event, src, width
            HAVING silent >= {least} ORDER BY event""")
    ]
