"""Signing a PDF report, with one PAdES signature over the whole file. `audit.pdf` checks it.

The signature's space is kept as the document is written, not by a later revision. Nothing outside
it then depends on the key or the clock, and replay can compare every other byte.
"""

import hashlib
import re
from datetime import datetime

import pydyf
from asn1crypto import keys
from cryptography.hazmat.primitives import serialization
from pyhanko.sign import SimpleSigner
from pyhanko_certvalidator.registry import SimpleCertificateStore

from forensic_ids.audit import certificates
from forensic_ids.audit.pdf import open_pdf, with_signature, with_timestamp
from forensic_ids.exports.timestamps import fetch_token
from forensic_ids.ledger.signing import Signer

_ROOM = 32_000  # bytes for the signature, its certificates and a timestamp; PDF/A allows 32,767
_BLANK_SIGNATURE = b"<" + b"00" * _ROOM + b">"
_BLANK_RANGE = b"[0 0000000000 0000000000 0000000000]"
_PRINTED_AND_LOCKED, _SIGNED_AND_APPEND_ONLY = 132, 3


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
    content = with_signature(content, gap, signature)
    if timestamp_url:
        pdf = open_pdf(content)
        return with_timestamp(pdf, fetch_token(timestamp_url, pdf.signature))
    return content


def is_signed_form_of(signed: bytes, unsigned: bytes) -> bool:
    """Whether every byte but those of the signature is the same."""
    content, gap = _ranged(unsigned)
    around = signed[: gap.start] + content[gap] + signed[gap.stop :]
    return around == content and bool(re.fullmatch(rb"[0-9A-F]*", signed[gap]))
