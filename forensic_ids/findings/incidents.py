"""Linking findings into incidents, by host and time, and ranking those.

Each finding has one owner: the inside host that acted, or else the one that was acted on. An
owner's findings of medium strength or more are one incident until a long silence parts them.
A low finding joins an incident only if it has a peer in common with it. A finding that the
examiner has confirmed always counts, and one that the examiner has dismissed never does.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import ANOMALY, EXAMINER, STRENGTHS, Finding, HostCount
from forensic_ids.grouping import grouped

_SILENCE = timedelta(days=1)
_KINDS_OF_LEADS = 3  # so many kinds of low finding with one peer make an incident of their own
_MOST_TARGETS = 3  # of a finding that count among the hosts of its incident
_POINTS = {"high": 6, "medium": 3, "low": 1}
_SOURCE_IS_AFFECTED = ("control", "download", "data out")
_LINKING = (*_SOURCE_IS_AFFECTED, "break-in", "indicator", "examiner")

_Owner = tuple[object, ...]


@dataclass(eq=False)
class _Group:
    findings: list[Finding]
    leads: list[Finding] = field(default_factory=list)
    joined_to: "_Group | None" = None

    @property
    def root(self) -> "_Group":
        group = self
        while group.joined_to:
            group = group.joined_to
        if group is not self:
            self.joined_to = group
        return group

    def join(self, other: "_Group") -> None:
        if self.root is not other.root:
            other.root.joined_to = self.root


def incidents_of(findings: Sequence[Finding]) -> list[Incident]:
    """The findings come most important first, and so do the incidents."""
    owned = grouped((_owner(it, _chief_host(it)), it) for it in findings if _takes_part(it))
    groups = {owner: list(_groups(own)) for owner, own in owned.items()}
    _link(groups)
    whole = grouped((it.root, it) for own in groups.values() for it in own)
    places = {it.id: place for place, it in enumerate(findings)}

    def in_order(each: Iterable[list[Finding]]) -> list[Finding]:
        return sorted((it for own in each for it in own), key=lambda it: places[it.id])

    joined = [
        _Group(in_order(it.findings for it in parts), in_order(it.leads for it in parts))
        for parts in whole.values()
    ]
    joined.sort(key=lambda it: (*_rank(it.findings), places[it.findings[0].id]))
    return [_incident(number, it) for number, it in enumerate(joined, 1)]


def _takes_part(finding: Finding) -> bool:
    if finding.verdict:
        return finding.is_confirmed
    return finding.kind != ANOMALY and _chief_host(finding) is not None


def _is_lead(finding: Finding) -> bool:
    return finding.strength == "low" and not (finding.is_confirmed or finding.kind == EXAMINER)


def _is_background(finding: Finding) -> bool:
    return finding.background and not finding.is_confirmed


def _chief_host(finding: Finding) -> str | None:
    sources, targets = finding.leading_sources, finding.leading_destinations
    if finding.source_count > _MOST_TARGETS and finding.dst_ip and not finding.relayed:
        sources, targets = targets, sources
    ends = [*sources, *(() if finding.relayed else targets)]
    return next((it.ip for it in ends if it.inside), ends[0].ip if ends else None)


def _owner(finding: Finding, ip: str | None) -> _Owner:
    """One exhibit's own clock is never set against another."""
    clock = finding.times == "utc" or finding.exhibits[0].evidence
    return ip, clock, finding.in_reference, _is_background(finding)


def _peers(finding: Finding) -> set[str]:
    """The addresses and names at its other end. A resolver or a proxy is none."""
    own = _chief_host(finding)
    if finding.relayed:
        return {name for it in finding.details for name in it.names}
    if finding.stage == "probing" and finding.destination_count > _MOST_TARGETS:
        return {it.ip for it in finding.leading_sources} - {own}
    outside = (it for it in finding.leading_destinations if not it.inside)
    return {*finding.addresses, *(it.name for it in outside if it.name)} - {own}


def _groups(own: list[Finding]) -> Iterator[_Group]:
    low = [it for it in own if _is_lead(it)]
    chief = [it for it in own if not _is_lead(it)]
    if not _is_background(own[0]):
        by_peer = grouped((peer, it) for it in low for peer in _peers(it)).values()
        varied = (each for each in by_peer if len({it.kind for it in each}) >= _KINDS_OF_LEADS)
        chief += {it.id: it for each in varied for it in each}.values()
    groups, taken = [_Group(it) for it in _spells(chief)], {it.id for it in chief}
    peers = {group: {peer for it in group.findings for peer in _peers(it)} for group in groups}
    spans = {group: _span(group.findings) for group in groups}
    for lead in (it for it in low if it.id not in taken):
        if group := next((it for it in groups if _are_near(spans[it], _span([lead]))), None):
            is_tied = lead.background or not peers[group].isdisjoint(_peers(lead))
            (group.findings if is_tied else group.leads).append(lead)
    yield from groups


def _span(findings: Sequence[Finding]) -> tuple[datetime, datetime] | None:
    times = [time for it in findings for time in (it.first, it.last, it.end) if time]
    return (min(times), max(times)) if times else None


def _are_near(
    one: tuple[datetime, datetime] | None, other: tuple[datetime, datetime] | None
) -> bool:
    return not (one and other) or max(one[0] - other[1], other[0] - one[1]) <= _SILENCE


def _spells(findings: list[Finding]) -> Iterator[list[Finding]]:
    spell: list[Finding] = []
    reach = None
    for it in by_time(findings):
        span = _span([it])
        if spell and not _are_near(reach, span):
            yield spell
            spell = []
        spell.append(it)
        reach = max(filter(None, (reach, span)), key=lambda it: it[1], default=None)
    if spell:
        yield spell


def by_time(findings: Iterable[Finding]) -> list[Finding]:
    """Of findings on one clock. Those with no time come last."""
    return sorted(findings, key=lambda it: (0, it.first) if it.first else (1,))


def _links_hosts(finding: Finding) -> bool:
    return (
        not _is_lead(finding)
        and (finding.stage in _LINKING or finding.kind == "brute_force")
        and finding.destination_count <= _MOST_TARGETS
        and not (finding.background or finding.relayed)
    )


def _link(groups: dict[_Owner, list[_Group]]) -> None:
    """Join two hosts' incidents where one reached the other first, or both had one outside peer."""
    spans = {it: _span(it.findings) for own in groups.values() for it in own}
    callers: dict[_Owner, _Group] = {}
    linking = [(each, it) for each in spans for it in each.findings if _links_hosts(it)]
    for group, finding in linking:
        for target in finding.leading_destinations:
            key = _owner(finding, target.ip)
            reached = groups.get(key, []) if target.inside else [callers.get(key, group)]
            for other in reached:
                span, own = spans[other], _span([finding])
                went_on = not (target.inside and span and own) or span[1] >= own[0]
                if went_on and _are_near(span, own):
                    group.join(other)
            callers[key] = group


def _rank(findings: Sequence[Finding]) -> tuple[bool, bool, bool, bool, float]:
    """Each kind counts once, by its strongest finding. Probing and the model alone count less."""
    points = {
        it.kind: _POINTS[it.strength] * (0.4 if it.stage in (None, "probing") else 1)
        for it in reversed(findings)
    }
    first = findings[0]
    below = first.in_reference, not first.is_confirmed, _is_background(first), _is_lead(first)
    return *below, -sum(points.values())


def _hosts(finding: Finding) -> Iterator[HostCount]:
    """An outside source counts too, since a caller may be the affected machine."""
    sources = [
        it
        for it in finding.leading_sources
        if finding.source_count <= _MOST_TARGETS and (it.inside or not _is_lead(finding))
    ]
    targets = [
        it
        for it in finding.leading_destinations
        if it.inside and finding.destination_count <= _MOST_TARGETS and not finding.relayed
    ]
    is_affected = finding.stage in _SOURCE_IS_AFFECTED and not finding.background
    source_leads = is_affected or any(it.inside for it in sources)
    yield from (*sources, *targets) if source_leads else (*targets, *sources)


def _incident(number: int, group: _Group) -> Incident:
    findings = group.findings
    hosts = (ip for it in findings for ip in (*(end.ip for end in _hosts(it)), _chief_host(it)))
    return Incident(
        id=f"I{number:03}",
        hosts=list(dict.fromkeys(filter(None, hosts))),
        findings=[it.id for it in by_time(findings)],
        strength=min((it.strength for it in findings), key=STRENGTHS.index),
        leads=[it.id for it in group.leads],
        background=_is_background(findings[0]),
        in_reference=findings[0].in_reference,
        confirmed=findings[0].is_confirmed,
    )
