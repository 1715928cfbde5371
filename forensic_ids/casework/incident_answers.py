"""The usual questions about an incident, each answered in a sentence or two."""

from collections.abc import Iterator, Sequence
from typing import get_args

from forensic_ids.casework.incident_facts import IncidentFacts, Party
from forensic_ids.findings.document import Incident
from forensic_ids.findings.indicators import ASKED_INSTEAD, LOOKED_UP, ONLY_CLAIMED
from forensic_ids.findings.records import Finding
from forensic_ids.findings.story import story
from forensic_ids.grouping import grouped
from forensic_ids.traffic.highlight_records import Carried, FileSort
from forensic_ids.wording import account, counted, listed, quoted, size

_MOST_MACHINES, _MOST_NAMED, _MOST_FILES = 2, 3, 3


def answers(
    incident: Incident, facts: IncidentFacts, own: Sequence[Finding], was_read: bool
) -> Iterator[tuple[str, str]]:
    """`own` are its findings that are told. `was_read`: the evidence gave content to read."""
    parties = [it for it in facts.parties if not it.relay]
    inside = [it for it in parties if it.host.inside and it.host.ip in incident.hosts]
    if inside and not (was_read or any(it.machine or it.shared for it in inside)):
        addresses = listed((it.host.ip for it in inside), _MOST_NAMED)
        yield "Machine and user", f"{addresses}. Names and users are content, and none was read."
    elif inside:
        yield "Machine and user", " ".join(map(_machine, inside[:_MOST_MACHINES]))
    yield "Began", _began(incident, facts, own)
    if others := _others([it for it in parties if it not in inside[:_MOST_MACHINES]], facts, own):
        yield "Domains and addresses", others
    if moved := " ".join([*_volume(own), *(_files(facts) if was_read else ())]):
        yield "Moved", moved
    yield "Logins", _logins(facts) if was_read else "Not known, since no content was read."


def _machine(party: Party) -> str:
    host, machine = party.host, party.machine
    if party.shared:
        return f"Several machines may have held {host.ip}."
    if not machine:
        return f"{host.ip}, for which fids found no name or user."
    name = f"{quoted(machine.names[0].name)} at " if machine.names else ""
    mac = f" (hardware address {machine.mac})" if machine.mac else ""
    users = listed([account(it.user) for it in machine.users], _MOST_NAMED)
    logins = f"whose logins name {users}" if users else "with no user shown"
    return f"{name}{host.ip}{mac}, {logins}."


def _began(incident: Incident, facts: IncidentFacts, own: Sequence[Finding]) -> str:
    if not facts.began:
        return "The evidence gives no time."
    told = {it.id: it for it in own}
    first = story(incident, told, len(told)).happenings[:1]
    earlier = [f" At {it.time}, {it.sentence}" for it in first if it.source not in told]
    return f"{facts.began}, with {facts.opening}.{''.join(earlier)}"


def _others(parties: Sequence[Party], facts: IncidentFacts, own: Sequence[Finding]) -> str:
    outside = (it.host.name for it in parties if it.host.name and not it.host.inside)
    detailed = (name for it in own for detail in it.details for name in detail.names)
    found = dict.fromkeys([*outside, *detailed])
    fullest = [it for it in found if not any(each.endswith(f".{it}") for each in found)]
    claimed = _only_claimed(parties, own)
    names = [quoted(it, 60) for it in fullest if it not in claimed]
    claims = [quoted(it, 60) for it in fullest if it in claimed]
    asked = (it for each in own for it in each.details if it.label == ASKED_INSTEAD)
    before = dict.fromkeys(
        quoted(name, 60) for it in asked for name in it.values if name not in found
    )
    parties = sorted(parties, key=lambda it: it.host.inside)
    named = [it.host.label if it.host.inside else it.host.ip for it in parties[:_MOST_NAMED]]
    rest = facts.host_count - len(facts.parties) + len(parties) - len(named)
    addresses = listed(named + [f"at least {counted(rest, 'other')}"] * (rest > 0))
    other = "other " * (len(parties) < sum(not it.relay for it in facts.parties))
    sentences = (
        names and f"The findings name {listed(names[:4] + ['more'] * bool(names[4:]))}.",
        addresses
        and f"The {other}{'hosts are' if named[1:] or rest > 0 else 'host is'} {addresses}.",
        claims
        and f"The client claimed to be calling {listed(claims, 4)}, but no look-up ties "
        f"{'those names' if claims[1:] else 'that name'} to the hosts.",
        before and f"Just before, the client had looked up {listed(before, 4)}.",
    )
    return " ".join(it for it in sentences if isinstance(it, str) and it)


def _only_claimed(parties: Sequence[Party], own: Sequence[Finding]) -> set[str | None]:
    def named(how: str, label: str) -> set[str | None]:
        details = (it for each in own for it in each.details if it.label == label)
        of_hosts = {it.host.name for it in parties if it.host.name_is == how}
        return of_hosts.union(*(it.names for it in details))

    return named("claimed", ONLY_CLAIMED) - named("looked up", LOOKED_UP)


def _volume(own: Sequence[Finding]) -> Iterator[str]:
    """The busiest finding, after any that sent more. They can share connections, so no sums."""
    volumes = [(volume, it) for it in own for volume in it.volumes if volume.fwd_bytes]
    if not volumes:
        return
    sent = max(volumes, key=lambda it: it[0].fwd_bytes or 0)
    busiest = max(volumes, key=lambda it: (it[0].fwd_bytes or 0) + (it[0].bwd_bytes or 0))
    is_sending = (sent[0].fwd_bytes or 0) > (sent[0].bwd_bytes or 0)
    for most, finding in [sent, busiest] if is_sending and sent != busiest else [busiest]:
        sender = finding.src_ip or "the hosts that opened the connections"
        back = f" and received {size(most.bwd_bytes)}" * (most.bwd_bytes is not None)
        basis = ", counting packet headers as well as any data" * (most.basis in ("ip", "frame"))
        in_part = "one part of " * (len(finding.volumes) > 1)
        yield f"In {in_part}{finding.id}, {sender} sent {size(most.fwd_bytes)}{back}{basis}."


def _files(facts: IncidentFacts) -> Iterator[str]:
    if not facts.file_count:
        yield "fids could read no file in this traffic."
        return
    leading = sorted(facts.files, key=lambda it: get_args(FileSort).index(it.sort))
    alike = grouped(((it.name, it.direction), it) for it in leading if it.name)
    named = [_file(first) for first, *_ in alike.values()][:_MOST_FILES]
    among = f", including {listed(named)}" * bool(named)
    times = counted(facts.file_count, "time")
    yield f"Files or web content passed between these hosts {times}{among}."


def _file(it: Carried) -> str:
    about = ", ".join(filter(None, (it.direction, "" if it.size is None else size(it.size))))
    return quoted(it.name or "", 40) + f" ({about})" * bool(about)


def _logins(facts: IncidentFacts) -> str:
    if not facts.login_outcomes:
        return "fids could read none between these hosts. An encrypted login would not show."
    users = dict.fromkeys(account(it.user) for it in facts.logins if it.success and it.user)
    named = f" (including as {listed(list(users)[:_MOST_NAMED])})" * bool(users)
    words = {
        "accepted": f"succeeded{named}",
        "refused": "failed",
        "not shown": "had no outcome shown",
    }
    counts = facts.login_outcomes
    parts = [f"{counted(counts[it])} {words[it]}" for it in words if counts.get(it)]
    return f"Of the attempts between these hosts, {listed(parts)}."
