"""An analysis in the terminal."""

from forensic_ids.casework.summary import AnalysisResult, EvidenceResult, ModelResult
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.grouping import grouped
from forensic_ids.reporting import sentences
from forensic_ids.wording import counted, decimal, interval, listed, percent, sentence

_MOST_FINDINGS = 15


def show_analysis(result: AnalysisResult) -> None:
    _show_evidence(result.evidence)
    for untrained in result.untrained:
        heading(f"No model from {listed(untrained.references)}")
        say(sentence(untrained.reason), "yellow", 2)
    for model in result.models:
        _show_model(model)
    if any(it.judgement or it.no_verdict for it in result.evidence):
        heading("What the model could judge")
        for exhibit in result.evidence:
            for line in (sentences.judged(exhibit), sentences.attack_types(exhibit, result.models)):
                if line:
                    say(line, indent=2)
        for line in sentences.unjudged(result.evidence):
            say(line, indent=2)
    if result.incomplete:
        say()
        say(result.incomplete, "bold yellow")
    else:
        _show_findings(result)


def _show_evidence(evidence: list[EvidenceResult]) -> None:
    heading("Evidence")
    table(
        ("Exhibit", "Role", "Read", "Used", "Skipped", "Flows", "Format"),
        [
            (
                it.id,
                it.role,
                *map(counted, (it.records_read, it.records_used, it.records_skipped, it.flows)),
                "not analysed" if it.reading.declined else it.reading.description,
            )
            for it in evidence
        ],
        right={2, 3, 4, 5},
    )
    said = grouped((line, it.id) for it in evidence for line in _remarks(it))
    say()
    for line, exhibits in said.items():
        say(f"- {listed(exhibits)}: {line}", indent=2)


def _remarks(exhibit: EvidenceResult) -> list[str]:
    reading = exhibit.reading
    if reading.declined:
        return [f"Not analysed. {sentence(reading.declined)}", *sentences.skipped(reading)]
    lines = [f"{exhibit.role.capitalize()}: {exhibit.role_reason}."]
    if any(it.as_written.strip() for it in reading.labels):
        classes = (
            f"{it.as_written.strip() or 'blank'}"
            + ("" if it.name == it.as_written else f" → {it.name or 'unlabelled'}")
            + f" ({counted(it.flows)})"
            for it in reading.labels
        )
        lines.append(f"Labels in {reading.label_column}: {listed(classes, 40)}.")
    for origin, marked in exhibit.labels.origins.items() if exhibit.labels else ():
        classes = (f"{name} ({counted(flows)})" for name, flows in marked.items())
        lines.append(f"Marked with `fids label` ({origin}): {listed(classes, 40)}.")
    if reading.left_out and (exhibit.role == "reference" or exhibit.labels):
        lines.append(f"Not features: {'; '.join(sentences.left_out(reading.left_out))}.")
    return [*lines, *sentences.skipped(reading), *reading.notes, *reading.time_questions]


def _show_model(model: ModelResult) -> None:
    heading(f"Model {model.id}")
    held_out = sum(each.test for each in model.reference.classes)
    say(f"{sentences.lineage(model)} On the {counted(held_out)} held out:", indent=2)
    rows = []
    for scenario, name in sentences.SCENARIOS.items():
        scores = getattr(model.evaluation, scenario)
        rates = (scores.false_positive_rate, scores.false_negative_rate)
        errors = (f"{percent(rate.value, 2)} ({interval(rate)})" for rate in rates)
        rows.append((name, decimal(scores.f1_macro), *errors))
    table(("Trained on", "F1-macro", "False alarms (95%)", "Missed attacks (95%)"), rows, {1}, 4)
    if model.reference.left_out:
        say(f"Left out: {'; '.join(sentences.left_out(model.reference.left_out))}.", indent=2)
    privacy = model.privacy
    kept = [each.name for each in privacy.classes if not each.may_leave]
    outcome = f"Rows of {listed(kept)} stay in the case." if kept else ""
    say(
        f"Synthetic rows by {model.synthesis.generator}: "
        f"mean KS {decimal(model.fidelity.mean_ks)}, "
        f"membership AUC {decimal(privacy.membership_auc, 3)} (0.5 is chance). "
        + (outcome if privacy.passed else f"They stay in the case: {privacy.reason}."),
        indent=2,
    )
    for caution in sentences.cautions(model):
        say(caution, "yellow", 2)


def _show_findings(result: AnalysisResult) -> None:
    heading("Findings")
    for finding in result.findings[:_MOST_FINDINGS]:
        where = listed((source.evidence for source in finding.exhibits), 2)
        where += ", reference" * finding.in_reference
        say(
            f"- {finding.id} [{finding.strength}] {KIND_NAMES[finding.kind]} ({where}): "
            f"{finding.headline}",
            indent=2,
        )
    if (more := len(result.findings) - _MOST_FINDINGS) > 0:
        say(f"{counted(more)} more: fids export findings -o findings.csv", indent=2)
    if not result.findings:
        say("None. That does not show that nothing happened.", indent=2)
    say()
    for note in result.notes:
        say(note, "dim", 2)
    say()
    explain = f"fids explain {result.findings[0].id}, or " if result.findings else ""
    say(f"Next: {explain}fids report")
