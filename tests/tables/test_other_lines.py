"""A line is a record, or is not, by its own text and never by its place in the file."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forensic_ids.readers.logs import lines
from tests.tables.conftest import read_checked
from tests.tables.samples import json_lines, zeek_rows

HEADER = "sensor,src ip,dst ip,dst port,packets,bytes,label\n"


def row(sensor, number=1):
    return f"{sensor},10.0.0.1,10.0.0.2,443,{number},{100 * number},benign\n"


@pytest.mark.parametrize("sensor", ["sum-gw1", "total gw", "Sum", "TOTAL", "#7", "Summary"])
def test_a_record_may_begin_with_any_word(read, small_blocks, sensor):
    found = read(HEADER + "".join(row(sensor if n % 3 else "gw2", n) for n in range(1, 171)))
    assert (found["record"], found.skipped) == (list(range(2, 172)), {})


def test_a_table_without_addresses_keeps_a_record_named_total(read):
    rows = "".join(f"{kind},{n},{n % 2}\n" for n, kind in enumerate(["part", "total"] * 20))
    found = read("kind,size,label\n" + rows + "Total,,\n")
    assert (found.summary.flows, found.skipped) == (40, {"a row of totals": (1, 42)})
    found = read("size,packets,label\n" + "5,1,0\n7,2,1\n" * 9 + "Total,27,9\n")
    assert (found.summary.flows, found.skipped) == (18, {"a row of totals": (1, 20)})


OTHER_LINES = {
    "\n": None,
    ",,,,,,\n": "the row is empty",
    "Total,,,,170,17000,\n": "a row of totals",
    "Sum:,1,1,1,1,1,1\n": "a row of totals",
    "name,ip,ip,port,count,bytes,class\n": "a heading or a row of units, with no digit in it",
    "-,,,-,-,-,\n": "a heading or a row of units, with no digit in it",
    "Exported by hand,,,,,,\n": "only one cell is filled",
    "# rotated\n": "a comment",
    "gw1,10.0.0.1,10.0\n": "the line has more or fewer cells than there are columns",
    '"' + row("gw1"): "a quotation mark is not closed",
    HEADER: "a further header",
}
RECORDS = [
    row("sum-gw1"),
    row('"a, b"'),
    row("gw1").replace("100", "#REF!"),
    row("gw1")[:-1] + ",\n",
]


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*OTHER_LINES, *RECORDS * 3]), max_size=60), st.integers(60, 900))
def test_each_line_is_judged_alike_wherever_it_stands(tmp_path_factory, body, block):
    folder, body = tmp_path_factory.mktemp("lines"), [row("gw1")] * 40 + body
    (folder / "exhibit").write_text(HEADER + "".join(body))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block)
        found = read_checked(folder / "exhibit", folder)
    numbered = list(enumerate(body, 2))
    assert found["record"] == [number for number, line in numbered if line not in OTHER_LINES]
    skipped = {}
    for number, line in numbered:
        if reason := OTHER_LINES.get(line):
            count, first = skipped.get(reason, (0, number))
            skipped[reason] = count + 1, first
    assert found.skipped == skipped


def test_a_json_value_may_change_its_type_and_hold_half_a_character(read, small_blocks):
    rows = zeek_rows(12)
    rows[7] |= {"orig_pkts": "9", "service": "\ud83d", "a/b~'": 1}
    rows[0] |= {"a/b~'": 1, "\0": 1}
    found = read(json_lines(rows))
    assert (found.summary.flows, found["fwd_packets"][7], found["zeek_service"][7]) == (12, 9, "�")
