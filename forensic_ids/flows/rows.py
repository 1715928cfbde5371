"""Labelled feature rows: what generators and classifiers learn from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from forensic_ids.identifying import ClassName, FeatureKey

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_CLASS = "class"
_LAYOUT = b"fids.layout"


@dataclass(frozen=True)
class Layout:
    """What the columns and class numbers mean. Class 0 is benign.

    A categorical feature holds positions in its entry of `categories`.
    """

    features: list[FeatureKey]
    class_names: list[ClassName]
    categories: dict[FeatureKey, list[str]]


@dataclass(frozen=True)
class Rows:
    """`values` has one row for each flow, and holds only finite numbers."""

    values: Floats
    classes: Integers
    layout: Layout

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def is_attack(self) -> Flags:
        return self.classes > 0

    def class_counts(self) -> Integers:
        return np.bincount(self.classes, minlength=len(self.layout.class_names))

    def drawn_from(self, number: int, most: int, random: np.random.Generator) -> Integers:
        """The positions of at most so many rows of one class, in random order."""
        return random.permutation(np.flatnonzero(self.classes == number))[:most]

    def take(self, selection: NDArray[Any]) -> Self:
        return replace(self, values=self.values[selection], classes=self.classes[selection])

    def joined(self, other: "Rows") -> Self:
        return replace(
            self,
            values=np.concatenate([self.values, other.values]),
            classes=np.concatenate([self.classes, other.classes]),
        )


def write_rows(path: Path, rows: Rows) -> None:
    table = pa.table(
        [*np.ascontiguousarray(rows.values.T), rows.classes],
        names=[*rows.layout.features, _CLASS],
        metadata={_LAYOUT: msgspec.json.encode(rows.layout)},
    )
    pq.write_table(table, path, use_dictionary=False)


def read_rows(path: Path) -> Rows:
    table = pq.ParquetFile(path).read()
    *features, classes = (column.to_numpy() for column in table.columns)
    layout = msgspec.json.decode(table.schema.metadata[_LAYOUT], type=Layout)
    return Rows(np.column_stack(features), classes, layout)
