from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forensic_ids.flows.catalogue import describe, is_known
from forensic_ids.flows.records import CONTENT_KINDS
from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.flows.table import CORE, DETAILS, feature_column
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.readers.logs import lines


@dataclass(frozen=True)
class Reading:
    summary: ReadSummary
    table: pa.Table
    content: dict

    def rows(self, kind, columns):
        return [tuple(row[name] for name in columns.split()) for row in self.content[kind]]

    def __getitem__(self, column):
        name = column if column in self.table.schema.names else feature_column(column)
        return self.table[name].to_pylist()

    @property
    def skipped(self):
        return {skip.reason: (skip.count, skip.first_record) for skip in self.summary.skipped}

    @property
    def keys(self):
        return {feature.column: feature.key for feature in self.summary.features}

    def times(self, column="start"):
        return [moment and moment.replace(tzinfo=None).isoformat(" ") for moment in self[column]]

    def says(self, words):
        return any(words in text for text in (*self.summary.notes, *self.summary.time_questions))


def read_checked(source, folder, **options):
    """Read a file, and check what must hold for every file."""
    summary = read_exhibit(source, folder, ReadOptions(**options), folder / "work")
    table = pq.ParquetFile(folder / "flows.parquet").read()
    assert summary.records_read == summary.records_used + summary.records_skipped
    assert len(table) == summary.flows
    assert bool(summary.declined) == (summary.flows == 0 and not summary.content)
    features = [
        (feature_column(feature.key), pa.string() if feature.categorical else pa.float64())
        for feature in summary.features
    ]
    details = [field for field in table.schema if field in DETAILS]
    assert table.schema == pa.schema([*CORE, *details, *features])
    records = table["record"].to_pylist()
    assert records == sorted(set(records))
    for feature in summary.features:
        assert is_known(feature.key) != feature.key.startswith("column.")
        assert describe(feature.key).name
    content = {}
    for kind in CONTENT_KINDS.values():
        if (folder / kind.file).exists() and not summary.declined:
            rows = pq.ParquetFile(folder / kind.file).read()
            assert rows.schema == kind.schema
            content[kind.name] = rows.to_pylist()
    assert summary.content == {name: len(rows) for name, rows in content.items()}
    return Reading(summary, table, content)


@pytest.fixture
def read(tmp_path):
    """Read a file, or text or bytes as the content of one."""

    def read_content(content, /, **options):
        source = content
        if isinstance(content, str | bytes):
            source = tmp_path / "exhibit"
            source.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_checked(source, tmp_path, **options)

    return read_content


@pytest.fixture
def small_blocks(monkeypatch):
    """A few lines to a block, so that small files take the paths that large ones take."""
    monkeypatch.setattr(lines, "BLOCK_BYTES", 700)
