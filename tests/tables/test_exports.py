"""A log gives the same flows inside an export or a workbook, and each leads back to its text."""

import json

import pytest

from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers import exhibit
from forensic_ids.readers.exhibit import original_records
from forensic_ids.readers.logs import lines
from tests.tables import firewall_samples as write
from tests.tables.exports import ENVELOPES, EXPORTS, workbook
from tests.tables.samples import ZEEK_ROW, json_lines, table, zeek_rows

PORTS = (40000, 40001, 40002)
INNER = {
    "zeek json": json_lines(zeek_rows(3)),
    "zeek": table(zeek_rows(3), "\t", "-").partition("\n")[2],
    "fortigate": "".join(write.fortigate(sport=port) for port in PORTS),
    "palo alto": "".join(write.palo_alto(sport=port) for port in PORTS),
    "azure": json_lines([write.nsg(write.AZURE_TUPLE.replace("40000", str(p))) for p in PORTS]),
}
SHEET = [list(ZEEK_ROW), *(list(row.values()) for row in zeek_rows(3))]


def flows(reading):
    return reading.table.drop_columns("record")


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_the_flows_of_the_log_in_it(read, tmp_path, small_blocks, export):
    for name, log in INNER.items():
        plain = read(log)
        found = read(EXPORTS[export](log.splitlines()))
        assert flows(found) == flows(plain), name
        shown = original_records(tmp_path / "exhibit", ReadOptions(), found["record"][1:2])
        assert [str(port) in shown for port in PORTS] == [False, True, False], name


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_fields_are_found_inside_an_envelope(read, envelope):
    assert flows(read(ENVELOPES[envelope](zeek_rows(3)))) == flows(read(INNER["zeek json"]))


def test_a_document_on_one_endless_line_is_read_whole(read, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(exhibit, "HEAD_BYTES", 1000)
    found = read(EXPORTS["Splunk results"](["{]\\", *INNER["fortigate"].splitlines()] * 50))
    assert (found.summary.flows, found.summary.records_skipped) == (150, 50)


def test_a_document_that_is_cut_says_so(read):
    found = read(EXPORTS["CloudWatch events"](INNER["fortigate"].splitlines())[:-50])
    assert found["record"] == [1, 2]
    assert found.says("the JSON document is not closed")


def test_previews_are_not_counted_twice(read):
    final = EXPORTS["Splunk JSON"](INNER["fortigate"].splitlines())
    assert read(final.replace("false", "true") + final)["record"] == [4, 5, 6]


def test_the_time_of_the_export_serves_only_a_line_that_has_none(read):
    lines = [write.iptables(), write.iptables(head="")]
    assert read(EXPORTS["Splunk JSON"](lines)).times() == [
        "2025-03-04 14:00:00",
        "2025-03-04 14:00:07",
    ]


def test_the_original_is_preferred_if_every_record_has_one(read):
    kept = write.ecs(message=json.dumps(ZEEK_ROW))
    assert read(json_lines([kept, kept])).summary.format == "zeek-conn"
    assert read(json_lines([kept, kept]), dialect="ecs").summary.format == "ecs"
    for other in (write.ecs(), write.ecs(message="closed")):
        assert read(json_lines([kept, other])).summary.flows == 2
    own = [{"src_ip": "::1", "dst_ip": "::2", "message": it} for it in (write.iptables(), "closed")]
    assert read(json_lines(own))["src_ip"] == ["::1", "::1"]


def test_sheets_with_the_same_columns_are_read_and_the_others_named(read, tmp_path):
    notes = [["name", "colour"], ["rose", "red"]]
    found = read(workbook(Notes=notes, Monday=[[], ["Title"], *SHEET], Tuesday=SHEET, Empty=[]))
    assert (found.summary.record_unit, found["record"]) == ("row", [4, 5, 6, 8, 9, 10])
    assert found["start"] == read(INNER["zeek json"])["start"] * 2
    assert found.says("“Tuesday” of the workbook was read, and its row 1 counts as row 7")
    assert found.says("were not read: “Notes”.")


def test_a_workbook_that_would_fill_the_memory_is_declined(read):
    repeated = workbook(["x" * 30_000], Log=[[[0]] * 100] * 100)
    for content in (repeated, workbook(Log=[["x" * 40_000_000]])):
        assert "unpacks to over" in read(content).summary.declined
