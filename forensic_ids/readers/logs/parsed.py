"""The cells of a chunk, parsed as the plan says."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.arrays import (
    Categories,
    as_text,
    encoded,
    flags_of,
    present,
    strings,
    values_of,
)
from forensic_ids.readers.logs import cells as parse
from forensic_ids.readers.logs.dialects.dialect import SIZES_WITH_UNITS
from forensic_ids.readers.logs.fields import only
from forensic_ids.readers.logs.lines import joined, matching
from forensic_ids.readers.logs.plan import Plan
from forensic_ids.readers.logs.source import Chunk
from forensic_ids.readers.logs.tally import Tally, count_in
from forensic_ids.readers.logs.times import Times, read_times

_MISSING = strings(parse.MISSING)
_ROUNDED_SIZES = "Sizes that are written with a unit, such as 1.5MB, are rounded"


class ParsedCells:
    """Parses each column once, when it is first asked for, and notes what it cannot read."""

    def __init__(self, chunk: Chunk, plan: Plan, tally: Tally) -> None:
        self._chunk, self._plan, self._tally = chunk, plan, tally
        self._names = {plan.dialect.canonical(name): name for name in reversed(plan.wanted)}
        self._numbers: dict[str, Floats] = {}
        self._addresses: dict[str, pa.Array] = {}
        self.missing = np.full(len(chunk.records), np.nan)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def number(self, name: str) -> Floats:
        return self.numbers_in(self._names[name]) if name in self else self.missing

    def category(self, name: str) -> Categories:
        return Categories.of(self.written(self._names.get(name, "")))

    def text(self, name: str) -> pa.Array:
        return unless_missing(self.written(self._names.get(name, "")))

    def has_ends(self) -> Flags:
        return present(self.addresses("src_ip")) & present(self.addresses("dst_ip"))

    def core(self, name: str) -> Floats:
        return next(map(self.numbers_in, self._plan.feeds(name)), self.missing)

    def is_ipv6(self) -> Flags:
        sources = encoded(self.addresses("src_ip"))
        if b":" not in joined(sources.dictionary).to_pybytes():
            return np.zeros(len(sources), bool)
        colons = np.append(matching(sources.dictionary, ":"), False)
        found: Flags = colons.take(values_of(sources.indices, np.int32, -1))
        return found

    def written(self, column: str) -> pa.Array:
        found = self._chunk.columns.get(column)
        return pa.nulls(len(self.missing), pa.string()) if found is None else found

    def numbers_in(self, column: str) -> Floats:
        if column not in self._numbers:
            role, written = self._plan.roles[column], self.written(column)
            if role.kind == "protocol":
                values, unreadable = parse.protocols(written)
                unreadable &= role.feature != "protocol_name"
            else:
                read = parse.ports if role.kind == "port" else parse.numbers
                values, unreadable = read(written, self._plan.decimal_mark)
            if role.kind == "size" and unreadable.any():
                values = np.where(unreadable, parse.sizes_with_units(written), values)
                if (rounded := unreadable & ~np.isnan(values)).any():
                    self._tally.clues |= {SIZES_WITH_UNITS}
                    count_in(self._tally.remarks, _ROUNDED_SIZES, self._chunk.records[rounded])
                unreadable &= ~rounded
            self.note(column, unreadable)
            if role.kind in ("number", "size") and not (finite := np.isfinite(values)).all():
                found = _non_finite(written, ~finite)
                self._tally.non_finite += found if role.feature else 0
                values = np.where(finite, values, np.nan) if found else values
            self._numbers[column] = values
        return self._numbers[column]

    def addresses(self, core: str) -> pa.Array:
        if core not in self._addresses:
            found = []
            for column in self._plan.feeds(core):
                values, unreadable = parse.addresses(self.written(column))
                self.note(column, unreadable)
                found.append(values)
            real = map(_unless_unspecified, found) if len(found) > 1 else ()
            self._addresses[core] = _first_present([*real, *found] or [self.written("")])
        return self._addresses[core]

    def times(self, column: str, written: pa.Array) -> Times:
        plan, epoch = self._plan, self._plan.dialect.epoch_times
        times = read_times(written, self._chunk.records, plan.convention, plan.decimal_mark, epoch)
        self.note(column, times.unreadable)
        return times

    def note(self, column: str, unreadable: Flags, texts: pa.Array | None = None) -> None:
        """`texts` are what was parsed, where that is more than the column's own cells."""
        if unreadable.any():
            texts = self.written(column) if texts is None else texts
            example = str(texts[int(unreadable.argmax())].as_py())
            count_in(self._tally.unreadable, column, self._chunk.records[unreadable], example)


def unless_missing(written: pa.Array) -> pa.Array:
    written = as_text(written)
    return only(written, ~flags_of(pc.is_in(written, _MISSING)))


def _first_present(columns: list[pa.Array]) -> pa.Array:
    return columns[0] if len(columns) == 1 else pc.coalesce(*map(as_text, columns))


def _unless_unspecified(addresses: pa.Array) -> pa.Array:
    """Of a column for IPv4 and one for IPv6, that which does not apply may hold zeros."""
    addresses = as_text(addresses)
    return only(addresses, ~matching(addresses, r"^(0\.0\.0\.0|::)$"))


def _non_finite(written: pa.Array, not_finite: Flags) -> int:
    if pa.types.is_floating(written.type):
        return int(np.count_nonzero(not_finite) - written.null_count)
    return int((not_finite & matching(as_text(written), r"(?i)^\s*[-+]?(inf|nan|∞|\d.*e)")).sum())
