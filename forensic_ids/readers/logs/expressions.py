"""SQL expressions, evaluated on Arrow columns."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from forensic_ids.readers.arrays import whole

if TYPE_CHECKING:
    from forensic_ids.database import Database

_OPEN = ExitStack()


@cache
def _engine() -> "Database":
    """One for the process, since starting it takes longer than reading a small log."""
    from forensic_ids.database import database

    return _OPEN.enter_context(database(Path(), threads=1, temp_directory=""))


def projected(rows: pa.Table, expressions: str) -> pa.Table:
    with _engine().cursor() as cursor:
        return pa.table(cursor.from_arrow(rows).project(expressions))


def evaluated(texts: pa.Array, expression: str) -> pa.Array:
    """In the expression, a text is `t`."""
    return whole(projected(pa.table({"t": texts}), expression)[0])
