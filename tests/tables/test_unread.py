"""The reason for declining a table, or for reading it in part, is true and names the columns."""

import pytest

from tests.tables.exports import EXPORTS
from tests.tables.samples import table

ENDS = {"src_ip": "10.0.0.1", "dst_ip": "10.0.0.2"}
PACKET = {"No.": 1, "Time": 0.5, "Source": "10.0.0.1", "Destination": "10.0.0.2"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table([PACKET | {"Protocol": "TCP", "Length": 54, "Info": "x"}]), "Add the capture"),
        (table([{"from": "10.0.0.1", "to": "::1", "n": 1}]), "addresses, in “from” and “to”"),
        (EXPORTS["Splunk JSON"](["user logged in"]), "its field “_raw” holds no flow format"),
        ('{"records": [{"properties": {"flows": []}}]}', "Azure flow log, but it holds no"),
    ],
    ids=["packets", "addresses", "export", "azure"],
)
def test_a_declined_table_is_named_for_what_it_is(read, content, cause):
    assert cause in read(content).summary.declined


def test_counts_that_were_not_understood_are_named_until_they_are_mapped(read):
    content = table([ENDS | {"OctetsUp": 900, "pkts": 3, "colour": "red"}])
    found = read(content)
    assert found.says("may hold byte counts were not understood: “OctetsUp”.")
    assert found.summary.not_understood == {"byte counts": ["OctetsUp"], "packet counts": ["pkts"]}
    assert not read(content, columns={"OctetsUp": "fwd_bytes", "pkts": "ignore"}).says("may hold")


def test_a_date_and_a_time_of_day_in_two_columns_make_the_start(read):
    found = read(table([ENDS | {"Date": "2025-03-04", "Time": "14:00:05"}]), timezone="+01:00")
    assert found.times() == ["2025-03-04 13:00:05"]
    assert not found.says("may hold")


def test_an_unreadable_time_is_quoted_from_the_column_that_held_it(read):
    row = {"source.ip": "10.0.0.1", "destination.ip": "10.0.0.2", "event.start": None}
    found = read(table([row | {"@timestamp": "yesterday"}]))
    assert found.says("column @timestamp that cannot be read") and found.says("'yesterday'")
