"""Attacks that try to tell, from synthetic rows, which real rows the generator saw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.measures import places_among
from forensic_ids.synthesis.arrays import match_keys
from forensic_ids.synthesis.records import Auc

Points = NDArray[np.float32]

_TARGETS = 2_500
_BLOCK = 512
_Z = 1.96
_GRID_STEP = 1


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float

    def auc(self) -> Auc:
        reach = _Z * self.variance**0.5
        return Auc(self.value, max(0.0, self.value - reach), min(1.0, self.value + reach))


@dataclass(frozen=True)
class Attack:
    distance: Estimate
    density: Estimate


def attack(members: Floats, outsiders: Floats, made: Floats, random: np.random.Generator) -> Attack:
    """Both tests on one class. The real rows are distinct, and there are two or more outsiders."""
    members, outsiders = (
        rows[random.permutation(len(rows))[:_TARGETS]] for rows in (members, outsiders)
    )
    targets = np.concatenate([members, outsiders])
    points, made_points = rank_space(made, targets)
    to_made = nearest(points, made_points) + _GRID_STEP
    to_made[np.isin(match_keys(targets), match_keys(made))] = 0
    # An outsider may not count itself as a neighbour, so each member too goes without one.
    barred = np.concatenate([np.arange(len(members)) % len(outsiders), np.arange(len(outsiders))])
    to_real = nearest(points, points[len(members) :], barred)
    ratio = to_made / (to_real + _GRID_STEP)
    return Attack(
        lower_is_member(to_made[: len(members)], to_made[len(members) :]),
        lower_is_member(ratio[: len(members)], ratio[len(members) :]),
    )


def rank_space(made: Floats, targets: Floats) -> tuple[Points, Points]:
    """Targets and synthetic rows by their places among the synthetic values of each column.

    The places lie on the finest grid on which single precision gives exact distances.
    """
    width = 2 * int(np.sqrt(2**24 / (3 * made.shape[1])))
    both = np.empty((made.shape[1], len(targets) + len(made)), np.float32)
    for out, own, other in zip(both, made.T, targets.T, strict=True):
        values, which, counts = np.unique(own, return_inverse=True, return_counts=True)
        places = (np.cumsum(counts) - counts / 2) / len(own) - 0.5
        between = np.interp(other, values, places, left=-0.5, right=0.5)
        steep = ~np.isfinite(between)  # the slope overflows between two subnormal values
        between[steep] = places[np.searchsorted(values, other[steep])]
        out[: len(targets)] = between
        out[len(targets) :] = places[which]
    points = np.rint(both[np.ptp(both, axis=1) > 0] * width).T
    return np.ascontiguousarray(points[: len(targets)]), points[len(targets) :]


def nearest(points: Points, among: Points, barred: Integers | None = None) -> Floats:
    """The distance from each point to the nearest of `among`, bar one for each if given."""
    lifted = np.vstack([2 * among.T, -(among**2).sum(axis=1)])
    queries = np.column_stack([points, np.ones(len(points), np.float32)])
    closest = np.full(len(points), -np.inf)
    for start in range(0, len(among), _BLOCK):
        closeness = queries @ lifted[:, start : start + _BLOCK]
        if barred is not None:
            here = np.flatnonzero((start <= barred) & (barred < start + _BLOCK))
            closeness[here, barred[here] - start] = -np.inf
        np.maximum(closest, closeness.max(axis=1), out=closest)
    distances: Floats = np.sqrt((points**2).sum(axis=1) - closest)
    return distances


def lower_is_member(members: Floats, outsiders: Floats) -> Estimate:
    """The chance that a member scores below an outsider, with DeLong's variance."""
    beats = 1 - places_among(members, outsiders) / len(outsiders)
    beaten = places_among(outsiders, members) / len(members)
    variance = beats.var() / len(members) + beaten.var() / len(outsiders)
    return Estimate(float(beats.mean()), float(variance))


def weighted_mean(estimates: list[Estimate], weights: list[int]) -> Estimate:
    shares = np.array(weights) / sum(weights)
    return Estimate(
        float((shares * [each.value for each in estimates]).sum()),
        float((shares**2 * [each.variance for each in estimates]).sum()),
    )
