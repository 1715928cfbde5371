"""Planted rows: does the generator give away a row that is unlike any other?"""

import numpy as np

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.study.records import CANARY_AUC_LIMIT, Canaries
from forensic_ids.synthesis.arrays import category_columns, match_keys, whole_columns
from forensic_ids.synthesis.audit.membership import lower_is_member, nearest, rank_space
from forensic_ids.synthesis.quotas import fitted_rows, resolve
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import generate

_PAIRS = (10, 200)
_SHARE_OF_ROWS = 0.005


def plant_canaries(train: Rows, settings: SynthesisSettings, seed: int) -> Canaries:
    """Refit the generator with canaries among its rows. The rows that it makes are discarded."""
    random = np.random.default_rng([seed, len(train)])
    quotas, counts = resolve(train.class_counts(), settings)
    fitted = fitted_rows(train, quotas, seed)
    pairs = int(np.clip(len(fitted) * _SHARE_OF_ROWS, *_PAIRS))
    classes = random.choice(fitted.classes, pairs)
    planted, unplanted = (_odd_rows(fitted, pairs, random) for _ in range(2))
    seeded = fitted.joined(Rows(planted, classes, train.layout))
    made = generate(settings.synthesizer, seeded, counts, settings, seed).values
    distances = nearest(*rank_space(made, np.concatenate([planted, unplanted])))
    auc = lower_is_member(distances[:pairs], distances[pairs:]).auc()
    made_keys = match_keys(made)
    found, by_chance = (
        int(np.isin(match_keys(rows), made_keys).sum()) for rows in (planted, unplanted)
    )
    passed = found <= by_chance and auc.low <= CANARY_AUC_LIMIT
    return Canaries(pairs, auc, found, by_chance, passed)


def _odd_rows(real: Rows, count: int, random: np.random.Generator) -> Floats:
    """Each feature comes from a different real row, and each number is then changed a little."""
    donors = random.integers(len(real), size=(count, real.values.shape[1]))
    values = np.take_along_axis(real.values, donors, axis=0)
    changed = values * random.uniform(0.8, 1.2, values.shape)
    changed = np.where(whole_columns(real.values), np.rint(changed), changed)
    return np.where(category_columns(real.layout), values, changed)
