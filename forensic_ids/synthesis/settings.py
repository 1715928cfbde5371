"""The choice of generator, and its quotas."""

from typing import Annotated

import msgspec

from forensic_ids.errors import UsageError

COPULA_TREE = "copula-tree"
NEED_SDV_EXTRA = ("ctgan", "tvae", "gaussian-copula", "cttgan", "cgan")
RESAMPLERS = ("smote", "adasyn", "random-over", "random-under")
SYNTHESIZERS = (COPULA_TREE, *NEED_SDV_EXTRA, "cluster", *RESAMPLERS)

MOST_ROWS = 2_000_000

Quota = Annotated[int, msgspec.Meta(ge=0, le=MOST_ROWS)] | None


class SynthesisSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A quota or `epochs` that is None or 0 is chosen automatically."""

    synthesizer: str = COPULA_TREE
    normal_n: Quota = None
    attack_n_each: Quota = None
    train_attack_min_each: Quota = None
    train_total_n: Quota = None
    epochs: Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None = None
    cell_rows: Annotated[int, msgspec.Meta(ge=5, le=100_000)] = 50
    coarsening_tries: Annotated[int, msgspec.Meta(ge=0, le=8)] = 3

    def __post_init__(self) -> None:
        check_name(self.synthesizer)


def check_name(name: str) -> None:
    if name not in SYNTHESIZERS:
        raise UsageError(
            f"There is no synthesizer {name!r}. Choose one of: {', '.join(SYNTHESIZERS)}."
        )


def copies_real_rows(name: str) -> bool:
    """Whether the generator repeats, perturbs or interpolates single real rows by design."""
    return name == "cluster" or name in RESAMPLERS


def libraries(name: str) -> tuple[str, ...]:
    """The distributions whose versions affect the generator's rows."""
    check_name(name)
    if name == COPULA_TREE:
        return ("numpy", "xgboost")
    if name == "cluster":
        return ("numpy", "scikit-learn")
    if name in RESAMPLERS:
        return ("numpy", "scikit-learn", "imbalanced-learn")
    if name == "cgan":
        return ("numpy", "torch")
    return ("numpy", "pandas", "scipy", "scikit-learn", "sdv", "ctgan", "rdt", "copulas", "torch")
