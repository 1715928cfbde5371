"""Finding the container of a log's records, through whatever has been wrapped around them."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs import unwrapping
from forensic_ids.readers.logs.delimited import Delimited
from forensic_ids.readers.logs.dialects import recognise
from forensic_ids.readers.logs.dialects.generic import GENERIC
from forensic_ids.readers.logs.fields import SYSLOG_TIME
from forensic_ids.readers.logs.json_objects import are_objects, find_objects
from forensic_ids.readers.logs.json_records import JsonRecords
from forensic_ids.readers.logs.layout import ZEEK_FIELDS, known_layout, unknown_layout
from forensic_ids.readers.logs.line_records import (
    ANY_MARKER,
    SEARCHED_BYTES,
    LineRecords,
    format_in,
)
from forensic_ids.readers.logs.source import SAMPLE_RECORDS, Log, Source, Unit, carriers, fold

_MAX_WRAPPINGS = 3
_ZEEK_RECORD = r"^\d[^\t]*\t[CF]\w{12,20}[\t,]"
_TUPLES_COUNTED = "Each flow tuple counts as one row, numbered in the order of the file."


def open_text_log(path: Path, head: text.Block, stated: str | None) -> Log:
    """`stated` is the dialect that the examiner named."""
    if found := find_objects(path, head):
        objects, unit = found
        return unwrapped(_json(objects, next(objects(text.HEAD_BYTES)), unit), stated)
    content = text.of_file(path, head)
    source = _known(content, head, stated) or _unknown(content, head, stated)
    return unwrapped(Log(source, source, "line"), stated)


def unwrapped(log: Log, stated: str | None) -> Log:
    """The sensor's original record is preferred to the fields that a platform made of it."""
    for _ in range(_MAX_WRAPPINGS):
        outer = recognise(log.source.names)
        if stated == (outer.key if outer else GENERIC.key):
            break
        inner = (_inside(log, it, stated, bool(outer)) for it in carriers(log.source.names))
        if not (found := next(filter(None, inner), None)):
            break
        log = found
    return log


def _inside(log: Log, column: str, stated: str | None, is_known: bool) -> Log | None:
    """A log that is known as it stands is opened only if that loses none of its first records."""
    content, head = unwrapping.carried(log.source, column)
    ends = {"srcip", "dstip"} <= set(map(GENERIC.canonical, log.source.names))
    is_known |= ends and fold(column) == "message"  # a name that any table can have
    notes = (*log.notes, f"The records were read from the field “{column}” of an export.")
    source: Source | None = None
    if are_objects(head.lines):
        with suppress(DeclinedError):
            inner = _json(content, head, log.unit)
            if not isinstance(inner.source, JsonRecords):
                return replace(inner, notes=notes + inner.notes)
            names = inner.source.names
            is_useful = recognise(names) or (carriers(names) and not is_known)
            source = inner.source if is_useful else None
    elif len(head.lines):
        source = _known(content, head, stated)
    if not source and not is_known:
        source = _line_records(content, head, stated)
    if not source or (is_known and len(source.sample().records) < len(log.source.sample().records)):
        return None
    return replace(log, source=source, notes=notes)


def _json(objects: text.Text, head: text.Block, unit: Unit) -> Log:
    if unwrapping.is_of_azure(head):
        tuples = unwrapping.flow_tuples(objects)
        if source := _line_records(tuples, next(tuples(text.HEAD_BYTES)), None):
            return Log(source, source, "row", (_TUPLES_COUNTED,))
    records = JsonRecords(objects, head)
    if {"properties.flows", "flowRecords.flows"} & set(records.names):
        raise DeclinedError("It is an Azure flow log, but it holds no flow tuples.")
    return Log(records, records, unit)


def _top(head: text.Block) -> list[str]:
    return [line.rstrip("\r\n") for line in head.lines[:SAMPLE_RECORDS].to_pylist()]


def _known(content: text.Text, head: text.Block, stated: str | None) -> Source | None:
    """Lines of a known format, unless they stand under the header of a table."""
    above, has_lines = _top(head), False
    if not any(line.startswith(ZEEK_FIELDS) for line in above[:10]):
        marked = text.matching(head.lines, ANY_MARKER)
        if has_lines := bool(marked.any()):
            above = [re.sub("^#.*", "", line) for line in above[: marked.argmax()]]
    if layout := known_layout(above):
        return Delimited(content, head, layout)
    return _line_records(content, head, stated) if has_lines else None


def _line_records(content: text.Text, head: text.Block, stated: str | None) -> Source | None:
    found = format_in(chain([head], content()), stated)
    if not found and stated:
        found = format_in([head], None)
    return LineRecords(content, *found) if found else None


def _unknown(content: text.Text, head: text.Block, stated: str | None) -> Source:
    if text.matching(head.lines[:1], _ZEEK_RECORD).any():
        raise DeclinedError(
            "It looks like a Zeek log without its header lines, and its cells do not show which "
            "fields they are. Add a copy that has the #fields line, which `zeek-cut -c` keeps."
        )
    is_syslog = text.matching(head.lines[:3], SYSLOG_TIME + r"[^\s,;|]*[A-Za-z]").all()
    if not is_syslog and (layout := unknown_layout(_top(head))):
        return Delimited(content, head, layout)
    if source := _line_records(content, head, stated):
        return source
    if is_syslog:
        raise DeclinedError(
            f"It is a system log, but no line in its first {SEARCHED_BYTES >> 20} MB is a record "
            "of a firewall that fids reads: iptables, nftables, UFW, pfSense, OPNsense, FortiGate "
            "or Palo Alto."
        )
    raise DeclinedError(
        "It is text, but not a table of flows: no line near its start names columns. "
        "If it is a table without a header, add a copy that has one."
    )
