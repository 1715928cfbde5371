"""Choosing each class's cell size by attacking a trial run on part of the training rows."""

import numpy as np

from forensic_ids.flows.rows import Rows
from forensic_ids.synthesis.arrays import distinct
from forensic_ids.synthesis.audit.privacy import LEAST_ROWS, Trial, attack_class, may_fail
from forensic_ids.synthesis.generators.copula_tree import CopulaTree, draw_class
from forensic_ids.synthesis.records import CoarseningTry

_TRIAL_ROWS = 3_000
_HELD_BACK = 0.3
_MOST_GROWTH = 5
# Over the root of the training rows, this is the audit's standard error at an 80/20 split.
_AUDIT_ERROR = 0.65
_WIDEST_MARGIN = 0.02
# A class that weighs on the overall figure is coarsened even if its interval reaches this low.
_WEIGHTY_SHARE = 0.1
_WEAK_EVIDENCE = 0.47


def coarsen(
    tree: CopulaTree,
    train: Rows,
    number: int,
    count: int,
    cell_rows: int,
    most_tries: int,
    seed: int,
) -> tuple[int, list[CoarseningTry]]:
    """Enlarge a class's cells while it leaks, by half and then by doubling."""
    real = np.count_nonzero(train.classes == number)
    margin = min(_AUDIT_ERROR / np.sqrt(len(train)), _WIDEST_MARGIN)
    least_low = _WEAK_EVIDENCE if real >= _WEIGHTY_SHARE * len(train) else 0.5
    tries = []
    for attempt in range(most_tries if real >= LEAST_ROWS else 0):
        trial = _trial(tree, train, number, count, cell_rows, seed)
        if trial.attack is None:
            break
        passed = not may_fail(trial, margin, least_low)
        distance, density = trial.attack.distance.auc(), trial.attack.density.auc()
        tries.append(CoarseningTry(trial.name, cell_rows, distance, density, passed))
        if passed:
            break
        cell_rows += cell_rows if attempt else cell_rows // 2
    return cell_rows, tries


def _trial(
    tree: CopulaTree, train: Rows, number: int, count: int, cell_rows: int, seed: int
) -> Trial:
    random = np.random.default_rng([seed, number, cell_rows])
    own = np.flatnonzero(train.classes == number)
    rows = random.permutation(distinct(train.values[random.permutation(own)[:_TRIAL_ROWS]]))
    outsiders, members = np.split(rows, [int(len(rows) * _HELD_BACK)])
    size = max(1, round(len(members) * min(count / len(own), _MOST_GROWTH)))
    made = draw_class(tree, members, number > 0, size, cell_rows, random)
    return attack_class(train.layout.class_names[number], members, outsiders, made, random)
