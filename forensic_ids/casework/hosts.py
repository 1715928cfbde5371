"""The inside hosts of the latest analysis, and the story of one host."""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.content import CONTENT
from forensic_ids.database import sql_list
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.findings.records import Finding
from forensic_ids.traffic.activity import Section, Tenure, activity
from forensic_ids.traffic.content_records import Content, Host, Machine
from forensic_ids.traffic.content_views import hosts_in
from forensic_ids.traffic.store import Store


@dataclass(frozen=True)
class HostList:
    hosts: list[Host]
    content: Content


@dataclass(frozen=True)
class HostStory:
    """`hosts` are the inside hosts that were meant. An outside host has only its `addresses`."""

    hosts: list[Host]
    addresses: list[Tenure]
    activity: list[Section]
    findings: list[Finding]
    content: Content


def list_hosts(analysis: Analysis) -> HostList:
    content = _content(analysis)
    with analysis.traffic() as store:
        return HostList(hosts_in(store), content)


def host_story(analysis: Analysis, named: str) -> HostStory:
    """By an address, a machine's name or MAC, or a name that was looked up."""
    content, wanted = _content(analysis), _plain(named)
    with analysis.traffic() as store:
        tenures = (
            _by_address(wanted) or list(_of_machines(store, wanted)) or _looked_up(store, wanted)
        )
        hosts = hosts_in(store, [it.ip for it in tenures])
        sections = activity(store, tenures)
    if not hosts and not sections:
        raise UsageError(
            f"The questioned evidence shows no host by the address or name {named}. "
            "`fids hosts` lists those inside."
        )
    findings = [
        it
        for it in analysis.document.findings
        if not it.in_reference and any(_concerns(it, each) for each in tenures)
    ]
    return HostStory(hosts, tenures, sections, findings, content)


def _content(analysis: Analysis) -> Content:
    if content := analysis.files.optional(CONTENT):
        return content
    raise NotPossibleError(
        "The latest analysis lists no hosts. They come from questioned evidence that gives "
        "addresses. If the case has some, run `fids analyze` again."
    )


def _plain(named: str) -> str:
    """As it is stored, whether it was typed in capitals, defanged or as Windows writes a MAC."""
    text = named.strip().lower().replace("[.]", ".").removesuffix(".")
    is_mac = re.fullmatch(r"\w\w(-\w\w){5}", text)
    return text.replace("-", ":") if is_mac else text


def _by_address(text: str) -> list[Tenure]:
    try:
        return [Tenure(str(ipaddress.ip_address(text.strip("[]"))))]
    except ValueError:
        return []


def _of_machines(store: Store, wanted: str) -> Iterator[Tenure]:
    """A machine that has the name is meant on each of its addresses."""
    found = store.rows(f"""
        WITH meant AS (
            FROM sightings WHERE what <> 'user'
                AND {sql_list([wanted])}[1] IN (lower(value), split_part(lower(value), '.', 1)))
        SELECT ip, mac FROM meant
        UNION SELECT ip, mac FROM sightings SEMI JOIN meant USING (mac)""")
    for host in hosts_in(store, {ip for ip, _ in found}):
        for machine in host.machines:
            if (host.ip, machine.mac) in found:
                yield _tenure(host, machine)


def _tenure(host: Host, machine: Machine) -> Tenure:
    """From when it took the address over, until the next machine did."""
    first, last = machine.first, machine.last
    others = [it.first for it in host.machines if it.first and it is not machine]
    if not (first and last):
        return Tenure(host.ip)
    since = first if any(it < first for it in others) else None
    return Tenure(host.ip, since, min((it for it in others if it > last), default=None))


def _looked_up(store: Store, wanted: str) -> list[Tenure]:
    found = store.rows(f"""
        SELECT DISTINCT dst_ip FROM connections
        WHERE {sql_list([wanted])}[1] IN (name, claimed_name) ORDER BY dst_ip""")
    return [Tenure(ip) for (ip,) in found]


def _concerns(finding: Finding, tenure: Tenure) -> bool:
    first, last = (finding.first, finding.last) if finding.times == "utc" else (None, None)
    is_before = last and tenure.since and last < tenure.since
    is_after = first and tenure.until and first >= tenure.until
    return tenure.ip in finding.addresses and not (is_before or is_after)
