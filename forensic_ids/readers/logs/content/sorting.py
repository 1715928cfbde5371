"""Which log, or which type of event, each line of a chunk belongs to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags
from forensic_ids.readers.arrays import Categories, as_text, present
from forensic_ids.readers.logs.content import suricata, zeek
from forensic_ids.readers.logs.content.maps import LogMap
from forensic_ids.readers.logs.content.values import Lines, filled
from forensic_ids.readers.logs.dialects import zeek_logs
from forensic_ids.readers.logs.dialects.suricata import NO_FLOW, SURICATA
from forensic_ids.readers.logs.dialects.zeek import OTHER_LOG, ZEEK
from forensic_ids.readers.logs.dialects.zeek_logs import LOGS, PATH, ZeekLog, key_of, logs_in
from forensic_ids.readers.logs.lines import matching
from forensic_ids.readers.logs.source import Chunk

Sorted = Iterator[tuple[str, LogMap, Flags]]
"""The name, the map and the lines of each log. One that fids does not read has no name."""


@dataclass(frozen=True)
class Sensor:
    sort: Callable[[Chunk, list[str]], Sorted]  # given the columns of the whole source
    maps: Callable[[list[str]], list[LogMap]]  # that a source with these columns can need
    sorting_fields: Callable[[list[str]], list[str]]  # the fields that `sort` then reads
    no_flow: str  # why a line is skipped where content is not read
    describe: Callable[[list[str]], tuple[str, str]]  # the format of a file with only these logs


_OTHER_EVENT = LogMap((), "an event of a type that fids does not read")
_OTHER_LOG = LogMap((), OTHER_LOG)


def _events(names: list[str]) -> Mapping[str, LogMap]:
    has_frames = key_of("ether.src_macs") in map(key_of, names)
    return suricata.MAPS | ({"flow": suricata.FLOWS_WITH_FRAMES} if has_frames else {})


def _sort_events(chunk: Chunk, names: list[str]) -> Sorted:
    everything = np.ones(len(chunk.records), bool)
    if (written := Lines(chunk, everything).written(["event_type"])["event_type"]) is None:
        return
    types, maps = Categories.of(written), _events(names)
    for name in sorted(maps.keys() & set(types.values)):
        yield name, maps[name], types.where(name.__eq__)
    yield "", _OTHER_EVENT, types.where(lambda it: it not in maps)


def _has_frames(names: list[str]) -> bool:
    return key_of("orig_l2_addr") in map(key_of, names)


def _signs(logs: list[ZeekLog]) -> list[str]:
    own = ([name for sign in log.signs for name in sign] + log.unless.split() for log in logs)
    return list(dict.fromkeys(name for names in own for name in names))


def _sort_logs(chunk: Chunk, names: list[str]) -> Sorted:
    header = list(chunk.header or names)
    rest = np.ones(len(chunk.records), bool)
    fitting = logs_in(header)
    if zeek_logs.has_connections(header):
        if fitting or chunk.further:
            for cells in Lines(chunk, rest).written(zeek_logs.CONNECTION_MARKS).values():
                rest = rest if cells is None else rest & ~filled(cells)
        else:
            rest = ~rest
        if _has_frames(header):
            yield "conn", zeek.CONNECTIONS, ~rest
    elif not chunk.further and (log := zeek_logs.only_log(header)):
        own = rest if chunk.is_named else _has_shapes(chunk)
        yield log.path, zeek.MAPS[log.path], own
        yield "", _OTHER_LOG, ~own
        return
    if PATH in chunk.columns:
        # Corelight's sensors write a reduced copy of some logs.
        paths = Categories.of(chunk.columns[PATH]).renamed(lambda it: it.removesuffix("_red"))
        for path in sorted(zeek.MAPS.keys() & set(paths.values)):
            yield path, zeek.MAPS[path], rest & paths.where(path.__eq__)
        rest = rest & ~paths.where(lambda it: it.strip("-"))
    # JSON leaves out what is unset, so any log can come after the first lines.
    for logs in (fitting, [it for it in LOGS if it not in fitting and chunk.further]):
        if logs and rest.any():
            yield from _by_signs(chunk, rest, logs)


def _by_signs(chunk: Chunk, rest: Flags, logs: list[ZeekLog]) -> Sorted:
    """The lines that are given out are taken from `rest`."""
    has = {}
    for name, cells in Lines(chunk, rest).written(_signs(logs)).items():
        has[name] = np.zeros(len(rest), bool)
        if cells is not None:
            has[name][rest] = present(cells) if chunk.further else filled(cells)
    for log in logs:
        own = rest & np.any(
            [np.all([has[it] for it in sign], axis=0) for sign in log.signs], axis=0
        )
        for name in log.unless.split():
            own &= ~has[name]
        rest &= ~own
        yield log.path, zeek.MAPS[log.path], own


def _has_shapes(chunk: Chunk) -> Flags:
    """Without a header, a line of another log can have just as many cells."""
    fits = np.ones(len(chunk.records), bool)
    for name, cells in chunk.columns.items():
        if name in zeek_logs.SHAPES and not pa.types.is_floating(cells.type):
            fits &= matching(as_text(cells), f"^({zeek_logs.SHAPES[name]})$")
    return fits


def _describe_logs(paths: list[str]) -> tuple[str, str]:
    if len(paths) != 1:
        return "zeek-logs", "a file of several Zeek logs" if paths else "a Zeek log"
    title = next(log.title for log in LOGS if log.path == paths[0])
    return f"zeek-{paths[0]}", f"a Zeek {title} log"


SENSORS = {
    ZEEK.key: Sensor(
        _sort_logs,
        lambda names: (
            [zeek.MAPS[it.path] for it in logs_in(names)] + [zeek.CONNECTIONS] * _has_frames(names)
        ),
        lambda names: [PATH, *_signs(logs_in(names))],
        OTHER_LOG,
        _describe_logs,
    ),
    SURICATA.key: Sensor(
        _sort_events,
        lambda names: list(_events(names).values()),
        lambda names: [],
        NO_FLOW,
        lambda types: (SURICATA.key, SURICATA.description),
    ),
}
"""By the key of the dialect in which the sensor's flows are read."""
