"""The commands that say which machines there were, and give what one of them did or carried."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import MOST_ROWS, Outcome, all_option, command, output_option
from forensic_ids.cli.terminal import say_written
from forensic_ids.wording import counted

if TYPE_CHECKING:
    from forensic_ids.api.case import Case


@command("hosts", example="fids hosts\nfids hosts 10.0.0.5\nfids hosts OFFICE-PC --all")
@click.argument("host", metavar="[ADDRESS-OR-NAME]", required=False)
@all_option
def hosts(case: "Case", host: str | None, everything: bool) -> Outcome:
    """List the inside hosts with their MACs, names and users, or show all that one host did.

    A host can be given by its address, its own name, its MAC, or a name that was looked up for it.
    """
    from forensic_ids.cli.host_views import show_hosts, show_story

    most = None if everything else MOST_ROWS
    if host is None:
        found = case.hosts()
        return Outcome(found, lambda: show_hosts(found, most))
    story = case.host(host)
    return Outcome(story, lambda: show_story(story, most))


@command(
    "file",
    example="fids export file 9f86d081 -o sample.bin\nfids export file E001:42 -o sample.bin",
)
@click.argument("which", metavar="SHA256|EXHIBIT:PACKET")
@output_option
def export_file(case: "Case", which: str, output: Path) -> Outcome:
    """A whole file that a capture carried, under a name that will not execute.

    Name it by its SHA-256, a unique start of that, or the packet in which it begins. A name that
    could run, such as one with .exe, is given the ending .inert.
    """
    made = case.export_file(which, output)
    what = counted(made.size, "byte")
    return Outcome(made, lambda: say_written(what, made.path, made.sha256, made.notes))
