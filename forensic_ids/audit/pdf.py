"""A report as a PDF with one PAdES signature over the whole file.

A timestamp goes inside the signature, where space is kept for it. So it can be added later,
from a reply file, and the signature still covers the entire document.
"""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asn1crypto import cms, keys
from cryptography.hazmat.primitives import serialization
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.sign.fields import SigSeedSubFilter
from pyhanko.sign.validation import async_validate_pdf_signature
from pyhanko.sign.validation.status import SignatureCoverageLevel
from pyhanko_certvalidator.registry import SimpleCertificateStore

from forensic_ids.audit import hanko, timestamps
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger.signing import Signer

CHECKPOINT_ATTACHMENT = "checkpoint.json"

_ROOM = 32_000  # bytes for the signature, its certificates and a timestamp; PDF/A allows 32,767
_TIMESTAMP = "signature_time_stamp_token"


@dataclass(frozen=True)
class SignedPdf:
    content: bytes
    certificate: bytes  # DER
    signature: bytes  # what a timestamp is made for
    timestamp: bytes | None
    checkpoint: bytes | None
    gap: slice  # where the signature is written, in hexadecimal


def sign_pdf(
    unsigned: Path, signed: Path, signer: Signer, timestamp_url: str | None = None
) -> None:
    key = signer.private_key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    certificates = hanko.as_asn1(signer.certificates)
    pdf_signer = PdfSigner(
        PdfSignatureMetadata("Examiner", md_algorithm="sha256", subfilter=SigSeedSubFilter.PADES),
        SimpleSigner(
            certificates[0],
            keys.PrivateKeyInfo.load(key),
            SimpleCertificateStore.from_certs(certificates[1:]),  # type: ignore[no-untyped-call]
        ),
    )
    writer = IncrementalPdfFileWriter(io.BytesIO(unsigned.read_bytes()))
    output = hanko.wait_for(pdf_signer.async_sign_pdf(writer, bytes_reserved=2 * _ROOM))
    content = output.getvalue()
    if timestamp_url:
        pdf = open_pdf(content)
        content = with_timestamp(pdf, timestamps.fetch_token(timestamp_url, pdf.signature))
    signed.write_bytes(content)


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
    status = hanko.wait_for(
        async_validate_pdf_signature(embedded, hanko.offline(()), skip_diff=True)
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
    return SignedPdf(
        content=content,
        certificate=status.signing_cert.dump(),
        signature=embedded.signer_info["signature"].native,
        timestamp=tokens[0] if tokens else None,
        checkpoint=_attachment(reader.root, CHECKPOINT_ATTACHMENT),
        gap=gap,
    )


def _attachment(root: Any, name: str) -> bytes | None:
    try:
        listed = root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        return None
    for position in range(1, len(listed), 2):
        described = listed[position].get_object()
        if name in (described.get("/UF"), described.get("/F")):
            return bytes(described["/EF"]["/F"].data)
    return None


def with_timestamp(pdf: SignedPdf, token: bytes) -> bytes:
    signature = cms.ContentInfo.load(bytes.fromhex(pdf.content[pdf.gap].decode()))
    signature["content"]["signer_infos"][0]["unsigned_attrs"] = [
        {"type": _TIMESTAMP, "values": [cms.ContentInfo.load(token)]}
    ]
    written, room = signature.dump().hex().upper().encode(), pdf.gap.stop - pdf.gap.start
    if len(written) > room:
        raise NotPossibleError("This authority's timestamp is too large for the PDF's signature.")
    return (
        pdf.content[: pdf.gap.start]
        + bytes(written).ljust(room, b"0")
        + pdf.content[pdf.gap.stop :]
    )
