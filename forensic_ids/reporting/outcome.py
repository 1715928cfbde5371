"""The first thing that a report says: the incidents, or else what there was in their place."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from forensic_ids.casework.summary import EvidenceResult
from forensic_ids.findings.records import ANOMALY, STRENGTHS, Finding
from forensic_ids.findings.story import Story, background_sentence, talker_sentence
from forensic_ids.reporting.incidents import IncidentPart, dismissed, leading_events, shares
from forensic_ids.reporting.model import FindingCount, Report
from forensic_ids.wording import counted, id_ranges, listed

_HAPPENINGS, _LEADING_FINDINGS, _TALKERS = 7, 4, 2


def found(report: Report) -> str:
    """Where incidents are told, the count of all findings comes after them."""
    counts = [] if report.told else _counts(report)
    return report.analysis.incomplete or " ".join([*_incidents(report), *counts])


def stories(report: Report) -> Iterator[tuple[IncidentPart, Story]]:
    """Only the first says who its hosts are."""
    rooms = shares([len(it.told) for it in report.told], _HAPPENINGS)
    for place, (part, room) in enumerate(zip(report.told, rooms, strict=True)):
        told = part.story(report.analysis.findings, room)
        yield part, replace(told, who=[]) if place else told


def leading(report: Report) -> list[Finding]:
    """What the summary lists where it has no incident to tell."""
    if report.told:
        return []
    gone, events = dismissed(report.reviews), leading_events(report.analysis.findings)
    return [it for it in events if not (it.id in gone or it.background)][:_LEADING_FINDINGS]


def besides(report: Report) -> Iterator[str]:
    if report.told:
        yield " ".join(_counts(report))
    if gone := dismissed(report.reviews):
        yield f"The examiner dismissed {id_ranges(gone)}, which this summary leaves out."
    if not report.told and (talkers := report.analysis.talkers[:_TALKERS]):
        lead = "Who was there, with the number of connections to each destination in brackets:"
        yield " ".join([lead, *map(talker_sentence, talkers)])
    if report.analysis.background:
        others = counted(
            report.background_targets - 1, "more inside address", "more inside addresses"
        )
        more = f" The section on findings has the like for {others}." * (
            report.background_targets > 1
        )
        yield f"Background: {background_sentence(report.analysis.background[0])}{more}"


def _counts(report: Report) -> Iterator[str]:
    by_role = {
        role: [it for it in report.analysis.evidence if it.role == role and it.gave_anything]
        for role in ("questioned", "reference")
    }
    is_first = True
    for role, held in by_role.items():
        events = (it for it in report.tally if it.kind != ANOMALY)
        if own := [it for it in events if it.in_reference == (role == "reference")]:
            yield _made(role, own)
        elif held and is_first and not any(_searched(it, report) for it in held):
            yield (
                f"No attack could be looked for in the {role} evidence: the rules had no "
                "addresses to go by, and no model judged any flow of it."
            )
        elif held and is_first:
            yield (
                f"In the {role} evidence the analysis made no finding of an attack pattern, which "
                "does not show that nothing happened."
            )
        is_first = is_first and not held
    if unlisted := report.analysis.unlisted:
        yield f"It counted {counted(unlisted, 'further event')} without listing them."
    if leads := sum(each.findings for each in report.tally if each.kind == ANOMALY):
        yield f"The analysis also listed {counted(leads, 'unusual connection')}, for a look only."


def _made(role: str, tally: list[FindingCount]) -> str:
    strengths = sum((Counter({it.strength: it.findings}) for it in tally), Counter[str]())
    each = listed(f"{counted(strengths[it])} of {it} strength" for it in STRENGTHS if strengths[it])
    split = f", of {tally[0].strength} strength" if len(strengths) == 1 else f": {each}"
    made = counted(strengths.total(), "finding")
    text = f"In the {role} evidence the analysis made {made}{split}."
    if background := sum(it.findings for it in tally if it.background):
        text += f" That includes {counted(background)} in the background of attempts from outside."
    return text


def _incidents(report: Report) -> Iterator[str]:
    count, told = report.incident_count, len(report.told)
    events = [it for it in report.tally if not (it.in_reference or it.kind == ANOMALY)]
    if count:
        order = ", given here with the most important first" * (1 < told == count)
        yield f"The analysis found {counted(count, 'incident')}{order}."
        if 0 < told < count:
            yield f"Of those, {'this comes' if told == 1 else 'these come'} first."
    elif events and report.rules:
        beyond = ", beyond attempts from outside" * any(it.background for it in events)
        yield f"No incident was found{beyond}. That does not show that nothing happened."


def _searched(exhibit: EvidenceResult, report: Report) -> bool:
    """The rules of release 0.1.0 read no content, and none reads that of a reference."""
    verdicts, reading = exhibit.judgement, exhibit.reading
    was_read = report.rules and report.reads_content and exhibit.role == "questioned"
    said = was_read and reading.content
    return bool(reading.has_addresses or said or (verdicts and verdicts.judged_share))
