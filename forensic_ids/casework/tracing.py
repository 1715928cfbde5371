"""From a finding to its flows, and from one flow to its source and its verdict."""

import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.archives import contents, options_used
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, SCORES, SUMMARY
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.casework.artifacts.models import BOOSTER, PLAN, REFERENCE
from forensic_ids.custody.exhibits import one_exhibit
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import Finding
from forensic_ids.flows.rows import Integers
from forensic_ids.flows.table import CORE
from forensic_ids.model.explanation.records import FlowExplanation

_FLOW_NAME = re.compile(r"([CE]\d+(?:\.\d+)?)[:/#.-](\d{1,18})", re.IGNORECASE)


@dataclass(frozen=True)
class FlowStory:
    """A log's flow has `original`, and a capture's has `wireshark_filter`.

    Both are None if the exhibit was deleted on disposal.
    """

    evidence: str
    record: int
    flow: dict[str, Any]
    byte_basis: str | None
    original: str | None
    wireshark_filter: str | None
    findings: list[str]
    model: str | None
    verdict: str | None
    attack_type: str | None
    explanation: FlowExplanation | None


def trace_flow(workspace: Workspace, name: str) -> FlowStory:
    parts = _FLOW_NAME.fullmatch(name.strip())
    if not parts:
        raise UsageError(f"{name} is neither a finding, such as F003, nor a flow, such as E001:42.")
    exhibit, record = one_exhibit(workspace, parts[1]), int(parts[2])
    analysis = current_analysis(workspace)
    [id], files = analysis.exhibits([exhibit.id]), analysis.files
    flows, summary = files.path(FLOW_TABLE.of(id)), files.read(SUMMARY.of(id))
    is_capture = summary.record_unit == "packet"
    either = [[("record", "=", record)], *([] if is_capture else [[("last_record", "=", record)]])]
    found = pq.read_table(flows, columns=CORE.names, filters=either).to_pylist()
    if not found:
        raise UsageError(
            f"No flow of {exhibit.id} begins at {summary.record_unit} {record}. "
            "`fids export flows` lists each flow's record number."
        )
    flow = found[0]
    record, last = flow["record"], flow["last_record"]
    original = wireshark_filter = None
    if is_capture and not exhibit.deleted:
        from forensic_ids.readers.capture.tracing import packet_filter

        with contents(workspace, [exhibit]) as paths:
            wireshark_filter = packet_filter(paths[id], record, last)
    elif not exhibit.deleted:
        from forensic_ids.readers.exhibit import original_records

        read = workspace.chain().producers[files[FLOW_TABLE.of(id)]]
        options, records = options_used(workspace, read, exhibit), sorted({record, last or record})
        with contents(workspace, [exhibit]) as paths, workspace.scratch() as scratch:
            original = original_records(paths[id], options, records, scratch)

    this_flow = [("record", "=", record)]
    members = pq.read_table(files.path(MEMBERS), filters=[*this_flow, ("evidence", "=", id)])
    holders, scored, model, explanation = members["finding"].to_pylist(), {}, None, None
    if SCORES.of(id) in files:
        (scored,) = pq.read_table(files.path(SCORES.of(id)), filters=this_flow).to_pylist()
    if scored.get("verdict"):
        from forensic_ids.model.scoring import explain_records

        model = next(it.model for it in files.read(PLAN).exhibits if it.id == id and it.model)
        reference, booster = files.read(REFERENCE.of(model)), files.path(BOOSTER.of(model))
        explanation = explain_records(flows, [record], reference, booster)[record]
    return FlowStory(
        evidence=exhibit.id,
        record=record,
        flow=flow,
        byte_basis=summary.byte_basis,
        original=original,
        wireshark_filter=wireshark_filter,
        findings=[finding.id for finding in analysis.document.findings if finding.id in holders],
        model=model,
        verdict=scored.get("verdict"),
        attack_type=scored.get("attack_type"),
        explanation=explanation,
    )


def member_records(analysis: Analysis, finding: Finding, evidence: str) -> Integers:
    wanted = [("finding", "=", finding.id), ("evidence", "=", evidence)]
    records: Integers = pq.read_table(analysis.files.path(MEMBERS), filters=wanted)[
        "record"
    ].to_numpy()
    return records


def flows_behind(analysis: Analysis, id: str) -> pa.Table:
    """Every flow of a finding, with its exhibit and record."""
    finding, schema = analysis.finding(id), CORE.insert(0, pa.field("evidence", pa.string()))
    members = pq.read_table(analysis.files.path(MEMBERS), filters=[("finding", "=", finding.id)])
    with analysis.traffic([source.evidence for source in finding.exhibits]) as store:
        store.db.register("members", members)
        flows = store.db.sql("FROM flows SEMI JOIN members USING (evidence, record) ORDER BY id")
        return pa.table(flows).select(schema.names).cast(schema)
