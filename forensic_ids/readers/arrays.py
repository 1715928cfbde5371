"""Between NumPy and Arrow. In NumPy, a missing number is NaN.

These go through buffers, since `pa.array` and `to_numpy` import pandas, which takes as long as
reading a gigabyte of packets.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.flows.rows import Flags, Floats, Integers


def _bits(buffer: pa.Buffer, array: pa.Array) -> Flags:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def _packed(flags: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def present(array: pa.Array) -> Flags:
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _bits(array.buffers()[0], array)


def flags_of(array: pa.Array) -> Flags:
    """Null counts as false."""
    return _bits(array.buffers()[1], array) & present(array) if len(array) else present(array)


def values_of(array: pa.Array, dtype: type, missing: float) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))
    values = values[array.offset :]
    return np.where(present(array), values, missing) if array.null_count else values


def floats_of(array: pa.Array) -> Floats:
    return values_of(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def to_arrow(values: NDArray[Any], valid: Flags | None = None) -> pa.Array:
    validity = None if valid is None or valid.all() else _packed(valid)
    data = _packed(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def as_numbers(values: NDArray[Any], valid: Flags, kind: pa.DataType) -> pa.Array:
    """As floats, whole numbers or times."""
    if kind == pa.float64():
        return to_arrow(values.astype(np.float64, copy=False), valid)
    given = values if valid.all() else np.where(valid, values, 0)
    return to_arrow(given.astype(f"int{kind.bit_width}"), valid).view(kind)


def strings(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = _packed(np.array([text is not None for text in texts], bool))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


class Categories:
    """A text column with few distinct values, so that Python need look at each only once."""

    def __init__(self, codes: NDArray[Any], values: Sequence[str | None]) -> None:
        self.codes = codes
        self.values = values

    @classmethod
    def of(cls, array: pa.Array) -> "Categories":
        """Values are trimmed, and null is the empty text."""
        array = encoded(array)
        values = [value.strip() for value in array.dictionary.to_pylist()]
        return cls(values_of(array.indices, np.int32, len(values)), [*values, ""])

    def numbers(self, convert: Callable[[str], float]) -> Floats:
        return np.array([convert(value or "") for value in self.values], float).take(self.codes)

    def where(self, test: Callable[[str], object]) -> Flags:
        holds = np.array([bool(test(value or "")) for value in self.values], bool)
        return holds.take(self.codes) if holds.any() else np.zeros(len(self.codes), bool)

    def renamed(self, convert: Callable[[str], str | None]) -> "Categories":
        return Categories(self.codes, [convert(value or "") for value in self.values])

    def to_arrow(self) -> pa.Array:
        """Dictionary-encoded. The empty text is null."""
        distinct = {text: None for text in self.values if text}
        places = {text: place for place, text in enumerate(distinct)}
        codes = np.array([places.get(text or "", -1) for text in self.values], np.int32)
        return dictionary(codes.take(self.codes), strings(list(distinct)))


def combinations(columns: Sequence[Categories]) -> tuple[Integers, list[tuple[str, ...]], Integers]:
    """For each row the number of its combination of values; the combinations; and their counts."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        _, rows, codes, counts = np.unique(
            codes * len(column.values) + column.codes, True, True, True
        )
    values = [tuple(it.values[it.codes[row]] or "" for it in columns) for row in rows.tolist()]
    return codes, values, counts


def dictionary(codes: NDArray[np.int32], values: pa.Array) -> pa.Array:
    """A negative code is null."""
    return pa.DictionaryArray.from_arrays(to_arrow(codes, codes >= 0), values, safe=False)


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_text(array: pa.Array) -> pa.Array:
    return array.cast(pa.string())


def encoded(array: pa.Array) -> pa.Array:
    """As a dictionary of strings with 32-bit indices."""
    if array.type == pa.dictionary(pa.int32(), pa.string()):
        return array
    return as_text(array).dictionary_encode()
