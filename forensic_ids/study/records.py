"""The results of a validation study."""

from dataclasses import dataclass
from typing import Literal

from forensic_ids.identifying import ClassName, FeatureKey, FreeText
from forensic_ids.model.records import Rate
from forensic_ids.synthesis.records import Auc

Scenario = Literal["real", "synthetic", "mixed"]
Task = Literal["binary", "multi-class"]
SCENARIOS: tuple[Scenario, ...] = ("real", "synthetic", "mixed")

DETECTOR = "detector"
UNDER_SAMPLING = "random-under"
LATEST_SHARE = 0.3
COMMON_CLASS_ROWS = 100
LEADING_FEATURES = 10
CANARY_AUC_LIMIT = 0.6

FALSE_ALARM_RATES = (*(round(10 ** (step / 8 - 3), 5) for step in range(24)), 1.0)
RECALLS = (*(round(1 - rate, 5) for rate in FALSE_ALARM_RATES[-2::-1]), 1.0)


@dataclass(frozen=True)
class Spread:
    """Over the folds in which the figure is defined. One fold gives no deviation."""

    mean: float
    deviation: float | None
    folds: int


@dataclass(frozen=True)
class Difference:
    """The mean of paired differences between folds, with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Curves:
    """The recall at each of FALSE_ALARM_RATES, and the precision at each of RECALLS."""

    recall: list[float]
    precision: list[float]


@dataclass(frozen=True)
class ClassPerformance:
    name: ClassName
    precision: Spread | None
    recall: Spread | None
    f1: Spread | None
    auc: Spread | None


@dataclass(frozen=True)
class Performance:
    """`f1_common` is F1-macro over the classes with COMMON_CLASS_ROWS rows or more.

    `against_real` is the change in F1-macro from training on real rows.
    """

    classifier: str
    task: Task
    scenario: Scenario
    training_rows: int
    accuracy: Spread
    f1_macro: Spread
    f1_common: Spread | None
    against_real: Difference | None
    classes: list[ClassPerformance]
    curves: Curves | None


@dataclass(frozen=True)
class Treatment:
    """Rare classes grown by `percent`, or to `count` rows. Without a method, they are not grown."""

    method: str | None = None
    percent: int | None = None
    count: int | None = None


@dataclass(frozen=True)
class Growth:
    """Recall and F1 are means over the rare classes. `gain` is in that F1, against no growth."""

    treatment: Treatment
    recall: Spread
    f1: Spread
    gain: Difference | None
    f1_macro: Spread
    classes: list[ClassPerformance]


@dataclass(frozen=True)
class SampleCount:
    """The classes that had `count` real training rows, with or without synthetic ones added."""

    count: int
    grown_to: int | None
    classes: list[ClassPerformance]


@dataclass(frozen=True)
class Errors:
    """Missed attacks are counted apart for classes that training held, and for new ones."""

    false_alarms: Rate
    missed_known: Rate
    missed_new: Rate


@dataclass(frozen=True)
class Shift:
    """The detector on rows unlike its training: a class, an exhibit, or the latest rows."""

    subject: ClassName
    training_rows: int
    training_attacks: int
    test_rows: int
    new_classes: list[ClassName]
    real: Errors
    synthetic: Errors


@dataclass(frozen=True)
class Likeness:
    """How far two sets of feature weights agree. Only features with weight can lead."""

    spearman: float | None
    leading: int
    leading_in_common: int


@dataclass(frozen=True)
class Reliance:
    """Each feature's share of a classifier's permutation importance, by what it was trained on."""

    classifier: str
    real: list[float]
    synthetic: list[float]
    likeness: Likeness


@dataclass(frozen=True)
class ShapAgreement:
    """The detectors trained on real and on synthetic rows, on the same held-out rows."""

    attack_class: ClassName | None
    rows: int
    likeness: Likeness


@dataclass(frozen=True)
class GeneratorTrial:
    """One generator on one fold. F1 is binary F1-macro, and `refusal` is the privacy audit's."""

    generator: str
    epochs: int | None
    training_rows: int
    test_rows: int
    real_f1: float
    synthetic_f1: float
    mean_ks: float
    distance: Auc | None
    density: Auc | None
    copies: Rate
    refusal: str | None


@dataclass(frozen=True)
class Canaries:
    """`auc` tells the planted canaries from as many that were made alike and not planted.

    It fails if more planted than unplanted ones were reproduced, or if the whole interval of `auc`
    lies above `limit`.
    """

    planted: int
    auc: Auc
    reproduced: int
    unplanted_reproduced: int
    passed: bool
    limit: float = CANARY_AUC_LIMIT


@dataclass(frozen=True)
class StudiedClass:
    """`distinct` counts the class's rows in the prepared reference, and `rows` those studied."""

    name: ClassName
    distinct: int
    rows: int


@dataclass(frozen=True)
class Omission:
    part: FreeText
    reason: str


@dataclass(frozen=True)
class Design:
    """What the reference allows. `rare` and `left_out` hold positions in `classes`."""

    features: list[FeatureKey]
    classes: list[StudiedClass]
    rare: list[int]
    left_out: list[int]
    exhibits: list[str]
    by_time: bool
    omitted: list[Omission]

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.classes)

    @property
    def distinct_rows(self) -> int:
        return sum(each.distinct for each in self.classes)


@dataclass(frozen=True)
class Study:
    """`missed` is the share of each attack class that the synthetic-trained detector missed."""

    design: Design
    performance: list[Performance]
    missed: dict[ClassName, Spread | None]
    growth: list[Growth]
    sample_counts: list[SampleCount]
    new_attacks: list[Shift]
    by_time: Shift | None
    by_exhibit: list[Shift]
    reliance: list[Reliance]
    shap_agreement: list[ShapAgreement]
    generators: list[GeneratorTrial]

    def of(self, classifier: str, task: Task) -> dict[Scenario, Performance]:
        return {
            each.scenario: each
            for each in self.performance
            if (each.classifier, each.task) == (classifier, task)
        }
