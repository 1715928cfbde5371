"""The sections that a report has, in the order in which they are read."""

from dataclasses import dataclass
from string import ascii_uppercase

from forensic_ids.reporting.model import Report


@dataclass(frozen=True)
class Section:
    """`name` is its anchor and the name of its template. As text it is "section 4"."""

    name: str
    label: str
    title: str

    @property
    def is_appendix(self) -> bool:
        return self.label.isalpha()

    @property
    def capitalised(self) -> str:
        return f"{'Appendix' if self.is_appendix else 'Section'} {self.label}"

    def __str__(self) -> str:
        return self.capitalised[0].lower() + self.capitalised[1:]


def sections(report: Report) -> dict[str, Section]:
    """By name. One that does not apply to the case is left out, and takes no number."""
    has_opinion = bool(report.text.opinion.strip() or report.text.opinion_basis.strip())
    body = [
        ("summary", "Summary", True),
        ("opinion", "The examiner’s opinion and its basis", has_opinion),
        ("incidents", "The incidents", bool(report.incidents)),
        ("findings", "Other findings" if report.told else "Findings", _has_other_findings(report)),
        (
            "indicators",
            "Known indicators that were sought",
            bool(report.analysis.indicators or report.analysis.withdrawn_lists),
        ),
        ("traffic", "The hosts and their traffic", True),
        ("instructions", "Instructions and examiner", True),
        ("exhibits", "Evidence and chain of custody", True),
        ("method", "Method", True),
        ("limitations", "Limitations", True),
        ("standards", "Mapping to the standards", True),
        ("declaration", "Declaration", True),
    ]
    explained = report.explanations or any(
        it.plot and it.plot.kind == "shap" and it.id in report.detailed
        for it in report.analysis.findings
    )
    appendices = [
        ("rules", "The rules and their measured error", report.rules_had_input),
        ("models", "The model", bool(report.models_in_use)),
        ("validation", "Validation study", bool(report.study)),
        ("shap", "SHAP values behind the findings", bool(explained)),
        ("history", "Earlier analyses and reviews", _has_history(report)),
        ("ledger", "The ledger", True),
        ("verifying", "How to verify this report", True),
        ("glossary", "Glossary", True),
    ]
    numbers = map(str, range(1, len(body) + 1))
    return {
        name: Section(name, next(labels), title)
        for listed, labels in ((body, numbers), (appendices, iter(ascii_uppercase)))
        for name, title, applies in listed
        if applies
    }


def _has_history(report: Report) -> bool:
    return len(report.runs) > 1 or any(it.state != "current" for it in report.reviews)


def _has_other_findings(report: Report) -> bool:
    """Or anything else that their section gives: the background, and what a model judged."""
    told = sum(len(it.told) for it in report.told)
    rest = report.finding_count > told or report.analysis.background or report.models_in_use
    return bool(rest or not told)
