"""`fids case`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command, output_option, reason_option
from forensic_ids.cli.terminal import say
from forensic_ids.progress import Watcher

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.ledger.entries import Entry


@command("init", example='fids case init case --id 2027-001 --examiner "Examiner"', on_case=False)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--id", "case_id", help="Your reference for the case. Default: the folder's name.")
@click.option("--examiner", metavar="NAME", help="Who signs. Default: the holder of your key.")
def init(watcher: Watcher, folder: Path, case_id: str | None, examiner: str | None) -> Outcome:
    """Make a case, and the examiner's key if there is none."""
    from forensic_ids.api.case import Case
    from forensic_ids.custody.names import as_text

    case = Case.create(folder, id=case_id, examiner=examiner, watcher=watcher)

    def show() -> None:
        say(f"Opened case {case.id} in {folder}, for {case.examiner}.")
        say(f"Key fingerprint: {case.fingerprint}")
        say("Keep the fingerprint outside the case: with it, others can tell that you signed.")
        say(f"Next: fids evidence add FILE... --case {folder}")

    data = {"case": as_text(case.folder), "id": case.id, "examiner": case.examiner}
    return Outcome({**data, "fingerprint": case.fingerprint}, show)


def recorded(entry: "Entry", then: str = "") -> Outcome:
    return Outcome(entry, lambda: say(f"Recorded as entry {entry.seq}. {then}".strip()))


@command("checkpoint", example="fids case checkpoint -o ../checkpoint.json")
@output_option
@click.option("--timestamp-url", metavar="URL", help="Get an RFC 3161 timestamp from there.")
def checkpoint(case: "Case", output: Path, timestamp_url: str | None) -> Outcome:
    """Write the ledger's signed head. Kept elsewhere, it shows a cut or rewrite up to there."""
    head = case.checkpoint(output, timestamp_url=timestamp_url)

    def show() -> None:
        say(f"Wrote {output}, for entries 1 to {head.entries}. Head: {head.head}")
        say("Give it to somebody else to keep.")

    return Outcome(head, show)


@command("note", example="fids case note 'Asked the operator for the DHCP leases'")
@click.argument("text")
@click.option("--exhibit", "ids", multiple=True, metavar="ID", help="An exhibit that it concerns.")
def note(case: "Case", text: str, ids: tuple[str, ...]) -> Outcome:
    """Record a note on the case, or on exhibits."""
    return recorded(case.note(text, ids))


@command("correct", example="fids case correct 2 'Collected on 4 May, not 3 May'")
@click.argument("seq", metavar="ENTRY", type=int)
@click.argument("text")
def correct(case: "Case", seq: int, text: str) -> Outcome:
    """Correct a mistake by a new entry. The old entry stays as it is."""
    return recorded(case.correct(seq, text))


@command("resume", example="fids case resume --reason 'Restored from the backup of 3 May'")
@reason_option
def resume(case: "Case", reason: str) -> Outcome:
    """Go on from an earlier copy of the case, and record the gap."""
    return recorded(case.resume(reason), "Every later verification will show the gap.")


@command("close", example="fids case close")
@click.option("--reason", metavar="TEXT", help="Why.")
def close(case: "Case", reason: str | None) -> Outcome:
    """Seal the case. It then takes only exports and records of custody."""
    entry = case.close(reason) if reason else case.close()
    return recorded(entry, "The case is closed. Now make a last checkpoint, to keep elsewhere.")


@command("reopen", example="fids case reopen --reason 'Further evidence has come in'")
@reason_option
def reopen(case: "Case", reason: str) -> Outcome:
    """Open a closed case again, on the record."""
    return recorded(case.reopen(reason))
