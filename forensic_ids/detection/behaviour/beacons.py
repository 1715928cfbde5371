"""Beacons: a client that returns to one service at a steady interval."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forensic_ids.detection.behaviour.episodes import ALIKE, among
from forensic_ids.detection.behaviour.rhythm import check_ins, rhythms
from forensic_ids.detection.behaviour.settings import BehaviourSettings
from forensic_ids.detection.findings.events import Event, at_least, limits, noted
from forensic_ids.detection.findings.model import Plot, Technique
from forensic_ids.detection.findings.plots import MOST_POINTS, SINCE_FIRST, shown
from forensic_ids.detection.findings.store import ICMP, SECOND, TCP, UDP, Store
from forensic_ids.detection.findings.wording import span
from forensic_ids.flows.rows import Floats, Integers

_KEYS = "src, dst, dport, protocol"
_DNS = 53
_FLOWS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class _Rhythm:
    cautious: float
    period: float
    check_ins: int
    steady: int
    judged: int
    merge: float
    x: Floats
    y: Floats


def beacons(store: Store, settings: BehaviourSettings) -> list[Event]:
    if store.times == "none":
        store.put("found", event=[], id=[])
        return []
    rule = settings.beacon
    housekeeping = set(settings.everyday.housekeeping_udp_ports)
    store.run(f"""
        CREATE OR REPLACE TABLE series AS
        SELECT {_KEYS}, row_number() OVER (ORDER BY {_KEYS}) AS event, first, tick,
            sum(flows) OVER (ORDER BY {_KEYS}) // {_FLOWS_AT_ONCE} AS part
        FROM (
            SELECT {_KEYS}, count(*) AS flows, min(t) AS first, max(tick) AS tick
            FROM unexplained JOIN exhibit USING (exhibit) WHERE NOT reply
            GROUP BY ALL HAVING flows >= {rule.check_ins[0]}
                AND max(t) - first >= {rule.steady_seconds[0] * SECOND}
        ) JOIN host ON host = dst
        WHERE NOT (protocol = {UDP} AND ({among("dport", sorted(housekeeping))}
                AND (private OR dport <> {_DNS})
                OR {among("dport", settings.everyday.one_way_udp_ports)}))
            AND NOT (private AND dport < 0 AND protocol NOT IN ({TCP}, {UDP}, -1));

        CREATE OR REPLACE TABLE calls AS
        SELECT part, event, t - first AS since, coalesce(lasted, 0) AS lasted, sport,
            protocol = {TCP} AS tcp, outcome IS NOT DISTINCT FROM 'answered' AS opened
        FROM unexplained JOIN series USING ({_KEYS}) WHERE NOT reply""")
    steady = dict(_steady_series(store, settings))
    store.put("steady", event=list(steady))
    store.run(f"""
        DROP TABLE calls;
        CREATE OR REPLACE TABLE found AS
        SELECT event, id, {_KEYS}, failed, coalesce(fwd_bytes, 0)::DOUBLE AS sent
        FROM unexplained JOIN (FROM series SEMI JOIN steady USING (event)) USING ({_KEYS})
        WHERE NOT reply""")
    return [
        _beacon(settings, number, steady[number], *facts)
        for number, *facts in store.rows(f"""
            WITH sized AS (
                SELECT *, median(sent) OVER (PARTITION BY event, failed) AS usual FROM found
            ), audience AS (
                SELECT dst, count(DISTINCT src) AS sources
                FROM flow SEMI JOIN (SELECT DISTINCT dst FROM found) USING (dst) GROUP BY dst
            )
            SELECT event, protocol, dport, s.private, d.private, sources,
                count_if(abs(sent - usual) <= {ALIKE} * usual) / count(*),
                count(*) FILTER (failed) / count(*)
            FROM sized JOIN audience USING (dst)
            JOIN host s ON s.host = src JOIN host d ON d.host = dst
            GROUP BY ALL ORDER BY event""")
    ]


def _steady_series(store: Store, settings: BehaviourSettings) -> Iterator[tuple[int, _Rhythm]]:
    rule = settings.beacon
    for (part,) in store.rows("SELECT DISTINCT part FROM series ORDER BY part"):
        numbers, series, seconds = _fresh_calls(store, part)
        ticks = store.rows(f"SELECT tick FROM series WHERE part = {part} ORDER BY event")
        resolution = np.array(ticks)[:, 0] / SECOND
        found = rhythms(series, seconds, rule.jitter, resolution, rule.check_ins[0])
        edges = np.searchsorted(series, np.arange(len(numbers) + 1))
        for n in np.flatnonzero((found.cautious >= rule.steady_share[0]) & (found.steady > 0)):
            own = slice(edges[n], edges[n + 1])
            _, times = check_ins(series[own], seconds[own], found.merge[n])
            gaps = np.diff(times)
            period = np.median(gaps[np.abs(gaps / found.period[n] - 1) <= rule.jitter + 1e-9])
            drawn = np.linspace(0, len(gaps) - 1, min(len(gaps), MOST_POINTS)).astype(np.int64)
            rhythm = _Rhythm(
                float(found.cautious[n]),
                round(float(period), 6),
                len(times),
                int(found.steady[n]),
                int(found.judged[n]),
                float(found.merge[n]),
                times[1:][drawn],
                gaps[drawn].round(6),
            )
            yield int(numbers[n]), rhythm


def _fresh_calls(store: Store, part: int) -> tuple[Integers, Integers, Floats]:
    """The events, and each call's series and time, less the records that continue another.

    A sensor cuts a long connection, or a repeated SYN, into records at its own steady timeout.
    """
    calls = store.db.sql(f"""
        SELECT event, since FROM calls WHERE part = {part}
        WINDOW same AS (PARTITION BY event, sport ORDER BY since, lasted, opened)
        QUALIFY NOT coalesce(
            lag(lasted) OVER same >= (since - lag(since) OVER same) / 2 AND sport >= 0
            OR tcp AND sport > 0 AND NOT opened AND since - lag(since) OVER same < {3600 * SECOND},
            false)
        ORDER BY event, since""").fetchnumpy()
    events = np.asarray(calls["event"])
    opens = np.diff(events, prepend=-1) != 0
    return events[opens], np.cumsum(opens) - 1, np.asarray(calls["since"]) / SECOND


def _beacon(
    settings: BehaviourSettings,
    number: int,
    rhythm: _Rhythm,
    protocol: int,
    port: int,
    from_private: bool,
    to_private: bool,
    sources: int,
    alike: float,
    failed: float,
) -> Event:
    rule, everyday = settings.beacon, settings.everyday
    polled = protocol in ICMP or port in {
        *everyday.web_ports,
        *everyday.keep_alive_ports,
        *settings.brute_force.application_ports,
    }
    caption = (
        f"Each point is the wait before one check-in. Flows within {span(rhythm.merge)} of the one "
        "before are one check-in." + shown(len(rhythm.x), rhythm.check_ins - 1)
    )
    technique = Technique("T1071", "Application Layer Protocol")
    if protocol in ICMP:
        technique = Technique("T1095", "Non-Application Layer Protocol")
    return Event(
        number,
        "beacon",
        lambda who: (
            f"{who.source} contacted {who.service} {rhythm.check_ins:,} times, "
            f"typically {span(rhythm.period)} apart."
        ),
        [
            at_least("Check-ins", rhythm.check_ins, "", rule.check_ins),
            noted("Period", rhythm.period, "s"),
            noted(f"Intervals within {rule.jitter:.0%} of the period", rhythm.steady),
            noted("Intervals that fit missed check-ins", rhythm.check_ins - 1 - rhythm.judged),
            at_least(
                "Steady share of the other intervals (lower bound)",
                rhythm.cautious,
                "share",
                rule.steady_share,
            ),
            at_least("Time in rhythm", rhythm.steady * rhythm.period, "s", rule.steady_seconds),
            at_least("Flows that sent a like amount", alike, "share", rule.alike_share),
            noted("Flows refused, or with no reply on record", failed, "share"),
            noted("Hosts that contacted this destination", sources),
        ],
        [
            "Software that checks for updates, mail or messages, or reports its health.",
            "A monitoring check, a keep-alive, or a page that refreshes itself.",
            "A client that keeps retrying a service that is down.",
        ],
        Plot(
            "intervals",
            caption,
            SINCE_FIRST,
            "Seconds since the check-in before",
            rhythm.x.tolist(),
            rhythm.y.tolist(),
        ),
        technique,
        limits(
            (port == _DNS and protocol == UDP, "low", "Ordinary software repeats DNS lookups."),
            (polled, "medium", "Ordinary software polls this kind of service on a timer."),
            (to_private, "low" if polled else "medium", "The destination is a private address."),
            (to_private and not from_private, "low", "The calls came in from a public address."),
            (
                sources > rule.popular_sources,
                "low" if polled else "medium",
                "Many hosts use this destination.",
            ),
        ),
    )
