"""What dissectors leave behind: rows on their way to the tables, and what could not be read."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.content import Row
from forensic_ids.flows.records import CONTENT_KINDS, EVIDENCE
from forensic_ids.flows.summary import Unparsed
from forensic_ids.readers.arrays import strings
from forensic_ids.readers.capture.packets import NO_TIME
from forensic_ids.readers.content_tables import ContentTables
from forensic_ids.readers.protocols.dissector import Hash, Place

_ROWS_IN_A_CHUNK, _CHUNKS_AT_ONCE = 256, 128


@dataclass(frozen=True)
class Label:
    """A capture's exhibit, and the seconds by which its clock was ahead."""

    evidence: str
    clock_offset: float = 0.0


@cache
def _struct_of(row: type[Row]) -> pa.StructType:
    """A row is its `Place`, its ends and transport, and then its own fields."""
    record, time, *rest = (it for it in CONTENT_KINDS[row].schema if it.name != "uid")
    return pa.struct([("capture", pa.int64()), record, time.with_type(pa.int64()), *rest])


class Results:
    def __init__(self, tables: ContentTables, captures: Sequence[Label]) -> None:
        self.rows: defaultdict[type[Row], list[tuple[Any, ...]]] = defaultdict(list)
        self._chunks: defaultdict[type[Row], list[pa.StructArray]] = defaultdict(list)
        self._tables, self._captures = tables, captures
        self._problems: dict[str, tuple[int, Place]] = {}

    def problem(self, reason: str, place: Place) -> None:
        count, first = self._problems.get(reason, (0, place))
        self._problems[reason] = count + 1, min(first, place)

    def digest(self, place: Place) -> Hash:
        """Each carried file's bytes pass through this, in order."""
        return hashlib.sha256()

    def unparsed(self) -> list[Unparsed]:
        return [
            Unparsed(reason, count, self._captures[capture].evidence, number)
            for reason, (count, (capture, number, _)) in self._problems.items()
        ]

    def flush(self, everything: bool = False) -> None:
        """Rows are converted in small chunks, while they are still in the processor's cache."""
        for row, rows in self.rows.items():
            chunks = self._chunks[row]
            if len(rows) >= (1 if everything else _ROWS_IN_A_CHUNK):
                chunks.append(pa.array(rows, _struct_of(row)))
                rows.clear()
            if len(chunks) >= (1 if everything else _CHUNKS_AT_ONCE):
                columns = dict(
                    zip(chunks[0].type.names, pa.concat_arrays(chunks).flatten(), strict=True)
                )
                timed = pc.not_equal(columns["time"], NO_TIME)
                columns["time"] = pc.if_else(timed, pc.divide(columns["time"], 1000), None)
                self.write(row, columns.pop("capture"), columns)
                chunks.clear()

    def write(self, row: type[Row], captures: pa.Array, columns: Mapping[str, pa.Array]) -> None:
        """`time` is in microseconds, by the capture's own clock."""
        ahead = pa.array([round(it.clock_offset * 1e6) for it in self._captures], pa.int64())
        own = {
            EVIDENCE.name: strings([it.evidence for it in self._captures]).take(captures),
            "time": pc.subtract(columns["time"], ahead.take(captures)),
        }
        self._tables.write(CONTENT_KINDS[row], pa.table({**columns, **own}))
