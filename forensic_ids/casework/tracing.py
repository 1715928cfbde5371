"""From a packet or a line to its flow, its connection and its findings; and back from a finding."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.archives import contents, options_used
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, SCORES, SUMMARY
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.casework.artifacts.models import BOOSTER, PLAN, REFERENCE
from forensic_ids.casework.placing import Place, place_of, place_of_packet
from forensic_ids.custody.exhibits import Exhibit, one_exhibit
from forensic_ids.database import database, objects, parquet_files
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.findings.records import Finding, is_stand_in
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.flows.table import CORE, SHOWN_DETAILS
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.traffic.look_ups import Row, connection_of, content_at, content_in, flow_at
from forensic_ids.traffic.store import Store

_DELETED = "The exhibit was deleted on disposal, so its records cannot be shown."


@dataclass(frozen=True)
class FlowStory:
    """`asked` is the packet or line that was named. The rest is of the flow that holds it.

    A log's flow has `original`, and a capture's has `wireshark_filter`. Where the exhibit is not
    at hand, `unavailable` says why instead. `connection` has `counted`, which is false if other
    flows hold this one's traffic, and `records`, which names the first of its flows.
    `said` holds the first of the `said_count` look-ups, requests and other records in it.
    `content` is a record that has no connection, such as an ARP message. `flow` then has its ends,
    and there is no `original`, since such a line of a log can hold a password.
    """

    evidence: str
    record: int
    flow: Row
    byte_basis: str | None
    asked: Place
    original: str | None = None
    wireshark_filter: str | None = None
    findings: list[str] = field(default_factory=list)
    model: str | None = None
    verdict: str | None = None
    attack_type: str | None = None
    explanation: FlowExplanation | None = None
    connection: Row | None = None  # None in an analysis that assembled no connections
    content: Row | None = None
    said: list[Row] = field(default_factory=list)
    said_count: int = 0
    unavailable: str | None = None


@dataclass(frozen=True)
class _Source:
    """An exhibit's file, or else why it is not at hand."""

    path: Path | None
    options: ReadOptions
    unavailable: str | None = None


def trace_flow(analysis: Analysis, exhibit: Exhibit, record: int) -> FlowStory:
    id, summary = exhibit.id, analysis.files.read(SUMMARY.of(exhibit.id))
    if record < 1:
        raise UsageError(f"{summary.record_unit.capitalize()}s are numbered from 1.")
    together = () if id in analysis.exhibits() else analysis.examined_with(id)
    with ExitStack() as held, analysis.traffic(together, analysis.files.path(MEMBERS)) as store:
        asked = Place(id, record, summary.record_unit, content_at(store, id, record))
        if is_packet := summary.record_unit == "packet":
            load_packet_loop()
        source, shown = _source(analysis, exhibit, held), None
        if is_packet and source.path:
            asked, shown = place_of_packet(store, asked, source.path, source.options, summary)
        else:
            asked = place_of(store, asked, source.path, source.unavailable)
        if not asked.flow:
            story = _of_no_flow(asked, summary.byte_basis)
        else:
            if asked.flow.evidence != id:
                holder = one_exhibit(analysis.workspace, asked.flow.evidence)
                source = _source(analysis, holder, held)
            story = _of_a_flow(analysis, store, asked, source, shown)
        return replace(story, findings=_holders(analysis, store, story))


def load_packet_loop() -> None:
    """Worth doing before a capture is asked for, while its hash is still being checked."""
    import_module("forensic_ids.readers.capture.tracing")
    import_module("forensic_ids.compiled").warm_up()


def _source(analysis: Analysis, exhibit: Exhibit, held: ExitStack) -> _Source:
    workspace = analysis.workspace
    read = workspace.chain().producers[analysis.files[FLOW_TABLE.of(exhibit.id)]]
    options = options_used(workspace, read, exhibit)
    if exhibit.deleted:
        return _Source(None, options, _DELETED)
    try:
        return _Source(held.enter_context(contents(workspace, [exhibit]))[exhibit.id], options)
    except NotPossibleError as absent:
        return _Source(None, options, str(absent))


def _of_no_flow(asked: Place, byte_basis: str | None) -> FlowStory:
    content = asked.records[0] if asked.records else None
    ends = content | {"protocol": content["transport"]} if content else vars(asked)
    flow = {it: ends.get(it) for it in (*CORE.names, *SHOWN_DETAILS)}
    flow |= {"start": ends["time"], "last_record": asked.record}
    only = f"frame.number in {{{asked.record}}}" if asked.unit == "packet" else None
    return FlowStory(
        asked.evidence, asked.record, flow, byte_basis, asked, None, only, content=content
    )


def _of_a_flow(
    analysis: Analysis, store: Store, asked: Place, source: _Source, wireshark_filter: str | None
) -> FlowStory:
    assert asked.flow
    id, record = asked.flow.evidence, asked.flow.record
    summary, flow = analysis.files.read(SUMMARY.of(id)), flow_at(store, id, record)
    assert flow
    if not flow["start"] and is_stand_in(flow["clock"]):
        flow["clock"] = None
    original = None
    if source.path and summary.record_unit == "packet":
        from forensic_ids.readers.capture.tracing import packet_filter

        wireshark_filter = wireshark_filter or packet_filter(
            source.path, record, flow["last_record"]
        )
    elif source.path:
        from forensic_ids.readers.exhibit import original_records

        records = sorted({record, flow["last_record"] or record})
        with analysis.workspace.scratch() as scratch:
            original = original_records(source.path, source.options, records, scratch)
    connection = connection_of(store, id, record)
    said, said_count = content_in(store, connection["connection"]) if connection else ([], 0)
    story = FlowStory(
        *(id, record, flow, summary.byte_basis, asked, original, wireshark_filter),
        connection=connection,
        said=said,
        said_count=said_count,
        unavailable=source.unavailable,
    )
    return _with_verdict(analysis, store, story)


def _with_verdict(analysis: Analysis, store: Store, story: FlowStory) -> FlowStory:
    files, id, record = analysis.files, story.evidence, story.record
    if SCORES.of(id) not in files:
        return story
    scores = parquet_files([files.path(SCORES.of(id))])
    [scored] = objects(store.db, f"FROM {scores} WHERE record = {record}")
    if not scored["verdict"]:
        return story
    from forensic_ids.model.scoring import explain_records

    model = next(it.model for it in files.read(PLAN).exhibits if it.id == id and it.model)
    reference, booster = files.read(REFERENCE.of(model)), files.path(BOOSTER.of(model))
    explained = explain_records(files.path(FLOW_TABLE.of(id)), [record], reference, booster)
    return replace(
        story,
        model=model,
        verdict=scored["verdict"],
        attack_type=scored["attack_type"],
        explanation=explained[record],
    )


def _holders(analysis: Analysis, store: Store, story: FlowStory) -> list[str]:
    cited: list[dict[str, Any]] = [vars(story)]
    if story.connection and not story.connection["counted"]:
        cited.append(story.connection)
    wanted = (f"record = {it['record']} AND evidence = '{it['evidence']}'" for it in cited)
    members = parquet_files([analysis.files.path(MEMBERS)])
    ids = {it for (it,) in store.rows(f"SELECT finding FROM {members} WHERE {' OR '.join(wanted)}")}
    return sorted(ids, key=lambda it: (len(it), it))


def member_packets(analysis: Analysis, finding: Finding, evidence: str) -> tuple[list[int], int]:
    """The first packet of each of a finding's flows in a capture, and the last of them all."""
    members, flows = (analysis.files.path(it) for it in (MEMBERS, FLOW_TABLE.of(evidence)))
    with analysis.workspace.scratch() as scratch, database(scratch, [members, flows]) as db:
        [(records, last)] = db.sql(f"""
            SELECT list(record), max(coalesce(last_record, record))
            FROM {parquet_files([members])} members
            LEFT JOIN {parquet_files([flows])} flows USING (record)
            WHERE finding = '{finding.id}' AND evidence = '{evidence}'""").fetchall()
    return records, last


def flows_behind(analysis: Analysis, id: str) -> pa.Table:
    """Every flow of a finding, with its exhibit and record. A `loose` record is not a flow."""
    finding, schema = analysis.finding(id), CORE.insert(0, pa.field("evidence", pa.string()))
    members = pq.read_table(analysis.files.path(MEMBERS), filters=[("finding", "=", finding.id)])
    with analysis.traffic([source.evidence for source in finding.exhibits]) as store:
        store.db.register("members", members)
        flows = store.db.sql("FROM flows SEMI JOIN members USING (evidence, record) ORDER BY id")
        return pa.table(flows).select(schema.names).cast(schema)
