"""The way from each statement of a report to its records, and from those to their exhibits."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from forensic_ids.casework.linked_content import names_of, place_of
from forensic_ids.custody.exhibits import Exhibit
from forensic_ids.findings.records import Contact, Finding, SampleFlow
from forensic_ids.grouping import grouped
from forensic_ids.identifying import FileName, Sentence
from forensic_ids.reporting.records.reading import Row, content_at
from forensic_ids.reporting.records.saying import connection_says, content_says
from forensic_ids.traffic.content_records import Machine
from forensic_ids.traffic.highlight_records import First
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import Store
from forensic_ids.wording import in_quotes

_MOST_ENDS = 50  # the addresses, and the names, that are kept of a finding which is not listed
_MOST_FURTHER = 1000


@dataclass(frozen=True)
class Record:
    """What begins at one packet or line. That can be a connection and several things said."""

    evidence: str
    record: int
    time: datetime | None
    src_ip: str | None
    dst_ip: str | None
    says: list[Sentence]
    src_port: int | None = None
    dst_port: int | None = None
    time_written: str | None = None

    @property
    def place(self) -> str:
        return place_of(self.evidence, self.record)


@dataclass(frozen=True)
class CitedExhibit:
    """`unit` is what its records are: packets, lines or rows."""

    id: str
    name: FileName
    sha256: str | None
    unit: str


@dataclass(frozen=True)
class Trails:
    """`behind` gives the places of each finding's `records`, and `others` those of the rest.

    `further` are findings that only the HTML's timeline has, cut down to what it shows.
    It has no room for another `left_out`.
    """

    records: list[Record]
    behind: dict[str, list[str]]
    others: list[str]
    further: list[Finding]
    left_out: int
    exhibits: list[CitedExhibit]

    @cached_property
    def by_place(self) -> dict[str, Record]:
        return {it.place: it for it in self.records}

    @cached_property
    def owners(self) -> dict[str, str]:
        """The finding under which a link finds each record. Several can show the same one."""
        return {place: id for id, places in reversed(self.behind.items()) for place in places}

    @cached_property
    def units(self) -> dict[str, str]:
        return {it.id: it.unit for it in self.exhibits}


def _cut_down(it: Finding) -> Finding:
    return replace(
        it,
        plot=None,
        measurements=[],
        remarks=[],
        innocent_explanations=[],
        leading_ports=[],
        first_contact=None,
        indicators=[],
        details=[replace(each, names=each.names[:_MOST_ENDS]) for each in it.details[:1]],
        exhibits=it.exhibits[:1],
        records=it.records[:1],
        said=it.said[:1],
        addresses=it.addresses[:_MOST_ENDS],
        names=it.names[:_MOST_ENDS],
    )


def sightings(ip: str, machines: Iterable[Machine]) -> Iterator[Record]:
    """The first record of each MAC, name and user."""
    for machine in machines:
        ways = [("hardware address", machine.mac or "", machine.shown)]
        ways += [("name", it.name, it.shown) for it in machine.names]
        ways += [("user", it.user, it.shown) for it in machine.users]
        for what, value, it in ((what, value, shown[0]) for what, value, shown in ways if shown):
            says = f"It shows the {what} {in_quotes(value)} for {ip}."
            yield Record(it.evidence, it.record, it.first, None, None, [says])


def first_record(it: First) -> Record:
    return Record(it.evidence, it.record, it.time, it.src_ip, it.dst_ip, [])


def trails(
    store: Store,
    every: Sequence[Finding],
    listed: Sequence[Finding],
    cited: Iterable[Record],
    exhibits: Iterable[Exhibit],
    units: Mapping[str, str],
) -> Trails:
    """`cited` are the records of other statements, as far as those know them."""
    taken = {it.id for it in listed}
    unlisted = [it for it in every if not (it.id in taken or it.in_reference or it.is_dismissed)]
    further = [_cut_down(it) for it in unlisted[:_MOST_FURTHER]]
    findings = [*listed, *further]
    others = [*cited, *(_first_contact(it.first_contact) for it in listed if it.first_contact)]
    own = {it.id: _places(it.records) for it in findings}
    said = {it.id: _places(it.said) for it in findings}
    # Where a finding rests on no particular record of content, the first in each connection show.
    opened = {place for it in listed if not it.said for place in own[it.id]}
    sampled = [place for places in own.values() for place in places]
    wanted = [*sampled, *_places(others), *(it for places in said.values() for it in places)]
    rows, names = content_at(store, wanted, opened), names_of(store, sampled)
    within = grouped((it["connection"], place_of(it["evidence"], it["record"])) for it in rows)
    flows = (_of_flow(flow, it, names) for it in findings for flow in it.records)
    records = _merged([*flows, *map(_of_content, rows), *others])

    def behind(id: str) -> list[str]:
        more = said[id] or [
            it for place in opened.intersection(own[id]) for it in within.get(place, ())
        ]
        return sorted(records.keys() & {*own[id], *more}, key=lambda it: _order(records[it]))

    places = {it.id: behind(it.id) for it in findings}
    alone = set(_places(others)).difference(*places.values())
    rest = sorted(alone, key=lambda it: _order(records[it]))
    shown = dict.fromkeys(it for each in (*places.values(), rest) for it in each)
    named = {records[it].evidence for it in shown}
    named |= {it.partition(".")[0] for it in named}  # and the archives that hold them
    return Trails(
        [records[it] for it in shown],
        places,
        rest,
        further,
        len(unlisted) - len(further),
        [
            CitedExhibit(it.id, it.name, it.sha256, units.get(it.id, "record"))
            for whole in exhibits
            for it in (whole, *whole.members)
            if it.id in named
        ],
    )


def _places(records: Iterable[SampleFlow | FlowRef | Record]) -> list[str]:
    return [place_of(it.evidence, it.record) for it in records]


def _order(it: Record) -> tuple[float, list[int], int]:
    """By time where that is in UTC, and otherwise as they stand in the exhibits."""
    seconds = it.time.timestamp() if it.time and it.time.tzinfo else math.inf
    return seconds, [int(part) for part in it.evidence[1:].split(".")], it.record


def _first_contact(it: Contact) -> Record:
    says = ["The first connection between these hosts in the evidence."]
    return Record(it.flow.evidence, it.flow.record, it.time, it.src_ip, it.dst_ip, says)


def _of_flow(it: SampleFlow, finding: Finding, names: dict[FlowRef, tuple[str, bool]]) -> Record:
    is_loose = finding.loose and it.packets is None and it.bytes is None
    unit = "flow" if finding.connections is None else "connection"
    says = (
        [] if is_loose else [connection_says(it, unit, names.get(FlowRef(it.evidence, it.record)))]
    )
    ends = it.src_ip, it.dst_ip
    return Record(
        it.evidence, it.record, it.time, *ends, says, it.src_port, it.dst_port, it.time_written
    )


def _of_content(it: Row) -> Record:
    where = (it[name] for name in ("evidence", "record", "time", "src_ip", "dst_ip"))
    evidence, record, time, source, target = where
    ports = it["src_port"], it["dst_port"]
    return Record(evidence, record, time, source, target, [content_says(it)], *ports)


def _merged(records: Iterable[Record]) -> dict[str, Record]:
    """The first to name a place gives its time and ends."""
    return {
        place: replace(
            own[0],
            time=next((it.time for it in own if it.time), None),
            says=list(dict.fromkeys(it for each in own for it in each.says)),
        )
        for place, own in grouped((it.place, it) for it in records).items()
    }
