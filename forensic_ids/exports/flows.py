"""The flows of an analysis as one table, with the model's verdicts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, MARKS, SCORES, SUMMARY
from forensic_ids.custody.artifacts import Artifact, Artifacts, Opaque
from forensic_ids.custody.recorder import Recorder
from forensic_ids.database import database
from forensic_ids.exports.results import Exported
from forensic_ids.exports.tables import table_format, write_table
from forensic_ids.flows.table import CORE, DETAILS, SHOWN_DETAILS
from forensic_ids.model.features import batches
from forensic_ids.traffic.community_id import FUNCTIONS, with_community_id

_FROM_FLOWS = (
    *("record", "start", "src_ip", "src_port", "dst_ip", "dst_port", "protocol"),
    *("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes"),
)
_EXTRA = ("start_as_written", "last_record", "duration", "outcome", "alerts")
_FROM_SCORES = (("score", pa.float32()), ("verdict", pa.string()), ("attack_type", pa.string()))

EXPORTED = pa.schema(
    [
        ("evidence", pa.string()),
        *map(CORE.field, _FROM_FLOWS),
        ("byte_basis", pa.string()),
        ("label", pa.string()),
        *_FROM_SCORES,
        *map(CORE.field, _EXTRA),
        *map(DETAILS.field, SHOWN_DETAILS),
        ("community_id", pa.string()),
    ]
)


def export_flows(recorder: Recorder, path: Path, named: Sequence[str]) -> Exported:
    table_format(path)
    analysis = current_analysis(recorder.workspace)
    files, chosen = analysis.files, analysis.exhibits(named)
    entry, rows = recorder.export(
        path,
        "flows",
        lambda draft: write_table(draft, _flow_batches(analysis, chosen)),
        inputs=files.cite_each(chosen, FLOW_TABLE, MARKS, SCORES),
    )
    return Exported(path, entry.parameters["sha256"], rows)


def flows_table(analysis: Analysis, named: Sequence[str]) -> pa.Table:
    return pa.concat_tables(_flow_batches(analysis, analysis.exhibits(named)))


def _flow_batches(analysis: Analysis, exhibits: Sequence[str]) -> Iterator[pa.Table]:
    yield EXPORTED.empty_table()
    with analysis.workspace.scratch() as scratch, database(scratch) as db:
        db.execute(FUNCTIONS)
        for columns in _columns(analysis.files, exhibits):
            db.register("batch", pa.table(columns))
            ids = pa.table(db.sql(f"SELECT community_id FROM ({with_community_id('batch')})"))
            yield pa.table(columns | {"community_id": ids[0]}, schema=EXPORTED)


def _columns(files: Artifacts, exhibits: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
    for exhibit in exhibits:
        byte_basis = files.read(SUMMARY.of(exhibit)).byte_basis
        scores = _beside(files, SCORES.of(exhibit), [name for name, _ in _FROM_SCORES])
        marks = _beside(files, MARKS.of(exhibit), ["label"])
        flows = files.path(FLOW_TABLE.of(exhibit))
        details = set(SHOWN_DETAILS).intersection(pq.read_schema(flows).names)
        for place, batch in batches(flows, [*_FROM_FLOWS, *_EXTRA, "label", *details]):
            rows = len(batch)
            columns = {name: pa.nulls(rows, DETAILS.field(name).type) for name in SHOWN_DETAILS}
            columns |= zip(batch.schema.names, batch.columns, strict=True)
            columns["evidence"] = pa.repeat(exhibit, rows)
            columns["byte_basis"] = pa.repeat(pa.scalar(byte_basis, pa.string()), rows)
            for name, kind in _FROM_SCORES:
                columns[name] = scores[name][place].cast(kind) if scores else pa.nulls(rows, kind)
            if marks:
                columns["label"] = pc.coalesce(
                    marks["label"][place].cast(pa.string()), batch["label"]
                )
            yield columns


def _beside(files: Artifacts, table: Artifact[Opaque], columns: list[str]) -> pa.Table | None:
    """A table with one row for each flow. Its text repeats, so it is small as a dictionary."""
    if table not in files:
        return None
    return pq.ParquetFile(files.path(table), read_dictionary=columns).read(columns)
