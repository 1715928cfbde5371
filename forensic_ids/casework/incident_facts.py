"""What the records show of an incident as a whole: its hosts, files and logins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from forensic_ids.casework.linked_content import (
    PLACE,
    cut_short,
    hosts_at,
    names_of,
    place_of,
    texts,
)
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Finding, HostCount
from forensic_ids.grouping import grouped
from forensic_ids.traffic.content_records import Host, Machine, holder
from forensic_ids.traffic.highlight_records import Attempts, Carried, First
from forensic_ids.traffic.highlights import leading_files, leading_logins, login_outcomes
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import Store
from forensic_ids.wording import source_time

_MOST_INSIDE, _MOST_OTHERS, _MOST_FILES, _MOST_OF_AN_OUTCOME = 4, 12, 6, 3
_FEW_TARGETS = 3


@dataclass(frozen=True)
class Party:
    """A host of an incident. `machine` is the one that held an inside address at the time.

    `shared`: several machines may have. `relay`: it only passed the traffic on.
    `named_in` is a connection to it under its name.
    """

    host: HostCount
    findings: list[str]
    relay: bool
    machine: Machine | None
    shared: bool
    named_in: FlowRef | None


@dataclass(frozen=True)
class IncidentFacts:
    """`opening` is its earliest finding. There are at least `host_count` hosts.

    The files and logins are those in its findings' connections, or between the same hosts.
    `apart` has the places of those whose first record is in none of those connections.
    """

    opening: str
    began: str | None
    ended: datetime | None
    parties: list[Party]
    host_count: int
    files: list[Carried]
    file_count: int
    logins: list[Attempts]
    login_outcomes: dict[str, int]
    apart: list[str]


def incident_facts(
    store: Store,
    files: Artifacts,
    incident: Incident,
    own: Sequence[Finding],
    told: Sequence[Finding],
) -> IncidentFacts:
    """`own` are all its findings, in order of time. Those `told` are in order of rank."""
    _keep_own_content(store, own)
    outcomes = grouped((it.success, it) for it in leading_logins(store)).values()
    logins = [it for rows in outcomes for it in rows[:_MOST_OF_AN_OUTCOME]]
    carried = leading_files(store)[:_MOST_FILES]
    [(file_count,)] = store.rows("SELECT count(*) FROM files")
    in_utc = [it for it in own if it.times == "utc"]
    ended = max((time for it in in_utc for time in (it.last, it.end) if time), default=None)
    parties = _parties(store, incident, told)
    hosts = hosts_at(files, [it.host.ip for it in parties])
    return IncidentFacts(
        opening=own[0].id,
        began=source_time(own[0].first, own[0].first_written),
        ended=ended,
        parties=[_with_machine(it, hosts.get(it.host.ip), own) for it in parties],
        host_count=max(
            len({*(ip for it in own for ip in it.addresses), *(it.host.ip for it in parties)}),
            *(max(it.source_count, it.destination_count) for it in own),
        ),
        files=sorted(carried, key=lambda it: str(it.first.time)),
        file_count=file_count,
        logins=logins,
        login_outcomes=login_outcomes(store),
        apart=_apart(store, [it.first for it in (*carried, *logins)]),
    )


def _pairs(finding: Finding) -> Iterator[tuple[str | None, str | None]]:
    """What else passes through a resolver or a proxy has nothing to do with the finding."""
    if not finding.relayed:
        yield from ((it.src_ip, it.dst_ip) for it in finding.records)
        yield from ((finding.src_ip, it.ip) for it in finding.leading_destinations)
        yield from ((it.ip, finding.dst_ip) for it in finding.leading_sources)


def _keep_own_content(store: Store, own: Sequence[Finding]) -> None:
    pairs = {" ".join(sorted((a, b))) for it in own for a, b in _pairs(it) if a and b}
    connections = f"SELECT {PLACE} FROM members WHERE finding IN {texts(it.id for it in own)}"
    for kind in ("files", "logins"):
        store.run(f"""
            CREATE OR REPLACE TABLE {kind} AS
            SELECT *, coalesce(connection IN ({connections}), false) AS is_own FROM all_{kind}
            WHERE least(src_ip, dst_ip) || ' ' || greatest(src_ip, dst_ip) IN {texts(pairs)}
                OR is_own""")
    # An FTP file travels on a connection of its own, and belongs to the one that asked for it.
    store.run(f"""
        UPDATE files SET is_own = true WHERE protocol = 'ftp' AND name IN (
            SELECT parse_filename(path, false, 'both_slash') FROM all_ftp
            WHERE connection IN ({connections}))""")


def _apart(store: Store, firsts: Sequence[First]) -> list[str]:
    places = texts(place_of(it.evidence, it.record) for it in firsts)
    rows = store.rows(f"""
        SELECT DISTINCT {PLACE} AS place FROM (FROM files UNION ALL BY NAME FROM logins)
        WHERE connection IS NOT NULL AND NOT is_own AND place IN {places} ORDER BY place""")
    return [place for (place,) in rows]


def _parties(store: Store, incident: Incident, told: Sequence[Finding]) -> list[Party]:
    """The incident's own hosts come first, and resolvers and proxies last."""
    names = names_of(store, (place_of(it.evidence, it.record) for f in told for it in f.records))
    ends = grouped(
        (end.ip, (end, it, named_in)) for it in told for end, named_in in _ends(it, names)
    )
    parties = []
    for ip in dict.fromkeys([*(it for it in incident.hosts if it in ends), *ends]):
        findings = {it.id: it for _, it, _ in ends[ip]}
        best, _, named_in = min(
            ends[ip], key=lambda it: (not it[0].name, it[0].name_is == "claimed", not it[2])
        )
        inside = any(end.inside for end, *_ in ends[ip])
        relay = all(it.relayed and not _is_source(ip, it) for it in findings.values())
        parties.append(
            Party(replace(best, inside=inside), sorted(findings), relay, None, False, named_in)
        )
    parties.sort(key=lambda it: it.relay)
    inside_hosts = [it for it in parties if it.host.inside][:_MOST_INSIDE]
    return inside_hosts + [it for it in parties if not it.host.inside][:_MOST_OTHERS]


def _is_source(ip: str, finding: Finding) -> bool:
    return any(it.ip == ip for it in finding.leading_sources)


def _ends(
    finding: Finding, names: dict[FlowRef, tuple[str, bool]]
) -> Iterator[tuple[HostCount, FlowRef | None]]:
    """A finding names only its leading ends. Where those are all outside, its records give more."""
    yield from ((it, None) for it in finding.leading_sources)
    if finding.stage == "probing" and finding.destination_count > _FEW_TARGETS:
        return  # the many that were merely probed take no part
    yield from ((it, None) for it in finding.leading_destinations)
    leading = {it.ip: it for it in finding.leading_destinations}
    for flow in finding.records if not finding.relayed else ():
        if flow.dst_ip and not any(it.inside for it in leading.values()):
            place = FlowRef(flow.evidence, flow.record)
            name, is_claim = names.get(place, ("", False))
            if name.strip("[]") in ("", flow.dst_ip):
                yield HostCount(flow.dst_ip, 0), None
            else:
                yield HostCount(flow.dst_ip, 0, name, "claimed" if is_claim else "looked up"), place


def _with_machine(party: Party, host: Host | None, own: Sequence[Finding]) -> Party:
    if not (host and host.machines):
        return party
    timed = [it for it in own if it.id in party.findings and it.times == "utc"]
    times = [time for it in timed for time in (it.first, it.last) if time]
    machine = holder(host, min(times, default=None), max(times, default=None))
    shared = not machine and len(host.machines) > 1
    end = replace(party.host, inside=True)
    return replace(party, host=end, machine=machine and cut_short(machine), shared=shared)
