"""The head of a ledger at some moment, and what it shows about a ledger seen later."""

from typing import Annotated

import msgspec

from forensic_ids.ledger.chain import Chain
from forensic_ids.ledger.entries import Action, CaseUid, Sha256

CHECKPOINT_TYPE = "application/vnd.forensic-ids.checkpoint+json"


class Head(msgspec.Struct, frozen=True):
    """Signed, this is a checkpoint."""

    case: CaseUid
    entries: Annotated[int, msgspec.Meta(ge=1)]
    head: Sha256


def head_of(chain: Chain) -> Head:
    return Head(chain.entries[0].case_uid, len(chain.hashes), chain.hashes[-1])


def departure(chain: Chain, known: Head) -> str | None:
    """What the ledger is, if it does not hold all the history that `known` stands for."""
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
