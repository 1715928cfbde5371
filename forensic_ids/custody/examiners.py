"""Who may sign in a case."""

from collections.abc import Iterable

from forensic_ids.custody.events import stated
from forensic_ids.custody.recorder import Recorder, held_keys
from forensic_ids.errors import UsageError
from forensic_ids.ledger import keys
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.ledger.signing import Identity

_SHORTEST_PREFIX = 8


def enrol(recorder: Recorder, identity: Identity) -> Entry:
    _check_new(recorder, identity)
    return recorder.record(Action.ENROL, parameters=_introduction(identity))


def revoke(recorder: Recorder, fingerprint: str, reason: str) -> Entry:
    active = recorder.workspace.chain().active
    key = _matching(active, fingerprint, "may sign in this case")
    if len(active) == 1:
        raise UsageError("Nobody could sign after that. Use `fids key replace` instead.")
    return stated(recorder, Action.REVOKE, {"reason": reason}, revokes=key.fingerprint)


def replace_key(recorder: Recorder, reason: str, successor: str | None) -> Entry:
    """One entry, signed by the old key, enrols the new one and revokes the old."""
    old, held = recorder.signer, held_keys(recorder.workspace)
    if successor:
        new = _matching((key.identity for key in held.values()), successor, "is on this machine")
        _check_new(recorder, new)
    else:
        passphrase = keys.new_passphrase(f"the new key of {old.name}")
        new = keys.store(held[old.fingerprint].home, keys.generate(old.name), passphrase).identity
    facts = {**_introduction(new), "revokes": old.fingerprint}
    return stated(recorder, Action.ENROL, {"reason": reason}, (), **facts)


def _introduction(identity: Identity) -> dict[str, object]:
    return {"certificates": identity.encoded}


def _check_new(recorder: Recorder, identity: Identity) -> None:
    chain = recorder.workspace.chain()
    if identity.fingerprint in chain.revoked:
        raise UsageError("That key was revoked in this case. Its holder needs a new one.")
    if identity.fingerprint in chain.enrolled:
        raise UsageError(f"That key of {identity.name} is enrolled already.")


def _matching(identities: Iterable[Identity], prefix: str, condition: str) -> Identity:
    found = [each for each in identities if each.fingerprint.startswith(prefix.lower())]
    if len(found) != 1 or len(prefix) < _SHORTEST_PREFIX:
        raise UsageError(
            f"{prefix} names no single key that {condition}. "
            f"Give its fingerprint, or at least the first {_SHORTEST_PREFIX} digits."
        )
    return found[0]
