"""The rules of a ledger. Nothing here reads a file or a clock.

A ledger is sound when, for every entry:

1. it is a well-formed statement, numbered one above the last, from 1;
2. it names the same case as the first entry, and the hash of the statement before it;
3. its signature is by a key that is enrolled and not revoked, under the certificate's name.
   The first entry, and no other, opens the case and enrols its own signer;
4. each input is an earlier entry's output, with the same hash, and no path is output twice;
5. if the case is closed, its action is one that a closed case takes.
"""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from forensic_ids.ledger.entries import (
    PAYLOAD_TYPE,
    Action,
    Entry,
    RecordedFile,
    Row,
    parse,
    statement_hash,
)
from forensic_ids.ledger.signing import Identity, decode_identity, dsse_message, to_base64
from forensic_ids.wording import ranges

# Evidence is still handed over, looked at and disposed of after the work on it has ended.
TAKEN_WHEN_CLOSED = frozenset(
    {
        Action.REOPEN,
        Action.RESUME,
        Action.REVOKE,
        Action.EXPORT,
        Action.LOCATE,
        Action.TRANSFER,
        Action.ACCESS,
        Action.DISPOSE,
    }
)


@dataclass(frozen=True)
class Enrolment:
    identity: Identity
    entry: Entry


@dataclass
class Chain:
    """What a ledger says so far, and every breach of the rules in it."""

    entries: list[Entry] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)  # one for each row, well-formed or not
    enrolled: dict[str, Enrolment] = field(default_factory=dict)  # by fingerprint
    revoked: dict[str, Entry] = field(default_factory=dict)
    producers: dict[RecordedFile, Entry] = field(default_factory=dict)
    closed: bool = False
    broken: list[str] = field(default_factory=list)  # breaches of rules 1, 2, 4 and 5
    unsigned: list[str] = field(default_factory=list)  # breaches of rule 3
    _paths: set[str] = field(default_factory=set)
    _last_seq: int = 0

    @property
    def problems(self) -> list[str]:
        return self.broken + self.unsigned

    @property
    def active(self) -> list[Identity]:
        """Who may sign the next entry, in order of enrolment."""
        return [each.identity for key, each in self.enrolled.items() if key not in self.revoked]

    def append(self, row: Row) -> None:
        previous = self.hashes[-1] if self.hashes else None
        self.hashes.append(statement_hash(row.statement))
        expected, self._last_seq = self._last_seq + 1, row.seq
        if row.seq != expected:
            self.broken.append(f"Entry {expected} is missing: entry {row.seq} is in its place.")
        try:
            entry = parse(row)
        except ValueError as error:
            self.broken.append(f"Entry {row.seq} is malformed: {error}.")
            return
        if entry.seq != row.seq:
            self.broken.append(f"Entry {row.seq} is out of order: it was signed as {entry.seq}.")
        if entry.previous != previous:
            self.broken.append(f"Entry {row.seq} does not follow from the entry before it.")
        if self.entries and entry.case_uid != self.entries[0].case_uid:
            self.broken.append(f"Entry {row.seq} belongs to another case.")
        if (entry.action == Action.INIT) != (previous is None):
            self.broken.append(f"Entry {row.seq}: the first entry, and no other, opens a case.")
        if self.closed and entry.action not in TAKEN_WHEN_CLOSED:
            self.broken.append(f"Entry {row.seq} ({entry.action}) was made in a closed case.")
        if previous is None and entry.action == Action.INIT:
            self._enrol(entry)
        if self._check_signature(row, entry):
            self._take_effect(entry)
        self._check_files(entry)
        self.entries.append(entry)

    def _check_signature(self, row: Row, entry: Entry) -> bool:
        enrolment = self.enrolled.get(row.key_id)
        if enrolment is None:
            fault = "is signed by a key that is not enrolled"
        elif not _signature_holds(row, enrolment.identity):
            fault = "does not match its signature"
        elif row.key_id in self.revoked:
            fault = f"is signed by a key that entry {self.revoked[row.key_id].seq} revoked"
        elif entry.examiner != enrolment.identity.name:
            fault = f"names {entry.examiner}, but the key is that of {enrolment.identity.name}"
        else:
            return True
        self.unsigned.append(f"Entry {row.seq} {fault}.")
        return False

    def _take_effect(self, entry: Entry) -> None:
        if entry.action == Action.ENROL:
            self._enrol(entry)
        if entry.action in (Action.ENROL, Action.REVOKE) and "revokes" in entry.parameters:
            self.revoked.setdefault(str(entry.parameters["revokes"]), entry)
        if entry.action in (Action.CLOSE, Action.REOPEN):
            self.closed = entry.action == Action.CLOSE

    def _enrol(self, entry: Entry) -> None:
        try:
            identity = decode_identity(entry.parameters.get("certificates", ()))
        except ValueError as error:
            self.unsigned.append(f"Entry {entry.seq} enrols nobody: {error}.")
            return
        if identity.fingerprint in self.enrolled:
            self.unsigned.append(f"Entry {entry.seq} enrols a key for the second time.")
        else:
            self.enrolled[identity.fingerprint] = Enrolment(identity, entry)

    def _check_files(self, entry: Entry) -> None:
        for file in entry.inputs.values():
            if file not in self.producers:
                self.broken.append(
                    f"Entry {entry.seq} uses {file.path} with a hash that no earlier entry records."
                )
        for file in entry.outputs.values():
            if file.path in self._paths:
                self.broken.append(f"Entry {entry.seq} records {file.path} for the second time.")
            self._paths.add(file.path)
            self.producers[file] = entry


def _signature_holds(row: Row, identity: Identity) -> bool:
    try:
        signature = base64.b64decode(row.signature)
    except ValueError:
        return False
    # Base64 has several spellings of the same bytes; a changed spelling is still a change.
    return to_base64(signature) == row.signature and identity.signed(
        dsse_message(PAYLOAD_TYPE, row.statement.encode()), signature
    )


def follow(rows: Iterable[Row]) -> Chain:
    chain = Chain()
    for row in rows:
        chain.append(row)
    if not chain.hashes:
        chain.broken.append("The ledger has no entries.")
    return chain


def deleted_copies(entries: Iterable[Entry]) -> dict[RecordedFile, int]:
    """The exhibits that were deleted on disposal and not received again, with the entry."""
    deleted: dict[RecordedFile, int] = {}
    for entry in entries:
        for file in entry.inputs.values():
            if entry.action == Action.RECEIPT:
                deleted.pop(file, None)
            elif entry.action == Action.DISPOSE and entry.parameters.get("deleted"):
                deleted |= {file: entry.seq} if file.path.startswith("evidence/") else {}
    return deleted


def remarks(entries: Sequence[Entry]) -> list[str]:
    """What breaks no rule, but a reader of the ledger must be told."""
    noted = []
    for before, entry in pairwise(entries):
        facts = entry.parameters
        if entry.time < before.time:
            seconds = (before.time - entry.time).total_seconds()
            noted.append(f"The clock stepped back by {seconds:,.3f} s before entry {entry.seq}.")
        if entry.action == Action.RESUME and facts.get("only_exports"):
            noted.append(
                f"Entry {entry.seq} notes that exports were made from another copy of the case, "
                f"whose ledger then had {facts.get('left_entries')} entries."
            )
        elif entry.action == Action.RESUME:
            noted.append(
                f"Entry {entry.seq} resumed the case from {facts.get('state')}. "
                f"The history that it left had {facts.get('left_entries')} entries."
            )
        elif entry.action == Action.CORRECT:
            noted.append(f"Entry {entry.seq} corrects entry {facts.get('corrects')}.")
        elif entry.action == Action.REOPEN:
            noted.append(f"Entry {entry.seq} reopened the case after it had been closed.")
        elif entry.action in (Action.ENROL, Action.REVOKE) and "revokes" in facts:
            noted.append(f"Entry {entry.seq} revoked the key {facts['revokes']}.")
    if refusals := [entry.seq for entry in entries if entry.action == Action.REFUSE]:
        who = (
            f"Entry {refusals[0]}" if len(refusals) == 1 else f"Entries {ranges(refusals, 20)} each"
        )
        noted.append(f"{who} refused a file for not matching its acquisition hash.")
    return noted
