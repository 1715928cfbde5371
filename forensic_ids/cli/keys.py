"""`fids key`: the keys on this machine, and who may sign in a case."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.case import recorded
from forensic_ids.cli.common import Outcome, command, output_option, reason_option
from forensic_ids.cli.terminal import say, table
from forensic_ids.progress import Watcher

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.api.keys import Key

_which = click.option(
    "--examiner", "key", metavar="NAME", help="Whose key, or its fingerprint, if there are several."
)
_file = click.argument("path", metavar="FILE", type=click.Path(path_type=Path))


def _about(key: "Key", done: str) -> Outcome:
    return Outcome(key, lambda: say(f"{done} Key of {key.examiner}: {key.fingerprint}"))


@command("list", example="fids key list", on_case=False)
def list_(watcher: Watcher) -> Outcome:
    """Show the keys on this machine. `fids verify` shows a case's."""
    from forensic_ids.api.keys import list_keys

    keys = list_keys()

    def show() -> None:
        if keys:
            rows = [(key.examiner, key.fingerprint, key.issuer) for key in keys]
            table(("Examiner", "Fingerprint", "Issuer"), rows, indent=0)
        else:
            say("There is no key yet. `fids case init` or `fids key new` makes one.")

    return Outcome({"keys": keys}, show)


@command("new", example="fids key new --examiner 'Second Examiner'", on_case=False)
@click.option("--examiner", required=True, metavar="NAME", help="The name in its certificate.")
def new(watcher: Watcher, examiner: str) -> Outcome:
    """Make a key, with a self-signed certificate."""
    from forensic_ids.api.keys import new_key

    return _about(new_key(examiner), "Made.")


@command("import", example="fids key import identity.p12", on_case=False)
@_file
def import_(watcher: Watcher, path: Path) -> Outcome:
    """Take in a backup or a laboratory's identity (PKCS#12)."""
    from forensic_ids.api.keys import import_key

    return _about(import_key(path), "Imported.")


@command("backup", example="fids key backup -o key.p12", on_case=False)
@output_option
@_which
def backup(watcher: Watcher, output: Path, key: str | None) -> Outcome:
    """Write your private key as a PKCS#12 file. Whoever can open it can sign as you."""
    from forensic_ids.api.keys import back_up_key

    return _about(back_up_key(output, key), f"Wrote {output}. Keep it secret.")


@command("certificate", example="fids key certificate -o examiner.pem", on_case=False)
@output_option
@_which
def certificate(watcher: Watcher, output: Path, key: str | None) -> Outcome:
    """Write your certificate, for others to enrol or trust."""
    from forensic_ids.api.keys import export_certificate

    return _about(export_certificate(output, key), f"Wrote {output}.")


@command("enrol", example="fids key enrol second-examiner.pem")
@_file
def enrol(case: "Case", path: Path) -> Outcome:
    """Let the holder of a certificate sign in the case."""
    return _enrolled(case, case.enrol(path).seq)


@command("revoke", example="fids key revoke 3f9a61c2 --reason 'Left the laboratory'")
@click.argument("fingerprint")
@reason_option
def revoke(case: "Case", fingerprint: str, reason: str) -> Outcome:
    """Bar a key from further entries in the case."""
    return recorded(case.revoke(fingerprint, reason), "What the key has signed stays valid.")


@command("replace", example="fids key replace --reason 'Yearly change'")
@reason_option
@click.option(
    "--with", "successor", metavar="FINGERPRINT", help="A key of yours. Default: a new one."
)
def replace(case: "Case", reason: str, successor: str | None) -> Outcome:
    """Change to another key in the case. Your present one is revoked there."""
    return _enrolled(case, case.replace_key(reason, successor).seq)


def _enrolled(case: "Case", seq: int) -> Outcome:
    enrolments = case.workspace.chain().enrolled.values()
    who = next(each.identity for each in enrolments if each.entry.seq == seq)
    return Outcome(
        {"seq": seq, "examiner": who.name, "fingerprint": who.fingerprint},
        lambda: say(f"Recorded as entry {seq}. {who.name} may sign with {who.fingerprint}"),
    )
