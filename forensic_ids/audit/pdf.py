"""Checking the one PAdES signature of a PDF report.

A timestamp goes inside the signature, where space is kept for it. So it can be added later,
from a reply file, and the signature still covers the entire document.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from asn1crypto import cms
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import async_validate_pdf_signature
from pyhanko.sign.validation.status import SignatureCoverageLevel

from forensic_ids.audit import certificates
from forensic_ids.errors import IntegrityError, NotPossibleError

CHECKPOINT_ATTACHMENT = "checkpoint.json"

_TIMESTAMP = "signature_time_stamp_token"


@dataclass(frozen=True)
class SignedPdf:
    content: bytes
    certificate: bytes  # DER
    signature: bytes  # what a timestamp is made for
    timestamp: bytes | None
    checkpoint: bytes | None
    gap: slice  # where the signature is written, in hexadecimal


def open_pdf(content: bytes) -> SignedPdf:
    """Raise unless the file has one signature, which matches and covers all of it."""
    try:
        return _open(content)
    except (IntegrityError, NotPossibleError):
        raise
    except Exception as error:  # a malformed PDF raises errors of many kinds
        raise IntegrityError(f"The PDF is changed or damaged: {error}") from error


def _open(content: bytes) -> SignedPdf:
    reader = PdfFileReader(io.BytesIO(content))
    if not reader.embedded_signatures:
        raise NotPossibleError("The PDF has no signature, so nothing about it can be checked.")
    embedded = reader.embedded_signatures[0]
    status = certificates.wait_for(
        async_validate_pdf_signature(embedded, certificates.offline(()), skip_diff=True)
    )
    if not (status.intact and status.valid):
        raise IntegrityError("The PDF has changed since it was signed.")
    if status.coverage != SignatureCoverageLevel.ENTIRE_FILE:
        raise IntegrityError("Something was added to the PDF after it was signed.")
    _, before, after, _ = embedded.byte_range
    gap = slice(before + 1, after - 1)
    written = bytes.fromhex(content[gap].decode())
    if written[len(cms.ContentInfo.load(written).dump()) :].strip(b"\0"):
        raise IntegrityError("Something was written into the free space of the PDF's signature.")
    attributes = embedded.signer_info["unsigned_attrs"] or []
    tokens = [each["values"][0].dump() for each in attributes if each["type"].native == _TIMESTAMP]
    checkpoints = (it for name, it in _attached(reader) if name == CHECKPOINT_ATTACHMENT)
    return SignedPdf(
        content=content,
        certificate=status.signing_cert.dump(),
        signature=embedded.signer_info["signature"].native,
        timestamp=tokens[0] if tokens else None,
        checkpoint=next((bytes(it.data) for it in checkpoints), None),
        gap=gap,
    )


def attachments_of(content: bytes) -> list[tuple[str, bytes]]:
    return [(name, bytes(it.data)) for name, it in _attached(PdfFileReader(io.BytesIO(content)))]


def _attached(reader: PdfFileReader) -> Iterator[tuple[str, Any]]:
    """Each file's name, and its stream, still packed."""
    try:
        listed = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        return
    for position in range(1, len(listed), 2):
        described = listed[position].get_object()
        yield str(described.get("/UF", described.get("/F"))), described["/EF"]["/F"]


def with_timestamp(pdf: SignedPdf, token: bytes | None) -> bytes:
    """The file with this timestamp, or with none."""
    signature = cms.ContentInfo.load(bytes.fromhex(pdf.content[pdf.gap].decode()))
    stamp = token and [{"type": _TIMESTAMP, "values": [cms.ContentInfo.load(token)]}]
    signature["content"]["signer_infos"][0]["unsigned_attrs"] = stamp
    return with_signature(pdf.content, pdf.gap, signature)


def with_signature(content: bytes, gap: slice, signature: cms.ContentInfo) -> bytes:
    written, room = bytes(signature.dump()).hex().upper().encode(), gap.stop - gap.start
    if len(written) > room:
        raise NotPossibleError("The certificates and timestamp are too large for a PDF signature.")
    return content[: gap.start] + written.ljust(room, b"0") + content[gap.stop :]
