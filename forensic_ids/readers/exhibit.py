"""From an exhibit to its tables. The format is recognised by content alone."""

import re
import tempfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from forensic_ids.errors import DeclinedError, UsageError
from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.spans import spans_in
from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.flows.table import CORE
from forensic_ids.progress import Progress, no_progress
from forensic_ids.readers.compression import open_content, plain_file
from forensic_ids.readers.logs.lines import HEAD_BYTES, blocks
from forensic_ids.readers.logs.opening import open_text_log, unwrapped
from forensic_ids.readers.logs.parquet import ParquetTable
from forensic_ids.readers.logs.plan import check_options
from forensic_ids.readers.logs.reader import read_log
from forensic_ids.readers.logs.source import Log
from forensic_ids.readers.logs.writing import write_table

_CAPTURE = rb"\xa1\xb2(\xc3\xd4|\x3c\x4d|\xcd\x34)|(\xd4\xc3|\x4d\x3c|\x34\xcd)\xb2\xa1|\n\r\r\n"
_UNPACK = "Unpack it, and add the files in it."
_CONVERT = "Convert a copy with `editcap -F pcapng`, and add that."
_OTHER_FORMATS = {
    rb"\x0c\xa5[\x01\x02]\x00": "an nfcapd file, which is nfdump's own binary format. Export it "
    "with `TZ=UTC nfdump -r FILE -o json`, and add the result with --timezone UTC.",
    rb"\x83\x10\x00\x20": "a binary Argus file. Export it with "
    "`ra -r FILE -n -u -c , -Z b -s +dur +spkts +sbytes`, and add the result.",
    rb"\x00\x0a.{14}\x00[\x02\x03]": "an IPFIX file. Export its records as CSV or JSON, and add "
    "the result.",
    rb"PK\x03\x04.*(\[Content_Types\]\.xml|opendocument)|\xd0\xcf\x11\xe0": "an office document "
    "other than a plain xlsx workbook. If it is a spreadsheet of flows, save a copy as CSV, and "
    "add that.",
    rb"PK(\x03\x04|\x05\x06)|.{257}ustar": "a zip or tar archive within another archive. "
    f"{_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": f"an archive other than zip or tar. {_UNPACK}",
    rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd|BZh[1-9]1AY|\xfd7zXZ": "compressed twice. Decompress a "
    "copy once, and add that.",
    rb"GMBU|snoop\0|XCP\0|TRSNIFF": f"a capture in a format other than pcap or pcapng. {_CONVERT}",
    rb"ElfFile\0": "a Windows event log, which holds no flow records that fids reads.",
    rb"%PDF-": "a PDF document, not a capture or a flow log.",
    rb"SQLite format 3": "an SQLite database. Export its flow table as CSV, and add that.",
    rb"\s*>== Total ===": "Zeek's summary of a connection log. Add conn.log itself.",
}
_ETL = (
    "It is a Windows event trace (ETL). Convert a copy with `pktmon etl2pcap`, or with "
    "etl2pcapng if netsh made it, and add the result."
)
# The header of a trace names its logger and then its own file, in UTF-16.
_ETL_NAME = re.compile(re.escape(".etl\0".encode("utf-16-le")), re.IGNORECASE)
# An alert of Suricata's can stand for a flow, and carry a request or a packet's bytes with it.
_QUOTING_ALERT = (
    r"event_type",
    r"\balert\b",
    r"\b(payload(_printable)?|packet)\b|"
    r"\b(http|ftp|smtp|email|mqtt|pgsql|pop3|sip|snmp|rfb|ldap|websocket)"
    r"""([\\"]+\s*:\s*\{\s*[\\"]|\.\w)""",
)
_WITHHELD = "(Not shown, since the record quotes the traffic and so can hold a password.)"


def read_exhibit(
    source: Path,
    folder: Path,
    options: ReadOptions,
    scratch: Path,
    progress: Progress = no_progress,
) -> ReadSummary:
    """Write into the folder the file of each kind of record that the exhibit gives.

    There is always a flow table. An exhibit that gives nothing is declined, with the cause.
    """
    check_options(options)
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        if re.match(_CAPTURE, start := _start_of(source)):
            from forensic_ids.readers.capture.reader import read_capture

            summary = read_capture(source, folder, options, scratch, progress)
        else:
            log = _open_log(source, start, options, scratch)
            summary = read_log(log, folder, options, scratch, progress)
    except DeclinedError as cause:
        write_table(folder / FLOWS.file, CORE, [])
        return ReadSummary(declined=str(cause))
    return replace(
        summary, notes=summary.notes + _notes_on_statements(options), spans=spans_in(folder)
    )


def is_capture(source: Path) -> bool:
    with suppress(DeclinedError):
        return bool(re.match(_CAPTURE, _start_of(source)))
    return False


def original_records(
    source: Path, options: ReadOptions, records: Collection[int], scratch: Path | None = None
) -> str:
    """These records of a log as they stand in it, under their header if it has one.

    They must be flows: a log's other lines can hold passwords. Only a workbook or a compressed
    Parquet file needs `scratch`.
    """
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            log = _open_log(source, _start_of(source), options, Path(folder))
            shown = log.shown.originals(set(records))
            return _WITHHELD if all(re.search(it, shown) for it in _QUOTING_ALERT) else shown
    except DeclinedError as cause:
        raise UsageError(f"{source.name} has no records to show. {cause}") from None


def record_text(source: Path, line: int) -> str | None:
    """One line of a text file, or None past its end. It may hold a password."""
    for block in blocks(source):
        if line <= block.numbers[-1]:
            return str(block.lines[int(line - block.numbers[0])].as_py()).lstrip("\ufeff")
    return None


def _start_of(source: Path) -> bytes:
    with open_content(source) as content:
        start = content.read(4096)
        if not start and content.damage:
            raise DeclinedError(f"Nothing can be read from it: {content.damage}.")
        if not start.removeprefix(b"\xef\xbb\xbf").strip() and not content.read(1):
            raise DeclinedError("The file is empty.")
    return start


def _open_log(source: Path, start: bytes, options: ReadOptions, scratch: Path) -> Log:
    if start.startswith(b"PAR1"):
        table = ParquetTable(source, scratch)
        return unwrapped(Log(table, table, "row"), options.dialect)
    if start.startswith(b"PK\x03\x04") and _has_sheets(plain := plain_file(source, scratch)):
        from forensic_ids.readers.logs.workbook import open_workbook

        return open_workbook(plain, scratch, options.dialect)
    for magic, what in _OTHER_FORMATS.items():
        if re.match(magic, start, re.DOTALL):
            raise DeclinedError(f"It is {what}")
    head = next(blocks(source, HEAD_BYTES), None)
    if not head:
        raise DeclinedError("The file is empty.")
    top = head.data[:4096]
    top = top.replace(b"\0", b"") if top.startswith(b"#Version:") else top  # as Windows pads it
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", top)) > len(top) / 50:
        is_trace = _ETL_NAME.search(start)
        raise DeclinedError(
            _ETL if is_trace else "It is binary data in a format that fids does not read."
        )
    return open_text_log(source, head, options.dialect)


def _has_sheets(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise DeclinedError(
            "It is a zip archive or an office document whose index, at its end, is cut off or "
            "damaged. Obtain a complete copy."
        ) from None


def _notes_on_statements(options: ReadOptions) -> list[str]:
    notes = []
    if options.clock_offset:
        way = "ahead" if options.clock_offset > 0 else "behind"
        seconds = f"{abs(options.clock_offset):,.6f}".rstrip("0").rstrip(".")
        notes.append(
            f"The examiner stated that the clock was {seconds} s {way}, and the times are "
            "corrected for that."
        )
    if options.sampling_rate > 1:
        notes.append(
            f"The examiner stated that 1 in {options.sampling_rate:,} packets or flows was "
            "recorded. Counts are given as recorded, not scaled up."
        )
    return notes
