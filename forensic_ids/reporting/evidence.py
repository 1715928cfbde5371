"""The exhibits as a report sets them out: a few by themselves, and any others together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from forensic_ids.casework.collections import CollectionResult, summed
from forensic_ids.casework.summary import EvidenceResult
from forensic_ids.custody.collections import CollectedFile, Collection, digest
from forensic_ids.reporting import sentences
from forensic_ids.reporting.collections import remarks_by_kind
from forensic_ids.reporting.model import ExhibitPart, Report
from forensic_ids.reporting.room import in_turns, shortened
from forensic_ids.wording import id_ranges

_MOST_ITEMS, _ITEMS_BESIDE_THE_REST = 9, 4
_MOST_FILES, _MOST_UNREAD = 20, 4
_ROOM, _COST_OF_A_REMARK = 6000, 50  # in characters: about a page and a half
_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z`])")
_ADVICE = re.compile(
    r"(Add|Choose|Convert|Export|Give|If you|Map|Name|Raise|State|To) "
    r".*(case\.toml|conn\.log|`| --[a-z])|`fids "
)


@dataclass(frozen=True)
class Item:
    """One exhibit, a collection, or with no `id` all that is not set out by itself.

    An archive is both an `exhibit` and a `group`. `files` is empty where they are too many.
    """

    id: str
    name: str
    held: list[ExhibitPart]
    exhibit: ExhibitPart | None = None
    result: EvidenceResult | None = None
    group: CollectionResult | None = None
    files: list[CollectedFile] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    more_remarks: int = 0

    @property
    def keeping(self) -> str:
        held = self.held
        kept = [it for it in held if not it.disposed]
        matched = [it for it in held if it.acquisition_hash_matched]
        unmatched = [it for it in held if not it.acquisition_hash_matched]
        ways = {
            "As a read-only copy in the case": [it for it in kept if not it.in_place],
            "Registered where it lies, outside the case": [it for it in kept if it.in_place],
            "Disposed of": [it for it in held if it.disposed],
            "It matched the acquisition hash that was given": matched,
            "No acquisition hash was given to compare it with": unmatched,
        }
        return " ".join(
            f"{way}." if len(some) == len(held) else f"{way}: {id_ranges(it.id for it in some)}."
            for way, some in ways.items()
            if some
        )


def evidence_items(report: Report) -> list[Item]:
    items = list(_items(report))
    if len(items) > _MOST_ITEMS:
        items = _leading_and_the_rest(items, report)
    said = [_remarks(it, report) for it in items]
    kinds = [[for_a_reader(line) for line in kind] for own in said for kind in own]
    chosen = iter(in_turns(kinds, _ROOM, lambda line: _COST_OF_A_REMARK + len(line)))
    finished, room = [], _MOST_FILES
    for item, own in zip(items, said, strict=True):
        files = item.group.collection.files + item.group.collection.members if item.group else []
        files = files if len(files) <= room else []
        room -= len(files)
        lines = [line for _ in own for line in next(chosen)]
        more = sum(map(len, own)) - len(lines)
        finished.append(replace(item, files=files, remarks=lines, more_remarks=more))
    return finished


def for_a_reader(text: str) -> str:
    """Without the sentences that tell the examiner what to do next."""
    told = " ".join(it for it in _SENTENCE.split(text) if not _ADVICE.match(it))
    return shortened(told.replace("with `fids label`", "by the examiner"))


def remarks_on(result: EvidenceResult) -> list[str]:
    """What was noted on reading one file."""
    reading, unused = result.reading, sentences.not_features(result)
    noted = [*sentences.skipped(reading), *reading.notes, *reading.time_questions]
    return [*noted, *sentences.labels([result]), *filter(None, [unused])]


def _items(report: Report) -> Iterator[Item]:
    """In the order of their first exhibits."""
    results = {it.id: it for it in report.analysis.evidence}
    groups = {it.collection.id: it for it in report.analysis.collections if it.collection.files}
    held = {it.id: it for it in report.exhibits}
    begun: dict[str, list[Item]] = {}
    for id, group in groups.items():
        if (collection := group.collection).kind != "archive":
            name = "Files from " * bool(collection.name and collection.kind == "files")
            own = [held[it] for it in collection.ids]
            item = Item(id, name + collection.name, own, group=group)
            begun.setdefault(own[0].id, []).append(item)
    for id, it in held.items():
        if it.stands_alone:
            yield Item(id, it.name, [it], it, results.get(id), groups.get(id))
        yield from begun.get(id, [])


def _leading_and_the_rest(items: Sequence[Item], report: Report) -> list[Item]:
    """Those behind the most important findings lead, and then those with the most files."""
    behind = (source.evidence for it in report.analysis.findings for source in it.exhibits)
    ranks = {id: at for at, id in enumerate(dict.fromkeys(it.partition(".")[0] for it in behind))}
    ranked = sorted(
        items, key=lambda it: (min(ranks.get(e.id, len(ranks)) for e in it.held), -len(it.held))
    )
    leading = {it.id for it in ranked[:_ITEMS_BESIDE_THE_REST]}
    shown = [it for it in items if it.id in leading]
    covered = {exhibit.id for it in shown for exhibit in it.held}
    if not (rest := [it for it in report.exhibits if it.id not in covered]):
        return shown
    groups = [it.group.collection for it in items if it.group and it.id not in leading]
    inside = (file for it in groups for file in (*it.files, *it.members) if "." in file.id)
    members = {it.id: it for it in inside if it.id.partition(".")[0] not in covered}
    files = [CollectedFile(it.id, it.name, it.size, it.sha256) for it in rest]
    size, left_out = sum(it.size for it in files), [file for it in groups for file in it.left_out]
    whole = Collection("", "files", "", size, digest(files), files, [*members.values()], left_out)
    readings = {it.id: it.reading for it in report.analysis.evidence}
    return [*shown, Item("", "The other exhibits", rest, group=summed(whole, readings, None))]


def _remarks(item: Item, report: Report) -> list[list[str]]:
    if item.group:
        return remarks_by_kind(item.group, report.analysis, _MOST_UNREAD)
    return [remarks_on(item.result)] if item.result else []
