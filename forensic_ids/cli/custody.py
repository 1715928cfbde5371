"""The `fids evidence` commands that record and show what becomes of an exhibit."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.case import recorded
from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.wording import moment

if TYPE_CHECKING:
    from forensic_ids.api.case import Case

_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)
_when = click.option("--when", metavar="TEXT", help="When, if not now.")
_authority = click.option("--authority", metavar="TEXT", help="On what authority.")


@command("show", example="fids evidence show E001")
@click.argument("id")
def show(case: "Case", id: str) -> Outcome:
    """Show the chain of custody of an exhibit or a collection."""
    events = case.chain_of_custody(id)

    def print_events() -> None:
        held = {it.id: it for each in case.exhibits() for it in (each, *each.members)}
        if exhibit := held.get(id.upper()):
            say(f"Chain of custody of {exhibit.id}: {exhibit.name}", "bold")
            say(f"SHA-256 {exhibit.sha256 or 'unknown'}")
            if exhibit.member:
                say(f"It is held as a member of {exhibit.within[-1]}, whose events follow.")
        else:
            it = next(each for each in case.collections() if each.id == id.upper())
            say(f"Chain of custody of {it.id}: {it.name} ({it.extent}: {it.numbers})", "bold")
            say(f"Digest {it.digest}")
        for event in events:
            heading(f"{moment(event.time)}  {event.summary}")
            entry = ("entry", f"{event.entries}, by {event.examiner}")
            table((), [entry, *event.details.items()])

    return Outcome({"events": events}, print_events)


@command("transfer", example="fids evidence transfer E001 --to 'Second Examiner' --purpose Review")
@_ids
@click.option("--to", required=True, metavar="NAME", help="Who received it.")
@click.option("--from", "giver", metavar="NAME", help="Who handed it over, if not you.")
@click.option("--purpose", metavar="TEXT", help="What for.")
@click.option("--where", metavar="TEXT", help="Where.")
@_when
@_authority
def transfer(case: "Case", ids: tuple[str, ...], **words: Any) -> Outcome:
    """Record that exhibits changed hands."""
    return recorded(case.transfer(ids, **words))


@command("access", example="fids evidence access E001 --purpose 'Opened in Wireshark'")
@_ids
@click.option("--purpose", required=True, metavar="TEXT", help="What for.")
@click.option("--by", metavar="NAME", help="Who, if not you.")
@_when
def access(case: "Case", ids: tuple[str, ...], **words: Any) -> Outcome:
    """Record that somebody looked at exhibits outside fids."""
    return recorded(case.access(ids, **words))


@command("dispose", example="fids evidence dispose E001 --how 'Returned to its owner'")
@_ids
@click.option("--how", required=True, metavar="TEXT", help="What became of it.")
@_authority
@click.option("--delete-copy", is_flag=True, help="Also delete the case's copy, for good.")
def dispose(case: "Case", ids: tuple[str, ...], **options: Any) -> Outcome:
    """Record the disposal of exhibits. Later analyses leave them out."""
    copy = "is deleted; what was derived from it stays" if options["delete_copy"] else "stays"
    return recorded(case.dispose(ids, **options), f"The copy {copy}.")


@command("locate", example="fids evidence locate E001 /mnt/evidence")
@click.argument("id")
@click.argument("place", metavar="PATH", type=click.Path(path_type=Path))
def locate(case: "Case", id: str, place: Path) -> Outcome:
    """Find an exhibit or a collection, registered in place, after a move."""
    return recorded(case.locate(id, place), f"{id.upper()} is found, and has its recorded hash.")
