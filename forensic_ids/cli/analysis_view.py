"""An analysis in the terminal: what happened, on one screen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from forensic_ids.casework.summary import AnalysisResult, EvidenceResult
from forensic_ids.cli.analysis_details import show_details
from forensic_ids.cli.incident_views import show_story
from forensic_ids.cli.terminal import heading, say
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import ANOMALY, Finding
from forensic_ids.findings.story import background_sentence, story, talker_sentence
from forensic_ids.grouping import grouped
from forensic_ids.model.roles import offer_of_labels
from forensic_ids.reporting import collections, sentences
from forensic_ids.reporting.content import HEADERS_ONLY, given, who_is_inside
from forensic_ids.wording import counted, id_ranges, listed, sentence

_INCIDENTS = 3
_HAPPENINGS = 9  # for all of them together
_OTHERS = 3
_CAUTIONS = 5
_IN_BRACKETS = re.compile(r" \(([\w -]+)\)")


def show_analysis(result: AnalysisResult, details: bool) -> None:
    if result.incomplete:
        say(result.incomplete, "bold yellow")
    else:
        _show_what_happened(result)
    for note in result.lost_findings:
        say(note, "yellow")
    if result.indicators:
        heading("Indicators")
        for it in result.indicators[:_OTHERS]:
            say(it.outcome, indent=2)
        say("`fids indicators list` shows each list, by type.", "dim", 2)
    if details or result.incomplete:
        show_details(result)
    else:
        _show_evidence(result)
    if not result.incomplete:
        leading = result.incidents or result.findings
        explain = f"fids explain {leading[0].id}, or " if leading else ""
        hosts = "fids hosts, or " if result.content and result.content.host_count else ""
        say()
        say(f"Next: {explain}{hosts}fids report")


def _show_what_happened(result: AnalysisResult) -> None:
    """A reference is only counted, unless it is all that the case holds, or is confirmed."""
    has_questioned = any(it.role == "questioned" and it.flows for it in result.evidence)
    confirmed = {id for it in result.incidents if it.confirmed for id in it.findings}
    findings = {
        it.id: it
        for it in result.findings
        if it.id in confirmed or not (it.in_reference and has_questioned)
    }
    own = [it for it in result.incidents if it.findings[0] in findings]
    incidents = [it for it in own if it.confirmed or not it.background]
    if not incidents:
        beyond = ", beyond attempts from outside" * bool(own)
        say(f"No incident was found{beyond}. That does not show that nothing happened.", "bold")
        for talker in result.talkers[:5]:
            say(f"- {talker_sentence(talker)}", indent=2)
    room = _HAPPENINGS
    for place, incident in enumerate(incidents[:_INCIDENTS]):
        later = len(incidents[place + 1 : _INCIDENTS])
        told = story(incident, findings, max(room - later, 1))
        show_story(incident, told, findings)
        room -= len(told.happenings)
    if rest := incidents[_INCIDENTS:]:
        say(f"{counted(len(rest), 'more incident')}: fids findings")

    in_incidents = {id for it in incidents for id in it.findings}
    dismissed = [it.id for it in findings.values() if it.is_dismissed]
    others = [it for it in findings.values() if not (it.id in in_incidents or it.is_dismissed)]
    _show_some("Other findings", [it for it in others if not it.background], not incidents)
    if result.background or any(it.background for it in others):
        heading("Background")
        for attempts in result.background[:2]:
            say(background_sentence(attempts), indent=2)
        if rest_of := result.background[2:]:
            say(
                f"So had {counted(len(rest_of), 'more inside address', 'more inside addresses')}.",
                indent=2,
            )
        _show_some("", [it for it in others if it.background], not incidents)
    if dismissed:
        say()
        say(
            f"This leaves out {counted(len(dismissed), 'dismissed finding')}. "
            "`fids findings --review dismissed` gives the examiner's reasons."
        )
    if in_reference := len(result.findings) - len(findings):
        say()
        noun = "other " * any(it.in_reference for it in findings.values()) + "finding"
        say(f"The reference has {counted(in_reference, noun)}. `fids findings` lists them.")


def _show_some(title: str, findings: list[Finding], has_room: bool) -> None:
    """Beside an incident, only those above low are spelled out. An anomaly never is."""
    if not findings:
        return
    if title:
        heading(title)
    shown = [
        it
        for it in findings
        if it.kind != ANOMALY and (has_room or (it.strength != "low" and not it.background))
    ]
    for it in shown[:_OTHERS]:
        marks = it.strength + ", reference" * it.in_reference
        say(f"- {it.id} [{marks}] {KIND_NAMES[it.kind]}: {it.statement}", indent=2)
        if it.verdict_text:
            say(it.verdict_text, indent=4)
    ids = {it.id for it in shown[:_OTHERS]}
    if rest := [it for it in findings if it.id not in ids]:
        kinds = grouped((KIND_NAMES[it.kind].lower(), it) for it in rest)
        tally = listed([f"{kind} ({len(own):,})" for kind, own in kinds.items()], 4)
        more, low = "more " * bool(ids), "low " * all(it.strength == "low" for it in rest)
        count = counted(len(rest), f"{more}{low}finding")
        say(f"{count}: {tally}. `fids findings` lists them.", indent=2)


def _show_evidence(result: AnalysisResult) -> None:
    heading("Evidence")
    for line in _evidence(result):
        say(line, indent=2)
    cautions = list(_cautions(result))
    for line in cautions[:_CAUTIONS]:
        say(f"- {line}", "yellow", 2)
    more = len(cautions[_CAUTIONS:])
    others = f" and {counted(more, 'more caution')}" * bool(more)
    say(f"`fids analyze --details` shows how it was read, with every limit{others}.", "dim", 2)


def _evidence(result: AnalysisResult) -> Iterator[str]:
    by_role = grouped((it.role, it) for it in result.evidence if not it.reading.declined)
    yield " ".join(
        f"{role.capitalize()}: {id_ranges((it.id for it in own), 3)}, with {_gave(own)}."
        for role, own in by_role.items()
    )
    if content := result.content:
        yield who_is_inside(content)
    for exhibit in collections.judged_together(result)[:2]:
        yield from filter(None, [sentences.judged(exhibit)])


def _gave(evidence: Sequence[EvidenceResult]) -> str:
    if flows := sum(it.flows for it in evidence):
        return counted(flows, "flow")
    return given(0, sum((Counter(it.reading.content) for it in evidence), Counter[str]()))


def _not_analysed(evidence: Sequence[EvidenceResult]) -> Iterator[str]:
    """The commonest reasons. Those that differ only in a word in brackets are given as one."""
    said = ((sentence(why), it.id) for it in evidence if (why := it.reading.declined))
    alike = grouped((_IN_BRACKETS.sub("", why), (why, id)) for why, id in said)
    ranked = sorted(alike.values(), key=len, reverse=True)
    for own in ranked[:_OTHERS]:
        kinds = dict.fromkeys(kind for why, _ in own for kind in _IN_BRACKETS.findall(why)[:1])
        why = _IN_BRACKETS.sub(f" ({listed(kinds, 4, 'or')})", own[0][0], 1)
        ids = [id for _, id in own]
        which = id_ranges(ids) if len(ids) <= _OTHERS else counted(len(ids), "file")
        yield f"{which}: Not analysed. {why}"
    if rest := sum(map(len, ranked[_OTHERS:])):
        yield f"{counted(rest, 'more file')}: Not analysed, for other reasons."


def _cautions(result: AnalysisResult) -> Iterator[str]:
    """What the examiner may have to act on."""
    if result.content and not result.content.is_read:
        yield HEADERS_ONLY
    if offer := offer_of_labels(result.offering_labels):
        yield offer
    for each in result.collections:
        left_out = collections.left_out(each.collection, _OTHERS)
        yield from (f"{each.collection.id}: {line}" for line in left_out)
    yield from sentences.leaks(result.models)
    lines = [(line, it.id) for it in result.evidence for line in it.reading.time_questions]
    lines += [
        (f"Taken for a reference: {it.role_reason}.", it.id)
        for it in result.evidence
        if it.role == "reference"
    ]
    by_line = grouped(lines)
    yield from (f"{id_ranges(ids, 3)}: {line}" for line, ids in by_line.items())
    yield from _not_analysed(result.evidence)
    for it in result.untrained:
        yield f"No model from {listed(it.references, 3)}: {it.reason}."
    if result.models:
        yield from sentences.unjudged(result.evidence)
    yield from (caution for model in result.models for caution in sentences.cautions(model))
    skips = grouped(
        ((it.reading.record_unit, skip.reason.rstrip(".")), (it.id, skip.count))
        for it in result.evidence
        for skip in it.reading.skipped
    )
    for (unit, reason), own in skips.items():
        skipped = counted(sum(count for _, count in own), unit)
        yield f"{id_ranges((id for id, _ in own), 3)}: Skipped {skipped}: {reason}."
    notes = ((it.id, note) for it in result.evidence for note in it.reading.notes)
    yield from collections.alike(notes, partial(id_ranges, most=3))
    by_reason = grouped((it.reason, it.evidence) for it in result.unexamined)
    yield from (f"{id_ranges(ids, 3)}: {reason}" for reason, ids in by_reason.items())
