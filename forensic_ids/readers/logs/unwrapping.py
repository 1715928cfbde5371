"""Records that are carried inside others, as text that can be opened like a file's.

A carried line has the number of the record that carries it, so it is found in the exhibit by that.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.readers.arrays import as_text, strings
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.json_objects import NO_OBJECT
from forensic_ids.readers.logs.source import Chunk, Source, Storage, fold

_TIMES = ("timestamp", "time", "realtimetimestamp", "timegenerated")
_TUPLES = "flowTuples"
_AZURE_CATEGORIES = ("NetworkSecurityGroupFlowEvent", "FlowLogFlowEvent")


def carried(source: Source, column: str) -> tuple[text.Text, text.Block]:
    """The text in a column of an export, and its head."""
    time = next((name for name in source.names if fold(name) in _TIMES), column)

    def as_block(chunk: Chunk) -> text.Block:
        absent = pa.nulls(len(chunk.records), pa.string())
        texts, times = (as_text(chunk.columns.get(name, absent)) for name in (column, time))
        filled = text.matching(texts, r"[^-\s]")
        block = text.block_of(_as_lines(texts), chunk.records, chunk.skips, chunk.share)
        skips = [*chunk.skips, ("the export has no text for the record", chunk.records[~filled])]
        beside = {"logged": times} if time != column else {}
        return replace(block, skips=skips, beside=beside).part(filled)

    def content(size: int | None = None, quoted: bool = False) -> Iterator[text.Block]:
        wanted: dict[str, Storage] = {column: "text", time: "text"}
        yield from map(as_block, source.chunks(wanted, lambda cells: None))
        if source.damage:
            yield replace(as_block(Chunk(np.arange(0), {})), damage=source.damage)

    return content, as_block(source.sample())


def _as_lines(texts: pa.Array) -> pa.Array:
    nothing, feed = strings(["", "\n"])
    for line_end in "\r\n":
        texts = pc.replace_substring(texts, line_end, " ")
    return pc.binary_join_element_wise(pc.ascii_trim(texts.fill_null(nothing), " "), feed, nothing)


def is_of_azure(objects: text.Block) -> bool:
    return any(f'"{mark}"'.encode() in objects.data for mark in (_TUPLES, *_AZURE_CATEGORIES))


def flow_tuples(objects: text.Text) -> text.Text:
    """The tuples in Azure's objects. One object holds many, so they are numbered anew."""

    def content(size: int | None = None, quoted: bool = False) -> Iterator[text.Block]:
        done = 0
        for block in objects(size):
            tuples: list[str] = []
            interfaces: list[str | None] = []
            lost = [reason for reason, records in block.skips for _ in records]
            for written in filter(str.strip, block.lines.to_pylist()):
                try:
                    for interface, own in list(_lists_of_tuples(json.loads(written), None)):
                        tuples += map(str, own)
                        interfaces += [interface] * len(own)
                except (ValueError, RecursionError):
                    lost.append(NO_OBJECT)
            numbers = done + 1 + np.arange(len(tuples))
            done += len(tuples)
            skips = [(reason, np.full(count, done + 1)) for reason, count in Counter(lost).items()]
            lines = _as_lines(strings(tuples))
            found = text.block_of(lines, numbers, skips, block.share, block.damage)
            yield replace(found, beside={"mac": strings(interfaces)})

    return content


def _lists_of_tuples(value: Any, interface: str | None) -> Iterator[tuple[str | None, list[Any]]]:
    if isinstance(value, dict):
        interface = str(value.get("mac") or value.get("macAddress") or interface or "") or None
        if isinstance(value.get(_TUPLES), list):
            yield interface, value[_TUPLES]
            return
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _lists_of_tuples(part, interface)
