"""The size of the validation study, as it stands in case.toml."""

from typing import Annotated, Literal

import msgspec

from forensic_ids.synthesis.settings import RESAMPLERS, check_name

ClassifierName = Literal["xgboost", "random-forest", "mlp", "svm", "knn"]
CLASSIFIERS: tuple[ClassifierName, ...] = ("xgboost", "random-forest", "mlp", "svm", "knn")

Percent = Annotated[int, msgspec.Meta(ge=1, le=1000)]
RowCount = Annotated[int, msgspec.Meta(ge=1, le=100_000)]


class StudySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    folds: Annotated[int, msgspec.Meta(ge=2, le=10)] = 5
    repeats: Annotated[int, msgspec.Meta(ge=1, le=50)] = 2
    max_rows: Annotated[int, msgspec.Meta(ge=500)] = 20_000
    classifiers: tuple[ClassifierName, ...] = CLASSIFIERS
    classifier_rows: Annotated[int, msgspec.Meta(ge=100, le=100_000)] = 2_000
    trial_rows: Annotated[int, msgspec.Meta(ge=200)] = 5_000
    trial_classifier: ClassifierName = "xgboost"
    generators: tuple[str, ...] = ("cluster", *RESAMPLERS)
    rare_share: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.03
    ratios: tuple[Percent, ...] = (10, 25, 50, 75, 100)
    grow_to: RowCount = 500
    baselines: tuple[Literal["smote", "adasyn", "random-over", "random-under"], ...] = (
        "smote",
        "adasyn",
        "random-over",
        "random-under",
    )
    sample_counts: tuple[RowCount, ...] = (5, 20, 80, 320)
    most_left_out: Annotated[int, msgspec.Meta(ge=0)] = 20

    def __post_init__(self) -> None:
        for name in self.generators:
            check_name(name)
