"""What limits the findings of an analysis, in whole sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from forensic_ids.findings.document import Drafts, Unexamined
from forensic_ids.findings.records import OF_THE_RULES
from forensic_ids.grouping import grouped
from forensic_ids.traffic.records import Assembly, Overlap
from forensic_ids.wording import counted, id_ranges, listed, size

_LEAST_SHARED_MARKS = 3
_OVERLAPS_NAMED = 5


def assembly_notes(assembly: Assembly) -> Iterator[str]:
    if assembly.joined:
        yield (
            f"{id_ranges(assembly.evidence, 6)}: {counted(assembly.flows, 'flow')} make up "
            f"{counted(assembly.connections, 'connection')}. Findings of the rules and the "
            "overview count each connection once."
        )
    largest = sorted(assembly.overlaps, key=lambda it: -it.repeated_flows)
    for it in largest[:_OVERLAPS_NAMED]:
        amounts = (it.packets and counted(it.packets, "packet"), it.bytes and size(it.bytes))
        held = f" ({listed(filter(None, amounts))})" if any(amounts) else ""
        where = "it also" if it.other == it.evidence else it.other
        yield (
            f"{it.evidence}: {counted(it.repeated_flows, 'flow')}{held} set aside, since {where} "
            "holds an equal or fuller record of the same connections."
        )
    if rest := largest[_OVERLAPS_NAMED:]:
        yield (
            f"{id_ranges(dict.fromkeys(it.evidence for it in rest), 6)}: "
            f"{counted(sum(it.repeated_flows for it in rest), 'further flow')} set aside likewise."
        )


def limiting_notes(
    parts: Sequence[Drafts], unexamined: Sequence[Unexamined], overlaps: Sequence[Overlap]
) -> Iterator[str]:
    yield f"{OF_THE_RULES} Traffic that raised no finding is not thereby safe."
    by_reason = grouped((spot.reason, spot.evidence) for spot in unexamined)
    yield from (f"{id_ranges(names, 6)}: {reason}" for reason, names in by_reason.items())

    seen = [it for part in parts for it in part.traffic]
    alone = [it.evidence[0] for it in seen if it.times == "as-written" and it.host_count]
    if alone and sum(len(it.evidence) for it in seen if it.host_count) > 1:
        yield (
            f"{id_ranges(alone, 6)}: times are as written, so each such exhibit was examined "
            "alone. State its zone with `fids evidence set --timezone` to examine it with the "
            "others."
        )
    if twins := _unaligned(parts, overlaps):
        yield (
            f"{listed([f'{a} with {b}' for a, b in twins], 6)}: many connections have the same "
            "hosts and ports in both, at times that differ or cannot be compared. If they record "
            "the same traffic, it is counted twice, which can hide a beacon. Check their clocks."
        )
    yield from (note for part in parts for note in part.notes)


def _unaligned(parts: Sequence[Drafts], overlaps: Sequence[Overlap]) -> list[tuple[str, str]]:
    marks = {name: own for part in parts for name, own in part.marks.items()}
    roles = {name: it.role for part in parts for it in part.traffic for name in it.evidence}
    bearers = grouped(((roles.get(it), mark), it) for it, own in marks.items() for mark in own)
    shared = Counter(pair for names in bearers.values() for pair in pairwise(names))
    aligned = {name for overlap in overlaps for name in (overlap.evidence, overlap.other)}
    return [
        (a, b)
        for (a, b), count in sorted(shared.items())
        if count >= max(_LEAST_SHARED_MARKS, min(len(marks[a]), len(marks[b])) / 3)
        and not {a, b} <= aligned
    ]
