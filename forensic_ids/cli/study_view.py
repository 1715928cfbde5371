"""A validation study in the terminal."""

from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.study import sentences
from forensic_ids.study.records import DETECTOR, SCENARIOS, Study
from forensic_ids.study.result import StudyResult
from forensic_ids.study.sentences import spread
from forensic_ids.wording import counted, decimal, percent


def show_study(result: StudyResult) -> None:
    heading(f"Validation study of model {result.covers}" if result.covers else "Validation study")
    say(sentences.scope(result), indent=2)
    for caution in sentences.cautions(result):
        say(caution, "yellow", 2)
    _show_classifiers(result.study)
    _show_new_attacks(result.study)
    _show_growth(result)
    _show_generators(result.study)
    heading("The synthetic rows")
    say(sentences.fidelity(result), indent=2)
    say(result.privacy.outcome, None if result.privacy.passed else "yellow", 2)
    say(sentences.canaries(result), None if result.canaries.passed else "yellow", 2)
    heading("Conclusions")
    for line in (*sentences.conclusions(result), *sentences.omissions(result)):
        say(f"- {line}", indent=2)
    say()
    say("± is the deviation between folds; brackets hold 95% intervals.", "dim")
    after = (
        "fids report" if result.covers or result.not_covered else "fids analyze, then fids report"
    )
    say(f"Next: {after}, which has every table and plot. --json gives every figure.")


def _show_classifiers(study: Study) -> None:
    heading("F1-macro on real test rows")
    rows = [
        (
            sentences.CLASSIFIER_NAMES[name],
            task,
            counted(runs["real"].training_rows),
            *(spread(runs[scenario].f1_macro, 4) for scenario in SCENARIOS),
        )
        for task in ("binary", "multi-class")
        for name in sentences.CLASSIFIER_NAMES
        if (runs := study.of(name, task))
    ]
    columns = ("Classifier", "Task", "Real rows", "Real (R→R)", "Synthetic (S→R)", "Both (M→R)")
    table(columns, rows, right={2})


def _show_new_attacks(study: Study) -> None:
    if not (runs := study.of(DETECTOR, "multi-class")):
        return
    heading("Each attack class, with the detector trained on synthetic rows")
    new = {
        shift.subject: sentences.out_of(shift.synthetic.missed_new) for shift in study.new_attacks
    }
    rows = [
        (
            each.name,
            *(spread(figure) for figure in (each.precision, each.recall)),
            percent(missed.mean) if (missed := study.missed[each.name]) else None,
            new.get(each.name),
        )
        for each in runs["synthetic"].classes[1:]
    ]
    table(("Class", "Precision", "Recall", "Missed", "Missed if left out"), rows, right={3, 4})


def _show_growth(result: StudyResult) -> None:
    if not result.study.growth:
        return
    heading("Growing rare classes")
    say(sentences.growing(result), indent=2)
    rows = [
        (
            sentences.treatment(it.treatment),
            spread(it.recall),
            spread(it.f1),
            sentences.change(it.gain, 3),
        )
        for it in result.study.growth
    ]
    table(("Treatment", "Mean recall", "Mean F1", "Change in F1"), rows)


def _show_generators(study: Study) -> None:
    first = study.generators[0]
    heading(f"Generators, each fitted once to the same {counted(first.training_rows, 'row')}")
    rows = [
        (
            it.generator,
            decimal(it.synthetic_f1),
            decimal(it.mean_ks, 3),
            sentences.auc(it.distance),
            percent(it.copies.value),
            "not passed" if it.refusal else "passed",
        )
        for it in study.generators
    ]
    real = ("(the real rows)", decimal(first.real_f1), *[None] * 4)
    columns = ("Generator", "F1-macro", "Mean KS", "Membership AUC", "Copies", "Privacy audit")
    table(columns, [real, *rows], right={4})
