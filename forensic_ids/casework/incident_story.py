"""An incident, with all that is told beside it."""

from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.content import CONTENT
from forensic_ids.casework.artifacts.exhibits import SUMMARY
from forensic_ids.casework.basis import recorded_settings
from forensic_ids.casework.incident_answers import answers
from forensic_ids.casework.incident_facts import IncidentFacts, incident_facts
from forensic_ids.casework.incident_indicators import IndicatorRow, indicator_rows
from forensic_ids.casework.linked_content import content_sources, open_content
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Finding
from forensic_ids.findings.story import Story, story


@dataclass(frozen=True)
class IncidentStory:
    """`answers` sums up the `facts` in sentences, by question, as a report's first page does."""

    incident: Incident
    story: Story
    findings: list[Finding]
    answers: dict[str, str]
    facts: IncidentFacts
    indicators: list[IndicatorRow]


def incident_story(analysis: Analysis, id: str) -> IncidentStory:
    incident = analysis.incident(id)
    by_time = {it: analysis.finding(it) for it in incident.findings}
    by_rank = [it for it in analysis.document.findings if it.id in by_time]
    with open_content(analysis) as store:
        facts = incident_facts(store, analysis.files, incident, list(by_time.values()), by_rank)
    well_known = recorded_settings(analysis.workspace, analysis.entry).network.well_known
    return IncidentStory(
        incident,
        story(incident, by_time, len(by_time)),
        list(by_time.values()),
        dict(answers(incident, facts, by_rank, _was_read(analysis, by_rank))),
        facts,
        indicator_rows(by_rank, well_known, whole=True),
    )


def _was_read(analysis: Analysis, findings: list[Finding]) -> bool:
    """The content of a reference is never read."""
    content = analysis.files.optional(CONTENT)
    if not (content and content.is_read) or all(it.in_reference for it in findings):
        return False
    readings = (analysis.files.read(SUMMARY.of(it)) for it in analysis.exhibits())
    return bool(content.counts or content_sources(readings))
