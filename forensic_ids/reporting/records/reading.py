"""The few records of content that a report shows."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from forensic_ids.casework.linked_content import PLACE, texts
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.store import Store

Row = dict[str, Any]
_OF_A_CONNECTION, _OF_A_PLACE = 2, 3  # of each kind


def content_at(store: Store, places: Iterable[str], connections: Iterable[str]) -> list[Row]:
    """The records that begin at these places, and the first of these connections, with `kind`."""
    store.run(f"""
        CREATE OR REPLACE TABLE places AS FROM {texts(places)} AS _(place);
        CREATE OR REPLACE TABLE opened AS FROM {texts(connections)} AS _(connection)""")
    found: list[Row] = []
    for kind, schema in LINKED.items():
        columns = ", ".join(f'"{it}"' for it in schema.names)
        order = f"time, {columns}"
        rows = store.db.sql(f"""
            SELECT {columns} FROM (
                FROM all_{kind} WHERE {PLACE} IN (FROM places) OR connection IN (FROM opened)
                QUALIFY {PLACE} IN (FROM places)
                    OR row_number() OVER (PARTITION BY connection ORDER BY {order})
                        <= {_OF_A_CONNECTION})
            QUALIFY row_number() OVER (PARTITION BY evidence, record ORDER BY {order})
                <= {_OF_A_PLACE}
            ORDER BY {order}""")
        found += ({"kind": kind} | it for it in pa.table(rows).cast(schema).to_pylist())
    return found
