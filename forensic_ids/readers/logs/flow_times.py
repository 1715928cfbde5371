"""The start and the duration of each flow, from the columns that hold times."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.arrays import as_numbers, as_text, present, strings
from forensic_ids.readers.logs.dialects.dialect import Values
from forensic_ids.readers.logs.parsed import ParsedCells, unless_missing
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk
from forensic_ids.readers.logs.tally import Tally, count_in
from forensic_ids.readers.logs.times import SECOND, Times, read_times

_LOCAL_TIME = pa.timestamp("s")


def time_columns(cells: ParsedCells, chunk: Chunk, plan: Plan, tally: Tally) -> dict[str, Values]:
    if not (starts := _starts(cells, plan)):
        return {}
    texts = list(starts.values())
    written = as_text(texts[0]) if len(texts) == 1 else pc.coalesce(*map(unless_missing, texts))
    times = read_start(written, chunk.records, plan, tally)
    unreadable = times.unreadable
    for column, text in starts.items() if unreadable.any() else ():
        own = unreadable & present(unless_missing(text))
        cells.note(column, own, text)
        unreadable = unreadable & ~own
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


def read_start(written: pa.Array, records: Integers, plan: Plan, tally: Tally) -> Times:
    """The times at which records begin. Their clues settle how the file's times are read."""
    epoch = plan.dialect.epoch_times
    times = read_times(written, records, plan.convention, plan.decimal_mark, epoch)
    tally.clues |= times.clues
    count_in(
        tally.remarks,
        "Local times that daylight saving time repeats or skips are not converted to UTC",
        records[times.clock_change],
    )
    return times


def _starts(cells: ParsedCells, plan: Plan) -> dict[str, pa.Array]:
    """By column: the start, and what stands in for it where a record has none."""
    found = {name: cells.written(name) for name in plan.feeds("start")}
    if (dates := plan.feeds("date")) and (hours := plan.feeds("time_of_day")):
        date, hour, *zones = map(
            unless_missing, map(cells.written, dates + hours + plan.feeds("zone"))
        )
        nothing, space = strings(["", " "])
        parts = [date, hour, *(zone.fill_null(nothing) for zone in zones)]
        found[hours[0]] = pc.ascii_rtrim(pc.binary_join_element_wise(*parts, space), " ")
    return found | {name: cells.written(name) for name in plan.feeds("logged")}


def _set_back(times: Times, written: pa.Array, seconds: Floats, plan: Plan) -> dict[str, Values]:
    """A time with no zone is shown as its text, so that too must be the start's."""
    lag = np.where((seconds > 0) & (seconds * SECOND < times.clock), seconds * SECOND, 0).round()
    if (shown := (lag > 0) & np.isnan(times.start)).any():
        local = as_numbers(
            (times.clock - lag + plan.convention.offset) // SECOND, shown, _LOCAL_TIME
        )
        written = pc.coalesce(as_text(local), written)
    return {"start": times.start - lag, "clock": times.clock - lag, "start_as_written": written}
