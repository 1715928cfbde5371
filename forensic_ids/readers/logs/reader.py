"""Reading one log or table, and giving account of it.

Some things show only in the whole file: which build wrote it, whether the day comes first, whether
any label means benign. A plan is made from the first records. If the rest of the file calls for
another plan, the file is read again.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa

from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.summary import ReadOptions, ReadSummary, Skipped
from forensic_ids.flows.table import CORE
from forensic_ids.progress import Progress
from forensic_ids.readers.logs import labels, times
from forensic_ids.readers.logs.content.reading import Content, Gathered, Said
from forensic_ids.readers.logs.content.sorting import SENSORS, Sensor
from forensic_ids.readers.logs.convert import Occurrences, Seen, convert, table_schema
from forensic_ids.readers.logs.delimited import Delimited
from forensic_ids.readers.logs.dialects.zeek import OTHER_LOG, ZEEK_UNREAD
from forensic_ids.readers.logs.dialects.zeek_logs import has_connections, only_log
from forensic_ids.readers.logs.json_records import JsonRecords
from forensic_ids.readers.logs.line_records import LineRecords
from forensic_ids.readers.logs.plan import Plan, make_plan, match_header
from forensic_ids.readers.logs.source import Chunk, Log, Source, in_parallel
from forensic_ids.readers.logs.unread import check_usable, not_understood, notes_on_unread
from forensic_ids.readers.logs.writing import write_table

_MAX_PASSES = 3
_MAX_COLUMN_NOTES = 10


def read_log(
    log: Log, folder: Path, options: ReadOptions, scratch: Path, progress: Progress
) -> ReadSummary:
    source, sample, destination = log.source, log.source.sample(), folder / FLOWS.file
    plan = make_plan(source, sample, options, frozenset(), {})
    check_usable(plan, sample, options)
    if not sample.is_all:
        seen = _convert(sample, plan, options, Content(source, plan, options.content))[1]
        plan = make_plan(source, sample, options, seen.clues, seen.labels)
    for passes_left in reversed(range(_MAX_PASSES + sample.is_all)):
        unjoined = scratch / "unjoined.parquet" if plan.dialect.joining else destination
        seen = Seen()
        with Gathered(folder, scratch) as gathered:
            parts = _converted(source, plan, options, seen, gathered, progress)
            first = next(parts, None) or convert(Chunk(sample.records[:0], {}), plan, options)[0]
            flows = write_table(unjoined, first.schema, chain([first], parts))
            informed = make_plan(source, sample, options, seen.clues, seen.labels)
            if informed == plan or not passes_left:
                content = gathered.finish()
                break
        plan = informed
    notes: list[str] = []
    if plan.dialect.joining:
        from forensic_ids.readers.logs.joining import join_records

        flows, notes = join_records(unjoined, destination, table_schema(plan), plan, scratch)
        unjoined.unlink()
    account = replace(_account(log, plan, options, seen), flows=flows, content=content)
    logs = sorted(gathered.logs)
    if not account.records_read and not has_connections(source.names):
        logs = [it.path for it in [only_log(source.names)] if it]
    if not flows and plan.dialect.key in SENSORS and (logs or OTHER_LOG in seen.skipped):
        write_table(destination, CORE, [])
        return _without_flows(account, log, SENSORS[plan.dialect.key], logs, options.content)
    summary = _of_flows(account, log, plan, options, seen)
    return replace(summary, notes=summary.notes + notes)


def _convert(
    chunk: Chunk, plan: Plan, options: ReadOptions, content: Content
) -> tuple[pa.Table, Seen, Said]:
    chunk, said = content.split(chunk)
    table, seen = convert(chunk, plan, options)
    seen.add(said.seen)
    return table, seen, said


def _converted(
    source: Source,
    plan: Plan,
    options: ReadOptions,
    seen: Seen,
    gathered: Gathered,
    progress: Progress,
) -> Iterator[pa.Table]:
    content = Content(source, plan, options.content)
    chunks = source.chunks(content.wanted() | plan.wanted, lambda cells: match_header(cells, plan))
    converted = in_parallel(lambda it: (it.share, *_convert(it, plan, options, content)), chunks)
    for share, table, more, said in converted:
        seen.add(more)
        gathered.add(said)
        labels.check_variety(seen.labels, plan.label_columns)
        progress(share)
        yield table


def _account(log: Log, plan: Plan, options: ReadOptions, seen: Seen) -> ReadSummary:
    """What is said of any log: its records, its times and its damage."""
    in_order = sorted(seen.skipped.items(), key=lambda item: item[1].first_record)
    skipped = [Skipped(reason, found.count, found.first_record) for reason, found in in_order]
    questions = times.settle(seen.clues, options, plan.dialect.twelve_hour_clock)[1]
    resolution = times.resolution(seen.clues)
    read = seen.used + sum(skip.count for skip in skipped)
    notes = list(times.notes(plan.convention, options, seen.clues))
    if log.source.damage:
        notes.append(f"Reading stopped after {read:,} records, because {log.source.damage}.")
    return ReadSummary(
        record_unit=log.unit,
        records_read=read,
        records_used=seen.used,
        skipped=skipped,
        times="none" if resolution is None else "as-written" if questions else "utc",
        time_questions=questions,
        time_resolution=resolution and max(resolution, plan.dialect.time_resolution or 0),
        notes=notes + _cell_notes(seen, log.unit),
    )


def _of_flows(
    account: ReadSummary, log: Log, plan: Plan, options: ReadOptions, seen: Seen
) -> ReadSummary:
    source, dialect = log.source, plan.dialect
    label_column, label_counts, label_notes = labels.account(
        seen.labels, plan.label_columns, plan.label_rule, options
    )
    notes = [*log.notes, *dialect.notes, *notes_on_unread(plan, source.sample(), seen.filled)]
    notes += label_notes
    if options.label_column and not label_column:
        notes.append(f"It has no column {options.label_column!r}, so its flows are unlabelled.")
    empty = _why_empty(dialect.description, account.skipped, source.damage, "is a flow")
    return replace(
        account,
        format=dialect.key,
        description=dialect.description,
        declined=None if account.flows else empty,
        byte_basis=plan.byte_basis,
        cut=dialect.cut,
        has_addresses={"src_ip", "dst_ip"} <= seen.clues,
        features=plan.features,
        left_out=plan.left_out(label_column, seen.filled),
        not_understood=not_understood(plan, seen.filled),
        is_table=_is_table(log),
        label_column=label_column,
        labels=label_counts,
        non_finite_cells=seen.non_finite,
        notes=notes + account.notes,
    )


def _is_table(log: Log) -> bool:
    if isinstance(log.source, Delimited):
        return not log.source.layout.is_zeek
    return not isinstance(log.source, JsonRecords | LineRecords)


def _without_flows(
    account: ReadSummary, log: Log, sensor: Sensor, logs: list[str], allowed: bool
) -> ReadSummary:
    """For a sensor's file that has lines of these `logs`, and none that is a flow."""
    key, description = sensor.describe(logs)
    declined = None
    if not logs:
        declined = f"It is a Zeek log {ZEEK_UNREAD}"
    elif account.records_read and not allowed:
        declined = (
            f"It is {description}, which holds what the traffic said and no flows. This case reads "
            "headers only. To read it, set `content = true` under `[analysis]` in case.toml."
        )
    elif not account.content:
        declined = _why_empty(description, account.skipped, log.source.damage, "can be used")
    notes = [*log.notes, *account.notes]
    return replace(account, format=key, description=description, declined=declined, notes=notes)


def _why_empty(description: str, skipped: list[Skipped], damage: str | None, what: str) -> str:
    start = f"It is {description}, but"
    if skipped:
        most = max(skipped, key=lambda skip: skip.count)
        return f"{start} none of its records {what}. The commonest reason: {most.reason}."
    return f"{start} {damage or 'it holds no records'}."


def _cell_notes(seen: Seen, unit: str) -> list[str]:
    def where(found: Occurrences) -> str:
        return f"{found.count:,} in all, first at {unit} {found.first_record:,}"

    worst = sorted(seen.unreadable.items(), key=lambda item: (-item[1].count, item[0]))
    notes = [
        f"Cells of the column {column} that cannot be read count as missing: {where(found)}, "
        f"which has {found.example[:40]!r}."
        for column, found in worst[:_MAX_COLUMN_NOTES]
    ]
    if rest := worst[_MAX_COLUMN_NOTES:]:
        found = sum((found for _, found in rest[1:]), rest[0][1])
        notes.append(f"Other columns have such cells too: {where(found)}.")
    return notes + [f"{text}: {where(found)}." for text, found in sorted(seen.oddities.items())]
