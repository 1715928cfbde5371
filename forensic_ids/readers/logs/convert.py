"""From a chunk of a source's records to rows of the common flow table."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa

from forensic_ids.flows.summary import ReadOptions
from forensic_ids.flows.table import CORE, DETAILS, feature_column
from forensic_ids.readers.arrays import (
    Categories,
    as_numbers,
    combinations,
    present,
    to_arrow,
)
from forensic_ids.readers.logs import cells as parse
from forensic_ids.readers.logs.cells import portless
from forensic_ids.readers.logs.dialects.dialect import Role, Values
from forensic_ids.readers.logs.flow_times import time_columns
from forensic_ids.readers.logs.labels import judge
from forensic_ids.readers.logs.parsed import ParsedCells
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk
from forensic_ids.readers.logs.tally import Tally, count_in
from forensic_ids.readers.logs.times import SECOND

_LARGEST_COUNT = 2.0**53


def table_schema(plan: Plan) -> pa.Schema:
    features = (
        (feature_column(feature.key), pa.string() if feature.categorical else pa.float64())
        for feature in plan.features
    )
    return pa.schema([*CORE, *map(DETAILS.field, plan.dialect.details), *features])


def convert(chunk: Chunk, plan: Plan, options: ReadOptions) -> tuple[pa.Table, Tally]:
    """The table has further columns, named with an underscore, where records are to be joined."""
    tally = Tally()
    for reason, records in chunk.skips:
        count_in(tally.skipped, reason, records)
    with np.errstate(all="ignore"):
        chunk, cells = _flows_only(chunk, plan, tally)
        tally.used = len(chunk.records)
        values = _features(cells, plan) | _endpoints(cells, plan)
        tally.clues |= {n for n in ("src_ip", "dst_ip") if present(cells.addresses(n)).any()}
        tally.filled = {n for n, c in chunk.columns.items() if c.null_count < len(c)}
        values |= time_columns(cells, chunk, plan, tally)
        if plan.label_columns and tally.used:
            values["label"] = _labels(cells, plan, options, tally)
        if plan.dialect.observe:
            tally.clues |= plan.dialect.observe(cells)
        for sentence, rows in (plan.dialect.remarks(cells) if plan.dialect.remarks else {}).items():
            count_in(tally.remarks, sentence, chunk.records[rows])
        if plan.dialect.derive:
            values |= plan.dialect.derive(cells)
        if plan.dialect.ties and options.content:
            values |= plan.dialect.ties.derive(cells)
        values = _measures(values, plan) | values
        _drop_impossible(values, chunk, tally)
        schema = table_schema(plan)
        for name in values if plan.dialect.joining else ():
            if name.startswith("_"):
                is_text = isinstance(values[name], Categories)
                schema = schema.append(pa.field(name, pa.string() if is_text else pa.float64()))
        values["record"] = to_arrow(chunk.records)
        columns = [_column(values.get(f.name), f.type, tally.used) for f in schema]
    return pa.Table.from_arrays(columns, schema.names), tally


def _flows_only(chunk: Chunk, plan: Plan, tally: Tally) -> tuple[Chunk, ParsedCells]:
    keep, cells = np.ones(len(chunk.records), bool), ParsedCells(chunk, plan, tally)
    if plan.dialect.exclude:
        for reason, rows in plan.dialect.exclude(cells).items():
            count_in(tally.skipped, reason, chunk.records[rows & keep])
            keep &= ~rows
    if not any(not column.null_count for column in chunk.columns.values()):
        filled = np.any([np.zeros_like(keep), *map(present, chunk.columns.values())], axis=0)
        count_in(tally.skipped, "the record has none of the fields", chunk.records[keep & ~filled])
        keep &= filled
    if keep.all():
        return chunk, cells
    tally.unreadable, tally.remarks, tally.non_finite = {}, {}, 0  # the flows are parsed anew
    mask = to_arrow(keep)
    chunk = Chunk(chunk.records[keep], {n: c.filter(mask) for n, c in chunk.columns.items()})
    return chunk, ParsedCells(chunk, plan, tally)


def _category(written: pa.Array, role: Role) -> Categories:
    tidy = str.lower if role.kind == "protocol" else role.tidy or str
    return Categories.of(written).renamed(lambda text: tidy(normalize("NFKC", text)))


def _features(cells: ParsedCells, plan: Plan) -> dict[str, Values]:
    values: dict[str, Values] = {}
    for feature in plan.features:
        if role := plan.roles.get(feature.column):
            if feature.categorical:
                found: Values = _category(cells.written(feature.column), role)
            else:
                found = cells.numbers_in(feature.column)
                # Rounding takes away the binary noise of the multiplication, and no real digit.
                found = found if role.scale == 1 else np.round(found * role.scale, 5)
            values[feature_column(feature.key)] = found
    return values


def _endpoints(cells: ParsedCells, plan: Plan) -> dict[str, Values]:
    values: dict[str, Values] = {name: cells.addresses(name) for name in ("src_ip", "dst_ip")}
    values["protocol"] = protocol = cells.core("protocol")
    no_ports = portless(protocol)
    for name in ("src_port", "dst_port"):
        values[name] = np.where(no_ports, np.nan, cells.core(name))
    for name in ("fwd_bytes", "bwd_bytes"):
        if plan.feeds(name):
            values[name] = cells.core(name)
    for column in plan.feeds("alerts"):
        values["alerts"] = _category(cells.written(column), plan.roles[column])
    return values


def _labels(cells: ParsedCells, plan: Plan, options: ReadOptions, tally: Tally) -> Categories:
    columns = [Categories.of(cells.written(name)) for name in plan.label_columns]
    codes, written, counts = combinations(columns)
    for labels, count in zip(written, counts.tolist(), strict=True):
        tally.labels[labels] += count
    return Categories(codes, [judge(labels, plan.label_rule, options).name for labels in written])


def _measures(values: dict[str, Values], plan: Plan) -> dict[str, Values]:
    """The core's duration and counts, from the features that hold them."""
    keys = {"duration": plan.key_for("duration")}
    for side in ("fwd", "bwd"):
        keys[f"{side}_packets"] = plan.key_for(f"{side}_packets")
        keys[f"{side}_bytes"] = plan.bytes_key(plan.byte_basis, side)
    found = {n: values.get(feature_column(key or "")) for n, key in keys.items()}
    numeric = {name: v for name, v in found.items() if isinstance(v, np.ndarray)}
    return {name: v / SECOND if name == "duration" else v for name, v in numeric.items()}


def _drop_impossible(values: dict[str, Values], chunk: Chunk, tally: Tally) -> None:
    """A model sees such values as written, but they are never stated as facts about a flow."""
    for name in ("duration", "fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes", "protocol"):
        if isinstance(found := values.get(name), np.ndarray):
            if name == "duration":
                wrong, what = (found < 0) | (found > 4e9), "Negative or impossibly long durations"
            else:
                wrong = parse.not_whole(found, 255 if name == "protocol" else _LARGEST_COUNT)
                what = "Counts that are negative, fractional or impossibly large"
            if wrong.any():
                count_in(tally.remarks, f"{what} are shown as unknown", chunk.records[wrong])
                values[name] = np.where(wrong, np.nan, found)


def _column(values: Values | None, kind: pa.DataType, length: int) -> pa.Array:
    if values is None:
        return pa.nulls(length, kind)
    if isinstance(values, Categories):
        return values.to_arrow()
    if not isinstance(values, np.ndarray):
        return values
    return as_numbers(values, np.isfinite(values), kind)
