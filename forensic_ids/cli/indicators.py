"""`fids indicators`, and the export of a case's own."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import MOST_ROWS, Outcome, command, output_option
from forensic_ids.cli.findings import exported
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.flows.indicators import TYPE_NAMES, ListResult
from forensic_ids.wording import counted, moment

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.pipeline.indicator_lists import AddedList


@command("add", example='fids indicators add iocs.csv --source "CERT advisory of 2 March"')
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--source", required=True, metavar="TEXT", help="Who gave the list, and when.")
def add(case: "Case", file: Path, source: str) -> Outcome:
    """Record a list of indicators, and seek them in the questioned evidence.

    FILE is a text list, CSV, STIX 2.1 or MISP JSON. It may hold addresses, networks, domains, URLs,
    file hashes, and JA3 and JA4 fingerprints. Each hit is a finding.
    """
    added = case.add_indicators(file, source=source)
    return Outcome(added, lambda: _show_added(added))


def _show_added(added: "AddedList") -> None:
    recorded, reading = added.recorded, added.reading
    say(f"Recorded {recorded.name} as {recorded.id}, with the SHA-256 {recorded.sha256}.")
    for line in reading.sentences:
        say(line)
    say()
    if not added.result:
        table(
            ["Type", "Listed"], ((TYPE_NAMES[it], f"{n:,}") for it, n in reading.types.items()), {1}
        )
        say()
        say("Next: fids analyze, which seeks them")
        return
    _show_result(added.result)
    heading(counted(len(added.findings), "finding") if added.findings else "No findings")
    for it in added.findings[:MOST_ROWS]:
        marks = it.strength + ", background" * it.background
        say(f"- {it.id} [{marks}] {it.statement}", indent=2)
    if rest := added.findings[MOST_ROWS:]:
        say(f"{len(rest):,} more: fids findings --kind indicator", indent=2)
    for note in added.notes:
        say(note, "yellow", 2)
    if added.findings:
        say()
        say(f"Next: fids explain {added.findings[0].id}")


def _show_result(result: ListResult) -> None:
    rows = (
        (it.type_name, *map(counted, (it.listed, it.seen, it.not_seen, it.not_sought)))
        for it in result.types
    )
    table(["Type", "Listed", "Seen", "Not seen", "Could not be sought"], rows, range(1, 5))
    for it in result.types:
        if it.limit:
            say(f"- {it.type_name}: {it.limit}", "yellow", 2)


@command("list", example="fids indicators list")
def list_(case: "Case") -> Outcome:
    """The case's indicator lists, and what the analysis saw of each."""
    lists, results = case.indicator_lists(), case.indicator_results()

    def show() -> None:
        if not lists:
            say("The case has no indicator list. Add one with `fids indicators add`.")
        for it in lists:
            heading(f"{it.id}  {it.name}")
            say(f"Source: {it.source}", indent=2)
            say(f"Added by {it.examiner} at {moment(it.time)}. SHA-256 {it.sha256}", indent=2)
            if it.withdrawn:
                say(f"Withdrawn: {it.withdrawn}", indent=2)
            elif result := next((each for each in results if each.id == it.id), None):
                for line in result.reading.sentences:
                    say(line, indent=2)
                _show_result(result)
            else:
                say("`fids analyze` will seek these indicators.", indent=2)

    return Outcome({"lists": lists, "results": results}, show)


@command("withdraw", example='fids indicators withdraw IOC001 --reason "The issuer retracted it"')
@click.argument("id")
@click.option("--reason", required=True, metavar="TEXT", help="Why it no longer applies.")
def withdraw(case: "Case", id: str, reason: str) -> Outcome:
    """Stop seeking a list's indicators. The list stays on the record."""
    it = case.withdraw_indicators(id, reason)
    return Outcome(it, lambda: say(f"Withdrew {it.id}. It gives no findings from now on."))


@command("indicators", example="fids export indicators -o indicators.json")
@output_option
def export_indicators(case: "Case", output: Path) -> Outcome:
    """The indicators of the confirmed findings, as .csv or as STIX 2.1 in .json."""
    return exported(case.export_indicators(output))
