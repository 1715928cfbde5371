"""The answer to a user's SQL: for the terminal, as JSON, as a table, or as a file on the record."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa
from duckdb import DuckDBPyRelation as Relation

from forensic_ids.casework.analysis import Analysis, analysis_to_read, current_analysis
from forensic_ids.casework.querying import VIEWS, Views, explaining_errors
from forensic_ids.custody import files
from forensic_ids.custody.recorder import check_destination, recording
from forensic_ids.custody.workspace import Workspace
from forensic_ids.database import Database
from forensic_ids.documents import without_controls
from forensic_ids.exports import query_values as values
from forensic_ids.exports.results import Exported
from forensic_ids.interrupts import stoppable
from forensic_ids.ledger.entries import Action
from forensic_ids.traffic.read_only import views_read, without_semicolons

T = TypeVar("T")

_COUNTED_BY_FETCHING = 10_000  # of more rows, a second query counts quicker


@dataclass(frozen=True)
class Preview:
    """The first rows of `count`, as values that JSON has. `types` are DuckDB's."""

    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    count: int


@dataclass(frozen=True)
class Query:
    """SQL that has been found only to read. Each method runs it."""

    sql: str
    views: Views

    def preview(self, most: int) -> Preview:
        def first(result: Relation) -> Preview:
            limit = max(most, _COUNTED_BY_FETCHING) + 1
            rows = [row for some in values.json_objects(result.limit(limit)) for row in some]
            count = len(rows) if len(rows) < limit else result.count("*").fetchall()[0][0]
            types = [str(it.id) for it in result.types]
            shown = [list(json.loads(it, parse_float=Decimal).values()) for it in rows[:most]]
            return Preview(values.column_names(result), types, shown, count)

        return self._run(first)

    def table(self) -> pa.Table:
        return self._run(values.whole_table)

    def json(self) -> Iterator[bytes]:
        """In parts. The rows wait in a file, so that a query that fails late gives none."""
        with (
            self.views.analysis.workspace.scratch() as scratch,
            (scratch / "rows").open("w+b") as file,
        ):
            self._run(lambda result: _write_json(result, file))
            file.seek(0)
            yield b'{"notes": %b, "rows": [' % json.dumps(self.views.notes()).encode()
            separator = b"\n"
            while lines := file.readlines(1 << 20):
                yield separator + b",\n".join(line[:-1] for line in lines)
                separator = b",\n"
            yield b"\n]}\n"

    def write(self, path: Path) -> int:
        from forensic_ids.exports.tables import write_table

        if (suffix := path.suffix.lower()) == ".jsonl":
            with path.open("wb") as file:
                return self._run(lambda result: _write_json(result, file))
        batches = values.csv_batches if suffix == ".csv" else values.typed_batches
        return self._run(lambda result: write_table(path, batches(result)))

    def _run(self, take: Callable[[Relation], T]) -> T:
        return on_views(self.views, lambda db: take(db.sql(self.sql)))


def checked_query(analysis: Analysis, sql: str) -> Query:
    with explaining_errors():
        return Query(without_semicolons(sql), Views(analysis, views_read(sql, VIEWS)))


def export_query(workspace: Workspace, path: Path, sql: str) -> Exported:
    if workspace.is_read_only:
        return _write_off_the_record(analysis_to_read(workspace), path, sql)
    with recording(workspace, Action.EXPORT) as recorder:
        query = _for_a_file(current_analysis(workspace), path, sql)
        entry, rows = recorder.export(
            path, "query", query.write, inputs=query.views.files.files, private={"query": sql}
        )
    return Exported(path, entry.parameters["sha256"], rows, notes=query.views.notes())


def _write_off_the_record(analysis: Analysis, path: Path, sql: str) -> Exported:
    query, destination = _for_a_file(analysis, path, sql), check_destination(path)
    with analysis.workspace.scratch() as scratch:
        rows = query.write(draft := scratch / destination.name)
        sha256 = files.sha256_of(draft)
        with files.delivering(draft, destination):
            pass
    note = "This file is not on the record, since the case or bundle is read-only."
    return Exported(path, sha256, rows, notes=[note, *query.views.notes()])


def _for_a_file(analysis: Analysis, path: Path, sql: str) -> Query:
    from forensic_ids.exports.tables import table_format

    table_format(path, ".csv", ".parquet", ".jsonl")
    return checked_query(analysis, sql)


def on_views(views: Views, work: Callable[[Database], T]) -> T:
    with views.opened({"findings": lambda: _findings(views.analysis)}) as db, explaining_errors():
        return stoppable(lambda: work(db), db.interrupt)


def _findings(analysis: Analysis) -> pa.Table:
    from forensic_ids.exports.findings import findings_table

    findings, table = analysis.document.findings, findings_table(analysis).drop_columns("names")
    for name in ("addresses", "names"):
        lists = pa.array([getattr(it, name) for it in findings], pa.list_(pa.string()))
        table = table.append_column(name, lists)
    return table.filter(pa.array([not it.in_reference for it in findings], pa.bool_()))


def _write_json(result: Relation, file: BinaryIO) -> int:
    count = 0
    for rows in values.json_objects(result):
        lines = "".join(f"{row}\n" for row in rows).encode()
        file.write(lines if lines.isascii() and b"\x7f" not in lines else without_controls(lines))
        count += len(rows)
    return count
