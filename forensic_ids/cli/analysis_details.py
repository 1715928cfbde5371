"""How an analysis read each exhibit and trained each model, in the terminal."""

from forensic_ids.casework.collections import CollectionResult
from forensic_ids.casework.summary import AnalysisResult, EvidenceResult, ModelResult
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.grouping import grouped
from forensic_ids.model.roles import offer_of_labels
from forensic_ids.reporting import collections, sentences
from forensic_ids.reporting.content import given, what_was_not, what_was_read, who_is_inside
from forensic_ids.wording import counted, decimal, interval, listed, percent, sentence, size


def show_details(result: AnalysisResult) -> None:
    _show_evidence(result)
    if offer := offer_of_labels(result.offering_labels):
        say(f"- {offer}", "yellow", 2)
    if content := result.content:
        heading("Hosts and content")
        for fact in (*what_was_read(content), *what_was_not(content), who_is_inside(content)):
            say(fact, indent=2)
    for untrained in result.untrained:
        heading(f"No model from {listed(untrained.references)}")
        say(sentence(untrained.reason), "yellow", 2)
    for model in result.models:
        _show_model(model)
    if any(it.judgement or it.no_verdict for it in result.evidence):
        heading("What the model could judge")
        for exhibit in collections.judged_together(result):
            for line in (sentences.judged(exhibit), sentences.attack_types(exhibit)):
                if line:
                    say(line, indent=2)
        for line in sentences.unjudged(result.evidence):
            say(line, indent=2)
    heading("Limits")
    for note in result.notes:
        say(note, indent=2)


def _show_evidence(result: AnalysisResult) -> None:
    heading("Evidence")
    alone, roles = collections.alone(result), {it.id: it.role for it in result.evidence}
    groups = [it for it in result.collections if it.evidence]
    rows = {}
    for it in alone:
        form = "not analysed" if it.reading.declined else it.reading.description
        rows[it.id, it.id] = (it.id, it.role, *_counts(it), form)
    for each in groups:
        own = {roles[id] for id in each.evidence}
        role, name = own.pop() if len(own) == 1 else "mixed", each.collection.id
        rows[each.evidence[0], name] = (name, role, *_counts(each), collections.formats(each))
    order = {id: place for place, id in enumerate(roles)}
    table(
        ("Exhibit", "Role", "Read", "Used", "Skipped", "Flows", "Format"),
        [rows[key] for key in sorted(rows, key=lambda key: order[key[0]])],
        right={2, 3, 4, 5},
    )
    say()
    for line, exhibits in grouped((line, it.id) for it in alone for line in _remarks(it)).items():
        say(f"- {listed(exhibits)}: {line}", indent=2)
    for each in groups:
        held, span = each.collection, collections.span(each)
        facts = f"{held.extent}, {size(held.size)}" + (f", {span}" if span else "")
        digest = f" Digest {held.digest}" if held.digest else ""
        say(f"- {held.id} ({held.name}): {facts}.{digest}", indent=2)
        if each.content:
            say(f"- It gave {given(each.flows, each.content)}.", indent=4)
        for line in collections.remarks(each, result, collections.MOST_NAMED):
            say(f"- {line}", indent=4)


def _counts(it: EvidenceResult | CollectionResult) -> list[str]:
    return [counted(n) for n in (it.records_read, it.records_used, it.records_skipped, it.flows)]


def _remarks(exhibit: EvidenceResult) -> list[str]:
    reading = exhibit.reading
    if reading.declined:
        return [f"Not analysed. {sentence(reading.declined)}", *sentences.skipped(reading)]
    lines = [f"{exhibit.role.capitalize()}: {exhibit.role_reason}.", *sentences.labels([exhibit])]
    lines += [f"It gave {given(reading.flows, reading.content)}."] * bool(reading.content)
    lines += filter(None, [sentences.not_features(exhibit)])
    return [*lines, *sentences.skipped(reading), *reading.notes, *reading.time_questions]


def _show_model(model: ModelResult) -> None:
    heading(f"Model {model.id}")
    held_out = sum(each.test for each in model.reference.classes)
    say(
        f"{sentences.lineage(model)} These are its results on the {counted(held_out)} held out:",
        indent=2,
    )
    rows = []
    for scenario, name in sentences.SCENARIOS.items():
        scores = getattr(model.evaluation, scenario)
        rates = (scores.false_positive_rate, scores.false_negative_rate)
        errors = (f"{percent(rate.value, 2)} ({interval(rate)})" for rate in rates)
        rows.append((name, decimal(scores.f1_macro), *errors))
    table(("Trained on", "F1-macro", "False alarms (95%)", "Missed attacks (95%)"), rows, {1}, 4)
    if model.reference.left_out:
        say(f"Left out: {'; '.join(sentences.left_out(model.reference.left_out))}.", indent=2)
    privacy, membership = model.privacy, ""
    if privacy.membership_auc is not None:
        auc = decimal(privacy.membership_auc, 3)
        membership = f" A membership inference test reached an AUC of {auc}, where 0.5 is chance."
    say(
        f"The generator {model.synthesis.generator} made the synthetic rows. Their mean "
        f"Kolmogorov-Smirnov distance from the real rows is {decimal(model.fidelity.mean_ks)}, "
        f"where 0 is identical.{membership} {privacy.outcome}",
        indent=2,
    )
    if not model.unreliable:
        say(" ".join(sentences.unknown_attacks(model)), indent=2)
    for caution in sentences.cautions(model):
        say(caution, "yellow", 2)
