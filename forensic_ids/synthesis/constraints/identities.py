"""Finding the arithmetic that real rows obey."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forensic_ids.flows.rows import Flags, Floats, Rows
from forensic_ids.synthesis.arrays import whole_columns
from forensic_ids.synthesis.constraints.arithmetic import SECOND_VERSIONS, candidates
from forensic_ids.synthesis.constraints.rules import Rule, read_rule

_ROWS_CHECKED = 10_000
_PROBES = 40
_FEWEST_FOR_SEARCH = 100
# Spreadsheets have cut large values in published tables to three digits.
_KNOWN_SLACK = 0.01
_KNOWN_OBEYED = 0.98
_SEARCH_SLACK = 1e-6
_SEARCH_OBEYED = 0.999
_RATE_SCALES = (1, 8, 1e3, 1e6, 8e6)


@dataclass(frozen=True)
class _Finder:
    columns: Floats
    features: list[str]
    whole: Flags
    rules: list[Rule]

    def accept(self, statement: str, positions: dict[str, int], known: bool) -> bool:
        slack, needed = (_KNOWN_SLACK, _KNOWN_OBEYED) if known else (_SEARCH_SLACK, _SEARCH_OBEYED)
        rule = read_rule(statement, positions, self.features, self.whole, slack)
        if rule is None or np.ptp(self.columns[rule.target]) == 0:
            return False
        if any(other.target == rule.target and other.fixes_target for other in self.rules):
            return False
        if _share_obeying(rule, self.columns) < needed:
            return False
        self.rules.append(rule)
        return True

    def in_use(self) -> set[int]:
        return {position for rule in self.rules for position in rule.positions.values()}


def find_identities(rows: Rows) -> list[Rule]:
    """The known statements that hold, then what a search finds among the other features."""
    features = rows.layout.features
    sample = rows.values[np.random.default_rng(0).permutation(len(rows))[:_ROWS_CHECKED]]
    finder = _Finder(np.ascontiguousarray(sample.T), features, whole_columns(rows.values), [])
    named = _names(features)
    for statement in candidates(named):
        finder.accept(statement, named, known=True)
    if len(sample) >= _FEWEST_FOR_SEARCH:
        quantities = [
            position
            for position, key in enumerate(features)
            if key not in rows.layout.categories and len(np.unique(sample[:, position])) > 2
        ]
        _search(finder, quantities)
    return finder.rules


def _names(features: list[str]) -> dict[str, int]:
    """`key.quirk` is called `key__quirk`, and stands in for `key` unless another feature does."""
    names = {key.replace(".", "__"): position for position, key in enumerate(features)}
    for position, key in enumerate(features):
        base, _, quirk = key.partition(".")
        if quirk not in SECOND_VERSIONS:
            names.setdefault(base, position)
    return names


def _search(finder: _Finder, quantities: list[int]) -> None:
    numbered = {f"c{position}": position for position in quantities}
    # Fractions first: a mean comes from a total and a count, and not the other way round.
    for target in sorted(quantities, key=lambda at: (finder.whole[at], -finder.columns[at].mean())):
        if target not in finder.in_use():
            for statement in _equations(finder, target, [q for q in quantities if q != target]):
                if finder.accept(statement, numbered, known=False):
                    break
    settled = sorted(finder.in_use() & set(quantities))
    for target in quantities:
        if target not in settled:
            for statement in _bounds(finder.columns, target, settled):
                finder.accept(statement, numbered, known=False)
            settled.append(target)


def _equations(finder: _Finder, target: int, others: list[int]) -> Iterator[str]:
    """Copies, squares, sums and ratios that fit a few rows on which the target differs."""
    values, first = np.unique(finder.columns[target], return_index=True)
    first = first[values != 0]
    probes = finder.columns[:, first[:: -(-len(first) // _PROBES)][::-1]]
    wanted, inputs = probes[target], probes[others]

    def fits(values: Floats, probe: int | slice = slice(None), rounding: float = 0) -> Flags:
        return np.asarray(np.isclose(values, wanted[probe], _SEARCH_SLACK, rounding))

    for power, written in ((1, ""), (2, " ** 2")):
        for one in np.flatnonzero(fits(inputs**power).all(axis=1)):
            yield f"c{target} == c{others[one]}{written}"
    middle = len(wanted) // 2
    forms: list[tuple[np.ufunc, float, str, float]] = [(np.add, 1.0, "+", 0.0)]
    forms += [(np.divide, scale, "/", 0.5 * finder.whole[target]) for scale in _RATE_SCALES]
    for operator, scale, sign, rounding in forms:
        with np.errstate(all="ignore"):
            on_one_row = scale * operator.outer(inputs[:, middle], inputs[:, middle])
            left, right = np.nonzero(fits(on_one_row, middle, rounding))
            fit = fits(scale * operator(inputs[left], inputs[right]), rounding=rounding)
        fit = fit.mean(axis=1) > 0.9
        factor = f"{scale:.0f} * " if scale != 1 else ""
        for one, other in zip(left[fit], right[fit], strict=True):
            yield f"c{target} == {factor}c{others[one]} {sign} c{others[other]}"


def _bounds(columns: Floats, target: int, others: list[int]) -> Iterator[str]:
    """An order between two features counts if they also meet, at many different values."""
    own, theirs = columns[target, :2_000], columns[others, :2_000]
    for relation, holds in (("<=", own <= theirs), (">=", own >= theirs)):
        for one in np.flatnonzero(holds.all(axis=1)):
            if len(np.unique(own[own == theirs[one]])) >= 10:
                yield f"c{target} {relation} c{others[one]}"


def _share_obeying(rule: Rule, columns: Floats) -> float:
    """The share among the rows of which the rule speaks; 0 if it speaks of none."""
    limit = rule.limit(columns)
    spoken = np.count_nonzero(~np.isnan(limit))
    return 1 - np.count_nonzero(rule.broken(columns, limit)) / spoken if spoken else 0


def obeys_all(rules: list[Rule], values: Floats) -> Flags:
    columns = np.ascontiguousarray(values.T)
    obeys = np.ones(len(values), np.bool_)
    for rule in rules:
        obeys &= ~rule.broken(columns, rule.limit(columns))
    return obeys
