"""`fids export bundle`, `environment`, `ledger` and `case-uco`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command, output_option
from forensic_ids.cli.terminal import say

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.ledger.entries import Entry


def _written(output: Path, entry: "Entry", *remarks: str) -> Outcome:
    from forensic_ids.custody.names import as_text

    def show() -> None:
        say(f"Wrote {output}, recorded as entry {entry.seq}.")
        for line in (f"SHA-256 {entry.parameters['sha256']}", *remarks):
            say(line)

    return Outcome({"path": as_text(output), "seq": entry.seq, **entry.parameters}, show)


@command("bundle", example="fids export bundle -o case.zip")
@output_option
@click.option("--withhold-evidence", is_flag=True, help="Only the ledger and shareable outputs.")
@click.option(
    "--allow-names",
    is_flag=True,
    help="Withhold the evidence although entries of fids 0.1.0 may name its files.",
)
def bundle(case: "Case", output: Path, withhold_evidence: bool, allow_names: bool) -> Outcome:
    """The record as a BagIt zip, which `fids verify` reads as it is."""
    remark = (
        "It holds the ledger and shareable outputs; withheld.txt lists the rest. The ledger shows "
        "the case's id, the examiners' names, times, settings, sizes and hashes."
        if withhold_evidence
        else "It holds the evidence itself."
    )
    entry = case.export_bundle(output, withhold_evidence=withhold_evidence, allow_names=allow_names)
    return _written(output, entry, remark)


@command("environment", example="fids export environment -o environment.txt")
@output_option
@click.option("--entry", type=int, metavar="N", help="That of this entry. Default: the latest.")
def environment(case: "Case", output: Path, entry: int | None) -> Outcome:
    """The software that made the results, as pinned requirements for pip. Needs no key."""
    from forensic_ids.custody.names import as_text

    made = case.export_environment(output, entry=entry)

    def show() -> None:
        say(f"Wrote {output}: {made.description}, with {len(made.requirements)} pinned libraries.")
        say("The comments in that file say how to build this environment.")

    return Outcome({"path": as_text(output), **vars(made)}, show)


@command("ledger", example="fids export ledger -o ledger.jsonl")
@output_option
def ledger(case: "Case", output: Path) -> Outcome:
    """The entries as DSSE envelopes. One on each line; a list, in a .json file."""
    return _written(output, case.export_ledger(output))


@command("case-uco", example="fids export case-uco -o case.jsonld")
@output_option
def case_uco(case: "Case", output: Path) -> Outcome:
    """Exhibits, custody and steps as CASE/UCO JSON-LD."""
    return _written(output, case.export_case_uco(output), "It holds the notes on custody.")
