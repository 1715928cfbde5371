"""Sentences about an analysis that the terminal and the report both use."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from forensic_ids.casework.summary import EvidenceResult, ModelResult
from forensic_ids.flows.summary import LeftOut, ReadSummary
from forensic_ids.grouping import grouped
from forensic_ids.wording import counted, id_ranges, listed, percent

SCENARIOS = {
    "real": "Real rows (R→R)",
    "synthetic": "Synthetic rows (S→R)",
    "mixed": "Both (M→R)",
}
_LEANS_ON_SHORTCUTS = 0.1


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
        return f"Not features: {'; '.join(left_out(exhibit.reading.left_out))}."
    return None


def labels(evidence: Sequence[EvidenceResult]) -> Iterator[str]:
    """The labels of these exhibits, summed: their own, and the examiner's."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for exhibit in evidence:
        reading = exhibit.reading
        for it in reading.labels if any(it.as_written.strip() for it in reading.labels) else ():
            meaning = "" if it.name == it.as_written else f" → {it.name or 'unlabelled'}"
            label = f"{it.as_written.strip() or 'blank'}{meaning}"
            counts[f"Labels in {reading.label_column}"][label] += it.flows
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
        f"flagged as malicious, {counted(verdicts.not_flagged)} not flagged, "
        f"{counted(verdicts.outside_scope)} outside its scope"
    )
    if verdicts.learned:
        text += f", and {counted(verdicts.learned)} not scored because they served as reference"
    return " ".join([f"{text}.", *verdicts.scope_notes])


def attack_types(exhibit: EvidenceResult, models: list[ModelResult]) -> str | None:
    if not (verdicts := exhibit.judgement) or not verdicts.malicious:
        return None
    model = next(model for model in models if model.id == exhibit.model)
    parts = [
        f"{counted(flows)} {name} (measured precision "
        f"{percent(model.evaluation.type_precision[name].value)})"
        for name, flows in sorted(verdicts.attack_types.items(), key=lambda item: -item[1])
    ]
    if verdicts.unnamed:
        parts.append(f"{counted(verdicts.unnamed)} that the model cannot name reliably")
    return f"Attack types of the flagged flows in {exhibit.id}: {listed(parts, 30)}."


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


def cautions(model: ModelResult) -> Iterator[str]:
    if model.unreliable:
        yield f"Model {model.id} gives no verdicts: {model.unreliable}."
    if model.model_labelled:
        yield (
            f"Some labels behind model {model.id} are model-labelled, by an Isolation Forest. Its "
            "error rates measure agreement with those labels, not with the truth."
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
