"""What a synthesis did. It holds counts and names, and no value from any row."""

from dataclasses import dataclass

from forensic_ids.identifying import ClassName, FreeText


@dataclass(frozen=True)
class Quotas:
    """`attack_n_each` is None where each attack class got rows in proportion to its size."""

    normal_n: int
    attack_n_each: int | None
    train_attack_min_each: int
    train_total_n: int


@dataclass(frozen=True)
class ClassAccount:
    name: ClassName
    rows_fitted: int
    rows_made: int
    cell_rows: int | None


@dataclass(frozen=True)
class Auc:
    """An area under the ROC curve with its 95% interval. 0.5 is chance."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CoarseningTry:
    """One class at one cell size, tested on a split of the training rows."""

    class_name: ClassName
    cell_rows: int
    distance: Auc
    density: Auc
    passed: bool


@dataclass(frozen=True)
class SynthesisAccount:
    generator: str
    seed: int
    quotas: Quotas
    classes: list[ClassAccount]
    tries: list[CoarseningTry]
    identities: list[FreeText]
    copies_real_rows: bool
    device: str
    epochs: int | None
