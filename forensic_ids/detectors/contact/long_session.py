"""Long sessions: a remote session or an unknown protocol, held open."""

from typing import Annotated

from forensic_ids.detectors.contact.peers import odd_port, peers
from forensic_ids.detectors.contact.session_event import (
    FEW_PACKETS,
    REMOTE,
    REMOTE_PORTS,
    Sessions,
    session_event,
)
from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.sql import among, is_address
from forensic_ids.detectors.thresholds import Levels, about
from forensic_ids.findings.events import Event
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.store import SECOND

_OPEN_PORTS = (53, 80, 443, 8080, 8443)  # which firewalls tend to let through
_RPC_PORTS = 49152  # Windows hands out its services' ports from here
_SEVERAL = 3


class LongSession(Detector, frozen=True):
    name, sought = "Long session", "long sessions"
    stage = "control"
    needs = ("ports", "byte counts")
    explains = False
    covered_by = ("remote_execution", "high")

    seconds: Annotated[Levels, about("that the longest connection lasted")] = (45, 60, 3_600)

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        held = f"""FROM placed WHERE protocol = {TCP} AND lasted >= {self.seconds[0] * SECOND}
            AND failed IS NOT true AND NOT reply AND fwd_bytes > 0 AND bwd_bytes > 0
            AND (NOT bare OR least(fwd_packets, bwd_packets) >= {FEW_PACKETS})"""
        if not store.rows(f"{held} LIMIT 1"):
            return []
        _gather(scene, held, self.seconds[2])
        rows = store.rows(f"""
            SELECT event, count(*), min(t) / {SECOND}, max(lasted) / {SECOND},
                sum(lasted) / {SECOND}, sum(sent), sum(received), coalesce(sum(fwd_packets), 0),
                coalesce(sum(bwd_packets), 0), bool_or(opened), NOT bool_or(unusual),
                bool_and(unread IS true)
            FROM found GROUP BY event ORDER BY event""")
        known = peers(scene, "found") if rows else {}
        every = (Sessions(number, known[number], *facts) for number, *facts in rows)
        return [event for it in every if (event := session_event(it, self.seconds))]


def _gather(scene: Scene, held: str, very_long: float) -> None:
    """Leave in `found` the connections that are `unusual` in kind, or else very long."""
    header = "CASE basis WHEN 'payload' THEN 0 WHEN 'frame' THEN 60 ELSE 46 END::HUGEINT"
    odd = odd_port(scene.everyday, "way = 'outbound'")
    # Where a client's content is unknown with many servers, the sensor is what fails to read it.
    # A beacon's many connections are no sessions too, but a shell's output may be an upload.
    scene.store.run(f"""
        CREATE OR REPLACE VIEW held_open AS
        FROM ({held}) ANTI JOIN (
            FROM member WHERE explains QUALIFY count(*) OVER (PARTITION BY event) > {_SEVERAL}
        ) USING (id);

        CREATE OR REPLACE TABLE found AS
        WITH legible AS (
            SELECT exhibit FROM placed LEFT JOIN borne USING (id)
            WHERE protocol = {TCP} AND outcome = 'answered' AND NOT bare GROUP BY exhibit
            HAVING count(service) > 0
        ), unknown AS (
            SELECT src, dport FROM placed ANTI JOIN (FROM borne WHERE service NOTNULL) USING (id)
            WHERE protocol = {TCP} AND outcome = 'answered' AND NOT bare AND dport IN {_OPEN_PORTS}
            GROUP BY ALL HAVING count(DISTINCT dst) > {_SEVERAL}
        ), sized AS (
            SELECT *, shown_service AS service, {odd} AS odd,
                outcome IS DISTINCT FROM 'partial' AS opened,
                way <> 'inbound' AND standing >= 'shared hosting'::standing AS little_known,
                CASE WHEN way <> 'inbound' AND NOT {is_address("site")}
                    THEN site END AS name,
                greatest(fwd_bytes - {header} * coalesce(fwd_packets, 0), 0) AS sent,
                greatest(bwd_bytes - {header} * coalesce(bwd_packets, 0), 0) AS received,
                service IS NULL AND outcome = 'answered' AND least(sent, received) > 0
                    AND exhibit IN (FROM legible) AND (src, dport) NOT IN (SELECT (src, dport)
                        FROM unknown) AS unread
            FROM in_context(held_open) WHERE opened OR sport >= least(dport, 1024)
        ), judged AS (
            SELECT *, CASE
                WHEN way = 'internal' THEN service IS NULL AND dport < {_RPC_PORTS}
                    AND (odd OR unread AND dport IN {_OPEN_PORTS})
                WHEN regexp_matches(service, '{"|".join(REMOTE)}')
                    OR {among("dport", REMOTE_PORTS)} THEN true
                WHEN odd THEN service IS NULL OR service = 'tls'
                WHEN id IN (SELECT id FROM tls_seen WHERE subject = issuer) THEN little_known
                ELSE unread AND little_known AND dport IN {_OPEN_PORTS} END IS true AS unusual
            FROM sized
        )
        SELECT dense_rank() OVER (ORDER BY src, coalesce(name, dst::VARCHAR), dport) AS event,
            id, NULL::BIGINT AS said, t, src, dst, dport, protocol, lasted, fwd_packets,
            bwd_packets, false AS relayed, opened, name, sent, received, unread, unusual
        FROM judged WHERE unusual OR little_known AND lasted >= {very_long * SECOND}
            AND (odd OR dport IN {_OPEN_PORTS});
        DROP VIEW held_open""")
