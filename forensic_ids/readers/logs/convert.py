"""From a chunk of a source's records to rows of the common flow table."""

from collections import Counter
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Floats, Integers
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.flows.table import CORE, DETAILS, feature_column
from forensic_ids.readers.arrays import (
    Categories,
    as_numbers,
    as_text,
    encoded,
    flags_of,
    present,
    strings,
    to_arrow,
    values_of,
)
from forensic_ids.readers.logs import cells as parse
from forensic_ids.readers.logs.cells import portless
from forensic_ids.readers.logs.dialects.dialect import SIZES_WITH_UNITS, Role, Values
from forensic_ids.readers.logs.fields import only
from forensic_ids.readers.logs.labels import Written, combinations, judge
from forensic_ids.readers.logs.lines import joined, matching
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk
from forensic_ids.readers.logs.times import SECOND, Times, read_times

_MISSING = strings(parse.MISSING)
_WALL = pa.timestamp("s")
_LARGEST_COUNT = 2.0**53
_ROUNDED_SIZES = "Sizes that are written with a unit, such as 1.5MB, are only that exact"


@dataclass(frozen=True)
class Occurrences:
    count: int
    first_record: int
    example: str = ""

    def __add__(self, other: "Occurrences") -> "Occurrences":
        first = min(self, other, key=lambda found: found.first_record)
        return Occurrences(self.count + other.count, first.first_record, first.example)


@dataclass
class Seen:
    """What was seen in some records."""

    used: int = 0
    non_finite: int = 0
    clues: frozenset[str] = frozenset()
    filled: set[str] = field(default_factory=set)  # the columns in which something was read
    labels: Counter[Written] = field(default_factory=Counter)
    skipped: dict[str, Occurrences] = field(default_factory=dict)  # by reason
    unreadable: dict[str, Occurrences] = field(default_factory=dict)  # by column
    oddities: dict[str, Occurrences] = field(default_factory=dict)  # by sentence

    def add(self, other: "Seen") -> None:
        self.used += other.used
        self.non_finite += other.non_finite
        self.clues |= other.clues
        self.filled |= other.filled
        self.labels.update(other.labels)
        for name in ("skipped", "unreadable", "oddities"):
            for key, found in getattr(other, name).items():
                _add(getattr(self, name), key, found)


def _add(counts: dict[str, Occurrences], key: str, found: Occurrences) -> None:
    counts[key] = counts[key] + found if key in counts else found


def count_in(
    counts: dict[str, Occurrences], key: str, records: Integers, example: str = ""
) -> None:
    if len(records):
        _add(counts, key, Occurrences(len(records), int(records[0]), example))


class _Cells:
    """Parses each column once, when it is first asked for, and notes what it cannot read."""

    def __init__(self, chunk: Chunk, plan: Plan, seen: Seen) -> None:
        self._chunk, self._plan, self._tally = chunk, plan, seen
        self._names = {plan.dialect.canonical(name): name for name in reversed(plan.wanted)}
        self._numbers: dict[str, Floats] = {}
        self._addresses: dict[str, pa.Array] = {}
        self.missing = np.full(len(chunk.records), np.nan)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def number(self, name: str) -> Floats:
        return self.numbers_in(self._names[name]) if name in self else self.missing

    def category(self, name: str) -> Categories:
        return Categories.of(self.written(self._names.get(name, "")))

    def text(self, name: str) -> pa.Array:
        return _filled(self.written(self._names.get(name, "")))

    def has_ends(self) -> Flags:
        return present(self.addresses("src_ip")) & present(self.addresses("dst_ip"))

    def core(self, name: str) -> Floats:
        return next(map(self.numbers_in, self._plan.feeds(name)), self.missing)

    def is_ipv6(self) -> Flags:
        sources = encoded(self.addresses("src_ip"))
        if b":" not in joined(sources.dictionary).to_pybytes():
            return np.zeros(len(sources), bool)
        colons = np.append(matching(sources.dictionary, ":"), False)
        found: Flags = colons.take(values_of(sources.indices, np.int32, -1))
        return found

    def written(self, column: str) -> pa.Array:
        found = self._chunk.columns.get(column)
        return pa.nulls(len(self.missing), pa.string()) if found is None else found

    def numbers_in(self, column: str) -> Floats:
        if column not in self._numbers:
            role, written = self._plan.roles[column], self.written(column)
            if role.kind == "protocol":
                values, unreadable = parse.protocols(written)
                unreadable &= role.feature != "protocol_name"
            else:
                read = parse.ports if role.kind == "port" else parse.numbers
                values, unreadable = read(written, self._plan.decimal_mark)
            if role.kind == "size" and unreadable.any():
                values = np.where(unreadable, parse.sizes_with_units(written), values)
                if (rounded := unreadable & ~np.isnan(values)).any():
                    self._tally.clues |= {SIZES_WITH_UNITS}
                    count_in(self._tally.oddities, _ROUNDED_SIZES, self._chunk.records[rounded])
                unreadable &= ~rounded
            self.note(column, unreadable)
            if role.kind in ("number", "size") and not (finite := np.isfinite(values)).all():
                found = _non_finite(written, ~finite)
                self._tally.non_finite += found if role.feature else 0
                values = np.where(finite, values, np.nan) if found else values
            self._numbers[column] = values
        return self._numbers[column]

    def addresses(self, core: str) -> pa.Array:
        if core not in self._addresses:
            found = []
            for column in self._plan.feeds(core):
                values, unreadable = parse.addresses(self.written(column))
                self.note(column, unreadable)
                found.append(values)
            real = map(_unless_unspecified, found) if len(found) > 1 else ()
            self._addresses[core] = _first_present([*real, *found] or [self.written("")])
        return self._addresses[core]

    def times(self, column: str, written: pa.Array) -> Times:
        plan, epoch = self._plan, self._plan.dialect.epoch_times
        times = read_times(written, self._chunk.records, plan.convention, plan.decimal_mark, epoch)
        self.note(column, times.unreadable)
        return times

    def note(self, column: str, unreadable: Flags) -> None:
        if unreadable.any():
            example = str(self.written(column)[int(unreadable.argmax())].as_py())
            count_in(self._tally.unreadable, column, self._chunk.records[unreadable], example)


def _filled(written: pa.Array) -> pa.Array:
    written = as_text(written)
    return only(written, ~flags_of(pc.is_in(written, _MISSING)))


def _first_present(columns: list[pa.Array]) -> pa.Array:
    return columns[0] if len(columns) == 1 else pc.coalesce(*map(as_text, columns))


def _unless_unspecified(addresses: pa.Array) -> pa.Array:
    """Of a column for IPv4 and one for IPv6, that which does not apply may hold zeros."""
    addresses = as_text(addresses)
    return only(addresses, ~matching(addresses, r"^(0\.0\.0\.0|::)$"))


def _non_finite(written: pa.Array, not_finite: Flags) -> int:
    if pa.types.is_floating(written.type):
        return int(np.count_nonzero(not_finite) - written.null_count)
    return int((not_finite & matching(as_text(written), r"(?i)^\s*[-+]?(inf|nan|∞|\d.*e)")).sum())


def table_schema(plan: Plan) -> pa.Schema:
    features = (
        (feature_column(feature.key), pa.string() if feature.categorical else pa.float64())
        for feature in plan.features
    )
    return pa.schema([*CORE, *map(DETAILS.field, plan.dialect.details), *features])


def convert(chunk: Chunk, plan: Plan, options: ReadOptions) -> tuple[pa.Table, Seen]:
    """The table has further columns, named with an underscore, where records are to be joined."""
    seen = Seen()
    for reason, records in chunk.skips:
        count_in(seen.skipped, reason, records)
    with np.errstate(all="ignore"):
        chunk, cells = _flows_only(chunk, plan, seen)
        seen.used = len(chunk.records)
        values = _features(cells, plan) | _endpoints(cells, plan)
        seen.clues |= {n for n in ("src_ip", "dst_ip") if present(cells.addresses(n)).any()}
        seen.filled = {n for n, c in chunk.columns.items() if c.null_count < len(c)}
        values |= _times(cells, chunk, plan, seen)
        if plan.label_columns and seen.used:
            values["label"] = _labels(cells, plan, options, seen)
        if plan.dialect.observe:
            seen.clues |= plan.dialect.observe(cells)
        for sentence, rows in (plan.dialect.remarks(cells) if plan.dialect.remarks else {}).items():
            count_in(seen.oddities, sentence, chunk.records[rows])
        if plan.dialect.derive:
            values |= plan.dialect.derive(cells)
        if plan.dialect.ties and options.content:
            values |= plan.dialect.ties.derive(cells)
        values = _measures(values, plan) | values
        _drop_impossible(values, chunk, seen)
        schema = table_schema(plan)
        for name in values if plan.dialect.joining else ():
            if name.startswith("_"):
                is_text = isinstance(values[name], Categories)
                schema = schema.append(pa.field(name, pa.string() if is_text else pa.float64()))
        values["record"] = to_arrow(chunk.records)
        columns = [_column(values.get(f.name), f.type, seen.used) for f in schema]
    return pa.Table.from_arrays(columns, schema.names), seen


def _flows_only(chunk: Chunk, plan: Plan, seen: Seen) -> tuple[Chunk, _Cells]:
    keep, cells = np.ones(len(chunk.records), bool), _Cells(chunk, plan, seen)
    if plan.dialect.exclude:
        for reason, rows in plan.dialect.exclude(cells).items():
            count_in(seen.skipped, reason, chunk.records[rows & keep])
            keep &= ~rows
    if not any(not column.null_count for column in chunk.columns.values()):
        filled = np.any([np.zeros_like(keep), *map(present, chunk.columns.values())], axis=0)
        count_in(seen.skipped, "the record has none of the fields", chunk.records[keep & ~filled])
        keep &= filled
    if keep.all():
        return chunk, cells
    seen.unreadable, seen.oddities, seen.non_finite = {}, {}, 0  # the flows are parsed anew
    mask = to_arrow(keep)
    chunk = Chunk(chunk.records[keep], {n: c.filter(mask) for n, c in chunk.columns.items()})
    return chunk, _Cells(chunk, plan, seen)


def _category(written: pa.Array, role: Role) -> Categories:
    tidy = str.lower if role.kind == "protocol" else role.tidy or str
    return Categories.of(written).renamed(lambda text: tidy(normalize("NFKC", text)))


def _features(cells: _Cells, plan: Plan) -> dict[str, Values]:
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


def _endpoints(cells: _Cells, plan: Plan) -> dict[str, Values]:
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


def _times(cells: _Cells, chunk: Chunk, plan: Plan, seen: Seen) -> dict[str, Values]:
    if not (starts := _starts(cells, plan)):
        return {}
    texts = list(starts.values())
    written = as_text(texts[0]) if len(texts) == 1 else pc.coalesce(*map(_filled, texts))
    times = read_start(written, chunk.records, plan, seen)
    cells.note(next(iter(starts)), times.unreadable)
    values: dict[str, Values] = {
        "start": times.start,
        "clock": times.clock,
        "start_as_written": written,
    }
    if plan.dialect.time_lag:
        values |= _set_back(times, written, plan.dialect.time_lag(cells), plan)
    key = plan.key_for("duration")
    if plan.feeds("end") and not any(
        role.feature == key and cells.written(name).null_count < len(written)
        for name, role in plan.roles.items()
        if key
    ):
        end = plan.feeds("end")[0]
        elapsed = cells.times(end, cells.written(end)).since(times)
        values["duration"] = elapsed / SECOND
        values[feature_column(key or "duration")] = elapsed
    return values


def read_start(written: pa.Array, records: Integers, plan: Plan, seen: Seen) -> Times:
    """The times at which records begin. Their clues settle how the file's times are read."""
    epoch = plan.dialect.epoch_times
    times = read_times(written, records, plan.convention, plan.decimal_mark, epoch)
    seen.clues |= times.clues
    count_in(
        seen.oddities,
        "Local times that a change of the clocks repeats or leaves out are not converted to UTC",
        records[times.clock_change],
    )
    return times


def _starts(cells: _Cells, plan: Plan) -> dict[str, pa.Array]:
    """By column: the start, and what stands in for it where a record has none."""
    found = {name: cells.written(name) for name in plan.feeds("start")}
    if (dates := plan.feeds("date")) and (hours := plan.feeds("time_of_day")):
        date, hour, *zones = map(_filled, map(cells.written, dates + hours + plan.feeds("zone")))
        nothing, space = strings(["", " "])
        parts = [date, hour, *(zone.fill_null(nothing) for zone in zones)]
        found[hours[0]] = pc.ascii_rtrim(pc.binary_join_element_wise(*parts, space), " ")
    return found | {name: cells.written(name) for name in plan.feeds("logged")}


def _set_back(times: Times, written: pa.Array, seconds: Floats, plan: Plan) -> dict[str, Values]:
    """A time with no zone is shown as its text, so that too must be the start's."""
    lag = np.where((seconds > 0) & (seconds * SECOND < times.clock), seconds * SECOND, 0).round()
    if (shown := (lag > 0) & np.isnan(times.start)).any():
        local = as_numbers((times.clock - lag + plan.convention.offset) // SECOND, shown, _WALL)
        written = pc.coalesce(as_text(local), written)
    return {"start": times.start - lag, "clock": times.clock - lag, "start_as_written": written}


def _labels(cells: _Cells, plan: Plan, options: ReadOptions, seen: Seen) -> Categories:
    columns = [Categories.of(cells.written(name)) for name in plan.label_columns]
    codes, written, counts = combinations(columns)
    for labels, count in zip(written, counts.tolist(), strict=True):
        seen.labels[labels] += count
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


def _drop_impossible(values: dict[str, Values], chunk: Chunk, seen: Seen) -> None:
    """A model sees such values as written, but they are never stated as facts about a flow."""
    for name in ("duration", "fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes", "protocol"):
        if isinstance(found := values.get(name), np.ndarray):
            if name == "duration":
                wrong, what = (found < 0) | (found > 4e9), "Negative or endless durations"
            else:
                wrong = parse.not_whole(found, 255 if name == "protocol" else _LARGEST_COUNT)
                what = "Counts that are negative, fractional or beyond measure"
            if wrong.any():
                count_in(seen.oddities, f"{what} are shown as unknown", chunk.records[wrong])
                values[name] = np.where(wrong, np.nan, found)


def _column(values: Values | None, kind: pa.DataType, length: int) -> pa.Array:
    if values is None:
        return pa.nulls(length, kind)
    if isinstance(values, Categories):
        return values.to_arrow()
    if not isinstance(values, np.ndarray):
        return values
    return as_numbers(values, np.isfinite(values), kind)
