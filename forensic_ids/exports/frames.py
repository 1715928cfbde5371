"""Tables as the Python API hands them out, in pandas."""

import dataclasses
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from forensic_ids.custody.exhibits import Exhibit
from forensic_ids.ledger.entries import Entry


def evidence_frame(exhibits: Sequence[Exhibit]) -> pd.DataFrame:
    columns = ["id", "name", "role", "size", "sha256", "md5", "sha1", "received", "disposed"]
    rows = [
        [getattr(it, name) for name in (*columns, "within")]
        for exhibit in exhibits
        for it in (exhibit, *exhibit.members)
    ]
    return pd.DataFrame(rows, columns=[*columns, "within"])


def ledger_frame(entries: Sequence[Entry]) -> pd.DataFrame:
    columns = [field.name for field in dataclasses.fields(Entry)]
    return pd.DataFrame([[getattr(e, name) for name in columns] for e in entries], columns=columns)


def with_whole_numbers(table: pa.Table) -> pd.DataFrame:
    """pandas would otherwise turn a column of counts with a missing one into floats."""
    whole = dict.fromkeys((pa.int16(), pa.int32(), pa.int64()), pd.Int64Dtype())
    return table.to_pandas(types_mapper=whole.get)


def with_arrow_types(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=pd.ArrowDtype)
