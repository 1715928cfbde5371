"""Opening archives: the step that lists their members, and the passwords that it takes."""

from collections.abc import Iterable, Sequence

from forensic_ids.casework.archives import passwords_in
from forensic_ids.custody.artifacts import Opaque, one_each, single
from forensic_ids.custody.cluster import running
from forensic_ids.custody.events import as_inputs
from forensic_ids.custody.exhibits import OPENING, Exhibit, Password, exhibits, held_exhibits
from forensic_ids.custody.intake import Taken
from forensic_ids.custody.names import as_text
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.receiving import require_matches
from forensic_ids.custody.runner import Request, Runner
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.listings import LISTING, Listing
from forensic_ids.readers.archives.members import archive_format, list_members, password_fits
from forensic_ids.wording import listed

MEMBERS = single(LISTING, Listing)
PASSWORD = one_each("stated", PRIVATE, Opaque)


def _open(job: Job[Parameters]) -> None:
    passwords = passwords_in(job.paths(PASSWORD).values())
    job.write(MEMBERS, list_members(job.inputs["exhibit"], passwords))


OPEN = Step(OPENING, Parameters, _open, ("stream-unzip",))


def cite_passwords(passwords: Iterable[RecordedFile]) -> dict[str, RecordedFile]:
    return {PASSWORD.of(str(number)).name: file for number, file in enumerate(passwords, 1)}


def open_archives(runner: Runner, held: Iterable[Exhibit] | None = None) -> None:
    """List each archive that has not been, or that a new password may open further."""
    requests = []
    for it in exhibits(runner.workspace) if held is None else held:
        if it.opened:
            locked = any(member.locked for member in it.opened.listing.members)
            due = locked and it.passwords != it.opened.passwords
        else:
            due = not it.disposed and archive_format(runner.path(it.file)) is not None
        if due and not it.disposed:
            inputs = {"exhibit": it.file} | cite_passwords(it.passwords)
            requests.append(Request(OPEN, Parameters(), inputs, f"Opening {it.id}"))
    runner.run_all(requests)


def open_received(workspace: Workspace, taken: list[Taken], password: str | None) -> list[Taken]:
    """Open the archives among the files just added. A refused file outranks a wrong password."""
    try:
        _open_among(workspace, taken, password)
    finally:
        require_matches(taken)
    return taken


def _open_among(workspace: Workspace, taken: Sequence[Taken], password: str | None) -> None:
    chain, ids = workspace.chain(), []
    added = {e.outputs["exhibit"].sha256: e for e in chain.entries if e.action == Action.ADD}
    for id, entry in {it.id: added[it.sha256] for it in taken if it.id and it.sha256}.items():
        # A file that stays in place is left untouched until it is analysed, or unlocked.
        copy = workspace.stored_path(entry.outputs["exhibit"], entry)
        at_hand = copy is not None and (workspace.root / copy).is_file()
        if password or (at_hand and archive_format(workspace.root / str(copy))):
            ids.append(id)
    if ids:
        with running(workspace) as runner:
            _unlock(runner, ids, password)


def give_password(runner: Runner, ids: str | Iterable[str], password: str) -> Entry:
    named = [it.id for it in held_exhibits(runner.workspace, ids, or_members=True)]
    if entry := _unlock(runner, [id.partition(".")[0] for id in named], password):
        return entry
    raise UsageError(f"There is no encrypted zip in {listed(named)}, so no password is needed.")


def _unlock(runner: Runner, ids: Sequence[str], password: str | None) -> Entry | None:
    """A password that fits nothing is not recorded: it may be the secret of something else."""
    workspace, entry, secret = runner.workspace, None, as_text(password or "")
    held = held_exhibits(workspace, ids)
    fits = {
        it.id: password_fits(runner.path(it.file), secret)
        for it in held
        if password is not None and not it.disposed
    }
    if opened := [it for it in held if fits.get(it.id)]:
        inputs = as_inputs(opened)
        entry = runner.recorder.record(Action.PASSWORD, inputs=inputs, private=Password(secret))
    open_archives(runner, held_exhibits(workspace, ids) if entry else held)
    if wrong := [id for id, fit in fits.items() if fit is False]:
        raise UsageError(
            f"The password is wrong for {listed(wrong)}. The case holds the archive all the same: "
            f"give the right password with `fids evidence set {wrong[0]} --password TEXT`."
        )
    return entry
