"""The timeline of an incident, and that of the whole case, which only the HTML has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from forensic_ids.casework.linked_content import place_of
from forensic_ids.findings.records import Finding
from forensic_ids.findings.story import Happening
from forensic_ids.flows.content import DOWNLOAD, UPLOAD
from forensic_ids.reporting.incidents import IncidentPart
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.records.saying import OUTCOMES, protocol_title
from forensic_ids.traffic.highlight_records import Attempts, Carried
from forensic_ids.wording import account, counted, defanged, quoted, source_time

_MOST_CONTENT = 6


@dataclass(frozen=True)
class TimelineRow:
    """A finding, or else a login or file of an incident.

    `hosts` are the addresses and names that it is found by. `clock` is an exhibit with its own.
    """

    at: datetime | None
    time: str | None
    hosts: list[str]
    clock: str = ""
    finding: Finding | None = None
    incident: str = ""
    topic: str = ""
    sentence: str = ""
    place: str = ""


@dataclass(frozen=True)
class Timeline:
    """`left_out` counts findings with no row, and `cut` those whose row lacks some addresses."""

    rows: list[TimelineRow]
    left_out: int
    cut: int


def case_timeline(report: Report) -> Timeline:
    """One exhibit's own clock is never set against another."""
    findings = [
        it for it in (*report.analysis.findings, *report.trails.further) if not it.is_dismissed
    ]
    content = {
        (it.place, it.sentence): it
        for part in report.told
        for it in _of_content(part, _content(part))
    }
    rows = [*map(_of_finding, findings), *content.values()]
    rows.sort(key=lambda it: (it.clock, (0, it.at) if it.at else (1,)))
    cut = sum(
        max(it.source_count, it.destination_count) >= len(it.addresses) > 2 for it in findings
    )
    return Timeline(rows, report.trails.left_out, cut)


def incident_timeline(part: IncidentPart, story: Sequence[Happening]) -> list[Happening]:
    """The story, with the accepted logins and the moved files that came after its beginning.

    Times in UTC are all written alike, so their texts sort in order of time.
    """
    if not all(it.time and it.time.endswith("UTC") for it in story):
        return list(story)
    telling = [it for it in _content(part) if _is_telling(it)]
    rows = [it for it in _of_content(part, telling) if str(it.time) >= str(story[0].time) and it.at]
    added = [Happening(it.time, it.topic, it.sentence, it.place) for it in rows[:_MOST_CONTENT]]
    return sorted([*story, *added], key=lambda it: str(it.time))


def _is_telling(it: Attempts | Carried) -> bool:
    if isinstance(it, Attempts):
        return bool(it.success)
    is_of_the_web = it.protocol == "http" and it.sort in ("web", "other")
    return not is_of_the_web or (it.direction == UPLOAD and it.name is not None)


def _keys(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys("_".join(defanged(it).lower().split()) for it in texts if it))


def _of_finding(it: Finding) -> TimelineRow:
    ends = (*it.leading_sources, *it.leading_destinations)
    return TimelineRow(
        it.first,
        source_time(it.first, it.first_written),
        _keys([*it.addresses, *it.names, *(text for end in ends for text in (end.ip, end.name))]),
        clock=it.exhibits[0].evidence if it.times == "as-written" else "",
        finding=it,
    )


def _content(part: IncidentPart) -> list[Attempts | Carried]:
    return [*part.facts.logins, *part.facts.files] if part.facts else []


def _of_content(part: IncidentPart, rows: Sequence[Attempts | Carried]) -> Iterator[TimelineRow]:
    names = {it.host.ip: it.host.name for it in part.facts.parties} if part.facts else {}
    for row in rows:
        it = row.first
        topic, said = ("Login", _login(row)) if isinstance(row, Attempts) else ("File", _file(row))
        remark = f" It is the first of {row.count:,} alike." * (row.count > 1)
        place = place_of(it.evidence, it.record)
        if part.facts and place in part.facts.apart:
            remark += " It is in none of the findings’ connections, and may be unrelated."
        ends = [ip for ip in (it.src_ip, it.dst_ip) if ip]
        yield TimelineRow(
            it.time,
            source_time(it.time),
            _keys([*ends, *map(names.get, ends)]),
            incident=part.incident.id,
            topic=topic,
            sentence=said + remark,
            place=place,
        )


def _login(it: Attempts) -> str:
    user = f" as {account(it.user)}" if it.user else ""
    route = f"from {it.first.src_ip} to {it.first.dst_ip}"
    return f"{protocol_title(it.protocol)} login{user}, {route}: {OUTCOMES[it.success]}."


def _file(it: Carried) -> str:
    what = f"the file {quoted(it.name)}" if it.name else "content"
    size = "" if it.size is None else f" ({counted(it.size, 'byte')})"
    client, server = it.first.src_ip, it.first.dst_ip
    routes = {UPLOAD: f"from {client} to {server}", DOWNLOAD: f"from {server} to {client}"}
    route = routes.get(it.direction or "", f"between {client} and {server}")
    return f"{protocol_title(it.protocol)} {it.direction or 'transfer'} of {what}{size}, {route}."
