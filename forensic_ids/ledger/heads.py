"""The head of a ledger at some moment, and what it shows about a ledger seen later."""

from typing import Annotated

import msgspec

from forensic_ids.ledger.chain import Chain
from forensic_ids.ledger.entries import Action, CaseUid, Sha256

CHECKPOINT_TYPE = "application/vnd.forensic-ids.checkpoint+json"


class Head(msgspec.Struct, frozen=True):
    """Signed, this is the checkpoint in a report or a bundle."""

    case: CaseUid
    entries: Annotated[int, msgspec.Meta(ge=1)]
    head: Sha256


class Checkpoint(Head, frozen=True, omit_defaults=True):
    """Where the last entries only record exports, it also has the head from before those."""

    before_exports: Head | None = None


class Remembered(Checkpoint, frozen=True):
    """The last head made on this machine, and in which folder."""

    folder: str | None = None

    def expected_in(self, folder: str) -> Head:
        """An export from one copy of a case takes nothing away from the others."""
        return self.before_exports if self.before_exports and folder != self.folder else self


def checkpoint_of(chain: Chain) -> Checkpoint:
    work = next(
        entry
        for entry in reversed(chain.entries)
        if entry.action != Action.EXPORT and not entry.parameters.get("only_exports")
    )
    head = head_of(chain)
    before_exports = Head(head.case, work.seq, work.sha256) if work.seq < head.entries else None
    return Checkpoint(head.case, head.entries, head.head, before_exports)


def to_remember(chain: Chain, folder: str) -> Remembered:
    return Remembered(**msgspec.structs.asdict(checkpoint_of(chain)), folder=folder)


def head_of(chain: Chain) -> Head:
    return Head(chain.entries[0].case_uid, len(chain.hashes), chain.hashes[-1])


def departure(chain: Chain, known: Head) -> str | None:
    """How the ledger differs from the history up to a known head, such as "a fork". Else None."""
    if not chain.entries or chain.entries[0].case_uid != known.case:
        return "another case"
    if (behind := known.entries - len(chain.hashes)) > 0:
        return f"an earlier copy, {behind} {'entry' if behind == 1 else 'entries'} behind"
    if chain.hashes[known.entries - 1] != known.head:
        return f"a fork, whose history differs at or before entry {known.entries}"
    return None


def undeclared_departure(chain: Chain, remembered: Head | None) -> str | None:
    """As `departure`, unless the ledger itself records that it left that history."""
    if remembered is None or any(
        entry.action == Action.RESUME and entry.parameters.get("left_head") == remembered.head
        for entry in chain.entries
    ):
        return None
    return departure(chain, remembered)
