"""The artifacts of one exhibit."""

from collections.abc import Iterable
from typing import Any

from forensic_ids.custody.artifacts import Artifact, Opaque, Readable, one_each
from forensic_ids.flows import records
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.model.label_rules import LabelSummary
from forensic_ids.model.records import Judgement
from forensic_ids.traffic.store import ExhibitTables

SUMMARY = one_each("summary", "summary.json", ReadSummary)
MARKS = one_each("marks", "labels.parquet", Opaque)
LABELS = one_each("labels", "labels.json", LabelSummary)
SCORES = one_each("scores", "scores.parquet", Opaque)
ATTRIBUTIONS = one_each("attributions", "attributions.parquet", Opaque)
JUDGEMENT = one_each("judgement", "judgement.json", Judgement)


def table_of(kind: records.RecordKind) -> Artifact[Opaque]:
    return one_each(kind.name, kind.file, Opaque)


FLOW_TABLE = table_of(records.FLOWS)


def as_read() -> list[Artifact[Any]]:
    """All that reading an exhibit can give."""
    return [*map(table_of, records.RECORD_KINDS), SUMMARY]


def exhibit_tables(files: Readable, exhibits: Iterable[str] | None = None) -> list[ExhibitTables]:
    """What the traffic store is opened on: these exhibits, or else all."""
    found, kinds = [], [*map(table_of, records.RECORD_KINDS), SCORES]
    for it in SUMMARY.owners(files.names()) if exhibits is None else exhibits:
        tables = {kind.name: files.path(kind.of(it)) for kind in files.held(it, kinds)}
        found.append(ExhibitTables(it, files.read(SUMMARY.of(it)), tables))
    return found
