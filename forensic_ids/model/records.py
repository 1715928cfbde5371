"""What is recorded about a model: its reference, its error rates, and its verdicts."""

import math
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from forensic_ids.flows.records import RecordKind
from forensic_ids.flows.rows import Layout
from forensic_ids.flows.summary import LeftOut, SourceFeature
from forensic_ids.grouping import grouped
from forensic_ids.identifying import ClassName
from forensic_ids.model.settings import VerdictSettings

MALICIOUS, NOT_FLAGGED, OUTSIDE_SCOPE = "malicious", "not_flagged", "outside_scope"
FLAG_ABOVE = 0.5
IDENTIFIES_ROWS, RESTATES_LABEL, COUNTS_ROWS = LEAKS = (
    "text with so many different values that it identifies rows",
    "restates the label: one of its values marks the benign rows and no others",
    "numbers or times the rows, which can give the label away",
)
_Z_95 = 1.959964


@dataclass(frozen=True)
class ClassRows:
    """`train` and `test` count distinct rows."""

    name: ClassName
    labelled: int
    sampled: int
    train: int
    test: int


@dataclass(frozen=True)
class BenignRange:
    """The 5th, 50th and 95th percentiles among the real benign training rows."""

    low: float
    median: float
    high: float


@dataclass(frozen=True)
class Reference:
    exhibits: list[str]
    layout: Layout
    spellings: list[SourceFeature]
    left_out: list[LeftOut]
    classes: list[ClassRows]
    max_rows: int
    dominant_rows: int  # so common in their class that they are always in training, and repeated
    filled_cells: int
    medians: list[float]
    benign_ranges: list[BenignRange | None]


@dataclass(frozen=True)
class Rate:
    """A share with its 95% Wilson interval; None where nothing was counted."""

    count: int
    total: int
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        count, total = int(count), int(total)
        if not total:
            return cls(0, 0, None, None, None)
        widened = total + _Z_95**2
        centre = (count + _Z_95**2 / 2) / widened
        half = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4) / widened
        low = centre - half if count else 0.0
        return cls(count, total, count / total, low, centre + half if count < total else 1.0)


@dataclass(frozen=True)
class Confusion:
    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int


@dataclass(frozen=True)
class Scores:
    """One model on the real held-out rows. Precision and recall are those of the attack side."""

    training_rows: int
    accuracy: float
    precision: float | None
    recall: float | None
    f1_macro: float
    f1_weighted: float
    confusion: Confusion
    false_positive_rate: Rate
    false_negative_rate: Rate
    recall_by_class: dict[ClassName, Rate]


@dataclass(frozen=True)
class UnknownAttacks:
    """What the test of each flow does to real rows.

    `cleared` has the classes that could be left out of training, which takes two or more.
    """

    benign_refused: Rate
    cleared: dict[ClassName, Rate]

    @property
    def mean_cleared(self) -> float | None:
        """Each class counts the same."""
        shares = [rate.value or 0 for rate in self.cleared.values()]
        return sum(shares) / len(shares) if shares else None


@dataclass(frozen=True)
class Evaluation:
    """`type_precision`: of the flagged held-out rows given each name, the share that bear it.

    `false_alarms_by_type`: of the benign held-out rows, the share flagged under each name.
    """

    real: Scores
    synthetic: Scores
    mixed: Scores
    type_precision: dict[ClassName, Rate]
    false_alarms_by_type: dict[ClassName, Rate] = field(default_factory=dict)
    unknown_attacks: UnknownAttacks | None = None

    def false_alarms_named(self, name: str) -> Rate:
        """Where it was not measured, every row wrongly given the name may have been benign."""
        if name in self.false_alarms_by_type:
            return self.false_alarms_by_type[name]
        named, overall = self.type_precision[name], self.synthetic.false_positive_rate
        return Rate.of(min(named.total - named.count, overall.count), overall.total)

    def unreliable(self, settings: VerdictSettings) -> str | None:
        """Why the model trained on synthetic rows may give no verdict, if so."""
        for side, wrongly, rate in (
            ("benign", "flags", self.synthetic.false_positive_rate),
            ("attack", "misses", self.synthetic.false_negative_rate),
        ):
            if rate.value is None or rate.total < settings.min_held_out:
                return (
                    f"only {rate.total} {side} rows were held out, and measuring an error rate "
                    f"takes at least {settings.min_held_out}"
                )
            if rate.value > settings.max_error_rate:
                return (
                    f"it {wrongly} {rate.value:.1%} of the held-out {side} rows, and the limit "
                    f"is {settings.max_error_rate:.0%}"
                )
        return None

    def nameable(self, settings: VerdictSettings) -> list[str]:
        return [
            name
            for name, rate in self.type_precision.items()
            if rate.total >= settings.min_held_out
            and (rate.value or 0) >= settings.min_type_precision
        ]


@dataclass(frozen=True)
class Agreement:
    """How the questioned flows with one label of their own were judged."""

    label: ClassName
    malicious: int
    not_flagged: int
    outside_scope: int


@dataclass(frozen=True)
class Excess:
    """The flags that false alarms alone would give, at the upper end of their measured rate.

    `beyond` counts the flags of those types of which there are more than false alarms explain.
    """

    false_alarms: float
    false_alarms_by_type: dict[ClassName, float]
    beyond: int

    @classmethod
    def of_all(cls, parts: list[Self]) -> Self | None:
        by_type = grouped(it for part in parts for it in part.false_alarms_by_type.items())
        summed = {name: sum(each) for name, each in by_type.items()}
        total = cls(sum(it.false_alarms for it in parts), summed, sum(it.beyond for it in parts))
        return total if parts else None


@dataclass(frozen=True)
class Judgement:
    """flows = learned + malicious + not_flagged + outside_scope.

    `learned` counts the flows whose marks taught the model. They get no verdict.
    """

    flows: int
    learned: int
    malicious: int
    not_flagged: int
    outside_scope: int
    scope_notes: list[str]
    attack_types: dict[ClassName, int]
    unnamed: int
    agreement: list[Agreement]
    excess: Excess | None = None

    @property
    def judged_share(self) -> float:
        return (self.malicious + self.not_flagged) / self.flows


@dataclass(frozen=True)
class Provenance:
    case_id: str
    model_labelled: bool
    simulated: bool
    classes_left_out: list[ClassName]
    privacy_overridden: bool


@dataclass(frozen=True)
class PackageOrigin(Provenance):
    examiner: str
    fingerprint: str


SCORE_SCHEMA = pa.schema(
    [
        ("record", pa.int64()),
        ("score", pa.float32()),
        ("verdict", pa.string()),
        ("attack_type", pa.string()),
        ("learned", pa.bool_()),
        # The share of the flags tested with this one that could be false alarms. Null if all could.
        ("false_share", pa.float32()),
    ]
)
SCORE_RECORDS = RecordKind("scores", SCORE_SCHEMA)
