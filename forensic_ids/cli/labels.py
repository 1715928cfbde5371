"""`fids label`, and labelling rules in the terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.errors import UsageError
from forensic_ids.grouping import grouped
from forensic_ids.wording import id_ranges, source_time

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.casework.labels import RecordedRule
    from forensic_ids.pipeline.labels import Marked

_EXHIBITS_ONE_BY_ONE = 8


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
                _show_rule(each)
            if not rules:
                say("No labelling rules.")

        return Outcome({"rules": rules}, show)
    if withdraw:
        ended = case.withdraw_label(withdraw, reason)
        return Outcome(ended, lambda: _show_rule(ended))
    marked = case.label(reason=reason, rest_benign=bool(rest), **rule)
    return Outcome(marked, lambda: _show_marked(marked))


def _show_rule(rule: "RecordedRule") -> None:
    say(f"{rule.id}  {rule.description}", "bold" if rule.withdrawn is None else "dim")
    say(rule.extent, indent=6)
    say(f"{rule.examiner}, {source_time(rule.time)} (entry {rule.seq}): “{rule.reason}”", indent=6)
    if rule.withdrawn is not None:
        say(f"Withdrawn: “{rule.withdrawn}”", indent=6)


def _show_marked(marked: "Marked") -> None:
    _show_rule(marked.rule)
    heading("Labels from all rules")
    table(("Exhibit", "Class", "Flows", "Origin"), _label_rows(marked), right=(2,))
    say()
    by_reason = grouped((reason, name) for name, reason in marked.passed_over.items())
    for reason, names in by_reason.items():
        say(f"The rule does not apply to {id_ranges(names)}: {reason}.")
    if any(labels.unmarked for labels in marked.labels.values()):
        say("The model ignores unmarked flows in training. If they are benign, use --rest benign.")
    say("Next: fids analyze")


def _label_rows(marked: "Marked") -> Iterator[tuple[str, str, str, str | None]]:
    """Many exhibits are summed, by class and origin."""
    counts: list[tuple[str, str, str | None, int]] = []
    for name, labels in marked.labels.items():
        for origin, classes in labels.origins.items():
            counts += [(name, label, origin, count) for label, count in classes.items()]
        if labels.unmarked:
            counts.append((name, "(unmarked)", None, labels.unmarked))
    apart = len(marked.labels) <= _EXHIBITS_ONE_BY_ONE
    alike = grouped(((name * apart, label, by), (name, n)) for name, label, by, n in counts)
    for (_, label, by), own in alike.items():
        yield id_ranges(name for name, _ in own), label, f"{sum(n for _, n in own):,}", by
