"""What a model relies on overall, and for a typical flow of each attack class."""

import numpy as np
import pyarrow as pa

from forensic_ids.flows.catalogue import describe
from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.measures import cosine, places_among, spearman
from forensic_ids.model.explanation.flows import explain_flow
from forensic_ids.model.explanation.records import (
    CaseStudy,
    Examples,
    GlobalExplanation,
    Importance,
    Swarm,
)
from forensic_ids.model.explanation.tree_shap import TreeShap
from forensic_ids.model.features import fill
from forensic_ids.model.records import Reference

_GLOBAL_ROWS = 5000
_CLASS_ROWS = 300
_SWARM_ROWS = 250
_SWARM_FEATURES = 12


def explain_model(
    model: TreeShap,
    real_model: TreeShap,
    test: Rows,
    origins: pa.Table,
    synthetic: Rows,
    reference: Reference,
    seed: int,
) -> tuple[GlobalExplanation, Examples]:
    """`test` still holds NaN, and `origins` says where each of its rows came from."""
    random = np.random.default_rng(seed)
    sample = fill(test.values[random.permutation(len(test))[:_GLOBAL_ROWS]], reference.medians)
    shap = model.values(sample)
    model.cross_check(sample[:_SWARM_ROWS])
    weight, real_weight = np.abs(shap).mean(axis=0), np.abs(real_model.values(sample)).mean(axis=0)
    order, real_order = (np.argsort(-each, kind="stable") for each in (weight, real_weight))
    features = [describe(key) for key in reference.layout.features]
    shortcuts = [bool(feature.shortcut) for feature in features]
    overall = GlobalExplanation(
        rows=len(sample),
        importance=[
            Importance(
                features[at].key,
                features[at].name,
                weight[at],
                real_weight[at],
                features[at].shortcut,
            )
            for at in order
        ],
        rank_agreement=spearman(weight, real_weight),
        top_ten_in_common=len(set(order[:10]) & set(real_order[:10])),
        shortcut_share=float(weight[shortcuts].sum() / (weight.sum() or 1)),
    )
    swarms = [
        Swarm(
            features[at].name,
            shap[:_SWARM_ROWS, at].round(3).tolist(),
            (places_among(sample[:_SWARM_ROWS, at], sample[:, at]) / len(sample)).round(2).tolist(),
        )
        for at in order[:_SWARM_FEATURES]
    ]
    studies = [
        _case_study(
            model,
            test.take(at := test.drawn_from(number, _CLASS_ROWS, random)),
            origins.take(at),
            synthetic.values[synthetic.drawn_from(number, _CLASS_ROWS, random)],
            reference,
        )
        for number in np.unique(test.classes[test.is_attack])
    ]
    return overall, Examples(swarms, studies)


def _case_study(
    model: TreeShap, real: Rows, origins: pa.Table, made: Floats, reference: Reference
) -> CaseStudy:
    real_shap, made_shap = model.values(fill(real.values, reference.medians)), model.values(made)
    at, synthetic, similarity = _typical(real_shap), None, None
    if len(made):
        twin = _typical(made_shap)
        synthetic = explain_flow(made[twin], made_shap[twin], model.base, reference)
        similarity = cosine(real_shap.mean(axis=0), made_shap.mean(axis=0))
    return CaseStudy(
        attack_class=real.layout.class_names[real.classes[0]],
        real_rows=len(real),
        evidence=origins["evidence"][at].as_py(),
        record=origins["record"][at].as_py(),
        real=explain_flow(real.values[at], real_shap[at], model.base, reference),
        synthetic=synthetic,
        similarity=similarity,
    )


def _typical(shap: Floats) -> int:
    return int(np.abs(shap - np.median(shap, axis=0)).sum(axis=1).argmin())
