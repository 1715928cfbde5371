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

    def __str__(self) -> str:
        return f"{'appendix' if self.is_appendix else 'section'} {self.label}"


def sections(report: Report) -> dict[str, Section]:
    """By name. One that does not apply to the case is left out, and takes no number."""
    body = [
        ("summary", "Summary", True),
        ("opinion", "Examiner’s opinion", True),
        ("incidents", "The incidents", bool(report.incidents)),
        ("findings", "Other findings" if report.told else "Findings", True),
        ("indicators", "Known indicators that were sought", bool(report.analysis.indicators)),
        ("traffic", "The hosts and their traffic", True),
        ("instructions", "Instructions and examiner", True),
        ("exhibits", "Evidence and chain of custody", True),
        ("method", "Method", True),
        ("limitations", "Limitations", True),
        ("standards", "Mapping to the standards", True),
        ("declaration", "Declaration", True),
    ]
    appendices = [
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
