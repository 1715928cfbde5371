"""The command that says which machines there were, and what one of them did."""

from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command

if TYPE_CHECKING:
    from forensic_ids.api.case import Case

_MOST_ROWS = 40


@command("hosts", example="fids hosts\nfids hosts 10.0.0.5\nfids hosts OFFICE-PC --all")
@click.argument("host", metavar="[ADDRESS-OR-NAME]", required=False)
@click.option(
    "--all", "everything", is_flag=True, help=f"Do not stop at {_MOST_ROWS} rows of a kind."
)
def hosts(case: "Case", host: str | None, everything: bool) -> Outcome:
    """List the inside hosts with their MACs, names and users, or show all that one host did.

    A host can be given by its address, its own name, its MAC, or a name that was looked up for it.
    """
    from forensic_ids.cli.host_views import show_hosts, show_story

    most = None if everything else _MOST_ROWS
    if host is None:
        found = case.hosts()
        return Outcome(found, lambda: show_hosts(found, most))
    story = case.host(host)
    return Outcome(story, lambda: show_story(story, most))
