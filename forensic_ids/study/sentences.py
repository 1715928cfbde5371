"""Sentences about a validation study that the terminal and the report both use."""

from collections.abc import Iterator

from forensic_ids.model.records import Rate
from forensic_ids.study.records import (
    DETECTOR,
    LATEST_SHARE,
    Difference,
    Growth,
    Shift,
    Spread,
    Study,
    Treatment,
)
from forensic_ids.study.result import StudyResult
from forensic_ids.synthesis.records import Auc
from forensic_ids.wording import ABSENT, counted, decimal, listed, percent

CLASSIFIER_NAMES = {
    DETECTOR: "The detector",
    "xgboost": "XGBoost",
    "random-forest": "Random forest",
    "mlp": "MLP (64, 32)",
    "svm": "SVM",
    "knn": "KNN",
}
_MOSTLY = 0.5


def spread(figure: Spread | None, places: int = 3) -> str:
    if figure is None:
        return ABSENT
    deviation = "" if figure.deviation is None else f" ± {figure.deviation:.{places}f}"
    return decimal(figure.mean, places) + deviation


def change(difference: Difference | None, places: int = 4) -> str:
    if difference is None:
        return ABSENT
    mean, low, high = (f"{it:+.{places}f}".replace("-", "−") for it in vars(difference).values())
    if difference.low == difference.high:  # folds that agree exactly give no interval
        return f"{mean} in every fold"
    return f"{mean} ({low} to {high})"


def auc(area: Auc | None) -> str:
    if area is None:
        return ABSENT
    return f"{decimal(area.value, 3)} ({decimal(area.low, 3)} to {decimal(area.high, 3)})"


def quantity(value: float | None) -> str:
    """Three digits, whatever the size."""
    if value is None:
        return ABSENT
    for power, suffix in ((9, "G"), (6, "M"), (3, "k")):
        if 0.9995 * 10**power <= abs(value) < 1e12:
            return quantity(float(f"{value / 10**power:.3g}")) + suffix
    return f"{value + 0.0:.3g}".replace("-", "−")


def out_of(rate: Rate) -> str:
    return f"{percent(rate.value)} of {counted(rate.total)}" if rate.total else ABSENT


def treatment(given: Treatment) -> str:
    if given.percent:
        return f"{given.method}, adding {given.percent}%"
    if given.count:
        return f"{given.method}, to {counted(given.count, 'row')}"
    return f"{given.method}, cutting the other classes" if given.method else "Not grown"


def scope(result: StudyResult) -> str:
    design, size = result.study.design, result.settings
    rows = f"all {counted(design.rows)}"
    if design.rows < design.distinct_rows:
        rows = f"{counted(design.rows)} of the {counted(design.distinct_rows)}"
    text = (
        f"The study drew on {rows} distinct rows prepared from {listed(result.references)}, with "
        f"{counted(len(design.features), 'feature')}"
    )
    if design.rows < design.distinct_rows:
        text += "; the sample favours small classes"
    repeated = f"{'seed' if len(result.seeds) == 1 else 'each of the seeds'} {listed(result.seeds)}"
    return (
        f"{text}. They were cut into {size.folds} folds with {repeated}, and the generator, "
        f"{result.synthesizer}, was fitted anew to the training side of each. Every test row is "
        "real, and was not among the training rows."
    )


def cautions(result: StudyResult) -> Iterator[str]:
    if result.model_labelled:
        yield (
            "Some labels in this reference are model-labelled, so the study measures agreement "
            "with those labels, not with the truth."
        )
    elif result.marked:
        yield (
            f"The examiner marked flows of {listed(result.marked)}, so the study measures "
            "agreement with those marks. It does not show that the marks are right."
        )
    if others := result.not_covered:
        models = f"model{'s' if len(others) > 1 else ''} {listed(others)}"
        yield (
            f"The study does not cover {models} of the analysis, made from other rows, features "
            "or settings."
        )


def conclusions(result: StudyResult) -> Iterator[str]:
    """What the study found, the bad as plainly as the good."""
    study = result.study
    runs = study.of(DETECTOR, "binary")
    real, synthetic, mixed = runs["real"], runs["synthetic"], runs["mixed"]
    worse = _choose(
        synthetic.against_real,
        "measurably better",
        "measurably worse",
        "neither measurably better nor worse",
    )
    yield (
        f"Trained on synthetic rows alone, the detector did {worse} than on real rows: binary "
        f"F1-macro {spread(synthetic.f1_macro, 4)} against {spread(real.f1_macro, 4)}, a change "
        f"of {change(synthetic.against_real)}."
    )
    yield (
        "Mixing synthetic rows with the real ones "
        + _choose(mixed.against_real, "helped", "did harm", "did not help measurably")
        + f": binary F1-macro changed by {change(mixed.against_real)}."
    )
    if study.growth:
        yield _growth(study.growth)
    if study.new_attacks:
        yield _new_attacks(study.new_attacks)
    if study.by_time:
        latest = f"the latest {percent(LATEST_SHARE, 0)} or so"
        yield f"Trained on the earlier rows and tested on {latest}, {_errors(study.by_time)}."
    if study.by_exhibit:
        worst = max(study.by_exhibit, key=_worst_rate)
        yield (
            f"Of the exhibits left out, {worst.subject} fared worst: trained on the others, with "
            f"{counted(worst.training_attacks, 'attack row')}, {_errors(worst)}."
        )
    if not result.canaries.passed:
        yield "The generator failed the canary test: its rows can give away an unusual flow."


def fidelity(result: StudyResult) -> str:
    found = result.fidelity
    text = (
        f"The fidelity score is {found.score:.1f} of 100, on {counted(found.rows_compared)} real "
        "training rows and as many synthetic ones, matched class by class."
    )
    if found.classifier_auc is not None:
        text += (
            " A classifier trained to tell them apart reached an AUC of "
            f"{decimal(found.classifier_auc, 3)}, where 0.5 is chance and 1 is never wrong."
        )
    if rules := found.arithmetic:
        text += (
            f" The real rows show {counted(rules.identities, 'rule')} of flow arithmetic; "
            f"{percent(rules.synthetic_share, 2)} of the synthetic rows break none, against "
            f"{percent(rules.real_share, 2)} of the real ones."
        )
    return text


def canaries(result: StudyResult) -> str:
    test = result.canaries
    return (
        f"The generator {result.synthesizer} was fitted again with {counted(test.planted)} made-up "
        f"rows, the canaries, among the real ones. It reproduced {counted(test.reproduced)} of "
        f"them, and {counted(test.unplanted_reproduced)} of as many that were not planted. "
        f"Nearness to its rows told the two kinds apart with an AUC of {auc(test.auc)}. "
        + (
            "It passed this test, which does not make its rows anonymous."
            if test.passed
            else "It failed this test: its rows can give away an unusual flow."
        )
    )


def omissions(result: StudyResult) -> Iterator[str]:
    for each in result.study.design.omitted:
        yield f"Not done: {each.part}, because {each.reason}."
    if (counts := result.settings.sample_counts) and not result.study.sample_counts:
        fewest = counted(min(counts), "training row")
        yield f"Not done: recall against sample count, because no attack class has {fewest}."


def _choose(difference: Difference | None, above: str, below: str, neither: str) -> str:
    if difference and difference.low > 0:
        return above
    return below if difference and difference.high < 0 else neither


def _growth(runs: list[Growth]) -> str:
    untreated, *treated = runs
    gains = [(it, it.gain) for it in treated if it.gain]
    if not gains:
        return "The rare classes have too few rows to show whether growing them helps."
    helped = [(it, gain) for it, gain in gains if gain.low > 0]
    harmed = sum(gain.high < 0 for _, gain in gains)
    best, gain = max(helped or gains, key=lambda pair: pair[1].mean)
    outcome = (
        f"helped in {len(helped)} of the {len(gains)} ways tried"
        if helped
        else f"did not help measurably in any of the {len(gains)} ways tried"
    )
    harm = f", and did measurable harm in {harmed}" if harmed else ""
    return (
        f"Augmenting the rare classes {outcome}{harm}. Their mean F1 was {spread(untreated.f1)}; "
        f"the best way ({treatment(best.treatment)}) changed it by {change(gain, 3)}."
        + (" The best of many is partly luck." if helped else "")
    )


def _new_attacks(shifts: list[Shift]) -> str:
    rates = {it.subject: it.synthetic.missed_new.value for it in shifts}
    shares = {name: share for name, share in rates.items() if share is not None}
    mostly = [name for name, share in shares.items() if share > _MOSTLY]
    extremes = dict.fromkeys(percent(pick(shares.values(), default=None)) for pick in (min, max))
    text = (
        "When an attack class was left out of training, the detector missed "
        f"{' to '.join(extremes)} of its rows"
    )
    if mostly:
        text += f", and over half for {len(mostly)} of {len(shares)} classes: {listed(mostly)}"
    return (
        f"{text}. A flow that is not flagged may be an attack of a kind that the reference lacks."
    )


def _errors(shift: Shift) -> str:
    errors = shift.synthetic
    parts = [
        f"{verb} {out_of(rate)} {rows}"
        for verb, rate, rows in (
            ("flagged", errors.false_alarms, "benign rows"),
            ("missed", errors.missed_known, "rows of attacks that it had learned"),
            ("missed", errors.missed_new, "rows of attacks that were new to it"),
        )
        if rate.total
    ]
    return f"the detector {listed(parts)}"


def _worst_rate(shift: Shift) -> float:
    """By the low end of the interval, so that a few rows do not decide."""
    return max(rate.low or 0 for rate in vars(shift.synthetic).values())


def growing(result: StudyResult) -> str:
    design, size = result.study.design, result.settings
    rare = listed((design.classes[at].name for at in design.rare), 12)
    return (
        f"Rare, with under {size.rare_share * 100:g}% of the distinct rows each: {rare}. In each "
        f"fold of the first seed, a multi-class {CLASSIFIER_NAMES[size.trial_classifier]} model "
        f"learned from at most {counted(size.trial_rows)} real rows, and from what was added."
    )


def leading_features(study: Study, most: int) -> list[int]:
    """The positions of the features with the most weight, over all classifiers."""
    weights = [it.real for it in study.reliance] + [it.synthetic for it in study.reliance]
    totals = [sum(feature) for feature in zip(*weights, strict=True)]
    return sorted(range(len(totals)), key=lambda at: -totals[at])[:most]
