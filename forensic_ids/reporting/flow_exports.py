"""The flows of an analysis as one table, with the model's verdicts."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.detection.features import batches
from forensic_ids.flows.table import CORE, ReadSummary
from forensic_ids.pipeline.summary import Artifacts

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
    ]
)


def flow_batches(files: Artifacts, exhibits: Sequence[str]) -> Iterator[pa.Table]:
    yield EXPORTED.empty_table()
    for exhibit in exhibits:
        byte_basis = files.read(f"summary/{exhibit}", ReadSummary).byte_basis
        scores = _beside(files, f"scores/{exhibit}", [name for name, _ in _FROM_SCORES])
        marks = _beside(files, f"marks/{exhibit}", ["label"])
        for place, batch in batches(
            files.path(f"flows/{exhibit}"), [*_FROM_FLOWS, *_EXTRA, "label"]
        ):
            rows = len(batch)
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            columns["evidence"] = pa.repeat(exhibit, rows)
            columns["byte_basis"] = pa.repeat(pa.scalar(byte_basis, pa.string()), rows)
            for name, kind in _FROM_SCORES:
                columns[name] = scores[name][place].cast(kind) if scores else pa.nulls(rows, kind)
            if marks:
                columns["label"] = pc.coalesce(
                    marks["label"][place].cast(pa.string()), batch["label"]
                )
            yield pa.table(columns, schema=EXPORTED)


def _beside(files: Artifacts, name: str, columns: list[str]) -> pa.Table | None:
    """A table with one row for each flow. Its text repeats, so it is small as a dictionary."""
    if name not in files.names:
        return None
    return pq.ParquetFile(files.path(name), read_dictionary=columns).read(columns)
