"""Where New Year falls in a log without years, or midnight in one without dates.

Only the order of the records shows it. A log may run either way, and be a little out of order.
"""

from dataclasses import dataclass

import numpy as np

from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.readers.logs.times.convention import Anchors, clues_of

_MOST_ANCHORS = 2000  # in a chunk; only a shuffled log has as many


@dataclass(frozen=True)
class Cycle:
    name: str
    length: int

    def clues(self, records: Integers, places: Floats) -> set[str]:
        """The records at which the log has moved on by more than one place. NaN is ignored."""
        records, places = records[~np.isnan(places)], places[~np.isnan(places)]
        changes = np.flatnonzero(np.diff(places, prepend=-1))
        found: set[str] = set()
        last = None
        for record, place in zip(records[changes].tolist(), places[changes].tolist(), strict=True):
            if last is None or (place - last + 1) % self.length > 2:
                found.add(f"{self.name}:{record} {place:.0f}")
                last = place
            if len(found) == _MOST_ANCHORS:
                break
        return found

    def unrolled(self, clues: frozenset[str]) -> Anchors | None:
        """The first record is in cycle 0. None if the records are not sorted by time."""
        seen = sorted(tuple(map(int, clue.split())) for clue in clues_of(self.name, clues))
        if not seen:
            return ()
        records, places = np.array(seen).T
        half, slack = self.length // 2, self.length // 12 + 1
        nearest = (np.diff(places) + half) % self.length - half
        trend = np.sign(nearest[abs(nearest) <= slack]).sum()
        way = -1 if trend < 0 else 1
        steps = (way * np.diff(places) + slack) % self.length - slack
        counted = places[0] + way * np.cumsum([0, *steps])
        if np.ptp(counted) >= self.length and (steps > half).sum() > abs(trend):
            return None
        return tuple(zip(records.tolist(), counted.tolist(), strict=True))

    def turns(self, anchors: Anchors, records: Integers, places: Floats) -> Floats:
        """The cycle of each record: the one that puts it nearest to the anchor before it."""
        if not anchors:
            return np.zeros(len(records))
        starts, counted = np.array(anchors).T
        before = counted[np.maximum(starts.searchsorted(records, "right") - 1, 0)]
        turns: Floats = np.nan_to_num(np.rint((before - places) / self.length))
        return turns

    def needed(self, anchors: Anchors | None) -> Anchors:
        """No anchors for a log well inside one cycle, so that it need not be read twice."""
        if all(1 < place < self.length - 2 for _, place in anchors or ()):
            return ()
        return anchors or ()


YEAR, DAY_AND_NIGHT = Cycle("day of the year", 366), Cycle("hour of the day", 24)
