"""No time becomes UTC on a guess."""

from datetime import datetime, timedelta
from random import Random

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
        *("Mar 21, 2019 @ 21:16:50.000", "March 21st 2019, 21:16:50.000"),
        *("Thu Mar 21 21:16:50 2019", "Thu Mar 21 21:16:50 UTC 2019", "Mar 21 2019 21:16:50"),
        *("2019-03-21 21:16:50.000 UTC", "2019-03-21T21:16:50.000+0000"),
        *("2019-03-21 22:16:50 +0100 CET", "2019-03-21T21:16:50.000000400Z"),
        *("20190321211650", "20190321211650000", "43545.886689815", "1.55320301E+09"),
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
    assert found.times() == ["2023-10-28 22:30:00", None] and found.says("daylight saving time")
    assert found.times("clock")[1] == "2023-10-29 00:30:00"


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
    [
        {"year": 24},
        {"time_unit": "days"},
        {"timezone": "Mars/Base"},
        {"hours": "08-17"},
        {"dialect": "x"},
        {"columns": {"a": "b"}},
    ],
)
def test_an_impossible_statement_is_refused(read, options):
    with pytest.raises(UsageError):
        read(log("1553203010"), **options)


def plain(*times):
    return "timestamp,src_ip,dst_ip\n" + "".join(f'"{time}",10.0.0.1,10.0.0.2\n' for time in times)


@pytest.mark.parametrize(
    ("written", "meant", "step"),
    [
        ("202403011200", "2024-03-01 12:00:00", 60),
        ("202403011200.0", "2024-03-01 12:00:00", 60),
        ("20240301", "2024-03-01 00:00:00", 86400),
        ("20240301120059999", "2024-03-01 12:00:59.999000", 0.001),
        ("45352.5", "2024-03-01 12:00:00", 8640),
        ("45352.50001", "2024-03-01 12:00:00.864000", 0.864),
        ("Jan 1, 2026 @ 10:00:00.200", "2026-01-01 10:00:00.200000", 0.001),
        ("Thu Jan  1 10:00:00 2026", "2026-01-01 10:00:00", 1),
        ("2026-01-01 10:00:00.1234567 CST", "2026-01-01 10:00:00.123456", 1e-6),
    ],
)
def test_a_time_on_the_wall_waits_only_for_its_zone(read, written, meant, step):
    found = read(plain(written))
    assert (found["start"], found.times("clock")) == ([None], [meant])
    assert len(found.summary.time_questions) == 1 and found.summary.time_resolution == step
    assert read(plain(written), timezone="UTC").times() == [meant]


@pytest.mark.parametrize(
    ("written", "unit", "meant"),
    [
        ("2024030112", "calendar", "2024-03-01 12:00:00"),
        ("2024030112", "seconds", "2034-02-20 06:35:12"),
        ("2403011200", "calendar", "2024-03-01 12:00:00"),
        ("240301120005", "calendar", "2024-03-01 12:00:05"),
        ("1500", "milliseconds", "1970-01-01 00:00:01.500000"),
    ],
)
def test_a_number_with_no_single_plausible_reading_waits_for_its_unit(read, written, unit, meant):
    found = read(plain(written), timezone="UTC")
    assert found["start"] == [None] and found["clock"] != [None] and found.says("--time-unit")
    assert read(plain(written), timezone="UTC", time_unit=unit).times() == [meant]


def test_seconds_from_the_start_are_no_spreadsheet_days(read, small_blocks):
    found = read(plain(*range(0, 60_000, 250)), timezone="UTC")
    assert found.summary.times == "as-written"
    assert found["clock"][-1] - found["clock"][0] == timedelta(seconds=59_750)


@pytest.mark.parametrize("good", ["1553203010", "2019-03-21T21:16:50Z"])
@pytest.mark.parametrize("stray", ["7", "21:16:50"])
def test_a_stray_cell_does_not_unsettle_the_rest(read, good, stray):
    assert read(plain(stray, good, good)).times() == [None, *["2019-03-21 21:16:50"] * 2]


@pytest.mark.parametrize(
    "times", [["1.76726E+12", "1.7673E+12"], ["1.76726e9"], ["1767260000000"] * 30]
)
def test_rounded_times_give_their_step(read, times):
    found = read(plain(*times))
    assert (found.summary.times, found.summary.time_resolution) == ("utc", 10_000)
    assert found.says("off by 83 minutes either way")


@pytest.mark.parametrize(
    "times", [["1.7e+09", 1700000001, 1700000002], range(1767260000, 1767290000, 1000)]
)
def test_round_times_are_not_taken_for_rounded_ones(read, times):
    assert read(plain(*times)).summary.time_resolution == 1


def test_rounded_times_give_no_duration(read):
    content = "a,b,src_ip,dst_ip\n1.76726E+12,1.76727E+12,10.0.0.1,10.0.0.2\n"
    assert read(content, columns={"a": "start", "b": "end"})["duration"] == [None]


def test_a_two_digit_year_may_come_first(read):
    content = plain("24-03-15 13:00:00Z", "24-03-16 13:00:00Z")
    found = read(content)
    assert found["start"] == [None, None] and found.says("the day or the year comes first")
    assert found["clock"][1] - found["clock"][0] == timedelta(days=1)
    assert read(plain("24-03-15 13:00:00Z")).times("clock") == ["2024-03-15 13:00:00"]
    assert read(content, date_order="year-first").times()[0] == "2024-03-15 13:00:00"
    assert read(content, date_order="day-first").times()[0] == "2015-03-24 13:00:00"
    settled = read(plain("99-12-31 13:00:00Z", "01-02-03 13:00:00Z"))
    assert settled.times()[1] == "2001-02-03 13:00:00"


def moments(seed, first, longest_step, count=60):
    """In order, but for a little jitter."""
    random, moment = Random(seed), first
    for _ in range(count):
        moment += timedelta(seconds=random.randrange(longest_step))
        yield moment - timedelta(seconds=random.randrange(longest_step // 8))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("longest_step", [600, 300_000, 2_000_000])
def test_a_log_without_years_runs_over_new_year(read, small_blocks, way, longest_step):
    meant = list(moments(1, datetime(2023, 12, 31, 22), longest_step))[::way]
    content = plain(*(f"{moment:%b} {moment.day:2} {moment:%T}" for moment in meant))
    found = read(content, timezone="UTC")
    assert (
        found.summary.times == "as-written" and found.says("--year") and None not in found["clock"]
    )
    found = read(content, timezone="UTC", year=meant[0].year)
    assert found.times() == [str(moment) for moment in meant]


def test_29_february_needs_a_leap_year(read):
    content = plain("Dec 30 10:00:00", "Feb 29 10:00:00", "Mar 01 10:00:00")
    for year in (None, 2024):
        found = read(content, timezone="UTC", year=year)
        assert found["start"] == [None] * 3 and found.says("--year")
        assert found["clock"][2] - found["clock"][0] == timedelta(days=62)
    assert read(content, timezone="UTC", year=2023).times()[1] == "2024-02-29 10:00:00"


def test_a_shuffled_log_without_years_is_not_given_any(read):
    dates = [f"{moment:%b %d %T}" for moment in moments(2, datetime(2023, 1, 1), 900_000)]
    found = read(plain(*Random(2).sample(dates, len(dates))), timezone="UTC", year=2023)
    assert found.summary.times == "as-written" and found.says("order of the records does not show")


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("longest_step", [60, 7000])
def test_times_of_day_keep_their_intervals_over_midnight(read, small_blocks, way, longest_step):
    meant = list(moments(3, datetime(2024, 1, 1, 23, 50), longest_step))[::way]
    found = read(plain(*(f"{moment:%T.%f}" for moment in meant)), timezone="UTC")
    assert found.summary.times == "as-written" and found.says("pass midnight")
    assert [time - found["clock"][0] for time in found["clock"]] == [m - meant[0] for m in meant]


def test_the_last_flow_of_a_day_may_end_after_midnight(read):
    rows = "22:10:00,22:10:01,10.0.0.1,10.0.0.2\n23:59:50,00:00:20,10.0.0.1,10.0.0.2\n"
    found = read("a,b,src_ip,dst_ip\n" + rows, columns={"a": "start", "b": "end"})
    assert found["duration"] == [1, 30]


@pytest.mark.parametrize(("first", "times"), [(1709294400, "utc"), (86_400_000, "as-written")])
def test_first_switched_may_count_from_1970_or_from_the_exporters_start(read, first, times):
    header = "IPV4_SRC_ADDR,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,IN_BYTES,IN_PKTS,FIRST_SWITCHED"
    summary = read(f"{header}\n10.0.0.1,10.0.0.2,80,6,44,1,{first}\n").summary
    assert (summary.times, bool(summary.time_questions)) == (times, times != "utc")
