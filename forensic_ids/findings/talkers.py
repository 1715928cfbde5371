"""Who was there, and whom they talked to: what is left to say where there is no incident."""

from forensic_ids.findings.document import Peer, Talker
from forensic_ids.findings.names import with_machine
from forensic_ids.findings.records import HostCount
from forensic_ids.traffic.content_views import hosts_in
from forensic_ids.traffic.store import Store

_HOSTS, _PEERS = 5, 5
_TALKERS = f"""
WITH busiest AS MATERIALIZED (
    SELECT src, ip AS src_ip, inside AS is_inside, n AS opened
    FROM host JOIN (
        SELECT src, count(*) AS n FROM examined
        SEMI JOIN (FROM host WHERE NOT is_group AND (inside OR NOT EXISTS (FROM host WHERE inside)))
            ON host = src
        WHERE NOT (to_group OR reply) GROUP BY src ORDER BY n DESC, src LIMIT {_HOSTS}
    ) ON host = src
), peers AS MATERIALIZED (
    SELECT src, registered_domain(name) AS domain, CASE WHEN domain IS NULL THEN dst END AS address,
        sum(n)::BIGINT AS total
    FROM (
        SELECT src, dst, count(*) AS n,
            CASE WHEN dst NOT IN (SELECT host FROM host WHERE inside)
                THEN coalesce(name, claimed_name) END AS name
        FROM examined SEMI JOIN busiest USING (src) LEFT JOIN borne USING (id)
        WHERE dst >= 0 AND NOT (to_group OR reply) GROUP BY ALL
    ) GROUP BY ALL
)
SELECT src_ip, is_inside, opened, count(*),
    min_by((domain, ip, total), (-total, coalesce(domain, ip)), {_PEERS})
FROM peers JOIN busiest USING (src)
LEFT JOIN (FROM host SEMI JOIN peers ON host = address) ON host = address
GROUP BY src_ip, is_inside, opened ORDER BY opened DESC, src_ip"""


def talkers(store: Store) -> list[Talker]:
    """The inside hosts that opened the most connections. It reads what `traffic.context` made."""
    rows = store.rows(_TALKERS)
    hosts = {it.ip: it for it in hosts_in(store, [row[0] for row in rows])}
    found = []
    for ip, inside, opened, count, peers in rows:
        host = HostCount(ip, opened, inside=inside)
        named = with_machine(host, hosts[ip]) if ip in hosts else host
        found.append(Talker(named, [Peer(*it) for it in peers], count))
    return found
