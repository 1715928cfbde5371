"""Text in blocks of whole lines, numbered as an editor numbers them."""

import codecs
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Integers
from forensic_ids.readers.arrays import flags_of, to_arrow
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
    is_last: bool = False
    # What the wrapping of each line says of it, by the name of the field that it can stand in for.
    beside: dict[str, pa.Array] = field(default_factory=dict)

    def part(self, rows: slice | Flags) -> "Block":
        def of(array: pa.Array) -> pa.Array:
            if isinstance(rows, slice):
                return array[rows]
            return array if rows.all() else array.filter(to_arrow(rows))

        beside = {name: of(values) for name, values in self.beside.items()}
        lines = of(self.lines)
        is_last = self.is_last and len(lines) == len(self.lines)
        return replace(
            self, lines=lines, numbers=self.numbers[rows], is_last=is_last, beside=beside
        )


class Text(Protocol):
    """The lines of a file, or those that the records of another source carry, from the first."""

    def __call__(self, size: int | None = None, quoted: bool = False) -> Iterator[Block]: ...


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


def of_file(path: Path, head: Block) -> Text:
    """A small file is all in its head, and is not read again."""

    def content(size: int | None = None, quoted: bool = False) -> Iterator[Block]:
        is_small = head.is_last and len(head.data) <= (size or BLOCK_BYTES)
        return iter([head]) if is_small else blocks(path, size, quoted)

    return content


def block_of(
    lines: pa.Array, numbers: Integers, skips: Skips, share: float, damage: str | None = None
) -> Block:
    return Block(bytearray(joined(lines)), lines, numbers, skips, share, damage)


def numbered(content: Text, numbers: Collection[int]) -> str:
    found: list[str] = []
    for block in content():
        found += block.part(np.isin(block.numbers, [*numbers])).lines.to_pylist()
        if len(found) >= len(numbers):
            break
    return "\n".join(line.rstrip("\r\n") for line in found)


def blocks(path: Path, size: int | None = None, quoted: bool = False) -> Iterator[Block]:
    """With `quoted`, a block does not end within a quoted cell that spans lines."""
    size = size or BLOCK_BYTES
    with open_text(path) as (stream, content):
        first_line = 1
        if not content.compression and (stored := path.stat().st_size) < size // 4:
            size = 4 * stored + 1  # enough for any recoding, and quicker to set aside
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
            yield Block(data, lines, numbers, skips, content.share_read, damage, is_last)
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
    if data.isascii():
        return lines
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
    if not len(lines):
        return pa.py_buffer(b"")
    _, offsets, data = lines.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[lines.offset, lines.offset + len(lines)]]
    return data.slice(start, end - start)
