"""`fids case`."""

from pathlib import Path

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import say
from forensic_ids.progress import Watcher


@command("init", example='fids case init case --id 2027-001 --examiner "Examiner"', on_case=False)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--id", "case_id", help="Your reference for the case. Default: the folder's name.")
@click.option("--examiner", metavar="NAME", help="Who signs. Default: the holder of your key.")
def init(watcher: Watcher, folder: Path, case_id: str | None, examiner: str | None) -> Outcome:
    """Make a case, and the examiner's key if there is none."""
    from forensic_ids.api.record import CaseRecord
    from forensic_ids.custody.files import as_text

    case = CaseRecord.create(folder, id=case_id, examiner=examiner, watcher=watcher)

    def show() -> None:
        say(f"Opened case {case.id} in {folder}, for {case.examiner}.")
        say(f"Key fingerprint: {case.fingerprint}")
        say("Keep the fingerprint outside the case: with it, others can tell that you signed.")
        say(f"Next: fids evidence add FILE... --case {folder}")

    data = {"case": as_text(case.folder), "id": case.id, "examiner": case.examiner}
    return Outcome({**data, "fingerprint": case.fingerprint}, show)


group = click.Group(
    "case",
    [init],
    help="Make, checkpoint and close a case.",
    epilog="\b\nExample:\n  fids case init case --id 2027-001",
)
