"""Examiners' keys: one PEM file each, in a key home, holding the key and its certificates."""

import getpass
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.home import write_for_owner
from forensic_ids.ledger.signing import Identity, Signer, identity_of

_LIFETIME = timedelta(days=30 * 365)
_LONGEST_NAME = 64  # bytes: the limit of X.509 on a common name


@dataclass(frozen=True)
class StoredKey:
    path: Path
    identity: Identity

    @property
    def home(self) -> Path:
        return self.path.parents[1]


def stored_keys(home: Path) -> list[StoredKey]:
    """The keys in a home, oldest first."""
    return [StoredKey(path, read_identity(path)) for path in sorted(home.glob("keys/*.pem"))]


def read_certificates(path: Path) -> list[x509.Certificate]:
    try:
        content = path.read_bytes()
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except (ValueError, FileNotFoundError, IsADirectoryError) as error:
        raise UsageError(f"{path} is not an X.509 certificate in PEM or DER form.") from error


def read_identity(path: Path) -> Identity:
    try:
        return identity_of(read_certificates(path))
    except ValueError as error:
        raise UsageError(f"{path} cannot stand for an examiner: {error}.") from error


def choose(keys: Sequence[StoredKey], examiner: str | None) -> StoredKey | None:
    """The examiner's newest key. With no name given, the keys must all be one person's."""
    examiner = examiner or os.environ.get("FIDS_EXAMINER")
    names = sorted({key.identity.name for key in keys})
    if not examiner and len(names) > 1:
        raise UsageError(
            f"There are keys here for {' and '.join(names)}. Say who you are: set "
            "FIDS_EXAMINER to your name, or give --examiner where the command has it."
        )
    matching = [key for key in keys if not examiner or key.identity.name == examiner]
    return matching[-1] if matching else None


def signer_for(home: Path, examiner: str | None, *, protect: bool = True) -> Signer:
    """The examiner's key, made now if there is none."""
    from filelock import FileLock

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home / "keys.lock"):
        if key := choose(stored_keys(home), examiner):
            return unlock(key)
        signer = generate(examiner or os.environ.get("FIDS_EXAMINER") or getpass.getuser())
        store(home, signer, new_passphrase(f"the key of {signer.name}") if protect else None)
        return signer


def generate(name: str) -> Signer:
    if not (name.strip() and name.isprintable() and len(name.encode()) <= _LONGEST_NAME):
        raise UsageError(f"An examiner's name is printable text of 1 to {_LONGEST_NAME} bytes.")
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    start = datetime.now(UTC) - timedelta(days=1)  # a verifier's clock may be behind
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        x509.CertificateBuilder(
            subject,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            start,
            start + _LIFETIME,
        )
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    return _signer(identity_of([certificate]), key)


def store(home: Path, signer: Signer, passphrase: bytes | None) -> StoredKey:
    number = 1 + max((int(path.name[:4]) for path in home.glob("keys/[0-9]*.pem")), default=0)
    path = home / "keys" / f"{number:04}-{signer.fingerprint[:16]}.pem"
    key = signer.private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, _encryption(passphrase)
    )
    write_for_owner(path, key + signer.pem)
    return StoredKey(path, read_identity(path))


def unlock(key: StoredKey) -> Signer:
    content = key.path.read_bytes()
    what = f"the key of {key.identity.name}"
    passphrase = known_passphrase(what) if b"ENCRYPTED" in content else None
    try:
        return _signer(key.identity, serialization.load_pem_private_key(content, passphrase))
    except ValueError as error:
        raise UsageError(
            f"The passphrase for {what} is wrong, or {key.path} is damaged."
        ) from error


def to_pkcs12(signer: Signer, passphrase: bytes | None) -> bytes:
    from cryptography.hazmat.primitives.serialization import pkcs12

    return pkcs12.serialize_key_and_certificates(
        signer.name.encode(),
        signer.private_key,
        signer.certificate,
        signer.certificates[1:],
        _encryption(passphrase),
    )


def from_pkcs12(path: Path) -> tuple[Signer, bytes | None]:
    """The identity in a PKCS#12 file, and the passphrase that opened it."""
    from cryptography.hazmat.primitives.serialization import pkcs12

    content, passphrase = path.read_bytes(), None
    try:
        try:
            key, certificate, issuers = pkcs12.load_key_and_certificates(content, None)
        except ValueError:
            passphrase = known_passphrase(path.name)
            key, certificate, issuers = pkcs12.load_key_and_certificates(content, passphrase)
        identity = identity_of([certificate, *issuers] if certificate else [])
        return _signer(identity, key), passphrase
    except ValueError as error:
        raise UsageError(
            f"{path} cannot be used: {error}. "
            "fids needs a PKCS#12 file with a P-256 key and its certificate, and its passphrase."
        ) from error


def known_passphrase(what: str) -> bytes:
    given = os.environ.get("FIDS_PASSPHRASE")
    if not given and _on_terminal():
        given = getpass.getpass(f"Passphrase for {what}: ")
    if not given:
        raise UsageError(f"A passphrase is needed for {what}. Set FIDS_PASSPHRASE.")
    return os.fsencode(given)


def new_passphrase(what: str) -> bytes | None:
    given = os.environ.get("FIDS_PASSPHRASE")
    if given is None and _on_terminal():
        given = getpass.getpass(f"New passphrase for {what} (empty for none): ")
        if given and given != getpass.getpass("Once more: "):
            raise NotPossibleError("The two passphrases differ. Run the command again.")
    return os.fsencode(given) if given else None


def _on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def _encryption(passphrase: bytes | None) -> serialization.KeySerializationEncryption:
    if passphrase:
        return serialization.BestAvailableEncryption(passphrase)
    return serialization.NoEncryption()


def _signer(identity: Identity, key: object) -> Signer:
    if not isinstance(key, ec.EllipticCurvePrivateKey) or key.public_key() != identity.public_key:
        raise ValueError("it has no private key for its certificate")
    return Signer(**vars(identity), private_key=key)
