"""Picking out the bursts of traffic that may be floods, and measuring them."""

from dataclasses import dataclass
from typing import Annotated

from forensic_ids.detectors.detector import Detector, EverydaySettings, Scene
from forensic_ids.detectors.episodes import ALIKE, episodes
from forensic_ids.detectors.sql import INSIDE_HOSTS, among
from forensic_ids.detectors.thresholds import Levels, Positive, Seconds, Share, about
from forensic_ids.flows.protocols import ANY_ICMP, TCP, UDP
from forensic_ids.traffic.store import SECOND, Store

_MINUTE = 60 * SECOND
_CRAWLERS = 32  # the most connections that a crawler keeps open at once


class FloodSettings(Detector, frozen=True):
    flows: Levels = (300, 1_000, 3_000)
    flows_per_minute: Levels = (60, 120, 240)
    packets: Annotated[Levels, about("or so many, in unanswered streams")] = (
        5_000,
        10_000,
        100_000,
    )
    packets_per_second: Levels = (200, 500, 5_000)
    unserved_share: Annotated[Share, about("below it, a flood takes a surge")] = 0.5
    surge: Annotated[Positive, about("so many times the host's rate at other times")] = 10
    pause_seconds: Seconds = 300


@dataclass(frozen=True)
class Burst:
    number: int
    source: int  # any one of them
    protocol: int
    flows: int
    unserved: int
    routine: bool
    crowd: bool
    stream_packets: int | None
    stream_rate: float | None
    one_sided: bool
    varied: bool
    peak: int
    minutes: int
    sources: int
    ports: int
    outbound: bool
    open_at_once: float
    other_flows: int
    other_minutes: int


def bursts(scene: Scene, rule: FloodSettings) -> list[Burst]:
    """Their connections are left in `found`."""
    store = scene.store
    if not store.rows(f"""
        SELECT dst FROM placed GROUP BY dst HAVING count(*) >= {rule.flows[0]}
            OR max(fwd_packets / greatest(lasted / {SECOND}, 1)) >= {rule.packets_per_second[0] / 2}
        LIMIT 1"""):
        return []
    _mark(store, rule, scene.everyday)
    episodes(store, "found", "FROM marked", "dst, protocol", rule.pause_seconds)
    # Where busy clients sent nearly all of a flood, the others are the victim's ordinary users.
    store.run(f"""
        DELETE FROM found WHERE NOT busy AND event IN (
            SELECT event FROM found GROUP BY event
            HAVING count_if(NOT busy) < least(count(*) / 2, {rule.flows[0]}))""")
    shortest = round(SECOND * (1 if store.timed else max(store.resolution, 1)))
    rows = store.rows(f"""
        WITH bursts AS (
            SELECT event, dst, protocol, min(src) AS src,
                count(*) AS flows, count_if(unserved) AS unserved,
                count_if(routine) > count(*) / 2 AS routine,
                count_if(busy) < count(*) / 2 AS crowd,
                sum(fwd_packets) FILTER (stream) AS packets,
                greatest(max(rate) FILTER (stream), packets * {SECOND} / greatest({shortest},
                    max(t + lasted) FILTER (stream) - min(t) FILTER (stream))) AS rate,
                coalesce(bool_or(one_sided) FILTER (stream), false) AS one_sided,
                coalesce(count_if(abs(bwd_bytes - usual) > {ALIKE} * usual) > count(*) / 2
                    AND sum(lasted) <= {_CRAWLERS} * (max(t + lasted) - min(t)), false)
                    AS varied,
                count(DISTINCT minute) AS minutes, count(DISTINCT src) AS sources,
                count(DISTINCT dport) AS ports,
                bool_and(src IN {INSIDE_HOSTS})
                    AND dst NOT IN {INSIDE_HOSTS} AS outbound,
                coalesce(sum(lasted) / greatest(max(t + lasted) - min(t), 1), 0) AS at_once
            FROM found JOIN (
                SELECT event, median(bwd_bytes::DOUBLE) AS usual FROM found GROUP BY event
            ) USING (event) GROUP BY event, dst, protocol
        ), peaks AS (
            SELECT event, max(flows) AS peak FROM (
                SELECT event, sum(flows) OVER (
                    PARTITION BY event ORDER BY second RANGE 59 PRECEDING) AS flows
                FROM (SELECT event, t // {SECOND} AS second, count(*) AS flows
                    FROM found GROUP BY ALL)
            ) GROUP BY event
        ), totals AS (SELECT dst, protocol, sum(flows) AS total FROM load GROUP BY ALL)
        SELECT event, src, protocol, flows, unserved, routine, crowd, packets, rate, one_sided,
            varied, peak, minutes, sources, ports, outbound, at_once,
            total - sum(flows) OVER target,
            (SELECT count(DISTINCT minute) FROM offered) - sum(minutes) OVER target
        FROM bursts JOIN peaks USING (event) JOIN totals USING (dst, protocol)
        WINDOW target AS (PARTITION BY dst, protocol) ORDER BY event""")
    store.run("DROP TABLE marked; DROP TABLE load; DROP TABLE busy")
    return [Burst(*row) for row in rows]


def _mark(store: Store, rule: FloodSettings, everyday: EverydaySettings) -> None:
    """Pick the connections that may belong to a flood, in any of four ways.

    One client is busy with one service; most of a host's many connections get no service; a host
    has a surge over its usual minute; or one is a stream of packets that nothing answers in kind.
    ICMP errors about what their receiver sent belong to none.
    """
    many = rule.flows_per_minute[0] * everyday.factor
    # Where nothing at all is answered, the sensor may be one-sided, or the traffic all flood.
    unproven = [n for n, it in store.sights.items() if it == "no replies"]
    store.run(f"""
        CREATE OR REPLACE TABLE provoked AS
        WITH errors AS (SELECT id, src, dst FROM unexplained WHERE protocol IN {ANY_ICMP} AND reply)
        SELECT id FROM errors SEMI JOIN (
            SELECT DISTINCT dst AS src, src AS dst FROM placed
            SEMI JOIN (SELECT src AS dst, dst AS src FROM errors) USING (src, dst) WHERE NOT reply
        ) USING (src, dst);

        CREATE OR REPLACE VIEW offered AS
        SELECT id, t, lasted, src, dst, dport, protocol, fwd_packets, bwd_bytes, one_sided,
            floor(t / {_MINUTE})::BIGINT AS minute,
            coalesce(CASE WHEN protocol = {TCP} THEN probe OR failed AND fwd_packets <= 2
                ELSE failed END, false) AS unserved,
            protocol = {UDP} AND (reply OR {among("dport", everyday.housekeeping_udp_ports)})
                AS routine,
            {among("exhibit", unproven)} AS unproven,
            fwd_packets / greatest(lasted / {SECOND}, 1) AS rate,
            coalesce(lasted IS NOT NULL AND rate >= {rule.packets_per_second[0] / 2}
                AND (protocol IN {ANY_ICMP} OR one_sided AND unproven
                        AND rate >= {rule.packets_per_second[2]}
                    OR failed AND protocol NOT IN {ANY_ICMP} AND (bare OR protocol <> {TCP})
                    OR protocol = {TCP} AND failed AND outcome = 'partial' AND NOT reply), false)
                AS stream
        FROM unexplained ANTI JOIN provoked USING (id)
        WHERE NOT (protocol = {UDP} AND {among("dport", everyday.one_way_udp_ports)});

        CREATE TABLE load AS
        SELECT dst, protocol, minute, count(*) AS flows, count_if(unserved) AS unserved
        FROM offered SEMI JOIN (
            SELECT dst FROM offered GROUP BY dst
            HAVING count(*) >= {rule.flows[0]} OR bool_or(stream)) USING (dst)
        GROUP BY ALL;

        CREATE TABLE busy AS
        WITH full_minutes AS (
            SELECT src, dst, dport, protocol, minute, count(*) AS flows
            FROM offered SEMI JOIN (FROM load WHERE flows >= {rule.flows_per_minute[0] / 2})
                USING (dst, protocol, minute)
            GROUP BY src, dst, dport, protocol, minute
            HAVING count(*) >= {rule.flows_per_minute[0] / 2}
            QUALIFY sum(count(*)) OVER (PARTITION BY src, dst, dport, protocol)
                >= {rule.flows[0] / 2}
            UNION ALL SELECT src, dst, dport, protocol, minute, 1 FROM offered WHERE stream
        )
        SELECT DISTINCT src, dst, dport, protocol, minute + beside AS minute
        FROM full_minutes, (VALUES (-1), (0), (1)) AS near(beside);

        CREATE TABLE marked AS
        WITH crowded AS (
            SELECT dst, protocol, minute,
                unserved >= {many} AND unserved >= {rule.unserved_share} * flows AS starved,
                flows >= {many} AND flows >= {rule.surge}
                    * median(flows) OVER (PARTITION BY dst, protocol) AS surging
            FROM load QUALIFY starved OR surging
        ), starving AS (
            SELECT DISTINCT dst, protocol, minute + beside AS minute
            FROM crowded, (VALUES (-1), (0), (1)) AS near(beside) WHERE starved
        )
        SELECT o.*, b.minute IS NOT NULL AS busy FROM offered o
        LEFT JOIN busy b USING (src, dst, dport, protocol, minute)
        LEFT JOIN (FROM crowded WHERE NOT starved) c USING (dst, protocol, minute)
        LEFT JOIN starving s USING (dst, protocol, minute)
        WHERE b.minute IS NOT NULL OR c.surging OR unserved AND s.minute IS NOT NULL""")
