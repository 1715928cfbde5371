"""JSON objects as records: each field that has a value is a column."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.rows import Flags
from forensic_ids.readers.arrays import present, to_arrow
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.dialects import recognise
from forensic_ids.readers.logs.dialects.zeek_logs import spelling_of
from forensic_ids.readers.logs.expressions import evaluated
from forensic_ids.readers.logs.json_objects import NO_OBJECT
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    in_parallel,
    unique_names,
)

KeyPath = tuple[str, ...]

_MAX_DEPTH, _MAX_ENVELOPES = 3, 2
_SURICATA_COUNTERS = "stats"  # hundreds of fields, none about a flow
_ELASTIC, _SPLUNK = ("_source",), ("result",)
_ELASTIC_LISTS = ("fields",)  # where every value is in a list of its own
_PREVIEW = r'^\s*\{\s*"preview"\s*:\s*true'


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
        self._by_spelling = {
            spelling_of(name): path for name, path in reversed(self._paths.items())
        }
        self.names = list(self._paths)
        self.wraps_values = self._root == _ELASTIC_LISTS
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
        sound, values = _extract(block.lines, [self._pointer(self._paths[it]) for it in names])
        skips.append((NO_OBJECT, block.numbers[~sound]))
        columns, further = dict(zip(names, values, strict=True)), block.part(sound).lines
        return Chunk(
            block.numbers[sound], columns, skips, block.share, further=partial(self._more, further)
        )

    def _more(
        self, objects: pa.Array, rows: Flags, names: list[str], lists: set[str]
    ) -> dict[str, pa.Array]:
        """A name that the first objects lack is sought nested, with dots and with underscores."""
        objects = objects if rows.all() else objects.filter(to_arrow(rows))
        data, sought = text.joined(objects).to_pybytes(), []
        for name in names:
            spellings = [tuple(name.split(".")), (name,), (name.replace(".", "_"),)]
            known = self._by_spelling.get(spelling_of(name))
            for path in [known] if known else dict.fromkeys(spellings):
                if f'"{path[-1]}"'.encode() in data:
                    sought.append((name, self._pointer(path, name in lists)))
        found = dict.fromkeys(names, pa.nulls(len(objects), pa.string()))
        values = _extract(objects, [pointer for _, pointer in sought])[1] if sought else []
        for (name, _), cells in zip(sought, values, strict=True):
            is_first = found[name].null_count == len(objects)
            found[name] = cells if is_first else pc.coalesce(found[name], cells)
        return found

    def _pointer(self, path: KeyPath, is_list: bool = False) -> str:
        path = (*self._root, *path, *["0"] * (self.wraps_values and not is_list))
        return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)


def _extract(objects: pa.Array, pointers: list[str]) -> tuple[Flags, list[pa.Array]]:
    """Which objects are sound, and what those have at each pointer."""
    from forensic_ids.database import sql_list

    extraction = f"try(json_extract_string(t, {sql_list(pointers or ['/'])}))"
    cells = evaluated(objects, extraction)
    if cells.null_count:  # perhaps for half of a surrogate pair
        mended = pc.replace_substring_regex(objects, r"(?i)\\ud[89a-f]..", r"\\ufffd")
        cells = pc.coalesce(cells, evaluated(mended, extraction))
    values = cells.flatten()
    starts = np.arange(0, len(values), max(len(pointers), 1))
    return present(cells), [values.take(to_arrow(starts + n)) for n in range(len(pointers))]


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
                paths.append((name,) if dialect.dotted_keys else tuple(name.split(".")))
    return dict(zip(unique_names(".".join(path) for path in paths), paths, strict=True))
