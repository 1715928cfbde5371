"""ECDSA P-256 signatures, DSSE envelopes and certificates."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from forensic_ids.documents import to_json
from forensic_ids.errors import IntegrityError

T = TypeVar("T")

_ECDSA = ec.ECDSA(hashes.SHA256())


@dataclass(frozen=True)
class Identity:
    """An examiner as others know them: a certificate, followed by its issuers' if any."""

    certificates: tuple[x509.Certificate, ...]
    public_key: ec.EllipticCurvePublicKey
    fingerprint: str
    name: str

    @property
    def certificate(self) -> x509.Certificate:
        return self.certificates[0]

    @property
    def encoded(self) -> list[str]:
        return [to_base64(each.public_bytes(Encoding.DER)) for each in self.certificates]

    @property
    def pem(self) -> bytes:
        return b"".join(each.public_bytes(Encoding.PEM) for each in self.certificates)

    def signed(self, message: bytes, signature: bytes) -> bool:
        try:
            self.public_key.verify(signature, message, _ECDSA)
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class Signer(Identity):
    private_key: ec.EllipticCurvePrivateKey

    def sign(self, message: bytes) -> bytes:
        return self.private_key.sign(message, _ECDSA)


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def fingerprint_of(certificate: x509.Certificate) -> str:
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(key).hexdigest()


def identity_of(certificates: Iterable[x509.Certificate]) -> Identity:
    """Raise ValueError unless the first certificate names the holder of a P-256 key."""
    chain = tuple(certificates)
    if not chain:
        raise ValueError("there is no certificate")
    try:
        key = chain[0].public_key()
    except UnsupportedAlgorithm:
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name != "secp256r1":
        raise ValueError("the key is not an ECDSA P-256 key")
    names = chain[0].subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    if not names:
        raise ValueError("the certificate has no common name")
    return Identity(chain, key, fingerprint_of(chain[0]), str(names[-1].value))


def decode_identity(encoded: Sequence[str]) -> Identity:
    try:
        return identity_of(x509.load_der_x509_certificate(base64.b64decode(c)) for c in encoded)
    except (TypeError, x509.InvalidVersion) as error:
        raise ValueError("a certificate is malformed") from error


def dsse_message(payload_type: str, payload: bytes) -> bytes:
    """The bytes that DSSE signs: its pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


class Signature(msgspec.Struct, frozen=True):
    keyid: str
    sig: bytes


class Envelope(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A DSSE envelope. The last two fields are additions, which DSSE readers ignore."""

    payload_type: str
    payload: bytes
    signatures: list[Signature]
    certificates: list[str] = []
    timestamp: bytes | None = None  # an RFC 3161 token for the payload


def sign_document(value: object, payload_type: str, signer: Signer) -> Envelope:
    """The value as JSON, in an envelope that carries the signer's certificate."""
    payload = to_json(value)
    signature = Signature(signer.fingerprint, signer.sign(dsse_message(payload_type, payload)))
    return Envelope(payload_type, payload, [signature], signer.encoded)


def open_document(
    envelope: Envelope | bytes, payload_type: str, kind: type[T]
) -> tuple[T, Identity]:
    """The value and who signed it. Whether to trust that signer is for the caller to decide."""
    try:
        if isinstance(envelope, bytes):
            envelope = msgspec.json.decode(envelope, type=Envelope)
        if envelope.payload_type != payload_type:
            raise ValueError(f"it is of type {envelope.payload_type}, not {payload_type}")
        signer = decode_identity(envelope.certificates)
        message = dsse_message(payload_type, envelope.payload)
        if not any(
            each.keyid == signer.fingerprint and signer.signed(message, each.sig)
            for each in envelope.signatures
        ):
            raise ValueError("its signature does not match")
        return msgspec.json.decode(envelope.payload, type=kind), signer
    except (ValueError, msgspec.DecodeError) as error:
        raise IntegrityError(f"The signed document is changed or damaged: {error}.") from error
