"""Hosts and their activity in the terminal. Text from the traffic is defanged."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from forensic_ids.casework.hosts import HostList, HostStory
from forensic_ids.cli.finding_views import show_findings
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.flows.summary import including
from forensic_ids.reporting.content import HEADERS_ONLY, who_is_inside
from forensic_ids.traffic.activity import Section
from forensic_ids.traffic.content_records import Host, Shown
from forensic_ids.wording import counted, listed, moment, quoted, size

Row = dict[str, Any]


def show_hosts(found: HostList, most: int | None) -> None:
    """Where there are too many, those with a name or a user come first, and then the busiest."""
    ranked = sorted(found.hosts, key=lambda it: (not (it.names or it.users), -it.opened))
    kept = {it.ip for it in ranked[:most]}
    hosts = [it for it in found.hosts if it.ip in kept]
    if hosts:
        columns = ("Address", "MAC", "Maker", "Names", "Users", "Opened", "Received")
        table(columns, (row for it in hosts for row in _overview(it)), right=(5, 6))
    if more := found.content.host_count - len(hosts):
        say(f"{counted(more, 'more host')}: {_how_to_see_more(most)}", indent=2)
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
            _some(names),
            _some(users),
            *(("", "") if number else totals),
        )


def _some(texts: Sequence[str] | None, most: int = 3) -> str | None:
    more = [f"{len(texts) - most:,} more"] if texts and len(texts) > most else []
    return ", ".join([*(_text(it) or "" for it in (texts or [])[:most]), *more]) or None


def _text(text: str | None) -> str | None:
    return text and quoted(text)


def _show_sightings(hosts: Sequence[Host], every_way: bool) -> None:
    def rows(
        ip: str, what: str, value: str | None, ways: list[Shown]
    ) -> Iterator[tuple[object, ...]]:
        for it in ways if every_way else ways[:1]:
            times = (moment(time, zone=False) for time in (it.first, it.last))
            yield ip, what, _text(value), it.how, f"{it.evidence}:{it.record}", *times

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
        heading("What shows them")
        table(("Address", "", "", "Shown by", "Record", "First (UTC)", "Last (UTC)"), found)
    for host in hosts:
        if len(macs := [it.mac for it in host.machines if it.mac]) > 1:
            say(f"{host.ip} was held by more than one machine: {listed(macs)}.", "yellow", 2)


def show_story(story: HostStory, most: int | None) -> None:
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
    _show_sightings(story.hosts, every_way=True)
    if story.findings:
        heading("Findings")
        show_findings(story.findings, most=most)
    for section in story.activity:
        _show_section(section, most)
    say()
    if not story.content.is_read:
        say(HEADERS_ONLY)
    say("Times are UTC. Dots in names are bracketed, to make no link; --json has them plain.")


def _show_section(section: Section, most: int | None) -> None:
    columns, rows = _COLUMNS[section.kind], section.rows[:most]
    bases = {it.get("byte_basis") for it in rows}
    if len(bases) > 1:
        columns = columns | {"Bytes count": _plain("byte_basis")}
    basis = including(bases.pop()) if len(bases) == 1 else ""
    heading(section.title + basis.replace("(", "(bytes: "))
    cells = [
        [moment(it["first"], zone=False), it["record"], counted(it["count"])]
        + [cell(it) for cell in columns.values()]
        for it in rows
    ]
    table(("First", "Record", "Count", *columns), cells, right=(2,))
    if more := section.total - len(rows):
        say(f"{counted(more, 'later row')}: {_how_to_see_more(most)}", indent=2)


def _how_to_see_more(most: int | None) -> str:
    return "add --all." if most else "use fids query."


def _plain(name: str) -> Callable[[Row], object]:
    return lambda row: row[name]


def _quoted(*names: str) -> Callable[[Row], object]:
    return lambda row: _text(" ".join(row[it] for it in names if row[it]) or None)


def _list(name: str) -> Callable[[Row], object]:
    return lambda row: _some(row[name])


def _service(row: Row) -> str:
    port = "" if row["dst_port"] is None else f" {row['dst_port']}"
    return f"{protocol_name(row['protocol'])}{port}" + f" ({row['service']})" * bool(row["service"])


def _server_name(row: Row) -> str | None:
    name, claimed = row["name"], row["claimed_name"]
    claim = f"(claimed: {_text(claimed)})" if claimed not in (None, name, row["dst_ip"]) else None
    return " ".join(filter(None, (_text(name), claim))) or None


def _volume(row: Row) -> str | None:
    if row["fwd_bytes"] is None and row["bwd_bytes"] is None:
        return None
    return f"{size(row['fwd_bytes'])} / {size(row['bwd_bytes'])}"


_ENDS = {"Client": _plain("src_ip"), "Server": _plain("dst_ip")}
_TOTALS = {"Service": _service, "Answered": _plain("answered"), "Sent / back": _volume}
_LOOK_UP = {
    "By": _plain("protocol"),
    "Type": _plain("type"),
    "Reply": _plain("rcode"),
    "Name": _quoted("query"),
    "Answers": _list("answers"),
}
_COLUMNS: dict[str, dict[str, Callable[[Row], object]]] = {
    "sought": {"Client": _plain("src_ip"), **_LOOK_UP},
    "resolved": {"Answer": _quoted("answer"), "For": _list("queries")},
    "named": _ENDS | _TOTALS | {"Looked up as": _server_name},
    "opened": {"To": _plain("dst_ip"), **_TOTALS, "Looked up as": _server_name},
    "received": {"From": _plain("src_ip"), **_TOTALS},
    "dns": _LOOK_UP,
    "http": _ENDS
    | {
        "Status": _plain("status"),
        "Request": _quoted("method", "host", "uri"),
        "User agent": _quoted("user_agent"),
    },
    "tls": _ENDS
    | {
        "Over": _plain("protocol"),
        "Version": _plain("version"),
        "Server name": _quoted("server_name"),
        "JA4": _quoted("ja4"),
    },
    "files": _ENDS
    | {
        "Carried as": _quoted("protocol", "direction"),
        "Type": _plain("type"),
        "Size": lambda row: size(row["size"]),
        "SHA-256": lambda row: row["sha256"] or ("not whole" if row["complete"] is False else None),
        "Name": _quoted("name"),
    },
    "logins": _ENDS
    | {
        "By": _plain("protocol"),
        "Outcome": lambda row: {True: "succeeded", False: "refused", None: "not shown"}[
            row["success"]
        ],
        "User": _quoted("user"),
        "Domain": _quoted("domain"),
    },
    "ssh": _ENDS | {"Client's banner": _quoted("client"), "Server's banner": _quoted("server")},
    "smb": _ENDS
    | {
        "Action": _plain("action"),
        "Status": _plain("status"),
        "What": _quoted("share", "path", "interface", "operation"),
    },
    "ftp": _ENDS
    | {"User": _quoted("user"), "Reply": _plain("reply"), "Command": _quoted("command", "path")},
    "mail": _ENDS
    | {
        "Sender": _quoted("sender"),
        "Recipients": _list("recipients"),
        "Subject": _quoted("subject"),
        "Attachments": _list("attachments"),
    },
    "alerts": _ENDS | {"Sensor": _plain("sensor"), "Alert": _quoted("signature")},
}
