"""Finding the objects of a JSON file that are its records, without holding the whole file.

They stand one on each line, or over many lines as in an array, or in a list within a larger
document, as the interfaces of Elasticsearch, Splunk, CloudWatch and Azure give them.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Integers
from forensic_ids.readers.arrays import strings
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.source import Unit

NO_OBJECT = "the text is not a whole JSON object"
MAX_OBJECT_BYTES = 64 << 20

_START = rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$|[^\n]*\n\{"'
_LIST = re.compile(rb'"(?:hits|results|events|logEvents|records|entries)"\s*:\s*\[(?=\s*[{[])')
_FIELD_AND_VALUE = r'\{\s*"field"\s*:\s*("[^"]*")\s*,\s*"value"\s*:\s*("(?:[^"\\]|\\.)*")\s*\}'
_LOOK_AHEAD = 1 << 16


def is_json(start: bytes | bytearray) -> bool:
    """Lines of objects may begin with a line that was cut."""
    return bool(re.match(_START, start))


def are_objects(lines: pa.Array) -> bool:
    top = lines[:20]
    objects, filled = (text.matching(top, it).sum() for it in (r"^\s*\{.*\}\s*$", r"\S"))
    return bool(2 * objects >= filled > 0)


def find_objects(path: Path, head: text.Block) -> tuple[text.Text, Unit] | None:
    """The text of each object, and what their numbers count. None if the file is not JSON."""
    start = bytes(head.data[:_LOOK_AHEAD])
    if not start.strip():  # the first line is too long to be in the head
        with text.open_text(path) as (stream, _):
            start = stream.read(_LOOK_AHEAD)
    if not is_json(start):
        return None
    if level := _level_of_list(start):
        return partial(_scattered, path, "row", level), "row"
    if are_objects(head.lines) and not text.matching(head.lines[:1], r"^\s*\[").any():
        return text.of_file(path, head), "line"
    unit: Unit = "row" if re.search(rb"\}[ ,]*\{", start) else "line"
    return partial(_scattered, path, unit, 0), unit


def _level_of_list(start: bytes) -> int:
    """How many brackets enclose the records, if the first document has a list of them."""
    if not (found := _LIST.search(start)):
        return 0
    _, steps = _brackets(start[: found.end()], "{[", "}]")
    depth = np.cumsum(steps)
    deepest = (4 if found[0].startswith(b'"hits"') else 2) + start.lstrip().startswith(b"[")
    return int(depth[-1]) if len(depth) and depth.min() > 0 and depth[-1] <= deepest else 0


def _scattered(
    path: Path, unit: Unit, level: int, size: int | None = None, quoted: bool = False
) -> Iterator[text.Block]:
    rest, line, last, depth, damage = b"", 1, 0, 0, None
    with text.open_text(path) as (stream, content):
        while not damage and (more := stream.read(max(size or text.BLOCK_BYTES, len(rest)))):
            data = rest + more
            starts, ends, used, depth = _spans(data, level, depth)
            feeds = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            records = line + np.searchsorted(feeds, starts)
            if unit == "row":
                records = last + 1 + np.arange(len(starts))
            alone = np.diff(records, prepend=last) > 0
            spans = zip(starts[alone].tolist(), ends[alone].tolist(), strict=True)
            texts = strings([data[a:b].decode(errors="replace") + "\n" for a, b in spans])
            skips = [("a second object starts on the line", records[~alone])]
            if len(records):
                yield text.block_of(_as_objects(texts), records[alone], skips, content.share_read)
            line += int(np.searchsorted(feeds, used))
            rest, last = data[used:], int(records.max(initial=last))
            if len(rest) > MAX_OBJECT_BYTES:
                damage = f"an object is not closed within {MAX_OBJECT_BYTES >> 20} MB"
            elif depth < 0:
                damage = "the brackets of the JSON document do not match"
        damage = content.damage or damage or ("the JSON document is not closed" if depth else None)
    cut = np.array([last + 1 if unit == "row" else line])[: int(b"{" in rest)]
    yield text.block_of(strings([]), cut[:0], [(NO_OBJECT, cut)], 1.0, damage)


def _as_objects(texts: pa.Array) -> pa.Array:
    """CloudWatch Logs Insights gives a record as a list of fields, each with its value."""
    if not text.matching(texts[:1], r"^\[").any():
        return texts
    members = pc.replace_substring_regex(texts, _FIELD_AND_VALUE, r"\1: \2")
    return pc.replace_substring_regex(members, r"(?s)^\[(.*)\]", r"{\1}")


def _brackets(data: bytes, opening: str, closing: str) -> tuple[Integers, Integers]:
    """Where those outside strings stand, and 1 for each that opens or -1 for each that closes."""
    plain = np.frombuffer(data.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    quotes, feeds = (np.flatnonzero(plain == ord(mark)) for mark in '"\n')
    places = np.flatnonzero(np.any([plain == ord(mark) for mark in opening + closing], axis=0))
    # No string spans lines, so a lost quotation mark spoils only its own line.
    line_starts = np.concatenate([[0], feeds])[np.searchsorted(feeds, places)]
    quotes_before = np.searchsorted(quotes, places) - np.searchsorted(quotes, line_starts)
    places = places[quotes_before % 2 == 0]
    return places, np.where(np.isin(plain[places], list(opening.encode())), 1, -1)


def _spans(data: bytes, level: int, enclosing: int) -> tuple[Integers, Integers, int, int]:
    """Where each record starts and ends, how much of the data is done with, and the depth there."""
    places, steps = _brackets(data, *(("{[", "}]") if level else ("{", "}")))
    depth = enclosing + np.cumsum(steps)
    if not level:
        depth -= np.minimum(np.minimum.accumulate(depth), 0)
    before = np.concatenate([[enclosing], depth])
    starts = places[(steps > 0) & (depth == level + 1)]
    ends = places[(steps < 0) & (before[:-1] == level + 1)] + 1
    if len(starts) > len(ends):
        return starts[: len(ends)], ends, int(starts[-1]), level
    return starts, ends, int(places[-1]) + 1 if len(places) else 0, int(before[-1])
