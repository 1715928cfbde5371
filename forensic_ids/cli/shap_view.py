"""Why the model flagged a flow, in the terminal."""

from forensic_ids.cli.terminal import say
from forensic_ids.model.explanation.records import SHAP_UNIT, FlowExplanation
from forensic_ids.wording import decimal


def show_explanation(flow: FlowExplanation) -> None:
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
