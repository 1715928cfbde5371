"""Text in blocks of whole lines, numbered as an editor numbers them."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Integers
from forensic_ids.readers.arrays import flags_of
from forensic_ids.readers.compression import Content, open_content
from forensic_ids.readers.logs.source import Skips

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 8 << 20
HEAD_BYTES = 1 << 20
MAX_LINES_IN_CELL = 50
_SLACK = 1 << 12  # room to finish the last line without moving the block
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class Block:
    data: bytearray  # as read, for a quick search
    lines: pa.Array  # valid UTF-8, each with its line end
    numbers: Integers
    skips: Skips
    share: float
    damage: str | None


class _Recoded(io.RawIOBase):
    """Text as UTF-8 with line feeds."""

    def __init__(self, content: Content, encoding: str) -> None:
        self._text = io.TextIOWrapper(io.BufferedReader(content), encoding, errors="replace")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_text(path: Path) -> Iterator[tuple[io.BufferedReader, Content]]:
    """The text in UTF-8, and the content that it comes from."""
    with open_content(path) as content:
        head = content.read(1 << 16)
    wide = head.startswith(_UTF16_MARKS)
    with open_content(path) as content:
        if wide or (b"\r" in head[:-1] and b"\n" not in head):
            yield io.BufferedReader(_Recoded(content, "utf-16" if wide else "utf-8")), content
        else:
            yield io.BufferedReader(content), content


def blocks(path: Path, size: int | None = None, quoted: bool = False) -> Iterator[Block]:
    """With `quoted`, a block does not end within a quoted cell that spans lines."""
    size = size or BLOCK_BYTES
    with open_text(path) as (stream, content):
        first_line = 1
        while stream.peek(1):
            data = bytearray(size + _SLACK)
            del data[stream.readinto(memoryview(data)[:size]) :]
            lost = _extend_to_line_end(data, stream)
            if quoted and b'"' in data and data.count(b'"') % 2:
                _extend_to_closing_quote(data, stream)
            is_last = not stream.peek(1)
            if content.damage and is_last and not data.endswith(b"\n"):
                lost = "the line is cut short"
            if lost:
                del data[data.rfind(b"\n") + 1 :]
            if lost or not data.endswith(b"\n"):
                data += b"\n"
            lines = _as_lines(data)
            numbers = first_line + np.arange(len(lines))
            skips = [(lost, numbers[-1:])] if lost else []
            damage = content.damage if is_last else None
            yield Block(data, lines, numbers, skips, content.share_read, damage)
            first_line += len(lines)


def _extend_to_line_end(data: bytearray, stream: io.BufferedReader) -> str | None:
    """Returns the reason if the last line cannot be had."""
    rest = b"" if data.endswith(b"\n") else stream.readline(MAX_LINE_BYTES)
    if len(rest) < MAX_LINE_BYTES or rest.endswith(b"\n"):
        data += rest
        return None
    while rest and not rest.endswith(b"\n"):
        rest = stream.readline(MAX_LINE_BYTES)
    return f"the line is longer than {MAX_LINE_BYTES >> 20} MB"


def _extend_to_closing_quote(data: bytearray, stream: io.BufferedReader) -> None:
    for _ in range(MAX_LINES_IN_CELL if data.endswith(b"\n") else 0):
        if b"\n" not in stream.peek(1):
            return
        data += (line := stream.readline())
        if line.count(b'"') % 2:
            return


def _as_lines(data: bytearray) -> pa.Array:
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = pa.py_buffer(np.append(0, ends).astype(np.int32))
    lines = pa.StringArray.from_buffers(len(ends), offsets, pa.py_buffer(data))
    try:
        lines.validate(full=True)
    except pa.ArrowInvalid:
        return _as_lines(bytearray(data.decode(errors="replace"), "utf-8"))
    # A byte-order mark starts the file, and each further file that was joined to it.
    marked = flags_of(pc.starts_with(lines, "\ufeff")).any()
    return pc.utf8_ltrim(lines, "\ufeff") if marked else lines


def matching(lines: pa.Array, pattern: str) -> Flags:
    return flags_of(pc.match_substring_regex(lines, pattern))


def joined(lines: pa.Array) -> pa.Buffer:
    """The bytes of consecutive lines."""
    _, offsets, data = lines.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[lines.offset, lines.offset + len(lines)]]
    return data.slice(start, end - start)
