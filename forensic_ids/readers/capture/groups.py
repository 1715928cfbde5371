"""Packets set aside on disk by flow, so that one group of flows is measured at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from forensic_ids.readers.capture.packets import MEMBER, NO_TIME, OPENING, OUTER, Records, as_blocks

GROUP_FLOWS = 1 << 15
ORDERED_PACKETS = 1 << 21  # a group's packets are put in time order, this many at once
_WAITING_PACKETS = 1 << 18


class Groups:
    """Flows are numbered by first packet, so the groups come back in the order of the table."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._members: list[Records] = []
        self._openings: list[Records] = []
        self._outers: list[Records] = []
        self._waiting = 0

    def add(self, members: Records, openings: Records, outers: Records) -> None:
        self._members.append(as_blocks(members).copy())
        self._openings.append(as_blocks(openings).copy())
        self._outers.append(as_blocks(outers))
        self._waiting += len(members) + 1
        if self._waiting >= _WAITING_PACKETS:
            self._set_aside()

    def __iter__(self) -> Iterator[tuple[Records, Records, Iterator[Records]]]:
        """Each group's openings, their tunnels, and its packets."""
        self._set_aside()
        outers = self._read("outers", OUTER, GROUP_FLOWS)
        for group, openings in enumerate(self._read("openings", OPENING, GROUP_FLOWS)):
            members = self._read(str(group), MEMBER, ORDERED_PACKETS)
            yield openings, next(outers), map(_in_time_order, members)

    def _set_aside(self) -> None:
        if self._members:
            members = np.concatenate(self._members)
            groups = members.view(MEMBER)["flow"] // GROUP_FLOWS
            members = members.take(np.argsort(groups, kind="stable"))
            for group, piece in enumerate(np.split(members, np.bincount(groups).cumsum()[:-1])):
                self._append(str(group), piece)
            self._append("openings", np.concatenate(self._openings))
            self._append("outers", np.concatenate(self._outers))
        self._members, self._openings, self._outers, self._waiting = [], [], [], 0

    def _append(self, name: str, records: Records) -> None:
        if len(records):
            with (self._folder / name).open("ab") as file:
                file.write(records.data)

    def _read(self, name: str, kind: np.dtype[np.void], count: int) -> Iterator[Records]:
        path = self._folder / name
        size = path.stat().st_size if path.exists() else 0
        for offset in range(0, size, count * kind.itemsize):
            yield np.fromfile(
                path, kind, min(count, (size - offset) // kind.itemsize), offset=offset
            )


def _in_time_order(members: Records) -> Records:
    times = members["time"]
    if (times[1:] >= times[:-1]).all():
        return members
    times = np.where(times == NO_TIME, np.maximum.accumulate(times), times)
    return members.take(times.argsort(kind="stable"))
