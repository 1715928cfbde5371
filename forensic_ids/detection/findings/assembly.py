"""One list of findings from the drafts of every step: ordered, and numbered for good."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.detection.findings.model import (
    KIND_NAMES,
    NO_ERROR_RATE,
    STRENGTHS,
    Finding,
    FindingsDocument,
    FlowRef,
    Numbered,
    Overlap,
    Traffic,
    Unexamined,
)
from forensic_ids.detection.findings.wording import counted, listed

MEMBERS = pa.schema([("finding", pa.string()), ("evidence", pa.string()), ("record", pa.int64())])

_LEAST_SHARED_MARKS = 3


@dataclass(frozen=True)
class Drafts:
    """One step's findings. Its members.parquet names each by its position, as `id` does.

    `marks` holds, for each exhibit, the least hashes of its TCP connections.
    """

    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    unexamined: list[Unexamined] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    traffic: list[Traffic] = field(default_factory=list)
    marks: dict[str, list[int]] = field(default_factory=dict)
    unlisted: int = 0


Part = tuple[Drafts, Path]
_Key = tuple[int, str]  # the part, and the draft's id in it


def assemble(
    parts: Sequence[Part],
    earlier: Sequence[Numbered],
    most_leads: int,
    references: Collection[str],
    members: Path,
) -> FindingsDocument:
    drafts = {(n, it.id): it for n, (part, _) in enumerate(parts) for it in part.findings}
    for key, it in drafts.items():
        if all(source.evidence in references for source in it.exhibits):
            drafts[key] = replace(it, in_reference=True)
    leads = [key for key, it in drafts.items() if it.kind == "anomaly"]
    sought = [drafts[key].representative for key in leads]
    holders = _holders(parts, [*sought, *(flow for old in earlier for flow in old.anchors)])

    fresh = [key for key in leads if holders[drafts[key].representative] == [key]]
    fresh.sort(key=lambda key: _importance(drafts[key]))
    for key in set(leads) - set(fresh[:most_leads]):
        del drafts[key]
    ordered = dict(sorted(drafts.items(), key=lambda pair: _importance(pair[1])))

    ids: dict[_Key, str] = {}
    for old in earlier:
        heirs = (key for flow in old.anchors for key in holders[flow] if key in ordered)
        heir = next((key for key in heirs if key not in ids and drafts[key].kind == old.kind), None)
        if heir:
            ids[heir] = old.id
    new = [key for key in ordered if key not in ids]
    ids |= {key: f"F{number:03}" for number, key in enumerate(new, len(earlier) + 1)}
    _write_members(parts, ids, members)

    every = [part for part, _ in parts]
    unexamined = [spot for part in every for spot in part.unexamined]
    overlaps = list(dict.fromkeys(overlap for part in every for overlap in part.overlaps))
    return FindingsDocument(
        findings=[replace(draft, id=ids[key]) for key, draft in ordered.items()],
        notes=list(_notes(every, unexamined, overlaps)),
        unexamined=unexamined,
        overlaps=overlaps,
        numbers=[*earlier, *(_numbered(ids[key], drafts[key]) for key in new)],
        unlisted=sum(part.unlisted for part, _ in parts),
    )


def _importance(finding: Finding) -> tuple[int, int, int, float, str]:
    weight = finding.measurements[0].value
    kinds = list(KIND_NAMES)
    tier = 2 if finding.kind == "anomaly" else int(finding.in_reference)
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
    return Numbered(number, finding.kind, list(dict.fromkeys([finding.representative, *ends])))


def _batches(parts: Sequence[Part]) -> Iterator[tuple[int, pa.RecordBatch]]:
    for number, (part, path) in enumerate(parts):
        if part.findings:
            with pq.ParquetFile(path) as table:
                yield from ((number, batch) for batch in table.iter_batches(1 << 20))


def _holders(parts: Sequence[Part], flows: Iterable[FlowRef]) -> dict[FlowRef, list[_Key]]:
    holders: dict[FlowRef, list[_Key]] = {flow: [] for flow in flows}
    records: dict[str, list[int]] = defaultdict(list)
    for flow in holders:
        records[flow.evidence].append(flow.record)
    names = pa.array(list(records), pa.string())
    keys = [place << 40 | record for place, own in enumerate(records.values()) for record in own]
    for number, batch in _batches(parts) if holders else ():
        places = pc.index_in(batch["evidence"], names).fill_null(-1).to_numpy().astype(np.int64)
        held = np.isin(places << 40 | batch["record"].to_numpy(), keys)
        for row in batch.filter(held).to_pylist():
            holders[FlowRef(row["evidence"], row["record"])].append((number, row["finding"]))
    return holders


def _write_members(parts: Sequence[Part], ids: dict[_Key, str], path: Path) -> None:
    with pq.ParquetWriter(path, MEMBERS, compression="zstd") as writer:
        for number, batch in _batches(parts):
            names = pa.array([ids.get((number, it.id)) for it in parts[number][0].findings], "str")
            finding = names.take(batch["finding"].cast(pa.int32()))
            named = pa.table([finding, batch["evidence"], batch["record"]], schema=MEMBERS)
            writer.write_table(named.filter(finding.is_valid()))


def _notes(
    parts: Sequence[Drafts], unexamined: Sequence[Unexamined], overlaps: Sequence[Overlap]
) -> Iterator[str]:
    yield f"{NO_ERROR_RATE} Traffic that raised no finding is not thereby safe."
    by_reason = defaultdict(list)
    for spot in unexamined:
        by_reason[spot.reason].append(spot.evidence)
    yield from (f"{listed(names)}: {reason}" for reason, names in by_reason.items())

    seen = [it for part in parts for it in part.traffic]
    alone = [it.evidence[0] for it in seen if it.times == "as-written" and it.host_count]
    if alone and sum(len(it.evidence) for it in seen if it.host_count) > 1:
        yield (
            f"{listed(alone)}: times are as written, so each such exhibit was examined alone. "
            "State its zone with `fids evidence set --timezone` to examine it with the others."
        )
    for overlap in overlaps[:10]:
        yield (
            f"{overlap.evidence} overlaps {overlap.other}: "
            f"{counted(overlap.repeated_flows, 'flow')} had the same hosts, ports and time as one "
            f"in {overlap.other}. Findings and the overview count such flows only there."
        )
    if len(overlaps) > 10:
        yield f"{len(overlaps) - 10:,} more overlaps were treated alike; findings.json lists them."
    if twins := _unaligned(parts, overlaps):
        yield (
            f"{listed([f'{a} with {b}' for a, b in twins])}: many connections have the same hosts "
            "and ports in both, at times that differ or cannot be compared. If they record the "
            "same traffic, it is counted twice, which can hide a beacon. Check their clocks."
        )
    yield from (note for part in parts for note in part.notes)


def _unaligned(parts: Sequence[Drafts], overlaps: Sequence[Overlap]) -> list[tuple[str, str]]:
    marks = {name: own for part in parts for name, own in part.marks.items()}
    bearers = defaultdict(list)
    for name, own in marks.items():
        for mark in own:
            bearers[mark].append(name)
    groups = Counter(tuple(names) for names in bearers.values())
    shared: Counter[tuple[str, str]] = Counter()
    for names, count in groups.items():
        shared.update(dict.fromkeys(combinations(names, 2), count))
    aligned = {name for overlap in overlaps for name in (overlap.evidence, overlap.other)}
    return [
        (a, b)
        for (a, b), count in sorted(shared.items())
        if count >= max(_LEAST_SHARED_MARKS, min(len(marks[a]), len(marks[b])) / 3)
        and not {a, b} <= aligned
    ]
