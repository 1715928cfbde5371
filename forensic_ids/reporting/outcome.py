"""The first thing that a report says: the incidents, or else what there was in their place."""

from collections import Counter
from collections.abc import Iterator

from forensic_ids.casework.summary import EvidenceResult
from forensic_ids.findings.records import ANOMALY, STRENGTHS, Finding
from forensic_ids.findings.story import background_sentence, talker_sentence
from forensic_ids.reporting.incidents import leading_events
from forensic_ids.reporting.model import FindingCount, Report
from forensic_ids.wording import counted, listed

_TALKERS = 2


def found(report: Report) -> str:
    return report.analysis.incomplete or " ".join([*_incidents(report), *_counts(report)])


def reviewed(report: Report) -> str:
    """How many findings there are, and how far the examiner has got with them."""
    own = [it for it in report.tally if not it.in_reference or it.decision]
    leads = sum(it.findings for it in own if _is_lead(it))
    total = sum(it.findings for it in own) - leads
    decided = {it: report.decided(it) for it in ("confirmed", "dismissed")}
    decided["not reviewed"] = total - sum(decided.values())
    states = {name: count for name, count in decided.items() if count}
    state = listed(f"{counted(count)} {name}" for name, count in states.items())
    if len(states) == 1:
        state = "none reviewed" if decided["not reviewed"] else f"all {next(iter(states))}"
    besides = [f"{counted(leads, 'unusual connection')} picked out as leads"] * bool(leads)
    besides += ["the findings in the reference"] * (total + leads < report.finding_count)
    background = sum(it.findings for it in own if it.background and not it.decision)
    attempts = f" Of those not reviewed, {counted(background, 'is an attempt', 'are attempts')}"
    return (
        f"In all, the case has {counted(total, 'finding')}"
        + f" ({state})" * (total > 1)
        + f", besides {listed(besides)}" * bool(besides)
        + "."
        + f"{attempts} from outside, with no sign of having got in." * bool(background)
    )


def sought(report: Report) -> str:
    """What became of the lists of indicators, with no full stop. Empty if there are none."""
    if not (lists := report.analysis.indicators):
        return ""
    counts = {
        "seen": sum(it.seen for it in lists),
        "not seen": sum(it.not_seen for it in lists),
        "that could not be sought": sum(it.not_sought for it in lists),
    }
    parts = (f"{counted(it)} {name}" for name, it in counts.items() if it or name == "seen")
    return f"Known signs of attack, from {counted(len(lists), 'list')}: {listed(parts)}"


def leading(report: Report) -> list[Finding]:
    """What the summary lists where it has no incident to tell."""
    return [it for it in leading_events(report.analysis.findings) if not it.background]


def traffic(report: Report) -> Iterator[str]:
    """What the traffic was, for a summary that has no incident to tell."""
    yield from map(talker_sentence, report.analysis.talkers[:_TALKERS])
    parts = [it for it in report.overview.parts if it.role == "questioned" and it.services]
    if parts and (ports := [it for it in parts[0].services[:3] if it.port is not None]):
        named = (f"{it.port}" + f" (usually {it.name})" * bool(it.name) for it in ports)
        yield f"The busiest {'ports were' if ports[1:] else 'port was'} {listed(named)}."
    yield from map(background_sentence, report.analysis.background[:1])


def _counts(report: Report) -> Iterator[str]:
    by_role = {
        role: [it for it in report.analysis.evidence if it.role == role and it.gave_anything]
        for role in ("questioned", "reference")
    }
    is_first = True
    if by_role["reference"] and not by_role["questioned"]:
        yield "No traffic is in question: the case has only a reference, which is labelled traffic."
    for role, held in by_role.items():
        in_role = (it for it in report.tally if it.in_reference == (role == "reference"))
        if own := [it for it in in_role if not _is_lead(it)]:
            yield _made(role, own)
        found_nothing = held and is_first and all(it.kind == ANOMALY for it in own)
        if found_nothing and not any(_searched(it, report) for it in held):
            yield (
                f"No attack could be looked for in the {role} evidence: the rules had no "
                "addresses to go by, and no model judged any flow of it."
            )
        elif found_nothing:
            yield (
                f"In the {role} evidence the analysis made no finding of an attack pattern, which "
                "does not show that nothing happened."
            )
        is_first = is_first and not held
    if unlisted := report.analysis.unlisted:
        yield f"It counted {counted(unlisted, 'further event')} without listing them."
    if leads := sum(each.findings for each in report.tally if _is_lead(each)):
        yield f"fids also picked out {counted(leads, 'unusual connection')}, as leads at most."


def _is_lead(tally: FindingCount) -> bool:
    """An unusual connection counts as a finding only once the examiner has reviewed it."""
    return tally.kind == ANOMALY and not tally.decision


def _made(role: str, tally: list[FindingCount]) -> str:
    strengths = sum((Counter({it.strength: it.findings}) for it in tally), Counter[str]())
    each = listed(f"{counted(strengths[it])} of {it} strength" for it in STRENGTHS if strengths[it])
    split = f", of {tally[0].strength} strength" if len(strengths) == 1 else f": {each}"
    made = counted(strengths.total(), "finding")
    text = f"The {role} evidence has {made}{split}."
    if background := sum(it.findings for it in tally if it.background):
        text += f" That includes {counted(background)} in the background of attempts from outside."
    if gone := sum(it.findings for it in tally if it.decision == "dismissed"):
        which = f"{gone:,} of the {strengths.total():,}" if strengths.total() > 1 else "it"
        text += f" The examiner dismissed {which}."
    return text


def _incidents(report: Report) -> Iterator[str]:
    events = [it for it in report.tally if not (it.in_reference or it.kind == ANOMALY)]
    if report.incident_count:
        yield f"The case has {counted(report.incident_count, 'incident')}."
    elif events and all(it.decision == "dismissed" for it in events):
        yield "No incident remains after the examiner’s review."
    elif events and report.rules:
        beyond = ", beyond attempts from outside" * any(it.background for it in events)
        yield f"No incident was found{beyond}. That does not show that nothing happened."


def _searched(exhibit: EvidenceResult, report: Report) -> bool:
    """The rules of release 0.1.0 read no content, and none reads that of a reference."""
    verdicts, reading = exhibit.judgement, exhibit.reading
    was_read = report.rules and report.reads_content and exhibit.role == "questioned"
    said = was_read and reading.content
    return bool(reading.has_addresses or said or (verdicts and verdicts.judged_share))
