"""One list of findings from the drafts of every step: ordered, and numbered for good."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.findings.agreement import Key, Part, with_agreement
from forensic_ids.findings.describe import MEMBER_SCHEMA
from forensic_ids.findings.document import FindingsDocument, Incident, Numbered
from forensic_ids.findings.incidents import incidents_of
from forensic_ids.findings.notes import limiting_notes
from forensic_ids.findings.records import ANOMALY, EXAMINER, STRENGTHS, Finding
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import RECORD_BITS


def one_list(
    parts: Sequence[Part],
    earlier: Sequence[Numbered],
    most_leads: int,
    references: Collection[str],
    kinds: Sequence[str],
    members: Path,
    scratch: Path,
) -> FindingsDocument:
    """`kinds` lists every kind of finding, the most important first."""
    drafts = with_agreement(parts, scratch)
    for key, it in drafts.items():
        if all(source.evidence in references for source in it.exhibits):
            drafts[key] = replace(it, in_reference=True)
    leads = [key for key, it in drafts.items() if it.kind == ANOMALY]
    sought = [drafts[key].representative for key in leads]
    holders = _holders(parts, [*sought, *(flow for old in earlier for flow in old.anchors)])

    def is_fresh(lead: Key) -> bool:
        others = (drafts.get(it) for it in holders[drafts[lead].representative] if it != lead)
        return all(it and it.kind == EXAMINER for it in others)

    fresh = list(filter(is_fresh, leads))
    fresh.sort(key=lambda key: _importance(drafts[key], kinds))
    for key in set(leads) - set(fresh[:most_leads]):
        del drafts[key]
    ordered, incidents = _in_order(drafts, kinds)

    ids: dict[Key, str] = {}
    for old in earlier:
        heirs = (key for flow in old.anchors for key in holders[flow] if key in ordered)
        alike = (it for it in heirs if (drafts[it].kind, drafts[it].subject) == old.identity)
        if heir := next((key for key in alike if key not in ids), None):
            ids[heir] = old.id
    new = [key for key in ordered if key not in ids]
    ids |= {key: f"F{number:03}" for number, key in enumerate(new, len(earlier) + 1)}
    _write_members(parts, ids, members)

    every = [part for part, _ in parts]
    unexamined = [spot for part in every for spot in part.unexamined]
    overlaps = list(dict.fromkeys(overlap for part in every for overlap in part.overlaps))
    findings = [replace(draft, id=ids[key]) for key, draft in ordered.items()]
    renamed = {draft.id: ids[key] for key, draft in ordered.items()}
    return FindingsDocument(
        findings=findings,
        notes=list(limiting_notes(every, unexamined, overlaps)),
        unexamined=unexamined,
        overlaps=overlaps,
        numbers=[*earlier, *(_numbered(ids[key], drafts[key]) for key in new)],
        unlisted=sum(part.unlisted for part, _ in parts),
        incidents=[_renamed(it, renamed) for it in incidents],
        background=sorted(
            (it for part in every for it in part.background), key=lambda it: -it.connections
        ),
        talkers=sorted(
            (it for part in every for it in part.talkers), key=lambda it: -it.host.flows
        ),
    )


def _in_order(
    drafts: dict[Key, Finding], kinds: Sequence[str]
) -> tuple[dict[Key, Finding], list[Incident]]:
    """Of equally strong findings, those of a more important incident come first.

    Each gets an id that is its own among all parts, by which the incidents name it.
    """
    keys = sorted(drafts, key=lambda key: _importance(drafts[key], kinds))
    named = {key: replace(drafts[key], id=str(n)) for n, key in enumerate(keys)}
    incidents = incidents_of(list(named.values()))
    ranks = {keys[int(n)]: rank for rank, it in enumerate(incidents) for n in it.findings}
    keys.sort(key=lambda key: (_importance(drafts[key], kinds)[:2], ranks.get(key, len(incidents))))
    return {key: named[key] for key in keys}, incidents


def _renamed(incident: Incident, ids: dict[str, str]) -> Incident:
    findings, leads = ([ids[it] for it in own] for own in (incident.findings, incident.leads))
    return replace(incident, findings=findings, leads=leads)


def _importance(finding: Finding, kinds: Sequence[str]) -> tuple[int, int, int, float, str]:
    weight = finding.measurements[0].value
    tier = 4 if finding.kind == ANOMALY else 2 * finding.in_reference + finding.background
    return (
        tier,
        STRENGTHS.index(finding.strength),
        kinds.index(finding.kind),
        -weight,
        finding.digest,
    )


def _numbered(number: str, finding: Finding) -> Numbered:
    source = finding.exhibits[0]
    ends = [FlowRef(source.evidence, it) for it in (source.first_record, source.last_record)]
    anchors = list(dict.fromkeys([finding.representative, *ends]))
    return Numbered(number, finding.kind, anchors, finding.subject)


def _batches(parts: Sequence[Part]) -> Iterator[tuple[int, pa.RecordBatch]]:
    for number, (part, path) in enumerate(parts):
        if part.findings:
            with pq.ParquetFile(path) as table:
                yield from ((number, batch) for batch in table.iter_batches(1 << 20))


def _holders(parts: Sequence[Part], flows: Iterable[FlowRef]) -> dict[FlowRef, list[Key]]:
    holders: dict[FlowRef, list[Key]] = {flow: [] for flow in flows}
    places_of = {name: n for n, name in enumerate(dict.fromkeys(it.evidence for it in holders))}
    names = pa.array(list(places_of), pa.string())
    keys = [places_of[flow.evidence] << RECORD_BITS | flow.record for flow in holders]
    for number, batch in _batches(parts) if holders else ():
        places = pc.index_in(batch["evidence"], names).fill_null(-1).to_numpy().astype(np.int64)
        held = np.isin(places << RECORD_BITS | batch["record"].to_numpy(), keys)
        for row in batch.filter(held).to_pylist():
            holders[FlowRef(row["evidence"], row["record"])].append((number, row["finding"]))
    return holders


def _write_members(parts: Sequence[Part], ids: dict[Key, str], path: Path) -> None:
    with pq.ParquetWriter(path, MEMBER_SCHEMA, compression="zstd") as writer:
        for number, batch in _batches(parts):
            names = pa.array([ids.get((number, it.id)) for it in parts[number][0].findings], "str")
            finding = names.take(batch["finding"].cast(pa.int32()))
            named = pa.table([finding, batch["evidence"], batch["record"]], schema=MEMBER_SCHEMA)
            writer.write_table(named.filter(finding.is_valid()))
