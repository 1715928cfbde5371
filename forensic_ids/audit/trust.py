"""What outside facts establish about a ledger. Nothing here reads a file or a clock.

Trust starts from a fingerprint or certificate that the verifier got elsewhere, and passes only
forwards: from a trusted key to the keys that it enrols. Enrolling a trusted key lends no trust
to the one who enrols it, or anybody could rebuild a ledger and enrol its rightful examiner.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from cryptography import x509

from forensic_ids.audit.results import Check, Timestamp, judged
from forensic_ids.audit.signatures import SignedFile
from forensic_ids.ledger.chain import Chain
from forensic_ids.ledger.entries import Action
from forensic_ids.ledger.heads import Checkpoint, Head, departure, undeclared_departure
from forensic_ids.ledger.signing import Identity, fingerprint_of
from forensic_ids.wording import counted, moment

NO_TRUST_GIVEN = Check(
    None,
    "No --trust was given. Anyone can sign under a key of their own and any name: "
    "get the examiner's fingerprint from elsewhere.",
)


@dataclass(frozen=True)
class Anchors:
    fingerprints: frozenset[str] = frozenset()
    certificates: tuple[x509.Certificate, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.fingerprints or self.certificates)

    def vouch_for(self, identity: Identity, moment: datetime | None) -> bool:
        """Whether the key itself is trusted, or a trusted authority's certificate covered it."""
        if identity.fingerprint in self.fingerprints | set(map(fingerprint_of, self.certificates)):
            return True
        if not self.certificates:
            return False
        from forensic_ids.audit.certificates import has_path

        # A report by itself has no time to be trusted, so any at which its chain was valid will do.
        moment = moment or max(each.not_valid_before_utc for each in identity.certificates)
        return has_path(identity.certificates, self.certificates, moment)


def untrusted(identity: Identity) -> str:
    return f"The key of {identity.name}, {identity.fingerprint}, is not one that you trust."


def check_trust(chain: Chain, anchors: Anchors) -> Check:
    if not anchors:
        return NO_TRUST_GIVEN
    trusted: set[str] = set()
    delegated = []
    for key, enrolment in chain.enrolled.items():
        if anchors.vouch_for(enrolment.identity, enrolment.entry.time):
            trusted.add(key)
        elif enrolment.entry.key_id in trusted:
            trusted.add(key)
            delegated.append(f"{enrolment.identity.name} (entry {enrolment.entry.seq})")
    signers = dict.fromkeys(entry.key_id for entry in chain.entries)
    problems = [
        untrusted(chain.enrolled[key].identity)
        for key in signers
        if key in chain.enrolled and key not in trusted
    ]
    if not problems and (chain.unsigned or not trusted):
        problems = ["Not every entry has a sound signature by a key that you trust."]
    through = f", or one enrolled by such a key: {', '.join(delegated)}" if delegated else ""
    return judged(f"Every entry is signed by a key that you trust{through}.", problems)


def for_a_bundle(chain: Chain, given: SignedFile) -> SignedFile:
    """A bundle cannot hold the entry of its own export, so it need not hold later exports."""
    earlier = given.head.before_exports if isinstance(given.head, Checkpoint) else None
    is_behind = len(chain.hashes) < given.head.entries
    return replace(given, head=earlier) if earlier and is_behind else given


def against_checkpoint(chain: Chain, given: SignedFile) -> str | None:
    """The problem, if the ledger does not hold all that a checkpoint or report stands for."""
    if state := departure(chain, given.head):
        return f"Compared with {given.name}, this ledger is {state}."
    if given.signer.fingerprint not in chain.enrolled:
        return f"{given.name} is signed by a key that this ledger does not enrol."
    if given.form == "checkpoint":
        return None
    own_entry = chain.entries[given.head.entries : given.head.entries + 1]
    if not own_entry:
        return (
            f"Compared with {given.name}, this ledger is an earlier copy: it lacks that report's "
            "entry."
        )
    recorded = {file.sha256 for file in own_entry[0].outputs.values()}
    if own_entry[0].action != Action.REPORT or recorded.isdisjoint(given.hashes):
        return (
            f"{given.name} is not the report that entry {own_entry[0].seq} of this ledger records."
        )
    return None


def check_completeness(
    chain: Chain, given: Sequence[SignedFile], remembered: Head | None, bundled: Head | None
) -> tuple[Check, int]:
    """The check, and how many entries an outside fact covers.

    A bundle's own checkpoint is no outside fact: whoever cut the ledger would sign it anew.
    """
    problems = [text for each in given if (text := against_checkpoint(chain, each))]
    known = {each.name: each.head.entries for each in given}
    if state := undeclared_departure(chain, remembered):
        problems.append(
            f"Compared with the head remembered on this machine, this ledger is {state}."
        )
    elif remembered and not departure(chain, remembered):
        known["the head remembered on this machine"] = remembered.entries
    if bundled and (departure(chain, bundled) or bundled.entries != len(chain.hashes)):
        problems.append("The ledger is not the one that the bundle's checkpoint was made for.")
    if not known and not problems:
        lacking = (
            "a bundle cannot vouch for itself"
            if bundled
            else "this machine remembers no head for the case"
        )
        summary = (
            f"No --checkpoint was given, and {lacking}. "
            "The key's holder could have cut entries from the end, or rewritten them."
        )
        return Check(None, summary), 0
    covered = max(known.values(), default=0)
    summary = "; ".join(f"up to entry {count}, as {name} shows" for name, count in known.items())
    rest = ""
    if newer := len(chain.hashes) - covered:
        rest = (
            f" No outside fact covers the {counted(newer, 'entry')} after that: the key's holder "
            "could have rewritten that part, or cut entries from the end."
        )
    return judged(f"Nothing is cut or rewritten {summary}.{rest}", problems), covered


def check_timestamps(
    stamps: Sequence[tuple[Head, Timestamp]], problems: list[str], authority_given: bool
) -> Check:
    if authority_given:
        problems = problems + [
            f"The timestamp by {stamp.authority} is not from an authority that you trust."
            + (f" {stamp.unfit}" if stamp.unfit else "")
            for _, stamp in stamps
            if not stamp.authority_trusted
        ]
    if not stamps and not problems:
        wanted = ["There is no timestamp to check against --tsa-cert."] if authority_given else []
        return Check(None, "No timestamp: all times are the examiner's clock.", [], wanted)
    summary = " ".join(
        f"Entries 1 to {head.entries} existed by {moment(stamp.time)}, says {stamp.authority}."
        for head, stamp in stamps
    )
    if not authority_given and not problems:
        unfit = next((stamp.unfit for _, stamp in stamps if stamp.unfit), None)
        advice = unfit or "The token is sound; give --tsa-cert to check who made it."
        return Check(None, f"{summary} {advice}")
    return judged(summary, problems)
