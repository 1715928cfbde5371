"""Synthetic rows from real ones, by any generator."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from forensic_ids.errors import UsageError
from forensic_ids.flows.rows import Floats, Integers, Rows
from forensic_ids.progress import Progress, no_progress
from forensic_ids.synthesis.quotas import fitted_rows, resolve
from forensic_ids.synthesis.records import ClassAccount, CoarseningTry, SynthesisAccount
from forensic_ids.synthesis.settings import (
    COPULA_TREE,
    RESAMPLERS,
    SynthesisSettings,
    copies_real_rows,
    device,
    epochs_of,
    require,
)

_THREADS = 2


@dataclass(frozen=True)
class Synthetic:
    rows: Rows
    account: SynthesisAccount


@dataclass(frozen=True)
class _Drawn:
    """The rows of each class, and the details that only `copula-tree` reports."""

    values: list[Floats]
    cell_rows: dict[int, int] = field(default_factory=dict)
    tries: list[CoarseningTry] = field(default_factory=list)
    identities: list[str] = field(default_factory=list)


def synthesize(
    train: Rows, settings: SynthesisSettings, seed: int, progress: Progress = no_progress
) -> Synthetic:
    """Rows of every class, under the quotas."""
    name = settings.synthesizer
    quotas, counts = resolve(train.class_counts(), settings)
    fitted = fitted_rows(train, quotas, seed)
    drawn = _draw(name, fitted, counts, settings, seed, progress)
    rows = _as_rows(drawn, train)
    seen, made = fitted.class_counts(), rows.class_counts()
    classes = [
        ClassAccount(label, int(seen[number]), int(made[number]), drawn.cell_rows.get(number))
        for number, label in enumerate(train.layout.class_names)
    ]
    account = SynthesisAccount(
        name,
        seed,
        quotas,
        classes,
        drawn.tries,
        drawn.identities,
        copies_real_rows(name),
        device(name),
        epochs_of(name, settings),
    )
    return Synthetic(rows, account)


def generate(
    name: str,
    train: Rows,
    counts: Integers,
    settings: SynthesisSettings,
    seed: int,
    progress: Progress = no_progress,
) -> Rows:
    """`counts` rows of each class. `random-under` gives no more than the class has."""
    return _as_rows(_draw(name, train, np.asarray(counts), settings, seed, progress), train)


def _as_rows(drawn: _Drawn, train: Rows) -> Rows:
    classes = np.repeat(np.arange(len(drawn.values)), [len(part) for part in drawn.values])
    return Rows(np.concatenate(drawn.values), classes, train.layout)


def _draw(
    name: str,
    train: Rows,
    counts: Integers,
    settings: SynthesisSettings,
    seed: int,
    progress: Progress,
) -> _Drawn:
    require(name)
    for number in np.flatnonzero((counts > 0) & (train.class_counts() == 0)):
        label = train.layout.class_names[number]
        raise UsageError(
            f"No synthetic rows of the class {label} can be made, since it has no training row."
        )
    if not counts.any():
        return _Drawn([train.values[:0]] * len(counts))
    if name == COPULA_TREE:
        return _draw_copula_tree(train, counts, settings, seed, progress)
    if name == "cluster":
        from forensic_ids.synthesis.generators.cluster import draw_clustered

        return _Drawn(draw_clustered(train, counts, seed, progress))
    if name in RESAMPLERS:
        from forensic_ids.synthesis.generators.resampling import draw_resampled

        return _Drawn(draw_resampled(name, train, counts, seed, progress))
    epochs = epochs_of(name, settings) or 0
    if name == "cgan":
        from forensic_ids.synthesis.generators.cgan import draw_cgan

        return _Drawn(draw_cgan(train, counts, epochs, seed, progress))
    from forensic_ids.synthesis.generators.sdv_models import draw_sdv

    return _Drawn(draw_sdv(name, train, counts, epochs, seed, progress))


def _draw_copula_tree(
    train: Rows, counts: Integers, settings: SynthesisSettings, seed: int, progress: Progress
) -> _Drawn:
    from forensic_ids.synthesis.generators.coarsening import coarsen
    from forensic_ids.synthesis.generators.copula_tree import (
        automatic_cell_rows,
        draw_class,
        fit_shared,
    )

    tree = fit_shared(train, seed)
    start = settings.cell_rows or automatic_cell_rows(train)

    def one_class(number: int) -> tuple[Floats, int, list[CoarseningTry]]:
        count = int(counts[number])
        size, tries = coarsen(tree, train, number, count, start, settings.coarsening_tries, seed)
        real, random = train.values[train.classes == number], np.random.default_rng([seed, number])
        return draw_class(tree, real, number > 0, count, size, random), size, tries

    identities = [rule.text for rule in tree.rules]
    drawn = _Drawn([train.values[:0]] * len(counts), identities=identities)
    wanted = np.flatnonzero(counts).tolist()
    # The matrices are too small for BLAS's own threads to pay, so classes run side by side.
    # Where BLAS had one thread already, the other cores have work, and a second only slows it.
    with (
        threadpool_limits(1, "blas") as limits,
        ThreadPoolExecutor(min(limits.get_original_num_threads()["blas"] or 1, _THREADS)) as pool,
    ):
        for number, (values, size, tries) in zip(wanted, pool.map(one_class, wanted), strict=True):
            drawn.values[number], drawn.cell_rows[number] = values, size
            drawn.tries.extend(tries)
            progress(float(counts[: number + 1].sum() / counts.sum()))
    return drawn
