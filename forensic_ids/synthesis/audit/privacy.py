"""What synthetic rows give away about the real ones, and which may leave the case.

A pass says that these attacks failed. It does not say that the rows are anonymous.
"""

from dataclasses import astuple, dataclass
from typing import Literal

import numpy as np

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.grouping import grouped
from forensic_ids.identifying import ClassName
from forensic_ids.synthesis.arrays import distinct, match_keys, row_keys
from forensic_ids.synthesis.audit.membership import Attack, attack, weighted_mean
from forensic_ids.synthesis.quotas import fitted_rows
from forensic_ids.synthesis.records import Auc, SynthesisAccount
from forensic_ids.wording import counted, listed

DISTANCE_LIMIT = 0.53
DENSITY_LIMIT = 0.55
COPY_LIMIT = 0.02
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

    name: ClassName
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

    @property
    def outcome(self) -> str:
        """Which classes passed, and why each other did not. `passed` alone would say too much."""
        withheld = "Rows that did not pass are exported only if the examiner overrides the audit."
        if not self.passed:
            return f"No synthetic rows passed the privacy audit: {self.reason}. {withheld}"
        names = grouped((it.refusal, it.name) for it in self.classes)
        passed = "passed the privacy audit, which does not make them anonymous."
        if set(names) == {None}:
            return f"The synthetic rows of every class {passed}"
        said = [
            f"The synthetic rows of {_classes(names[None])} {passed}"
            if None in names
            else "No synthetic rows passed the privacy audit."
        ]
        said += [
            f"The rows of {_classes([it.name])} failed it: {it.reason}."
            for it in self.classes
            if it.refusal == "failed"
        ]
        if "too_small" in names:
            said.append(
                f"The rows of {_classes(names['too_small'])} could not pass, because the audit "
                f"needs {self.least_rows} distinct training rows and {LEAST_HELD_OUT} held-out "
                "rows of a class."
            )
        return " ".join([*said, withheld])


def _classes(names: list[ClassName]) -> str:
    return f"the {'class' if len(names) == 1 else 'classes'} {listed(names, 30)}"


@dataclass(frozen=True)
class Trial:
    """The attacks on one class. `attack` is None if it has too few rows to test."""

    name: str
    members: int
    outsiders: int
    attack: Attack | None
    matches: Matches


def audit_privacy(
    train: Rows, held_out: Rows, synthetic: Rows, account: SynthesisAccount, seed: int
) -> Privacy:
    fitted = fitted_rows(train, account.quotas, account.seed)
    trials = [
        attack_class(
            train.layout.class_names[number],
            distinct(fitted.values[fitted.classes == number]),
            distinct(held_out.values[held_out.classes == number]),
            synthetic.values[synthetic.classes == number],
            np.random.default_rng([seed, number]),
        )
        for number in np.flatnonzero(synthetic.class_counts()).tolist()
    ]
    overall = _overall_attack(trials)
    refusal: tuple[Refusal, str] | None = None
    if account.copies_real_rows:
        refusal = ("copies", f"{account.generator} builds its rows from single real rows")
    elif overall is None:
        refusal = ("too_small", "no class has enough held-out rows for a membership test")
    elif overall.distance.value > DISTANCE_LIMIT and overall.distance.auc().low > 0.5:
        over = _over("distance", overall.distance.auc(), DISTANCE_LIMIT)
        refusal = ("failed", f"over all classes, {over}")
    elif leak := _leak(overall, _all_matches([trial for trial in trials if trial.attack])):
        refusal = ("failed", f"over all classes, {leak}")
    return Privacy(
        overall.distance.value if overall else None,
        overall.distance.auc() if overall else None,
        overall.density.auc() if overall else None,
        _all_matches(trials),
        refusal is None,
        refusal[1] if refusal else None,
        [_judge(trial, refusal) for trial in trials],
    )


def attack_class(
    name: str, members: Floats, outsiders: Floats, made: Floats, random: np.random.Generator
) -> Trial:
    """Members are distinct rows that the generator saw, and outsiders ones that it did not."""
    member_keys, outsider_keys, made_keys = map(match_keys, (members, outsiders, made))
    unseen = ~np.isin(row_keys(outsiders), row_keys(members))
    outsiders, outsider_keys = outsiders[unseen], outsider_keys[unseen]
    compared = min(len(members), len(outsiders))
    training, held_out = (
        int(np.isin(random.permutation(keys)[:compared], made_keys).sum())
        for keys in (member_keys, outsider_keys)
    )
    equal = int(np.isin(made_keys, member_keys).sum())
    return Trial(
        name,
        len(members),
        len(outsiders),
        attack(members, outsiders, made, random) if compared >= LEAST_HELD_OUT else None,
        Matches(compared, training, held_out, len(made), equal),
    )


def _leak(result: Attack | None, matches: Matches) -> str | None:
    """A failure beyond doubt: a whole interval lies above its limit."""
    for test, auc, limit in _tests(result):
        if auc.low > limit:
            return _over(test, auc, limit)
    return _copying(matches)


def may_fail(trial: Trial, margin: float, least_low: float) -> bool:
    """The cautious rule for trial runs: an estimate near its limit already counts."""
    near = (
        auc.value > limit - margin and auc.low > least_low for _, auc, limit in _tests(trial.attack)
    )
    return any(near) or _copying(trial.matches) is not None


def _overall_attack(trials: list[Trial]) -> Attack | None:
    attacks = [trial.attack for trial in trials if trial.attack]
    weights = [trial.members for trial in trials if trial.attack]
    if not attacks:
        return None
    return Attack(
        weighted_mean([each.distance for each in attacks], weights),
        weighted_mean([each.density for each in attacks], weights),
    )


def _all_matches(trials: list[Trial]) -> Matches:
    counts = np.array([astuple(trial.matches) for trial in trials], np.int64).reshape(-1, 5)
    return Matches(*counts.sum(axis=0).tolist())


def _tests(result: Attack | None) -> list[tuple[str, Auc, float]]:
    if result is None:
        return []
    return [
        ("distance", result.distance.auc(), DISTANCE_LIMIT),
        ("density", result.density.auc(), DENSITY_LIMIT),
    ]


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


def _own_refusal(trial: Trial) -> tuple[Refusal, str] | None:
    if trial.members < LEAST_ROWS:
        rows = counted(trial.members, "distinct training row")
        return "too_small", (
            f"the class has {rows}, and needs {LEAST_ROWS} so that no single flow shows through"
        )
    if trial.attack is None:
        rows = counted(trial.outsiders, "distinct held-out row")
        return "too_small", f"the class has {rows}, and the audit needs {LEAST_HELD_OUT}"
    leak = _leak(trial.attack, trial.matches)
    return ("failed", leak) if leak else None


def _judge(trial: Trial, overall: tuple[Refusal, str] | None) -> ClassPrivacy:
    refusal = overall
    if not overall or overall[0] != "copies":
        refusal = _own_refusal(trial) or overall
    return ClassPrivacy(
        trial.name,
        trial.members,
        trial.outsiders,
        trial.attack.distance.auc() if trial.attack else None,
        trial.attack.density.auc() if trial.attack else None,
        trial.matches,
        refusal is None,
        refusal[0] if refusal else None,
        refusal[1] if refusal else None,
    )
