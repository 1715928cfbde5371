"""Whether a connection was answered, from what each source records of it."""

import numpy as np

from forensic_ids.flows.protocols import ACK, CWR, ECE, FIN, PSH, RST, SYN, TCP, URG
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.arrays import Categories

OUTCOMES = ("answered", "rejected", "unanswered", "partial")

MOST_SYN_TRIES = 7
_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK, "U": URG, "E": ECE, "C": CWR}


def first_that_holds(*cases: tuple[Flags, str | None]) -> Categories:
    """For each flow the outcome of the first case that holds, and null if none does."""
    codes = np.zeros(len(cases[0][0]), np.int8)
    undecided = np.ones(len(codes), bool)
    for holds, _ in cases:
        undecided &= ~holds
        codes += undecided
    return Categories(codes, [*(outcome for _, outcome in cases), None])


def unless(usual: Categories, *cases: tuple[Flags, str | None]) -> Categories:
    """The usual outcomes, except where one of the cases holds."""
    return first_that_holds(*cases, *((usual.where(name.__eq__), name) for name in OUTCOMES))


def tcp_only(protocol: Floats, flags: Floats) -> Floats:
    return np.where(protocol == TCP, flags, np.nan)


def flags_from_letters(written: str) -> float:
    """From `...AP.SF`, `SPA`, `0x1b` or a decimal number."""
    try:
        return int(written, 16 if written.lower().startswith("0x") else 10) % 256
    except ValueError:
        letters = set(written.upper()) - {"."}
        known = written and letters <= set(_LETTERS)
        return sum(_LETTERS[letter] for letter in letters) if known else np.nan


def has(flags: Floats, flag: int) -> Flags:
    return (np.where((flags >= 0) & (flags < 65536), flags, 0).astype(np.int64) & flag) > 0


def reply_flags(both: Floats, sent: Floats, replies: Floats) -> Floats:
    """What the flags of both directions together show of the responder's."""
    refused = has(both, RST) & ~has(both, PSH) & (sent == replies) & ~has(both, FIN)
    # Every reply acknowledges something, so flags with no ACK are those of one side alone.
    opened = has(both, ACK) & (~has(both, RST) | has(both, PSH) | has(both, FIN))
    return np.select([refused, opened], [RST, both], np.nan)


def from_flags(protocol: Floats, forward: Floats, backward: Floats, replies: Floats) -> Categories:
    """From each side's TCP flags and the count of reply packets. Any may be unknown."""
    flagged = (protocol == TCP) & ~np.isnan(forward)
    return first_that_holds(
        (flagged & ~has(forward, SYN), "partial"),
        (flagged & has(forward, ACK) & ~(replies > 0), "partial"),
        (flagged & has(backward, RST) & ~has(backward, SYN), "rejected"),
        (replies == 0, "unanswered"),
        (flagged & np.isnan(replies), "unanswered"),  # the opener never acknowledged anything
        # A lone reply, or any that the opener did not acknowledge, may be a RST.
        ((protocol == TCP) & np.isnan(backward) & (replies < 2), None),
        (flagged & np.isnan(backward) & ~has(forward, ACK), None),
        (replies > 0, "answered"),
    )
