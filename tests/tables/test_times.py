"""No time becomes UTC on a guess."""

import pytest

from forensic_ids.errors import UsageError
from tests.tables.samples import CIC_ENDS, CIC_ROW, ZEEK_ROW, table, zeek_tsv


def log(*times):
    return table([CIC_ENDS | CIC_ROW | {"Timestamp": f'"{time}"'} for time in times])


def test_a_12_hour_clock_is_put_in_order_and_the_assumption_stated(read):
    found = read(log("7/7/2017 11:59", "7/7/2017 1:00"))
    assert found["start"] == [None, None] and found["start_as_written"][1] == "7/7/2017 1:00"
    assert found.times("clock") == ["2017-07-07 11:59:00", "2017-07-07 13:00:00"]
    assert (found.summary.times, found.summary.time_resolution) == ("as-written", 60)
    assert found.says("--hours") and found.says("--timezone") and found.says("began at 11 o'clock")
    assert not found.says("--date-order")


def test_a_zone_alone_does_not_settle_a_12_hour_clock(read):
    content = log("7/7/2017 11:59", "7/7/2017 1:00")
    assert read(content, timezone="UTC")["start"] == [None, None]
    found = read(content, timezone="America/Halifax", hours="08-20")
    assert found.times() == ["2017-07-07 14:59:00", "2017-07-07 16:00:00"]
    assert (found.summary.times, found.summary.time_questions) == ("utc", [])
    assert read(content, timezone="-03:00", hours="24").times()[1] == "2017-07-07 04:00:00"


def test_an_ambiguous_date_waits_for_the_examiner(read):
    content = log("03/12/2023 09:36:12 PM")
    found = read(content, timezone="UTC")
    assert found["start"] == [None] and found.says("--date-order")
    assert read(content, timezone="UTC", date_order="month-first").times() == [
        "2023-03-12 21:36:12"
    ]


def test_one_late_date_settles_the_order_of_all(read):
    found = read(log(*["03/12/2023 13:00"] * 2100, "03/13/2023 13:00"), timezone="UTC")
    assert found.times()[0] == "2023-03-12 13:00:00"


def test_dates_in_both_orders_are_not_settled(read):
    found = read(log("13/03/2023 13:00", "03/13/2023 13:00"), timezone="UTC")
    assert found["start"] == [None, None] and found.says("--date-order")


@pytest.mark.parametrize(
    "written",
    [
        *("2019-03-21 21:16:50", "2019/03/21 21:16:50", "21.03.2019 21:16:50", "3/21/19 21:16:50"),
        *("21-Mar-2019 21:16:50", "March 21, 2019 9:16:50 PM", "Thu, 21 Mar 2019 21:16:50 GMT"),
        *("2019-03-21T21:16:50Z", "2019-03-21T23:16:50+02:00", "2019-03-21T17:16:50.000-0400"),
        *("1553203010", "1553203010000", "1553203010000000000"),
    ],
)
def test_spellings_of_one_moment(read, written):
    assert read(log(written), timezone="UTC").times() == ["2019-03-21 21:16:50"]


def test_midnight_and_noon(read):
    found = read(log("21/03/2019 12:05:00 AM", "21/03/2019 12:05:00 PM"), timezone="UTC")
    assert found.times() == ["2019-03-21 00:05:00", "2019-03-21 12:05:00"]


def test_an_hour_that_daylight_saving_repeats_is_not_guessed(read):
    found = read(log("2023-10-29 00:30:00", "2023-10-29 02:30:00"), timezone="Europe/Berlin")
    assert found.times() == ["2023-10-28 22:30:00", None] and found.says("change of the clocks")


def test_an_unreadable_time_keeps_its_flow_and_is_named(read):
    found = read(log("2019-03-21 21:16:50", "16:50.2", "2019-02-30 13:00:00"), timezone="UTC")
    assert found.times() == ["2019-03-21 21:16:50", None, None]
    assert found.says("2 in all, first at line 3, which has '16:50.2'")


def test_the_clock_offset_is_subtracted_and_counts_are_not_scaled(read):
    found = read(zeek_tsv([ZEEK_ROW]), clock_offset=60.25, sampling_rate=100, timezone="+05:00")
    assert (found.times(), found["fwd_packets"]) == (["2019-03-01 20:59:00"], [6])
    assert found.says("60.25 s ahead") and found.says("1 in 100") and found.says("not applied")


@pytest.mark.parametrize(
    "options",
    [{"timezone": "Mars/Base"}, {"hours": "08-17"}, {"dialect": "x"}, {"columns": {"a": "b"}}],
)
def test_an_impossible_statement_is_refused(read, options):
    with pytest.raises(UsageError):
        read(log("1553203010"), **options)
