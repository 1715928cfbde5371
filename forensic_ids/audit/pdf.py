"""A report as a PDF with one PAdES signature over the whole file.

A timestamp goes inside the signature, where space is kept for it. So it can be added later,
from a reply file, and the signature still covers the entire document.

The space is kept as the document is written, not by a later revision. Nothing outside it then
depends on the key or the clock, and replay can compare every other byte.
"""

import hashlib
import io
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pydyf
from asn1crypto import cms, keys
from cryptography.hazmat.primitives import serialization
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import SimpleSigner
from pyhanko.sign.validation import async_validate_pdf_signature
from pyhanko.sign.validation.status import SignatureCoverageLevel
from pyhanko_certvalidator.registry import SimpleCertificateStore

from forensic_ids.audit import certificates, timestamps
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger.signing import Signer

CHECKPOINT_ATTACHMENT = "checkpoint.json"

_ROOM = 32_000  # bytes for the signature, its certificates and a timestamp; PDF/A allows 32,767
_BLANK_SIGNATURE = b"<" + b"00" * _ROOM + b">"
_BLANK_RANGE = b"[0 0000000000 0000000000 0000000000]"
_PRINTED_AND_LOCKED, _SIGNED_AND_APPEND_ONLY = 132, 3
_TIMESTAMP = "signature_time_stamp_token"


@dataclass(frozen=True)
class SignedPdf:
    content: bytes
    certificate: bytes  # DER
    signature: bytes  # what a timestamp is made for
    timestamp: bytes | None
    checkpoint: bytes | None
    gap: slice  # where the signature is written, in hexadecimal


class _SignatureDictionary(pydyf.Dictionary):  # type: ignore[misc]
    compressible = False  # its bytes are filled in where they stand


def add_signature_field(pdf: pydyf.PDF, time: datetime) -> None:
    """Give a document that is being written an invisible signature, with its space still blank."""
    signature = _SignatureDictionary(
        {
            "Type": "/Sig",
            "Filter": "/Adobe.PPKLite",
            "SubFilter": "/ETSI.CAdES.detached",
            "M": pydyf.String(f"D:{time:%Y%m%d%H%M%S}Z"),
            "ByteRange": _BLANK_RANGE,
            "Contents": _BLANK_SIGNATURE,
        }
    )
    pdf.add_object(signature)
    page = pdf.objects[pdf.pages["Kids"][0]]
    field = pydyf.Dictionary(
        {
            "Type": "/Annot",
            "Subtype": "/Widget",
            "FT": "/Sig",
            "T": pydyf.String("Examiner"),
            "F": _PRINTED_AND_LOCKED,
            "Rect": pydyf.Array([0, 0, 0, 0]),
            "P": page.reference,
            "V": signature.reference,
        }
    )
    pdf.add_object(field)
    page.setdefault("Annots", pydyf.Array()).append(field.reference)
    form = {"Fields": pydyf.Array([field.reference]), "SigFlags": _SIGNED_AND_APPEND_ONLY}
    pdf.catalog["AcroForm"] = pydyf.Dictionary(form)
    pades = pydyf.Dictionary({"BaseVersion": "/1.7", "ExtensionLevel": 1})
    pdf.catalog["Extensions"] = pydyf.Dictionary({"ESIC": pades})


def _ranged(unsigned: bytes) -> tuple[bytes, slice]:
    """The document with its byte range filled in, and the gap in that range."""
    start = unsigned.index(_BLANK_SIGNATURE)
    stop = start + len(_BLANK_SIGNATURE)
    covered = b"[0 %d %d %d]" % (start, stop, len(unsigned) - stop)
    before, _, after = unsigned[:start].rpartition(_BLANK_RANGE)
    content = before + covered.ljust(len(_BLANK_RANGE)) + after + unsigned[start:]
    return content, slice(start + 1, stop - 1)


def sign_pdf(unsigned: bytes, signer: Signer, timestamp_url: str | None = None) -> bytes:
    """Fill in the signature for which `add_signature_field` kept the space."""
    key = signer.private_key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    own, *issuers = certificates.as_asn1(signer.certificates)
    store = SimpleCertificateStore.from_certs(issuers)  # type: ignore[no-untyped-call]
    content, gap = _ranged(unsigned)
    digest = hashlib.sha256(content[: gap.start - 1] + content[gap.stop + 1 :]).digest()
    signing = SimpleSigner(own, keys.PrivateKeyInfo.load(key), store)
    signature = certificates.wait_for(signing.async_sign(digest, "sha256", use_pades=True))
    content = _filled(content, gap, signature)
    if timestamp_url:
        pdf = open_pdf(content)
        return with_timestamp(pdf, timestamps.fetch_token(timestamp_url, pdf.signature))
    return content


def is_signed_form_of(signed: bytes, unsigned: bytes) -> bool:
    """Whether every byte but those of the signature is the same."""
    content, gap = _ranged(unsigned)
    around = signed[: gap.start] + content[gap] + signed[gap.stop :]
    return around == content and bool(re.fullmatch(rb"[0-9A-F]*", signed[gap]))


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


def with_timestamp(pdf: SignedPdf, token: bytes | None) -> bytes:
    """The file with this timestamp, or with none."""
    signature = cms.ContentInfo.load(bytes.fromhex(pdf.content[pdf.gap].decode()))
    stamp = token and [{"type": _TIMESTAMP, "values": [cms.ContentInfo.load(token)]}]
    signature["content"]["signer_infos"][0]["unsigned_attrs"] = stamp
    return _filled(pdf.content, pdf.gap, signature)


def _filled(content: bytes, gap: slice, signature: cms.ContentInfo) -> bytes:
    written, room = bytes(signature.dump()).hex().upper().encode(), gap.stop - gap.start
    if len(written) > room:
        raise NotPossibleError("The certificates and timestamp are too large for a PDF signature.")
    return content[: gap.start] + written.ljust(room, b"0") + content[gap.stop :]
