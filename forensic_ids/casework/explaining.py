"""A finding, with all that is told beside it."""

from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.reviews import Review
from forensic_ids.findings.records import Finding
from forensic_ids.model.explanation.records import FlowExplanation


@dataclass(frozen=True)
class FindingStory:
    """`explanation` has the SHAP values of one flow, if the model flagged any."""

    finding: Finding
    incident: str | None
    explanation: FlowExplanation | None
    reviews: list[Review]


def finding_story(analysis: Analysis, id: str) -> FindingStory:
    finding = analysis.finding(id)
    return FindingStory(
        finding,
        next((it.id for it in analysis.document.incidents if finding.id in it.findings), None),
        analysis.explanations().get(finding.id) if finding.explained_flow else None,
        [it for it in analysis.reviews if it.finding == finding.id],
    )
