"""One packet or line in the terminal, with its flow, its connection and what was said in it."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.activity_views import how_to_see_more, record_summary
from forensic_ids.cli.finding_views import show_findings
from forensic_ids.cli.shap_view import show_explanation
from forensic_ids.cli.terminal import heading, printable, say, table
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.flows.records import COMMON_COLUMNS
from forensic_ids.wording import counted, listed, quoted

if TYPE_CHECKING:
    from forensic_ids.casework.placing import Place
    from forensic_ids.casework.tracing import FlowStory
    from forensic_ids.findings.records import Finding

_VERDICTS = {
    "malicious": "flagged as malicious",
    "not_flagged": "not flagged, which does not mean safe",
    "outside_scope": "outside the model's scope, so the score below is not a verdict",
}


def show_flow(story: "FlowStory", findings: Sequence["Finding"], most: int | None) -> None:
    _show_place(story.asked)
    if story.asked.flow:
        _show_own_flow(story)
    if story.said:
        heading("Records in the connection")
        rows = [
            (f"{it['evidence']}:{it['record']}", _utc(it["time"]), it["kind"], record_summary(it))
            for it in story.said[:most]
        ]
        table(("Record", "Time", "Kind", "What"), rows)
        if more := story.said_count - len(rows):
            say(f"{counted(more, 'later record')}: {how_to_see_more(most)}", indent=2)
    if findings:
        heading("Findings that hold it")
        show_findings(findings, most)
    elif not story.asked.what:
        if story.asked.flow:
            say()
        say("No finding holds it.")
    if shown := story.wireshark_filter or story.original or story.unavailable:
        is_packet = story.wireshark_filter
        heading("Wireshark filter for its packets" if is_packet else "Original record")
        for line in shown.splitlines():
            click.echo("\t".join(map(printable, line.split("\t"))))
    if story.verdict and story.explanation:
        heading(f"Model {story.model}: {_VERDICTS[story.verdict]}")
        if story.verdict == "malicious":
            say(f"Attack type: {story.attack_type or 'cannot be named reliably'}.", indent=2)
        show_explanation(story.explanation)


def _show_place(place: "Place") -> None:
    """A line that is a flow is shown as that alone."""
    name = f"{place.evidence}:{place.record}"
    if place.length is not None or place.what:
        say(f"{place.unit.capitalize()} {name}", "bold")
        length = None if place.length is None else f"{counted(place.length, 'byte')} on the wire"
        _show_facts({"Time": _utc(place.time), **_ends(vars(place)), "Length": length})
        if place.what:
            say(place.what, indent=2)
        say()
    for record in place.records:
        loose = "" if record["connection"] else ", which has no connection"
        say(f"Record {name} ({record['kind']}){loose}", "bold")
        ends = _ends(record | {"protocol": record["transport"]})
        _show_facts({"Time": _utc(record["time"]), **ends, **_content(record)})
        say()


def _show_facts(facts: dict[str, Any]) -> None:
    table((), [fact for fact in facts.items() if fact[1]])


def _show_own_flow(story: "FlowStory") -> None:
    flow = story.flow
    when = _utc(flow["start"])
    message = (
        flow["icmp_type"] is not None
        and f"type {flow['icmp_type']}, code {counted(flow['icmp_code'])}"
    )
    facts = {
        "Start": when or (flow["start_as_written"] and f"{flow['start_as_written']} (as written)"),
        **_facts(flow, story.byte_basis),
        "ICMP message": message,
        "Inside": flow["tunnel"]
        and f"{flow['tunnel']} from {flow['tunnel_src']} to {flow['tunnel_dst']}",
        "Label": flow["label"],
        "Alerts": flow["alerts"] and flow["alerts"].replace("\n", "; "),
        **_said(story.connection or {}),
        "Community ID": story.connection and story.connection["community_id"],
    }
    say(f"Flow {story.evidence}:{story.record}", "bold")
    _show_facts(facts)
    if story.connection:
        _show_connection(story.connection)


def _said(connection: dict[str, Any]) -> dict[str, str | None]:
    labels = {"service": "Service", "name": "Looked up as", "claimed_name": "Claimed name"}
    return {label: connection.get(it) and quoted(connection[it]) for it, label in labels.items()}


def _content(record: dict[str, Any]) -> dict[str, str]:
    shown_above = ("kind", "evidence", "connection", *COMMON_COLUMNS.names)
    return {
        name: quoted(", ".join(value) if isinstance(value, list) else str(value))
        for name, value in record.items()
        if name not in shown_above and value is not None
    }


def _utc(time: datetime | None) -> str | None:
    return time.isoformat(" ").replace("+00:00", " UTC") if time else None


def _ends(row: dict[str, Any]) -> dict[str, str | None]:
    return {
        "From": _end(row["src_ip"], row["src_port"]),
        "To": _end(row["dst_ip"], row["dst_port"]),
        "Protocol": protocol_name(row["protocol"]),
    }


def _facts(row: dict[str, Any], byte_basis: str | None) -> dict[str, str | None]:
    facts = {
        **_ends(row),
        "Duration": None if row["duration"] is None else f"{row['duration']:,.6f} s",
        "Outcome": row["outcome"],
    }
    for name, unit in (("Packets", "packets"), ("Bytes", "bytes")):
        sent, received = row[f"fwd_{unit}"], row[f"bwd_{unit}"]
        if sent is not None or received is not None:
            basis = f" ({byte_basis})" if unit == "bytes" and byte_basis else ""
            facts[name] = f"{counted(sent)} sent, {counted(received)} received{basis}"
    return facts


def _show_connection(connection: dict[str, Any]) -> None:
    if (flows := connection["flows"] + connection["repeats"]) > 1:
        heading(f"Its connection, {connection['connection']}")
        facts = {"Start": _utc(connection["time"]), **_facts(connection, connection["byte_basis"])}
        named = connection["records"][:6]
        more = [f"{flows - len(named):,} more"] * (flows > len(named))
        facts["Flows"] = listed([*named, *more])
        _show_facts(facts)
    if not connection["counted"]:
        say(
            "Another record of the connection is at least as full, so this one is not counted.",
            indent=2,
        )
    if connection["one_sided"]:
        say("The sensor may have seen only one direction. Nothing is known of the other.", indent=2)


def _end(address: str | None, port: int | None) -> str | None:
    return ", ".join(filter(None, [address, None if port is None else f"port {port}"])) or None
