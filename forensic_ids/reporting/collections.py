"""Sentences about a collection, as few for a thousand files as for ten."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from forensic_ids.casework.collections import CollectionResult
from forensic_ids.casework.summary import AnalysisResult, EvidenceResult
from forensic_ids.custody.collections import Collection
from forensic_ids.flows.summary import Skipped
from forensic_ids.grouping import grouped
from forensic_ids.model.records import Agreement, Excess, Judgement
from forensic_ids.reporting import sentences
from forensic_ids.wording import counted, id_ranges, listed, moment, sentence

MOST_NAMED = 8
_MOST_REMARKS = 30
_PARTICULARS = re.compile(r"\d(?:[\d,.]*\d)?|“[^”]*”")
_BRACKETED = re.compile(r"(?<= \()(\w+)(?=\))")

Naming = Callable[[Iterable[str]], str]


def alone(result: AnalysisResult) -> list[EvidenceResult]:
    """The exhibits that no collection speaks for."""
    collected = {id for it in result.collections for id in it.evidence}
    return [it for it in result.evidence if it.id not in collected]


def formats(result: CollectionResult) -> str:
    found = sorted(result.formats.items(), key=lambda it: -it[1])
    parts = [listed((f"{name} ({counted(files)})" for name, files in found), 6)]
    parts += [f"not analysed ({counted(result.not_analysed)})"] * bool(result.not_analysed)
    return "; ".join(filter(None, parts))


def span(result: CollectionResult) -> str | None:
    if not result.first:
        return None
    return f"{moment(result.first, zone=False)} to {moment(result.last)}"


def left_out(collection: Collection, most: int) -> Iterator[str]:
    for reason, names in grouped((it.reason, it.name) for it in collection.left_out).items():
        named = f": {listed(names, most)}" * any(names)
        yield f"Not added ({reason}), {counted(len(names), 'file')}{named}."


def remarks(result: CollectionResult, analysis: AnalysisResult, unread: int) -> list[str]:
    lines = []
    for kind in remarks_by_kind(result, analysis, unread):
        lines += kind[:_MOST_REMARKS]
        if more := len(kind[_MOST_REMARKS:]):
            lines.append(f"`fids analyze --json` has {counted(more, 'more such remark')}.")
    return lines


def remarks_by_kind(
    result: CollectionResult, analysis: AnalysisResult, unread: int
) -> list[list[str]]:
    """What was said of its files, each thing once. So many `unread` files are given by name."""
    collection, own = result.collection, set(result.evidence)
    evidence = [it for it in analysis.evidence if it.id in own]
    names = {it.id: it.name for it in reversed((*collection.files, *collection.members))}
    noun = "member" if collection.kind == "archive" else "file"

    def naming(exhibits: Iterable[str], most: int = MOST_NAMED) -> str:
        ids = list(dict.fromkeys(exhibits))
        named = [f"{id} ({names[id]})" for id in ids if names[id]]
        if len(ids) == len(own) > most:
            return f"all {counted(len(ids), noun)}"
        which = listed(named, most) if 0 < len(named) <= most else id_ranges(ids, most)
        return which if len(ids) == 1 else f"{counted(len(ids), noun)}, {which}"

    read = [it for it in evidence if not it.reading.declined]
    causes = [(it.id, sentence(cause)) for it in evidence if (cause := it.reading.declined)]
    notes = [
        (it.id, note) for it in evidence for note in it.reading.notes + it.reading.time_questions
    ]
    unused = [(it.id, text) for it in read if (text := sentences.not_features(it))]
    repeated = len(collection.files) - len(collection.ids)
    return [
        list(left_out(collection, unread)),
        [
            f"Not analysed, {line}"
            for line in alike(_by_one_cause(causes), partial(naming, most=unread))
        ],
        list(_skipped(evidence, naming)),
        _roles(read, noun),
        list(sentences.labels(read)),
        [line[0].upper() + line[1:] for line in alike(notes + unused, naming)],
        [f"Counted once: {counted(repeated, 'file')} with the content of another."]
        * (repeated > 0),
    ]


def _roles(read: Sequence[EvidenceResult], noun: str) -> list[str]:
    roles = grouped(((it.role, it.role_reason), it.id) for it in read)
    if len(roles) > 1 and all(role == "questioned" for role, _ in roles):
        return [f"Questioned evidence: all {counted(len(read), noun)} that could be read."]
    return [f"{role.capitalize()} ({id_ranges(ids)}): {why}." for (role, why), ids in roles.items()]


def _by_one_cause(causes: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Causes that differ only by a word in brackets, such as a log's kind, list those words."""
    split = [(id, _BRACKETED.split(text, maxsplit=1)) for id, text in causes]
    words = grouped((tuple(it[::2]), word) for _, it in split for word in it[1:2])
    joined = {rest: listed(dict.fromkeys(own), 12).join(rest) for rest, own in words.items()}
    return [(id, joined.get(tuple(it[::2]), it[0])) for id, it in split]


def alike(said: Iterable[tuple[str, str]], naming: Naming) -> Iterator[str]:
    """Sentences that differ only in their numbers and quotations are given once."""
    for like in grouped((_PARTICULARS.sub("", text), (id, text)) for id, text in said).values():
        first, text = like[0]
        example = (
            f", each with its own details. For {first}:" if len({t for _, t in like}) > 1 else ":"
        )
        yield f"{naming(id for id, _ in like)}{example} {text}"


def _skipped(evidence: Sequence[EvidenceResult], naming: Naming) -> Iterator[str]:
    by_reason: dict[tuple[str, str], list[tuple[str, Skipped]]] = grouped(
        ((it.reading.record_unit, skip.reason), (it.id, skip))
        for it in evidence
        for skip in it.reading.skipped
    )
    for (unit, reason), skips in by_reason.items():
        total, (first, skip) = sum(it.count for _, it in skips), skips[0]
        where = f"{'at' if total == 1 else 'first at'} {first}:{skip.first_record}"
        within = naming(id for id, _ in skips)
        yield f"Skipped {counted(total, unit)} in {within}, {where}: {reason.rstrip('.')}."


def judged_together(result: AnalysisResult) -> list[EvidenceResult]:
    """The evidence, with the files of a collection that one model judged summed into one."""
    homes = {id: it.collection.id for it in reversed(result.collections) for id in it.evidence}
    keys = (
        (homes.get(it.id, it.id) if it.judgement else it.id, it.model) for it in result.evidence
    )
    return [
        replace(like[0], id=id_ranges(it.id for it in like), judgement=_sum(like))
        if len(like) > 1
        else like[0]
        for like in grouped(zip(keys, result.evidence, strict=True)).values()
    ]


def _sum(evidence: Sequence[EvidenceResult]) -> Judgement:
    each = {it.id: it.judgement for it in evidence if it.judgement}
    parts, types = each.values(), Counter[str]()
    for part in parts:
        types.update(part.attack_types)
    notes = ((id, note) for id, it in each.items() for note in it.scope_notes)
    rows = grouped((row.label, row) for it in parts for row in it.agreement)
    return Judgement(
        flows=sum(it.flows for it in parts),
        learned=sum(it.learned for it in parts),
        malicious=sum(it.malicious for it in parts),
        not_flagged=sum(it.not_flagged for it in parts),
        outside_scope=sum(it.outside_scope for it in parts),
        scope_notes=list(alike(notes, id_ranges)),
        attack_types=dict(types),
        unnamed=sum(it.unnamed for it in parts),
        agreement=[
            Agreement(
                label,
                sum(it.malicious for it in like),
                sum(it.not_flagged for it in like),
                sum(it.outside_scope for it in like),
            )
            for label, like in rows.items()
        ],
        excess=Excess.of_all([it.excess for it in parts if it.excess]),
    )
