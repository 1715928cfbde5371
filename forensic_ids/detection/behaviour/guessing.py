"""Password guessing: a login service that is given the same short conversation again and again."""

from typing import Literal

from forensic_ids.detection.behaviour.episodes import ALIKE, NO_TIMES, among, episodes
from forensic_ids.detection.behaviour.settings import BehaviourSettings
from forensic_ids.detection.findings.events import Event, at_least, at_most, limits, noted
from forensic_ids.detection.findings.model import Technique
from forensic_ids.detection.findings.store import SECOND, TCP, Store
from forensic_ids.detection.findings.wording import counted

Hosts = Literal["src, dst", "src", "dst"]


_SIZE = "(coalesce(fwd_bytes, 0)::DOUBLE + coalesce(bwd_bytes, 0))"


def guessing(store: Store, settings: BehaviourSettings, hosts: Hosts) -> list[Event]:
    """By `hosts`: one client and one server, one client of many servers, or the reverse."""
    rule = settings.brute_force
    paired = hosts == "src, dst"
    ports = (*rule.login_ports, *(rule.application_ports if paired else ()))
    sessions = f"""
        FROM unexplained WHERE protocol IN ({TCP}, -1) AND {among("dport", ports)}
            AND probe IS NOT true AND failed IS NOT true AND outcome IS DISTINCT FROM 'partial'"""
    episodes(
        store,
        "found",
        f"""SELECT id, t, src, dst, sport, dport, {_SIZE} AS size {sessions}
            AND {_SIZE} BETWEEN 1 AND {rule.largest_bytes}""",
        f"{hosts}, dport",
        rule.pause_seconds,
        f"count(*) >= {rule.connections[0]}",
    )

    def attempt(
        number: int, port: int, count: int, alike: float, size: float, gap: float, larger: int
    ) -> Event:
        application = port not in rule.login_ports
        factor = settings.everyday.factor if application or not paired else 1
        measurements = [
            at_least("Small connections", count, "", rule.connections, factor),
            at_least(f"Within {ALIKE:.0%} of the median size", alike, "share", rule.alike_share),
            noted("Median size, both ways", size, "bytes"),
        ]
        if store.times != "none":
            seconds = max(rule.gap_seconds, store.resolution)
            measurements.append(at_most("Median time between them", gap, "s", seconds))
        remarks = ["Flow records do not show whether a login was tried, or whether it succeeded."]
        if larger:
            remarks.append(
                f"The same hosts also had {counted(larger, 'larger flow')} on this port, during or "
                "soon after these. Check the server's log for a login."
            )
        return Event(
            number,
            "brute_force",
            lambda who: (
                f"{who.source} made {count:,} small connections, most of like size, to "
                f"{who.service}, a port that usually takes logins."
            ),
            measurements,
            [
                "A script, backup job or monitoring check that connects again and again.",
                "A client that keeps retrying a password that has been changed.",
                "An authorised test of passwords.",
            ],
            "flows",
            Technique("T1110", "Brute Force"),
            limits(
                (application, "medium", "Ordinary programs open many small connections here."),
                (application and store.times == "none", "low", NO_TIMES),
                (not application and store.times == "none", "medium", NO_TIMES),
                (hosts == "src", "medium", "No one server was tried often."),
                (hosts == "dst", "low", "No one client tried often, as on any busy server."),
            ),
            remarks,
        )

    return [
        attempt(*row)
        for row in store.rows(f"""
            WITH spaced AS (
                SELECT *, median(size) OVER (PARTITION BY event) AS usual,
                    t - lag(t) OVER (PARTITION BY event ORDER BY t, id) AS gap
                FROM found
            ), pairs AS (
                SELECT event, src, dst, dport, min(t) AS first, max(t) AS last
                FROM found GROUP BY ALL
            ), larger AS (
                SELECT event, count(*) AS larger
                FROM (SELECT src, dst, dport, t {sessions} AND {_SIZE} > {rule.largest_bytes}) f
                ASOF JOIN pairs p
                    ON f.src = p.src AND f.dst = p.dst AND f.dport = p.dport AND f.t >= p.first
                WHERE f.t <= p.last + {round(rule.pause_seconds * SECOND)} GROUP BY event
            )
            SELECT event, dport, count(*),
                count_if(abs(size - usual) <= {ALIKE} * usual) / count(*),
                usual, median(gap) / {SECOND}, coalesce(larger, 0)
            FROM spaced LEFT JOIN larger USING (event) GROUP BY event, dport, usual, larger
            HAVING count(*) >= {max(2, rule.connections[0])} ORDER BY event""")
    ]
