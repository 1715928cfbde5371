"""What one fold of a study gives. `study.summary` sums the folds up."""

from dataclasses import dataclass

from forensic_ids.measures import f1
from forensic_ids.study.records import Curves, Scenario, Task, Treatment


@dataclass(frozen=True)
class ClassCounts:
    """One class on one test set: its `rows`, the rows `named` as it, and those that are both."""

    rows: int
    named: int
    right: int
    named_benign: int
    auc: float | None

    @property
    def precision(self) -> float | None:
        return self.right / self.named if self.named else None

    @property
    def recall(self) -> float | None:
        return self.right / self.rows if self.rows else None

    @property
    def f1(self) -> float | None:
        return f1(self.right, self.rows, self.named)


@dataclass(frozen=True)
class Run:
    classifier: str
    task: Task
    scenario: Scenario
    training_rows: int
    by_class: list[ClassCounts]
    curves: Curves | None = None


@dataclass(frozen=True)
class GrowthRun:
    treatment: Treatment
    by_class: list[ClassCounts]


@dataclass(frozen=True)
class CountRun:
    """`by_class` has None for a class that could not supply `count` real rows."""

    count: int
    grown_to: int | None
    by_class: list[ClassCounts | None]
