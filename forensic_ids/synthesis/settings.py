"""The choice of generator, and its quotas."""

from importlib.util import find_spec
from typing import Annotated

import msgspec

from forensic_ids.errors import NotPossibleError, UsageError

COPULA_TREE = "copula-tree"
NEED_SDV_EXTRA = ("ctgan", "tvae", "gaussian-copula", "cttgan", "cgan")
RESAMPLERS = ("smote", "adasyn", "random-over", "random-under")
SYNTHESIZERS = (COPULA_TREE, *NEED_SDV_EXTRA, "cluster", *RESAMPLERS)

MOST_ROWS = 1_000_000
_EPOCHS = {"ctgan": 300, "cttgan": 300, "tvae": 300, "cgan": 200}

Quota = Annotated[int, msgspec.Meta(ge=0, le=MOST_ROWS)] | None


class SynthesisSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A quota, `epochs` or `cell_rows` that is None or 0 is chosen automatically."""

    synthesizer: str = COPULA_TREE
    normal_n: Quota = 0
    attack_n_each: Quota = 0
    train_attack_min_each: Quota = 0
    train_total_n: Quota = 0
    epochs: Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None = 0
    cell_rows: Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None = 0
    coarsening_tries: Annotated[int, msgspec.Meta(ge=0, le=8)] = 3

    def __post_init__(self) -> None:
        check_name(self.synthesizer)
        for name in self.__struct_fields__:  # one spelling, so that equal settings compare equal
            msgspec.structs.force_setattr(self, name, getattr(self, name) or 0)


def check_name(name: str) -> None:
    if name not in SYNTHESIZERS:
        raise UsageError(
            f"There is no synthesizer {name!r}. Choose one of: {', '.join(SYNTHESIZERS)}."
        )


def require(name: str) -> None:
    """Raise unless the generator can run here."""
    check_name(name)
    if name in NEED_SDV_EXTRA and not (find_spec("sdv") and find_spec("torch")):
        raise NotPossibleError(
            f"The {name} synthesizer needs the sdv extra. In the fids source folder, run: "
            "pip install '.[sdv]'"
        )


def device(name: str) -> str:
    """Where the generator would run: cpu, cuda or mps."""
    if name not in _EPOCHS:
        return "cpu"
    require(name)
    from forensic_ids.synthesis.torch_runs import best_device

    return best_device()


def require_device(name: str, recorded: str) -> None:
    """Rows made on one kind of device are not those made on another."""
    if (here := device(name)) != recorded:
        raise NotPossibleError(
            f"The {name} synthesizer was run on {recorded}, and would run on {here} here. "
            "Use a machine like the examiner's; an empty CUDA_VISIBLE_DEVICES hides a GPU."
        )


def epochs_of(name: str, settings: SynthesisSettings) -> int | None:
    """None for a generator that is not trained in epochs."""
    return (settings.epochs or _EPOCHS[name]) if name in _EPOCHS else None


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
