"""The commands for findings, labels and reviews."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import MOST_ROWS, Outcome, all_option, command, output_option
from forensic_ids.cli.filters import filter_options
from forensic_ids.cli.finding_views import show_marked, show_rule
from forensic_ids.cli.terminal import say
from forensic_ids.errors import UsageError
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


@command(
    "label",
    example="""fids label beacon --dst 203.0.113.7 --port 8443 --reason "Named in the malware"
fids label --rest benign --evidence E001 --reason "Read the other flows"
fids label --list""",
)
@click.argument("label", metavar="[CLASS]", required=False)
@click.option("--address", multiple=True, metavar="NET", help="To or from an address or network.")
@click.option("--src", multiple=True, metavar="NET", help="Opened by an address or network.")
@click.option("--dst", multiple=True, metavar="NET", help="Sent to an address or network.")
@click.option("--port", multiple=True, metavar="N[-M]", help="To a destination port or range.")
@click.option("--protocol", metavar="NAME", help="tcp, udp, icmp, icmpv6 or a number.")
@click.option("--from", "since", metavar="TIME", help="Begun at or after: 2024-03-01T14:05:00Z.")
@click.option("--until", metavar="TIME", help="Begun before this time.")
@click.option(
    "--indicators",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="To or from any address or network in this list.",
)
@click.option("--alerts", is_flag=True, help="With an alert of the sensor, such as Suricata.")
@click.option("--signature", metavar="TEXT", help="With an alert that holds this text.")
@click.option("--alerts-from", metavar="ID", help="Take the alerts from another exhibit.")
@click.option(
    "--isolation-forest",
    is_flag=True,
    help="Let a model label the most unusual 10% as anomalies, and the rest benign.",
)
@click.option(
    "--rest",
    type=click.Choice(["benign"], case_sensitive=False),
    help="Say that the flows which no rule marks are benign.",
)
@click.option(
    "--evidence",
    multiple=True,
    metavar="ID",
    help="Mark only this exhibit. Default: all questioned exhibits.",
)
@click.option("--reason", metavar="TEXT", default="", help="How you know. Required.")
@click.option("--list", "listing", is_flag=True, help="List the rules.")
@click.option("--withdraw", metavar="RULE", help="End a rule, such as L001.")
def label(
    case: "Case",
    rest: str | None,
    listing: bool,
    withdraw: str | None,
    reason: str,
    **rule: Any,
) -> Outcome:
    """Mark flows as benign or as a class of attack, to teach the model.

    A flow must meet every condition; repeat an option to allow several values. A later rule
    overrides an earlier one. Evidence that is added later is never marked by it. A marked exhibit
    stays in the investigation.
    """
    if (listing or withdraw) and (rest or any(rule.values()) or (listing and withdraw)):
        raise UsageError("Use --list or --withdraw alone, with no class or condition.")
    if listing:
        rules = case.label_rules()

        def show() -> None:
            for each in rules:
                show_rule(each)
            if not rules:
                say("No labelling rules.")

        return Outcome({"rules": rules}, show)
    if withdraw:
        ended = case.withdraw_label(withdraw, reason)
        return Outcome(ended, lambda: show_rule(ended))
    marked = case.label(reason=reason, rest_benign=bool(rest), **rule)
    return Outcome(marked, lambda: show_marked(marked))


def exported(export: "FindingExport") -> Outcome:
    def show() -> None:
        say(f"Wrote {counted(export.count, export.unit)} to {export.path}.")
        say(f"SHA-256 {export.sha256}")
        for note in export.notes:
            say(note)

    return Outcome(export, show)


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
