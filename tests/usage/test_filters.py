"""Choosing findings, on the command line and in Python."""

import pytest

from forensic_ids import Case
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, OUTSIDE, SERVER, beacon, scan, silent, zeek_log

SWEEPER, SWEPT = "10.0.0.9", [f"10.7.{n // 250}.{n % 250 + 1}" for n in range(1200)]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A scan at 09:00, a beacon from 10:00 to 12:00, and at 13:00 a sweep of 1,200 hosts."""
    folder = tmp_path_factory.mktemp("filters")
    sweep = [silent(14_400 + n / 100, SWEEPER, it, 445) for n, it in enumerate(SWEPT)]
    log = zeek_log(folder / "conn.log", scan() + beacon(start=3600) + sweep)
    fids("analyze", "--case", case := new_case(folder / "case", log))
    return case


def kinds(case, *filters):
    found = fids_json("findings", *filters, "--case", case)["findings"]
    return sorted(it["kind"] for it in found if it["kind"] != "anomaly")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], ["beacon", "host_sweep", "port_scan"]),
        (["--host", CLIENT], ["beacon", "port_scan"]),
        (["--host", "203.0.113[.]7", "--host", SWEEPER], ["beacon", "host_sweep"]),
        (["--host", "10.0.0.64/26"], ["port_scan"]),
        (["--host", "2001:db8::/32", "--host", "nobody.example"], []),
        (["--kind", "beacon,Port-Scan", "--host", SERVER], ["port_scan"]),
        (["--from", "2024-03-01 11:00", "--until", "2024-03-01T12:30+01:00"], ["beacon"]),
        (["--from", "2024-03-01", "--until", "2024-03-01", "--kind", "beacon"], ["beacon"]),
        (["--until", "2024-02-29"], []),
        (["--until", "2024-03-01T10:00:00Z"], ["port_scan"]),
    ],
)
def test_a_finding_meets_every_filter_with_any_of_its_values(case, filters, expected):
    assert kinds(case, *filters) == expected


def test_a_host_is_found_beyond_the_addresses_that_a_finding_lists(case):
    [sweep] = fids_json("findings", "--kind", "host_sweep", "--case", case)["findings"]
    unlisted = min(set(SWEPT) - set(sweep["addresses"]))
    assert kinds(case, "--host", unlisted) == ["host_sweep"]
    assert kinds(case, "--host", "10.7.9.0/24") == []
    assert sweep["id"] in fids("hosts", unlisted, "--case", case).stdout


def test_python_takes_the_same_filters_and_reviews_count(case):
    opened = Case(case)
    [id] = opened.findings(host=OUTSIDE, kind=["beacon"])["id"]
    opened.review(id, "dismissed", "The backup service")
    assert list(opened.findings(review="dismissed")["id"]) == [id]
    assert kinds(case, "--review", "unreviewed") == ["host_sweep", "port_scan"]
    every = opened.findings()
    assert len(opened.findings(strength="high")) == (every["strength"] == "high").sum() > 0


@pytest.mark.parametrize(
    "filters",
    [["--kind", "scan"], ["--strength", "x"], ["--from", "noon"], ["--host", "10.0.0.300"]],
)
def test_a_mistyped_filter_is_refused(case, filters):
    assert filters[1] in fids("findings", *filters, "--case", case, exits=2).stderr


def test_a_long_listing_stops_and_counts_the_rest(case, monkeypatch):
    monkeypatch.setattr("forensic_ids.cli.findings.MOST_ROWS", 1)
    shown = fids("findings", "--kind", "port_scan,host_sweep", "--case", case).stdout
    assert "1 more finding: " in shown and "The filters leave 2 of" in shown
    assert "more finding" not in fids("findings", "--all", "--case", case).stdout
