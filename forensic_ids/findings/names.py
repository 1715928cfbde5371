"""The addresses and names at both ends of each finding."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from forensic_ids.findings.records import FORGING_MAC, MOST_LISTED, Finding, HostCount
from forensic_ids.grouping import grouped
from forensic_ids.traffic.content_records import Host, holder
from forensic_ids.traffic.content_views import hosts_in
from forensic_ids.traffic.store import RECORD_BITS, Store

_MOST_USERS = 20

# A model's finding cites flows, so each is first traced to its connection.
_SERVERS = f"""
WITH named_end AS (
    SELECT event, dst, name, claimed_name
    FROM (SELECT event, dst, coalesce(connection, id) AS id FROM cited LEFT JOIN pieces USING (id))
    JOIN (SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, name, claimed_name
        FROM names JOIN named USING (evidence) WHERE coalesce(name, claimed_name) IS NOT NULL
    ) USING (id)
), each AS (
    SELECT event, dst, name, false AS is_claim FROM named_end
    UNION ALL SELECT event, dst, claimed_name, true FROM named_end
)
SELECT event, ip, name, is_claim FROM each JOIN host ON host = dst WHERE trim(name, '[]') <> ip
GROUP BY event, ip, name, is_claim
QUALIFY row_number() OVER (
    PARTITION BY event ORDER BY is_claim, count(*) DESC, name, ip) <= {2 * MOST_LISTED}
ORDER BY event, is_claim, count(*) DESC, name, ip"""
_ADDRESSES = f"""
SELECT event, ip FROM (
    SELECT event, host, count(*) AS n
    FROM (SELECT event, unnest([src, dst]) AS host FROM cited) GROUP BY event, host
    QUALIFY row_number() OVER (PARTITION BY event ORDER BY n DESC, host) <= {MOST_LISTED}
) JOIN host USING (host) ORDER BY event, n DESC, host"""

_Server = tuple[str, str, bool]  # an address, a name for it, and whether that was only claimed


def with_names(store: Store, findings: Sequence[Finding]) -> list[Finding]:
    """The findings are those of the events in `cited`, in order."""
    addresses: dict[int, list[str]] = grouped(store.rows(_ADDRESSES))
    servers: dict[int, list[_Server]] = {}
    hosts: dict[str, Host] = {}
    if store.has_content:
        servers = grouped((row[0], row[1:]) for row in store.rows(_SERVERS))
        ends = {
            it.ip for each in findings for it in (*each.leading_sources, *each.leading_destinations)
        }
        hosts = {it.ip: it for it in hosts_in(store, ends)}
    return [
        _named(replace(it, addresses=addresses.get(n, [])), servers.get(n, []), hosts)
        for n, it in enumerate(findings)
    ]


def with_machine(
    end: HostCount, host: Host, first: datetime | None = None, last: datetime | None = None
) -> HostCount:
    if not (machine := holder(host, first, last)):
        return end
    end = replace(end, mac=machine.mac, users=[it.user for it in machine.users[:_MOST_USERS]])
    return replace(end, name=machine.name, name_is="own") if machine.name else end


def _named(finding: Finding, servers: list[_Server], hosts: dict[str, Host]) -> Finding:
    span: tuple[datetime | None, ...] = finding.first, finding.last
    span = span if finding.times == "utc" else (None, None)

    # A silent victim's address may have been seen only with the MAC that forged it.
    forgers = [mac for it in finding.details if it.label == FORGING_MAC for mac in it.macs]

    def named(end: HostCount, as_server: bool) -> HostCount:
        known = with_machine(end, hosts[end.ip], *span) if end.ip in hosts else end
        end = end if as_server and known.mac in forgers else known
        if end.name:
            return end
        for ip, name, is_claim in servers if as_server else ():
            if ip == end.ip and not (is_claim and finding.relayed):  # that name lies beyond it
                return replace(end, name=name, name_is="claimed" if is_claim else "looked up")
        return end

    sources = [named(it, as_server=False) for it in finding.leading_sources]
    targets = [named(it, as_server=True) for it in finding.leading_destinations]
    names = [*(it.name for it in (*sources, *targets) if it.name), *(it[1] for it in servers)]
    names = [*(name for it in finding.details for name in it.names), *names]
    addresses = finding.addresses
    if finding.src_ip and finding.src_ip not in addresses:  # it sent under forged ones
        addresses = [finding.src_ip, *addresses][:MOST_LISTED]
    return replace(
        finding,
        addresses=addresses,
        leading_sources=sources,
        leading_destinations=targets,
        names=list(dict.fromkeys(names))[:MOST_LISTED],
    )
