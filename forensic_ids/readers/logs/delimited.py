"""CSV and its kin: any separator, Zeek's own TSV, and tables joined end to end."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from forensic_ids.flows.rows import Integers
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.arrays import present, to_arrow, whole
from forensic_ids.readers.logs.cells import MISSING, decimal_mark
from forensic_ids.readers.logs.layout import ZEEK_FIELDS, Layout, find_layout, header_cells
from forensic_ids.readers.logs.sifting import sift, whole_record
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    in_parallel,
    unique_names,
)

MANY_NUMBERS = 70_000_000  # from here on, the compiled scan saves more time than it takes to load

_MAX_TEXT_COLUMNS = 4
_TYPES = {
    "number": pa.float64(),
    "text": pa.string(),
    "category": pa.dictionary(pa.int32(), pa.string()),
}


@dataclass(frozen=True)
class _Parsed:
    block: text.Block
    before: Layout
    after: Layout
    chunks: list[Chunk]


class Delimited:
    unit: Literal["line", "row"] = "line"

    def __init__(self, path: Path, head: text.Block) -> None:
        self._path = path
        self._expected_lines = head.line_count / head.share
        top = head.lines()[:SAMPLE_RECORDS].to_pylist()
        self.layout = find_layout([line.rstrip("\r\n") for line in top])
        self.names = list(self.layout.names)
        self.damage: str | None = None
        self.decimal_mark: str | None = None
        head = replace(head, data=bytearray("".join(top).encode()), line_count=len(top))
        everything: dict[str, Storage] = dict.fromkeys(self.names, "text")
        first = self._parse(head, self.layout, everything, lambda cells: None).chunks
        self._sample = max(first, key=lambda chunk: len(chunk.records))
        self.decimal_mark = decimal_mark(self._sample.columns.values())

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        layout, sample = self.layout, self._sample.columns
        # Hexadecimal ports and the like would send every block down the slow path.
        plain = rf"^(\s*[-+]?[\d{self.decimal_mark or '.'}]+([eE][-+]?\d+)?\s*|-?Infinity|NaN|-?)$"
        mixed = [
            n
            for n in sample
            if wanted.get(n) == "number" and not text.matching(sample[n], plain).all()
        ]
        wanted = {**wanted, **dict.fromkeys(mixed, "text")}
        blocks = text.blocks(self._path, quoted=not layout.is_zeek)
        jobs = ((block, layout) for block in blocks)  # each takes the layout known by then
        for parsed in in_parallel(lambda job: self._parse(job[0], job[1], wanted, match), jobs):
            if parsed.before != layout:
                parsed = self._parse(parsed.block, layout, wanted, match)
            layout = parsed.after
            self.names += [name for name in layout.names if name not in self.names]
            self.damage = parsed.block.damage
            yield from parsed.chunks

    def originals(self, records: Collection[int]) -> str:
        header, shown, output = self.layout.header, "", []
        for block, positions in text.numbered_lines(self._path, records, quoted=True):
            lines = block.lines()
            headers = self._header_candidates(lines, self.layout)
            for at in sorted({*headers, *positions}):
                line = whole_record(lines, at, self.layout).rstrip("\r\n")
                if at in positions:
                    output += [header, line] if header != shown else [line]
                    shown = header
                elif 2 * len(header_cells(line, self.layout.separator)) > len(self.layout.names):
                    header = line
        return "\n".join(output)

    def _parse(
        self, block: text.Block, layout: Layout, wanted: Mapping[str, Storage], match: HeaderMatcher
    ) -> _Parsed:
        if columns := self._parse_regular(block, layout, wanted):
            return _Parsed(block, layout, layout, [Chunk(block.numbers, columns, [], block.share)])
        before, lines, numbers = layout, block.lines(), block.numbers
        start = min(max(self.layout.first_line - block.first_line, 0), len(lines))
        above = numbers[:start] < self.layout.first_line - bool(self.layout.header)
        above &= text.matching(lines[:start], r"^\s*[^#\s]")
        skips = [*block.skips, ("text above the table", numbers[:start][above])]
        chunks = []
        for at in self._header_candidates(lines, layout):
            if at >= start and (new := self._header(lines[at].as_py(), layout, match)):
                chunks.append(
                    self._parse_sifted(lines[start:at], numbers[start:at], layout, wanted)
                )
                if not new.is_zeek:
                    skips.append(("a further header", numbers[at : at + 1]))
                layout, start = new, at + 1
        last = self._parse_sifted(lines[start:], numbers[start:], layout, wanted)
        chunks.append(replace(last, skips=skips + last.skips))
        return _Parsed(block, before, layout, [replace(c, share=block.share) for c in chunks])

    def _parse_regular(
        self, block: text.Block, layout: Layout, wanted: Mapping[str, Storage]
    ) -> dict[str, pa.Array] | None:
        """The columns of a block in which every line is a plain record. None for any other."""
        if block.first_line < self.layout.first_line or block.is_last or block.skips:
            return None
        if layout.header[:1].isdigit() and layout.header.encode() in block.data:
            return None
        data = block.data
        if layout.spaced_labels:
            data = data.replace(b"   ", layout.separator.encode())
        try:
            columns = self._scan(data, block.line_count, layout, wanted)
            columns = columns or self._read(pa.py_buffer(data), layout, wanted)
        except pa.ArrowInvalid:
            return None
        numeric = [column for column in columns.values() if column.type == pa.float64()]
        if not numeric or len(numeric[0]) != block.line_count:
            return None
        filled = any(not column.null_count for column in numeric)
        return columns if filled or np.any([*map(present, numeric)], axis=0).all() else None

    def _parse_sifted(
        self, lines: pa.Array, numbers: Integers, layout: Layout, wanted: Mapping[str, Storage]
    ) -> Chunk:
        if layout.spaced_labels:
            lines = pc.replace_substring(lines, "   ", layout.separator)
        lines, keep, skips = sift(lines, numbers, layout)
        if not keep.any():
            return Chunk(numbers[keep], {}, skips)
        data = text.joined(lines.filter(to_arrow(keep)))
        for _ in range(_MAX_TEXT_COLUMNS):
            try:
                columns = self._read(data, layout, wanted)
                return Chunk(numbers[keep], columns, skips)
            except pa.ArrowInvalid as error:
                if found := re.match(r"In CSV column #(\d+)", str(error)):
                    wanted = {**wanted, layout.names[int(found[1])]: "text"}
        columns = self._read(data, layout, dict.fromkeys(wanted, "text"))
        return Chunk(numbers[keep], columns, skips)

    def _scan(
        self, data: bytearray, lines: int, layout: Layout, wanted: Mapping[str, Storage]
    ) -> dict[str, pa.Array] | None:
        numbers = self._expected_lines * [*wanted.values()].count("number")
        if numbers < MANY_NUMBERS or self.decimal_mark == "," or b'"' in data:
            return None
        from forensic_ids.readers.logs.scanning import scan

        return scan(data, lines, layout.separator, layout.names, wanted)

    def _read(
        self, data: pa.Buffer, layout: Layout, wanted: Mapping[str, Storage]
    ) -> dict[str, pa.Array]:
        types = {name: _TYPES[wanted[name]] for name in layout.names if name in wanted}
        if not types:
            return {}
        table = csv.read_csv(
            data,
            csv.ReadOptions(use_threads=False, block_size=data.size + 1, column_names=layout.names),
            csv.ParseOptions(
                delimiter=layout.separator, quote_char=False if layout.is_zeek else '"'
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=MISSING,
                decimal_point=self.decimal_mark or ".",
                include_columns=list(types),
            ),
        )
        return {name: whole(table[name]) for name in types}

    def _header_candidates(self, lines: pa.Array, layout: Layout) -> list[int]:
        """The lines that repeat the first header, or have many cells and no number among them."""
        if self.layout.is_zeek:
            found = text.matching(lines, f"^{ZEEK_FIELDS}")
        else:
            edge = re.escape(layout.separator)
            found = ~text.matching(lines, rf'(^|{edge})[ "]*-?\d[-+\d.,:eE]*[ "]*({edge}|\r?\n)')
            found &= text.matching(lines, rf"\pL.*{edge}.*\pL")
            if self.layout.header[:1].isdigit():
                found |= text.matching(lines, "^" + re.escape(self.layout.header) + r"\s*$")
        return list(np.flatnonzero(found).tolist())

    def _header(self, line: str, layout: Layout, match: HeaderMatcher) -> Layout | None:
        line = line.rstrip("\r\n")
        if line == self.layout.header:
            return self.layout
        names = match(header_cells(line, layout.separator))
        if names is None and not layout.is_zeek:
            return None
        return replace(layout, names=tuple(unique_names(names or [])), header=line)
