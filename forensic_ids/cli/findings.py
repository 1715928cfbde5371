"""`fids findings`, and the exports of findings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import MOST_ROWS, Outcome, all_option, command, output_option
from forensic_ids.cli.filters import filter_options
from forensic_ids.cli.terminal import say_written
from forensic_ids.wording import counted

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.exports.results import FindingExport


@command(
    "findings",
    example="""fids findings
fids findings --host 10.0.0.0/24 --strength high --strength medium
fids findings --kind beacon --review unreviewed --from 2024-03-01""",
)
@filter_options
@all_option
def findings(case: "Case", everything: bool, **filters: Any) -> Outcome:
    """List the incidents and the findings, the most important first.

    A finding must meet every filter; repeat an option to allow several values.
    """
    from forensic_ids.cli.incident_views import show_listing
    from forensic_ids.findings.records import without_stand_in_dates

    chosen = case.list_findings(**filters)
    found = list(map(without_stand_in_dates, chosen.findings))
    data = {"incidents": chosen.incidents, "findings": found, "notes": chosen.notes}
    most = None if everything else MOST_ROWS
    return Outcome(data | {"reviews": chosen.reviews}, lambda: show_listing(chosen, most))


def exported(export: "FindingExport") -> Outcome:
    what = counted(export.count, export.unit)
    return Outcome(export, lambda: say_written(what, export.path, export.sha256, export.notes))


@command("findings", example="fids export findings -o findings.csv")
@output_option
def export_findings(case: "Case", output: Path) -> Outcome:
    """The findings, as .csv or in full as .json."""
    return exported(case.export_findings(output))


@command("timeline", example="fids export timeline -o timeline.jsonl")
@output_option
def export_timeline(case: "Case", output: Path) -> Outcome:
    """The findings as events for Timesketch, in .csv or .jsonl."""
    return exported(case.export_timeline(output))


@command("packets", example="fids export packets F003 -o F003.pcap")
@click.argument("finding")
@click.option("--evidence", multiple=True, metavar="ID", help="Only from this exhibit.")
@output_option
def export_packets(case: "Case", finding: str, evidence: tuple[str, ...], output: Path) -> Outcome:
    """A finding's own packets, cut unchanged from the capture."""
    return exported(case.export_packets(finding, output, evidence))
