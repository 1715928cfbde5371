"""A finding or a record, with all that is told beside it. This imports little."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from forensic_ids.arguments import record_named
from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.reviews import Review
from forensic_ids.custody.exhibits import one_exhibit
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import Finding
from forensic_ids.model.explanation.records import FlowExplanation

if TYPE_CHECKING:
    from forensic_ids.casework.tracing import FlowStory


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


def flow_story(analysis: Analysis, name: str) -> "FlowStory":
    """The exhibit is hashed while the libraries load."""
    if not (parts := record_named(name)):
        raise UsageError(f"{name} is not a packet or line of an exhibit, such as E001:42.")
    exhibit = one_exhibit(analysis.workspace, parts[0])
    analysis.exhibits([exhibit.id])  # refuses one that was not analysed
    analysis.workspace.check_ahead([exhibit.file])
    from forensic_ids.casework.tracing import trace_flow

    return trace_flow(analysis, exhibit, parts[1])
