"""The findings that the examiner made: which records each rests on, and the examiner's words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from forensic_ids.casework.artifacts.findings import CHOSEN
from forensic_ids.casework.content import Capture
from forensic_ids.custody.exhibits import one_exhibit
from forensic_ids.custody.runner import parameters_of
from forensic_ids.custody.steps import Parameters
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import EXAMINER, Finding, Verdict
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Entry
from forensic_ids.traffic.store import RECORD_BITS

_PLACE = re.compile(r"(?:([CE]\d+(?:\.\d+)?):)?(\d{1,12})(?:(?:-|–|\.\.)(\d{1,12}))?", re.I)
_HOW_TO_NAME = "Name packets or lines as in E001:42, E001:100-200 or E001:7,9,E002:15."


class Choice(Parameters, frozen=True):
    """A `query`, or else `places`: inclusive ranges of packets or lines, by exhibit."""

    query: str = ""
    places: dict[str, list[tuple[int, int]]] = msgspec.field(default_factory=dict)
    captures: list[Capture] = msgspec.field(default_factory=list)

    @property
    def text(self) -> str:
        return self.query or ", ".join(
            f"{exhibit}:{first}" + f"-{last}" * (last > first)
            for exhibit, ranges in self.places.items()
            for first, last in ranges
        )


@dataclass(frozen=True)
class FindingWords:
    """The private part of the entry that adds a finding."""

    title: str
    note: str


def places_in(workspace: Workspace, texts: Iterable[str]) -> dict[str, list[tuple[int, int]]]:
    """A number with no exhibit before it is in the exhibit that was named last."""
    found, exhibit = [], None
    for text in (it for each in texts for it in each.replace(",", " ").split()):
        parts = _PLACE.fullmatch(text)
        if parts and parts[1]:
            exhibit = one_exhibit(workspace, parts[1]).id
        if not (parts and exhibit):
            raise UsageError(f"{text} names no packet or line of an exhibit. {_HOW_TO_NAME}")
        first, last = int(parts[2]), int(parts[3] or parts[2])
        if not 0 < first <= last < 1 << RECORD_BITS:
            raise UsageError(f"The numbers in {text} must start from 1, and rise.")
        found.append((exhibit, (first, last)))
    return grouped(found)


def choice_of(workspace: Workspace, entry: Entry) -> Choice:
    """That of the step which chose the records for this entry's finding."""
    step = workspace.chain().producers[entry.inputs[CHOSEN.name]]
    return msgspec.convert(parameters_of(workspace, step), Choice)


def with_words(workspace: Workspace, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The examiner's own among them. The `subject` of each is the number of its entry."""
    for finding in (it for it in findings if it.kind == EXAMINER):
        entry = workspace.entries()[int(finding.subject) - 1]
        words = workspace.private(entry, FindingWords)
        yield replace(
            finding,
            title=words.title,
            verdict=Verdict("confirmed", words.note, entry.examiner, entry.time, entry.seq),
            chosen_by=choice_of(workspace, entry).text,
        )
