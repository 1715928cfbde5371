"""Choosing findings by host, kind, strength, time and review."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time

from forensic_ids.arguments import several, time_of
from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.casework.reviews import Review
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.errors import UsageError
from forensic_ids.findings.document import FindingsDocument, Incident
from forensic_ids.findings.records import STRENGTHS, Finding
from forensic_ids.traffic.sought import as_stored, by_address
from forensic_ids.wording import counted, listed

REVIEWS = ("confirmed", "dismissed", "unreviewed")

Texts = str | Iterable[str]


@dataclass(frozen=True)
class FindingFilter:
    """A finding must meet every condition that is given, with any one of its values.

    A `host` is an address, a network, a machine's name, a domain or a user. A finding meets `since`
    and `until` if part of it lies between them. A time without a zone is in UTC, and a date alone
    includes that whole day.
    """

    host: Texts = ()
    kind: Texts = ()
    strength: Texts = ()
    since: datetime | str | None = None
    until: datetime | str | None = None
    review: Texts = ()

    @property
    def is_empty(self) -> bool:
        return not any(vars(self).values())


@dataclass(frozen=True)
class Listing:
    """What a filter leaves of the `whole`. An incident can name findings that it left out."""

    incidents: list[Incident]
    findings: list[Finding]
    notes: list[str]
    reviews: list[Review]
    whole: FindingsDocument


def chosen_findings(analysis: Analysis, wanted: FindingFilter) -> list[Finding]:
    """In the order of the analysis."""
    kinds = _among(wanted.kind, KIND_NAMES, "kind")
    strengths = _among(wanted.strength, STRENGTHS, "strength")
    decisions = _among(wanted.review, REVIEWS, "review")
    since, until = _in_utc(wanted.since), _in_utc(wanted.until)
    if until and re.fullmatch(r"\d{4}-?\d\d-?\d\d", str(wanted.until).strip()):
        until = datetime.combine(until, time.max, UTC)
    if since and until and since >= until:
        raise UsageError("--from must be earlier than --until.")
    findings = [
        it
        for it in analysis.document.findings
        if it.kind in kinds
        and it.strength in strengths
        and (it.verdict.decision if it.verdict else "unreviewed") in decisions
        and _overlaps(it, since, until)
    ]
    hosts = list(map(as_stored, several(wanted.host)))
    return _on_hosts(analysis, hosts, findings) if hosts else findings


def listing(analysis: Analysis, wanted: FindingFilter) -> Listing:
    document, findings = analysis.document, chosen_findings(analysis, wanted)
    notes, untimed = document.notes, sum(not _is_timed(it) for it in document.findings)
    if untimed and (wanted.since or wanted.until):
        left_out = counted(untimed, "finding")
        notes = [f"The filter by time leaves out {left_out} with no UTC time.", *notes]
    ids = {it.id for it in findings}
    reviews = [it for it in analysis.reviews if wanted.is_empty or it.finding in ids]
    return Listing(incidents_with(document.incidents, findings), findings, notes, reviews, document)


def incidents_with(incidents: Sequence[Incident], findings: Iterable[Finding]) -> list[Incident]:
    ids = {it.id for it in findings}
    return [it for it in incidents if not ids.isdisjoint(it.findings)]


def one_of(given: str, known: Collection[str], what: str) -> str:
    """In any letter case, and with spaces or hyphens for underscores."""
    value = "_".join(given.lower().replace("-", " ").split())
    if value not in known:
        choices = listed(known, len(known), "or")
        raise UsageError(f"{value!r} is not a {what} of a finding. Give {choices}.")
    return value


def _among(given: Texts, known: Collection[str], what: str) -> Collection[str]:
    return [one_of(it, known, what) for it in several(given)] or known


def _in_utc(given: datetime | str | None) -> datetime | None:
    return None if given is None else time_of(given).replace(tzinfo=UTC)


def _is_timed(finding: Finding) -> bool:
    return finding.times == "utc" and finding.first is not None


def _overlaps(finding: Finding, since: datetime | None, until: datetime | None) -> bool:
    if not (since or until):
        return True
    if not (_is_timed(finding) and finding.first):
        return False
    end = finding.end or finding.last or finding.first
    return not (since and end < since) and not (until and finding.first >= until)


def _on_hosts(analysis: Analysis, hosts: list[str], findings: list[Finding]) -> list[Finding]:
    from forensic_ids.casework.subjects import by_name, concerning

    addresses, ids = list(map(by_address, hosts)), set[str]()
    every = list(analysis.entry.parameters["roles"])
    with analysis.traffic(every, analysis.files.path(MEMBERS)) as store:
        for host, address in zip(hosts, addresses, strict=True):
            sought = address or by_name(store, host)
            ids.update(it.id for it in concerning(analysis, store, sought, findings))
    return [it for it in findings if it.id in ids]
