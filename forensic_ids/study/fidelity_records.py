"""The results of the fidelity study, with all that its plots need.

Quantiles, box plots and points hold values of real rows: these records are never shareable.
"""

from dataclasses import dataclass

from forensic_ids.identifying import ClassName, FeatureKey

SCORE_FORMULA = (
    "100 × the mean of five parts, each from 0 to 1: distributions = 1 − mean KS; "
    "correlations = 1 − mean absolute difference of Spearman correlations ÷ 2; "
    "spread = mean over features of the smaller standard deviation ÷ the larger; "
    "likeness = 1 − 2 × (AUC of the real-against-synthetic classifier − 0.5), at most 1; "
    "arithmetic = share of synthetic rows that obey the identities ÷ that of real rows, at most 1. "
    "A part that cannot be measured is left out."
)


@dataclass(frozen=True)
class Summary:
    """Kurtosis is the excess. Outliers lie over 1.5 interquartile ranges beyond the quartiles."""

    mean: float
    std: float
    skewness: float | None
    kurtosis: float | None
    minimum: float
    low_whisker: float
    q1: float
    median: float
    q3: float
    high_whisker: float
    maximum: float
    outlier_share: float


@dataclass(frozen=True)
class FeatureFidelity:
    """`wasserstein` is in the feature's unit, and `scaled_wasserstein` in real deviations."""

    feature: FeatureKey
    real: Summary
    synthetic: Summary
    ks: float
    wasserstein: float
    scaled_wasserstein: float | None


@dataclass(frozen=True)
class BestFit:
    """The family nearest by KS distance. A large `ks` means that none of them fits."""

    family: str
    parameters: dict[str, float]
    ks: float


@dataclass(frozen=True)
class MainFeature:
    """The histogram's bins are even in sign(x)·log(1 + |x|); `edges` are in the feature's unit."""

    feature: FeatureKey
    edges: list[float]
    real_shares: list[float]
    synthetic_shares: list[float]
    real_quantiles: list[float]
    synthetic_quantiles: list[float]
    real_fit: BestFit | None
    synthetic_fit: BestFit | None


@dataclass(frozen=True)
class Correlations:
    """Matrices over `features`, the numeric ones that vary in the real rows."""

    method: str
    features: list[FeatureKey]
    real: list[list[float]]
    synthetic: list[list[float]]
    mean_difference: float
    largest_difference: float


@dataclass(frozen=True)
class Points:
    x: list[float]
    y: list[float]
    is_attack: list[bool]


@dataclass(frozen=True)
class Projection:
    real: Points
    synthetic: Points


@dataclass(frozen=True)
class Components:
    """Two principal components of the real rows. `loadings` has one list for each."""

    projection: Projection
    features: list[FeatureKey]
    loadings: list[list[float]]
    explained: list[float]


@dataclass(frozen=True)
class Arithmetic:
    """The shares of rows that obey all the identities found in the real rows."""

    identities: int
    real_share: float
    synthetic_share: float


@dataclass(frozen=True)
class ClassBalance:
    name: ClassName
    real_rows: int
    synthetic_rows: int


@dataclass(frozen=True)
class FidelityStudy:
    """But for `balance`, all is measured on `rows_compared` real rows and as many synthetic ones,
    with the same number of each class. What could not be measured is None.
    """

    rows_compared: int
    balance: list[ClassBalance]
    features: list[FeatureFidelity]
    main_features: list[MainFeature]
    pearson: Correlations | None
    spearman: Correlations | None
    classifier_auc: float | None
    arithmetic: Arithmetic | None
    pca: Components | None
    tsne: Projection | None
    score_parts: dict[str, float]
    score: float
    score_formula: str = SCORE_FORMULA
