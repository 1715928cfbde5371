"""What was examined, how sure the results are, and what could not be judged."""

from collections import Counter
from collections.abc import Iterator

from forensic_ids.casework.collections import CollectionResult
from forensic_ids.grouping import grouped
from forensic_ids.reporting.content import given
from forensic_ids.reporting.evidence import for_a_reader
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.sections import sections
from forensic_ids.traffic.content_records import counted_records
from forensic_ids.wording import counted, id_ranges, interval, listed, moment, percent

_MAIN_CONTENT = ("dns", "http", "tls", "files", "logins", "mail", "alerts")


def in_brief(report: Report) -> Iterator[str]:
    """It speaks of what fids read. The examiner may have read more."""
    parts = [it for it in report.overview.parts if it.role == "questioned"]
    held = f"The case holds {counted(len(report.exhibits), 'exhibit')}"
    if not (count := sum(it.count for it in parts)):
        yield f"{held}."
    else:
        times = [time for it in parts if it.times == "utc" for time in (it.first, it.last) if time]
        period = ""
        if times and all(it.times == "utc" for it in parts):
            first, last = moment(min(times)), moment(max(times))
            period = f", begun at {first}" if first == last else f", begun from {first} to {last}"
        yield f"{held}, with {counted(count, parts[0].unit)} in question{period}."
    if sources := report.content_sources:
        content = "what a sensor logged of its content"
        if "captures" in sources:
            content = "the unencrypted content that it could decode"
        yield f"fids read the sizes and times of the traffic, and {content}."
    elif any(it.flows for it in report.analysis.evidence):
        why = "" if report.reads_content else " (it was set to read headers only)"
        yield f"fids read the sizes and times of the traffic, and no content{why}."


def examined(report: Report) -> Iterator[str]:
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
            yield f"{opening} {named}: {gave}."
    timed = [part for part in report.overview.parts if part.times == "utc"]
    timed = [part for part in timed if part.role == "questioned"] or timed
    if starts := [time for part in timed for time in (part.first, part.last) if time]:
        dated = id_ranges(exhibit for part in timed for exhibit in part.evidence)
        first, last = moment(min(starts)), moment(max(starts))
        period = f"at {first}" if first == last else f"between {first} and {last}"
        single = sum(part.count for part in timed) == 1
        yield f"The {'connection' if single else 'connections'} in {dated} began {period}."


def setting(report: Report) -> Iterator[str]:
    """The first sentence names the setting, and the others say what followed from it."""
    if not report.reads_content:
        yield "Setting: headers only."
        yield (
            "In this analysis fids did not read the names, requests, files, logins and hardware "
            "addresses in the traffic. That does not limit what the examiner may have read."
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
        main = [it for it in content.counts if it.kind in _MAIN_CONTENT] or content.counts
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


def model_errors(report: Report) -> Iterator[str]:
    for model in report.models_in_use:
        scores = model.evaluation.synthetic
        alarms, misses = scores.false_positive_rate, scores.false_negative_rate
        yield (
            f"On labelled flows kept out of its training, model {model.id} wrongly flagged "
            f"{percent(alarms.value, 2)} of benign ones (95% interval {interval(alarms)}) and "
            f"missed {percent(misses.value, 2)} of attacks ({interval(misses)}). Expect worse on "
            "other traffic."
            + " Some of those labels are model-labelled: a program gave them, not a person."
            * model.model_labelled
            + " This measures agreement with the examiner’s marks." * bool(model.marked)
        )


def not_judged(report: Report) -> Iterator[str]:
    evidence, content = report.analysis.evidence, report.analysis.content
    named, analysed = sections(report), {it.id.partition(".")[0] for it in evidence}
    if unread := [it.id for it in evidence if not it.gave_anything]:
        which = counted(len(unread), "file") if unread[3:] else id_ranges(unread)
        yield f"fids could use nothing in {which}; {named['exhibits']} says why."
    if nameless := [it.id for it in evidence if it.flows and not it.reading.has_addresses]:
        yield f"Without addresses, {id_ranges(nameless)} cannot show who did what to whom."
    if unplaced := [it.id for it in evidence if it.reading.times == "as-written"]:
        which = id_ranges(unplaced)
        yield f"The times in {which} cannot be put into UTC, and are shown as written."
    if gone := [it.id for it in report.exhibits if it.id not in analysed]:
        yield f"The analysis did not include {id_ranges(gone)}, which had been disposed of."
    if partly := [it for it in evidence if it.gave_anything and it.records_skipped]:
        skipped = counted(sum(it.records_skipped for it in partly), "record was", "records were")
        which = id_ranges(it.id for it in partly)
        # ARP packets give no flow, and are read all the same.
        purpose = " in making the flows" * any(
            it.kind == "arp" for it in (content.counts if content else ())
        )
        yield f"In {which}, {skipped} skipped{purpose}; {named['exhibits']} says why."
    questioned = [it for it in evidence if it.role == "questioned" and it.flows]
    if questioned and report.analysis.models:
        verdicts = [it.judgement for it in questioned if it.judgement]
        judged, flows = (
            sum(it.malicious + it.not_flagged for it in verdicts),
            sum(it.flows for it in questioned),
        )
        if judged < flows:
            yield f"The model could judge {percent(judged / flows)} of the questioned flows."
    if content and content.unparsed:
        places = counted(sum(it.count for it in content.unparsed), "place")
        yield f"fids could not read the content in {places}; {named['traffic']} says why."


def unset_clocks(report: Report) -> Iterator[str]:
    parts = [it for it in report.overview.parts if it.role == "questioned" and it.times == "utc"]
    if early := [id for it in parts if it.first and it.first.year == 1970 for id in it.evidence]:
        yield (
            f"Times in {id_ranges(early, 4)} fall in 1970. The recording clock was probably not "
            "set, so those dates are unlikely to be the real ones."
        )


def blind_spots(report: Report) -> Iterator[str]:
    """What the rules could not look for in questioned evidence that has addresses."""
    analysis = report.analysis
    own = {
        it.id for it in analysis.evidence if it.role == "questioned" and it.reading.has_addresses
    }
    spots = grouped((it.reason, it.evidence) for it in analysis.unexamined if it.evidence in own)
    for reason, exhibits in spots.items():
        yield f"{id_ranges(exhibits, 4)}: {for_a_reader(reason)}"
