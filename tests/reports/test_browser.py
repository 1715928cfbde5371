"""The HTML report in a real browser: the timeline's filter, the way to the records, the diagram."""

import hashlib
import json
import re
from pathlib import Path

import pytest

from tests.captures import build
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import beacon, scan, zeek_log
from tests.protocols import http_messages as http
from tests.reports import planted
from tests.reports.planted import DESK, SERVER, USER

pytestmark = pytest.mark.slow

HOSTILE = "<img/src=x/onerror=alert(1)><!--/screen-->\"'"
NEIGHBOUR, LONG = f"{DESK}0", "2001:db8:1111:2222:3333:4444:5555:6666"
LONG_NAME = f"{'w' * 60}.{'m' * 60}.example"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browsed")
    disguised = http.reply(http.PROGRAM, Content_Type="image/png")
    talks = [
        *(planted.ftp_login(53000 + n, USER, "530 No") for n in range(30)),
        planted.ftp_login(53030, HOSTILE),
        planted.web(55000, http.request("/a.png", Host=LONG_NAME), disguised, server="203.0.113.9"),
    ]
    packets = build.timed([it for own in talks for it in own], step=0.01)
    (folder / "t.pcap").write_bytes(build.pcap(packets))
    flows = [*scan(src=NEIGHBOUR), *(it | {"src_ip": "fd00::5"} for it in beacon(dst=LONG))]
    case = new_case(folder / "case", folder / "t.pcap", zeek_log(folder / "conn.log", flows))
    (case / "case.toml").write_text("[anomalies]\nleads = 0\n[report]\ndetailed_findings = 1")
    fids("analyze", "--case", case)
    return case


@pytest.fixture(scope="module")
def report(case):
    return Path(fids_json("report", "--format", "html", "--case", case)["html"])


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    return browser


def texts(page, selector):
    found = "[...document.querySelectorAll(arguments[0])]"
    return page.execute_script(f"return {found}.map(it => it.textContent)", selector)


def filtered(page, host):
    field = page.find_element("id", "timeline-host")
    field.clear()
    field.send_keys(host)
    rows = texts(page, "#timeline-table tbody tr:not([hidden])")
    assert page.find_element("id", "timeline-count").text == f"Showing {len(rows)} of 7 rows"
    return rows


def target(page):
    return page.find_element("css selector", ":target")


def test_the_timeline_is_in_order_and_filters_by_address_or_name(page):
    times = texts(page, "#timeline-table td:first-child")
    assert times == sorted(times)
    assert len(filtered(page, DESK)) == 5
    [probing] = filtered(page, NEIGHBOUR)
    assert "probed 300" in probing
    [calls] = filtered(page, "FD00:0::5")
    assert LONG in calls
    by_name = filtered(page, "mmm[.]EXAMPLE")
    assert by_name == filtered(page, "203.0.113.9")
    assert "downloaded a Windows program" in by_name[0]
    assert filtered(page, "203.0.113.70") == []


def test_a_statement_leads_to_its_records_and_those_to_the_hash(page, case):
    page.find_element("xpath", "//*[@id='timeline']//tr[contains(., 'tried 30')]/td[4]/a").click()
    said = target(page).text
    assert f"FTP login as “{USER}”, refused." in said
    assert "It rests on 31 connections" in said
    assert "fids export packets" in said
    packet = re.search(r"E001\spacket\s(\d+)\s(?:(?!packet)[\s\S])*FTP login", said)[1]
    [login] = fids_json("query", f"FROM logins WHERE record = {packet}", "--case", case)["rows"]
    assert (login["user"], login["success"], login["dst_ip"]) == (USER, False, SERVER)
    target(page).find_element("link text", "E001").click()
    assert hashlib.sha256((case.parent / "t.pcap").read_bytes()).hexdigest() in target(page).text


def test_page_one_an_arrow_and_a_user_lead_to_their_records(page):
    page.find_element(
        "xpath", "//*[@id='summary']//p[contains(., 'tried 30')]//a[.='records']"
    ).click()
    assert "FTP login as" in target(page).text
    page.find_element("xpath", "//*[local-name()='text'][contains(., 'Beacon')]").click()
    assert re.search(r"E002\sline\s\d+", target(page).text)
    page.find_element(
        "xpath", "//*[@class='incident']//div[contains(., 'Account used')]//a"
    ).click()
    assert f"FTP login as “{HOSTILE}”, accepted." in target(page).text


def test_every_link_has_one_target(page):
    ids, links, loose = page.execute_script("""
        const all = (selector) => [...document.querySelectorAll(selector)];
        return [all("[id]").map(it => it.id), all("a[href]").map(it => it.getAttribute("href")),
            all("a:not([href])").map(it => it.outerHTML)]""")
    assert len(ids) == len(set(ids))
    assert {"#F004", "#records-F004"} <= set(links) <= {f"#{it}" for it in ids}
    assert loose == []


def test_text_stays_in_its_box_and_off_other_text(page):
    figures = page.execute_script("""
        const corners = (r) => [r.x, r.y, r.x + r.width, r.y + r.height];
        const edges = (it) => corners(it.getBBox());
        return [...document.querySelectorAll(".diagram :is(.end, .arrow)")].map(it => [
            it.querySelector("rect") && edges(it.querySelector("rect")),
            [...it.querySelectorAll("text")].map(edges), it.textContent])""")
    boxes = [box for box, *_ in figures if box]
    between = [min(it[2] for it in boxes), 0, max(it[0] for it in boxes), 10_000]
    for box, lines, _ in figures:
        left, top, right, bottom = box or between
        assert all(left <= a and top <= b and c <= right and d <= bottom for a, b, c, d in lines)
        assert [it[1] for it in lines] == sorted({it[1] for it in lines})
    drawn = "".join(text for *_, text in figures)
    assert LONG in drawn
    assert "w" * 30 in drawn


def test_evidence_stays_text_and_no_request_leaves_the_file(browser, report):
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(report.as_uri())
    filtered(browser, "<img src=x>")
    for part in (".parties", ".diagram", "#timeline", "#records"):
        assert HOSTILE in "".join(texts(browser, part))
    assert browser.find_elements("css selector", "img, [onerror]") == []
    events = (json.loads(it["message"])["message"] for it in browser.get_log("performance"))
    sent = [it["params"] for it in events if it["method"] == "Network.requestWillBeSent"]
    own = [it["request"]["url"] for it in sent if it["documentURL"] == report.as_uri()]
    assert [it for it in own if not it.startswith("data:")] == [report.as_uri()]
    assert browser.get_log("browser") == []


def test_without_scripts_everything_is_shown(browser, report):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        browser.get("about:blank")
        browser.get(report.as_uri())
        assert browser.find_elements("id", "timeline-host") == []
        rows = browser.find_elements("css selector", "#timeline tbody tr, .behind")
        assert [it.is_displayed() for it in rows] == [True] * 11
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
