import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.synthesis import settings as settings_module
from forensic_ids.synthesis.arrays import row_keys
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.settings import NEED_SDV_EXTRA, SYNTHESIZERS, SynthesisSettings
from forensic_ids.synthesis.synthesize import generate, synthesize
from tests.synthesis.flows import flows

needs_sdv = [pytest.mark.sdv, pytest.mark.skipif(not find_spec("sdv"), reason="no sdv extra")]
EVERY = [pytest.param(n, marks=needs_sdv if n in NEED_SDV_EXTRA else []) for n in SYNTHESIZERS]
BRIEF = SynthesisSettings(epochs=2)


def narrow(counts):
    rows = flows(counts)
    layout = replace(rows.layout, features=rows.layout.features[:4])
    return replace(rows, values=rows.values[:, :4], layout=layout)


@pytest.mark.parametrize("name", EVERY)
def test_each_generator_fills_its_quotas_with_valid_seeded_rows(name):
    train, shares = narrow((80, 40, 1)), []
    counts = np.array([50, 20, 1 if name == "random-under" else 6])
    made = generate(name, train, counts, BRIEF, 1, shares.append)
    assert made.class_counts().tolist() == counts.tolist()
    assert set(made.values[:, 0]) <= {0, 1, 3}
    assert (made.values % 1 == 0).all()
    assert (made.values >= train.values.min(axis=0)).all()
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    assert (generate(name, train, counts, BRIEF, 1).values == made.values).all()
    assert (generate(name, train, counts, BRIEF, 2).values != made.values).any()


@pytest.mark.parametrize("name", EVERY)
def test_each_generator_can_grow_one_class_alone(name):
    made = generate(name, narrow((80, 40, 0)), np.array([0, 30, 0]), BRIEF, 0)
    assert made.class_counts().tolist() == [0, 30, 0]


@pytest.mark.parametrize("name", ["cluster", "smote", "adasyn", "random-over", "random-under"])
def test_generators_built_on_single_real_rows_never_leave(name, train, held_out):
    result = synthesize(train, SynthesisSettings(name), 0)
    privacy = audit_privacy(train, held_out, result.rows, result.account, 0)
    assert not privacy.passed
    assert [each.refusal for each in privacy.classes] == ["copies"] * 3
    assert (~result.rows.is_attack).mean() == pytest.approx(0.6, abs=0.01)


def test_smote_interpolates_and_undersampling_repeats_nothing(train):
    counts = np.array([0, 600, 0])
    smote, under = (generate(n, train, counts, BRIEF, 0) for n in ("smote", "random-under"))
    assert np.isin(row_keys(smote.values), row_keys(train.values)).mean() < 0.05
    assert len(np.intersect1d(row_keys(under.values), row_keys(train.values))) == 600


def test_a_class_with_no_rows_cannot_be_made():
    with pytest.raises(UsageError, match="upload"):
        generate("copula-tree", flows((5, 5, 0)), np.array([1, 1, 1]), BRIEF, 0)


@pytest.mark.parametrize("name", NEED_SDV_EXTRA)
def test_without_the_extra_the_error_names_the_install_command(name, train, monkeypatch):
    monkeypatch.setattr(settings_module, "find_spec", lambda module: None)
    with pytest.raises(NotPossibleError, match=r"pip install '\.\[sdv\]'"):
        synthesize(train, SynthesisSettings(name), 0)


def test_rows_recorded_on_another_device_are_not_remade():
    settings_module.require_device("copula-tree", "cpu")
    with pytest.raises(NotPossibleError, match="run on cuda, and would run on cpu"):
        settings_module.require_device("copula-tree", "cuda")


@pytest.mark.parametrize("name", [pytest.param("cgan", marks=needs_sdv)])
def test_the_gan_learns_where_its_class_lies(name):
    train = narrow((300, 0, 256))

    def error(epochs):
        made = generate(name, train, np.array([0, 0, 500]), SynthesisSettings(epochs=epochs), 0)
        return abs(made.values[:, 3].mean() - train.values[train.classes == 2, 3].mean())

    assert error(150) < error(1) / 2


@pytest.mark.parametrize("name", [pytest.param("ctgan", marks=needs_sdv)])
def test_sdv_prints_nothing_and_writes_no_file(name, tmp_path):
    script = f"""
from forensic_ids.synthesis.synthesize import SynthesisSettings, synthesize
from tests.synthesis.test_generators import narrow
synthesize(narrow((600, 40, 20)), SynthesisSettings("{name}", 60, 20, epochs=1), 0)
"""
    folders = {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | folders | {"PYTHONPATH": os.pathsep.join(sys.path)},
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
