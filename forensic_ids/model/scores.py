"""The table of the model's verdicts: one row for each flow of a questioned exhibit."""

import pyarrow as pa

from forensic_ids.flows.records import RecordKind

SCORE_SCHEMA = pa.schema(
    [
        ("record", pa.int64()),
        ("score", pa.float32()),
        ("verdict", pa.string()),
        ("attack_type", pa.string()),
        ("learned", pa.bool_()),
    ]
)
SCORE_RECORDS = RecordKind("scores", SCORE_SCHEMA)
