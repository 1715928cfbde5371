"""The scope check: does a questioned flow resemble what the model learned from?

A second classifier tries to tell the exhibit's flows from the synthetic rows. A flow that it
recognises with near certainty, without having seen it, is outside the model's scope. Flows that
the model would clear are compared with benign rows, and flows that it would flag with rows of
their own predicted attack, so an exhibit made of one known attack does not look foreign.
"""

from dataclasses import dataclass, field

import numpy as np
import xgboost

from forensic_ids.detection.detector import boost, predict
from forensic_ids.detection.features import equal_groups
from forensic_ids.detection.settings import VerdictSettings
from forensic_ids.flows.rows import Flags, Floats, Integers, Rows

SAMPLE_FLOWS = 30_000
_FOLDS = 3
_ROWS_EACH_SIDE = 12_000
_FEWEST_ROWS_EACH_CLASS = 500
_WEIGHT_EACH_SIDE = 6_000


def fold_of(positions: Integers) -> Integers:
    """Scrambled, so that traffic with a regular rhythm still spreads over all folds."""
    scrambled = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(20)
    return (scrambled % np.uint64(_FOLDS)).astype(np.int64)


@dataclass(frozen=True)
class _Side:
    """The check for one predicted side. With no judges, `accepts_all` decides every flow."""

    judges: list[xgboost.Booster] = field(default_factory=list)
    accepts_all: bool = False
    note: str | None = None

    def accepts(self, values: Floats, folds: Integers, threshold: float) -> Flags:
        accepted = np.full(len(values), self.accepts_all)
        for fold, judge in enumerate(self.judges):
            accepted[folds == fold] = predict(judge, values[folds == fold]) <= threshold
        return accepted


@dataclass(frozen=True)
class Scope:
    cleared: _Side
    flagged: _Side
    comparable: Flags
    threshold: float

    @property
    def notes(self) -> list[str]:
        return [side.note for side in (self.cleared, self.flagged) if side.note]

    def accepts(self, predicted: Rows, folds: Integers) -> Flags:
        """`predicted.classes` holds the model's own class for each flow."""
        accepted = self.comparable[predicted.classes]
        for side, at in ((self.cleared, ~predicted.is_attack), (self.flagged, predicted.is_attack)):
            accepted[at] &= side.accepts(predicted.values[at], folds[at], self.threshold)
        return accepted


def fit_scope(
    predicted: Rows, folds: Integers, synthetic: Rows, settings: VerdictSettings, seed: int
) -> Scope:
    comparable = synthetic.class_counts() > 0
    usable = comparable[predicted.classes]

    def fit(at: Flags, would: str, unchecked_pass: bool) -> _Side:
        flows = predicted.take(at)
        if len(flows) < settings.scope_min_flows:
            note = (
                f"The flows that the model would {would} are too few to check against the "
                f"reference: that takes {settings.scope_min_flows}."
            )
            return _Side(
                accepts_all=unchecked_pass, note=None if unchecked_pass or not at.any() else note
            )
        side = _Side(_judges(flows, folds[at], synthetic, seed))
        rejected = 1 - side.accepts(flows.values, folds[at], settings.scope_threshold).mean()
        if rejected <= settings.scope_max_rejected:
            return side
        return _Side(
            note=f"Of the flows checked that the model would {would}, {rejected:.0%} are unlike "
            "the reference, so it judges none of them."
        )

    cleared = fit(usable & ~predicted.is_attack, "clear", unchecked_pass=False)
    # A few flagged flows stay in scope where the traffic around them is shown to be familiar.
    flagged = fit(usable & predicted.is_attack, "flag", unchecked_pass=bool(cleared.judges))
    return Scope(cleared, flagged, comparable, settings.scope_threshold)


def _judges(flows: Rows, folds: Integers, synthetic: Rows, seed: int) -> list[xgboost.Booster]:
    """For each fold, a classifier that has seen none of that fold's flows."""
    random = np.random.default_rng(seed)
    kept = np.arange(len(flows))
    if flows.is_attack.any():
        # The reference holds each row once, so a known attack's repeats would look foreign.
        # Repeats of a flow to be cleared stay: an unknown flood should look foreign.
        distinct = np.unique(equal_groups(flows.values), return_index=True)[1]
        if len(np.unique(folds[distinct])) == _FOLDS:
            kept = distinct
    kept = random.permutation(kept)[:_ROWS_EACH_SIDE]
    flows, folds = flows.take(kept), folds[kept]
    shares = flows.class_counts() / len(flows)
    peers, weights = [], []
    for number in np.flatnonzero(shares):
        wanted = max(_FEWEST_ROWS_EACH_CLASS, int(shares[number] * _ROWS_EACH_SIDE))
        members = random.permutation(np.flatnonzero(synthetic.classes == number))[:wanted]
        peers.append(synthetic.values[members])
        weights.append(np.full(len(members), shares[number] / len(members)))
    judges = []
    for fold in range(_FOLDS):
        seen = flows.values[folds != fold]
        values = np.concatenate([seen, *peers])
        weight = np.concatenate([np.full(len(seen), 1 / max(len(seen), 1)), *weights])
        is_questioned = np.arange(len(values)) < len(seen)
        judges.append(
            boost(values, is_questioned, 40, weight * _WEIGHT_EACH_SIDE, max_depth=5, eta=0.3)
        )
    return judges
