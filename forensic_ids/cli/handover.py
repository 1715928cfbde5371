"""`fids export bundle`, `ledger` and `case-uco`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command, output_option
from forensic_ids.cli.terminal import say

if TYPE_CHECKING:
    from forensic_ids.api.record import CaseRecord
    from forensic_ids.ledger.entries import Entry


def _written(output: Path, entry: "Entry", *remarks: str) -> Outcome:
    from forensic_ids.custody.files import as_text

    def show() -> None:
        say(f"Wrote {output}, recorded as entry {entry.seq}.")
        for line in (f"SHA-256 {entry.parameters['sha256']}", *remarks):
            say(line)

    return Outcome({"path": as_text(output), "seq": entry.seq, **entry.parameters}, show)


@command("bundle", example="fids export bundle -o case.zip")
@output_option
@click.option("--withhold-evidence", is_flag=True, help="Only the ledger and shareable outputs.")
def bundle(case: "CaseRecord", output: Path, withhold_evidence: bool) -> Outcome:
    """The record as a BagIt zip, which `fids verify` reads as it is."""
    remark = (
        "It holds the ledger and shareable outputs; withheld.txt lists the rest. The ledger shows "
        "examiners' names, settings, and exhibits' file names unless they read as an address."
        if withhold_evidence
        else "It holds the evidence itself."
    )
    return _written(output, case.export_bundle(output, withhold_evidence=withhold_evidence), remark)


@command("ledger", example="fids export ledger -o ledger.jsonl")
@output_option
def ledger(case: "CaseRecord", output: Path) -> Outcome:
    """The entries as DSSE envelopes. One on each line; a list, in a .json file."""
    return _written(output, case.export_ledger(output))


@command("case-uco", example="fids export case-uco -o case.jsonld")
@output_option
def case_uco(case: "CaseRecord", output: Path) -> Outcome:
    """Exhibits, custody and steps as CASE/UCO JSON-LD."""
    return _written(output, case.export_case_uco(output), "It holds the notes on custody.")


EXPORTS = [bundle, ledger, case_uco]
