"""The commands by which the examiner records conclusions: `finding add` and `review`."""

from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.filters import filter_options
from forensic_ids.cli.finding_views import show_finding
from forensic_ids.cli.terminal import say
from forensic_ids.errors import UsageError
from forensic_ids.wording import counted, listed

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.casework.reviews import Review


@command(
    "add",
    example="""fids finding add --title "Payroll left by FTP" --strength high \\
  --query "SELECT * FROM files WHERE name LIKE 'payroll%'"
fids finding add --title "The first login" --records E001:607-640""",
)
@click.option("--title", metavar="TEXT", default="", help="What you found, in one line. Required.")
@click.option("--query", metavar="SQL", help="A query whose rows the finding rests on.")
@click.option(
    "--records",
    "--packets",
    "--lines",
    multiple=True,
    metavar="E001:N[-M]",
    help="Or packets of a capture, or lines of a log. A packet brings its whole connection.",
)
@click.option("--note", metavar="TEXT", default="", help="Your reasons, for the report.")
@click.option(
    "--strength", metavar="LEVEL", default="medium", help="high, medium (the default) or low."
)
def add_finding(case: "Case", title: str, **options: Any) -> Outcome:
    """Record a finding of your own. fids computes its facts, and marks the words as yours.

    It rests on the records behind the rows of the query, or on the packets or lines that you name.
    The finding counts as confirmed. To withdraw it, dismiss it with `fids review`.
    """
    made = case.add_finding(title, **options)

    def show() -> None:
        for finding in made:
            show_finding(case.explain_finding(finding.id))
            say()
        numbers = listed(it.id for it in made)
        say(f"Recorded as {numbers}" + ", one for each clock" * (len(made) > 1) + ".")

    return Outcome({"id": made[0].id, "findings": made}, show)


@command(
    "review",
    example="""fids review F003 --dismiss --note "The monthly authorised scan"
fids review I001 F007-F009 --confirm --note "Checked against the packets"
fids review --kind port_scan --host 10.0.0.9 --dismiss --note "Our own scanner"
fids review F004 --confirm --set-kind brute_force --note "Each request was a login\"""",
)
@click.argument("ids", metavar="[FINDING|INCIDENT]...", nargs=-1)
@click.option("--confirm", is_flag=True, help="You hold the findings to be right.")
@click.option("--dismiss", is_flag=True, help="You hold them to be wrong, or innocent.")
@click.option("--note", metavar="TEXT", default="", help="Why. Required.")
@click.option("--set-kind", metavar="KIND", help="Correct the kind. If none fits, give examiner.")
@click.option("--title", metavar="TEXT", help="Say what happened in your own words.")
@filter_options
def review(
    case: "Case", ids: tuple[str, ...], confirm: bool, dismiss: bool, note: str, **options: Any
) -> Outcome:
    """Confirm or dismiss findings as they now stand, and correct their kind or title.

    An incident stands for its findings. The filters are those of `fids findings`: alone, they
    choose among all findings.
    """
    if confirm == dismiss:
        raise UsageError("Give one of --confirm and --dismiss.")
    made = case.review_many(ids, "confirmed" if confirm else "dismissed", note, **options)
    return Outcome(vars(made[0]) | {"reviews": made}, lambda: _show(made))


def _show(made: "list[Review]") -> None:
    first = made[0]
    numbers = listed(sorted((it.finding for it in made), key=lambda it: int(it[1:])), 20)
    which = numbers if len(made) == 1 else f"{counted(len(made), 'finding')} ({numbers})"
    say(f"{which} {first.decision} by {first.examiner} (entry {first.seq}): “{first.note}”")
    if first.kind:
        say(f"The kind is now {first.kind}.")
    if first.title:
        say(f"The title is now “{first.title}”.")
