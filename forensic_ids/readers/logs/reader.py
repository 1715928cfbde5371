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
from forensic_ids.readers.logs.content.reading import ContentRows, ContentSplitter, ContentWriter
from forensic_ids.readers.logs.content.sorting import SENSORS, Sensor
from forensic_ids.readers.logs.convert import convert, table_schema
from forensic_ids.readers.logs.delimited import Delimited
from forensic_ids.readers.logs.dialects.zeek import OTHER_LOG, ZEEK_UNREAD
from forensic_ids.readers.logs.dialects.zeek_logs import has_connections, only_log
from forensic_ids.readers.logs.json_records import JsonRecords
from forensic_ids.readers.logs.line_records import LineRecords
from forensic_ids.readers.logs.plan import Plan, make_plan, match_header
from forensic_ids.readers.logs.source import Chunk, Log, Source, in_parallel
from forensic_ids.readers.logs.tally import Occurrences, Tally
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
        tally = _convert(sample, plan, options, ContentSplitter(source, plan, options.content))[1]
        plan = make_plan(source, sample, options, tally.clues, tally.labels)
    for passes_left in reversed(range(_MAX_PASSES + sample.is_all)):
        unjoined = scratch / "unjoined.parquet" if plan.dialect.joining else destination
        tally = Tally()
        with ContentWriter(folder, scratch) as content_writer:
            parts = _converted(source, plan, options, tally, content_writer, progress)
            first = next(parts, None) or convert(Chunk(sample.records[:0], {}), plan, options)[0]
            flows = write_table(unjoined, first.schema, chain([first], parts))
            informed = make_plan(source, sample, options, tally.clues, tally.labels)
            if informed == plan or not passes_left:
                content = content_writer.finish()
                break
        plan = informed
    notes: list[str] = []
    if plan.dialect.joining:
        from forensic_ids.readers.logs.joining import join_records

        flows, notes = join_records(unjoined, destination, table_schema(plan), plan, scratch)
        unjoined.unlink()
    account = replace(_account(log, plan, options, tally), flows=flows, content=content)
    logs = sorted(content_writer.logs)
    if not account.records_read and not has_connections(source.names):
        logs = [it.path for it in [only_log(source.names)] if it]
    if not flows and plan.dialect.key in SENSORS and (logs or OTHER_LOG in tally.skipped):
        write_table(destination, CORE, [])
        return _without_flows(account, log, SENSORS[plan.dialect.key], logs, options.content)
    summary = _of_flows(account, log, plan, options, tally)
    return replace(summary, notes=summary.notes + notes)


def _convert(
    chunk: Chunk, plan: Plan, options: ReadOptions, splitter: ContentSplitter
) -> tuple[pa.Table, Tally, ContentRows]:
    chunk, content_rows = splitter.split(chunk)
    table, tally = convert(chunk, plan, options)
    tally.add(content_rows.tally)
    return table, tally, content_rows


def _converted(
    source: Source,
    plan: Plan,
    options: ReadOptions,
    tally: Tally,
    content_writer: ContentWriter,
    progress: Progress,
) -> Iterator[pa.Table]:
    splitter = ContentSplitter(source, plan, options.content)
    chunks = source.chunks(splitter.wanted() | plan.wanted, lambda cells: match_header(cells, plan))
    converted = in_parallel(lambda it: (it.share, *_convert(it, plan, options, splitter)), chunks)
    for share, table, more, content_rows in converted:
        tally.add(more)
        content_writer.add(content_rows)
        labels.check_variety(tally.labels, plan.label_columns)
        progress(share)
        yield table


def _account(log: Log, plan: Plan, options: ReadOptions, tally: Tally) -> ReadSummary:
    """What is said of any log: its records, its times and its damage."""
    in_order = sorted(tally.skipped.items(), key=lambda item: item[1].first_record)
    skipped = [Skipped(reason, found.count, found.first_record) for reason, found in in_order]
    questions = times.settle(tally.clues, options, plan.dialect.twelve_hour_clock)[1]
    resolution = times.resolution(tally.clues)
    read = tally.used + sum(skip.count for skip in skipped)
    notes = list(times.notes(plan.convention, options, tally.clues))
    if log.source.damage:
        notes.append(f"Reading stopped after {read:,} records, because {log.source.damage}.")
    return ReadSummary(
        record_unit=log.unit,
        records_read=read,
        records_used=tally.used,
        skipped=skipped,
        times="none" if resolution is None else "as-written" if questions else "utc",
        time_questions=questions,
        time_resolution=resolution and max(resolution, plan.dialect.time_resolution or 0),
        notes=notes + _cell_notes(tally, log.unit),
    )


def _of_flows(
    account: ReadSummary, log: Log, plan: Plan, options: ReadOptions, tally: Tally
) -> ReadSummary:
    source, dialect = log.source, plan.dialect
    label_column, label_counts, label_notes = labels.account(
        tally.labels, plan.label_columns, plan.label_rule, options
    )
    notes = [*log.notes, *dialect.notes, *notes_on_unread(plan, source.sample(), tally.filled)]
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
        has_addresses={"src_ip", "dst_ip"} <= tally.clues,
        features=plan.features,
        left_out=plan.left_out(label_column, tally.filled),
        not_understood=not_understood(plan, tally.filled),
        is_table=_is_table(log),
        label_column=label_column,
        labels=label_counts,
        non_finite_cells=tally.non_finite,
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
            f"It is {description}, which holds the content of traffic and no flows, and this case "
            "reads headers only. To read it, set `content = true` in the case's settings."
        )
    elif not account.content:
        declined = _why_empty(description, account.skipped, log.source.damage, "can be used")
    notes = [*log.notes, *account.notes]
    return replace(account, format=key, description=description, declined=declined, notes=notes)


def _why_empty(description: str, skipped: list[Skipped], damage: str | None, what: str) -> str:
    start = f"It is {description}, but"
    if skipped:
        most = max(skipped, key=lambda skip: skip.count)
        return f"{start} none of its records {what}. The most common reason: {most.reason}."
    return f"{start} {damage or 'it holds no records'}."


def _cell_notes(tally: Tally, unit: str) -> list[str]:
    def where(found: Occurrences) -> str:
        return f"{found.count:,} in all, first at {unit} {found.first_record:,}"

    worst = sorted(tally.unreadable.items(), key=lambda item: (-item[1].count, item[0]))
    notes = [
        f"Cells of the column {column} that cannot be read count as missing: {where(found)}, "
        f"which has {found.example[:40]!r}."
        for column, found in worst[:_MAX_COLUMN_NOTES]
    ]
    if rest := worst[_MAX_COLUMN_NOTES:]:
        found = sum((found for _, found in rest[1:]), rest[0][1])
        notes.append(f"Other columns also have cells that cannot be read: {where(found)}.")
    return notes + [f"{text}: {where(found)}." for text, found in sorted(tally.remarks.items())]
