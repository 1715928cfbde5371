"""The detector on rows unlike its training: a new attack, a later time, another exhibit."""

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Rows
from forensic_ids.model.records import FLAG_ABOVE, Rate
from forensic_ids.model.reference import FEWEST_DISTINCT_ROWS
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.model.splitting import held_out
from forensic_ids.study.records import LATEST_SHARE, Errors, Shift
from forensic_ids.study.splits import Split, unseen_test_rows
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.study.trees import attack_scores
from forensic_ids.synthesis.quotas import thinned
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize

_HELD_OUT_SHARE = 0.2


def of_class(rows: Rows, number: int, seed: int) -> Flags:
    """The whole class, and a part of the benign rows on which to count false alarms."""
    return np.where(rows.is_attack, rows.classes == number, held_out(rows, _HELD_OUT_SHARE, seed))


def of_exhibit(origins: pa.Table, exhibit: str) -> Flags:
    return np.asarray(origins["evidence"].to_numpy() == exhibit)


def latest(rows: Rows, origins: pa.Table) -> tuple[Rows, Flags]:
    """The rows that have a time, and which of them lie after the cut."""
    clock = origins["clock"].drop_null().cast(pa.int64()).to_numpy()
    is_late = clock > np.quantile(clock, 1 - LATEST_SHARE, method="lower")
    return rows.take(origins["clock"].is_valid().to_numpy()), is_late


def obstacle(rows: Rows, is_test: Flags) -> str | None:
    """Why the detector cannot be trained without these rows and tested on them, if so."""
    attacks = int(rows.is_attack[~is_test].sum())
    for side, left in (("attack", attacks), ("benign", int((~is_test).sum()) - attacks)):
        if left < FEWEST_DISTINCT_ROWS:
            return f"fewer than {FEWEST_DISTINCT_ROWS} {side} rows would be left to train on"
    if not unseen_test_rows(rows, is_test).any():
        return "no distinct row would be left to test on"
    return None


def measure_shift(
    subject: str,
    rows: Rows,
    is_test: Flags,
    max_rows: int,
    synthesis: SynthesisSettings,
    detector: DetectorSettings,
    seed: int,
) -> Shift:
    kept = thinned(rows.take(~is_test), max_rows, seed)
    split = Split.of(kept, rows.take(unseen_test_rows(rows, is_test)))
    test, unknown = split.test, split.train.class_counts() == 0
    is_new = unknown[test.classes]

    def errors(train: Rows) -> Errors:
        flagged = attack_scores(train, test, detector) > FLAG_ABOVE
        wrong = flagged != test.is_attack
        groups = (~test.is_attack, test.is_attack & ~is_new, is_new)
        return Errors(*(Rate.of(wrong[group].sum(), group.sum()) for group in groups))

    with single_threaded_fits() as pool:
        real = pool.submit(errors, split.train)
        synthetic = errors(synthesize(split.train, synthesis, seed).rows)
        new = [rows.layout.class_names[number] for number in np.unique(test.classes[is_new])]
        sizes = (len(split.train), int(split.train.is_attack.sum()), len(test))
        return Shift(subject, *sizes, new, real.result(), synthetic)
