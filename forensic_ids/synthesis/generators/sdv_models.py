"""CTGAN, TVAE and the Gaussian copula, through SDV."""

import contextlib
import io
import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd

from forensic_ids.flows.rows import Floats, Integers, Rows
from forensic_ids.progress import Progress, parts_of
from forensic_ids.synthesis.arrays import category_columns, whole_columns
from forensic_ids.synthesis.torch_runs import seeded

# On import SDV writes a logging file into the user's data folder, unless it cannot.
with mock.patch("platformdirs.user_data_dir", return_value=os.devnull):
    from sdv import single_table
    from sdv.metadata import Metadata

_TABLE, _CLASS = "flows", "class"
_SMALL_CLASS = 5_000
_FEWEST_ROWS = 10
_BATCH = 20_000
_DRAWS_PER_ROW_WANTED = 10


def draw_sdv(
    name: str, train: Rows, counts: Integers, epochs: int, seed: int, progress: Progress
) -> list[Floats]:
    """One model learns all classes, with the class as a column, and is sampled to the quotas.

    A class that it draws too seldom gets a model of its own, as every small one does in `cttgan`.
    """
    real = train.class_counts()
    together = real >= _SMALL_CLASS if name == "cttgan" else real > 0
    made = [train.values[:0]] * len(counts)
    jointly = real[together].sum() if counts[together].any() else 0
    first, second = parts_of(progress, [jointly, real[~together & (counts > 0)].sum()])
    quiet = contextlib.redirect_stdout(io.StringIO())
    with seeded(seed), joblib.parallel_config("sequential"), quiet:
        if jointly:
            model = _fit(name, train.take(together[train.classes]), epochs, seed, first)
            made = _sample(model, counts * together)
        missing = counts - [len(values) for values in made]
        short = np.flatnonzero(missing)
        for number, report in zip(short, parts_of(second, real[short]), strict=True):
            model = _fit(name, train.take(train.classes == number), epochs, seed, report)
            more = _sample(model, missing * (np.arange(len(counts)) == number))[number]
            made[number] = np.concatenate([made[number], more])
    whole = whole_columns(train.values)
    return [np.where(whole, np.rint(values), values) for values in made]


def _fit(name: str, rows: Rows, epochs: int, seed: int, progress: Progress) -> Any:
    rows = rows.take(np.arange(max(len(rows), _FEWEST_ROWS)) % len(rows))
    frame = pd.DataFrame(rows.values).add_prefix("c").assign(**{_CLASS: rows.classes})
    coded = [*category_columns(rows.layout), True]
    columns = {
        column: {"sdtype": "categorical" if is_coded else "numerical"}
        for column, is_coded in zip(frame.columns, coded, strict=True)
    }
    metadata = Metadata.load_from_dict({"tables": {_TABLE: {"columns": columns}}})
    if name == "gaussian-copula":
        model = single_table.GaussianCopulaSynthesizer(metadata)
    elif name == "tvae":
        model = single_table.TVAESynthesizer(metadata, epochs=epochs)
    else:
        model = single_table.CTGANSynthesizer(metadata, epochs=epochs)

    def counted(steps: range, **_: object) -> Iterator[int]:
        for step in steps:
            yield step
            progress((step + 1) / len(steps))

    # The models have no callback; their progress bar is the only place that sees the epochs.
    module = import_module(f"ctgan.synthesizers.{'tvae' if name == 'tvae' else 'ctgan'}")
    with mock.patch.object(module, "tqdm", counted):
        model.fit({_TABLE: frame})
    model._set_random_state(seed % 2**32)  # or SDV samples with one fixed seed of its own
    progress(1)
    return model


def _sample(model: Any, counts: Integers) -> list[Floats]:
    """Up to `counts` rows of each class, within a bounded number of draws."""
    kept: list[list[Floats]] = [[] for _ in counts]
    missing = counts.copy()
    batch = int(np.clip(counts.sum(), 500, _BATCH))
    for _ in range(0, int(counts.sum()) * _DRAWS_PER_ROW_WANTED, batch):
        frame = model.sample(batch, _TABLE)[_TABLE]
        classes = frame.pop(_CLASS).to_numpy(np.int64)
        values = frame.to_numpy(np.float64)
        for number, parts in enumerate(kept):
            parts.append(values[classes == number][: missing[number]])
            missing[number] -= len(parts[-1])
        if not missing.any():
            break
    return [np.concatenate(parts) for parts in kept]
