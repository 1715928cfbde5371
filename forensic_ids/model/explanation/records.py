"""What is recorded of SHAP explanations. Every SHAP value here is in log-odds of attack."""

from dataclasses import dataclass

from forensic_ids.identifying import ClassName, FeatureKey

SHAP_UNIT = "log-odds"


@dataclass(frozen=True)
class Contribution:
    feature: FeatureKey
    name: str
    value: str
    benign_range: str
    shap: float
    sentence: str
    indicator: str | None


@dataclass(frozen=True)
class FlowExplanation:
    """base + the contributions + rest = margin, and score is the logistic function of margin."""

    score: float
    base: float
    margin: float
    contributions: list[Contribution]
    rest: float
    rest_features: int
    cautions: list[str]


@dataclass(frozen=True)
class Importance:
    """A feature's mean absolute SHAP value over real held-out rows, under each model."""

    feature: FeatureKey
    name: str
    synthetic: float
    real: float
    shortcut: str | None


@dataclass(frozen=True)
class Swarm:
    """One feature's SHAP values, each with the rank of the flow's value, from 0 to 1."""

    name: str
    shap: list[float]
    rank: list[float]


@dataclass(frozen=True)
class GlobalExplanation:
    rows: int
    importance: list[Importance]
    rank_agreement: float | None
    top_ten_in_common: int
    shortcut_share: float


@dataclass(frozen=True)
class CaseStudy:
    """A typical real held-out flow of one attack class, beside a typical synthetic one."""

    attack_class: ClassName
    real_rows: int
    evidence: str
    record: int
    real: FlowExplanation
    synthetic: FlowExplanation | None
    similarity: float | None  # cosine of the class's mean SHAP values, real against synthetic


@dataclass(frozen=True)
class Examples:
    """Unlike `GlobalExplanation`, this holds values of single real flows."""

    swarms: list[Swarm]
    case_studies: list[CaseStudy]
