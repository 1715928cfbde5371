"""The fields of some lines, each read in the way that a map asks for."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.arrays import (
    Categories,
    as_numbers,
    as_text,
    flags_of,
    present,
    strings,
    to_arrow,
)
from forensic_ids.readers.logs import cells as parse
from forensic_ids.readers.logs.content.maps import Field
from forensic_ids.readers.logs.dialects.zeek_logs import key_of, spelling_of
from forensic_ids.readers.logs.expressions import evaluated
from forensic_ids.readers.logs.fields import only
from forensic_ids.readers.logs.flow_times import read_start
from forensic_ids.readers.logs.lines import joined, matching
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk
from forensic_ids.readers.logs.tally import Tally, count_in
from forensic_ids.readers.mail_headers import LONGEST_HEADER, decoded
from forensic_ids.readers.masking import MASK, masked_urls

_UNSET = strings(["", "-", "(empty)", "[]"])
_LARGEST = 2.0**53
_ESCAPE = re.compile(rb"\\(?:\\|x([0-9a-fA-F]{2}))")
_LIST = """CASE WHEN prefix(t, '[') AND json_valid(t) THEN json_extract_string(t, '$[*]')
    ELSE string_split(t, ',') END"""
_SECRETS_IN_PROSE = (
    r"(//[^/\s:@]*:)[^/\s]+(@)",
    r"(?i)(\b(?:pass(?:w(?:or)?d)?|pwd|secret|token|cookie|authorization)(?:\s*[=:]\s*|\s+['\"])).*()",
)


class Lines:
    """Some lines of a chunk, whose fields are found under any spelling of their names."""

    def __init__(self, chunk: Chunk, rows: Flags) -> None:
        self.records = chunk.records[rows]
        self._chunk, self._rows = chunk, rows
        self._spelled = {spelling_of(name): name for name in reversed(chunk.columns)}
        self._folded = {key_of(name): name for name in reversed(chunk.columns) if not chunk.further}

    def written(
        self, names: Iterable[str], lists: Iterable[str] = ()
    ) -> dict[str, pa.Array | None]:
        """None for a field that the log cannot have."""
        chunk, mask = self._chunk, None if self._rows.all() else to_arrow(self._rows)
        found: dict[str, pa.Array | None] = dict.fromkeys(names)
        for name in found:
            if own := self._spelled.get(spelling_of(name)) or self._folded.get(key_of(name)):
                found[name] = (
                    chunk.columns[own] if mask is None else chunk.columns[own].filter(mask)
                )
        if chunk.further and (lacking := [name for name, it in found.items() if it is None]):
            found |= chunk.further(self._rows, lacking, set(lists))
        return found


def filled(cells: pa.Array) -> Flags:
    return present(cells) & ~flags_of(pc.is_in(as_text(cells), _UNSET))


class Values:
    """`escaped` says that text is written as in Zeek's TSV. No note quotes a cell."""

    def __init__(self, lines: Lines, plan: Plan, escaped: bool, tally: Tally) -> None:
        self._lines, self._plan, self._escaped, self._tally = lines, plan, escaped, tally

    def read(self, fields: list[Field]) -> dict[Field, pa.Array]:
        lists = (name for how, name in fields if how == "texts")
        written = self._lines.written((name for _, name in fields), lists)
        return {(how, name): self._value(how, name, written[name]) for how, name in fields}

    def _value(self, how: str, name: str, cells: pa.Array | None) -> pa.Array:
        size, mark = len(self._lines.records), self._plan.decimal_mark
        if how == "logged":
            return to_arrow(np.full(size, cells is not None))
        if cells is None or cells.null_count == size:
            return pa.nulls(size, _TYPES.get(how, pa.string()))
        match how:
            case "address":
                return self._address(name, cells)
            case "time":
                start = read_start(cells, self._lines.records, self._plan, self._tally)
                return self._whole(name, start.start, start.unreadable)
            case "port":
                return self._whole(name, *parse.ports(cells, mark))
            case "protocol":
                return self._whole(name, *parse.protocols(cells))
            case "number":
                values, unreadable = _numbers(cells, mark)
                return self._whole(name, values, unreadable | (abs(values) > _LARGEST))
            case "flag":
                values, unreadable = _numbers(cells, mark)
                self._note(name, unreadable)
                return to_arrow(values > 0, ~np.isnan(values))
            case "texts":
                return self._texts(_unless_unset(cells))
        texts = _unescaped(_unless_unset(cells)) if self._escaped else _unless_unset(cells)
        if how == "header":
            return _changed(texts, matching(texts, r"=\?"), lambda it: decoded(it[:LONGEST_HEADER]))
        return _without_secrets(texts) if how == "prose" else texts

    def _address(self, name: str, cells: pa.Array) -> pa.Array:
        """The first, where the field is a set."""
        found, unreadable = parse.addresses(cells)
        if unreadable.any():
            first = pc.replace_substring_regex(as_text(cells), r'^\[?"?([^,"\]]*).*', r"\1")
            found, unreadable = parse.addresses(first)
        self._note(name, unreadable)
        return as_text(found)

    def _texts(self, cells: pa.Array) -> pa.Array:
        if not self._escaped:
            return evaluated(cells, _LIST).cast(_TYPES["texts"])
        lists = pc.split_pattern(cells, ",")
        return pa.ListArray.from_arrays(
            lists.offsets, _unescaped(lists.values), mask=lists.is_null()
        )

    def _whole(self, name: str, values: Floats, unreadable: Flags) -> pa.Array:
        self._note(name, unreadable)
        return as_numbers(values, np.isfinite(values) & ~unreadable, pa.int64())

    def _note(self, name: str, unreadable: Flags) -> None:
        sentence = f"Values of the field {name} that cannot be read count as missing"
        count_in(self._tally.remarks, sentence, self._lines.records[unreadable])


_TYPES = {
    **dict.fromkeys(("number", "port", "protocol", "time"), pa.int64()),
    "flag": pa.bool_(),
    "texts": pa.list_(pa.string()),
}


def _numbers(cells: pa.Array, mark: str | None) -> tuple[Floats, Flags]:
    """Few are distinct, and many are written as a dash."""
    if not pa.types.is_dictionary(cells.type):
        return parse.numbers(_unless_unset(cells), mark)
    distinct = Categories.of(cells)
    values, unreadable = parse.numbers(strings(distinct.values), mark)
    return values.take(distinct.codes), unreadable.take(distinct.codes)


def _unless_unset(cells: pa.Array) -> pa.Array:
    cells = as_text(cells)
    return only(cells, filled(cells))


def _changed(texts: pa.Array, rows: Flags, change: Callable[[str], str]) -> pa.Array:
    if not rows.any():
        return texts
    distinct = texts.filter(to_arrow(rows)).dictionary_encode()
    changed = strings([change(it) for it in distinct.dictionary.to_pylist()])
    return pc.replace_with_mask(texts, to_arrow(rows), changed.take(distinct.indices))


def _unescaped(texts: pa.Array) -> pa.Array:
    """Bytes that are not UTF-8 stay as Zeek wrote them."""

    def plain(text: str) -> str:
        data = _ESCAPE.sub(lambda it: bytes([int(it[1] or b"5c", 16)]), text.encode())
        return data.decode(errors="backslashreplace")

    if b"\\" not in joined(texts).to_pybytes():
        return texts
    has_bytes = flags_of(pc.match_substring(texts, "\\x"))
    simple = pc.replace_substring(texts, "\\\\", "\\")
    return pc.if_else(to_arrow(has_bytes), _changed(texts, has_bytes, plain), simple)


def _without_secrets(texts: pa.Array) -> pa.Array:
    for pattern in _SECRETS_IN_PROSE:
        texts = pc.replace_substring_regex(texts, pattern, rf"\1{MASK}\2")
    return masked_urls(texts)
