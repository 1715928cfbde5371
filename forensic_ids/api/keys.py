"""The keys on this machine. Who may sign in a case is set through `Case`."""

from dataclasses import dataclass
from pathlib import Path

from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import check_destination, deliver
from forensic_ids.errors import UsageError
from forensic_ids.ledger import keys
from forensic_ids.ledger.home import user_home


@dataclass(frozen=True)
class Key:
    examiner: str
    fingerprint: str
    issuer: str
    path: str


def list_keys() -> list[Key]:
    """Oldest first. A new case is opened with the examiner's newest."""
    return [_described(key) for key in keys.stored_keys(user_home())]


def new_key(examiner: str) -> Key:
    signer = keys.generate(examiner)
    return _described(
        keys.store(user_home(), signer, keys.new_passphrase(f"the key of {examiner}"))
    )


def import_key(path: str | Path) -> Key:
    """Take in a PKCS#12 file: a backup, or a laboratory's identity. It keeps its passphrase."""
    if not Path(path).is_file():
        raise UsageError(f"There is no file {path}.")
    signer, passphrase = keys.from_pkcs12(Path(path))
    return _described(keys.store(user_home(), signer, passphrase))


def back_up_key(destination: str | Path, key: str | None = None) -> Key:
    """Write a key and its certificates as PKCS#12. `key` is a fingerprint or an examiner's name."""
    path, stored = check_destination(Path(destination)), _chosen(key)
    content = keys.to_pkcs12(keys.unlock(stored), keys.new_passphrase("the backup"))
    deliver(content, path, mode=0o600)
    return _described(stored)


def export_certificate(destination: str | Path, key: str | None = None) -> Key:
    """Write the public part, for others to enrol or trust."""
    stored = _chosen(key)
    deliver(stored.identity.pem, Path(destination))
    return _described(stored)


def _chosen(wanted: str | None) -> keys.StoredKey:
    stored = keys.stored_keys(user_home())
    exact = [key for key in stored if key.identity.fingerprint == wanted]
    if key := exact[-1] if exact else keys.choose(stored, wanted):
        return key
    raise UsageError("There is no such key here. `fids key list` shows the keys that there are.")


def _described(key: keys.StoredKey) -> Key:
    certificate = key.identity.certificate
    own = certificate.issuer == certificate.subject
    issuer = "self-signed" if own else certificate.issuer.rfc4514_string()
    return Key(key.identity.name, key.identity.fingerprint, issuer, as_text(key.path))
