"""The indicators of the confirmed findings, as CSV or as a STIX 2.1 bundle."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.basis import recorded_basis
from forensic_ids.custody.recorder import Recorder
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.documents import to_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.exports.results import FindingExport
from forensic_ids.exports.tables import table_format, write_table
from forensic_ids.findings.indicators import (
    UNCLEAR,
    Role,
    gives_only_some,
    indicators_of,
    role_of,
    spares_callers,
)
from forensic_ids.findings.records import Finding
from forensic_ids.flows.indicators import Indicator
from forensic_ids.grouping import grouped
from forensic_ids.wording import id_ranges

_UTC = pa.timestamp("us", "UTC")
_TABLE = pa.schema(
    {
        **dict.fromkeys(("type", "value", "description", "findings"), pa.string()),
        **dict.fromkeys(("first", "last"), _UTC),
        "case": pa.string(),
    }
)
_PATHS = {
    "domain": "domain-name:value",
    "url": "url:value",
    "md5": "file:hashes.MD5",
    "sha1": "file:hashes.'SHA-1'",
    "sha256": "file:hashes.'SHA-256'",
    # STIX has no object for a client's fingerprint.
    "ja3": "x-tls-client:ja3",
    "ja4": "x-tls-client:ja4",
}


def export_indicators(recorder: Recorder, path: Path) -> FindingExport:
    as_stix = table_format(path, ".csv", ".json") == ".json"
    workspace, analysis = recorder.workspace, current_analysis(recorder.workspace)
    confirmed = [it for it in analysis.document.findings if it.is_confirmed]
    if not confirmed:
        raise NotPossibleError(
            "No finding is confirmed, and only confirmed ones give indicators. Confirm one with "
            "`fids review`, or record your own with `fids finding add`."
        )
    known = recorded_basis(workspace, analysis.entry).settings.network.domains
    found = grouped((it, finding) for finding in confirmed for it in indicators_of(finding, known))
    giving = {it.id for own in found.values() for it in own}
    spared = [it.id for it in confirmed if spares_callers(it)]
    barren = [it.id for it in confirmed if it.id not in giving and not spares_callers(it)]
    why = (
        f"{id_ranges(barren)} gave no indicator. Inside hosts, resolvers, proxies, the targets of "
        "attacks and well-known domains are never exported. If the inside hosts have public "
        "addresses, state them as `inside` under [network] in case.toml."
    )
    notes = [why] * bool(barren)
    if spared:
        notes.append(
            f"In {id_ranges(spared)}, an outside client connected to an inside server. In such a "
            "finding the client may be the victim, so its address was not exported. If it was the "
            "attacker, give the finding the attack's kind with `fids review --set-kind`."
        )
    if cut := [it.id for it in confirmed if it.id in giving and gives_only_some(it)]:
        notes.append(
            f"The records behind {id_ranges(cut)} hold more addresses, names, URLs or hashes than "
            "a finding keeps, so only the first were exported. `fids query` can list the rest."
        )

    def write(draft: Path) -> None:
        rows = [_row(it, own, workspace.case_id) for it, own in found.items()]
        if as_stix:
            draft.write_bytes(to_json(_bundle(analysis, rows, found)))
        else:
            write_table(draft, [pa.Table.from_pylist(rows, _TABLE)])

    entry, _ = recorder.export(path, "indicators", write, inputs=analysis.files.cite(FINDINGS))
    sha256 = entry.parameters["sha256"]
    return FindingExport(path, sha256, len(found), "indicator", notes)


def _row(indicator: Indicator, findings: Sequence[Finding], case: str) -> dict[str, Any]:
    """The description names no inside host, since the file is meant for others."""
    timed = (it for it in findings if it.times == "utc")
    times = [time for it in timed for time in (it.first, it.last) if time]
    return {
        "type": indicator.type,
        "value": indicator.value,
        "description": "; ".join(dict.fromkeys(_described(indicator, it) for it in findings)),
        "findings": " ".join(it.id for it in findings),
        "first": min(times, default=None),
        "last": max(times, default=None),
        "case": case,
    }


def _role(indicator: Indicator, finding: Finding) -> Role | None:
    return role_of(indicator.address, finding) if indicator.address else None


def _described(indicator: Indicator, finding: Finding) -> str:
    role = _role(indicator, finding)
    return KIND_NAMES[finding.kind] + f" (the {role})" * bool(role)


def _bundle(
    analysis: Analysis, rows: list[dict[str, Any]], found: dict[Indicator, list[Finding]]
) -> dict[str, Any]:
    """The same case gives an indicator the same id, and a later review a later version of it."""
    opening = analysis.workspace.entries()[0]

    def id_of(type: str, name: str) -> str:
        # STIX asks for the form of a random UUID.
        digest = uuid.uuid5(uuid.UUID(opening.case_uid), name).bytes
        return f"{type}--{uuid.UUID(bytes=digest, version=4)}"

    objects = []
    for row, (indicator, own) in zip(rows, found.items(), strict=True):
        is_unclear = all(_role(indicator, it) == UNCLEAR for it in own)
        pattern = _pattern(row["type"], row["value"])
        reviewed = max(analysis.entry.time, *(it.verdict.time for it in own if it.verdict))
        objects.append(
            {
                "type": "indicator",
                "spec_version": "2.1",
                "id": id_of("indicator", pattern),
                "created": _stamp(opening.time),
                "modified": _stamp(max(reviewed, opening.time)),
                "name": row["value"],
                "description": f"{row['description']}: {row['findings']} of case {row['case']}",
                "indicator_types": ["unknown" if is_unclear else "malicious-activity"],
                "pattern": pattern,
                "pattern_type": "stix",
                "valid_from": _stamp(row["first"] or reviewed),
            }
        )
    bundle: dict[str, Any] = {"type": "bundle", "id": id_of("bundle", to_json(objects).decode())}
    return bundle | {"objects": objects} if objects else bundle  # STIX allows no empty list


def _pattern(type: str, value: str) -> str:
    path = _PATHS.get(type) or f"ipv{6 if ':' in value else 4}-addr:value"
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"[{path} = '{escaped}']"


def _stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
