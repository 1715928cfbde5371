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
from forensic_ids.progress import Progress
from forensic_ids.readers.logs import labels, times
from forensic_ids.readers.logs.convert import Occurrences, Seen, convert, table_schema
from forensic_ids.readers.logs.plan import Plan, make_plan, match_header
from forensic_ids.readers.logs.source import Log, Source, in_parallel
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
        seen = convert(sample, plan, options)[1]
        plan = make_plan(source, sample, options, seen.clues, seen.labels)
    for passes_left in reversed(range(_MAX_PASSES + sample.is_all)):
        unjoined = scratch / "unjoined.parquet" if plan.dialect.joining else destination
        seen = Seen()
        parts = _converted(source, plan, options, seen, progress)
        first = next(parts, None) or convert(sample, plan, options)[0].slice(0, 0)
        flows = write_table(unjoined, first.schema, chain([first], parts))
        informed = make_plan(source, sample, options, seen.clues, seen.labels)
        if informed == plan or not passes_left:
            break
        plan = informed
    notes: list[str] = []
    if plan.dialect.joining:
        from forensic_ids.readers.logs.joining import join_records

        flows, notes = join_records(unjoined, destination, table_schema(plan), plan, scratch)
        unjoined.unlink()
    summary = _summary(log, plan, options, seen, flows)
    return replace(summary, notes=summary.notes + notes)


def _converted(
    source: Source, plan: Plan, options: ReadOptions, seen: Seen, progress: Progress
) -> Iterator[pa.Table]:
    chunks = source.chunks(plan.wanted, lambda cells: match_header(cells, plan))
    for share, (table, more) in in_parallel(lambda c: (c.share, convert(c, plan, options)), chunks):
        seen.add(more)
        labels.check_variety(seen.labels, plan.label_columns)
        progress(share)
        yield table


def _summary(log: Log, plan: Plan, options: ReadOptions, seen: Seen, flows: int) -> ReadSummary:
    source = log.source
    in_order = sorted(seen.skipped.items(), key=lambda item: item[1].first_record)
    skipped = [Skipped(reason, found.count, found.first_record) for reason, found in in_order]
    label_column, label_counts, label_notes = labels.account(
        seen.labels, plan.label_columns, plan.label_rule, options
    )
    questions = times.settle(seen.clues, options, plan.dialect.twelve_hour_clock)[1]
    resolution = times.resolution(seen.clues)
    read = seen.used + sum(skip.count for skip in skipped)
    notes = [*log.notes, *plan.dialect.notes, *notes_on_unread(plan, source.sample(), seen.filled)]
    notes += [*label_notes, *times.notes(plan.convention, options, seen.clues)]
    if options.label_column and not label_column:
        notes.append(f"It has no column {options.label_column!r}, so its flows are unlabelled.")
    if source.damage:
        notes.append(f"Reading stopped after {read:,} records, because {source.damage}.")
    return ReadSummary(
        format=plan.dialect.key,
        description=plan.dialect.description,
        declined=None if flows else _why_empty(plan, skipped, source),
        record_unit=log.unit,
        records_read=read,
        records_used=seen.used,
        skipped=skipped,
        flows=flows,
        byte_basis=plan.byte_basis,
        cut=plan.dialect.cut,
        has_addresses={"src_ip", "dst_ip"} <= seen.clues,
        times="none" if resolution is None else "as-written" if questions else "utc",
        time_questions=questions,
        time_resolution=resolution and max(resolution, plan.dialect.time_resolution or 0),
        features=plan.features,
        left_out=plan.left_out(label_column, seen.filled),
        not_understood=not_understood(plan, seen.filled),
        label_column=label_column,
        labels=label_counts,
        non_finite_cells=seen.non_finite,
        notes=notes + _cell_notes(seen, log.unit),
    )


def _why_empty(plan: Plan, skipped: list[Skipped], source: Source) -> str:
    start = f"It is {plan.dialect.description}, but"
    if skipped:
        most = max(skipped, key=lambda skip: skip.count)
        return f"{start} none of its records is a flow. The commonest reason: {most.reason}."
    return f"{start} {source.damage or 'it holds no records'}."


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
