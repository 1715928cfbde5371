"""The test of each flow: is it as ordinary as the reference's own benign flows?

A classifier puts an attack that it has never seen on either side, so a low score clears nothing
by itself. Three signs are read of a flow: its distance from the synthetic benign rows, the
detector's score, and the score of a second detector that cannot lean on a few features. Each
becomes the share of real held-out benign rows that go as far, and a flow whose shares have too
small a product is unfamiliar. No other flow of the exhibit has a part in that, so an attack is
found as surely when it is rare.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import xgboost

from forensic_ids.flows.rows import Flags, Floats, Rows
from forensic_ids.model.boosters import booster_from, predict, train_broad_detector
from forensic_ids.model.cells import Cells
from forensic_ids.model.records import FLAG_ABOVE, Rate
from forensic_ids.synthesis.quotas import thinned

REFUSED_SHARE = 0.03  # of held-out rows: other days of the same network lose more
MOST_ROWS = 20_000
_MOST_REFUSED = 0.05
_SIGNS_MULTIPLIED = [0, 1, 2, 2]  # the third sign changes least from day to day, so it counts twice
_FAR_SHARE = 0.002
_LOW_SCORE_SHARE = 0.25
_TAIL_POINTS = 60
_STAND_IN_SHARE = 0.2


@dataclass(frozen=True)
class Tail:
    """Ascending values of one sign, and the number of benign rows that reach each."""

    marks: list[float]
    reaching: list[int]
    rows: int

    @classmethod
    def of(cls, benign: Floats) -> Self:
        places = np.rint(np.geomspace(1, len(benign), _TAIL_POINTS)).astype(np.int64)
        ordered = np.sort(benign)
        marks = np.unique(ordered[-places])
        reaching = len(ordered) - np.searchsorted(ordered, marks)
        return cls(marks.tolist(), reaching.tolist(), len(ordered))

    def share(self, values: Floats, counted: bool = False) -> Floats:
        """The share of rows that reach each value, with the value's own row among them.

        `counted` says that the values are those of the benign rows, which the counts include.
        """
        others = np.array([*self.reaching, 0])[np.searchsorted(self.marks, values)]
        return np.asarray((others + (not counted)) / (self.rows + 1))


@dataclass(frozen=True)
class Limits:
    """All that the test takes from real rows. The signs are in the order of `Signs.read`."""

    tails: list[Tail]
    least_product: float
    farthest: float  # beyond it, low scores do not make up for the distance

    @classmethod
    def of(cls, benign: Floats) -> Self:
        """From the signs of benign rows that the detector did not flag.

        Where they are few, fewer are refused, lest the true share be much higher.
        """
        far, rows = np.quantile(benign[0], 1 - _FAR_SHARE, method="higher"), benign.shape[1]
        refused = int(rows * REFUSED_SHARE)
        while refused and (Rate.of(refused, rows).high or 1) > _MOST_REFUSED:
            refused -= 1
        limits = cls([Tail.of(sign) for sign in benign], 0, float(far))
        least = np.sort(limits._products(benign, counted=True))[refused]
        return replace(limits, least_product=float(least))

    def admit(self, signs: Floats) -> Flags:
        near: Flags = signs[0] <= self.farthest
        return near & (self._products(signs) >= self.least_product)

    def _products(self, signs: Floats, counted: bool = False) -> Floats:
        shares = [tail.share(sign, counted) for tail, sign in zip(self.tails, signs, strict=True)]
        return np.asarray(np.prod([shares[at] for at in _SIGNS_MULTIPLIED], axis=0))


@dataclass(frozen=True)
class Signs:
    """What the test learns from synthetic rows."""

    cells: Cells
    broad_detector: str  # as XGBoost writes it

    @classmethod
    def fit(cls, synthetic: Rows, seed: int, cells: Cells | None = None) -> Self:
        cells = cells or Cells.fit(
            thinned(synthetic.take(~synthetic.is_attack), MOST_ROWS, seed).values
        )
        broad = train_broad_detector(thinned(synthetic, MOST_ROWS, seed), seed)
        return cls(cells, broad.save_raw("json").decode())

    def read(self, values: Floats, scores: Floats) -> Floats:
        """One row for each sign, and one column for each flow."""
        return np.stack([self.cells.distances(values), scores, predict(self._broad, values)])

    def of_unflagged(self, detector: xgboost.Booster, values: Floats) -> Floats:
        scores = predict(detector, values)
        return self.read(values[scores <= FLAG_ABOVE], scores[scores <= FLAG_ABOVE])

    @cached_property
    def _broad(self) -> xgboost.Booster:
        return booster_from(self.broad_detector.encode())


@dataclass(frozen=True)
class Familiarity:
    signs: Signs
    limits: Limits
    own_foreignness: float = 0  # the scope check's allowance for a poor generator

    @classmethod
    def without_real_rows(cls, detector: xgboost.Booster, synthetic: Rows, seed: int) -> Self:
        """For a package that brings no test: synthetic rows stand in for the held-out ones."""
        aside = np.random.default_rng(seed).random(len(synthetic)) < _STAND_IN_SHARE
        signs = Signs.fit(synthetic.take(~aside), seed)
        benign = synthetic.values[aside & ~synthetic.is_attack]
        return cls(signs, Limits.of(signs.read(benign, predict(detector, benign))))

    def admits(self, values: Floats, scores: Floats) -> Flags:
        return self.limits.admit(self.signs.read(values, scores))

    def is_low(self, scores: Floats) -> Flags:
        """Whether a good part of the benign rows score as high."""
        return self.limits.tails[1].share(scores) >= _LOW_SCORE_SHARE
