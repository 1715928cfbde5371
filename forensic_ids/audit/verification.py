"""Verifying a case, a bundle, a report or a checkpoint. It writes nothing and needs no key."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography import x509

from forensic_ids.audit import trust
from forensic_ids.audit.inventory import list_files, take_inventory
from forensic_ids.audit.results import (
    CHECKS,
    Check,
    Examiner,
    Observed,
    Replayed,
    Timestamp,
    Verification,
    conclude,
    judged,
)
from forensic_ids.audit.signatures import (
    SignedFile,
    attachments_beside,
    open_signed,
    signature_path,
)
from forensic_ids.custody.names import as_text
from forensic_ids.custody.workspace import Workspace, is_bag, is_case
from forensic_ids.custody.zipped import BUNDLE_PAYLOAD
from forensic_ids.errors import FidsError, IntegrityError, UsageError
from forensic_ids.ledger import home, store
from forensic_ids.ledger.chain import Chain, remarks
from forensic_ids.ledger.entries import Action
from forensic_ids.ledger.heads import Head, Remembered, undeclared_departure
from forensic_ids.ledger.keys import read_certificates
from forensic_ids.wording import counted, listed

if TYPE_CHECKING:
    from forensic_ids.audit.bundles import Bag

Replayer = Callable[[Workspace], Replayed]

_NOT_REPLAYED = Check(None, "No --replay was given: the results were not computed again.")
_NOT_REACHED = Check(None, "Not checked.")
_PDF_TIMESTAMP = b"2A864886F70D010910020E"  # the attribute's identifier, as a PDF writes it


@dataclass(frozen=True)
class Question:
    """What the verifier brings from outside the case, and asks for."""

    anchors: trust.Anchors
    checkpoints: Sequence[Path] = ()
    authorities: Sequence[x509.Certificate] = ()
    evidence: Sequence[Path] = ()
    replayer: Replayer | None = None


def run_checks(path: Path, question: Question) -> Verification:
    return conclude(_observe(path, question))


def require_sound(workspace: Workspace, refusal: str) -> Verification:
    """Every file is hashed anew, and the workspace then knows it to be sound."""
    workspace.forget_checks()
    checked = conclude(_check_record(workspace, Question(trust.Anchors(frozenset(), ()))))
    if checked.problems:
        opening = f"{refusal}, because the case fails verification:"
        raise IntegrityError("\n".join([opening, *checked.problems]))
    return checked


def read_anchors(given: Iterable[str | Path]) -> trust.Anchors:
    """From fingerprints and certificate files."""
    fingerprints, certificates = set(), []
    for each in given:
        digits = re.sub(r"^sha256:|[:\s]", "", str(each).lower())
        if re.fullmatch(r"[0-9a-f]{64}", digits):
            fingerprints.add(digits)
        elif Path(each).is_file():
            certificates += read_certificates(Path(each))
        else:
            raise UsageError(
                f"--trust {each} is neither a fingerprint of 64 hexadecimal digits "
                "nor a certificate file."
            )
    return trust.Anchors(frozenset(fingerprints), tuple(certificates))


def _observe(path: Path, question: Question) -> Observed:
    if path.is_dir():
        return _check_folder(path.resolve(), question, path)
    if not path.is_file():
        raise UsageError(f"{path} is not a case: there is no such file or folder.")
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK" or path.suffix.lower() == ".zip"
    if not zipped:
        return _check_file(path, question)
    from forensic_ids.audit import bundles

    with tempfile.TemporaryDirectory(prefix="fids-") as scratch:
        try:
            return _check_folder(bundles.unpack(path, Path(scratch).resolve()), question, path)
        except IntegrityError as error:
            return Observed("bundle", _only(intact=judged("", [str(error)])))


def _only(**checks: Check) -> dict[str, Check]:
    return dict.fromkeys(CHECKS, _NOT_REACHED) | checks


def _check_folder(folder: Path, question: Question, given: Path) -> Observed:
    if Workspace(folder).bundled:  # its payload folder was named, and is checked with its bag
        folder = folder.parent
    if is_case(folder):
        return _check_record(Workspace(folder), question)
    if not is_bag(folder):
        raise UsageError(f"{given} is not a case or a bundle: it has no {store.LEDGER}.")
    from forensic_ids.audit import bundles

    try:
        bag = bundles.open_bag(folder)
    except IntegrityError as error:
        return Observed("bundle", _only(intact=judged("", [str(error)])))
    found = _check_record(Workspace(folder / BUNDLE_PAYLOAD), question, bag)
    in_payload = [f"{BUNDLE_PAYLOAD}/{name}" for name in found.not_in_record]
    return replace(found, kind="bundle", not_in_record=bag.litter + in_payload)


def _check_record(workspace: Workspace, question: Question, bag: "Bag | None" = None) -> Observed:
    listing = list_files(workspace.root)
    try:
        chain, remembered = _read_ledger(workspace, remember=bag is None)
    except IntegrityError as error:
        return Observed("case", _only(intact=judged("", [str(error)])))
    withheld = bag.contents.withheld if bag else []
    inventory = take_inventory(workspace, chain, listing, set(withheld), question.evidence)
    problems, unsigned = chain.broken + inventory.problems, list(chain.unsigned)
    if bag:
        strays = (name for name in inventory.not_in_record if name not in inventory.litter)
        problems += bag.problems
        problems += [f"Unrecorded: {name}." for name in (*strays, *inventory.leftovers)]
        if bag.signer.fingerprint not in [identity.fingerprint for identity in chain.active]:
            unsigned.append("The bundle's list of contents is not signed by one of its examiners.")
    given, damaged = _open_all(question.checkpoints)
    given = [trust.for_a_bundle(chain, it) for it in given] if bag else given
    expected = remembered and remembered.expected_in(as_text(workspace.root))
    noted = remarks(chain.entries) + inventory.remarks
    if not undeclared_departure(chain, remembered):
        expected = remembered
    elif not undeclared_departure(chain, expected):
        noted.append(
            "Another copy of this case on this machine records exports that this one lacks."
        )
    complete, covered = trust.check_completeness(
        chain, given, expected, bag.contents.checkpoint if bag else None
    )
    entries = counted(len(chain.hashes), "entry")
    checks = {
        "intact": judged(
            f"The chain of {entries} is unbroken, and all is as recorded in "
            f"{counted(inventory.matched, 'file')}"
            + (f"; {len(withheld):,} more are withheld." if withheld else "."),
            problems,
            inventory.unchecked,
        ),
        "signed": judged("Every entry is signed by an enrolled key.", unsigned),
        "trusted": trust.check_trust(chain, question.anchors),
        "complete": judged("", damaged + complete.problems) if damaged else complete,
        "timestamped": _NOT_REACHED,
    }
    replayed = Replayed(_NOT_REPLAYED)
    if not (problems or unsigned):
        own, damaged = _open_all(_stamped_reports(workspace, chain, withheld))
        fitting = [each for each in own + given if not trust.against_checkpoint(chain, each)]
        checks["timestamped"] = _check_timestamps(fitting, damaged, question.authorities)
        if question.replayer:
            replayed = question.replayer(workspace)
    elif question.replayer:
        replayed = Replayed(Check(None, "Not tried, as the record is not sound."))
    return Observed(
        "case",
        checks | {"reproduced": replayed.check},
        complete_through=covered if checks["complete"].holds else 0,
        case_id=str(chain.entries[0].parameters.get("id")) if chain.entries else None,
        entries=len(chain.hashes),
        head=chain.hashes[-1] if chain.hashes else None,
        examiners=[
            Examiner(enrolment.identity.name, key, key in chain.revoked)
            for key, enrolment in chain.enrolled.items()
        ],
        withheld=withheld,
        not_in_record=inventory.not_in_record,
        leftovers=inventory.leftovers,
        remarks=noted + (["The case is closed."] if chain.closed else []),
        replay=replayed.steps,
        environments=replayed.environments,
    )


def _read_ledger(workspace: Workspace, remember: bool) -> tuple[Chain, Remembered | None]:
    chain = workspace.unjudged_chain()
    if not (remember and chain.entries):
        return chain, None
    remembered = home.remembered_head(chain.entries[0].case_uid)
    return workspace.unjudged_chain(), remembered  # a running command may have gone on meanwhile


def _open_all(paths: Sequence[Path]) -> tuple[list[SignedFile], list[str]]:
    opened, problems = [], []
    for path in paths:
        try:
            opened.append(open_signed(path))
        except IntegrityError as error:
            problems.append(f"{path.name}: {error}")
    return opened, problems


def _stamped_reports(workspace: Workspace, chain: Chain, withheld: list[str]) -> list[Path]:
    """Opening a PDF is slow, and its hash is checked already: only a timestamp is worth it."""
    reports = [
        workspace.checked_path(file)
        for file, entry in chain.producers.items()
        if entry.action == Action.REPORT
        and file.path.endswith(".pdf")
        and file.path not in withheld
    ]
    return [path for path in reports if _PDF_TIMESTAMP in path.read_bytes()]


def _check_timestamps(
    signed: Sequence[SignedFile], problems: list[str], authorities: Sequence[x509.Certificate]
) -> Check:
    stamps: list[tuple[Head, Timestamp]] = []
    for each in signed:
        if each.timestamp is not None:
            from forensic_ids.audit.timestamps import check_token

            try:
                stamp = check_token(each.timestamp, each.stamped_data, authorities)
                stamps.append((each.head, stamp))
            except IntegrityError as error:
                problems = [*problems, f"{each.name}: {error}"]
    return trust.check_timestamps(list(dict.fromkeys(stamps)), problems, bool(authorities))


def _check_file(path: Path, question: Question) -> Observed:
    if path.suffix == ".sig" and path.with_suffix("").is_file():
        path = path.with_suffix("")
    if question.checkpoints:
        raise UsageError("--checkpoint is compared with a ledger. Give a case or a bundle as PATH.")
    try:
        file = open_signed(path)
    except UsageError:
        raise
    except FidsError as error:
        said = [str(error)]
        check = judged("", said) if isinstance(error, IntegrityError) else judged("", [], said)
        return Observed("checkpoint" if path.suffix == ".json" else "report", _only(intact=check))
    unsigned = [f"{signature_path(path).name} is not beside it, so the report cannot be checked."]
    unchecked = [] if file.signature_checked else unsigned
    trusted = trust.NO_TRUST_GIVEN
    if question.anchors:
        against = (
            [] if question.anchors.vouch_for(file.signer, None) else [trust.untrusted(file.signer)]
        )
        trusted = (
            judged("It is signed by a key that you trust.", against)
            if against or not unchecked
            else _NOT_REACHED
        )
    needs_case = "Replay needs the case or its bundle."
    beside = attachments_beside(path, file)
    changed = [f"{it} is not the attachment that it names." for it in beside if beside[it] is False]
    absent = [it for it in beside if beside[it] is None]
    intact = "It has not changed since it was signed"
    if matched := len(beside) - len(absent):
        intact += f", and neither {'have' if matched > 1 else 'has'} "
        intact += f"the {counted(matched, 'attachment')} beside it"
    checks = {
        "intact": judged(f"{intact}.", changed, unchecked),
        "signed": _NOT_REACHED if unchecked else Check(True, "The signature covers all of it."),
        "trusted": trusted,
        "complete": Check(None, f"Verify the case with --checkpoint {path.name} to compare them."),
        "timestamped": _check_timestamps([file], [], question.authorities),
        "reproduced": Check(None, needs_case, [], [needs_case] if question.replayer else []),
    }
    return Observed(
        "checkpoint" if file.form == "checkpoint" else "report",
        checks,
        entries=file.head.entries,
        head=file.head.head,
        examiners=[Examiner(file.signer.name, file.signer.fingerprint)],
        remarks=[f"Not beside the report, and so not checked: {listed(absent, 12)}."]
        * bool(absent),
    )
