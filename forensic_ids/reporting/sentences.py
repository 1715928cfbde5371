"""Sentences about an analysis that the terminal and the report both use."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from forensic_ids.casework.summary import EvidenceResult, ModelResult
from forensic_ids.flows.summary import LeftOut, ReadSummary
from forensic_ids.grouping import grouped
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.model.records import LEAKS, Judgement
from forensic_ids.wording import counted, id_ranges, interval, listed, percent

SCENARIOS = {
    "real": "Real rows (R→R)",
    "synthetic": "Synthetic rows (S→R)",
    "mixed": "Both (M→R)",
}
BYTE_BASES = {
    "payload": "counting data without headers",
    "ip": "counting whole packets",
    "frame": "counting whole packets with their link headers",
}
_LEANS_ON_SHORTCUTS = 0.1


def reasons(flow: FlowExplanation, most: int = 3) -> list[str]:
    """The measurements that counted most towards an attack, without their SHAP values."""
    towards = [it for it in flow.contributions if it.shap > 0]
    return [it.sentence.rpartition(" This moved")[0] for it in towards[:most]]


def skipped(reading: ReadSummary) -> Iterator[str]:
    unit = reading.record_unit
    for skip in reading.skipped:
        where = f"{'at' if skip.count == 1 else 'first at'} {unit} {skip.first_record:,}"
        yield f"Skipped {counted(skip.count, unit)}, {where}: {skip.reason.rstrip('.')}."


def left_out(columns: list[LeftOut]) -> Iterator[str]:
    by_reason = grouped((each.reason.rstrip("."), each.column) for each in columns)
    for reason, names in by_reason.items():
        yield f"{listed(names, 30)} ({reason})"


def not_features(exhibit: EvidenceResult) -> str | None:
    if exhibit.reading.left_out and (exhibit.role == "reference" or exhibit.labels):
        return f"Columns that no model uses: {'; '.join(left_out(exhibit.reading.left_out))}."
    return None


def labels(evidence: Sequence[EvidenceResult]) -> Iterator[str]:
    """The labels of these exhibits, summed: their own, and the examiner's."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for exhibit in evidence:
        reading = exhibit.reading
        for it in reading.labels if any(it.as_written.strip() for it in reading.labels) else ():
            meaning = "" if it.name == it.as_written else f" → {it.name or 'unlabelled'}"
            label = f"{it.as_written.strip() or 'blank'}{meaning}"
            counts[f"Labels in the column “{reading.label_column}”"][label] += it.flows
        for origin, marked in exhibit.labels.origins.items() if exhibit.labels else ():
            counts[f"Marked with `fids label` ({origin})"].update(marked)
    for source, classes in counts.items():
        yield f"{source}: {listed((f'{it} ({counted(n)})' for it, n in classes.items()), 40)}."


def unjudged(evidence: list[EvidenceResult]) -> Iterator[str]:
    by_reason = grouped((it.no_verdict, it.id) for it in evidence if it.no_verdict)
    for reason, exhibits in by_reason.items():
        yield f"No model judged any flow of {id_ranges(exhibits, 12)}: {reason}."


def judged(exhibit: EvidenceResult) -> str | None:
    """What share of a questioned exhibit the model could judge, and with what result."""
    if not (verdicts := exhibit.judgement):
        return None
    text = (
        f"Model {exhibit.model} could judge {percent(verdicts.judged_share)} of the "
        f"{counted(verdicts.flows, 'flow')} in {exhibit.id}: {counted(verdicts.malicious)} "
        f"flagged, {counted(verdicts.not_flagged)} not flagged, "
        f"{counted(verdicts.outside_scope)} outside its scope"
    )
    if verdicts.learned:
        text += f", and {counted(verdicts.learned)} not scored because their marks taught the model"
    return " ".join([f"{text}.", *verdicts.scope_notes, *_false_alarms(verdicts)])


def _false_alarms(verdicts: Judgement) -> Iterator[str]:
    flags, excess = verdicts.malicious, verdicts.excess
    if not flags:
        return
    if not excess:
        yield (
            "The flags were not tested against the model's false alarms. To test them, run "
            "`fids analyze`."
        )
        return
    yield (
        "At the upper end of their measured rate, false alarms alone would flag "
        f"{_about(excess.false_alarms)} of these flows."
    )
    if not excess.beyond:
        yield (
            "False alarms also come in bursts, and could explain every flag, so the model names "
            "no attack type and makes no finding here."
        )
    elif rest := flags - excess.beyond:
        yield (
            f"With bursts, they could explain {counted(rest)} of the flags. The other "
            f"{counted(excess.beyond)} are of types that were flagged too often for that."
        )
    else:
        yield "Even with bursts, they are very unlikely to explain all of the flags."


def _about(flags: float) -> str:
    return f"about {counted(flags)}" if flags >= 1 else "fewer than 1"


def attack_types(exhibit: EvidenceResult) -> str | None:
    """Only what is beyond the false alarms. Precision in the reference would not hold here."""
    verdicts = exhibit.judgement
    if not verdicts or not (excess := verdicts.excess) or not excess.beyond:
        return None
    parts = [
        f"{counted(flows)} {name} (false alarms would give "
        f"{_about(excess.false_alarms_by_type[name])})"
        for name, flows in sorted(verdicts.attack_types.items(), key=lambda item: -item[1])
    ]
    if unnamed := excess.beyond - sum(verdicts.attack_types.values()):
        parts.append(f"{counted(unnamed)} that the model cannot name reliably")
    return f"Attack types beyond the false alarms in {exhibit.id}: {listed(parts, 30)}."


def unknown_attacks(model: ModelResult) -> Iterator[str]:
    """What the test of each flow was measured to cost and to miss."""
    if not (measured := model.evaluation.unknown_attacks):
        yield (
            f"It was not measured how many unknown attacks model {model.id} lets pass as not "
            "flagged, or how many ordinary flows it sets aside as outside its scope."
        )
        return
    refused = measured.benign_refused
    yield (
        f"Where model {model.id} does not flag a flow that is unlike the reference's benign "
        "flows, it sets the flow aside as outside its scope. That test set aside "
        f"{percent(refused.value)} of the {counted(refused.total)} benign rows held out (95% "
        f"interval {interval(refused, 1)}), and may set aside more on other days."
    )
    if not measured.cleared:
        yield (
            "How many unknown attacks still pass as not flagged could not be measured, since the "
            "reference has too few attack classes, or too few rows of them."
        )
        return
    worst = max(measured.cleared, key=lambda name: measured.cleared[name].value or 0)
    yield (
        "To stand for unknown attacks, attack classes were left out of training in turn "
        f"({counted(len(measured.cleared))} in all). On average {percent(measured.mean_cleared)} "
        "of such a class's rows still passed as not flagged"
        + (
            f", and at worst {percent(measured.cleared[worst].value)}, for {worst}."
            if measured.mean_cleared
            else "."
        )
    )


def lineage(model: ModelResult) -> str:
    rows = sum(each.train + each.test for each in model.reference.classes)
    source = id_ranges(model.reference.exhibits)
    if origin := model.origin:
        source = f"the reference of case {origin.case_id}, in a package signed by {origin.examiner}"
    return (
        f"Model {model.id} rests on {counted(rows)} distinct "
        f"{'model-labelled' if model.model_labelled else 'labelled'} rows of {source}, "
        f"with {counted(len(model.reference.layout.features), 'feature')}."
    )


def leaks(models: Sequence[ModelResult]) -> Iterator[str]:
    columns = (it for model in models for it in model.reference.left_out if it.reason in LEAKS)
    if found := list(dict.fromkeys(columns)):
        yield f"Left out of training as leaks: {'; '.join(left_out(found))}."


def cautions(model: ModelResult) -> Iterator[str]:
    if model.unreliable:
        yield f"Model {model.id} gives no verdicts: {model.unreliable}."
    if model.model_labelled:
        yield (
            f"Some labels behind model {model.id} are model-labelled, by an Isolation Forest. Its "
            "error rates measure agreement with those labels, not with the truth."
        )
    elif model.marked:
        yield (
            f"Model {model.id} learned from flows that the examiner marked in "
            f"{id_ranges(model.marked)}. Its error rates measure agreement with those marks, and "
            "do not show that the marks are right."
        )
    if model.explanation.shortcut_share >= _LEANS_ON_SHORTCUTS:
        names = [
            each.name for each in model.explanation.importance if each.shortcut and each.synthetic
        ]
        yield (
            f"Model {model.id} leans on known shortcuts for "
            f"{percent(model.explanation.shortcut_share, 0)} of its SHAP weight: {listed(names)}. "
            "These can identify a test bed or a machine, and not an attack."
        )
