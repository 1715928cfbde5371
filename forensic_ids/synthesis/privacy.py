"""What synthetic rows give away about the real ones, and which may leave the case.

A pass says that these attacks failed. It does not say that the rows are anonymous.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.synthesis.account import Auc, SynthesisAccount
from forensic_ids.synthesis.arrays import distinct, row_keys
from forensic_ids.synthesis.membership import Attack, attack, weighted_mean
from forensic_ids.synthesis.quotas import fitted_rows

DISTANCE_LIMIT = 0.53
DENSITY_LIMIT = 0.60
COPY_LIMIT = 0.05
LEAST_ROWS = 50
LEAST_HELD_OUT = 10

Refusal = Literal["copies", "too_small", "failed"]


@dataclass(frozen=True)
class Matches:
    """Of `compared` distinct training rows, and as many held-out rows, how many were reproduced.

    `synthetic_rows_equal` counts the synthetic rows that equal any training row.
    """

    compared: int
    training: int
    held_out: int
    synthetic_rows: int
    synthetic_rows_equal: int


@dataclass(frozen=True)
class ClassPrivacy:
    """Rows are counted once however often they repeat. `reason` words the refusal."""

    name: str
    training_rows: int
    held_out_rows: int
    distance: Auc | None
    density: Auc | None
    matches: Matches
    may_leave: bool
    refusal: Refusal | None
    reason: str | None


@dataclass(frozen=True)
class Privacy:
    """`membership_auc` is `distance.value`. Both are None where no class could be tested."""

    membership_auc: float | None
    distance: Auc | None
    density: Auc | None
    matches: Matches
    passed: bool
    reason: str | None
    classes: list[ClassPrivacy]
    distance_limit: float = DISTANCE_LIMIT
    density_limit: float = DENSITY_LIMIT
    copy_limit: float = COPY_LIMIT
    least_rows: int = LEAST_ROWS


@dataclass(frozen=True)
class _Trial:
    name: str
    members: int
    outsiders: int
    attack: Attack | None
    matches: Matches


def audit_privacy(
    train: Rows, held_out: Rows, synthetic: Rows, account: SynthesisAccount, seed: int
) -> Privacy:
    fitted = fitted_rows(train, account.quotas, account.seed)
    with threadpool_limits(1, "blas"):
        trials = [
            _try_class(fitted, held_out, synthetic, int(number), seed)
            for number in np.flatnonzero(synthetic.class_counts())
        ]
    attacks = [trial.attack for trial in trials if trial.attack]
    weights = [trial.members for trial in trials if trial.attack]
    matches = Matches(*map(sum, zip(*(vars(t.matches).values() for t in trials), strict=True)))
    distance = density = None
    refusal: tuple[Refusal, str] | None = None
    if attacks:
        distance = weighted_mean([each.distance for each in attacks], weights).auc()
        density = weighted_mean([each.density for each in attacks], weights).auc()
        if leak := _overall_leak(distance, density, matches):
            refusal = ("failed", f"over all classes, {leak}")
    else:
        refusal = ("too_small", "no class has enough held-out rows for a membership test")
    if account.copies_real_rows:
        refusal = ("copies", f"{account.generator} builds its rows from single real rows")
    return Privacy(
        distance.value if distance else None,
        distance,
        density,
        matches,
        refusal is None,
        refusal[1] if refusal else None,
        [_judge(trial, refusal) for trial in trials],
    )


def _try_class(fitted: Rows, held_out: Rows, synthetic: Rows, number: int, seed: int) -> _Trial:
    random = np.random.default_rng([seed, number])
    members, _ = distinct(fitted.values[fitted.classes == number])
    outsiders, _ = distinct(held_out.values[held_out.classes == number])
    outsiders = outsiders[~np.isin(row_keys(outsiders), row_keys(members))]
    made = synthetic.values[synthetic.classes == number]
    testable = min(len(members), len(outsiders)) >= LEAST_HELD_OUT
    return _Trial(
        fitted.layout.class_names[number],
        len(members),
        len(outsiders),
        attack(members, outsiders, made, random) if testable else None,
        count_matches(members, outsiders, made, random),
    )


def count_matches(
    members: Floats, outsiders: Floats, made: Floats, random: np.random.Generator
) -> Matches:
    member_keys, outsider_keys, made_keys = map(row_keys, (members, outsiders, made))
    compared = min(len(members), len(outsiders))
    training, held_out = (
        int(np.isin(random.permutation(keys)[:compared], made_keys).sum())
        for keys in (member_keys, outsider_keys)
    )
    return Matches(
        compared, training, held_out, len(made), int(np.isin(made_keys, member_keys).sum())
    )


def _overall_leak(distance: Auc, density: Auc, matches: Matches) -> str | None:
    """A figure over its limit counts as soon as its interval excludes chance."""
    for test, auc, limit in _tests(distance, density):
        if auc.value > limit and auc.low > 0.5:
            return _over(test, auc, limit)
    return _copying(matches)


def class_leak(distance: Auc, density: Auc, matches: Matches) -> str | None:
    """Classes are many and small, so here the whole interval must lie over the limit."""
    for test, auc, limit in _tests(distance, density):
        if auc.low > limit:
            return _over(test, auc, limit)
    return _copying(matches)


def _tests(distance: Auc, density: Auc) -> list[tuple[str, Auc, float]]:
    return [("distance", distance, DISTANCE_LIMIT), ("density", density, DENSITY_LIMIT)]


def _over(test: str, auc: Auc, limit: float) -> str:
    return f"the membership test by {test} reached an AUC of {auc.value:.3f} (limit {limit:.2f})"


def _copying(matches: Matches) -> str | None:
    excess = matches.training - matches.held_out
    if excess - 1.96 * (matches.training + matches.held_out) ** 0.5 > COPY_LIMIT * matches.compared:
        return (
            f"{matches.training:,} of {matches.compared:,} training rows were reproduced exactly, "
            f"against {matches.held_out:,} of as many held-out rows"
        )
    return None


def _judge(trial: _Trial, overall: tuple[Refusal, str] | None) -> ClassPrivacy:
    distance = trial.attack.distance.auc() if trial.attack else None
    density = trial.attack.density.auc() if trial.attack else None
    refusal: tuple[Refusal, str] | None
    if overall and overall[0] == "copies":
        refusal = overall
    elif trial.members < LEAST_ROWS:
        few = f"distinct training rows: {trial.members}; needed: {LEAST_ROWS}"
        refusal = ("too_small", f"the class is too small to hide in ({few})")
    elif distance is None or density is None:
        few = f"distinct held-out rows: {trial.outsiders}; needed: {LEAST_HELD_OUT}"
        refusal = ("too_small", f"the class is too small to test ({few})")
    elif leak := class_leak(distance, density, trial.matches):
        refusal = ("failed", leak)
    else:
        refusal = overall
    return ClassPrivacy(
        trial.name,
        trial.members,
        trial.outsiders,
        distance,
        density,
        trial.matches,
        refusal is None,
        *(refusal or (None, None)),
    )
