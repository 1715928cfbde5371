"""Numbers, ports, protocols and addresses from cells as they were written.

Each function also says which cells held something that it could not read.
"""

import ipaddress
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.protocols import NUMBERS, WITH_PORTS
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.arrays import (
    Categories,
    as_text,
    dictionary,
    encoded,
    floats_of,
    present,
    strings,
    to_arrow,
    values_of,
)
from forensic_ids.readers.logs.lines import matching

MISSING = ["", "-", "(empty)", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "?", "\\N"]

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|inf(inity)?|nan)$"
_GROUPED = r"^[1-9]\d{0,2}(,\d{3})+$"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"^({_OCTET}\.){{3}}{_OCTET}$"
_WORDS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0, "∞": np.inf, "-∞": -np.inf}


def decimal_mark(columns: Iterable[pa.Array]) -> str | None:
    """The mark that most values use in a way that cannot be the grouping of thousands."""
    cells = pc.unique(pa.concat_arrays([strings([]), *columns]))
    votes = {}
    for mark, group in (".,", ",."):
        number = rf"^\s*[-+]?\d[\d{group} '\x{{a0}}\x{{202f}}]*[{mark}]\d+([eE][-+]?\d+)?\s*$"
        grouped = rf"^\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$"
        # Two marks in a number group its thousands. Three might make an address.
        millions = rf"^\s*[1-9]\d{{0,2}}([{group}]\d{{3}}){{2}}\s*$"
        marked = cells.filter(to_arrow(matching(cells, f"{number}|{millions}")))
        votes[mark] = len(marked) and int((~matching(marked, grouped)).sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def numbers(cells: pa.Array, mark: str | None) -> tuple[Floats, Flags]:
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return floats_of(cells), np.zeros(len(cells), bool)
    cells = as_text(cells)
    plain = np.zeros(len(cells), bool)
    if mark != ",":
        try:
            return floats_of(cells), plain
        except pa.ArrowInvalid:
            plain = matching(cells, _PLAIN)
    if mark == "." and (grouped := matching(cells, _GROUPED)).any():
        cells = pc.if_else(to_arrow(grouped), pc.replace_substring(cells, ",", ""), cells)
        plain |= grouped
    values = np.empty(len(cells))
    values[plain] = floats_of(cells.filter(to_arrow(plain)))
    others = Categories.of(cells.filter(to_arrow(~plain)))
    values[~plain] = others.numbers(lambda cell: _number(cell, mark))
    unreadable = np.isnan(values) & ~plain
    unreadable[~plain] &= others.where(lambda cell: cell not in MISSING and cell.lower() != "nan")
    return values, unreadable


def _number(cell: str, mark: str | None) -> float:
    cell = normalize("NFKC", cell).lower().replace("−", "-").removeprefix("'")
    if re.fullmatch("0x[0-9a-f]{1,15}", cell):
        return int(cell, 16)
    if negative := re.fullmatch(r"\((\d.*)\)|(\d.*)-", cell):  # as in a spreadsheet's accounts
        cell = "-" + (negative[1] or negative[2])
    group = {".": ",", ",": ".", None: "," if cell.count(",") > 1 else ""}[mark]
    if grouped := re.match(rf"[-+]?[1-9]\d{{0,2}}([{group} '’]\d{{3}})+(?!\d)", cell):
        cell = re.sub(r"[^-\d]", "", grouped[0]) + cell[grouped.end() :]
    if mark == "," or (not mark and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell)):
        cell = cell.replace(",", ".")
    return float(cell) if re.match(_PLAIN, cell, re.ASCII) else _WORDS.get(cell, np.nan)


def sizes_with_units(cells: pa.Array) -> Floats:
    """Bytes from text such as 76.3MB, as Kibana writes it: each unit is 1,024 of the last."""

    def size(cell: str) -> float:
        found = re.fullmatch(r"(\d[\d,]{0,9}(?:\.\d{1,3})?) ?([KMGT]?)B", cell)
        if not found:
            return np.nan
        return round(_number(found[1], ".") * 1024.0 ** " KMGT".index(found[2] or " "), 0)

    return Categories.of(cells).numbers(size)


def not_whole(values: Floats, largest: float) -> Flags:
    """Present, but no whole number from 0 to `largest`."""
    return (values < 0) | (values > largest) | (np.floor(values) < values)


def ports(cells: pa.Array, mark: str | None) -> tuple[Floats, Flags]:
    values, unreadable = numbers(cells, mark)
    if unreadable.any():
        named = Categories.of(cells).numbers(lambda cell: _services().get(cell.lower(), np.nan))
        values = np.where(unreadable, named, values)
        unreadable &= np.isnan(named)
    wrong = not_whole(values, 65535)
    return np.where(wrong, np.nan, values) if wrong.any() else values, unreadable | wrong


@cache
def _services() -> dict[str, int]:
    """IANA's names and the usual Unix ones, which win where the two differ.

    The table is fids's own, since a replay must not depend on the machine's list.
    """
    pairs = files(__package__).joinpath("service_names.txt").read_text("ascii").split()
    return {name: int(port) for name, _, port in (pair.partition("=") for pair in pairs)}


def portless(protocol: Floats) -> Flags:
    found: Flags = ~np.isnan(protocol) & ~np.isin(protocol, WITH_PORTS)
    return found


def protocols(cells: pa.Array) -> tuple[Floats, Flags]:
    names = Categories.of(cells)
    values = names.numbers(_protocol)
    return values, np.isnan(values) & names.where(lambda cell: cell not in MISSING)


def _protocol(cell: str) -> float:
    if number := re.fullmatch(r"(\d{1,3})([.,]0*)?", cell):
        return int(number[1]) if int(number[1]) < 256 else np.nan
    return NUMBERS.get(re.sub(r"[-_./ ]", "", normalize("NFKC", cell).lower()), np.nan)


def addresses(cells: pa.Array) -> tuple[pa.Array, Flags]:
    cells = encoded(cells)
    distinct = cells.dictionary
    irregular = ~matching(distinct, _IPV4)
    if not irregular.any():
        return cells, np.zeros(len(cells), bool)
    written = [cell.strip() for cell in distinct.filter(to_arrow(irregular)).to_pylist()]
    canonical = strings([_address(cell) for cell in written])
    unreadable = np.zeros(len(distinct) + 1, bool)
    unreadable[:-1][irregular] = ~present(canonical) & [cell not in MISSING for cell in written]
    merged = pc.replace_with_mask(distinct, to_arrow(irregular), canonical).dictionary_encode()
    places = np.append(values_of(merged.indices, np.int32, -1), np.int32(-1))
    codes = values_of(cells.indices, np.int32, len(distinct))
    return dictionary(places.take(codes), merged.dictionary), unreadable.take(codes)


@lru_cache(1 << 16)
def _address(cell: str) -> str | None:
    if re.fullmatch(r"([0-9]{3}\.){3}[0-9]{3}", cell):
        cell = ".".join(str(int(octet)) for octet in cell.split("."))
    try:
        address = ipaddress.ip_address(cell.strip("[]\ufeff").partition("%")[0])
    except ValueError:
        return None
    mapped = address.ipv4_mapped if address.version == 6 else None
    return f"::ffff:{mapped}" if mapped else str(address)
