"""Incidents in the terminal."""

from collections.abc import Mapping, Sequence

from forensic_ids.casework.selection import Listing
from forensic_ids.cli.finding_views import show_findings
from forensic_ids.cli.terminal import say, table
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Finding
from forensic_ids.findings.story import Story, story
from forensic_ids.wording import counted, id_ranges, listed

_MOST_INCIDENTS = 10


def show_story(incident: Incident, told: Story, findings: Mapping[str, Finding]) -> None:
    show_title(incident, told)
    say(" ".join(told.who), indent=2)
    show_timeline(incident, told, findings)


def show_title(incident: Incident, told: Story) -> None:
    say(f"{incident.id} [{_rank(incident)}] {told.title}", "bold")


def show_timeline(incident: Incident, told: Story, findings: Mapping[str, Finding]) -> None:
    """A date is given where it changes."""
    day = None
    for it in told.happenings:
        time = it.time or ""
        if time.endswith(" UTC"):
            time, day = (time[11:19] if time[:10] == day else time), time[:10]
        source = it.source + (f", {findings[it.source].strength}" if it.source in findings else "")
        say(f"- {time}{' ' * bool(time)}{it.topic}: {it.sentence} ({source})", indent=2)
        if it.verdict:
            say(it.verdict, indent=4)
    if told.untold:
        say(f"- {counted(told.untold, 'more finding')}: fids explain {incident.id} --all", indent=2)


def show_listing(chosen: Listing, most: int | None) -> None:
    whole = chosen.whole
    if chosen.incidents:
        show_incidents(chosen.incidents, whole.findings, most and _MOST_INCIDENTS)
        say()
    if chosen.findings:
        show_findings(chosen.findings, most)
    if len(chosen.findings) < len(whole.findings):
        total = counted(len(whole.findings), "finding")
        say(f"The filters leave {len(chosen.findings):,} of {total}.")
    elif not chosen.findings:
        say("No findings.")
    say()
    for note in chosen.notes:
        say(note)


def show_incidents(
    incidents: Sequence[Incident], findings: Sequence[Finding], most: int | None
) -> None:
    by_id = {it.id: it for it in findings}
    table(
        ("Incident", "Strength", "Hosts", "Findings"),
        (
            (it.id, _rank(it), story(it, by_id, 0).title, _kinds([by_id[id] for id in it.findings]))
            for it in incidents[:most]
        ),
    )
    if more := len(incidents) - len(incidents[:most]):
        say(f"{counted(more, 'more incident')}: add --all.", indent=2)


def _rank(incident: Incident) -> str:
    marks = ["background"] * incident.background + ["reference"] * incident.in_reference
    return ", ".join([incident.strength, *marks])


def _kinds(findings: Sequence[Finding]) -> str:
    kinds = dict.fromkeys(KIND_NAMES[it.kind] for it in findings)
    return f"{id_ranges((it.id for it in findings), 3)}: {listed(kinds, 4)}"
