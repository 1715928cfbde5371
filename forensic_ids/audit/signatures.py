"""Checking the signed files that leave a case: checkpoints, and the reports that hold one."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from forensic_ids.errors import IntegrityError, NotPossibleError, UsageError
from forensic_ids.ledger.heads import CHECKPOINT_TYPE, Checkpoint, Head
from forensic_ids.ledger.signing import Envelope, Identity, open_document, to_base64

LARGEST = 512 * 2**20

CHECKPOINT_OPENING = '<script type="application/json" id="fids-checkpoint">'
EMBEDDED_CHECKPOINT = re.compile(re.escape(CHECKPOINT_OPENING).encode() + rb"([^<]*)</script>")
ATTACHMENT_ELEMENT = '<meta name="fids-attachment" content="{sha256} {name}">'
_ATTACHMENT = re.compile(
    ATTACHMENT_ELEMENT.format(sha256="([0-9a-f]{64})", name=r"(report-[\w.-]+)").encode()
)


@dataclass(frozen=True)
class SignedFile:
    name: str
    form: Literal["html", "pdf", "checkpoint"]
    head: Head
    signer: Identity
    checkpoint: bytes
    hashes: tuple[str, ...] = ()  # of a report as it is, and as it was before any timestamp
    signature_checked: bool = True  # False for an HTML report without its .sig file
    timestamp: bytes | None = None
    stamped_data: bytes = b""  # what a timestamp of this file is made for
    attachments: tuple[tuple[str, str], ...] = ()  # an HTML report's, as SHA-256 and file name


def signature_path(report: Path) -> Path:
    return report.with_name(f"{report.name}.sig")


def open_signed(path: Path) -> SignedFile:
    """Raise IntegrityError if the file has changed since it was signed."""
    if not path.is_file() or path.stat().st_size > LARGEST:
        raise UsageError(
            f"{path} cannot be a report or a checkpoint, which is a file of at most 512 MB."
        )
    content, suffix = path.read_bytes(), path.suffix.lower()
    if content.startswith(b"%PDF") or suffix == ".pdf":
        return _open_pdf(path.name, content)
    if CHECKPOINT_OPENING.encode() in content or signature_path(path).is_file():
        return _open_html(path, content)
    if _is_checkpoint(content):
        head, signer = open_document(content, CHECKPOINT_TYPE, Checkpoint)
        envelope = msgspec.json.decode(content, type=Envelope)
        stamp = (envelope.timestamp, envelope.payload)
        return SignedFile(path.name, "checkpoint", head, signer, content, (), True, *stamp)
    raise UsageError(f"{path} is not a case, bundle, report or checkpoint that fids wrote.")


def _is_checkpoint(content: bytes) -> bool:
    """Even a damaged one; but an exported ledger, whose envelopes have no certificates, is none."""
    marks = (CHECKPOINT_TYPE.encode(), b'"certificates"', b'"payloadType"')
    return content.lstrip().startswith(b"{") and sum(mark in content for mark in marks) > 1


def _open_html(path: Path, content: bytes) -> SignedFile:
    embedded = EMBEDDED_CHECKPOINT.findall(content)
    if len(embedded) != 1:
        raise IntegrityError(f"{path.name} has changed: it does not hold one checkpoint.")
    head, signer = open_document(embedded[0], CHECKPOINT_TYPE, Head)
    detached = signature_path(path)
    if detached.is_file() and not signer.signed(content, detached.read_bytes()):
        raise IntegrityError(f"{path.name} does not match its signature, {detached.name}.")
    named = tuple((it.decode(), name.decode()) for it, name in _ATTACHMENT.findall(content))
    checked = _hashes(content), detached.is_file()
    return SignedFile(path.name, "html", head, signer, embedded[0], *checked, attachments=named)


def attachments_beside(report: Path, file: SignedFile) -> dict[str, bool | None]:
    """Whether each has the hash that the report gives. None: it is not in the report's folder."""
    found: dict[str, bool | None] = dict.fromkeys(name for _, name in file.attachments)
    for sha256, name in file.attachments:
        if (path := report.with_name(name)).is_file():
            with path.open("rb") as content:
                found[name] = hashlib.file_digest(content, "sha256").hexdigest() == sha256
    return found


def _open_pdf(name: str, content: bytes) -> SignedFile:
    from forensic_ids.audit.pdf import open_pdf, with_timestamp

    pdf = open_pdf(content)
    if pdf.checkpoint is None:
        raise NotPossibleError(f"{name} holds no checkpoint, so fids did not write it.")
    head, signer = open_document(pdf.checkpoint, CHECKPOINT_TYPE, Head)
    if to_base64(pdf.certificate) != signer.encoded[0]:
        raise IntegrityError(f"{name} is signed under another certificate than its checkpoint.")
    hashes, stamp = _hashes(content, with_timestamp(pdf, None)), (pdf.timestamp, pdf.signature)
    return SignedFile(name, "pdf", head, signer, pdf.checkpoint, hashes, True, *stamp)


def _hashes(*contents: bytes) -> tuple[str, ...]:
    return tuple(hashlib.sha256(content).hexdigest() for content in contents)
