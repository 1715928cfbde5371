"""What is recorded about a model: its reference, its error rates, and its verdicts."""

import math
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from forensic_ids.flows.records import RecordKind
from forensic_ids.flows.rows import Layout
from forensic_ids.flows.summary import LeftOut, SourceFeature
from forensic_ids.identifying import ClassName
from forensic_ids.model.settings import VerdictSettings

MALICIOUS, NOT_FLAGGED, OUTSIDE_SCOPE = "malicious", "not_flagged", "outside_scope"
FLAG_ABOVE = 0.5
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
class Evaluation:
    """`type_precision`: of the flagged held-out rows given each name, the share that bear it."""

    real: Scores
    synthetic: Scores
    mixed: Scores
    type_precision: dict[ClassName, Rate]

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
class Judgement:
    """flows = learned + malicious + not_flagged + outside_scope."""

    flows: int
    learned: int
    malicious: int
    not_flagged: int
    outside_scope: int
    scope_notes: list[str]
    attack_types: dict[ClassName, int]
    unnamed: int
    agreement: list[Agreement]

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
    ]
)
SCORE_RECORDS = RecordKind("scores", SCORE_SCHEMA)
