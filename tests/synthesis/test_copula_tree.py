import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.synthesis.audit.fidelity import measure_fidelity
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.constraints.identities import find_identities
from forensic_ids.synthesis.generators.cells import cut_into_cells
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize
from tests.synthesis.flows import flows, named, table

UNCOARSENED = SynthesisSettings(coarsening_tries=0)


def made_from(rows):
    return named(synthesize(rows, UNCOARSENED, 0).rows)


def test_a_detector_learns_as_well_from_synthetic_rows(train, held_out, synthetic):
    def accuracy(rows):
        model = xgboost.XGBClassifier(n_estimators=30, n_jobs=1).fit(rows.values, rows.classes)
        return model.score(held_out.values, held_out.classes)

    assert accuracy(synthetic.rows) >= accuracy(train) - 0.01


def test_each_feature_is_closer_than_in_a_fresh_sample(train, synthetic):
    fresh = measure_fidelity(train, flows(seed=2)).mean_ks
    assert measure_fidelity(train, synthetic.rows).mean_ks < fresh


def test_drawn_flows_obey_their_arithmetic(synthetic):
    made = named(synthetic.rows)
    packets = made["fwd_packets"] + made["bwd_packets"]
    volume = made["fwd_payload_bytes"] + made["bwd_payload_bytes"]
    close = np.testing.assert_allclose
    close(made["fwd_payload_mean"] * made["fwd_packets"], made["fwd_payload_bytes"], 1e-5)
    close(made["gap_mean"] * (packets - 1), made["duration"], 1e-5)
    close(made["payload_bytes_per_s"] * made["duration"] / 1e6, volume, 1e-5)
    for series in ("fwd_payload", "bwd_payload", "gap"):
        assert (made[f"{series}_min"] <= made[f"{series}_mean"]).all()
        assert (made[f"{series}_mean"] <= made[f"{series}_max"]).all()
    single = made["fwd_packets"] == 1
    assert single.any()
    assert (made["fwd_payload_std"][single] == 0).all()


@pytest.mark.parametrize("udp", [30, 300])
def test_the_largest_cells_invent_no_protocol_and_keep_common_ones_apart(udp):
    random = np.random.default_rng(0)
    is_tcp = np.arange(600) >= udp
    packets = random.integers(1, 900, 600)
    acks = is_tcp * random.integers(1, packets + 1)
    rows = table(protocol=np.where(is_tcp, 6, 17), packets=packets, ack_packets=acks)
    made = named(synthesize(rows, SynthesisSettings(cell_rows=2000, coarsening_tries=0), 0).rows)
    assert set(made["protocol"]) == {6, 17}
    assert udp == 30 or set(made["ack_packets"][made["protocol"] == 17]) == {0}


def test_no_category_or_fraction_of_a_packet_is_invented(synthetic):
    made = named(synthetic.rows)
    assert set(made["service"][synthetic.rows.classes == 0]) == {0, 3}
    assert (made["fwd_packets"] % 1 == 0).all()
    assert synthetic.rows.values.min() >= 0


def test_arithmetic_is_discovered_among_unknown_columns():
    count, total, other = np.random.default_rng(0).integers(1, [50, 9000, 9000], (600, 3)).T
    rows = table(n=count, t=total, u=other, mean=total / count, both=total + other, twin=other)
    made = made_from(rows)
    np.testing.assert_allclose(made["mean"], made["t"] / made["n"], 1e-5)
    assert (made["both"] == made["t"] + made["u"]).all()
    assert (made["twin"] == made["u"]).all()


def test_a_known_identity_that_the_rows_break_is_not_claimed():
    packets, volume, mean = np.random.default_rng(0).integers(1, 900, (3, 400))
    rows = table(fwd_packets=packets, fwd_payload_bytes=volume, fwd_payload_mean=mean)
    assert not [rule.text for rule in find_identities(rows) if "fwd_payload_mean" in rule.text]


def test_a_rare_kind_of_flow_that_breaks_a_rule_survives():
    random = np.random.default_rng(0)
    lone = np.arange(4000) < 40
    rows = table(
        lone.astype(int),
        fwd_packets=np.where(lone, 1, random.integers(2, 30, 4000)),
        bwd_packets=np.where(lone, 0, random.integers(1, 30, 4000)),
    )
    result = synthesize(rows, UNCOARSENED, 0)
    assert "bwd_packets >= 2 - fwd_packets" in result.account.identities
    assert (result.rows.values[result.rows.is_attack] == [1, 0]).all()


def test_values_that_a_spreadsheet_shortened_are_shortened_alike():
    random = np.random.default_rng(0)
    duration = random.integers(20_000_000, 90_000_000, 600)
    packets = np.ones(600)
    rows = table(
        duration=duration, fwd_packets=packets, bwd_packets=packets, gap_max=duration.round(-5)
    )
    made = made_from(rows)
    assert (made["gap_max"] % 1e5 == 0).all()
    np.testing.assert_allclose(made["gap_max"], made["duration"], 0.01)


def test_a_lone_extreme_does_not_show():
    size = np.random.default_rng(0).normal(100, 10, 600)
    size[7] = 1e9
    assert made_from(table(size=size, other=np.arange(600) % 7))["size"].max() < 200


def test_cells_too_small_are_coarsened_until_the_audit_passes(train, held_out):
    def audited(tries):
        result = synthesize(train, SynthesisSettings(cell_rows=12, coarsening_tries=tries), 0)
        return result.account, audit_privacy(train, held_out, result.rows, result.account, 0)

    assert not audited(0)[1].passed
    account, privacy = audited(6)
    benign = [attempt for attempt in account.tries if attempt.class_name == "benign"]
    assert privacy.passed
    assert [(attempt.cell_rows, attempt.passed) for attempt in benign[:2]] == [
        (12, False),
        (18, False),
    ]
    assert account.classes[0].cell_rows >= benign[-1].cell_rows > 18


@pytest.mark.parametrize("counts", [(1, 1, 0), (2, 1, 3), (40, 9, 1)])
def test_tiny_references_give_finite_rows_of_each_class(counts):
    rows = synthesize(flows(counts), SynthesisSettings(), 0).rows
    assert np.isfinite(rows.values).all()
    assert ((rows.class_counts() > 0) == (np.array(counts) > 0)).all()


def test_repeated_rows_keep_their_weight():
    size = np.where(np.arange(1000) < 600, 5, np.arange(1000))
    assert (made_from(table(size=size, flag=size % 3))["size"] == 5).mean() == pytest.approx(
        0.6, abs=0.02
    )


@given(st.integers(1, 700), st.integers(1, 80), st.sampled_from([1, 2, 4000]))
def test_cells_divide_the_rows_and_none_is_too_small(count, mean_rows, levels):
    points = np.random.default_rng(count).integers(levels, size=(count, 4)).astype(float)
    cells = cut_into_cells(points, mean_rows, lambda cells: [1.0] * len(cells))
    assert sorted(np.concatenate(cells)) == list(range(count))
    assert min(map(len, cells)) >= min(count, max(2, mean_rows // 5), 25)


@pytest.mark.slow
def test_rows_and_audit_depend_on_the_seed_and_not_on_threads_or_blas_kernel():
    script = """
import hashlib, sys
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.synthesize import SynthesisSettings, synthesize
from tests.synthesis.flows import flows
train, seed = flows((500, 200, 100)), int(sys.argv[1])
made = synthesize(train, SynthesisSettings(), seed)
print(hashlib.sha256(made.rows.values.tobytes()).hexdigest(), made.account)
print(audit_privacy(train, flows((100, 50, 20), 1), made.rows, made.account, seed))
"""

    def run(seed, threads, **more):
        limits = {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **more}
        limits["OMP_WAIT_POLICY"] = "passive"
        command = [sys.executable, "-c", script, seed]
        root = Path(__file__).parents[2]
        return subprocess.check_output(command, env=os.environ | limits, cwd=root)

    first = run("1", "1")
    assert first == run("1", "2", OPENBLAS_CORETYPE="Nehalem")
    assert first[:64] != run("2", "1")[:64]
