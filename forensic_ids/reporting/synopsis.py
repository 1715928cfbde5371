"""The first page: what was found, what was examined, how sure that is, and what was not judged."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from forensic_ids.casework.collections import CollectionResult
from forensic_ids.casework.summary import EvidenceResult
from forensic_ids.findings.records import Finding
from forensic_ids.findings.story import ONLY_SEQUENCE, Story
from forensic_ids.grouping import grouped
from forensic_ids.reporting import outcome, sentences
from forensic_ids.reporting.content import given
from forensic_ids.reporting.incidents import IncidentPart
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.rules import error_in_brief
from forensic_ids.traffic.content_records import counted_records
from forensic_ids.wording import counted, id_ranges, interval, listed, moment, percent, sentence

_EXHIBITS_ONE_BY_ONE = 3
_BLIND_SPOTS = 3
_IN_SECTION_4 = ("dns", "http", "tls", "files", "logins", "mail", "alerts")
_TYPE_SIZES = (9.5, 9, 8.5, 8, 7.5, 7)
_WIDTH, _HEIGHT = 482, 675  # in points, of the text on a page of either paper
_CHARACTER, _LINE, _GAP, _HEADINGS = 0.56, 1.34, 0.35, 13  # in ems


@dataclass(frozen=True)
class Synopsis:
    found: str
    stories: list[tuple[IncidentPart, Story]]
    leading: list[Finding]
    besides: list[str]
    examined: list[str]
    setting: list[str]
    certainty: list[str]
    not_judged: list[str]

    @property
    def type_size(self) -> float:
        """The largest, in points, at which all of it is reckoned to fit on one page."""
        lengths = [len(it) for it in (self.found, *self.besides, *self.certainty, *self.not_judged)]
        lengths += [len(" ".join(it)) for it in (self.examined, self.setting)]
        lengths += [len(it.named_headline) + 60 for it in self.leading]
        for _, told in self.stories:
            lengths += [len(" ".join([told.title, *told.who])) + 25, *[1] * bool(told.untold)]
            lengths += [len(it.sentence) + 65 for it in told.happenings]

        def fits(size: float) -> bool:
            lines = sum(math.ceil(it * _CHARACTER * size / _WIDTH) for it in lengths)
            return (lines * _LINE + len(lengths) * _GAP + _HEADINGS) * size <= _HEIGHT

        return next(filter(fits, _TYPE_SIZES), _TYPE_SIZES[-1])


def synopsis(report: Report) -> Synopsis:
    return Synopsis(
        outcome.found(report),
        list(outcome.stories(report)),
        outcome.leading(report),
        list(outcome.besides(report)),
        list(_examined(report)),
        list(_setting(report)),
        list(_certainty(report)),
        list(_not_judged(report)),
    )


def _examined(report: Report) -> Iterator[str]:
    names = {it.id: f"{it.id} ({it.name})" if it.name else it.id for it in report.exhibits}
    groups = report.analysis.collections
    yield f"The case holds {counted(len(names), 'exhibit')}."
    purposes = {
        "questioned": "The questioned evidence, which the case is about, is",
        "reference": "The reference evidence, whose labels are taken as true, is",
    }
    for role, opening in purposes.items():
        if held := [it for it in report.analysis.evidence if it.role == role and it.gave_anything]:
            named = listed(_named([it.id for it in held], names, groups), 4)
            flows = sum(it.flows for it in held)
            made = sum(it.connections or 0 for it in report.overview.parts if it.role == role)
            joined = f", which record {counted(made, 'connection')}" if 0 < made < flows else ""
            content = sum((Counter(it.reading.content) for it in held), Counter[str]())
            gave = counted(flows, "flow") + joined if flows else given(0, content)
            beside = f" Its logs also give {given(0, content)}." if flows and content else ""
            yield f"{opening} {named}: {gave}.{beside}"
    timed = [part for part in report.overview.parts if part.times == "utc"]
    timed = [part for part in timed if part.role == "questioned"] or timed
    if starts := [time for part in timed for time in (part.first, part.last) if time]:
        dated = id_ranges(exhibit for part in timed for exhibit in part.evidence)
        first, last = moment(min(starts)), moment(max(starts))
        period = f"at {first}" if first == last else f"between {first} and {last}"
        single = sum(part.count for part in timed) == 1
        yield f"The {'connection' if single else 'connections'} in {dated} began {period}."
    if any(it.flows for it in report.analysis.evidence):
        yield (
            "A connection is one conversation between two computers, or an attempt at one. A flow "
            "is one source’s record of a connection, or of a part of it."
        )


def _setting(report: Report) -> Iterator[str]:
    """The first sentence names the setting, and the others say what followed from it."""
    if not report.reads_content:
        yield "Setting: headers only."
        yield (
            "This analysis did not examine the contents of the traffic: its names, requests, "
            "files, logins and hardware addresses."
        )
        if earlier := [run.seq for run in report.runs if run.reads_content]:
            yield (
                f"Content was on in an earlier analysis ({'entries' if earlier[1:] else 'entry'} "
                f"{listed(earlier)}), whose results remain in the case."
            )
        return
    yield "Setting: headers and content."
    content = report.analysis.content
    if content and content.counts:
        main = [it for it in content.counts if it.kind in _IN_SECTION_4] or content.counts
        found = listed(counted_records(it.kind, it.records) for it in main)
        yield f"The content of the questioned traffic includes {found}."
    else:
        yield "No questioned exhibit gave any record of content, such as a name, a file or a login."


def _named(ids: list[str], names: dict[str, str], groups: list[CollectionResult]) -> Iterator[str]:
    homes = {id: it.collection for it in reversed(groups) for id in it.evidence}
    for own in grouped((homes[id].id if id in homes else id, id) for id in ids).values():
        if not (home := homes.get(own[0])):
            yield names[own[0]]
            continue
        whole = f"{home.id} ({home.name})" if home.name else home.id
        yield f"{counted(len(own), 'file')} of {whole}"


def _certainty(report: Report) -> Iterator[str]:
    if report.rules_had_input:
        caution = ["A strength is not a probability."] * bool(report.rule_kinds)
        yield " ".join([*error_in_brief(report.rules), *caution])
    used = {it.model for it in report.analysis.evidence if it.judgement}
    models = [it for it in report.analysis.models if it.id in used] or report.analysis.models[:1]
    for model in models[:2]:
        scores = model.evaluation.synthetic
        alarms, misses = scores.false_positive_rate, scores.false_negative_rate
        yield (
            f"On labelled flows kept out of its training, model {model.id} wrongly flagged "
            f"{percent(alarms.value, 2)} of benign ones (95% interval {interval(alarms)}) and "
            f"missed {percent(misses.value, 2)} of attacks ({interval(misses)}). Expect worse on "
            "other traffic."
            + (" It is not reliable enough to give verdicts." if model.unreliable else "")
            + (" Some of those labels are model-labelled." if model.model_labelled else "")
            + (" This measures agreement with the examiner’s marks." if model.marked else "")
        )
    if report.finding_count:
        current = Counter(it.decision for it in report.reviews if it.state == "current")
        reviewed = "The examiner has reviewed none of them."
        if current:
            reviewed = (
                f"The examiner has confirmed {current['confirmed']}, dismissed "
                f"{current['dismissed']} and not reviewed "
                f"{counted(report.finding_count - current.total())}."
            )
        sequence = f" {ONLY_SEQUENCE}" * bool(report.told)
        yield (
            "Findings are machine indications, and show neither intent nor identity. "
            f"{reviewed}{sequence}"
        )
    elif not (models or report.rules_had_input):
        yield "No error rate was measured in this case."


def _not_judged(report: Report) -> Iterator[str]:
    evidence, content = report.analysis.evidence, report.analysis.content
    analysed = {it.id.partition(".")[0] for it in evidence}
    if unread := [it.id for it in evidence if not it.gave_anything]:
        yield f"No flows could be read from {id_ranges(unread)}; the section on evidence says why."
    if nameless := [it.id for it in evidence if it.flows and not it.reading.has_addresses]:
        yield f"Without addresses, {id_ranges(nameless)} cannot show who did what to whom."
    yield from _blind_spots(report)
    if unplaced := [it.id for it in evidence if it.reading.times == "as-written"]:
        which = id_ranges(unplaced)
        yield f"The times in {which} cannot be put into UTC, and are shown as written."
    if gone := [it.id for it in report.exhibits if it.id not in analysed]:
        yield f"The analysis did not include {id_ranges(gone)}, which had been disposed of."
    if partly := [it for it in evidence if it.gave_anything and it.records_skipped]:
        skipped = counted(sum(it.records_skipped for it in partly), "record")
        which = id_ranges(it.id for it in partly)
        # ARP packets give no flow, and are read all the same.
        purpose = " for flows" * any(it.kind == "arp" for it in (content.counts if content else ()))
        yield f"In {which}, {skipped} could not be used{purpose}."
    for untrained in report.analysis.untrained[:2]:
        reason = untrained.reason.partition(". ")[0]
        yield sentence(f"No model could be trained on {listed(untrained.references)}: {reason}")
    yield from _coverage([it for it in evidence if it.role == "questioned" and it.flows], report)
    if content and content.unparsed:
        times = counted(sum(it.count for it in content.unparsed), "place")
        yield f"Content could not be read in {times}; the section on hosts says why."
    if report.content_sources:
        yield "Encrypted content was not read, and no computer was examined."
    elif any(it.gave_anything for it in evidence):
        yield "No computer was examined."


def _blind_spots(report: Report) -> Iterator[str]:
    """What the rules could not look for in questioned evidence that has addresses."""
    analysis = report.analysis
    own = {
        it.id for it in analysis.evidence if it.role == "questioned" and it.reading.has_addresses
    }
    spots = grouped((it.reason, it.evidence) for it in analysis.unexamined if it.evidence in own)
    for reason, exhibits in list(spots.items())[:_BLIND_SPOTS]:
        yield f"{id_ranges(exhibits, 4)}: {reason}"
    if len(spots) > _BLIND_SPOTS:
        yield f"There are {counted(len(spots) - _BLIND_SPOTS, 'more such limit')}."


def _coverage(questioned: list[EvidenceResult], report: Report) -> Iterator[str]:
    if not questioned:
        if report.analysis.models:
            yield "The case has no questioned flows, so the model judged none."
    elif not report.analysis.models:
        yield "There is no model, so an attack that meets none of the rules makes no finding."
    elif len(questioned) <= _EXHIBITS_ONE_BY_ONE:
        yield from filter(None, map(sentences.judged, questioned))
        yield from sentences.unjudged(questioned)
    else:
        verdicts = [it.judgement for it in questioned if it.judgement]
        share = sum(it.malicious + it.not_flagged for it in verdicts) / sum(
            it.flows for it in questioned
        )
        yield f"Models could judge {percent(share)} of the questioned flows."
