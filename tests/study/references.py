"""Simulated references whose right answers are known, and a study small enough for a test."""

import numpy as np
import pandas as pd

from forensic_ids import Case
from forensic_ids.flows.rows import Layout, Rows
from tests.commands import new_case

# Twin is drawn as Flood is. Quiet differs from benign only where no other attack does.
CENTRES = {
    "benign": (0, 0, 0),
    "Flood": (4, 0, 0),
    "Twin": (4, 0, 0),
    "Quiet": (0, 4, 0),
    "Odd": (4, 4, 0),
}
SMALL = {
    "folds": 2,
    "repeats": 1,
    "classifiers": [],
    "generators": [],
    "ratios": [100],
    "baselines": [],
    "grow_to": 30,
    "sample_counts": [],
}


def table(mix, seed=0, start=None):
    """With `start`, the rows come a second apart, in random order."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(list(mix), list(mix.values())))
    values = random.lognormal(3 + np.array([CENTRES[label] for label in labels]), 0.3).round(3)
    made = pd.DataFrame(values, columns=["Wait", "Bulk", "Noise"]).assign(Label=labels)
    if start:
        times = pd.date_range(start, periods=len(made), freq="s")
        made.insert(0, "Timestamp", times.strftime("%Y-%m-%dT%H:%M:%SZ"))
    return made


def rows(mix, seed=0):
    made, names = table(mix, seed), list(mix)
    classes = np.array([names.index(label) for label in made.pop("Label")])
    return Rows(made.to_numpy(copy=True), classes, Layout(list(made.columns), names, {}))


def case_with(folder, *tables, **settings):
    paths = [folder / f"reference-{number}.csv" for number in range(len(tables))]
    for path, each in zip(paths, tables, strict=True):
        each.to_csv(path, index=False)
    case = Case(new_case(folder / "case", *paths))
    resize(case, **settings)
    return case


def resize(case, **settings):
    lines = [f"{key} = {value!r}" for key, value in (SMALL | settings).items()]
    (case.folder / "case.toml").write_text(
        "\n".join(["[detector]", "trees = 30", "[validation]", *lines])
    )
