"""A column of times under a convention, and the clues that it gives."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Floats, Integers
from forensic_ids.readers.arrays import Categories, as_text, present
from forensic_ids.readers.logs.cells import MISSING, numbers
from forensic_ids.readers.logs.lines import matching
from forensic_ids.readers.logs.times.convention import DAY, SECOND, Convention, clues_of
from forensic_ids.readers.logs.times.numeric import (
    BY_SIZE,
    LOCAL_TIME_UNITS,
    from_numbers,
    unit_clues,
)
from forensic_ids.readers.logs.times.text import from_text
from forensic_ids.readers.logs.times.zones import zone_offsets

_LATEST = 7e9 * SECOND  # in 2191; a float holds each microsecond up to here


@dataclass(frozen=True)
class Times:
    """Microseconds since 1970."""

    start: Floats
    clock: Floats
    unreadable: Flags
    clock_change: Flags  # local times that daylight saving repeats or leaves out
    clues: frozenset[str]

    def since(self, earlier: "Times") -> Floats:
        """Unknown where rounding has made the difference meaningless."""
        is_rounded = any(float(s) > 1 for s in clues_of("rounded", self.clues | earlier.clues))
        return self.clock - earlier.clock + (np.nan if is_rounded else 0)


def read_times(
    cells: pa.Array, records: Integers, convention: Convention, mark: str | None, epoch: bool
) -> Times:
    """`epoch` says that the format counts from 1970, however small the number."""
    cells = as_text(cells)
    clues: set[str] = set()
    written, offsets = np.full(len(cells), np.nan), np.zeros(len(cells))
    rest = present(cells)
    # The kind of the first cell is tried first, since the other kind is slow to fail.
    first = int(rest.argmax()) if len(rest) else 0
    starts_as_text = bool(matching(cells[first : first + 1], ":").any())
    for is_text in (starts_as_text, not starts_as_text):
        if not rest.any():
            break
        if is_text:
            found, its_offsets = from_text(cells, records, convention, clues)
            written, offsets = np.where(rest, found, written), np.where(rest, its_offsets, offsets)
            rest = rest & np.isnan(found)
        else:
            values = numbers(cells, mark)[0]
            unit = BY_SIZE if epoch and convention.unit == "epoch" else convention.unit
            clues |= unit_clues(values, epoch)
            written = np.where(rest, from_numbers(cells, values, unit, clues), written)
            offsets[rest] = np.nan if unit in LOCAL_TIME_UNITS else 0
            rest = rest & np.isnan(values)
    written = np.where((written >= 0) & (written < _LATEST), written, np.nan)
    known = ~np.isnan(written)
    clues |= _precision(written[known])
    unreadable = ~known
    if unreadable.any():
        unreadable &= Categories.of(cells).where(lambda cell: cell not in MISSING)
    local = np.isnan(offsets) & known
    clues |= {"zoneless"} if local.any() else set()
    clues |= {"zoned"} if (known & ~local).any() else set()
    clock_change = np.zeros(len(cells), bool)
    if convention.zone and local.any():
        offsets[local], clock_change[local] = zone_offsets(written[local], convention.zone)
    clock = written - np.nan_to_num(offsets) - round(convention.offset)
    certain = ~np.isnan(offsets) & ~clock_change & convention.settled
    return Times(
        np.where(certain, clock, np.nan), clock, unreadable, clock_change, frozenset(clues)
    )


def _precision(written: Floats) -> set[str]:
    whole = written.astype(np.int64)
    found = {"microseconds": 1000, "milliseconds": 1_000_000}
    clues = {
        name for name, step in found.items() if (whole[:64] % step).any() or (whole % step).any()
    }
    if len(whole):
        clues |= {"seconds", "1970"} if whole.min() < 365 * DAY else {"seconds"}
    return clues
