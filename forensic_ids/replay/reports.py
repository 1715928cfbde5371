"""Whether a recorded report is, byte for byte, the one that the record before it gives.

Only the shipped templates are run, never those of the case.
"""

import html
import io
import logging
import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import zip_longest

import msgspec

from forensic_ids.audit.signatures import open_signed
from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.report_inputs import STATED, ReportInputs
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.software import Software
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_json
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger.entries import Entry
from forensic_ids.ledger.heads import Head
from forensic_ids.ledger.signing import Envelope
from forensic_ids.reporting.issuing import (
    SUFFIXES,
    compose,
    next_number,
    report_path,
    report_software,
)
from forensic_ids.reporting.model import Issue
from forensic_ids.reporting.rendering import checkpoint_element, render_html
from forensic_ids.reporting.typesetting import Fitting, typeset_as_before

_WORDS_BEFORE, _WORDS_AFTER = 4, 9
_LONGEST_WRITING = timedelta(days=1)


def check_report(workspace: Workspace, entry: Entry) -> Iterator[tuple[str, Software]]:
    """Each difference, with the software here that it may be due to."""
    before, issue = workspace.before(entry.seq), msgspec.convert(entry.parameters, Issue)
    paths = {form: file.path for form, file in entry.outputs.items() if form != PRIVATE}
    _check_identity(entry, issue, next_number(before), paths)
    recorded = {form: workspace.checked_path(entry.outputs[form]).read_bytes() for form in paths}
    checkpoint = _checkpoint(workspace, entry)

    inputs_entry = workspace.chain().producers[entry.inputs[STATED]]
    inputs, software = workspace.private(inputs_entry, ReportInputs), report_software()
    try:
        report, listings = compose(current_analysis(before), issue, inputs_entry)
    except NotPossibleError as error:
        raise IntegrityError("it was made with no current analysis") from error
    due = {**listings, "model": to_json(report)}
    for form in (it for it in due if it in recorded and recorded[it] != due[it]):
        yield _differs(paths[form], _text(recorded[form]), _text(due[form])), software
        return  # its pages then differ too
    if odd := (recorded.keys() - SUFFIXES.keys()) ^ listings.keys():
        yield f"gives other attachments, and {min(odd)} is only on one side", software
        return
    if inputs.templates:
        raise NotPossibleError(
            f"{paths['model']} follows from the artifacts, but the pages come from the "
            "laboratory's own templates, which verification never runs"
        )
    page = render_html(report, inputs.logo, checkpoint_element(checkpoint), {})
    if recorded.get("html", page.encode()) != page.encode():
        yield _differs(paths["html"], _shown(_text(recorded["html"])), _shown(page)), software
    if "pdf" in recorded:
        yield from _check_pdf(workspace, entry, recorded["pdf"], page, checkpoint, listings, issue)
    if abs(entry.time - issue.time) > _LONGEST_WRITING:
        raise NotPossibleError(
            f"the report is dated {issue.time:%Y-%m-%d} and its entry {entry.time:%Y-%m-%d}, and "
            "nothing shows which is right"
        )


def _check_identity(entry: Entry, issue: Issue, number: int, paths: dict[str, str]) -> None:
    if (issue.examiner, issue.fingerprint) != (entry.examiner, entry.key_id):
        raise IntegrityError("it names another examiner than the one who signed it")
    expected = {form: report_path(number, form) for form in paths}
    whole = "model" in paths and ("html" in paths) == ("signature" in paths)
    if issue.number != number or paths != expected or not whole:
        raise IntegrityError(f"its files are not those of report {number}")


def _checkpoint(workspace: Workspace, entry: Entry) -> Envelope:
    """The one checkpoint that the entry's signed files carry, with nothing added to it."""
    head, carried = Head(entry.case_uid, entry.seq - 1, str(entry.previous)), set()
    for form in entry.outputs.keys() & {"html", "pdf"}:
        signed = open_signed(workspace.checked_path(entry.outputs[form]))
        if not signed.signature_checked or signed.signer.fingerprint != entry.key_id:
            raise IntegrityError(f"{signed.name} is not signed by the entry's key")
        if signed.signer.encoded != workspace.chain().enrolled[entry.key_id].identity.encoded:
            raise IntegrityError(f"{signed.name} carries a certificate that was not enrolled")
        if signed.head != head:
            raise IntegrityError(f"{signed.name} does not stand on the entries before its own")
        carried.add(signed.checkpoint)
    if len(carried) != 1:
        raise IntegrityError("its files do not carry one checkpoint")
    envelope = msgspec.json.decode(carried.pop(), type=Envelope)
    return Envelope(
        envelope.payload_type, to_json(head), envelope.signatures[:1], envelope.certificates
    )


def _check_pdf(
    workspace: Workspace,
    entry: Entry,
    signed: bytes,
    page: str,
    checkpoint: Envelope,
    listings: dict[str, bytes],
    issue: Issue,
) -> Iterator[tuple[str, Software]]:
    from forensic_ids.audit.pdf import CHECKPOINT_ATTACHMENT, attachments_of
    from forensic_ids.reporting.signing import is_signed_form_of

    path = entry.outputs["pdf"].path
    attached = sorted(it for it in attachments_of(signed) if it[0] != CHECKPOINT_ATTACHMENT)
    if attached != sorted(listings.items()):
        raise IntegrityError(f"{path} has other attachments than those that its text names")
    fitting = workspace.private(entry, Fitting) if PRIVATE in entry.outputs else Fitting()
    if any(character.isascii() for character in fitting.spelled_out):
        raise IntegrityError(f"{path} spells out characters that every font has")
    try:
        made = typeset_as_before(page, to_json(checkpoint), listings, issue.time, fitting)
    except NotPossibleError as error:
        raise NotPossibleError(f"all but {path} follows from the record. {error}") from error
    if is_signed_form_of(signed, made.content) and not made.unprintable:
        return
    if made.unprintable or made.versions["fonts"] != entry.versions.get("fonts"):
        raise NotPossibleError(
            f"all but {path} follows from the record. That file is set partly in fonts of the "
            f"examiner's machine ({entry.versions.get('fonts')}), and this one has others"
        )
    theirs, ours = _printed(signed), _printed(made.content)
    if "".join(theirs.split()) != "".join(ours.split()):
        yield _differs(path, theirs, ours), report_software(made)
        return
    others = [name for name, it in made.versions.items() if entry.versions.get(name) != it]
    raise NotPossibleError(
        f"{path} has the text that the record gives, but it is set or drawn differently here, so "
        "what its pages show may differ"
        + (f". This machine has other versions of: {', '.join(others)}" if others else "")
    )


def _printed(pdf: bytes) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)


def _text(content: bytes) -> str:
    return content.decode(errors="backslashreplace")


def _shown(markup: str) -> str:
    """The words that a reader sees come first, so that a difference in them is the one named."""
    return f"{html.unescape(re.sub('<[^<>]*>', ' ', markup))} {markup}"


def _differs(path: str, recorded: str, replayed: str) -> str:
    theirs, ours = recorded.split(), replayed.split()
    pairs = enumerate(zip_longest(theirs, ours))
    at = next((place for place, (one, other) in pairs if one != other), None)
    if at is None:
        return f"gives {path} with other spacing"
    near = slice(max(at - _WORDS_BEFORE, 0), at + _WORDS_AFTER)
    said, due = (" ".join(word[:70] for word in words[near]) for words in (theirs, ours))
    return f"gives “{due}” where {path} has “{said}”"
