"""What an analysis read in each collection, summed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.collections import Collection
from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.spans import span_of
from forensic_ids.flows.summary import ReadSummary

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class CollectionResult:
    """`evidence` names what was read, each content once, and `formats` counts those.

    `first` and `last` are when the flows began that have a time in UTC.
    """

    collection: Collection
    evidence: list[str]
    formats: dict[str, int]
    not_analysed: int
    records_read: int
    records_used: int
    records_skipped: int
    flows: int
    first: datetime | None
    last: datetime | None
    content: dict[str, int] = field(default_factory=dict)


def summed(
    collection: Collection, readings: Mapping[str, ReadSummary], files: Artifacts | None
) -> CollectionResult:
    """Without the analysis's `files`, it has no times."""
    inside = (*collection.files, *collection.members)
    own = {it.id: readings[it.id] for it in inside if it.id in readings}
    starts = list(_extremes(files, own)) if files else []
    return CollectionResult(
        collection=collection,
        evidence=list(own),
        formats=dict(Counter(it.description for it in own.values() if not it.declined)),
        not_analysed=sum(bool(it.declined) for it in own.values()),
        records_read=sum(it.records_read for it in own.values()),
        records_used=sum(it.records_used for it in own.values()),
        records_skipped=sum(it.records_skipped for it in own.values()),
        flows=sum(it.flows for it in own.values()),
        first=min(starts, default=None),
        last=max(starts, default=None),
        content=dict(sum((Counter(it.content) for it in own.values()), Counter())),
    )


def _extremes(files: Artifacts, readings: Mapping[str, ReadSummary]) -> Iterator[datetime]:
    for exhibit, summary in readings.items():
        if summary.flows and summary.times == "utc":
            span = span_of(summary, FLOWS, files.path(FLOW_TABLE.of(exhibit))) or ()
            yield from (_EPOCH + timedelta(microseconds=it) for it in span)
