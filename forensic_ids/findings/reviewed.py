"""The findings and incidents of an analysis as the examiner has left them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from forensic_ids.findings.document import FindingsDocument, Incident
from forensic_ids.findings.incidents import incidents_of
from forensic_ids.findings.records import Finding


def as_reviewed(document: FindingsDocument, reviewed: Mapping[str, Finding]) -> FindingsDocument:
    """`reviewed` replaces findings by id. Confirmed ones then come first, and dismissed last."""
    if not reviewed:
        return document
    findings = [reviewed.get(it.id, it) for it in document.findings]
    findings.sort(key=lambda it: (it.is_dismissed, it.in_reference or not it.is_confirmed))
    incidents = _keeping_numbers(incidents_of(findings), document.incidents)
    return replace(document, findings=findings, incidents=list(incidents))


def _keeping_numbers(now: Sequence[Incident], found: Sequence[Incident]) -> Iterator[Incident]:
    """An incident that a review has made, or split from another, gets a new number."""
    place_of = {id: place for place, it in enumerate(found) for id in (*it.leads, *it.findings)}
    free, further = set(range(len(found))), count(len(found))
    for incident in now:
        earlier = [place for id in incident.findings if (place := place_of.get(id, -1)) in free]
        place = min(earlier) if earlier else next(further)
        free.discard(place)
        yield replace(incident, id=f"I{place + 1:03}")
