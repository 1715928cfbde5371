"""All that a report's model takes from the records themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.basis import recorded_settings
from forensic_ids.casework.incident_facts import incident_facts
from forensic_ids.casework.incident_indicators import indicator_rows
from forensic_ids.casework.linked_content import open_content
from forensic_ids.casework.summary import AnalysisResult
from forensic_ids.custody.exhibits import Exhibit
from forensic_ids.findings.records import Finding
from forensic_ids.reporting.hosts import HostPart
from forensic_ids.reporting.incidents import IncidentPart
from forensic_ids.reporting.records.trails import Record, Trails, first_record, sightings, trails
from forensic_ids.traffic.highlight_records import Highlights


def with_records(
    analysis: Analysis,
    result: AnalysisResult,
    parts: Sequence[IncidentPart],
    listed: Sequence[Finding],
    hosts: Sequence[HostPart],
    highlights: Highlights | None,
    exhibits: Sequence[Exhibit],
) -> tuple[list[IncidentPart], Trails]:
    """The incidents, with the facts of those that are told, and the records of every statement."""
    by_id = {it.id: it for it in result.findings}
    well_known = recorded_settings(analysis.workspace, analysis.entry).network.well_known
    with open_content(analysis) as store:

        def with_facts(it: IncidentPart) -> IncidentPart:
            own = [by_id[id] for id in it.incident.findings]
            told = [each for each in listed if each.id in it.told]
            facts = incident_facts(store, analysis.files, it.incident, own, told)
            return replace(it, facts=facts, indicators=indicator_rows(told, well_known))

        parts = [with_facts(it) if it.told else it for it in parts]
        units = {it.id: it.reading.record_unit for it in result.evidence}
        cited = _cited(parts, hosts, highlights)
        return parts, trails(store, result.findings, listed, cited, exhibits, units)


def _cited(
    parts: Sequence[IncidentPart], hosts: Sequence[HostPart], said: Highlights | None
) -> Iterator[Record]:
    for facts in (it.facts for it in parts if it.facts):
        for party in facts.parties:
            yield from sightings(party.host.ip, [party.machine] if party.machine else [])
        yield from (first_record(it.first) for it in (*facts.files, *facts.logins))
    yield from (record for it in hosts for record in sightings(it.host.ip, it.host.machines))
    if said:
        rows = (*said.contacted, *said.looked_up, *said.files, *said.logins, *said.mail)
        yield from (first_record(it.first) for it in (*rows, *said.alerts))
