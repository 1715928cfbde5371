"""Synthetic rows from real ones, by any generator."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from forensic_ids.flows.rows import Integers, Rows
from forensic_ids.progress import Progress, no_progress
from forensic_ids.synthesis import copula_tree
from forensic_ids.synthesis.account import ClassAccount, SynthesisAccount
from forensic_ids.synthesis.quotas import fitted_rows, resolve
from forensic_ids.synthesis.settings import SynthesisSettings, copies_real_rows, libraries

__all__ = ["Synthetic", "generate", "libraries", "synthesize"]


@dataclass(frozen=True)
class Synthetic:
    rows: Rows
    account: SynthesisAccount


def synthesize(
    train: Rows, settings: SynthesisSettings, seed: int, progress: Progress = no_progress
) -> Synthetic:
    name = settings.synthesizer
    quotas, counts = resolve(train.class_counts(), settings)
    fitted = fitted_rows(train, quotas, seed)
    rows = generate(name, fitted, counts, settings, seed, progress)
    classes = [
        ClassAccount(label, int(seen), int(made), settings.cell_rows)
        for label, seen, made in zip(
            train.layout.class_names, fitted.class_counts(), counts, strict=True
        )
    ]
    return Synthetic(
        rows,
        SynthesisAccount(name, seed, quotas, classes, [], [], copies_real_rows(name), "cpu", None),
    )


def generate(
    name: str,
    train: Rows,
    counts: Integers,
    settings: SynthesisSettings,
    seed: int,
    progress: Progress = no_progress,
) -> Rows:
    with threadpool_limits(1, "blas"):
        made = [
            copula_tree.draw(train, number, count, settings.cell_rows, seed)
            for number, count in enumerate(counts)
            if count
        ]
    progress(1)
    return Rows(np.concatenate(made), np.repeat(np.arange(len(counts)), counts), train.layout)
