"""JSON objects as records: each field that has a value is a column."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.arrays import present, to_arrow, whole
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.dialects import recognise
from forensic_ids.readers.logs.json_objects import NO_OBJECT
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    in_parallel,
    unique_names,
)

if TYPE_CHECKING:
    from forensic_ids.database import Database

KeyPath = tuple[str, ...]

_MAX_DEPTH, _MAX_ENVELOPES = 3, 2
_SURICATA_COUNTERS = "stats"  # hundreds of fields, none about a flow
_ELASTIC, _SPLUNK = ("_source",), ("result",)
_ELASTIC_LISTS = ("fields",)  # where every value is in a list of its own
_PREVIEW = r'^\s*\{\s*"preview"\s*:\s*true'
_OPEN = ExitStack()


class JsonRecords:
    decimal_mark: str | None = "."

    def __init__(self, objects: text.Text, head: text.Block) -> None:
        self._objects = objects
        self.damage: str | None = None
        sample = head.part(slice(SAMPLE_RECORDS))
        if not (seen := _paths_in(sample.lines)):
            raise DeclinedError("It looks like JSON, but holds no whole object with values.")
        self._root = _root_of(seen)
        self._paths = _with_optional_fields(_below(self._root, seen))
        self.names = list(self._paths)
        self._sample = replace(self._parse(sample, self.names), is_all=sample.is_last)
        self._whole = head if sample.is_last else None

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        def parse(block: text.Block) -> tuple[text.Block, Chunk]:
            if block is self._whole:
                columns = {name: self._sample.columns[name] for name in wanted}
                return block, replace(self._sample, columns=columns)
            return block, self._parse(block, list(wanted))

        for block, chunk in in_parallel(parse, self._objects()):
            self.damage = block.damage
            yield chunk

    def originals(self, records: Collection[int]) -> str:
        return text.numbered(self._objects, records)

    def _parse(self, block: text.Block, names: list[str]) -> Chunk:
        """Every value comes as text, whatever its type in one object or another."""
        from forensic_ids.database import sql_list

        lines, skips = block.lines, list(block.skips)
        kept = text.matching(lines, r"^\s*\{") & text.matching(lines, r"\}\s*$")
        if not kept.all():
            skips.append((NO_OBJECT, block.numbers[~kept & text.matching(lines, r"\S")]))
        if self._root == _SPLUNK:
            previews = kept & text.matching(lines, _PREVIEW)
            skips.append(
                ("a preview, which Splunk's final results repeat", block.numbers[previews])
            )
            kept &= ~previews
        block = block.part(kept)
        pointers = sql_list([self._pointer(name) for name in names] or ["/"])
        cells = _extract(block.lines, pointers)
        if cells.null_count:  # perhaps for half of a surrogate pair
            mended = pc.replace_substring_regex(block.lines, r"(?i)\\ud[89a-f]..", r"\\ufffd")
            cells = pc.coalesce(cells, _extract(mended, pointers))
        sound, values = present(cells), cells.flatten()
        starts = np.arange(0, len(values), max(len(names), 1))
        columns = {name: values.take(to_arrow(starts + n)) for n, name in enumerate(names)}
        skips.append((NO_OBJECT, block.numbers[~sound]))
        return Chunk(block.numbers[sound], columns, skips, block.share)

    def _pointer(self, name: str) -> str:
        path = (*self._root, *self._paths[name], *["0"] * (self._root == _ELASTIC_LISTS))
        return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)


@cache
def _parser() -> "Database":
    """One for the process, since starting it takes longer than reading a small log."""
    from forensic_ids.database import database

    return _OPEN.enter_context(database(Path(), threads=1, temp_directory=""))


def _extract(objects: pa.Array, pointers: str) -> pa.Array:
    with _parser().cursor() as cursor:
        texts = cursor.from_arrow(pa.table({"t": objects}))
        return whole(pa.table(texts.project(f"try(json_extract_string(t, {pointers}))"))[0])


def _paths_in(objects: pa.Array) -> list[KeyPath]:
    seen: dict[KeyPath, None] = {}
    flat: set[KeyPath] = set()
    for written in objects.to_pylist():
        with suppress(ValueError, RecursionError):
            row = json.loads(written)
            if isinstance(row, dict) and tuple(row) not in flat:
                seen |= dict.fromkeys(paths := list(_filled_paths(row, ())))
                if paths == [(key,) for key in row]:  # no other with these keys can add any
                    flat.add(tuple(row))
    return list(seen)


def _filled_paths(row: dict[str, Any], above: KeyPath) -> Iterator[KeyPath]:
    for key, value in row.items():
        path = (*above, key)
        can_open = len(path) < _MAX_DEPTH + _MAX_ENVELOPES and key != _SURICATA_COUNTERS
        if isinstance(value, dict) and can_open:
            yield from _filled_paths(value, path)
        elif value is not None and "".join(path).isprintable():
            yield path


def _below(root: KeyPath, paths: list[KeyPath]) -> list[KeyPath]:
    own = (path[len(root) :][:_MAX_DEPTH] for path in paths if path[: len(root)] == root)
    return list(dict.fromkeys(filter(None, own)))


def _root_of(paths: list[KeyPath]) -> KeyPath:
    """Where the record stands, if a log platform has put an object of its own around it."""
    roots = [path[:n] for n in range(_MAX_ENVELOPES + 1) for path in paths if len(path) > n]
    for root in list(dict.fromkeys(roots))[:100]:
        if recognise([".".join(path) for path in _below(root, paths)]):
            return root
    if _SPLUNK in roots and (("preview",) in paths or (*_SPLUNK, "_raw") in paths):
        return _SPLUNK
    if _ELASTIC in roots:
        return _ELASTIC
    return _ELASTIC_LISTS if _ELASTIC_LISTS in roots and ("_id",) in paths else ()


def _with_optional_fields(paths: list[KeyPath]) -> dict[str, KeyPath]:
    """JSON writers omit what is unset, so a known log also gets the fields not yet seen."""
    names = [".".join(path) for path in paths]
    if dialect := recognise(names):
        seen = {dialect.canonical(name) for name in names}
        for name in dialect.optional_fields:
            if dialect.canonical(name) not in seen:
                paths.append(tuple(name.split(".")))
    return dict(zip(unique_names(".".join(path) for path in paths), paths, strict=True))
