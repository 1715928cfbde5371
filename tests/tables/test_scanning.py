"""The compiled scan gives what Arrow gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.readers.logs import delimited
from forensic_ids.readers.logs.scanning import scan
from tests.tables.samples import cic_rows, table, zeek_rows, zeek_tsv

WANTED = {"number": "number", "text": "text"}
NAMES = ["unwanted", "number", "text"]
DECIMALS = st.from_regex(r"-?[0-9]{1,12}(\.[0-9]{1,12})?", fullmatch=True)


@given(st.lists(DECIMALS | st.floats(allow_nan=False).map(repr), min_size=1))
def test_every_number_is_exact_to_the_last_bit(written):
    data = bytearray("".join(f"x,{cell},é{cell}\r\n" for cell in written).encode())
    columns = scan(data, len(written), ",", NAMES, WANTED)
    assert [n.hex() for n in columns["number"].to_pylist()] == [float(c).hex() for c in written]
    assert columns["text"].to_pylist() == [f"é{cell}" for cell in written]


@pytest.mark.parametrize("line", [b"x,12\n", b"x,1,a,b\n", b"x,1x,a\n", b"x,1,a\rb\n", b"\n"])
def test_an_irregular_line_is_not_scanned(line):
    assert scan(bytearray(b"x,1,a\n" + line), 2, ",", NAMES, WANTED) is None


@pytest.mark.parametrize("cell", ["Infinity", "NaN", "", "-", "n/a", "1e3", "bad"])
def test_a_scanned_file_reads_the_same(read, small_blocks, monkeypatch, cell):
    flows, connections = cic_rows(30), zeek_rows(30)
    flows[15] |= {"Flow Bytes/s": cell}
    connections[15] |= {"duration": cell}
    monkeypatch.setattr(delimited, "SAMPLE_RECORDS", 9)
    expected = [read(table(flows)), read(zeek_tsv(connections))]
    monkeypatch.setattr(delimited, "MANY_NUMBERS", 0)
    assert [read(table(flows)), read(zeek_tsv(connections))] == expected
