"""Logs with a record on some of their lines and no header, such as a firewall's syslog."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import pyarrow.compute as pc

from forensic_ids.readers.arrays import to_arrow
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.dialects import LINE_FORMATS
from forensic_ids.readers.logs.dialects.dialect import LineFormat
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    in_parallel,
)

SEARCHED_BYTES = 100 << 20
ANY_MARKER = "|".join(f"(?:{form.marker})" for form in LINE_FORMATS.values())


def format_in(blocks: Iterable[text.Block], stated: str | None) -> tuple[str, text.Block] | None:
    """The stated format, or else the commonest in the first block that has any; and that block."""
    searched = 0
    for block in blocks:
        lines = block.lines.filter(to_arrow(text.matching(block.lines, ANY_MARKER)))
        keys = [stated] if stated in LINE_FORMATS else LINE_FORMATS
        counts = {key: text.matching(lines, LINE_FORMATS[key].marker).sum() for key in keys}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__), block
        if (searched := searched + len(block.data)) > SEARCHED_BYTES:
            break
    return None


class LineRecords:
    decimal_mark: str | None = "."

    def __init__(self, content: text.Text, key: str, block: text.Block) -> None:
        self._content, self._key = content, key
        self._format: LineFormat = LINE_FORMATS[key]
        self.damage: str | None = None
        first = int(text.matching(block.lines, self._format.marker).argmax())
        self._sample = self._parse(block.part(slice(first, first + SAMPLE_RECORDS)))
        self.names = list(self._sample.columns)

    def sample(self) -> Chunk:
        return self._sample

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        for block, chunk in in_parallel(lambda it: (it, self._parse(it)), self._content()):
            self.damage = block.damage
            yield chunk

    def originals(self, records: Collection[int]) -> str:
        return text.numbered(self._content, records)

    def _parse(self, block: text.Block) -> Chunk:
        is_own = text.matching(block.lines, self._format.marker)
        own, others = block.part(is_own), block.part(~is_own)
        skips = list(block.skips)
        if len(others.lines):
            others = others.part(~text.matching(others.lines, r"^[\s\x00]*(#|$)"))
            for key, form in LINE_FORMATS.items():
                found = text.matching(others.lines, form.marker)
                reason = f"a record of a second format, which --dialect {key} would read instead"
                skips.append((reason, others.numbers[found]))
                others = others.part(~found)
            skips.append(("the line is not a record of this firewall or flow log", others.numbers))
        columns = self._format.fields(own.lines) if len(own.lines) else {}
        for name in columns.keys() & own.beside.keys():
            columns[name] = pc.coalesce(columns[name], own.beside[name])
        return Chunk(own.numbers, columns, skips, block.share)
