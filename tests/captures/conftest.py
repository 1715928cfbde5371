from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.readers.capture.reader import read_capture


@dataclass(frozen=True)
class Reading:
    summary: ReadSummary
    source: Path
    table: Path

    @property
    def flows(self):
        return pq.read_table(self.table).to_pylist()

    def values(self, *names):
        columns = pq.read_table(self.table, columns=list(names)).to_pydict()
        return list(zip(*columns.values(), strict=True))

    @property
    def counts(self):
        return self.values("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes")

    @property
    def skipped(self):
        return [(skip.reason, skip.count, skip.first_record) for skip in self.summary.skipped]

    @property
    def notes(self):
        return " ".join(self.summary.notes)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read a capture's bytes or path, and check what must hold of any result."""
    folder = tmp_path_factory.mktemp("captures")

    def read(source, **options):
        if isinstance(source, bytes):
            (folder / "capture").write_bytes(source)
            source = folder / "capture"
        summary = read_capture(source, folder, ReadOptions(**options), folder)
        reading = Reading(summary, source, folder / "flows.parquet")
        rows = reading.values("record", "fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes")
        assert summary.records_read == summary.records_used + summary.records_skipped
        assert sum(row[1] + row[2] for row in rows) == summary.records_used
        assert [row[0] for row in rows] == sorted({row[0] for row in rows})
        assert all(min(row) >= 0 for row in rows)
        assert len(rows) == summary.flows
        assert bool(summary.declined) == (not rows)
        return reading

    return read
