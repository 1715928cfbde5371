"""The full comparison of synthetic rows with real ones."""

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from forensic_ids.flows.rows import Flags, Floats, Rows
from forensic_ids.study.distributions import compare_feature, describe_main, signed_log
from forensic_ids.study.fidelity_records import (
    Arithmetic,
    ClassBalance,
    Components,
    Correlations,
    FeatureFidelity,
    FidelityStudy,
    Points,
    Projection,
)
from forensic_ids.synthesis.arrays import category_columns
from forensic_ids.synthesis.audit.membership import lower_is_member
from forensic_ids.synthesis.boosting import boost
from forensic_ids.synthesis.constraints.identities import find_identities, obeys_all
from forensic_ids.synthesis.generators.guide import fit_guide
from forensic_ids.synthesis.quotas import sample_classes

_ROWS_COMPARED = 50_000
_MAIN_FEATURES = 7
_CLASSIFIER_ROWS = 10_000
_CLASSIFIER_ROUNDS = 30
_PLOTTED_ROWS = 500
_FEWEST_ROWS = 20


def study_fidelity(train: Rows, synthetic: Rows, seed: int, embed: bool = True) -> FidelityStudy:
    """`embed=False` leaves out t-SNE, the slowest part."""
    real, made = _matched(train, synthetic, seed)
    keys = train.layout.features
    varying = ~category_columns(train.layout) & (np.ptp(real.values, axis=0) > 0)
    names = [key for key, varies in zip(keys, varying, strict=True) if varies]
    features = [
        compare_feature(*each) for each in zip(keys, real.values.T, made.values.T, strict=True)
    ]
    pearson = spearman = pca = tsne = None
    if len(names) > 1 and len(real) >= _FEWEST_ROWS:
        pair = real.values[:, varying], made.values[:, varying]
        with threadpool_limits(1):
            pearson = _correlations("Pearson", names, *pair)
            spearman = _correlations("Spearman", names, *(rankdata(x, axis=0) for x in pair))
            logs = signed_log(pair[0]), signed_log(pair[1])
            scaled = [(x - logs[0].mean(axis=0)) / (logs[0].std(axis=0) + 1e-12) for x in logs]
            pca = _components(names, scaled[0], scaled[1], real.is_attack)
            tsne = _embedding(scaled[0], scaled[1], real.is_attack, seed) if embed else None
    auc = _classifier_auc(real.values, made.values) if len(real) >= _FEWEST_ROWS else None
    arithmetic = _arithmetic(train, real, made)
    parts = _score_parts(features, spearman, auc, arithmetic)
    balance = zip(
        train.layout.class_names,
        train.class_counts().tolist(),
        synthetic.class_counts().tolist(),
        strict=True,
    )
    return FidelityStudy(
        len(real),
        [ClassBalance(*each) for each in balance],
        features,
        [
            describe_main(keys[at], real.values[:, at], made.values[:, at])
            for at in _main_features(real, varying, seed)
        ],
        pearson,
        spearman,
        auc,
        arithmetic,
        pca,
        tsne,
        parts,
        100 * float(np.mean(list(parts.values()))),
    )


def _matched(train: Rows, synthetic: Rows, seed: int) -> tuple[Rows, Rows]:
    """Two shuffled samples with the same class in each position, so that quotas do not count."""
    counts = np.minimum(train.class_counts(), synthetic.class_counts())
    counts = np.ceil(counts * min(1, _ROWS_COMPARED / counts.sum())).astype(np.int64)
    random = np.random.default_rng(seed)
    shuffle = random.permutation(counts.sum())
    real, made = (
        rows.take(np.lexsort((random.random(len(rows)), rows.classes))[shuffle])
        for rows in (sample_classes(train, counts, seed), sample_classes(synthetic, counts, seed))
    )
    return real, made


def _main_features(real: Rows, varying: Flags, seed: int) -> list[int]:
    """The features of most use to a detector, with those of many values first."""
    weights = fit_guide(real, seed).weights
    few = np.array([len(np.unique(column)) < 10 for column in real.values.T])
    return [int(at) for at in np.lexsort((-weights, few)) if varying[at]][:_MAIN_FEATURES]


def _correlations(method: str, names: list[str], real: Floats, made: Floats) -> Correlations:
    with np.errstate(all="ignore"):
        first, second = (
            np.nan_to_num(np.array(np.corrcoef(x.T))).round(4) + 0.0 for x in (real, made)
        )
    differences = np.abs(first - second)[np.triu_indices(len(names), 1)]
    return Correlations(
        method,
        names,
        first.tolist(),
        second.tolist(),
        round(float(differences.mean()), 6),
        round(float(differences.max()), 6),
    )


def _points(coordinates: Floats, is_attack: Flags) -> Points:
    x, y = (coordinates.astype(np.float64).round(3) + 0.0).T
    return Points(x.tolist(), y.tolist(), is_attack[: len(x)].tolist())


def _components(names: list[str], real: Floats, made: Floats, is_attack: Flags) -> Components:
    variances, vectors = np.linalg.eigh(np.cov(real.T))
    axes = vectors[:, :-3:-1]
    axes = axes * np.sign(axes.sum(axis=0))
    return Components(
        Projection(*(_points(x[:_PLOTTED_ROWS] @ axes, is_attack) for x in (real, made))),
        names,
        (axes.T.round(4) + 0.0).tolist(),
        (variances[:-3:-1] / variances.sum()).round(4).tolist(),
    )


def _embedding(real: Floats, made: Floats, is_attack: Flags, seed: int) -> Projection:
    from sklearn.manifold import TSNE

    both = np.concatenate([real[:_PLOTTED_ROWS], made[:_PLOTTED_ROWS]])
    model = TSNE(perplexity=min(30, len(both) / 4), max_iter=500, random_state=seed % 2**32)
    return Projection(*(_points(x, is_attack) for x in np.split(model.fit_transform(both), 2)))


def _classifier_auc(real: Floats, made: Floats) -> float:
    """Trained on one half of each sample, and judged on the other. 0.5 means alike."""
    half = min(len(real) // 2, _CLASSIFIER_ROWS)
    both, is_made = np.concatenate([real[:half], made[:half]]), np.repeat([0, 1], half)
    model = boost(both, is_made, _CLASSIFIER_ROUNDS, max_depth=6, eta=0.3)
    return lower_is_member(*(model.inplace_predict(x[half:]) for x in (real, made))).value


def _arithmetic(train: Rows, real: Rows, made: Rows) -> Arithmetic | None:
    rules = find_identities(train)
    shares = (float(obeys_all(rules, rows.values).mean()) for rows in (real, made))
    return Arithmetic(len(rules), *shares) if rules else None


def _score_parts(
    features: list[FeatureFidelity],
    spearman: Correlations | None,
    auc: float | None,
    arithmetic: Arithmetic | None,
) -> dict[str, float]:
    spreads = [sorted([each.real.std, each.synthetic.std]) for each in features]
    parts = {
        "distributions": 1 - float(np.mean([each.ks for each in features])),
        "spread": float(np.mean([low / high if high else 1 for low, high in spreads])),
    }
    if spearman:
        parts["correlations"] = 1 - spearman.mean_difference / 2
    if auc is not None:
        parts["likeness"] = min(1.0, 2 - 2 * auc)
    if arithmetic and arithmetic.real_share:
        parts["arithmetic"] = min(1.0, arithmetic.synthetic_share / arithmetic.real_share)
    return parts
