"""One flow, and its SHAP values, in the terminal."""

from typing import TYPE_CHECKING

import click

from forensic_ids.cli.terminal import heading, printable, say, table
from forensic_ids.model.explanation.records import SHAP_UNIT, FlowExplanation

if TYPE_CHECKING:
    from forensic_ids.casework.tracing import FlowStory

_DELETED = "The exhibit was deleted on disposal, so its records cannot be shown."
_VERDICTS = {
    "malicious": "flagged as malicious",
    "not_flagged": "not flagged, which does not mean safe",
    "outside_scope": "outside the model's scope, so the score below is no verdict",
}


def show_flow(story: "FlowStory") -> None:
    from forensic_ids.flows.protocols import protocol_name
    from forensic_ids.wording import counted

    flow = story.flow
    when = flow["start"] and flow["start"].isoformat(" ").replace("+00:00", " UTC")
    facts = {
        "Start": when or (flow["start_as_written"] and f"{flow['start_as_written']} (as written)"),
        "From": _end(flow["src_ip"], flow["src_port"]),
        "To": _end(flow["dst_ip"], flow["dst_port"]),
        "Protocol": None if flow["protocol"] is None else protocol_name(flow["protocol"]),
        "Duration": None if flow["duration"] is None else f"{flow['duration']:,.6f} s",
        "Outcome": flow["outcome"],
        "Label": flow["label"],
        "Alerts": flow["alerts"] and flow["alerts"].replace("\n", "; "),
        "Findings": ", ".join(story.findings) or None,
    }
    for name, unit in (("Packets", "packets"), ("Bytes", "bytes")):
        sent, received = flow[f"fwd_{unit}"], flow[f"bwd_{unit}"]
        if sent is not None or received is not None:
            basis = f" ({story.byte_basis})" if unit == "bytes" and story.byte_basis else ""
            facts[name] = f"{counted(sent)} sent, {counted(received)} received{basis}"
    say(f"Flow {story.evidence}:{story.record}", "bold")
    table((), [(name, value) for name, value in facts.items() if value is not None])
    heading("Wireshark filter for its packets" if story.wireshark_filter else "Original record")
    for line in (story.wireshark_filter or story.original or _DELETED).splitlines():
        click.echo("\t".join(map(printable, line.split("\t"))))
    if story.verdict and story.explanation:
        heading(f"Model {story.model}: {_VERDICTS[story.verdict]}")
        if story.verdict == "malicious":
            say(f"Attack type: {story.attack_type or 'cannot be named reliably'}.", indent=2)
        show_explanation(story.explanation)


def _end(address: str | None, port: int | None) -> str | None:
    return ", ".join(filter(None, [address, None if port is None else f"port {port}"])) or None


def show_explanation(flow: FlowExplanation) -> None:
    from forensic_ids.wording import decimal

    for part in flow.contributions:
        say(f"- {part.sentence}", indent=2)
    readings = {part.indicator: part.name for part in flow.contributions[:3] if part.indicator}
    for reading, name in readings.items():
        say(f"In general, on the {name}: {reading}", indent=2)
    for caution in flow.cautions:
        say(caution, "yellow", indent=2)
    pushes = sum(part.shap for part in flow.contributions)
    say(
        f"Base {flow.base:+.2f}, these features {pushes:+.2f} and all others {flow.rest:+.2f} add "
        f"up to the output, {flow.margin:+.2f} {SHAP_UNIT}: a score of {decimal(flow.score)}. "
        "SHAP shows what moved the model, not cause or intent.",
        indent=2,
    )
