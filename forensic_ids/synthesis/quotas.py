"""How many rows of each class a generator sees, and how many it makes."""

import numpy as np

from forensic_ids.errors import UsageError
from forensic_ids.flows.rows import Integers, Rows
from forensic_ids.synthesis.arrays import apportion
from forensic_ids.synthesis.records import Quotas
from forensic_ids.synthesis.settings import MOST_ROWS, SynthesisSettings

# A detector taught on fewer benign rows than this raises false alarms on natural traffic.
_BENIGN_SHARE = (0.6, 0.9)
_AUTOMATIC_ROWS = (2_000, 200_000)
_RARE_CLASS_SHARE = 0.012
_RARE_CLASS_ROWS = (300, 1_000)
_RARE_CLASS_GROWTH = 10
_TRAIN_TOTAL = 200_000
_TRAIN_ATTACK_MIN = 1_000
_SHARE_DIVIDED_EQUALLY = 0.25


def resolve(real: Integers, settings: SynthesisSettings) -> tuple[Quotas, Integers]:
    """The quotas, and the rows to make of each class, given the real rows of each."""
    benign, attacks = int(real[0]), real[1:]
    share = float(np.clip(benign / real.sum(), *_BENIGN_SHARE))
    if settings.attack_n_each:
        made = np.where(attacks > 0, settings.attack_n_each, 0)
    else:
        enough = np.clip(max(benign / share, attacks.sum() / (1 - share)), *_AUTOMATIC_ROWS)
        total = settings.normal_n / share if settings.normal_n else enough
        made = np.rint(attacks * total * (1 - share) / max(attacks.sum(), 1)).astype(np.int64)
        least = int(np.clip(total * _RARE_CLASS_SHARE, *_RARE_CLASS_ROWS))
        made = np.maximum(made, np.minimum(attacks * _RARE_CLASS_GROWTH, least))
    normal_n = settings.normal_n or round(int(made.sum()) * share / (1 - share)) or benign
    counts = np.concatenate([[normal_n if benign else 0], made])
    if settings.synthesizer == "random-under":
        present = counts > 0
        common = present & (real >= min(real[present].max(), _RARE_CLASS_ROWS[0]))
        shrunk = counts * min(1, (real[common] / counts[common]).min())
        counts = np.minimum(np.ceil(shrunk).astype(np.int64), real)
    if counts.sum() > MOST_ROWS:
        raise UsageError(
            f"The quotas ask for {counts.sum():,} synthetic rows, and the limit is {MOST_ROWS:,}. "
            "Lower normal_n or attack_n_each."
        )
    train_total = min(settings.train_total_n or _TRAIN_TOTAL, int(real.sum()))
    fair_part = max(1, train_total // (2 * max(1, int(np.count_nonzero(attacks)))))
    quotas = Quotas(
        int(counts[0]),
        settings.attack_n_each or None,
        settings.train_attack_min_each or min(_TRAIN_ATTACK_MIN, fair_part),
        train_total,
    )
    return quotas, counts


def fitted_rows(train: Rows, quotas: Quotas, seed: int) -> Rows:
    """The generator's own training set: each attack class's minimum, the rest in proportion."""
    if len(train) <= quotas.train_total_n:
        return train
    real = train.class_counts()
    least = np.minimum(real, quotas.train_attack_min_each)
    least[0] = min(real[0], 1)
    spare = quotas.train_total_n - int(least.sum())
    if spare < 0:
        raise UsageError(
            f"train_total_n is {quotas.train_total_n:,}, but train_attack_min_each and one benign "
            f"row need {least.sum():,} rows. Raise the first or lower the second."
        )
    return sample_classes(train, least + apportion(spare, real - least), seed)


def sample_classes(rows: Rows, counts: Integers, seed: int) -> Rows:
    """At most `counts` rows of each class, drawn without replacement and kept in order."""
    random = np.random.default_rng(seed)
    chosen = [rows.drawn_from(number, count, random) for number, count in enumerate(counts)]
    return rows.take(np.sort(np.concatenate(chosen)))


def thinned(rows: Rows, cap: int, seed: int) -> Rows:
    """At most `cap` rows: a small equal part of every class, and the rest in proportion."""
    if len(rows) <= cap:
        return rows
    counts = rows.class_counts()
    equal_part = int(cap * _SHARE_DIVIDED_EQUALLY) // int(np.count_nonzero(counts))
    least = np.minimum(counts, max(equal_part, 1))
    spare = max(cap - int(least.sum()), 0)
    return sample_classes(rows, least + apportion(spare, counts - least), seed)


def mixed(real: Rows, synthetic: Rows, seed: int) -> Rows:
    """Real rows, topped up with synthetic ones as far as the synthetic class shares allow.

    A class with more real rows than its share has room for is sampled down.
    """
    quota, have = synthetic.class_counts(), real.class_counts()
    made = quota > 0
    wanted = np.rint(quota * ((have + quota)[made] / quota[made]).min()).astype(np.int64)
    kept = np.where(made, np.minimum(have, wanted), have)
    added = np.maximum(wanted - kept, 0)
    return sample_classes(real, kept, seed).joined(sample_classes(synthetic, added, seed))
