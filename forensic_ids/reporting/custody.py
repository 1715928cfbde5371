"""The chain of custody as one table of bounded length."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forensic_ids.custody.collections import in_brief
from forensic_ids.custody.history import CustodyEvent
from forensic_ids.grouping import grouped
from forensic_ids.reporting.room import ends_first, in_turns, shortened
from forensic_ids.wording import counted, listed, moment

_ROOM, _COST_OF_A_ROW = 9000, 120  # in characters: under three pages
_SAID_ELSEWHERE = ("id", "size", "md5", "sha1", "exhibits")
_ONLY_A_DEFAULT = "content by default"  # it would be taken for the setting that was used
_LABELS = {
    "sha256": "SHA-256",
    "sha1": "SHA-1",
    "md5": "MD5",
    "id": "case",
    "modified": "file last changed",
    "original path": "taken from",
    "original folder": "taken from the folder",
    "in place": "kept outside the case",
    "corrects": "corrects entry",
}


@dataclass(frozen=True)
class CustodyTable:
    """`rest` counts the events that have no row, by their kind."""

    rows: list[tuple[CustodyEvent, str]]
    rest: str


def custody_table(events: Sequence[CustodyEvent]) -> CustodyTable:
    """All the events if they fit, or else half as many: the earliest and latest of each kind."""
    joint = in_brief(events, {id for it in events for id in it.exhibits})
    kinds = grouped((it.action, it) for it in joint).values()
    room = _ROOM if sum(map(_cost, joint)) <= _ROOM else _ROOM // 2
    chosen = in_turns([ends_first(it) for it in kinds], room, _cost)
    shown = {it.seq: it for some in chosen for it in some}
    rest = Counter(it.summary for it in joint if it.seq not in shown)
    return CustodyTable(
        [(shown[seq], _told(shown[seq])) for seq in sorted(shown)],
        listed((f"{counted(count)} marked “{kind}”" for kind, count in rest.items()), len(rest)),
    )


def particulars(event: CustodyEvent, but: Sequence[str] = ()) -> Iterator[str]:
    for label, text in event.details.items():
        if label not in (*but, _ONLY_A_DEFAULT) and (text or label != "left out"):
            plain = _LABELS.get(label, label)
            text = moment(text) if label == "modified" else text
            text = counted(int(text), "byte") if label == "size" and text.isdecimal() else text
            yield f"{plain[:1].upper()}{plain[1:]}: {text}"


def _told(event: CustodyEvent) -> str:
    lines = particulars(event, _SAID_ELSEWHERE if event.exhibits else ())
    told = "\n".join(" ".join(it.split()) for it in lines)
    return shortened(told.removeprefix(f"{event.summary}: "))


def _cost(event: CustodyEvent) -> int:
    return _COST_OF_A_ROW + len(_told(event))
