"""Taking what the traffic says out of a sensor's log, in the pass that reads its flows."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.flows.records import CONTENT_KINDS
from forensic_ids.flows.rows import Integers
from forensic_ids.readers.arrays import flags_of, to_arrow, whole
from forensic_ids.readers.content_tables import ContentTables
from forensic_ids.readers.logs.content.maps import FIELD, Field, Output
from forensic_ids.readers.logs.content.sorting import SENSORS
from forensic_ids.readers.logs.content.values import Lines, Values
from forensic_ids.readers.logs.delimited import Delimited
from forensic_ids.readers.logs.dialects.zeek_logs import key_of
from forensic_ids.readers.logs.expressions import projected
from forensic_ids.readers.logs.json_records import JsonRecords
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk, Source, Storage
from forensic_ids.readers.logs.tally import Tally, count_in

_GROUP_ROWS = 1 << 16
_NO_CLIENTS = "SELECT '' AS uid, '' AS src_ip, 0 AS src_port WHERE false"
_TAKEN = "is taken"


@dataclass
class ContentRows:
    """The records that some lines gave, and the logs that those lines belong to."""

    tally: Tally = field(default_factory=Tally)
    rows: list[tuple[Output, pa.Table]] = field(default_factory=list)
    logs: set[str] = field(default_factory=set)


class ContentSplitter:
    """Separates lines of content from flows. Unless content is `allowed`, they are skipped."""

    def __init__(self, source: Source, plan: Plan, allowed: bool) -> None:
        self.sensor = SENSORS.get(plan.dialect.key)
        self._source, self._plan, self._allowed = source, plan, allowed
        self._names = list(source.names)
        layout = source.layout if isinstance(source, Delimited) else None
        self._escaped = bool(layout and (layout.is_zeek or layout.separator == "\t"))

    def wanted(self) -> dict[str, Storage]:
        """The columns to read beside the plan's."""
        if not self.sensor:
            return {}
        names, source = self._names, self._source
        maps = self.sensor.maps(names) if self._allowed else []
        # In JSON of many types, each type's fields are taken later from its own lines alone.
        is_later = isinstance(source, JsonRecords) and (len(maps) > 2 or source.wraps_values)
        fields = [("text", name) for name in self.sensor.sorting_fields(names)]
        fields += [] if is_later else [field for it in maps for field in it.fields]
        storage: dict[str, Storage] = {
            key_of(name): "category" if how in ("number", "flag") else "text"
            for how, name in fields
            if how != "logged"
        }
        return {name: storage[key_of(name)] for name in names if key_of(name) in storage}

    def split(self, chunk: Chunk) -> tuple[Chunk, ContentRows]:
        """The lines that can be flows, and the records of content."""
        found, others = ContentRows(), np.zeros(len(chunk.records), bool)
        sorted_lines = self.sensor.sort(chunk, self._names) if self.sensor and len(others) else ()
        for name, log, rows in sorted_lines:
            if not (self.sensor and rows.any()):
                continue
            lines, used = Lines(chunk, rows), np.zeros(int(rows.sum()), bool)
            if self._allowed:
                with np.errstate(all="ignore"):
                    values = Values(lines, self._plan, self._escaped, found.tally).read(log.fields)
                for output in log.outputs:
                    table = _evaluate(output, lines.records, values)
                    taken = flags_of(whole(table[_TAKEN]))
                    table = table.drop_columns(_TAKEN)
                    if taken.any():
                        own = table if taken.all() else table.filter(to_arrow(taken))
                        found.rows.append((output, own))
                    used |= taken & bool(output.row)
            if not log.is_flow:
                others |= rows
                found.logs |= {name} - {""}
                found.tally.used += int(used.sum())
                reason = log.otherwise if self._allowed else self.sensor.no_flow
                count_in(found.tally.skipped, reason, lines.records[~used])
        columns = {name: it for name, it in chunk.columns.items() if name in self._plan.wanted}
        if others.any():
            mask = to_arrow(~others)
            columns = {name: it.filter(mask) for name, it in columns.items()}
        return replace(chunk, records=chunk.records[~others], columns=columns), found


def _evaluate(output: Output, records: Integers, values: dict[Field, pa.Array]) -> pa.Table:
    """A column that is just a field does not go through the engine."""
    columns, computed = {"record": to_arrow(records)}, []
    inputs = dict(columns)
    for name, expression in {**output.columns, _TAKEN: output.where}.items():
        if plain := FIELD.fullmatch(expression):
            columns[name] = values[plain[1], plain[2]]
        else:
            inputs |= {f"{how} {it}": values[how, it] for how, it in FIELD.findall(expression)}
            computed.append(FIELD.sub(r'"\1 \2"', expression) + f' AS "{name}"')
    results = projected(pa.table(inputs), ", ".join(computed))
    return pa.table(columns | dict(zip(results.schema.names, results.columns, strict=True)))


class ContentWriter:
    """Writes the records. Those that take several lines wait in `scratch` until `finish`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        for kind in CONTENT_KINDS.values():  # of an earlier pass
            (folder / kind.file).unlink(missing_ok=True)
        self.logs: set[str] = set()
        self._tables, self._scratch = ContentTables(folder), scratch
        self._waiting: dict[Output, pq.ParquetWriter] = {}
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(self._tables)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def add(self, found: ContentRows) -> None:
        self.logs |= found.logs
        for output, rows in found.rows:
            if output.row and not output.then:
                self._tables.write(CONTENT_KINDS[output.row], rows)
                continue
            if output not in self._waiting:
                path = self._scratch / f"lines-{len(self._waiting)}.parquet"
                self._open.callback(path.unlink)
                writer = pq.ParquetWriter(
                    path, rows.schema, use_dictionary=False, compression="lz4"
                )
                self._waiting[output] = self._open.enter_context(writer)
            self._waiting[output].write_table(rows)

    def finish(self) -> dict[str, int]:
        """Returns the number of records of each kind."""
        for writer in self._waiting.values():
            writer.close()
        if any(it.then for it in self._waiting):
            for output, rows in self._joined():
                assert output.row
                self._tables.write(CONTENT_KINDS[output.row], rows)
        counts = self._tables.counts
        return {it.name: counts[it.name] for it in CONTENT_KINDS.values() if counts[it.name]}

    def _joined(self) -> Iterator[tuple[Output, pa.Table]]:
        from forensic_ids.database import batches_of, database, in_equal_parts, parquet_files

        paths = {output: Path(writer.where) for output, writer in self._waiting.items()}
        with database(self._scratch, paths.values()) as db:
            clients = [path for output, path in paths.items() if not output.row]
            rows = f"FROM {parquet_files(clients)}" if clients else _NO_CLIENTS
            db.execute(f"CREATE VIEW clients AS {rows}")
            for output, path in paths.items():
                if output.row:
                    db.execute(f"CREATE OR REPLACE VIEW lines AS FROM {parquet_files([path])}")
                    names = "|".join(CONTENT_KINDS[output.row].schema.names)
                    query = f"""
                        SELECT record, COLUMNS('^({names.removeprefix("record|")})$')
                        FROM ({output.then}) ORDER BY ALL"""
                    for part in in_equal_parts(batches_of(db, query), _GROUP_ROWS):
                        yield output, output.finish(part) if output.finish else part
