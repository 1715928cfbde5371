"""Findings as a table, and as a timeline for Timesketch."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.selection import FindingFilter, chosen_findings
from forensic_ids.custody.recorder import Recorder
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.documents import to_json, without_controls
from forensic_ids.errors import NotPossibleError
from forensic_ids.exports.results import FindingExport
from forensic_ids.exports.tables import table_format, write_table
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Detail, Finding, without_stand_in_dates
from forensic_ids.wording import defanged, id_ranges

_TEXT, _COUNT, _UTC = pa.string(), pa.int64(), pa.timestamp("us", "UTC")
_COMMON = {
    **dict.fromkeys(("kind", "strength", "src_ip", "dst_ip"), _TEXT),
    **dict.fromkeys(("dst_port", "protocol", "flows"), _COUNT),
    **dict.fromkeys(("technique", "attack_type", "evidence", "review", "digest"), _TEXT),
}
_CONTEXT = {"incident": _TEXT, "background": pa.bool_(), "details": _TEXT}
_FINDINGS = pa.schema(
    {
        "id": _TEXT,
        **_COMMON,
        "headline": _TEXT,
        **dict.fromkeys(("first", "last"), _UTC),
        **dict.fromkeys(("first_as_written", "last_as_written"), _TEXT),
        **dict.fromkeys(("source_count", "destination_count", "port_count"), _COUNT),
        **dict.fromkeys(("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes"), _COUNT),
        **dict.fromkeys(("byte_basis", "measurements", "remarks", "innocent_explanations"), _TEXT),
        **dict.fromkeys(("representative", "review_note"), _TEXT),
        "connections": _COUNT,
        "names": _TEXT,
        **_CONTEXT,
        **dict.fromkeys(("title", "found_as"), _TEXT),
    }
)
_TIMELINE = pa.schema(
    {
        **dict.fromkeys(("message", "datetime"), _TEXT),
        "timestamp": _COUNT,
        **dict.fromkeys(("timestamp_desc", "data_type", "case", "finding"), _TEXT),
        **_COMMON,
        **_CONTEXT,
        "review_note": _TEXT,
    }
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _incidents(incidents: Iterable[Incident]) -> dict[str, str]:
    """By finding."""
    return {id: it.id for it in incidents for id in it.findings}


def _detail(detail: Detail) -> str:
    shown = detail.shown
    more = f" (at least {detail.total:,} in all)" * (detail.total > len(shown))
    return f"{detail.label}: {', '.join(shown)}{more}"


def _row(finding: Finding, incident: str | None) -> dict[str, Any]:
    row: dict[str, Any] = vars(finding) | {
        "incident": incident,
        "details": "; ".join(map(_detail, finding.details)) or None,
        "technique": finding.technique and finding.technique.id,
        "evidence": " ".join(source.evidence for source in finding.exhibits),
        "representative": f"{finding.representative.evidence}:{finding.representative.record}",
        "measurements": "; ".join(
            f"{it.name}: {it.value_text}" + (f" [{it.threshold_text}]" if it.thresholds else "")
            for it in finding.measurements
        ),
        "names": " ".join(map(defanged, finding.names)) or None,
        "remarks": " ".join(finding.remarks),
        "innocent_explanations": " ".join(finding.innocent_explanations),
    }
    if finding.times != "utc":
        for end in ("first", "last"):
            row |= {end: None, f"{end}_as_written": row[f"{end}_written"]}
    if len(finding.volumes) == 1:  # bytes on different bases have no sum
        row |= vars(finding.volumes[0]) | {"byte_basis": finding.volumes[0].basis}
    if verdict := finding.verdict or finding.lapsed:
        stale = " before the finding changed" * bool(finding.lapsed)
        row |= {"review": verdict.decision + stale, "review_note": verdict.note or None}
    return row


def _rows(findings: Iterable[Finding], incidents: Iterable[Incident]) -> list[dict[str, Any]]:
    homes = _incidents(incidents)
    return [_row(it, homes.get(it.id)) for it in findings]


def findings_as_table(findings: Iterable[Finding], incidents: Iterable[Incident]) -> pa.Table:
    return pa.Table.from_pylist(_rows(findings, incidents), _FINDINGS)


def findings_table(analysis: Analysis, wanted: FindingFilter | None = None) -> pa.Table:
    findings = chosen_findings(analysis, wanted) if wanted else analysis.document.findings
    return findings_as_table(findings, analysis.document.incidents)


def _has_utc_time(finding: Finding) -> bool:
    return finding.times == "utc" and finding.first is not None


def _timeline(analysis: Analysis) -> pa.Table:
    """An event for the first flow or record of each finding with a UTC time, and for its last."""
    events: list[dict[str, Any]] = []
    findings = analysis.document.findings
    for finding, row in zip(findings, _rows(findings, analysis.document.incidents), strict=True):
        if not _has_utc_time(finding):
            continue
        name = f"{KIND_NAMES[finding.kind]}, {finding.strength} strength"
        name += ", background" * finding.background
        what = "record" if finding.said_count else "flow began"
        said = f"{finding.statement} {finding.verdict_text}".rstrip()
        for time, meaning in {finding.last: "Last", finding.first: "First"}.items():
            assert time
            event = {
                "message": f"{finding.id} ({name}): {said}",
                "datetime": time.isoformat(timespec="microseconds"),
                "timestamp": (time - _EPOCH) // timedelta(microseconds=1),
                "timestamp_desc": f"{meaning} {what}",
                "data_type": "fids:finding",
                "case": analysis.workspace.case_id,
                "finding": finding.id,
            }
            events.append(row | event)
    return pa.Table.from_pylist(sorted(events, key=lambda it: it["timestamp"]), _TIMELINE)


def export_findings(recorder: Recorder, path: Path) -> FindingExport:
    as_json = table_format(path, ".csv", ".json") == ".json"
    workspace, analysis = recorder.workspace, current_analysis(recorder.workspace)
    document = analysis.document

    def write(draft: Path) -> None:
        if as_json:
            parts = {name: part for name, part in vars(document).items() if name != "numbers"}
            incidents = _incidents(document.incidents)
            whole = {
                "case": workspace.case_id,
                **parts,
                "findings": [
                    vars(without_stand_in_dates(it)) | {"incident": incidents.get(it.id)}
                    for it in document.findings
                ],
                "reviews": analysis.reviews,
            }
            draft.write_bytes(without_controls(to_json(whole)))
        else:
            write_table(draft, [findings_table(analysis)])

    entry, _ = recorder.export(path, "findings", write, inputs=analysis.files.cite(FINDINGS))
    count = len(document.findings)
    return FindingExport(path, entry.parameters["sha256"], count, "finding", document.notes)


def export_timeline(recorder: Recorder, path: Path) -> FindingExport:
    as_lines = table_format(path, ".csv", ".jsonl") == ".jsonl"
    analysis = current_analysis(recorder.workspace)
    found, notes = analysis.document.findings, []
    if left_out := [it.id for it in found if not _has_utc_time(it)]:
        notes = [
            f"No UTC time is known for {id_ranges(left_out, 20)}, and a timeline needs one. If "
            "the exhibit has times, state what `fids analyze` asks about them with "
            "`fids evidence set`, and analyse again."
        ]
        if len(left_out) == len(found):
            raise NotPossibleError(notes[0])
    events = _timeline(analysis)

    def write(draft: Path) -> None:
        if as_lines:
            draft.write_bytes(
                without_controls(msgspec.json.Encoder().encode_lines(events.to_pylist()))
            )
        else:
            write_table(draft, [events])

    inputs, facts = analysis.files.cite(FINDINGS), {"left_out": left_out}
    entry, _ = recorder.export(path, "timeline", write, inputs=inputs, parameters=facts)
    return FindingExport(path, entry.parameters["sha256"], len(events), "event", notes)
