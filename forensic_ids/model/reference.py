"""From labelled flow tables to training rows and held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.catalogue import is_known
from forensic_ids.flows.rows import Floats, Integers, Layout, Rows
from forensic_ids.flows.summary import LeftOut, ReadSummary, SourceFeature
from forensic_ids.flows.table import BENIGN, feature_column
from forensic_ids.model import features as matrix
from forensic_ids.model.leaks import leak_reason
from forensic_ids.model.records import BenignRange, ClassRows, Reference
from forensic_ids.model.settings import ReferenceSettings
from forensic_ids.model.splitting import held_out

FEWEST_DISTINCT_ROWS = 10
_RARE_CLASS_SHARE_OF_CAP = 0.01
_DOMINANT_COPIES, _DOMINANT_SHARE = 20, 0.05


@dataclass(frozen=True)
class LabelledFlows:
    """`marks` holds the examiner's labels, which outrank the file's own."""

    exhibit: str
    flows: Path
    summary: ReadSummary
    own_labels: bool = True
    marks: Path | None = None


@dataclass(frozen=True)
class Prepared:
    """Missing values are still NaN: fill them with `account.medians`.

    `origins` has the exhibit, record and clock of each training row, then of each held-out row.
    """

    train: Rows
    test: Rows
    origins: pa.Table
    account: Reference


def prepare_reference(
    sources: Sequence[LabelledFlows], keys: Sequence[str], settings: ReferenceSettings, seed: int
) -> Prepared:
    names, labels = _classes(sources)
    labelled = sum(np.bincount(part + 1, minlength=len(names) + 1)[1:] for part in labels)
    chosen = _sample(labels, np.asarray(labelled), settings.max_rows, seed)
    wanted = ["record", "clock", *matrix.columns_of(keys)]
    table = pa.concat_tables(
        matrix.gather(source.flows, wanted, at) for source, at in zip(sources, chosen, strict=True)
    )
    classes = np.concatenate([part[at] for part, at in zip(labels, chosen, strict=True)])
    source_of = np.repeat(np.arange(len(sources)), [len(at) for at in chosen])
    spelled = {feature.key: feature for feature in sources[0].summary.features}
    everything = _rows(table, [spelled[key] for key in keys], classes.astype(np.int64), names)
    sampled, left_out = _without_leaks(everything, source_of, spelled, settings)

    pairs = matrix.equal_groups(sampled.values) * len(names) + sampled.classes
    _, first, copies = np.unique(pairs, return_index=True, return_counts=True)
    distinct = sampled.take(first)
    _require_both_sides(distinct)
    # A flood can be one row many thousand times over. Counted once, or held out, it is not learned.
    least = np.maximum(_DOMINANT_COPIES, _DOMINANT_SHARE * sampled.class_counts())
    dominant = copies >= least[distinct.classes]
    groups = pairs[first] // len(names)
    is_test = held_out(distinct, settings.test_share, seed) & ~np.isin(groups, groups[dominant])
    repeats = np.where(dominant, np.sqrt(copies), 1).astype(np.int64)
    training = np.repeat(first[~is_test], repeats[~is_test])
    train, test = sampled.take(training), distinct.take(is_test)
    order = np.concatenate([training, first[is_test]])
    exhibits = [source.exhibit for source in sources]
    origins = table.select(["record", "clock"]).take(order)
    account = Reference(
        exhibits=exhibits,
        layout=train.layout,
        spellings=[spelled[key] for key in train.layout.features],
        left_out=left_out,
        classes=[
            ClassRows(name, *map(int, counts))
            for name, *counts in zip(
                names,
                np.asarray(labelled),
                sampled.class_counts(),
                distinct.take(~is_test).class_counts(),
                test.class_counts(),
                strict=True,
            )
        ],
        max_rows=settings.max_rows,
        dominant_rows=int(dominant.sum()),
        filled_cells=int(np.isnan(distinct.values).sum()),
        medians=matrix.medians_of(train.values),
        benign_ranges=[_benign_range(column) for column in train.values[~train.is_attack].T],
    )
    origins = origins.append_column("evidence", pa.array(exhibits).take(source_of[order]))
    return Prepared(train, test, origins, account)


def _classes(sources: Sequence[LabelledFlows]) -> tuple[list[str], list[Integers]]:
    """The class names, and each flow's class number, -1 where it is unlabelled."""
    numbers: dict[str, int] = {BENIGN: 0}

    def numbered(path: Path) -> Integers:
        parts = [np.empty(0, np.int32)]
        for _, batch in matrix.batches(path, ["label"]):
            coded = batch["label"].dictionary_encode()
            known = [numbers.setdefault(n, len(numbers)) for n in coded.dictionary.to_pylist()]
            parts.append(np.array([*known, -1], np.int32)[coded.indices.fill_null(-1).to_numpy()])
        return np.concatenate(parts)

    labels = []
    for source in sources:
        own = numbered(source.flows) if source.own_labels else np.full(source.summary.flows, -1)
        marks = numbered(source.marks) if source.marks else own
        labels.append(np.where(marks >= 0, marks, own))
    used = {int(number) for part in labels for number in np.unique(part)}
    names = [BENIGN, *sorted(name for name, number in numbers.items() if number in used - {0})]
    order = np.array([*(names.index(n) if n in names else -1 for n in numbers), -1])
    return names, [order[part] for part in labels]


def _sample(labels: list[Integers], counts: Integers, cap: int, seed: int) -> list[Integers]:
    """Positions to use in each source: all, or about `cap`, with rare classes kept whole."""
    rare = cap * _RARE_CLASS_SHARE_OF_CAP / np.maximum(counts, 1)
    rates = np.append(np.maximum(cap / counts.sum(), rare), 0).astype(np.float32)
    random = np.random.default_rng(seed)
    return [np.flatnonzero(random.random(len(part), np.float32) < rates[part]) for part in labels]


def _rows(
    table: pa.Table, features: list[SourceFeature], classes: Integers, names: list[str]
) -> Rows:
    categories = {
        feature.key: sorted(pc.unique(table[feature_column(feature.key)].fill_null("")).to_pylist())
        for feature in features
        if pa.types.is_string(table.schema.field(feature_column(feature.key)).type)
    }
    layout = Layout([feature.key for feature in features], names, categories)
    return Rows(matrix.encode(table, layout), classes, layout)


def is_unnamed_text(feature: SourceFeature, settings: ReferenceSettings) -> bool:
    """A model's categories go with it into every export, so only the examiner may admit these."""
    is_unknown_text = feature.categorical and not is_known(feature.key)
    return is_unknown_text and not _is_named(feature, settings.text_columns)


def _is_named(feature: SourceFeature, names: Sequence[str]) -> bool:
    own = (feature.key.casefold(), feature.column.casefold())
    return any(name.strip().casefold() in own for name in names)


def _without_leaks(
    rows: Rows, source_of: Integers, spelled: dict[str, SourceFeature], settings: ReferenceSettings
) -> tuple[Rows, list[LeftOut]]:
    kept, left_out = [], []
    for position, key in enumerate(rows.layout.features):
        values, column = rows.values[:, position], spelled[key].column
        reason = None
        if _is_named(spelled[key], settings.leave_out):
            reason = "left out in the settings"
        elif np.isnan(values).all():
            reason = "holds no value"
        elif is_unnamed_text(spelled[key], settings):
            reason = "text of unknown meaning, which may identify people, and not in text_columns"
        elif not is_known(key):
            reason = leak_reason(values, rows.is_attack, source_of, key in rows.layout.categories)
        if reason:
            left_out.append(LeftOut(column, reason))
        else:
            kept.append(position)
    if not kept:
        raise NotPossibleError("it has no column to learn from, other than identifiers and labels")
    features = [rows.layout.features[position] for position in kept]
    categories = {key: known for key, known in rows.layout.categories.items() if key in features}
    layout = Layout(features, rows.layout.class_names, categories)
    return Rows(rows.values[:, kept], rows.classes, layout), left_out


def _require_both_sides(distinct: Rows) -> None:
    attacks = int(distinct.is_attack.sum())
    if min(attacks, len(distinct) - attacks) < FEWEST_DISTINCT_ROWS:
        raise NotPossibleError(
            f"it has {len(distinct) - attacks:,} distinct benign rows and {attacks:,} distinct "
            f"attack rows, and training needs at least {FEWEST_DISTINCT_ROWS} of each"
        )


def _benign_range(values: Floats) -> BenignRange | None:
    given = values[~np.isnan(values)]
    if not len(given):
        return None
    return BenignRange(*map(float, np.quantile(given, [0.05, 0.5, 0.95], method="inverted_cdf")))
