"""Which incidents and findings a report tells, lists and sets out in full.

Confirmed findings take their room before any other. A story is put into words only when the pages
are written, from findings that already have their pseudonyms.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from forensic_ids.casework.incident_facts import IncidentFacts
from forensic_ids.casework.incident_indicators import IndicatorRow
from forensic_ids.casework.reviews import Review
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import ANOMALY, Finding
from forensic_ids.findings.story import Story, story

_MOST_TOLD, _MOST_CONFIRMED_TOLD, _MOST_LISTED = 3, 5, 20
_HAPPENINGS = 12  # for all stories together, unless more findings are to have a page
_CONFIRMED_HAPPENINGS = 24
_STORY_PAGES, _FINDING_PAGES = 7, 0.75  # all stories together, and one finding set out in full
_LINES, _CHARACTERS = 62, 55  # of a page of tables, and of a line in a timeline


@dataclass(frozen=True)
class IncidentPart:
    """`told` are the findings of its story. One that is only listed has none, and no `facts`."""

    incident: Incident
    kinds: list[str]
    told: list[str]
    facts: IncidentFacts | None = None
    indicators: list[IndicatorRow] = field(default_factory=list)

    def story(self, findings: Sequence[Finding], most: int | None = None) -> Story:
        own = {it.id: it for it in findings if it.id in self.told}
        return story(self.incident, own, len(own) if most is None else most)


def dismissed(reviews: Sequence[Review]) -> set[str]:
    return {it.finding for it in reviews if (it.decision, it.state) == ("dismissed", "current")}


def of_the_case(incidents: Sequence[Incident]) -> list[Incident]:
    """Unless the examiner says so, a case is about neither the background nor the reference."""
    return [it for it in incidents if it.confirmed or not (it.background or it.in_reference)]


def incident_parts(
    incidents: Sequence[Incident], findings: Sequence[Finding], pages: int
) -> list[IncidentPart]:
    """The first incidents, in the order given. `pages` findings are to be set out in full."""
    by_id = {it.id: it for it in findings}
    confirmed = [sum(by_id[id].is_confirmed for id in it.findings) for it in incidents]
    count = max(_MOST_TOLD, min(sum(map(bool, confirmed)), _MOST_CONFIRMED_TOLD))
    leading = incidents[:count]
    firsts = list(shares(confirmed[:count], max(pages, _CONFIRMED_HAPPENINGS)))
    left = max(pages, _HAPPENINGS) - sum(firsts) if sum(firsts) == sum(confirmed) else 0
    others = shares([len(it.findings) - n for it, n in zip(leading, firsts, strict=True)], left)
    told = {
        it.id: {each.source for each in story(it, by_id, first + other).happenings}
        for it, first, other in zip(leading, firsts, others, strict=True)
    }
    return [
        IncidentPart(
            it,
            kinds=list(dict.fromkeys(by_id[id].kind for id in it.findings)),
            told=[id for id in it.findings if id in told.get(it.id, ())],
        )
        for it in incidents[:_MOST_LISTED]
    ]


def shares(wanted: Sequence[int], room: int) -> Iterator[int]:
    """Each takes what it wants, in turn, but leaves a little for those after it."""
    kept, room = max(room // 6, 1), max(room, 0)
    for place, count in enumerate(wanted):
        reserved = sum(min(it, kept) for it in wanted[place + 1 :])
        share = min(count, room, max(room - reserved, 1))
        room -= share
        yield share


def room_for_findings(parts: Sequence[IncidentPart], findings: Sequence[Finding], most: int) -> int:
    """How many can be set out in full. Stories that run over their pages take the room of some."""
    by_id = {it.id: it for it in findings}
    lines = 0
    for part in parts:
        if facts := part.facts:
            lines += 36 + sum(3 if it.machine else 1 for it in facts.parties)
            lines += 4 * (len(facts.files) + len(facts.logins)) + min(5 * len(part.told), 40)
            lines += 4 * len(part.indicators)
            words = (by_id[id].statement + by_id[id].verdict_text for id in part.told)
            lines += sum(len(it) // _CHARACTERS + 3 for it in words)
    over = math.ceil(max(lines / _LINES - _STORY_PAGES, 0) / _FINDING_PAGES)
    return max(most - over, min(most, sum(bool(it.told) for it in parts)))


def leading_events(findings: Sequence[Finding]) -> list[Finding]:
    """Those that a report can lead with. An anomaly or a reference's finding must be confirmed."""
    return [
        it
        for it in findings
        if it.is_confirmed or not (it.kind == ANOMALY or it.in_reference or it.is_dismissed)
    ]


def listed_findings(findings: Sequence[Finding], told: Collection[str], most: int) -> list[Finding]:
    """All that a story tells, then the confirmed, the dismissed and the most important others."""
    ranked = [it for it in findings if it.is_confirmed or not it.in_reference]
    gone = [it for it in ranked if it.is_dismissed]
    room_for_gone = {it.id for it in gone[: most // 5]}
    ranked.sort(key=lambda it: (it.id not in told, not it.is_confirmed, it.id not in room_for_gone))
    chosen = {it.id for it in ranked[: max(most, len(told))]}
    return [it for it in findings if it.id in chosen]


def detailed_findings(findings: Sequence[Finding], told: Collection[str], most: int) -> list[str]:
    """The confirmed, those told, the first of each kind, then the rest; or else two anomalies."""
    leads = [it for it in findings if it.kind == ANOMALY and not it.verdict]
    events = leading_events(findings)
    firsts = {(it.kind, it.background): it.id for it in reversed(events)}.values()
    events.sort(
        key=lambda it: (not it.is_confirmed, it.id not in told, it.background, it.id not in firsts)
    )

    def merits_it(it: Finding) -> bool:
        if it.is_confirmed or it.id in told:
            return True
        if it.background:
            return it.id in firsts and not told
        return it.id in firsts or it.strength != "low" or not told

    events = list(filter(merits_it, events))
    chosen = {it.id for it in [*events, *leads[: 0 if events else 2]][:most]}
    return [it.id for it in findings if it.id in chosen]
