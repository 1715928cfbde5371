"""Hosts and their activity in the terminal. Text from the traffic is defanged."""

from collections.abc import Iterator, Sequence

from forensic_ids.casework.hosts import HostList, HostStory
from forensic_ids.cli.activity_views import from_traffic, how_to_see_more, show_section, some
from forensic_ids.cli.finding_views import show_findings
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.flows.summary import basis_in_brackets
from forensic_ids.reporting.content import HEADERS_ONLY, who_is_inside
from forensic_ids.traffic.activity import Totals
from forensic_ids.traffic.content_records import Content, Host, Shown, counted_records
from forensic_ids.wording import counted, id_ranges, listed, moment, quoted, size

_HOST_COLUMNS = ("Address", "MAC", "Maker", "Names", "Users", "Opened", "Received")


def show_hosts(found: HostList, most: int | None) -> None:
    """Where there are too many, those with a name or a user come first, and then the busiest."""
    ranked = sorted(found.hosts, key=lambda it: (not (it.names or it.users), -it.opened))
    kept = {it.ip for it in ranked[:most]}
    hosts = [it for it in found.hosts if it.ip in kept]
    if hosts:
        table(_HOST_COLUMNS, (row for it in hosts for row in _overview(it)), right=(5, 6))
    if more := found.content.host_count - len(hosts):
        say(f"{counted(more, 'more host')}: {how_to_see_more(most)}", indent=2)
    _show_sightings(hosts, every_way=False)
    say()
    if any(it.users for it in hosts):
        say("A host's users are the accounts that logged in from it, to any server.")
    say(who_is_inside(found.content))
    if not found.content.is_read:
        say(HEADERS_ONLY)
    if hosts:
        say(f"Next: fids hosts {ranked[0].ip}")


def _overview(host: Host) -> Iterator[tuple[object, ...]]:
    totals = counted(host.opened), counted(host.received)
    if not host.machines:
        yield host.ip, None, None, None, None, *totals
    for number, it in enumerate(host.machines):
        names, users = [each.name for each in it.names], [each.user for each in it.users]
        yield (
            host.ip,
            it.mac,
            it.maker,
            some(names),
            some(users),
            *(("", "") if number else totals),
        )


def _show_sightings(hosts: Sequence[Host], every_way: bool) -> None:
    def rows(
        ip: str, what: str, value: str | None, ways: list[Shown]
    ) -> Iterator[tuple[object, ...]]:
        for it in ways if every_way else ways[:1]:
            times = (moment(time, zone=False) for time in (it.first, it.last))
            yield ip, what, from_traffic(value), it.how, f"{it.evidence}:{it.record}", *times

    found: list[tuple[object, ...]] = []
    for host in hosts:
        for machine in host.machines:
            found += rows(host.ip, "MAC", machine.mac, machine.shown)
            for name in machine.names:
                found += rows(host.ip, "name", name.name, name.shown)
            for user in machine.users:
                whole = f"{user.domain}\\{user.user}" if user.domain else user.user
                found += rows(host.ip, "user", whole, user.shown)
    if found:
        heading("The records that show these")
        table(("Address", "", "", "Shown by", "Record", "First (UTC)", "Last (UTC)"), found)
    for host in hosts:
        if len(macs := [it.mac for it in host.machines if it.mac]) > 1:
            say(f"{host.ip} was held by more than one machine: {listed(macs)}.", "yellow", 2)


def show_story(story: HostStory, most: int | None) -> None:
    if story.is_empty:
        say(f"Nothing of {quoted(story.subject)} was found in the questioned evidence.", "bold")
        say(_searched(story.content))
    elif story.addresses:
        _show_addresses(story)
    else:
        say(quoted(story.subject), "bold")
    for section in story.activity:
        if section.totals:
            _show_totals(section.title, section.totals)
    if story.hosts and not story.addresses:
        heading("Hosts from which this user logged in")
        table(_HOST_COLUMNS, (row for it in story.hosts[:most] for row in _overview(it)), (5, 6))
    else:
        _show_sightings(story.hosts, every_way=True)
    if story.findings:
        incidents = id_ranges(it.id for it in story.incidents)
        whose = " on this user's logins or hosts" * bool(story.hosts and not story.addresses)
        heading(f"Findings{whose}" + f", in {incidents}" * bool(incidents))
        show_findings(story.findings, most)
    elif not story.is_empty:
        say()
        say("No finding names it.")
    for section in story.activity:
        show_section(section, most)
    if not story.content.is_read:
        say(HEADERS_ONLY)
    if any(it.kind == "unnamed" for it in story.activity):
        say()
        say("Many names can share an address, so the other connections may be unrelated.")
    if story.activity:
        say()
        say("Times are UTC. Dots in names are bracketed, to make no link; --json has them plain.")


def _searched(content: Content) -> str:
    kinds = [counted_records(it.kind, it.records) for it in content.counts if it.records]
    if not kinds:
        return (
            "As it was read, that evidence holds only flows, with no look-ups, requests, logins "
            "or files. It can show an address, but not a domain, a user or a file."
        )
    return (
        f"That evidence holds its connections, {listed(kinds, len(kinds))}. fids cannot see into "
        "encrypted traffic, and it searched no reference."
    )


def _show_addresses(story: HostStory) -> None:
    inside = {it.ip: it for it in story.hosts}
    for it in story.addresses:
        host = inside.get(it.ip)
        bounds = {"from": it.since, "until": it.until}
        held = "".join(f", {word} {moment(time)}" for word, time in bounds.items() if time)
        say(f"{it.ip}{held}" + ("" if host else " (not an inside host)"), "bold")
        if host and host.first:
            say(
                f"The address was active from {moment(host.first)} to {moment(host.last)}.",
                indent=2,
            )
        for machine in host.machines if host else ():
            if machine.maker:
                say(f"The MAC {machine.mac} is from a block of {machine.maker}", indent=2)


def _show_totals(title: str, totals: Totals) -> None:
    clients, servers = counted(totals.clients, "client"), counted(totals.servers, "server")
    say(f"{title}: {totals.connections:,}, from {clients} to {servers}.", indent=2)
    ends = {"First": totals.first, "Last": totals.last}
    facts = [
        (word, f"{moment(it.time)}, from {it.src_ip} to {it.dst_ip} ({it.record})")
        for word, it in ends.items()
        if it and (word == "First" or it != totals.first)
    ]
    for it in totals.volumes:
        sides = {"client": it["fwd_bytes"], "server": it["bwd_bytes"]}
        if sent := [
            f"{size(n)} from the {side} side" for side, n in sides.items() if n is not None
        ]:
            facts.append(("Bytes", ", ".join(sent) + basis_in_brackets(it["byte_basis"])))
    table((), facts, indent=4)
