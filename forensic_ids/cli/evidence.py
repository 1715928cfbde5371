"""`fids evidence add`, `list` and `set`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.case import recorded
from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import say
from forensic_ids.errors import UsageError

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.custody.exhibits import Exhibit

_STATEMENTS = {
    "role": click.option(
        "--role",
        type=click.Choice(["reference", "questioned"], case_sensitive=False),
        help="Reference evidence teaches the detector. Default: decided from the labels.",
    ),
    "label_column": click.option("--label-column", metavar="NAME", help="The column of labels."),
    "benign_labels": click.option(
        "--benign-label",
        "benign_labels",
        multiple=True,
        metavar="TEXT",
        help="A label that means benign. Repeat for several.",
    ),
    "label_map": click.option(
        "--label",
        "label_map",
        multiple=True,
        metavar="TEXT=CLASS",
        help="The class that a label stands for; none for unlabelled. Repeat for several.",
    ),
    "dialect": click.option("--dialect", metavar="NAME", help="The tool that wrote the table."),
    "timezone": click.option(
        "--timezone", metavar="ZONE", help="The zone of its times: America/Halifax, or -03:00."
    ),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(["day-first", "month-first", "year-first"]),
        help="How to read a date such as 3/7/2017 or 24-03-15.",
    ),
    "year": click.option(
        "--year", type=int, metavar="YEAR", help="The year of its first record, if it gives none."
    ),
    "time_unit": click.option(
        "--time-unit",
        metavar="UNIT",
        help="What a time that is a number counts: seconds, milliseconds, microseconds or "
        "nanoseconds since 1970; calendar for 202403011200; or spreadsheet for days since 1900.",
    ),
    "hours": click.option(
        "--hours", metavar="SPAN", help="24, or the hours that a 12-hour clock covers: 08-20."
    ),
    "clock_offset": click.option(
        "--clock-offset", type=float, metavar="SECONDS", help="How far its clock was ahead."
    ),
    "sampling_rate": click.option(
        "--sampling-rate",
        type=click.IntRange(min=1),
        metavar="N",
        help="One packet or flow in N was kept.",
    ),
    "simulated": click.option(
        "--simulated/--not-simulated", default=None, help="Whether the data is simulated."
    ),
}
_APPLY = "Run `fids analyze` to apply it."
_WITHDRAWABLE = {
    {"benign_labels": "benign-label", "label_map": "label"}.get(name, name.replace("_", "-")): name
    for name in _STATEMENTS
}


_password = click.option(
    "--password", metavar="TEXT", help="The password of an encrypted zip. It is never shown."
)


def _statement_options(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    for option in reversed(_STATEMENTS.values()):
        function = option(function)
    return function


def _stated(options: dict[str, Any]) -> dict[str, Any]:
    stated = {name: options[name] for name in _STATEMENTS if options[name] not in (None, ())}
    if pairs := stated.get("label_map"):
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise UsageError(f"--label {wrong[0]} names no class. Write it as TEXT=CLASS.")
        stated["label_map"] = dict(pair.rsplit("=", 1) for pair in pairs)
    return stated


@command("add", example="fids evidence add capture.pcap logs/ --description 'Gateway, 3 May'")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option("--description", metavar="TEXT", help="What the evidence is.")
@click.option("--sha256", metavar="HEX", help="The acquisition hash, which the file must match.")
@click.option(
    "--hash-list",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Acquisition hashes from sha256sum or hashdeep, which the files must match.",
)
@click.option("--in-place", is_flag=True, help="Register it where it lies, without a copy.")
@click.option("--acquired-by", metavar="NAME", help="Who collected it.")
@click.option("--acquired-when", metavar="TEXT", help="When it was collected.")
@click.option("--acquired-where", metavar="TEXT", help="Where it was collected.")
@click.option("--acquired-with", metavar="TOOL", help="The tool that collected it.")
@click.option("--authority", metavar="TEXT", help="On what authority it was collected.")
@_password
@_statement_options
def add(case: "Case", paths: tuple[str, ...], **options: Any) -> Outcome:
    """Take files, folders and archives into custody: copy, hash and record them."""
    from forensic_ids.cli.evidence_views import show_taken
    from forensic_ids.custody.collections import collections
    from forensic_ids.custody.exhibits import Acquisition

    taken = case.add_evidence(
        paths,
        description=options["description"],
        acquisition=Acquisition(
            by=options["acquired_by"],
            when=options["acquired_when"],
            where=options["acquired_where"],
            tool=options["acquired_with"],
            authority=options["authority"],
        ),
        sha256=options["sha256"],
        hash_list=options["hash_list"],
        in_place=options["in_place"],
        password=options["password"],
        **_stated(options),
    )

    held = case.exhibits()
    ids = {id for it in taken for id in (it.id, it.collection)}
    groups = [it for it in collections(case.workspace, held) if it.id in ids]
    return Outcome(
        {"evidence": taken, "collections": groups},
        lambda: show_taken(taken, held, groups, options["in_place"]),
    )


def _listed(exhibit: "Exhibit") -> dict[str, object]:
    if exhibit.member:
        own = {"id": exhibit.id, "role": exhibit.role, "statements": exhibit.statements}
        return own | vars(exhibit.member)
    hidden = ("file", "passwords", "opened", "member")
    fields = {name: value for name, value in vars(exhibit).items() if name not in hidden}
    listing = exhibit.opened and exhibit.opened.listing
    return fields | {
        "sha256": exhibit.sha256,
        "role": exhibit.role,
        "archive": listing and {"format": listing.format, "problem": listing.problem},
        "members": [_listed(it) for it in exhibit.members],
    }


@command("list", example="fids evidence list\nfids evidence list C001")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "each", is_flag=True, help="Show each file of every collection.")
def list_(case: "Case", ids: tuple[str, ...], each: bool) -> Outcome:
    """Show the exhibits, or each file of the named folders and archives."""
    from forensic_ids.cli.evidence_views import show_files, show_holdings
    from forensic_ids.custody.collections import collections
    from forensic_ids.custody.exhibits import held_exhibits

    held = case.exhibits()
    groups = collections(case.workspace, held)
    if ids:
        held = held_exhibits(case.workspace, ids, or_members=True)
        groups = [it for it in groups if it.id in map(str.upper, ids)]

    def show() -> None:
        if not held:
            say("The case has no evidence yet. Add some with `fids evidence add`.")
        elif ids or each:
            show_files(held, groups, case.declined(), case.content_read())
        else:
            show_holdings(held, groups)

    return Outcome({"evidence": [_listed(it) for it in held], "collections": groups}, show)


@command("set", example="fids evidence set E001 E002 --role questioned --timezone -03:00")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_password
@_statement_options
@click.option(
    "--unset",
    multiple=True,
    type=click.Choice(list(_WITHDRAWABLE)),
    metavar="OPTION",
    help="Withdraw a statement, such as role or timezone.",
)
def set_(case: "Case", ids: tuple[str, ...], unset: list[str], **options: Any) -> Outcome:
    """State the role, labels or time zone of exhibits or collections, or give a password."""
    from forensic_ids.cli.evidence_views import show_unopened
    from forensic_ids.custody.exhibits import held_exhibits

    stated = dict.fromkeys(_WITHDRAWABLE[name] for name in unset) | _stated(options)
    if options["password"] is None:
        return recorded(case.set_evidence(ids, **stated), _APPLY)
    entry = case.give_password(ids, options["password"])
    outcome = recorded(case.set_evidence(ids, **stated) if stated else entry, _APPLY)

    def show() -> None:
        outcome.show()
        show_unopened(held_exhibits(case.workspace, ids, or_members=True))

    return Outcome(outcome.data, show)
