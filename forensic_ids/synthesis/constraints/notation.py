"""Writing computed values as the source writes them, so that they fall on its own values."""

import numpy as np

from forensic_ids.flows.rows import Floats

_SIX_DIGITS = 5e-6
_SINGLE_PRECISION = 1e-7
_POWERS = np.array([10**power for power in range(19)], np.float64)
_SHORT_FROM = _POWERS[5:13]
_EVIDENCE = 8
_COMMON_FROM = 5


def snap(values: Floats, real: Floats) -> Floats:
    """Take the source's 666666.6667 for a computed 666666.666666..., if it is common there."""
    levels, counts = np.unique(real, return_counts=True)
    common = levels[counts >= _COMMON_FROM]
    if not len(common):
        return values
    nearest = common[np.searchsorted((common[1:] + common[:-1]) / 2, values)]
    # A whole number may equal a bound of its row, so it moves only by single-precision error.
    tolerance = np.where(values == np.rint(values), _SINGLE_PRECISION, _SIX_DIGITS)
    return np.where(np.abs(nearest - values) <= tolerance * np.abs(nearest), nearest, values)


def shorten_like(real: Floats, drawn: Floats) -> None:
    """Cut large values to three digits, in place, in the features where a spreadsheet did so.

    Both arrays have one row for each feature. All features share one threshold, so the order
    between them is kept. Where most features have long values, the short ones are chance.
    """
    evidence = np.zeros((len(_SHORT_FROM), len(real)), np.int64)
    against = np.zeros(len(_SHORT_FROM), np.int64)
    for position, column in enumerate(real):
        large = np.unique(column[(column >= _SHORT_FROM[0]) & (column < _POWERS[-1])])
        longest = large[large != _three_digits(large)].max(initial=0)
        from_there = len(large) - np.searchsorted(large, _SHORT_FROM)
        evidence[:, position] = np.where(longest < _SHORT_FROM, from_there, 0)
        against += longest >= _SHORT_FROM
    best = evidence.sum(axis=1).argmax()
    if evidence[best].max() >= _EVIDENCE and np.count_nonzero(evidence[best]) >= against[best]:
        for position in np.flatnonzero(evidence[best]).tolist():
            large = drawn[position] >= _SHORT_FROM[best]
            drawn[position, large] = _three_digits(drawn[position, large])


def _three_digits(values: Floats) -> Floats:
    step = _POWERS[np.searchsorted(_POWERS, values, "right") - 3]
    rounded: Floats = np.floor(values / step + 0.5) * step
    return rounded
