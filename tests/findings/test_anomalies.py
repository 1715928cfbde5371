"""The Isolation Forest against scikit-learn's, and its SHAP values against the shap package's."""

import numpy as np
import pytest

from forensic_ids.detectors.anomaly import by_anomaly
from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.model.isolation_forest import (
    LEAVES,
    TREES,
    _values_at,
    fit_forest,
    path_lengths_of,
    shap_values,
)
from tests.findings.traffic import drafted, flow, flow_file


def sized(duration, sent, back):
    packets = {"fwd_packets": 3 + int(sent) // 1400, "bwd_packets": 3 + int(back) // 1400}
    return flow(0, duration=duration, fwd_bytes=int(sent), bwd_bytes=int(back), **packets)


USUAL = np.random.default_rng(0).lognormal([0, 7, 9], 1, (1500, 3))
FLOWS = [*(sized(*row) for row in USUAL), sized(9000.0, 90_000_000, 0)]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    file = flow_file(tmp_path_factory.mktemp("forest") / "flows.parquet", FLOWS)
    forest = fit_forest(file.tables["flows"], 0)
    return file, forest, _values_at(file.tables["flows"], forest.columns, np.arange(len(FLOWS)))


def test_scores_agree_with_scikit_learn(fitted):
    from sklearn.ensemble import IsolationForest

    file, forest, values = fitted
    points = forest.encode(values)
    theirs = -IsolationForest(random_state=0).fit(points).score_samples(points)
    ours = forest.score(path_lengths_of(file.tables["flows"], forest))
    assert np.abs(ours - theirs).mean() < 0.02
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95


def test_shap_values_equal_tree_shaps(fitted):
    import shap

    _, forest, values = fitted

    def tree(number):
        nodes = []

        def add(node):
            place = len(nodes)
            nodes.append(None)
            if node < LEAVES and np.isfinite(cut := forest.threshold[number, node]):
                row = [add(2 * node), add(2 * node + 1), forest.feature[number, node], cut, 0]
            else:
                leaf = node << (LEAVES.bit_length() - node.bit_length())
                row = [-1, -1, -2, 0, forest.length[number, leaf - LEAVES] / TREES]
            nodes[place] = [*row, forest.cover[number, node]]
            return place

        add(1)
        left, right, feature, cut, value, cover = np.array(nodes, float).T.copy()
        return {
            "children_left": left.astype(int),
            "children_right": right.astype(int),
            "children_default": left.astype(int),
            "features": feature.astype(int),
            "thresholds": cut,
            "values": value[:, None],
            "node_sample_weight": cover,
        }

    explainer = shap.TreeExplainer({"trees": [tree(number) for number in range(TREES)]})
    for row in values[[0, 500, -1]]:
        theirs = explainer.shap_values(forest.encode(row[None]).astype(float))[0]
        assert shap_values(forest, row)[1] == pytest.approx(theirs, abs=1e-6)


def test_the_odd_flow_is_a_weak_lead_with_its_own_values(fitted, tmp_path):
    file = fitted[0]
    lead = drafted(tmp_path, [file], by_anomaly, AnomalySettings(), 0).findings[0]
    assert (lead.strength, lead.representative.record) == ("low", len(FLOWS))
    assert any(
        remark.startswith("Its value for packets sent is 64,288 packets,")
        for remark in lead.remarks
    )
    expected, own = (lead.measurements[at].value for at in (2, 1))
    assert sum(lead.plot.y) == pytest.approx(expected - own)


def test_flows_that_are_all_alike_give_no_lead(tmp_path):
    file = flow_file(tmp_path / "flows.parquet", [flow(t) for t in range(200)])
    assert drafted(tmp_path, [file], by_anomaly, AnomalySettings(), 0).findings == []
