"""The kinds of record that a reader can give. Each is one Parquet table for each exhibit."""

from dataclasses import dataclass

import pyarrow as pa

from forensic_ids.flows.table import CORE, DETAILS


@dataclass(frozen=True)
class RecordKind:
    """`name` is that of its file and of its view in the traffic store.

    Every schema has `record`, the line or the first packet in the exhibit, and a time in UTC.
    """

    name: str
    schema: pa.Schema
    time_column: str = "time"
    optional: tuple[pa.Field, ...] = ()  # columns that a reader writes only if it has them

    @property
    def file(self) -> str:
        return f"{self.name}.parquet"


FLOWS = RecordKind("flows", CORE, "start", tuple(DETAILS))
RECORD_KINDS = (FLOWS,)
