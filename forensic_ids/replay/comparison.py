"""Whether a replayed file is the recorded one. Content is compared exactly, with no tolerance."""

import filecmp
import json
from pathlib import Path

from forensic_ids.audit.results import Match

_BATCH = 65_536


def compare(recorded: Path, replayed: Path) -> Match:
    if filecmp.cmp(recorded, replayed, shallow=False):
        return "identical"
    same = {".json": _same_json, ".parquet": _same_table}.get(replayed.suffix)
    try:
        return "same content" if same and same(recorded, replayed) else "different"
    except (ValueError, OSError, RecursionError):  # the recorded file is not what its name says
        return "different"


def _same_json(recorded: Path, replayed: Path) -> bool:
    paths = recorded, replayed
    one, other = (json.dumps(json.loads(path.read_bytes()), sort_keys=True) for path in paths)
    return one == other


def _same_table(recorded: Path, replayed: Path) -> bool:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    def same_values(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
        if pa.types.is_dictionary(one.type):
            one, other = one.cast(one.type.value_type), other.cast(one.type.value_type)
        if not pa.types.is_floating(one.type):
            return bool(one.equals(other))
        nan = pc.is_nan(one)  # which equals nothing, not even itself
        zero = pa.scalar(0, one.type)
        return bool(
            nan.equals(pc.is_nan(other))
            and pc.if_else(nan, zero, one).equals(pc.if_else(nan, zero, other))
        )

    with pq.ParquetFile(recorded) as old, pq.ParquetFile(replayed) as new:
        if old.schema_arrow != new.schema_arrow or old.metadata.num_rows != new.metadata.num_rows:
            return False
        ahead, waiting = old.iter_batches(_BATCH), old.schema_arrow.empty_table()
        for batch in new.iter_batches(_BATCH):  # the two files may be cut into other row groups
            while len(waiting) < len(batch) and (more := next(ahead, None)) is not None:
                waiting = pa.concat_tables([waiting, pa.Table.from_batches([more])])
            theirs, waiting = waiting.slice(0, len(batch)), waiting.slice(len(batch))
            if not all(map(same_values, theirs.columns, pa.Table.from_batches([batch]).columns)):
                return False
    return True
