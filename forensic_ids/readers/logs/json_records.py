"""JSON: one object on each line, or objects laid out over many lines, as in an array."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.rows import Integers
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.arrays import strings, to_arrow, whole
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
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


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

    def __init__(self, path: Path, head: text.Block) -> None:
        self._path = path
        self.damage: str | None = None
        top = head.lines()[:20]
        objects, filled = (text.matching(top, pattern).sum() for pattern in (_OBJECT_LINE, r"\S"))
        self._by_line = 2 * objects >= filled and not text.matching(top[:1], r"^\s*\[").any()
        on_one_line = not self._by_line and re.search(rb"\}[ ,]*\{", head.data[: 1 << 16])
        self.unit: Literal["line", "row"] = "row" if on_one_line else "line"
        first = next(self._objects(text.HEAD_BYTES))
        rows, records, _ = _decoded(first.texts[:SAMPLE_RECORDS], first.records[:SAMPLE_RECORDS])
        self._seen: dict[KeyPath, type] = {}
        for row in rows:
            self._note_types(row, ())
        if not self._seen:
            raise DeclinedError("It looks like JSON, but holds no whole object with values.")
        self._paths = self._choose_paths()
        self.names = list(self._paths)
        self._sample = Chunk(records, self._columns(rows, self.names))

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        return in_parallel(lambda objects: self._parse(objects, wanted), self._objects())

    def originals(self, records: Collection[int]) -> str:
        found: list[str] = []
        for objects in self._objects():
            found += objects.texts.filter(
                to_arrow(np.isin(objects.records, [*records]))
            ).to_pylist()
            if len(found) >= len(records):
                break
        return "\n".join(record.rstrip("\r\n") for record in found)

    def _note_types(self, row: dict[str, Any], above: KeyPath) -> None:
        for key, value in row.items():
            path = (*above, key)
            if isinstance(value, dict) and len(path) < _MAX_DEPTH and path != _SURICATA_COUNTERS:
                self._note_types(value, path)
            elif value is not None and self._seen.get(path) is not float:
                self._seen[path] = type(value)

    def _choose_paths(self) -> dict[str, KeyPath]:
        """JSON writers omit what is unset, so a known log also gets the fields not yet seen."""
        paths = list(self._seen)
        names = [".".join(path) for path in paths]
        if dialect := recognise(names):
            seen = {dialect.canonical(name) for name in names}
            for name in dialect.optional_fields:
                if dialect.canonical(name) not in seen:
                    paths.append(tuple(name.split(".")))
        return dict(zip(unique_names(".".join(path) for path in paths), paths, strict=True))

    def _objects(self, size: int | None = None) -> Iterator[_Objects]:
        if not self._by_line:
            yield from self._scattered_objects(size or text.BLOCK_BYTES)
            return
        for block in text.blocks(self._path, size):
            self.damage = block.damage
            lines, numbers = block.lines(), block.numbers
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

    def _parse(self, objects: _Objects, wanted: Mapping[str, Storage]) -> Chunk:
        if len(objects.texts) and (columns := self._parse_regular(objects.texts, wanted)):
            return Chunk(objects.records, columns, objects.skips, objects.share)
        rows, records, broken = _decoded(objects.texts, objects.records)
        skips = [*objects.skips, (_NO_OBJECT, broken)]
        return Chunk(records, self._columns(rows, wanted), skips, objects.share)

    def _parse_regular(
        self, texts: pa.Array, wanted: Mapping[str, Storage]
    ) -> dict[str, pa.Array] | None:
        """The columns, if every object is sound and has the types that the first ones had."""
        tree: dict[str, Any] = {}
        for name, storage in wanted.items():
            *parents, key = path = self._paths[name]
            seen = self._seen.get(path, float if storage == "number" else str)
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
            if not isinstance(branch, dict) or key in branch:
                return None
            branch[key] = _TYPES.get(float if (seen, storage) == (int, "number") else seen)
        data = text.joined(texts)
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=data.size + 1),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(_struct(tree)), unexpected_field_behavior="ignore"
                ),
            )
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        columns = {}
        for name in wanted:
            top, *below = self._paths[name]
            column = whole(table[top])
            columns[name] = pc.struct_field(column, below) if below else column
        return columns if len(table) == len(texts) else None

    def _columns(self, rows: list[dict[str, Any]], names: Collection[str]) -> dict[str, pa.Array]:
        return {name: strings([_text_at(row, self._paths[name]) for row in rows]) for name in names}


def _struct(tree: dict[str, Any]) -> pa.StructType:
    return pa.struct(
        {key: _struct(v) if isinstance(v, dict) else v or pa.string() for key, v in tree.items()}
    )


def _decoded(texts: pa.Array, records: Integers) -> tuple[list[dict[str, Any]], Integers, Integers]:
    rows, sound = [], np.ones(len(texts), bool)
    for at, record in enumerate(texts.to_pylist()):
        try:
            rows.append(json.loads(record))
        except (ValueError, RecursionError):
            sound[at] = False
    return rows, records[sound], records[~sound]


def _text_at(value: Any, path: KeyPath) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None or isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)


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
