"""Queries that are large for look-ups, where the names are not on record."""

from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.sql import payload
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.detectors.tunnels.dns import INNOCENT, TECHNIQUE
from forensic_ids.findings.events import Event, at_least, limits, noted
from forensic_ids.flows.protocols import UDP
from forensic_ids.wording import counted

_LARGE_QUERY = 90  # bytes; an ordinary name of 50 characters, with EDNS, stays below


def in_large_queries(scene: Scene, queries: Levels) -> list[Event]:
    """For the hosts and servers of whose look-ups there is no record."""
    store = scene.store
    store.run(f"""
        CREATE OR REPLACE TABLE found AS
        SELECT dense_rank() OVER (ORDER BY src, dst) AS event, id, fwd_packets, sent FROM (
            SELECT *, {payload("fwd")} AS sent, sent >= {_LARGE_QUERY} * fwd_packets AS is_large
            FROM placed JOIN host ON host = src
            WHERE dport = 53 AND protocol = {UDP} AND fwd_packets > 0 AND NOT reply
            QUALIFY is_large AND sum(fwd_packets) FILTER (is_large) OVER (PARTITION BY src, dst)
                >= greatest({queries[0]}, 0.25 * sum(fwd_packets) OVER (PARTITION BY src, dst))
        )""")
    if not store.rows("FROM found LIMIT 1"):
        return []

    def event(number: int, count: int, sent: int, is_dns: bool) -> Event:
        what = f"{counted(count, 'packet')} of {sent // count:,} bytes on average"
        return Event(
            number,
            lambda who: f"{who.source} sent {what} to {who.service}, which is large for look-ups.",
            [at_least("Large queries", count, "", queries), noted("Data sent", sent, "bytes")],
            [*INNOCENT, "Encrypted DNS, a VPN or signed updates of DNS on the same port."],
            "bytes",
            TECHNIQUE,
            limits(
                (
                    True,
                    "medium",
                    "The records that were read do not give the names that were looked up.",
                ),
                (not is_dns, "low", "Nothing but the port shows that this was DNS."),
            ),
            relayed=True,
        )

    return [
        event(*row)
        for row in store.rows("""
            SELECT event, sum(fwd_packets), sum(sent), count(is_dns) > count(*) / 2 FROM found
            LEFT JOIN (SELECT id, true AS is_dns FROM flows WHERE service LIKE '%dns%') USING (id)
            LEFT JOIN (SELECT DISTINCT id, true AS is_read FROM dns_seen) USING (id)
            GROUP BY event HAVING count(is_read) = 0 ORDER BY event""")
    ]
