"""Findings and reviews in the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from forensic_ids.cli.shap_view import show_explanation
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.flows.summary import basis_in_brackets
from forensic_ids.wording import counted, id_ranges, listed, size, source_time, span

if TYPE_CHECKING:
    from forensic_ids.casework.explaining import FindingStory
    from forensic_ids.casework.reviews import Review
    from forensic_ids.findings.records import Finding, SampleFlow

_EXHIBITS_ONE_BY_ONE = 8
_STATES = {
    "current": "",
    "superseded": " A later review replaces this one.",
    "changed": " The finding has changed since, so this review no longer holds.",
    "gone": " The finding is not in the latest analysis.",
}


def show_findings(findings: Sequence["Finding"], most: int | None = None) -> None:
    """Kinds are given as --kind takes them."""
    table(
        ("Finding", "Strength", "Kind", "Exhibits", "Began", "What"),
        (
            (
                it.id,
                it.strength,
                it.kind,
                _exhibits(it),
                source_time(it.first, it.first_written),
                f"{it.statement}{' [background]' * it.background} {it.verdict_text}",
            )
            for it in findings[:most]
        ),
    )
    if rest := findings[len(findings[:most]) :]:
        kinds = Counter(it.kind for it in rest).most_common()
        tally = listed((f"{kind} ({count:,})" for kind, count in kinds), len(kinds))
        say(f"{counted(len(rest), 'more finding')}: {tally}.", indent=2)
        say("Add --all, or choose some with the filters of `fids findings`.", indent=2)


def _exhibits(finding: "Finding") -> str:
    first, *others = (source.evidence for source in finding.exhibits)
    return first + f" +{len(others)}" * bool(others) + " (reference)" * finding.in_reference


def show_finding(told: "FindingStory") -> None:
    from forensic_ids.detectors.catalogue import KIND_NAMES, caveat

    finding, place = told.finding, f", in incident {told.incident}" * bool(told.incident)
    say(f"{finding.id}  {KIND_NAMES[finding.kind]}, {finding.strength} strength{place}", "bold")
    say(finding.statement)
    if finding.title:
        say(f"As fids computed it: {finding.named_headline}")
    if finding.found_as:
        say(f"The examiner corrected its kind. fids had given “{KIND_NAMES[finding.found_as]}”.")
    if finding.verdict_text:
        say(finding.verdict_text)
    heading("Facts")
    table((), _facts(finding))
    rows = [(it.name, it.value_text, it.threshold_text) for it in finding.measurements]
    if rows and finding.origin != "examiner":  # whose one measurement is the count of its records
        heading("Measurements")
        table(("", "Measured", "Thresholds"), rows, right=(1,))
    say()
    for remark in (*finding.remarks, caveat(finding.origin)):
        say(remark, indent=2)
    if technique := finding.technique:
        say(f"It is consistent with MITRE ATT&CK {technique.id}, {technique.name}.", indent=2)
    if finding.innocent_explanations:
        heading("To rule out")
    for explanation in finding.innocent_explanations:
        say(f"- {explanation}", indent=2)
    heading(f"{finding.unit.capitalize()}s ({len(finding.records)} of {finding.count:,})")
    columns = ("Record", "Began", "From", "To", "Protocol", "Packets", "Bytes", "Outcome")
    table(columns, map(_record, finding.records), right=(5, 6))
    if told.reviews:
        heading("The examiner's review")
    for review in told.reviews:
        show_review(review, indent=2)
    if told.explanation and (flow := finding.explained_flow):
        heading(f"Why the model flagged {flow.evidence}:{flow.record}")
        show_explanation(told.explanation)


def _facts(finding: "Finding") -> list[tuple[str, str]]:
    def some(names: list[str], total: int, bound: str = "") -> str:
        more = total - len(names)
        return ", ".join(names) + f" and {bound}{more:,} more" * (more > 0)

    def both_ways(sent: str | None, back: str | None) -> str:
        return ", ".join(filter(None, (sent and f"{sent} sent", back and f"{back} received")))

    first, last = finding.first, finding.last
    later, moment = "", "record" if finding.said_count else "began"
    if first and last and finding.times == "utc":
        later = f", {span((last - first).total_seconds())} later"
    packets = (
        None if it is None else f"{it:,}" for it in (finding.fwd_packets, finding.bwd_packets)
    )
    facts = [
        ("From", some([it.label for it in finding.leading_sources], finding.source_count)),
        ("To", some([it.label for it in finding.leading_destinations], finding.destination_count)),
        ("Ports", some([str(it.port) for it in finding.leading_ports], finding.port_count)),
        (f"First {moment}", source_time(first, finding.first_written) or "no time is given"),
        (
            f"Last {moment}",
            f"{source_time(last, finding.last_written)}{later}" if last != first else "",
        ),
        ("Packets", both_ways(*packets)),
    ]
    for volume in finding.volumes:
        sent = None if volume.fwd_bytes is None else size(volume.fwd_bytes)
        back = None if volume.bwd_bytes is None else size(volume.bwd_bytes)
        facts.append(
            ("Bytes", both_ways(sent, back) + basis_in_brackets(volume.basis) * bool(sent or back))
        )
    places = [f"{it.flows:,} in {it.evidence}" for it in finding.exhibits]
    if len(places) > _EXHIBITS_ONE_BY_ONE:
        places = [f"{finding.flows:,} in {id_ranges(it.evidence for it in finding.exhibits)}"]
    facts.append(("Records" if finding.loose else "Flows", listed(places)))
    said = [f"{it.evidence}:{it.record}" for it in finding.said[:5]]
    facts.append(("Records of content", some(said, finding.said_count)))
    facts.append(("The examiner chose it by", finding.chosen_by or ""))
    # A rule may gather only so many values, so a detail's total is a lower bound.
    facts += [(it.label, some(it.shown, it.total, "at least ")) for it in finding.details]
    return [fact for fact in facts if fact[1]]


def _record(flow: "SampleFlow") -> tuple[object, ...]:
    def end(ip: str | None, port: int | None) -> str | None:
        host = f"[{ip}]" if ip and ":" in ip else ip or ""
        return ip if port is None else f"{host}:{port}"

    return (
        f"{flow.evidence}:{flow.record}",
        flow.time.isoformat(" ", "milliseconds").replace("+00:00", "Z")
        if flow.time and flow.time.tzinfo
        else flow.time_written,
        end(flow.src_ip, flow.src_port),
        end(flow.dst_ip, flow.dst_port),
        protocol_name(flow.protocol) or None,
        *(None if count is None else f"{count:,}" for count in (flow.packets, flow.bytes)),
        flow.outcome,
    )


def show_review(review: "Review", indent: int = 0) -> None:
    say(
        f"{review.finding} {review.decision} by {review.examiner}, {source_time(review.time)} "
        f"(entry {review.seq}): “{review.note}”{_STATES[review.state]}",
        indent=indent,
    )
