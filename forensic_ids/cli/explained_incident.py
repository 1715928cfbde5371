"""All that `fids explain` shows of one incident. Text from the traffic is defanged."""

from collections.abc import Iterator, Sequence

from forensic_ids.casework.incident_facts import IncidentFacts, Party
from forensic_ids.casework.incident_indicators import IndicatorRow
from forensic_ids.casework.incident_story import IncidentStory
from forensic_ids.cli.activity_views import show_section
from forensic_ids.cli.incident_views import show_timeline, show_title
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.findings.story import ONLY_SEQUENCE, story
from forensic_ids.traffic.activity import Section
from forensic_ids.traffic.highlight_records import Highlight
from forensic_ids.wording import account, counted, id_ranges, quoted


def show_incident(whole: IncidentStory, most: int | None) -> None:
    incident, findings = whole.incident, {it.id: it for it in whole.findings}
    told = story(incident, findings, most) if most else whole.story
    show_title(incident, told)
    for question, answer in whole.answers.items():
        say(f"- {question}: {answer}", indent=2)
    heading("Timeline")
    show_timeline(incident, told, findings)
    if incident.leads:
        leads = id_ranges(incident.leads)
        say(f"Low findings on the same hosts, not tied to these: {leads}.", indent=2)
    say(ONLY_SEQUENCE, "dim", 2)
    _show_hosts(whole.facts)
    _show_logins_and_files(whole.facts)
    _show_indicators(whole.indicators, most)


def _show_hosts(facts: IncidentFacts) -> None:
    if not facts.parties:
        return
    heading("Hosts")
    rows = (
        (it.host.ip, id_ranges(it.findings, 3), "; ".join(_about(it)) or None)
        for it in facts.parties
    )
    table(("Address", "Findings", "What is known of it"), rows)
    if more := facts.host_count - len(facts.parties):
        hosts = counted(more, "more host")
        say(f"At least {hosts}: `fids findings --json` lists the addresses.", indent=2)


def _about(party: Party) -> Iterator[str]:
    host, machine = party.host, party.machine
    if host.inside:
        yield "inside"
    if party.relay:
        yield "only passed the traffic on, as a resolver or a proxy"
    if party.shared:
        yield "several machines may have held this address"
    if machine:
        yield from (f"named {quoted(it.name)}" for it in machine.names)
        yield from [f"MAC {machine.mac}"] if machine.mac else []
        yield from (f"account {account(it.user)}" for it in machine.users)
    if host.name and host.name_is != "own":
        how = "looked up as" if host.name_is == "looked up" else "the client claimed that it is"
        yield f"{how} {quoted(host.name)}"


def _show_logins_and_files(facts: IncidentFacts) -> None:
    kinds: dict[str, tuple[Sequence[Highlight], int]] = {
        "logins": (facts.logins, sum(facts.login_outcomes.values())),
        "files": (facts.files, facts.file_count),
    }
    for kind, (rows, total) in kinds.items():
        if rows:
            show_section(Section(kind, kind.capitalize(), len(rows), list(map(_row, rows))), None)
        if more := total - sum(it.count for it in rows):
            where = "`fids explain ADDRESS` lists all those of one host"
            say(f"Not listed: {more:,} more. {where}.", indent=2)
    if facts.logins or facts.files:
        say()
        say(
            "These are in the findings' connections, or passed between the same hosts at any time "
            "in the evidence. They need not all belong to the incident. Times are UTC.",
            "dim",
            2,
        )


def _row(it: Highlight) -> dict[str, object]:
    def end(ip: str | None, count: int) -> str | None:
        return ip and ip + f" and {counted(count - 1, 'other')}" * (count > 1)

    return vars(it) | {
        "first": it.first.time,
        "record": f"{it.first.evidence}:{it.first.record}",
        "src_ip": end(it.first.src_ip, it.clients),
        "dst_ip": end(it.first.dst_ip, it.servers),
    }


def _show_indicators(rows: Sequence[IndicatorRow], most: int | None) -> None:
    if rows:
        heading("Indicators")
    for row in rows:
        values = row.defanged
        more = [f"and {len(values[most:]):,} more (add --all)"] if most and values[most:] else []
        say(f"- {row.first[0].type_name}: {', '.join([*values[:most], *more])}", indent=2)
