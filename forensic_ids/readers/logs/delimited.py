"""CSV and its kin: any separator, Zeek's own TSV, and tables joined end to end.

Every block goes the same way: lines that are no records are set aside, and Arrow parses the rest.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from forensic_ids.flows.rows import Flags
from forensic_ids.readers.arrays import strings, to_arrow, whole
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs import mending, other_lines
from forensic_ids.readers.logs.cells import MISSING, decimal_mark
from forensic_ids.readers.logs.layout import ZEEK_FIELDS, Layout, header_cells
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    fold,
    in_parallel,
    unique_names,
)

_LINES_FOR_TYPES = 30
_PIECE_BYTES = 1 << 20  # so that what Arrow parses at once stays in the processor's cache
_TYPES = {
    "number": pa.float64(),
    "text": pa.string(),
    "category": pa.dictionary(pa.int32(), pa.string()),
}


class Delimited:
    def __init__(self, content: text.Text, head: text.Block, layout: Layout) -> None:
        self._content = content
        head = head.part(slice(SAMPLE_RECORDS))
        self._first = head.lines[layout.first_line - 1 :][:_LINES_FOR_TYPES]
        # Lines that were carried in other records need not have every number.
        above = head.numbers[layout.first_line - 2] if layout.first_line > 1 else 0
        self.layout = replace(layout, first_line=int(above) + 1)
        self.names = list(self.layout.names)
        self.damage: str | None = None
        self.decimal_mark: str | None = None
        everything: dict[str, Storage] = dict.fromkeys(self.names, "text")
        _, chunks = self._parse(head, self.layout, everything, lambda cells: None)
        self._sample = replace(max(chunks, key=lambda it: len(it.records)), is_all=head.is_last)
        self.decimal_mark = decimal_mark(self._sample.columns.values())

    @cached_property
    def _numeric(self) -> frozenset[str]:
        return other_lines.number_columns(self._first.to_pylist(), self.layout)

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        layout, wanted = self.layout, dict(wanted)
        # Hexadecimal ports and the like would have every block parsed twice.
        plain = rf"^(\s*[-+]?[\d{self.decimal_mark or '.'}]+([eE][-+]?\d+)?\s*|-?Infinity|NaN|-?)$"
        numeric = {n: c for n, c in self._sample.columns.items() if wanted.get(n) == "number"}
        are_plain = text.matching(pa.concat_arrays([strings([]), *numeric.values()]), plain)
        for name, rows in zip(numeric, np.split(are_plain, len(numeric) or 1), strict=False):
            wanted[name] = "number" if rows.all() else "text"
        # Each block is begun with the layout known by then.
        jobs = ((block, layout) for block in self._content(quoted=not layout.is_zeek))
        for block, assumed, parsed in in_parallel(
            lambda job: (*job, self._parse(job[0], job[1], wanted, match)), jobs
        ):
            if assumed != layout:
                parsed = self._parse(block, layout, wanted, match)
            layout, chunks = parsed
            for chunk in chunks:
                self.names += [name for name in chunk.header if name not in self.names]
            self.damage = block.damage
            yield from chunks

    def originals(self, records: Collection[int]) -> str:
        layout, header, shown, output = self.layout, self.layout.header, "", []
        blocks = self._content(quoted=not layout.is_zeek)
        for block in takewhile(lambda it: it.numbers[0] <= max(records), blocks):
            wanted = np.isin(block.numbers, [*records])
            for at in np.flatnonzero(wanted | other_lines.doubtful(block.lines, layout)).tolist():
                if wanted[at]:
                    record = "".join(mending.record_lines(block.lines, at, layout)).rstrip("\r\n")
                    output += [header, record] if header != shown else [record]
                    shown = header
                elif self._names_columns(line := block.lines[at].as_py().rstrip("\r\n")):
                    header = line
        return "\n".join(output)

    def _names_columns(self, line: str) -> bool:
        if self.layout.is_zeek:
            return line.startswith(ZEEK_FIELDS)
        cells = header_cells(line, self.layout.separator) if re.search(r"\w", line) else []
        return 2 * len(set(map(fold, cells)) & set(map(fold, self.names))) > len(cells)

    def _parse(
        self, block: text.Block, layout: Layout, wanted: Mapping[str, Storage], match: HeaderMatcher
    ) -> tuple[Layout, list[Chunk]]:
        """One chunk for each table in the block, and the layout of the last."""
        lines, numbers = block.lines, block.numbers
        start = int(np.searchsorted(numbers, self.layout.first_line))
        above = numbers[:start] < self.layout.first_line - bool(self.layout.header)
        above &= text.matching(lines[:start], r"^\s*[^#\s]")
        skips, chunks = [*block.skips, ("text above the table", numbers[:start][above])], []
        doubtful = other_lines.doubtful(lines, layout)

        worded = text.matching(lines.filter(to_arrow(doubtful)), r"\w")
        for at in np.flatnonzero(doubtful)[worded].tolist():
            if at >= start and (new := self._header(lines[at].as_py(), layout, match)):
                chunks.append(self._table(block, slice(start, at), doubtful, layout, wanted))
                if not new.is_zeek:
                    skips.append(("a further header", numbers[at : at + 1]))
                layout, start = new, at + 1
        last = self._table(block, slice(start, None), doubtful, layout, wanted)
        chunks.append(replace(last, skips=skips + last.skips))
        return layout, [replace(chunk, share=block.share) for chunk in chunks]

    def _header(self, line: str, layout: Layout, match: HeaderMatcher) -> Layout | None:
        line = line.rstrip("\r\n")
        if line == self.layout.header and line:
            return self.layout
        if layout.is_zeek and not line.startswith(ZEEK_FIELDS):
            return None
        cells = header_cells(line, layout.separator)
        names = match(cells) if len(cells) > 1 else None
        if names is None and not layout.is_zeek:
            return None
        return replace(layout, names=tuple(unique_names(names or [])), header=line)

    def _table(
        self,
        block: text.Block,
        part: slice,
        doubtful: Flags,
        layout: Layout,
        wanted: Mapping[str, Storage],
    ) -> Chunk:
        lines, numbers = mending.tidied(block.lines[part], block, layout), block.numbers[part]
        keep, skips = np.ones(len(lines), bool), []

        def skip(reason: str, found: Flags) -> None:
            if reason:
                skips.append((reason, numbers[found & keep]))
            keep[found] = False

        def kept() -> pa.Array:
            return lines if keep.all() else lines.filter(to_arrow(keep))

        if layout.names and not layout.is_zeek and b'"' in block.data:
            lines, taken_up, unclosed = mending.rejoined(lines, layout)
            skip("", taken_up)
            skip("a quotation mark is not closed", unclosed)
        for reason, found in other_lines.no_records(
            lines, doubtful[part], layout, lambda: self._numeric
        ):
            skip(reason, found)
        if not layout.names:
            skip(other_lines.OTHER_TABLE, keep.copy())
        try:
            columns = self._read(kept(), layout, wanted)
        except pa.ArrowInvalid:  # a line of another length, or a cell that is no plain number
            lines, fits = mending.fitted(lines, layout)
            for reason, found in other_lines.why_misfit(lines).items():
                skip(reason, found & ~fits)
            texts: dict[str, Storage] = {n: "text" for n, it in wanted.items() if it == "number"}
            columns = self._read(kept(), layout, {**wanted, **texts})
        return Chunk(
            numbers[keep], columns, skips, header=layout.names, is_named=bool(layout.header)
        )

    def _read(
        self, lines: pa.Array, layout: Layout, wanted: Mapping[str, Storage]
    ) -> dict[str, pa.Array]:
        types = {name: _TYPES[wanted[name]] for name in layout.names if name in wanted}
        if not (types and len(lines)):
            return {}
        piece = max(_PIECE_BYTES, pc.max(pc.binary_length(lines)).as_py() + 1)
        table = csv.read_csv(
            text.joined(lines),
            csv.ReadOptions(use_threads=False, block_size=piece, column_names=layout.names),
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
