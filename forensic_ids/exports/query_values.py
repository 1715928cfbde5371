"""The result of a query, with each of DuckDB's types turned into one that its format can hold."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from duckdb import DuckDBPyRelation as Relation

from forensic_ids.database import in_equal_parts, sql_list

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType as Type

_WHOLE = {sign + it for sign in ("", "u") for it in ("tinyint", "smallint", "integer", "bigint")}
_AS_THEY_ARE = {*_WHOLE, "boolean", "decimal"}
_FLOATS = {"float", "double"}
_NESTED = {"list", "array", "struct", "tuple", "map"}
_ZONED = {"timestamp with time zone", "timestamptz_ns"}
_MOMENTS = {*_ZONED, "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"}
NUMBERS = {*_WHOLE, *_FLOATS, "decimal", "hugeint", "uhugeint"}
_BATCH = 1 << 14


def column_names(result: Relation) -> list[str]:
    """A name that is repeated gets a number."""
    names: list[str] = []
    for given in result.columns:
        name, number = given, 1
        while name in names or (number > 1 and name in result.columns):
            name = f"{given}_{(number := number + 1)}"
        names.append(name)
    return names


def json_objects(result: Relation) -> Iterator[list[str]]:
    """Each row as the text of a JSON object, some at a time."""
    members = (
        f"{sql_list([name])}[1], {_within(f'#{n}', kind, _for_json)}"
        for n, (name, kind) in enumerate(zip(column_names(result), result.types, strict=True), 1)
    )
    objects = result.project(f"json_object({', '.join(members)})::VARCHAR")
    for batch in objects.to_arrow_reader(_BATCH):
        yield batch[0].to_pylist()


def csv_batches(result: Relation) -> Iterator[pa.Table]:
    """A list or a struct is written as JSON."""

    def cell(value: str, kind: "Type") -> str:
        if kind.id in _NESTED:
            return f"to_json({_within(value, kind, _for_json)})::VARCHAR"
        return _for_json(value, kind) if kind.id in _MOMENTS else _for_arrow(value, kind)

    return _batches(_each_column(result, cell), column_names(result))


def typed_batches(result: Relation) -> Iterator[pa.Table]:
    """For Parquet and pandas. In an interval, a month counts 30 days."""

    def cell(value: str, kind: "Type") -> str:
        return f"epoch_us({value})" if kind.id == "interval" else _within(value, kind, _for_arrow)

    intervals = [n for n, kind in enumerate(result.types) if kind.id == "interval"]
    for batch in _batches(_each_column(result, cell), column_names(result)):
        for n in intervals:
            batch = batch.set_column(n, batch.field(n).name, batch[n].cast(pa.duration("us")))
        yield batch


def whole_table(result: Relation) -> pa.Table:
    """A sum has 128 bits in DuckDB. Here it is an ordinary whole number, if it fits."""
    table = pa.concat_tables(typed_batches(result))
    for n, kind in enumerate(result.types):
        if kind.id == "hugeint":
            with suppress(pa.ArrowInvalid):
                table = table.set_column(n, table.field(n).name, table[n].cast(pa.int64()))
    return table


def _batches(result: Relation, names: list[str]) -> Iterator[pa.Table]:
    reader = result.to_arrow_reader(_BATCH)
    parts = in_equal_parts(reader, 8 * _BATCH)
    yield (next(parts, None) or pa.Table.from_batches([], reader.schema)).rename_columns(names)
    yield from (part.rename_columns(names) for part in parts)


def _each_column(result: Relation, convert: Callable[[str, "Type"], str]) -> Relation:
    cells = (f"{convert(f'#{n}', kind)} AS c{n}" for n, kind in enumerate(result.types, 1))
    return result.project(", ".join(cells))


def _within(value: str, kind: "Type", convert: Callable[[str, "Type"], str]) -> str:
    """SQL that converts the value, or each value inside it. A map becomes a list of entries."""
    if kind.id not in _NESTED:
        return convert(value, kind)
    children: list[tuple[str, Any]] = list(kind.children)
    item = f"item{len(value)}_{len(str(kind))}"
    if kind.id in ("list", "array"):
        return f"list_transform({value}, lambda {item}: {_within(item, children[0][1], convert)})"
    whole = item if kind.id == "map" else value
    fields = ", ".join(
        '"{}" := {}'.format(
            (name or str(n)).replace('"', '""'),
            _within(f"struct_extract_at({whole}, {n})", child, convert),
        )
        for n, (name, child) in enumerate(children, 1)
    )
    if kind.id == "map":
        return f"list_transform(map_entries({value}), lambda {item}: struct_pack({fields}))"
    return f"CASE WHEN {value} IS NOT NULL THEN struct_pack({fields}) END"


def _for_json(value: str, kind: "Type") -> str:
    if kind.id in _FLOATS:
        return f"CASE WHEN isfinite({value}) THEN {value} END"
    if kind.id in _MOMENTS:
        form = "%Y-%m-%dT%H:%M:%S.%f" + "Z" * (kind.id in _ZONED)
        return f"strftime({value}::TIMESTAMP, '{form}')"
    return value if kind.id in _AS_THEY_ARE | NUMBERS else f"{value}::VARCHAR"


def _for_arrow(value: str, kind: "Type") -> str:
    if kind.id == "hugeint":
        return f"{value}::DECIMAL(38, 0)"
    kept = _AS_THEY_ARE | _FLOATS | _MOMENTS | {"date"}
    return value if kind.id in kept else f"{value}::VARCHAR"
