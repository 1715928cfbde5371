"""What a typed name stands for in a case, and the findings that concern it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from itertools import chain

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.database import parquet_files, sql_list
from forensic_ids.findings.records import MOST_LISTED, Finding
from forensic_ids.traffic.activity import records_of
from forensic_ids.traffic.content_records import Host, Machine
from forensic_ids.traffic.content_views import hosts_in
from forensic_ids.traffic.sought import Sought, Tenure
from forensic_ids.traffic.store import Store

_DIGEST = r"[\da-f]{32}|[\da-f]{40}|[\da-f]{64}|[tqd]\w{9}_[\da-f]{12}_[\da-f]{12}"


def by_name(store: Store, wanted: str) -> Sought:
    """All that the name could be. A user may come with a domain, as in corp\\jo or jo@corp."""
    if re.fullmatch(_DIGEST, wanted):
        return Sought(digest=wanted)
    machines, domain = machines_named(store, wanted) if store.has_content else [], wanted
    with suppress(UnicodeError):
        domain = wanted.encode("idna").decode()
    return Sought(machines, domain=domain, user=wanted.rpartition("\\")[2], file_name=wanted)


def machines_named(store: Store, wanted: str) -> list[Tenure]:
    """A machine that has the name is meant on each of its addresses."""
    found = store.rows(f"""
        WITH meant AS (
            FROM sightings WHERE what <> 'user'
                AND {sql_list([wanted])}[1] IN (lower(value), split_part(lower(value), '.', 1)))
        SELECT ip, mac FROM meant
        UNION SELECT ip, mac FROM sightings SEMI JOIN meant USING (mac)""")
    hosts = hosts_in(store, {ip for ip, _ in found}) if found else []
    return [_tenure(it, one) for it in hosts for one in it.machines if (it.ip, one.mac) in found]


def _tenure(host: Host, machine: Machine) -> Tenure:
    """From when it took the address over, until the next machine did."""
    first, last = machine.first, machine.last
    others = [it.first for it in host.machines if it.first and it is not machine]
    if not (first and last):
        return Tenure(host.ip)
    since = first if any(it < first for it in others) else None
    return Tenure(host.ip, since, min((it for it in others if it > last), default=None))


def concerning(
    analysis: Analysis, store: Store, sought: Sought, findings: Sequence[Finding]
) -> list[Finding]:
    """Those that name what is sought, or rest on a flow in which it appears.

    A finding lists only its first addresses and names, so the records decide for the rest. One
    connection to a resolver can carry unrelated look-ups, so those count only where the finding's
    names are cut short, or where it names a domain above the one sought.
    """
    ids = {it.id for it in findings if _names(it, sought)}
    others = [it for it in findings if it.id not in ids]
    by_address = Sought(sought.tenures, sought.network)
    by_text = replace(sought, tenures=[], network=None)
    questions = (
        (by_address, False, [it for it in others if not 0 < len(it.addresses) < MOST_LISTED]),
        (by_text, False, others),
        (by_text, True, [it for it in others if _may_hide(it, sought.domain)]),
    )
    for part, with_look_ups, open_ones in questions:
        if open_ones and part != Sought():
            holders = store.rows(f"""
                SELECT DISTINCT finding FROM {parquet_files([analysis.files.path(MEMBERS)])}
                SEMI JOIN ({records_of(store, part, with_look_ups)}) USING (evidence, record)""")
            ids |= {it for (it,) in holders} & {it.id for it in open_ones}
    return [it for it in findings if it.id in ids]


def _names(finding: Finding, sought: Sought) -> bool:
    if network := sought.network:
        return any(ip_address(it) in network for it in finding.addresses)
    if any(_concerns(finding, it) for it in sought.tenures):
        return True
    if sought.user:
        ends = (*finding.leading_sources, *finding.leading_destinations)
        users = chain(*(it.users for it in ends), *(it.users for it in finding.details))
        if not sought.accounts.isdisjoint(map(str.lower, users)):
            return True
    if sought.digest:
        return any(sought.digest in it.digests for it in finding.details)
    texts = chain(finding.names, *(it.texts for it in finding.details))
    return bool(sought.domain) and any(map(sought.covers, texts))


def _may_hide(finding: Finding, domain: str | None) -> bool:
    if not domain:
        return False
    return len(finding.names) >= MOST_LISTED or any(
        domain.endswith(f".{it}") for it in finding.names
    )


def _concerns(finding: Finding, tenure: Tenure) -> bool:
    if tenure.ip not in finding.addresses:
        return False
    first, last = (finding.first, finding.last) if finding.times == "utc" else (None, None)
    is_before = last and tenure.since and last < tenure.since
    is_after = first and tenure.until and first >= tenure.until
    return not (is_before or is_after)
