"""Files as people save them, and files that are no flow tables."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.exhibit import original_records
from forensic_ids.readers.logs import lines
from tests.tables.conftest import read_checked
from tests.tables.samples import ZEEK_ROW, cic_rows, json_lines, table, zeek_rows, zeek_tsv

CLEAN = table(cic_rows(30))
HEADER, _, BODY = CLEAN.partition("\n")


def without_places(reading):
    return reading.table.drop_columns(["record", "start_as_written"])


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";")
    .replace("0.5", "0,5")
    .replace("0.9", "0,9"),
    "grouped thousands": CLEAN.replace("1400000.5", '"1,400,000.5"').replace("29200", '"29,200"'),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "Windows line ends and a mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": quoted(CLEAN),
    "spaces": CLEAN.replace(",", " , "),
    "a title": "Flows, as exported\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "totals": CLEAN + "Total" + ",1" * HEADER.count(",") + "\n",
    "units": HEADER + "\n" + ",".join(["us"] * (HEADER.count(",") + 1)) + "\n" + BODY,
    "a trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "snake case": HEADER.lower().replace(" ", "_") + "\n" + BODY.replace("BENIGN", "Benign"),
    "full-width digits": CLEAN.replace(",2000,", ",２０００,"),
    "a cell on two lines": CLEAN.replace("10.0.0.1-10.0.0.2-40000-80-6", '"one\ntwo, ""three"""'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_same_flows(read, small_blocks, form):
    assert without_places(read(SAVED[form])) == without_places(read(CLEAN))


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_compression_is_recognised_also_in_several_members(read, compress):
    data = CLEAN.encode()
    assert read(compress(data[:999]) + compress(data[999:])).table == read(CLEAN).table


def test_a_cut_stream_gives_its_whole_lines_and_says_where_it_stopped(read):
    cut = read(gzip.compress(CLEAN.encode(), compresslevel=0)[:-11])
    assert cut["label"] == ["benign"] * 29
    assert cut.skipped == {"the line is cut short": (1, 31)}
    assert cut.says("Reading stopped after 30 records, because the gzip stream is cut short")


def test_byte_0x96_comma_only_rows_and_infinity(read):
    rows = cic_rows(3)
    rows[1] |= {"Label": "Web Attack \x96 XSS", "Flow Bytes/s": "Infinity"}
    rows[2] |= {"Flow Bytes/s": "NaN"}
    found = read((table(rows) + ("," * HEADER.count(",") + "\n") * 2).encode("latin-1"))
    assert found["label"] == ["benign", "Web Attack - XSS", "benign"]
    assert found["payload_bytes_per_s"] == [1400000.5, None, None]
    assert found.summary.non_finite_cells == 2
    assert found.skipped == {"the row is empty": (2, 5)}


def test_tables_joined_with_cat_are_each_read_by_their_own_header(read, small_blocks):
    second = [dict(reversed(row.items())) | {"Fwd Header Length.1": 120} for row in cic_rows(20)]
    found = read(CLEAN + "\ufeff" + table(second).replace("Length.1", "Length") + CLEAN)
    assert found["duration"] == [(1500 + n) / 1e6 for n in [*range(30), *range(20), *range(30)]]
    assert found["record"][29:31] == [31, 33]
    assert found.skipped == {"a further header": (2, 32)}


def test_a_later_header_can_bring_more_columns(read):
    narrow = [{k: v for k, v in row.items() if "IP" not in k} for row in cic_rows(2)]
    assert read(table(narrow) + table(cic_rows(1)))["src_ip"] == [None, None, "10.0.0.1"]


def test_zeek_logs_joined_with_cat_keep_only_connections(read, small_blocks):
    dns = zeek_tsv([{"ts": 1, "uid": "C1", "query": "example.org"}] * 40, "dns")
    wider = [{"_node": "a"} | row for row in zeek_rows(9)]
    found = read(zeek_tsv(zeek_rows(9)) + dns + zeek_tsv(wider))
    assert found["src_port"] == [*range(40000, 40009)] * 2
    assert found.skipped == {"a record of another Zeek log": (40, 19)}


def test_damaged_lines_and_cells_are_named(read, small_blocks):
    text = CLEAN.splitlines(keepends=True)
    text[10] = text[10][:50] + "\n"
    text[20] = text[20].replace(",2000,", ",#REF!,")
    text[25] = '"' + text[25]
    found = read("".join(text))
    assert found.skipped == {
        "the line has more or fewer cells than there are columns": (1, 11),
        "a quotation mark is not closed": (1, 26),
    }
    assert found["bwd_bytes"][found["record"].index(21)] is None
    assert found.says("Total Length of Bwd Packets that cannot be read")
    assert found.says("first at line 21, which has '#REF!'")


def test_an_endless_line_is_skipped(read, small_blocks, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1 << 20)
    found = read(CLEAN + "x" * (3 << 20) + "\n" + BODY)
    assert found.skipped == {"the line is longer than 1 MB": (1, 32)}
    assert found["record"][29:31] == [31, 33]


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_gives_what_csv_gives(read, pack):
    found = read(pack(parquet(cic_rows(30))))
    assert without_places(found) == without_places(read(CLEAN))
    assert (found.summary.record_unit, found["record"][0]) == ("row", 1)


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, CLEAN)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(b""), "empty"),
        (HEADER, "holds no records"),
        ("Dear colleague,\nhere are the logs that you asked for.\nRegards\n", "not a table"),
        ("name,colour\nrose,red\n", "--label-column"),
        ("1,2.5,3\n4,5.5,6\n", "no line near its start names columns"),
        (bytes(range(256)) * 20, "binary"),
        (bytes(400) + "C:\\NetTrace.etl\0".encode("utf-16-le"), "pktmon etl2pcap"),
        (b"\x0c\xa5\x02\x00" + bytes(99), "nfdump -r"),
        (zipped("flows.csv"), "zip or tar archive"),
        (zipped("xl/workbook.xml"), "as CSV"),
        (parquet(cic_rows(3))[:-20], "cut off"),
        (zeek_tsv([{"ts": 1, "uid": "C1", "mac": "x"}], "dhcp"), "Zeek log (dhcp)"),
        (json_lines([{"ts": 1, "uid": "C1", "query": "x"}]), "a Zeek log without the fields"),
        (json_lines([{"timestamp": "1", "event_type": "stats", "stats": {}}]), "neither a flow"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_file_without_flows_is_declined_with_its_cause(read, content, cause):
    assert cause in read(content).summary.declined


@pytest.mark.parametrize(
    "content",
    [table(cic_rows(200)), json.dumps(zeek_rows(60), indent=1), json_lines(zeek_rows(60))],
    ids=["csv", "json", "json lines"],
)
def test_the_table_is_the_same_bytes_on_any_number_of_threads(tmp_path, small_blocks, content):
    (source := tmp_path / "exhibit").write_text(content)
    usual, written = pa.cpu_count(), set()
    try:
        for threads in (1, 4):
            pa.set_cpu_count(threads)
            read_checked(source, tmp_path)
            written.add((tmp_path / "flows.parquet").read_bytes())
    finally:
        pa.set_cpu_count(usual)
    assert len(written) == 1


def originals(tmp_path, content, *records):
    (source := tmp_path / "exhibit").write_bytes(gzip.compress(content.encode()))
    return original_records(source, ReadOptions(), records).splitlines()


def test_original_lines_come_under_the_header_that_they_had(tmp_path, small_blocks):
    text = "A title\n" + CLEAN + table([dict(reversed(cic_rows(1)[0].items()))])
    expected = [text.splitlines()[line - 1] for line in (2, 4, 30, 33, 34)]
    assert originals(tmp_path, text, 34, 4, 30) == expected


def test_original_records_of_zeek_and_json(tmp_path):
    log = zeek_tsv(zeek_rows(3))
    assert originals(tmp_path, log, 6) == [log.splitlines()[2], log.splitlines()[5]]
    assert json.loads("".join(originals(tmp_path, json.dumps([ZEEK_ROW], indent=1), 2))) == ZEEK_ROW


def test_an_original_row_of_parquet_keeps_its_cells_apart(tmp_path):
    row = {"src_ip": ["10.0.0.1"], "note": ["a,b"], "dst_ip": ["10.0.0.2"]}
    pq.write_table(pa.table(row), source := tmp_path / "exhibit")
    shown = original_records(source, ReadOptions(), [1])
    assert shown == 'src_ip,note,dst_ip\n10.0.0.1,"a,b",10.0.0.2'
