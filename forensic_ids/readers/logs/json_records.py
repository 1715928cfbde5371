"""JSON: one object on each line, or objects laid out over many lines, as in an array."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.rows import Integers
from forensic_ids.readers.arrays import present, strings, to_arrow, whole
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.dialects import recognise
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Skips,
    Storage,
    in_parallel,
    unique_names,
)

KeyPath = tuple[str, ...]

_MAX_DEPTH = 3
_SURICATA_COUNTERS = ("stats",)  # hundreds of fields, none about a flow
_OBJECT_LINE = r"^\s*\{.*\}\s*$"
_NO_OBJECT = "the text is not a whole JSON object"


@dataclass(frozen=True)
class _Objects:
    texts: pa.Array
    records: Integers
    skips: Skips
    share: float


def is_json(head: text.Block) -> bool:
    """Lines of objects may begin with a line that was cut."""
    return bool(
        re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$|[^\n]*\n\{"', head.data)
    )


class JsonRecords:
    decimal_mark: str | None = "."

    def __init__(self, path: Path, head: text.Block, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self.damage: str | None = None
        top = head.lines[:20]
        objects, filled = (text.matching(top, pattern).sum() for pattern in (_OBJECT_LINE, r"\S"))
        self._by_line = 2 * objects >= filled and not text.matching(top[:1], r"^\s*\[").any()
        on_one_line = not self._by_line and re.search(rb"\}[ ,]*\{", head.data[: 1 << 16])
        self.unit: Literal["line", "row"] = "row" if on_one_line else "line"
        first = next(self._objects(text.HEAD_BYTES))
        sample = replace(
            first, texts=first.texts[:SAMPLE_RECORDS], records=first.records[:SAMPLE_RECORDS]
        )
        seen: dict[KeyPath, None] = {}
        for written in sample.texts.to_pylist():
            with suppress(ValueError, RecursionError):
                seen |= dict.fromkeys(_filled_paths(json.loads(written), ()))
        if not seen:
            raise DeclinedError("It looks like JSON, but holds no whole object with values.")
        self._paths = _with_optional_fields(list(seen))
        self.names = list(self._paths)
        [self._sample] = self._parsed([sample], self.names)

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        return self._parsed(self._objects(), list(wanted))

    def originals(self, records: Collection[int]) -> str:
        found: list[str] = []
        for objects in self._objects():
            found += objects.texts.filter(
                to_arrow(np.isin(objects.records, [*records]))
            ).to_pylist()
            if len(found) >= len(records):
                break
        return "\n".join(record.rstrip("\r\n") for record in found)

    def _objects(self, size: int | None = None) -> Iterator[_Objects]:
        if not self._by_line:
            yield from self._scattered_objects(size or text.BLOCK_BYTES)
            return
        for block in text.blocks(self._path, size):
            self.damage = block.damage
            lines, numbers = block.lines, block.numbers
            braced = text.matching(lines, r"^\s*\{") & text.matching(lines, r"\}\s*$")
            skips = block.skips
            if not braced.all():
                skips = [*skips, (_NO_OBJECT, numbers[~braced & text.matching(lines, r"\S")])]
                lines, numbers = lines.filter(to_arrow(braced)), numbers[braced]
            yield _Objects(lines, numbers, skips, block.share)

    def _scattered_objects(self, size: int) -> Iterator[_Objects]:
        rest, line, last = b"", 1, 0
        with text.open_text(self._path) as (stream, content):
            while more := stream.read(size):
                data = rest + more
                starts, ends, used = _object_spans(data)
                feeds = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
                records = line + np.searchsorted(feeds, starts)
                if self.unit == "row":
                    records = last + 1 + np.arange(len(starts))
                alone = np.diff(records, prepend=last) > 0
                spans = zip(starts[alone].tolist(), ends[alone].tolist(), strict=True)
                texts = strings([data[a:b].decode(errors="replace") + "\n" for a, b in spans])
                skips = [("a second object starts on the line", records[~alone])]
                yield _Objects(texts, records[alone], skips, content.share_read)
                line += int(np.searchsorted(feeds, used))
                rest, last = data[used:], int(records.max(initial=last))
                if len(rest) > text.MAX_LINE_BYTES:
                    self.damage = f"an object is not closed within {text.MAX_LINE_BYTES >> 20} MB"
                    break
            self.damage = content.damage or self.damage
        if rest:
            cut = np.array([last + 1 if self.unit == "row" else line])
            yield _Objects(strings([]), cut[:0], [(_NO_OBJECT, cut)], 1.0)

    def _parsed(self, parts: Iterable[_Objects], names: list[str]) -> Iterator[Chunk]:
        """Every value comes as text, whatever its type in one object or another."""
        from forensic_ids.database import database, sql_list

        escaped = (
            (key.replace("~", "~0").replace("/", "~1") for key in self._paths[n]) for n in names
        )
        pointers = sql_list(["/" + "/".join(path) for path in escaped] or ["/"])
        query = rf"""
            SELECT coalesce(try(json_extract_string(t, {pointers})), try(json_extract_string(
                regexp_replace(t, '(?i)\\ud[89a-f]..', '\\ufffd', 'g'), {pointers})))
            FROM objects"""  # the second try is for half of a surrogate pair
        with database(self._scratch, threads=1) as db:

            def parse(objects: _Objects) -> Chunk:
                with db.cursor() as cursor:
                    cursor.register("objects", pa.table({"t": objects.texts}))
                    cells = whole(pa.table(cursor.sql(query))[0])
                sound, values = present(cells), cells.flatten()
                starts = np.arange(0, len(values), max(len(names), 1))
                columns = {name: values.take(to_arrow(starts + n)) for n, name in enumerate(names)}
                skips = [*objects.skips, (_NO_OBJECT, objects.records[~sound])]
                return Chunk(objects.records[sound], columns, skips, objects.share)

            yield from in_parallel(parse, parts)


def _filled_paths(row: dict[str, Any], above: KeyPath) -> Iterator[KeyPath]:
    for key, value in row.items():
        path = (*above, key)
        if isinstance(value, dict) and len(path) < _MAX_DEPTH and path != _SURICATA_COUNTERS:
            yield from _filled_paths(value, path)
        elif value is not None and "".join(path).isprintable():
            yield path


def _with_optional_fields(paths: list[KeyPath]) -> dict[str, KeyPath]:
    """JSON writers omit what is unset, so a known log also gets the fields not yet seen."""
    names = [".".join(path) for path in paths]
    if dialect := recognise(names):
        seen = {dialect.canonical(name) for name in names}
        for name in dialect.optional_fields:
            if dialect.canonical(name) not in seen:
                paths.append(tuple(name.split(".")))
    return dict(zip(unique_names(".".join(path) for path in paths), paths, strict=True))


def _object_spans(data: bytes) -> tuple[Integers, Integers, int]:
    """Where each outermost object starts and ends, and where an unfinished one starts."""
    plain = np.frombuffer(re.sub(rb"\\[^\n]", b"__", data), np.uint8)
    quotes, feeds = (np.flatnonzero(plain == ord(mark)) for mark in '"\n')
    braces = np.flatnonzero((plain == ord("{")) | (plain == ord("}")))
    # No string spans lines, so a lost quotation mark spoils only its own line.
    line_starts = np.concatenate([[0], feeds])[np.searchsorted(feeds, braces)]
    quotes_before = np.searchsorted(quotes, braces) - np.searchsorted(quotes, line_starts)
    braces = braces[quotes_before % 2 == 0]
    opens = plain[braces] == ord("{")
    depth = np.cumsum(np.where(opens, 1, -1))
    depth -= np.minimum(np.minimum.accumulate(depth), 0)
    starts = braces[opens & (depth == 1)]
    ends = braces[~opens & (np.concatenate([[0], depth[:-1]]) == 1)] + 1
    return starts[: len(ends)], ends, int(starts[-1]) if len(starts) > len(ends) else len(data)
