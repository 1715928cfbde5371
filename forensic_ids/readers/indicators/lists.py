"""Reading a list of indicators in any of its formats, and accounting for every entry."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.errors import UsageError
from forensic_ids.flows.indicators import ListReading, Skipped
from forensic_ids.readers.arrays import strings
from forensic_ids.readers.indicators.misp import attributes_in, misp_entries
from forensic_ids.readers.indicators.stix import objects_in, stix_entries
from forensic_ids.readers.indicators.tables import find_header, table_entries
from forensic_ids.readers.indicators.text import text_entries
from forensic_ids.readers.indicators.values import LISTED_WITH, Listed, Value, bounds_of, site_of
from forensic_ids.readers.masking import masked_urls
from forensic_ids.wording import counted, listed

MOST_BYTES = 512 << 20
REPEATED = "it repeats an earlier one"
_LONGEST_DESCRIPTION = 200
_FORMATS = "Give a text list, CSV, STIX 2.1 or MISP JSON, unpacked."


@dataclass(frozen=True)
class _Opened:
    format: str
    unit: str
    entries: Iterator[Listed]
    notes: list[str] = field(default_factory=list)


def require_indicators(path: Path) -> None:
    """This reads only as far as the first."""
    opened = _open(path)
    if not any(isinstance(value, tuple) for _, value, _ in opened.entries):
        reasons = read_list(path)[1].reasons or [_FORMATS]
        raise UsageError(" ".join([f"{path.name} holds no indicator to seek.", *reasons]))


def read_list(path: Path) -> tuple[dict[Value, str], ListReading]:
    """Each indicator once, in the order of the list, with its description."""
    opened = _open(path)
    found: dict[Value, str] = {}
    counts, firsts = Counter[str](), dict[str, int]()
    for place, value, description in opened.entries:
        if isinstance(value, tuple) and value not in found:
            found[value] = description[:_LONGEST_DESCRIPTION]
            continue
        if isinstance(value, tuple) and description not in found[value]:
            found[value] = f"{found[value]} / {description}".lstrip(" /")[:_LONGEST_DESCRIPTION]
        reason = value if isinstance(value, str) else REPEATED
        counts[reason] += 1
        firsts.setdefault(reason, place)
    notes = opened.notes
    if widened := sum(it.startswith(LISTED_WITH) for it in found.values()):
        notes = [
            *notes,
            f"It gives a port or another condition with {counted(widened, 'indicator')}. fids "
            "seeks the address or domain alone, on every port, and a finding shows the condition.",
        ]
    skipped = [Skipped(reason, count, firsts[reason]) for reason, count in counts.most_common()]
    types, read = Counter(type for type, _ in found), len(found) + counts.total()
    return found, ListReading(
        opened.format, opened.unit, read, len(found), dict(types), skipped, notes
    )


def write_list(path: Path, table: Path) -> ListReading:
    """Write a row for each indicator. A network has its bounds, and a URL its parts."""
    found, reading = read_list(path)
    types, values = (strings([it[part] for it in found]) for part in (0, 1))
    columns = {"type": types, "value": values, "description": strings(list(found.values()))}

    def spread(type: str, texts: list[str]) -> pa.Array:
        empty = pa.nulls(len(types), pa.string())
        return pc.replace_with_mask(empty, pc.equal(types, type), strings(texts).cast(pa.string()))

    bounds = [bounds_of(value) for type, value in found if type == "network"]
    sites = [site_of(value) for type, value in found if type == "url"]
    columns |= {
        name: spread("network", [it[n] for it in bounds]) for n, name in enumerate(("low", "high"))
    }
    columns["site"] = spread("url", [it[0] for it in sites])
    columns["port"] = spread("url", [str(it[1] or "") for it in sites])
    # The evidence's URLs are stored without their secrets, so these must lose theirs to match.
    columns["path"] = masked_urls(spread("url", [it[2] for it in sites]).fill_null(""))
    pq.write_table(pa.table(columns), table)
    return reading


def require_size(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(f"{path.name} is larger than {MOST_BYTES >> 20} MiB. Split it.")


def _open(path: Path) -> _Opened:
    require_size(path)
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text[:4096]:
        raise UsageError(f"{path.name} is not text. {_FORMATS} Save a spreadsheet as CSV.")
    if text.startswith(("%PDF-", "{\\rtf")):
        raise UsageError(f"{path.name} is a PDF or RTF document. Copy its text into a plain file.")
    if text.lstrip().startswith("<?xml") or re.match(r"\s*<(\w+:|html|!DOCTYPE|ioc\b)", text):
        raise UsageError(f"{path.name} is XML or a web page. {_FORMATS}")
    # Read as text, JSON under a comment would give values that it marks as no indicators.
    if re.match(r'(?:\s*+(?:```|//|/\*|#)[^\r\n]*+)*+\s*(\{|\[\s*[{"\]])', text):
        return _open_json(text, path.name)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if re.search(r"\n\| ?(:?---|===)", f"\n{text}"):
        return _Opened("a document with tables", "line", _document_entries(lines))
    if header := find_header(lines):
        places = listed(at + 1 for at in header.columns)
        note = f"The header is line {header.line}. Indicators were taken only from "
        note += f"column{'s' * (len(header.columns) > 1)} {places}."
        return _Opened("a table", "line", table_entries(lines, header), [note])
    return _Opened("a text list", "line", text_entries(lines))


def _document_entries(lines: list[str]) -> Iterator[Listed]:
    """In Markdown or AsciiDoc, each table has its own header, and text lies between them."""
    lines = ["|" if re.fullmatch(r"\|[-=:| ]*", it) else it for it in lines]
    before = 0
    for is_table, run in groupby(lines, lambda it: it.startswith("|")):
        own = list(run)
        if is_table and (header := find_header(own)):
            entries = table_entries(own, header)
        else:
            entries = text_entries([it.strip("|") for it in own] if is_table else own)
        yield from ((before + place, value, about) for place, value, about in entries)
        before += len(own)


def _open_json(text: str, name: str) -> _Opened:
    try:
        document = json.loads(text)
        if (objects := objects_in(document)) is not None:
            return _Opened("STIX", "object", stix_entries(objects))
        if attributes := list(attributes_in(document)):
            return _Opened("JSON attributes", "attribute", misp_entries(attributes))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} looks like JSON, but is not valid: {error}.") from None
    if isinstance(document, list) and all(isinstance(it, str) for it in document):
        return _Opened("a JSON list", "item", text_entries(document))
    raise UsageError(f"{name} holds neither STIX objects nor MISP attributes. {_FORMATS}")
