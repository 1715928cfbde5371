"""Making one finding of several events: those that one source repeated, or two rules found."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from forensic_ids.detectors.detector import Detector
from forensic_ids.findings.events import Event, Parties
from forensic_ids.findings.records import STRENGTHS
from forensic_ids.traffic.store import Store


def weakness(event: Event) -> int:
    return (*STRENGTHS, None).index(event.strength)


def by_source(
    store: Store,
    events: Iterable[tuple[int | None, Event]],
    noun: str,
    headline: Callable[[int, Parties], str],
) -> list[Event]:
    """Of (source, event), join each source's events of medium strength or more, in `found` too.

    `headline` is given their number.
    """
    kept, groups = [], defaultdict(list)
    renumbered: dict[int, int] = {}
    for source, event in events:
        if source is None or event.strength in ("low", None):
            kept.append(event)
        else:
            groups[source].append(event)
    for group in groups.values():
        chief = min(group, key=lambda it: (weakness(it), -it.measurements[0].value))
        if len(group) > 1:
            renumbered |= {it.number: chief.number for it in group}
            remark = f"The measurements are those of the strongest {noun} alone."
            chief = replace(
                chief, headline=partial(headline, len(group)), remarks=[remark, *chief.remarks]
            )
        kept.append(chief)
    if renumbered:
        store.put("renumbered", former=renumbered, chief=renumbered.values())
        store.run("UPDATE found SET event = chief FROM renumbered WHERE event = former")
    return sorted(kept, key=lambda it: it.number)


def without_covered(
    store: Store, events: list[Event], rules: Mapping[str, Detector]
) -> list[Event]:
    """Apply each rule's `covered_by` to the events of `member`, which are numbered by position."""
    kept = dict(enumerate(events))
    for kind, rule in rules.items():
        if not rule.covered_by:
            continue
        other, strongest = rule.covered_by
        own = [
            it for it in events if it.kind == kind and weakness(it) >= STRENGTHS.index(strongest)
        ]
        covering = [it for it in events if it.kind == other]
        if not (own and covering):
            continue
        remark = (
            f"Some or all of these connections also meet the rule for {rule.sought}. They are "
            "not listed again under that rule."
        )
        for number, cover in _held_whole(store, own, covering):
            if number in kept and weakness(events[cover]) <= weakness(events[number]):
                del kept[number]
                kept[cover] = replace(events[cover], remarks=[*events[cover].remarks, remark])
    return list(kept.values())


def _held_whole(store: Store, parts: list[Event], wholes: list[Event]) -> list[tuple[int, int]]:
    """The numbers of each of `parts`, and of each of `wholes` that has all its connections."""
    store.put("part_event", event=(it.number for it in parts))
    store.put("whole_event", event=(it.number for it in wholes))
    return store.rows("""
        SELECT a.event, b.event FROM (
            SELECT event, id, count(DISTINCT id) OVER (PARTITION BY event) AS total
            FROM member SEMI JOIN part_event USING (event)
        ) a JOIN (FROM member SEMI JOIN whole_event USING (event)) b USING (id)
        GROUP BY a.event, b.event, total HAVING count(DISTINCT id) = total ORDER BY 1, 2""")
