"""An incident in plain sentences. It tells what followed what, and never why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from forensic_ids.findings.document import Attempts, Incident, Talker
from forensic_ids.findings.records import STRENGTHS, Finding, HostCount
from forensic_ids.wording import account, counted, listed, moment, quoted, source_time

ONLY_SEQUENCE = (
    "An incident gives the order of events. It does not show that one caused another, or that "
    "anyone intended them."
)
_TOPICS = {
    "probing": "Probing",
    "break-in": "Access",
    "download": "Came down",
    "control": "Contact",
    "data out": "Went out",
    "disruption": "Flooding",
    "alert": "Sensor",
    "indicator": "Indicator",
    "examiner": "Examiner",
    None: "Model",
}
_HOSTS_NAMED = 3


@dataclass(frozen=True)
class Happening:
    """`source` is the finding, or for the first contact the record, that the sentence rests on.

    `verdict` is the examiner's decision on that finding, with its note.
    """

    time: str | None
    topic: str
    sentence: str
    source: str
    verdict: str = ""


@dataclass(frozen=True)
class Story:
    """`untold` counts the incident's findings that have no happening, for want of room."""

    title: str
    who: list[str]
    happenings: list[Happening]
    untold: int


def story(incident: Incident, findings: Mapping[str, Finding], most: int = 12) -> Story:
    """`findings` holds them by id. With more than `most`, confirmed ones are told first.

    Of the rest, every kind is told before any twice.
    """
    own = [findings[it] for it in incident.findings if it in findings]
    ends = [end for it in own for end in (*it.leading_sources, *it.leading_destinations)]
    best = {it.ip: it for it in sorted(ends, key=lambda it: (it.name_is == "own", bool(it.mac)))}
    hosts = [best.get(ip, HostCount(ip, 0)) for ip in incident.hosts]
    if incident.background:
        hosts = [it for it in hosts if it.inside]
    # Of a host whose findings are not at hand, not even the side is known.
    described = [it for it in hosts[:_HOSTS_NAMED] if it.ip in best]
    told = _chosen(own, most)
    happenings = [_happening(it, own[0]) for it in own if it.id in told]
    return Story(
        listed([_short(it) for it in hosts], _HOSTS_NAMED) or "Traffic with no recorded address",
        [it for host in described for it in _who(host, any(it.inside for it in ends))],
        [*_first_contact(own), *happenings],
        len(incident.findings) - len(told),
    )


def background_sentence(attempts: Attempts) -> str:
    ports = listed([it.port for it in attempts.leading_ports[:3]])
    return (
        f"{attempts.target} had {counted(attempts.connections, 'attempt')} from "
        f"{counted(attempts.sources, 'outside address', 'outside addresses')}, with no sign that "
        "any of those attempts got in. Any other connections from outside are not in that count."
        + f" The most tried {_ports_were(attempts)} {ports}."
        * bool(ports)
    )


def talker_sentence(talker: Talker) -> str:
    host = talker.host
    users = f", with logins as {listed(map(account, host.users), 3)}," if host.users else ""
    peers = [f"{quoted(it.name) if it.name else it.ip} ({it.connections:,})" for it in talker.peers]
    others = talker.peer_count - len(peers)
    return (
        f"{host.label}{users} opened {counted(host.flows, 'connection')} to "
        f"{listed(peers + [counted(others, 'other')] * bool(others))}, not counting any "
        "broadcast or multicast."
    )


def _ports_were(attempts: Attempts) -> str:
    return "port was" if len(attempts.leading_ports) == 1 else "ports were"


def _short(host: HostCount) -> str:
    return host.label if host.name_is == "own" else host.ip


def _chosen(own: Sequence[Finding], most: int) -> set[str]:
    seen, turns = Counter[str](), {}
    for it in sorted(own, key=lambda it: STRENGTHS.index(it.strength)):
        turns[it.id] = (not it.is_confirmed, it.strength == "low", seen[it.kind])
        seen[it.kind] += 1
    return set(sorted(turns, key=turns.__getitem__)[:most])


def _who(host: HostCount, sides_are_known: bool) -> Iterator[str]:
    if not host.inside:
        yield from [f"{host.ip} is outside the network."] * sides_are_known
        return
    name = f" named {quoted(host.name)}" if host.name and host.name_is == "own" else ""
    mac = f", with the MAC {host.mac}" if host.mac else ""
    yield f"{host.ip} is an inside host{name}{mac}."
    if host.users:
        accounts = "account" if len(host.users) == 1 else "accounts"
        yield f"Logins from it name the {accounts} {listed(map(account, host.users), 4)}."


def _first_contact(own: Sequence[Finding]) -> Iterator[Happening]:
    """Only where that came before every finding. Inside hosts meet daily for ordinary reasons."""
    contacts = [
        it.first_contact
        for it in own
        if it.first_contact and (it.strength != "low" or it.is_confirmed) and not _is_internal(it)
    ]
    if contacts and own[0].first:
        first = min(contacts, key=lambda it: it.time)
        if (own[0].first - first.time).total_seconds() >= 1:
            yield Happening(
                moment(first.time),
                "First contact",
                f"{first.src_ip} first connected to {first.dst_ip}, as far as the evidence shows.",
                f"{first.flow.evidence}:{first.flow.record}",
            )


def _is_internal(finding: Finding) -> bool:
    return all(it.inside for it in (*finding.leading_sources, *finding.leading_destinations))


def _happening(finding: Finding, opening: Finding) -> Happening:
    """An inside host went next where it turned to other inside hosts after an earlier finding."""
    went_next = (
        finding.stage in ("probing", "break-in")
        and opening.stage not in ("probing", "break-in")
        and _is_internal(finding)
        and finding.dst_ip not in opening.addresses
    )
    topic = "Went next" if went_next else _TOPICS[finding.stage]
    time = source_time(finding.first, finding.first_written)
    return Happening(time, topic, finding.statement, finding.id, finding.verdict_text)
