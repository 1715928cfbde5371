"""One arithmetic statement about a row: reading it, checking it, and the values it allows."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from forensic_ids.flows.rows import Flags, Floats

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
    value: ast.expr
    condition: ast.expr | None
    positions: dict[str, int]
    tolerance: float
    whole: bool

    @property
    def fixes_target(self) -> bool:
        return self.relation == "==" and self.condition is None

    def limit(self, columns: Floats) -> Floats:
        """The right side for each row, NaN where the rule is silent. `columns` is transposed."""
        with np.errstate(all="ignore"):
            limit = self._evaluate(self.value, columns) + np.zeros(columns.shape[1])
            speaks = np.isfinite(limit)
            if self.condition:
                speaks &= self._evaluate(self.condition, columns)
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

    def _evaluate(self, node: ast.expr, columns: Floats) -> Any:
        def of(*nodes: ast.expr) -> list[Any]:
            return [self._evaluate(each, columns) for each in nodes]

        match node:
            case ast.Name(name):
                return columns[self.positions[name]]
            case ast.BinOp(left, operator, right):
                return _OPERATORS[type(operator)](*of(left, right))
            case ast.Call(ast.Name(name), arguments):
                return _FUNCTIONS[name](*of(*arguments))
            case ast.Compare(left, operators, others):
                terms = of(left, *others)
                links = zip(operators, terms, terms[1:], strict=False)
                return np.all([_OPERATORS[type(op)](a, b) for op, a, b in links], axis=0)
        return ast.literal_eval(node)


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
        ast.parse(value, mode="eval").body,
        ast.parse(condition, mode="eval").body if condition else None,
        {name: positions[name] for name in names},
        slack,
        bool(whole[positions[target]]),
    )
