"""The connections of an analysis as one table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.artifacts.content import NAMES
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE
from forensic_ids.casework.artifacts.findings import ASSEMBLED, ASSEMBLY
from forensic_ids.custody.recorder import Recorder
from forensic_ids.database import batches_of, in_equal_parts
from forensic_ids.errors import NotPossibleError
from forensic_ids.exports.results import Exported
from forensic_ids.exports.tables import table_format, write_table
from forensic_ids.traffic.connections import LISTED, listing

_ROWS = 1 << 17


def export_connections(recorder: Recorder, path: Path, named: Sequence[str]) -> Exported:
    table_format(path)
    analysis = current_analysis(recorder.workspace)
    files = analysis.files
    inputs = files.cite_each(analysis.exhibits(named), FLOW_TABLE)
    entry, rows = recorder.export(
        path,
        "connections",
        lambda draft: write_table(draft, _batches(analysis, named)),
        inputs=inputs
        | files.cite_each(ASSEMBLY.owners(files.names()), *ASSEMBLED)
        | files.cite(NAMES),
    )
    return Exported(path, entry.parameters["sha256"], rows)


def connections_table(analysis: Analysis, named: Sequence[str]) -> pa.Table:
    return pa.concat_tables(_batches(analysis, named))


def _batches(analysis: Analysis, named: Sequence[str]) -> Iterator[pa.Table]:
    with analysis.traffic(named) as store:
        if not store.assemblies:
            raise NotPossibleError(
                "The latest analysis assembled no connections. If the evidence gives flows, run "
                "`fids analyze` again."
            )
        yield LISTED.empty_table()
        for part in in_equal_parts(batches_of(store.db, listing("true")), _ROWS):
            yield part.cast(LISTED)
