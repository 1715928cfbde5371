"""One arithmetic statement about a row: reading it, checking it, and the values it allows."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from forensic_ids.flows.rows import Flags, Floats

Formula = Callable[[Floats], Any]
"""From the columns to a value for each row, or one for all."""

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": np.minimum,
    "max": np.maximum,
    "floor": np.floor,
    "ceil": np.ceil,
    "sqrt": lambda value: np.sqrt(np.maximum(value, 0)),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Eq: np.equal,
    ast.Lt: np.less,
    ast.Gt: np.greater,
}
_STATEMENT = re.compile(r"(\w+) (==|<=|>=) (.+?)(?: if (.+))?")
_NAME = re.compile(r"\b[a-z]\w*\b(?<!\bif)(?!\()")


@dataclass(frozen=True)
class Rule:
    """`target relation value [if condition]`. It is silent where the value is undefined."""

    text: str
    target: int
    relation: str
    value: Formula
    condition: Formula | None
    positions: dict[str, int]
    tolerance: float
    whole: bool

    @property
    def fixes_target(self) -> bool:
        return self.relation == "==" and self.condition is None

    def limit(self, columns: Floats) -> Floats:
        """The right side for each row, NaN where the rule is silent. `columns` is transposed."""
        with np.errstate(all="ignore"):
            limit = self.value(columns) + np.zeros(columns.shape[1])
            speaks = np.isfinite(limit)
            if self.condition:
                speaks &= self.condition(columns)
        return np.where(speaks, limit, np.nan)

    def error(self, columns: Floats, limit: Floats) -> Floats:
        """By what share each row misses the limit, beyond rounding. NaN where it is silent."""
        excess = columns[self.target] - limit
        if self.relation != "<=":
            excess = np.abs(excess) if self.relation == "==" else -excess
        scale = np.abs(limit) + 1e-9
        if self.relation != "==":
            # A bound that is a difference carries the rounding error of its largest term.
            for position in self.positions.values():
                np.maximum(scale, np.abs(columns[position]), out=scale)
        error: Floats = (excess - (0.5 if self.whole else 1e-6)) / scale
        return error

    def broken(self, columns: Floats, limit: Floats) -> Flags:
        return self.error(columns, limit) > self.tolerance


def _compiled(node: ast.expr, positions: Mapping[str, int]) -> Formula:
    def applied(function: Callable[..., Any], *nodes: ast.expr) -> Formula:
        parts = [_compiled(each, positions) for each in nodes]
        return lambda columns: function(*[part(columns) for part in parts])

    match node:
        case ast.Name(name):
            return itemgetter(positions[name])
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return applied(_OPERATORS[type(operator)], left, right)
        case ast.Call(ast.Name(name), arguments):
            return applied(_FUNCTIONS[name], *arguments)
        case ast.Compare(left, [first, *rest], [middle, *others]):
            links = ast.Compare(left, [first], [middle]), ast.Compare(middle, rest, others)
            return applied(np.logical_and, *links)
    constant = ast.literal_eval(node)
    return lambda columns: constant


def read_rule(
    statement: str, positions: Mapping[str, int], features: list[str], whole: Flags, slack: float
) -> Rule | None:
    """None if the statement needs a feature that the rows lack."""
    names = _NAME.findall(statement)
    parts = _STATEMENT.fullmatch(statement)
    if parts is None or not positions.keys() >= set(names):
        return None
    target, relation, value, condition = parts.groups()
    return Rule(
        _NAME.sub(lambda name: features[positions[name[0]]], statement),
        positions[target],
        relation,
        _compiled(ast.parse(value, mode="eval").body, positions),
        _compiled(ast.parse(condition, mode="eval").body, positions) if condition else None,
        {name: positions[name] for name in names},
        slack,
        bool(whole[positions[target]]),
    )
