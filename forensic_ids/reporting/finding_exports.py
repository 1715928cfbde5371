"""Findings as a table, as a timeline for Timesketch, and as their own packets."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.detection.findings.model import KIND_NAMES, Finding
from forensic_ids.documents import without_controls
from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Integers
from forensic_ids.flows.table import CORE
from forensic_ids.pipeline.reviews import Review
from forensic_ids.reporting.tables import write_table

_TEXT, _COUNT, _UTC = pa.string(), pa.int64(), pa.timestamp("us", "UTC")
_COMMON = {
    **dict.fromkeys(("kind", "strength", "src_ip", "dst_ip"), _TEXT),
    **dict.fromkeys(("dst_port", "protocol", "flows"), _COUNT),
    **dict.fromkeys(("technique", "attack_type", "evidence", "review", "digest"), _TEXT),
}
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
    }
)
_TIMELINE = pa.schema(
    {
        **dict.fromkeys(("message", "datetime"), _TEXT),
        "timestamp": _COUNT,
        **dict.fromkeys(("timestamp_desc", "data_type", "case", "finding"), _TEXT),
        **_COMMON,
    }
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PCAP_HEADER = 24


def _row(finding: Finding, review: Review | None) -> dict[str, Any]:
    row: dict[str, Any] = vars(finding) | {
        "technique": finding.technique and finding.technique.id,
        "evidence": " ".join(source.evidence for source in finding.exhibits),
        "representative": f"{finding.representative.evidence}:{finding.representative.record}",
        "measurements": "; ".join(
            f"{it.name}: {it.value_text}" + (f" [{it.threshold_text}]" if it.thresholds else "")
            for it in finding.measurements
        ),
        "remarks": " ".join(finding.remarks),
        "innocent_explanations": " ".join(finding.innocent_explanations),
    }
    if finding.times != "utc":
        for end in ("first", "last"):
            row |= {end: None, f"{end}_as_written": row[f"{end}_written"]}
    if len(finding.volumes) == 1:  # bytes on different bases have no sum
        row |= vars(finding.volumes[0]) | {"byte_basis": finding.volumes[0].basis}
    if review:
        stale = "" if review.state == "current" else " before the finding changed"
        row |= {"review": review.decision + stale, "review_note": review.note}
    return row


def findings_table(findings: Sequence[Finding], reviews: Mapping[str, Review]) -> pa.Table:
    return pa.Table.from_pylist([_row(it, reviews.get(it.id)) for it in findings], _FINDINGS)


def has_utc_time(finding: Finding) -> bool:
    return finding.times == "utc" and finding.first is not None


def timeline(case: str, findings: Sequence[Finding], reviews: Mapping[str, Review]) -> pa.Table:
    """An event for each finding's first flow, and one for its last. All must have a UTC time."""
    events: list[dict[str, Any]] = []
    for finding in findings:
        name = f"{KIND_NAMES[finding.kind]}, {finding.strength} strength"
        row = _row(finding, reviews.get(finding.id))
        reviewed = f" Review: {row['review']}." if "review" in row else ""
        for time, meaning in {finding.last: "Last flow", finding.first: "First flow"}.items():
            assert time
            event = {
                "message": f"{finding.id} ({name}): {finding.headline}{reviewed}",
                "datetime": time.isoformat(timespec="microseconds"),
                "timestamp": (time - _EPOCH) // timedelta(microseconds=1),
                "timestamp_desc": f"{meaning} began",
                "data_type": "fids:finding",
                "case": case,
                "finding": finding.id,
            }
            events.append(row | event)
    return pa.Table.from_pylist(sorted(events, key=lambda it: it["timestamp"]), _TIMELINE)


def write_rows(path: Path, table: pa.Table) -> None:
    if path.suffix.lower() == ".jsonl":
        path.write_bytes(without_controls(msgspec.json.Encoder().encode_lines(table.to_pylist())))
    else:
        write_table(path, [table])


def member_records(members: Path, finding: str, evidence: str) -> Integers:
    wanted = [("finding", "=", finding), ("evidence", "=", evidence)]
    records: Integers = pq.read_table(members, filters=wanted)["record"].to_numpy()
    return records


def flows_table(members: Path, finding: str, tables: Mapping[str, Path]) -> pa.Table:
    parts = []
    for evidence, path in tables.items():
        wanted = pc.field("record").isin(member_records(members, finding, evidence))
        flows = pq.read_table(path, columns=CORE.names, filters=wanted)
        parts.append(flows.add_column(0, "evidence", pa.repeat(evidence, len(flows))))
    return pa.concat_tables(parts)


def write_packets(path: Path, captures: Sequence[tuple[Path, Integers]]) -> int:
    """Cut the flows out of each capture, in its own format, and join the cuts end to end."""
    from forensic_ids.flows.capture.tracing import cut_packets

    (source, records), *others = captures
    packets = cut_packets(source, path, records)
    with path.open("rb") as first:
        header = first.read(_PCAP_HEADER)
    for number, (source, records) in enumerate(others):
        part = path.with_name(f"{number}-{path.name}")
        packets += cut_packets(source, part, records)
        with part.open("rb") as cut, path.open("ab") as whole:
            own = cut.read(_PCAP_HEADER)
            if own[:4] == header[:4] == b"\n\r\r\n":  # a pcapng file may hold many sections
                cut.seek(0)
            elif own != header:
                raise NotPossibleError(
                    "The finding lies in captures of different formats, which one file cannot "
                    "hold unchanged. Export each with --evidence."
                )
            shutil.copyfileobj(cut, whole)
        part.unlink()
    return packets
