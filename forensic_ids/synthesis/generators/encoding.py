"""Rows as points in a continuous space, for the generators that work in one, and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forensic_ids.flows.rows import Flags, Floats, Rows
from forensic_ids.synthesis.arrays import category_columns, whole_columns

_COMMONEST_CODES = 100


@dataclass(frozen=True)
class Encoding:
    """Numbers are scaled. A category becomes one column for each of its commonest codes."""

    numeric: Flags
    offset: Floats
    scale: Floats
    low: Floats
    high: Floats
    whole: Flags
    codes: dict[int, Floats]

    @classmethod
    def standard(cls, rows: Rows) -> Self:
        return cls._of(rows, rows.values.mean(axis=0), rows.values.std(axis=0))

    @classmethod
    def min_max(cls, rows: Rows) -> Self:
        return cls._of(rows, rows.values.min(axis=0), np.ptp(rows.values, axis=0))

    @classmethod
    def _of(cls, rows: Rows, offset: Floats, scale: Floats) -> Self:
        numeric = ~category_columns(rows.layout)
        codes = {}
        for position in np.flatnonzero(~numeric):
            known, counts = np.unique(rows.values[:, position], return_counts=True)
            codes[int(position)] = known[np.argsort(-counts, kind="stable")[:_COMMONEST_CODES]]
        return cls(
            numeric,
            offset[numeric],
            np.where(scale > 0, scale, 1)[numeric],
            rows.values.min(axis=0),
            rows.values.max(axis=0),
            whole_columns(rows.values),
            codes,
        )

    def encode(self, values: Floats) -> Floats:
        one_hot = [values[:, [position]] == known for position, known in self.codes.items()]
        return np.hstack([(values[:, self.numeric] - self.offset) / self.scale, *one_hot])

    def decode(self, points: Floats) -> Floats:
        """Values keep to each real column's range, and are whole where the real ones are."""
        values = np.empty((len(points), len(self.numeric)))
        start = len(self.scale)
        values[:, self.numeric] = points[:, :start] * self.scale + self.offset
        for position, known in self.codes.items():
            values[:, position] = known[points[:, start : start + len(known)].argmax(axis=1)]
            start += len(known)
        return np.clip(np.where(self.whole, np.rint(values), values), self.low, self.high)
