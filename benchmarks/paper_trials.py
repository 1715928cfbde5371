"""The papers' experiments, on the real data sets. `benchmarks.papers` makes a table of them."""

import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest
from threadpoolctl import threadpool_limits

from benchmarks.measure import SHARED
from forensic_ids.flows.rows import Layout, Rows
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.model.features import equal_groups
from forensic_ids.model.reference import LabelledFlows, prepare_reference
from forensic_ids.model.settings import DetectorSettings, ReferenceSettings
from forensic_ids.model.splitting import held_out
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.study.classifiers import fit_classifier
from forensic_ids.study.generator_trial import try_generator
from forensic_ids.study.growth import grow_rare_classes, treated
from forensic_ids.study.metrics import accuracy, count_classes, f1_macro, mean
from forensic_ids.study.records import COMMON_CLASS_ROWS, Treatment
from forensic_ids.study.scenarios import detector_runs
from forensic_ids.study.splits import Split, first_copies, fold_split, unseen_test_rows
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.synthesis.audit.fidelity import measure_fidelity
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.constraints.identities import find_identities, obeys_all
from forensic_ids.synthesis.quotas import mixed, thinned
from forensic_ids.synthesis.settings import COPULA_TREE, SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize

DATA_SETS = {
    "CICIDS2017": ("cicids2017/*.csv.gz",),
    "UNSW-NB15": ("unsw-nb15.csv.gz",),
    "Kitsune": ("kitsune/arp_mitm.csv.gz", "kitsune/os_scan.csv.gz", "kitsune/video_*.csv.gz"),
    "NF-BoT-IoT-v2": ("nf-bot-iot-v2.csv.gz",),
}
FOLDS, SEED = 5, 0
GENERATOR_ROWS = 5_000
GROWN = ("Bot", "Web Attack - Brute Force")
_FOUR_SMALLEST = ("Web Attack - XSS", "Infiltration", "Web Attack - SQL Injection", "Heartbleed")
_SIZE_AND_TIME = (
    *("duration", "fwd_packets", "bwd_packets", "fwd_payload_bytes", "bwd_payload_bytes"),
    *("fwd_payload_max", "bwd_payload_max"),
)
_DEFAULT = SynthesisSettings()


@cache
def reference(name: str) -> Rows:
    """The rows as `fids analyze` prepares them, each side in the order of its records."""
    paths = [path for it in DATA_SETS[name] for path in sorted((SHARED / "data").glob(it))]
    if not paths:
        raise SystemExit(f"There is no {name} under {SHARED / 'data'}. Set FIDS_DATA.")
    with tempfile.TemporaryDirectory() as folder:
        sources = []
        for path in paths:
            (flows := Path(folder, path.name, "flows.parquet")).parent.mkdir()
            summary = read_exhibit(path, flows.parent, ReadOptions(), Path(folder))
            sources.append(LabelledFlows(path.name, flows, summary))
        keys = [feature.key for feature in sources[0].summary.features]
        prepared = prepare_reference(sources, keys, ReferenceSettings(), SEED)
    rows, records = prepared.train.joined(prepared.test), prepared.origins["record"].to_numpy()
    return rows.take(np.lexsort((records, np.arange(len(rows)) >= len(prepared.train))))


def pipeline(name: str) -> dict:
    """Vela and Pellicer's three scenarios, with fidelity and leakage, for each fold."""
    rows = reference(name)
    common = np.flatnonzero(rows.class_counts() >= COMMON_CLASS_ROWS)
    folds = [_pipeline_fold(fold_split(rows, FOLDS, it, SEED), common) for it in range(FOLDS)]
    return {"rows": first_copies(rows).sum(), "features": len(rows.layout.features), "folds": folds}


def _pipeline_fold(split: Split, common: np.ndarray) -> dict:
    train, test = split.train, split.test
    made = synthesize(train, _DEFAULT, SEED)
    sets = {"real": train, "synthetic": made.rows, "mixed": mixed(train, made.rows, SEED)}
    with single_threaded_fits() as pool:
        started = {
            name: pool.submit(detector_runs, name, rows, test, DetectorSettings(), SEED)
            for name, rows in sets.items()
        }
        runs = {name: future.result() for name, future in started.items()}
    fidelity = measure_fidelity(train, made.rows)
    privacy = audit_privacy(train, test, made.rows, made.account, SEED)
    groups = equal_groups(np.concatenate([made.rows.values, train.values, test.values]))
    identities = find_identities(train)
    return {
        **{name: f1_macro(own[0].tallies) for name, own in runs.items()},
        **{
            f"{name} multi-class": f1_macro(own[1].tallies[at] for at in common)
            for name, own in runs.items()
            if len(own) > 1
        },
        "mean_ks": fidelity.mean_ks,
        "class_ks": {it.name: it.mean_ks for it in fidelity.classes if it.real_rows >= 1000},
        "membership": privacy.membership_auc,
        "refused": not privacy.passed,
        "equal": np.isin(groups[: len(made.rows)], groups[len(made.rows) :]).mean(),
        "identities": len(identities),
        "obeying": obeys_all(identities, made.rows.values).mean(),
        "real_obeying": obeys_all(identities, test.values).mean(),
    }


def cttgan() -> dict:
    """Without the four smallest classes, hold out 500 rows of two more, and grow those to 5,000."""
    rows = reference("CICIDS2017")
    names = rows.layout.class_names
    rows = rows.take(~np.isin(rows.classes, [names.index(name) for name in _FOUR_SMALLEST]))
    is_test, small = held_out(rows, 0.2, SEED), [names.index(name) for name in GROWN]
    for number in small:
        members = np.flatnonzero(rows.classes == number)
        is_test[members] = np.random.default_rng(SEED).permutation(len(members)) < 500
    split = Split.of(rows.take(~is_test), rows.take(unseen_test_rows(rows, is_test)))
    methods = (COPULA_TREE, "random-over")
    treatments = [Treatment(), *(Treatment(method, count=5_000) for method in methods)]
    versions = list(treated(split.train, small, treatments, _DEFAULT, SEED))

    def measured(classifier: str, train: Rows) -> dict:
        scores = fit_classifier(classifier, train, SEED)(split.test.values)
        tallies = count_classes(split.test.classes, scores)
        return {names[at]: (tallies[at].recall, tallies[at].precision) for at in small}

    with single_threaded_fits() as pool:
        started = {
            f"{classifier}/{it.method or 'none'}": pool.submit(measured, classifier, train)
            for classifier in ("svm", "mlp", "knn", "xgboost")
            for it, train in zip(treatments, versions, strict=True)
        }
        return {name: future.result() for name, future in started.items()}


def cluster_paper() -> dict:
    """Seven features, and labels from an Isolation Forest that calls a tenth of the rows odd."""
    rows = reference("CICIDS2017")
    values = np.unique(rows.values[:, [*map(rows.layout.features.index, _SIZE_AND_TIME)]], axis=0)
    layout = Layout(list(_SIZE_AND_TIME), ["benign", "anomaly"], {})
    rows = Rows(values, np.zeros(len(values), np.int64), layout)
    is_test = held_out(rows, 0.2, SEED)
    forest = IsolationForest(contamination=0.1, random_state=SEED).fit(values[~is_test])
    rows = replace(rows, classes=(forest.predict(values) < 0).astype(np.int64))
    train, test = rows.take(~is_test), rows.take(is_test)
    sets = {"real": train}
    for name in (COPULA_TREE, "cluster"):
        sets[name] = synthesize(train, SynthesisSettings(name), SEED).rows
    return {
        name: accuracy(
            count_classes(test.classes, fit_classifier("xgboost", it, SEED)(test.values))
        )
        for name, it in sets.items()
    } | {"rows": len(rows), "always_normal": 1 - test.is_attack.mean()}


def minority() -> dict:
    """A random forest's recall of the classes under 100 rows, before and after they are doubled."""
    rows = reference("CICIDS2017")
    rare = np.flatnonzero(rows.class_counts() < COMMON_CLASS_ROWS).tolist()
    treatments = [Treatment(), *(Treatment(it, percent=100) for it in (COPULA_TREE, "smote"))]
    recalls = {it.method or "none": [] for it in treatments}
    for fold in range(FOLDS):
        split = fold_split(rows, FOLDS, fold, SEED)
        split = Split(thinned(split.train, 10_000, SEED), split.test)
        for run in grow_rare_classes(split, rare, treatments, _DEFAULT, "random-forest", SEED):
            recall = mean(run.tallies[at].recall for at in rare)
            recalls[run.treatment.method or "none"].append(recall)
    return {name: mean(each) for name, each in recalls.items()}


def generator(name: str) -> dict:
    """One generator, with its standard settings, on rows that are the same for all."""
    whole = fold_split(reference("UNSW-NB15"), FOLDS, 0, SEED)
    split = Split(thinned(whole.train, GENERATOR_ROWS, SEED), whole.test)
    made, seconds = _timed(name, split.train)
    return {**vars(try_generator(split, made, DetectorSettings(), SEED)), "seconds": seconds}


def speed(name: str) -> dict:
    train = fold_split(reference("CICIDS2017"), FOLDS, 0, SEED).train
    return {"rows": len(train), "seconds": _timed(name, train)[1]}


def _timed(name: str, train: Rows) -> tuple:
    """CPU seconds to fit and sample on one thread, once a small run has loaded the libraries."""
    two_classes = thinned(train.take(train.classes < 2), 100, SEED)
    synthesize(two_classes, SynthesisSettings(name, epochs=1), SEED)
    with threadpool_limits(1):
        began = time.process_time()
        made = synthesize(train, SynthesisSettings(name), SEED)
        return made, time.process_time() - began
