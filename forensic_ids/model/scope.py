"""The scope check: does a questioned flow resemble what the model learned from?

A second classifier tries to tell the exhibit's flows from the synthetic rows. A flow that it
recognises with near certainty, without having seen it, is outside the model's scope. Flows that
the model would clear are compared with benign rows, and flows that it would flag with rows of
their own predicted attack, so an exhibit made of one known attack does not look foreign.
That finds foreign traffic in bulk. For a few flows among many there is `familiarity.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xgboost

from forensic_ids.flows.rows import Flags, Floats, Integers, Rows
from forensic_ids.model.boosters import predict
from forensic_ids.model.features import equal_groups
from forensic_ids.model.settings import VerdictSettings
from forensic_ids.synthesis.boosting import boost

SAMPLE_FLOWS = 30_000
_FOLDS = 3
_ROWS_EACH_SIDE = 12_000
_FEWEST_ROWS_EACH_CLASS = 500
_ROUNDS = 25
_JUDGE_SETTINGS = {
    "max_depth": 5,
    "eta": 0.5,
    "max_bin": 128,
    "min_child_weight": 0.3,
    "lambda": 0.3,
}
_FEWEST_TO_NAME = 10
_TIMES_SURER = 10
_OWN_QUANTILE, _OWN_MARGIN = 0.98, 2
_MOST_UNFAMILIAR = 0.15


def fold_of(positions: Integers) -> Integers:
    """Scrambled, so that traffic with a regular rhythm still spreads over all folds."""
    scrambled = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(20)
    return (scrambled % np.uint64(_FOLDS)).astype(np.int64)


@dataclass(frozen=True)
class Scored:
    """Flows under the classes that the model gives them. A flagged flow counts as `familiar`."""

    rows: Rows
    scores: Floats
    familiar: Flags
    low_score: Flags
    folds: Integers


@dataclass(frozen=True)
class _Side:
    """The check for one predicted side. With no judges, no flow resembles the reference."""

    judges: list[xgboost.Booster] = field(default_factory=list)
    note: str | None = None
    tolerated: float = 0  # the foreignness that is only the generator's fault

    def foreignness(self, values: Floats, folds: Integers) -> Floats:
        scores = np.full(len(values), np.inf)
        for fold, judge in enumerate(self.judges):
            scores[folds == fold] = predict(judge, values[folds == fold])
        return scores


@dataclass(frozen=True)
class Scope:
    cleared: _Side
    flagged: _Side
    comparable: Flags  # the classes of which there are synthetic rows
    threshold: float

    @property
    def is_like_the_reference(self) -> bool:
        """Whether the exhibit's ordinary traffic is shown to be that of the reference."""
        return bool(self.cleared.judges)

    @property
    def notes(self) -> list[str]:
        sides = (self.cleared,) if self.is_like_the_reference else (self.cleared, self.flagged)
        return [side.note for side in sides if side.note]

    def check(self, scored: Scored) -> tuple[Flags, Flags]:
        """Which flows are in scope, and which resemble the class that the model gives them.

        The false-alarm rate was measured on the reference's ordinary traffic. Amid such traffic
        a flag therefore stands, though it may be on a variant that the model cannot name. Every
        day also has ordinary services of its own, so to refuse a familiar flow with a low score
        the classifier must be surer.
        """
        rows, threshold = scored.rows, self.threshold
        limits = np.where(scored.low_score, _surer(threshold, _TIMES_SURER), threshold)
        alike = self.comparable[rows.classes] & scored.familiar
        for side, on_it in ((self.cleared, ~rows.is_attack), (self.flagged, rows.is_attack)):
            at = on_it & alike
            foreignness = side.foreignness(rows.values[at], scored.folds[at])
            alike[at] = foreignness <= np.maximum(limits[at], side.tolerated)
        return alike | (rows.is_attack & self.is_like_the_reference), alike


def own_foreignness(benign: Rows, synthetic: Rows, seed: int) -> float:
    """How foreign ordinary flows may look, for no better reason than that the generator is poor.

    The reference's real benign rows are tried as an exhibit would be. A dominant row is among
    them by the root of its copies, so that number is squared again.
    """
    flows = np.repeat(np.arange(len(benign)), _copies(benign))
    tried = benign.take(np.random.default_rng(seed).permutation(flows)[:_ROWS_EACH_SIDE])
    folds = fold_of(np.arange(len(tried)))
    scores = _Side(_judges(tried, folds, synthetic, seed)).foreignness(tried.values, folds)
    return _surer(float(np.quantile(scores, _OWN_QUANTILE, method="higher")), _OWN_MARGIN)


def _surer(score: float, times: float) -> float:
    """The score that leaves so many times less doubt."""
    return 1 - (1 - score) / times


def fit_scopes(
    sample: Scored,
    sizes: Sequence[int],
    synthetic: Rows,
    own_foreignness: float,
    settings: VerdictSettings,
    seed: int,
) -> list[Scope]:
    """One for each exhibit, of which the sample has so many flows in turn.

    The exhibits share their classifiers, but a foreign one does not pass on the strength of the
    others. Nor does it fail them, if they have enough flows to pass alone. Flows may look as
    foreign as the reference's own do, but only where nearly all are familiar one by one.
    """
    comparable = synthetic.class_counts() > 0
    usable, enough = comparable[sample.rows.classes], settings.scope_min_flows
    owners = np.repeat(np.arange(len(sizes)), sizes)

    def fit(at: Flags, would: str, fewest: list[int], tolerated: float = 0) -> list[_Side]:
        flows, folds = sample.rows.take(at), sample.folds[at]
        if not len(flows):
            return [_Side()] * len(sizes)
        too_few = [
            _Side(
                note=f"The flows that the model would {would} are too few to check against the "
                f"reference. The check needs at least {least}."
            )
            for least in fewest
        ]
        if len(flows) < min(fewest):
            return too_few
        side = _Side(_judges(flows, folds, synthetic, seed))
        foreignness, familiar = side.foreignness(flows.values, folds), sample.familiar[at]
        weights = 1 / _copies(flows)
        foreign, with_the_others = (
            _Side(
                note=f"Most of the distinct flows that the model would {would}{where} are unlike "
                "the reference, so it judges none of those."
            )
            for where in ("", " in these exhibits together")
        )

        def side_of(these: Flags) -> _Side:
            total = weights[these].sum()
            ordinary = weights[these & ~familiar].sum() <= _MOST_UNFAMILIAR * total
            limit = max(settings.scope_threshold, tolerated * ordinary)
            rejected = weights[these & ~(familiar & (foreignness <= limit))].sum()
            fails = rejected > settings.scope_max_rejected * total
            return foreign if fails else replace(side, tolerated=limit)

        all_fail, sides = side_of(np.ones(len(flows), bool)) is foreign, []
        for number, least in enumerate(fewest):
            own = owners[at] == number
            outcome = side_of(own)
            if all_fail and own.sum() < enough and outcome is not foreign:
                outcome = with_the_others
            sides.append(too_few[number] if len(flows) < least else outcome)
        return sides

    unflagged = usable & ~sample.rows.is_attack
    cleared = fit(unflagged, "leave unflagged", [enough] * len(sizes), own_foreignness)
    fewest = [_FEWEST_TO_NAME if it.judges else enough for it in cleared]
    flagged = fit(usable & sample.rows.is_attack, "flag", fewest)
    return [
        Scope(*sides, comparable, settings.scope_threshold)
        for sides in zip(cleared, flagged, strict=True)
    ]


def _copies(flows: Rows) -> Integers:
    groups = equal_groups(flows.values)
    return np.bincount(groups)[groups]


def _judges(flows: Rows, folds: Integers, synthetic: Rows, seed: int) -> list[xgboost.Booster]:
    """For each fold, a classifier that has seen none of that fold's flows."""
    random = np.random.default_rng(seed)
    # The reference holds most rows once, so repeats count for less here, but not for nothing:
    # an unknown flood of one row must still stand out.
    kept = random.permutation(len(flows))[:_ROWS_EACH_SIDE]
    flows, folds = flows.take(kept), folds[kept]
    importance = 1 / np.sqrt(_copies(flows))
    shares = np.bincount(flows.classes, importance) / importance.sum()
    peers, weights = [], []
    for number in np.flatnonzero(shares):
        wanted = max(_FEWEST_ROWS_EACH_CLASS, int(shares[number] * _ROWS_EACH_SIDE))
        members = synthetic.drawn_from(int(number), wanted, random)
        peers.append(synthetic.values[members])
        weights.append(np.full(len(members), shares[number] / len(members)))
    judges = []
    for fold in range(_FOLDS):
        seen, own = flows.values[folds != fold], importance[folds != fold]
        values = np.concatenate([seen, *peers])
        weight = np.concatenate([own / (own.sum() or 1), *weights])
        is_questioned = np.arange(len(values)) < len(seen)
        # A synthetic row weighs one on average. So XGBoost grows sure of a region only if many
        # synthetic rows would have fallen there, and not by chance in a small reference.
        weight *= len(values) - len(seen)
        judges.append(boost(values, is_questioned, _ROUNDS, weight, **_JUDGE_SETTINGS))
    return judges
