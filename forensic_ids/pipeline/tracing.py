"""From one flow back to its source, and to what the model made of it."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow.parquet as pq

from forensic_ids.custody.exhibits import exhibits, select
from forensic_ids.custody.runner import parameters_of
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.findings.model import FindingsDocument
from forensic_ids.errors import UsageError
from forensic_ids.explanation.records import FlowExplanation
from forensic_ids.flows.table import CORE, ReadOptions, ReadSummary
from forensic_ids.pipeline.planning import Plan
from forensic_ids.pipeline.results import latest_analysis
from forensic_ids.pipeline.scoring import explain_records
from forensic_ids.pipeline.summary import Artifacts

_FLOW_NAME = re.compile(r"(E\d+)[:/#.-](\d{1,18})", re.IGNORECASE)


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
    (exhibit,), record = select(exhibits(workspace), (parts[1],)), int(parts[2])
    analysis = latest_analysis(workspace)
    analysis.require(exhibit.id)
    files = Artifacts.of(workspace, analysis.files)
    flows, summary = (
        files.path(f"flows/{exhibit.id}"),
        files.read(f"summary/{exhibit.id}", ReadSummary),
    )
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
        from forensic_ids.flows.capture.tracing import packet_filter

        wireshark_filter = packet_filter(workspace.checked_path(exhibit.file), record, last)
    elif not exhibit.deleted:
        from forensic_ids.flows.reading import original_records

        read = workspace.chain().producers[analysis.files[f"flows/{exhibit.id}"]]
        options = msgspec.convert(parameters_of(workspace, read), ReadOptions)
        source = workspace.checked_path(exhibit.file)
        with workspace.scratch() as scratch:
            original = original_records(source, options, sorted({record, last or record}), scratch)

    this_flow = [("record", "=", record)]
    members = pq.read_table(
        files.path("members.parquet"), filters=[*this_flow, ("evidence", "=", exhibit.id)]
    )["finding"].to_pylist()
    findings = files.read("findings.json", FindingsDocument).findings
    scored, model, explanation = {}, None, None
    if f"scores/{exhibit.id}" in files.names:
        (scored,) = pq.read_table(files.path(f"scores/{exhibit.id}"), filters=this_flow).to_pylist()
    if scored.get("verdict"):
        model = next(
            it.model for it in files.read("plan.json", Plan).exhibits if it.id == exhibit.id
        )
        parts_of_model = (files.path(f"model/{model}/{n}.json") for n in ("reference", "detector"))
        explanation = explain_records(flows, [record], *parts_of_model)[record]
    return FlowStory(
        evidence=exhibit.id,
        record=record,
        flow=flow,
        byte_basis=summary.byte_basis,
        original=original,
        wireshark_filter=wireshark_filter,
        findings=[finding.id for finding in findings if finding.id in members],
        model=model,
        verdict=scored.get("verdict"),
        attack_type=scored.get("attack_type"),
        explanation=explanation,
    )
