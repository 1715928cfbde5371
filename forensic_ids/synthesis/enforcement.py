"""Making drawn rows obey the arithmetic of the real ones."""

from itertools import groupby

import numpy as np

from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.synthesis.rules import Rule

_EXACT = 1e-6
_BREAKERS_IN_CELL = 0.05
_EQUATION_BREAKERS_MULTIPLE = 6
_BITS_SAVED = 1


def as_margins(rules: list[Rule], real: Floats) -> tuple[Floats, dict[int, Rule]]:
    """Restate a volume as its excess over the least possible, where that is simpler to draw.

    A request that is always its largest packet plus 0, 6 or 12 bytes is one such. `real` has one
    row for each feature. Also gives the bound chosen for each restated feature.
    """
    restated, bases = real.copy(), {}
    for target, group in groupby(rules, key=lambda rule: rule.target):
        bounds = [rule for rule in group if rule.relation == ">=" and "_bytes" in rule.text]
        least = _entropy(real[target]) - _BITS_SAVED if bounds else 0
        for rule in bounds:
            margin = real[target] - _base(rule, real)
            margin[np.abs(margin) <= _EXACT * np.abs(real[target])] = 0
            if (bits := _entropy(margin)) < least:
                least, restated[target], bases[target] = bits, margin, rule
    return restated, bases


def _base(rule: Rule, columns: Floats) -> Floats:
    return np.nan_to_num(_rounded(rule, rule.limit(columns)))


def _entropy(values: Floats) -> float:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return round(float(-(shares * np.log2(shares)).sum()), 6)


def enforce(
    rules: list[Rule],
    bases: dict[int, Rule],
    drawn: Floats,
    drawn_cells: Integers,
    real: Floats,
    real_cells: Integers,
) -> None:
    """Move each drawn target, in place, to the nearest value allowed. The earlier rule wins.

    Rules bind no tighter than they do the real rows of the cell, since a kind of flow that breaks
    one may be known by just that. The arrays of values have one row for each feature.
    """
    enough = _BREAKERS_IN_CELL * np.bincount(real_cells)

    def binding_limit(rule: Rule) -> Floats:
        limit, error = rule.limit(drawn), rule.error(real, rule.limit(real))
        missed = error > _EXACT
        loose = np.bincount(real_cells, missed) >= enough
        if loose.any():
            allowed = np.zeros(len(enough))
            np.maximum.at(allowed, real_cells[missed], np.minimum(error[missed], rule.tolerance))
            # A waived equation is broken by every drawn row, and a waived bound only by some.
            many = enough * (_EQUATION_BREAKERS_MULTIPLE if rule.relation == "==" else 1)
            allowed[np.bincount(real_cells, error > rule.tolerance) >= many] = np.inf
            limit[loose[drawn_cells] & (rule.error(drawn, limit) <= allowed[drawn_cells])] = np.nan
        return _rounded(rule, limit)

    for target, group in groupby(rules, key=lambda rule: rule.target):
        own = list(group)
        if bases.get(target) in own:
            drawn[target] += _base(bases[target], drawn)
        for rule in reversed(own):
            limit = binding_limit(rule)
            if rule.relation != ">=":
                np.fmin(drawn[target], limit, out=drawn[target])
            if rule.relation != "<=":
                np.fmax(drawn[target], limit, out=drawn[target])


def _rounded(rule: Rule, limit: Floats) -> Floats:
    if not rule.whole:
        return limit
    if rule.relation == "==":
        return np.floor(limit + 0.5)
    return np.floor(limit + 1e-9) if rule.relation == "<=" else np.ceil(limit - 1e-9)
