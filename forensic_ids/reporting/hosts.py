"""The inside hosts that a report lists, and the names that it puts beside addresses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow.parquet as pq

from forensic_ids.casework.artifacts.content import HOSTS
from forensic_ids.casework.linked_content import cut_short, hosts_at
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.findings.records import ANOMALY, Finding, HostCount
from forensic_ids.grouping import grouped
from forensic_ids.traffic.content_records import Host, holder
from forensic_ids.traffic.highlight_records import Server
from forensic_ids.traffic.records import Overview

_MOST_HOSTS, _MOST_MACHINES = 20, 4


@dataclass(frozen=True)
class HostPart:
    """`host` is cut short by so many `unlisted` MACs, names and users."""

    host: Host
    machine_count: int
    unlisted: int
    findings: list[str]


def listed_hosts(files: Artifacts, findings: Sequence[Finding]) -> list[HostPart]:
    """Those in findings, sources first; then those with a name or a user; then the busiest."""
    if HOSTS not in files:
        return []
    events = [it for it in findings if it.kind != ANOMALY and not it.in_reference]
    within = grouped((ip, it.id) for it in events for ip in it.addresses)
    sources = {end.ip for it in events for end in it.leading_sources}

    def standing(row: dict[str, Any]) -> tuple[int, ...]:
        ip, is_named = row["ip"], bool(row["names"] or row["users"])
        return ip not in sources, ip not in within, not is_named, -row["opened"] - row["received"]

    rows = pq.read_table(files.path(HOSTS), columns=["ip", "names", "users", "opened", "received"])
    chosen = [it["ip"] for it in sorted(rows.to_pylist(), key=standing)[:_MOST_HOSTS]]
    hosts = hosts_at(files, chosen)
    return [_part(hosts[ip], within.get(ip, [])) for ip in chosen]


def named_addresses(
    files: Artifacts, overview: Overview, servers: Sequence[Server]
) -> list[HostCount]:
    """Those of the overview's questioned traffic. An inside host gets only a name of its own."""
    parts = [it for it in overview.parts if it.role == "questioned"]
    shown = {it.ip for part in parts for it in part.hosts}
    shown |= {ip for part in parts for it in part.conversations for ip in (it.src_ip, it.dst_ip)}
    hosts = hosts_at(files, sorted(shown)) if HOSTS in files else {}
    own = ((ip, it.name) for ip, host in hosts.items() if (it := holder(host, None, None)))
    return [HostCount(ip, 0, name, "own") for ip, name in own if name] + [
        HostCount(it.ip, 0, it.name, "claimed" if it.is_claim else "looked up")
        for it in servers
        if it.ip in shown and it.ip not in hosts
    ]


def _part(host: Host, findings: list[str]) -> HostPart:
    machines = [cut_short(it) for it in host.machines[:_MOST_MACHINES]]
    short = replace(host, macs=[], names=[], users=[], machines=machines)
    return HostPart(short, len(host.machines), _facts(host) - _facts(short), findings)


def _facts(host: Host) -> int:
    return sum(bool(it.mac) + len(it.names) + len(it.users) for it in host.machines)
